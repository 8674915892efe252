"""Properties of the codec, the comparison and the way values are shown."""

import contextlib
import io
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from grader import as_array, assert_close
from grader.rpc.codec import ARRAY, PLAIN_CODEC, SET, MalformedDataError, to_bytes
from grader.util.formatting import format_exact
from grader.util.text import escape_control_characters

keys = st.none() | st.booleans() | st.integers() | st.text(st.characters()) | st.binary()
leaves = st.one_of(
    keys,
    st.floats(),
    st.complex_numbers(),
    st.fractions(),
    st.decimals(allow_nan=False),
    st.dates(),
    st.datetimes(),
    st.frozensets(st.integers()),
    arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0, max_side=3)),
    arrays.from_dtype(np.dtype("f4")),
)
values = st.recursive(
    leaves, lambda v: st.lists(v) | st.lists(v).map(tuple) | st.dictionaries(keys, v), max_leaves=6
)
matrices = arrays.arrays(
    float, arrays.array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.floats(-1e6, 1e6)
)


def describe_types(value):
    """Return `value` in a form whose equality includes its types."""
    if isinstance(value, dict):
        return [(describe_types(key), describe_types(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return type(value), list(map(describe_types, value))
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    return type(value), value if isinstance(value, frozenset) else repr(value)


@given(values)
def test_codec_round_trip_keeps_types(value):
    assert describe_types(PLAIN_CODEC.decode(PLAIN_CODEC.encode(value))) == describe_types(value)


@given(values, st.integers(0, 200), st.binary(min_size=1, max_size=3))
def test_damaged_bytes_are_malformed_or_plain_data(value, position, damage):
    data = PLAIN_CODEC.encode(value)
    position %= len(data)
    with contextlib.suppress(MalformedDataError):
        decoded = PLAIN_CODEC.decode(data[:position] + damage + data[position + len(damage) :])
        assert type(PLAIN_CODEC.decode(PLAIN_CODEC.encode(decoded))) is type(decoded)


@pytest.mark.parametrize(
    "tree",
    [
        [ARRAY, "|O8", [1], bytes(8)],
        [ARRAY, "<f8", [10**12, 0], b""],
        [ARRAY, "<U0", [10**9], b""],
        [SET, *([8, hex(n * (2**61 - 1))] for n in range(1, 500))],
        {"a": 1},
        [99],
    ],
)
def test_dangerous_values_are_refused(tree):
    with pytest.raises(MalformedDataError):
        PLAIN_CODEC.decode(to_bytes(tree))


def test_codec_round_trip_keeps_data_frame():
    frame = pd.read_csv(io.StringIO("a,b,c,d\n1,x,2020-01-01,\n2,,2021-01-01,0.5"), parse_dates=[2])
    frame["e"], frame["f"] = pd.Categorical(["u", "v"]), pd.array([1, None], "Int64")
    for table in (frame, frame.set_index(["a", "e"]), frame.iloc[:0], frame[[]]):
        pd.testing.assert_frame_equal(PLAIN_CODEC.decode(PLAIN_CODEC.encode(table)), table)


@given(matrices)
def test_container_type_and_dtype_are_ignored(matrix):
    for form in (matrix.tolist(), tuple(matrix), matrix.astype("f4")):
        assert_close(form, matrix, atol=1e-30)
        assert as_array(form, (None, matrix.shape[1])).shape == matrix.shape


@given(matrices, st.integers(0, 80), st.sampled_from([np.nan, np.inf, 2e6]))
def test_mismatch_names_wrong_element(matrix, position, wrong):
    index = np.unravel_index(position % matrix.size, matrix.shape)
    changed = matrix.copy()
    changed[index] = wrong
    with pytest.raises(AssertionError, match=rf"result\[{index[0]}, {index[1]}\] is"):
        assert_close(changed, matrix)


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (1.0, np.ones(3)),
        (np.ones(3), np.ones((3, 3))),
        (np.ones((2, 3)), np.ones((3, 2))),
        (False, -1),
        (100001, 100000),
        ("1", 1),
        (["1.0"], np.ones(1)),
        (None, np.nan),
        ([3], 3),
        ([[1], [1, 1]], np.ones(3)),
        ({"a": 1, "b": 2}, {"a": 1}),
        ("ab", ["a", "b"]),
        (10**400, 1.0),
    ],
)
def test_different_values_mismatch(actual, expected):
    with pytest.raises(AssertionError):
        assert_close(actual, expected)


@pytest.mark.parametrize(
    ("actual", "expected"),
    [(np.True_, True), (True, 1), (np.int64(3), 3), (np.array(2.0), 2.0), (Fraction(1, 3), 1 / 3)],
)
def test_numeric_types_compare_equal(actual, expected):
    assert assert_close(actual, expected) is None


@given(st.tuples(matrices, st.floats(), st.text(max_size=20), st.lists(st.integers(), max_size=5)))
def test_format_exact_evaluates_to_value(value):
    assert describe_types(eval(format_exact(value))) == describe_types(value)


@given(st.lists(st.text() | st.sampled_from(["\n", "::", "##[", "\x1b", " ", "\r"])).map("".join))
def test_escaped_text_contains_no_command(text):
    shown = escape_control_characters(text)
    assert "\x1b" not in shown and "##[" not in shown
    assert not any(line.lstrip().startswith("::") for line in shown.splitlines())
