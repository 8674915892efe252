"""pandas values as plain data. pandas itself is imported only when one is met."""

import re
from typing import Any

import numpy as np

# Other names could make pandas import or run third-party extension code.
_EXTENSION = re.compile(
    r"object|str|string|boolean|(U?Int|Float)\d+|datetime64\[\w+, [\w/+:-]+\]|period\[[\w-]+\]"
)


def encode_pandas_value(value: Any) -> tuple[Any, ...] | None:
    """The parts of `value`, or None for a pandas object that is not data."""
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        columns = [_encode_column(column) for _, column in value.items()]
        return ("frame", value.index, value.columns, columns)
    if isinstance(value, pd.Series):
        return ("series", value.index, value.name, _encode_column(value))
    if isinstance(value, pd.MultiIndex):
        return ("levels", [value.get_level_values(level) for level in range(value.nlevels)])
    if isinstance(value, pd.Index):
        return ("index", value.name, _encode_column(value))
    if value is pd.NA or value is pd.NaT:
        return ("missing", value is pd.NA)
    if isinstance(value, pd.Timestamp | pd.Timedelta):
        return (type(value).__name__, value.isoformat())
    if isinstance(value, pd.Period):
        return ("period", str(value), value.freqstr)
    if isinstance(value, pd.Interval):
        return ("interval", value.left, value.right, value.closed)
    return None


def decode_pandas_value(parts: tuple[Any, ...]) -> Any:
    import pandas as pd

    match parts:
        case ("frame", pd.Index() as index, pd.Index() as names, list(columns)):
            frame = pd.DataFrame(
                dict(enumerate(map(_decode_column, columns))), index=range(len(index))
            )
            return frame.set_axis(index).set_axis(names, axis=1)
        case ("series", pd.Index() as index, name, column):
            return _decode_column(column).set_axis(index).rename(name)
        case ("levels", list(levels)):
            return pd.MultiIndex.from_arrays(levels)
        case ("index", name, column):
            return pd.Index(_decode_column(column), name=name, tupleize_cols=False)
        case ("missing", is_na):
            return pd.NA if is_na else pd.NaT
        case ("Timestamp", str(text)):
            return pd.Timestamp(text)
        case ("Timedelta", str(text)):
            return pd.Timedelta(text)
        case ("period", str(text), str(frequency)):
            return pd.Period(text, frequency)
        case ("interval", left, right, closed):
            return pd.Interval(left, right, closed)
    raise ValueError("not a pandas value")


def _encode_column(column: Any) -> tuple[Any, ...]:
    import pandas as pd

    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return ("category", column.array.codes, dtype.categories, dtype.ordered)
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return ("numpy", column.to_numpy())
    return (str(dtype) if _EXTENSION.fullmatch(str(dtype)) else "object", list(column))


def _decode_column(column: tuple[Any, ...]) -> Any:
    import pandas as pd

    match column:
        case ("category", codes, categories, ordered):
            return pd.Series(pd.Categorical.from_codes(codes, categories, ordered))
        case ("numpy", np.ndarray() as values):
            return pd.Series(values)
        case (str(dtype), list(values)) if _EXTENSION.fullmatch(dtype):
            return pd.Series(values, dtype=dtype)
    raise ValueError("not a column")
