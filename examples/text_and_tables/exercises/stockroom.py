"""A stockroom: an object that remembers what it holds, and refuses what it cannot do."""


class OutOfStock(Exception):
    """More of an item was asked for than the stockroom holds."""


class Stockroom:
    """Amounts of items. Every amount passed to a method is a positive whole number."""

    def __init__(self) -> None:
        """Start empty. Two stockrooms share nothing."""
        raise NotImplementedError  # Replace this line with your code.

    def count(self, item: str) -> int:
        """Return how many of `item` there are: 0 if it was never added."""
        raise NotImplementedError  # Replace this line with your code.

    def add(self, item: str, amount: int) -> None:
        """Put `amount` more of `item` in."""
        raise NotImplementedError  # Replace this line with your code.

    def take(self, item: str, amount: int) -> None:
        """Take `amount` of `item` out. If there are too few, raise `OutOfStock` and take none."""
        raise NotImplementedError  # Replace this line with your code.

    def __len__(self) -> int:
        """Return the total amount of all items."""
        raise NotImplementedError  # Replace this line with your code.
