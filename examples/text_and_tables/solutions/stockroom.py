"""A stockroom: an object that remembers what it holds, and refuses what it cannot do."""


class OutOfStock(Exception):
    """More of an item was asked for than the stockroom holds."""


class Stockroom:
    """Amounts of items. Every amount passed to a method is a positive whole number."""

    def __init__(self) -> None:
        """Start empty. Two stockrooms share nothing."""
        self._amounts: dict[str, int] = {}

    def count(self, item: str) -> int:
        """Return how many of `item` there are: 0 if it was never added."""
        return self._amounts.get(item, 0)

    def add(self, item: str, amount: int) -> None:
        """Put `amount` more of `item` in."""
        self._amounts[item] = self.count(item) + amount

    def take(self, item: str, amount: int) -> None:
        """Take `amount` of `item` out. If there are too few, raise `OutOfStock` and take none."""
        if amount > self.count(item):
            raise OutOfStock(item)
        self._amounts[item] -= amount

    def __len__(self) -> int:
        """Return the total amount of all items."""
        return sum(self._amounts.values())
