"""A shop's orders, as a pandas table with the columns item, amount, price and note.

The last function uses your own `count_words`. No function may change its arguments.
"""

import pandas as pd
from words import count_words


def load_orders() -> pd.DataFrame:
    """Return the table in `data/orders.csv`, with "" for every missing note."""
    return pd.read_csv("data/orders.csv").fillna({"note": ""})


def revenue_by_item(orders: pd.DataFrame) -> pd.Series:
    """Return the sum of amount * price for each item, indexed by item in alphabetical order."""
    return (orders["amount"] * orders["price"]).groupby(orders["item"]).sum()


def note_words(orders: pd.DataFrame) -> dict[str, int]:
    """Return what `count_words` finds in all the notes together."""
    return count_words(" ".join(orders["note"]))
