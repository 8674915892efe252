"""Formatting of values as Python code, or in a short form for messages."""

import math
import re
from typing import Any

import numpy as np

from grader.util.text import truncate

_MAX_EXACT_ITEMS = 120
_MAX_BRIEF_ITEMS = 24
_MAX_DEPTH = 8


def format_exact(value: Any, max_items: int = _MAX_EXACT_ITEMS) -> str:
    """Return code that rebuilds `value`, abbreviating containers longer than `max_items`."""
    return _Formatter(max_items, brief=False).format_value(value, 0)


def format_brief(value: Any) -> str:
    """Return `value` in at most 300 characters, with floats rounded to six digits."""
    return truncate(_Formatter(_MAX_BRIEF_ITEMS, brief=True).format_value(value, 0), 300)


def remove_addresses(text: str) -> str:
    """Return `text` without the memory addresses of default reprs, which differ between runs."""
    return re.sub(r" at 0x[0-9a-fA-F]+>", ">", text)


def is_table(value: Any) -> bool:
    """Return whether `value` is a pandas DataFrame or Series, and not a proxy with that name."""
    kind = type(value)
    is_pandas = type(kind) is type and kind.__module__.startswith("pandas")
    return is_pandas and kind.__name__ in ("DataFrame", "Series")


def describe_value(value: Any) -> str:
    """Return the type and size of `value`, such as "an array of shape (2, 3)"."""
    if value is None:
        return "None"
    if isinstance(value, np.ndarray):
        return f"an array of shape {value.shape}"
    if isinstance(value, list | tuple):
        return f"a {type(value).__name__} of length {len(value)}"
    if isinstance(value, int | float | np.number):
        return "a single number"
    name = type(value).__name__
    return f"{'an' if name[:1].lower() in 'aeiou' else 'a'} {name}"


class _Formatter:
    def __init__(self, max_items: int, *, brief: bool) -> None:
        self.max_items, self.brief = max_items, brief
        self.remaining_count = 8 * max_items

    def format_value(self, value: Any, depth: int) -> str:
        self.remaining_count -= 1
        if self.remaining_count < 0 or depth > _MAX_DEPTH:
            return "..."
        if isinstance(value, np.generic) and value.dtype.kind in "biuf":
            value = float(value) if value.dtype.kind == "f" else value.item()
        if isinstance(value, float):
            if not math.isfinite(value):
                return str(value) if self.brief else f"float('{value}')"
            return repr(float(f"{value:.6g}") + 0.0 if self.brief else value)
        if isinstance(value, int) and value.bit_length() > 2000:
            return f"<an integer of {value.bit_length()} bits>"
        if isinstance(value, np.ndarray):
            return self._format_array(value, depth)
        if isinstance(value, dict):
            pairs = list(value.items())[: self.max_items]
            parts = [
                f"{self.format_value(k, depth + 1)}: {self.format_value(v, depth + 1)}"
                for k, v in pairs
            ]
            return "{" + ", ".join(parts + ["..."] * (len(value) > self.max_items)) + "}"
        if isinstance(value, list | tuple | set) and value:
            items = sorted(value, key=format_brief) if isinstance(value, set) else value
            parts = [self.format_value(item, depth + 1) for item in items[: self.max_items]]
            text = ", ".join(parts + ["..."] * (len(value) > self.max_items))
            if isinstance(value, tuple):
                return f"({text},)" if len(value) == 1 else f"({text})"
            return f"[{text}]" if isinstance(value, list) else f"{{{text}}}"
        if is_table(value):
            return self._format_table(value, depth)
        try:
            return truncate(remove_addresses(repr(value)), 10 * self.max_items)
        except ValueError:  # Holds an integer too long to print.
            return f"<{describe_value(value)}>"

    def _format_array(self, array: np.ndarray, depth: int) -> str:
        if array.size > self.max_items:
            start = self.format_value(array.ravel()[:6].tolist(), depth)[1:-1]
            return f"<array of shape {array.shape}: {start}, ...>"
        if not array.size and array.ndim > 1:
            return f"np.empty({array.shape})"
        text = self.format_value(array.tolist(), depth)
        is_default = array.dtype.kind in "bU" or array.dtype in (np.float64, np.int64)
        dtype = "" if is_default else f", dtype='{array.dtype}'"
        return text if self.brief else f"np.array({text}{dtype})"

    def _format_table(self, table: Any, depth: int) -> str:
        head = table.iloc[: self.max_items + 1]
        content = head.tolist() if head.ndim == 1 else {n: c.tolist() for n, c in head.items()}
        labels = head.index.tolist()
        index = (
            "" if labels == [*range(len(head))] else f", index={self.format_value(labels, depth)}"
        )
        return f"pd.{type(table).__name__}({self.format_value(content, depth)}{index})"
