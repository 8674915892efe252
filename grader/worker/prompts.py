"""Standard input for student code, and the positions of its `input()` prompts in the output."""

import builtins
import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from grader.worker.streams import Streams

type Span = tuple[int, int]


@contextlib.contextmanager
def record_prompts(get_offset: Callable[[], int]) -> Iterator[list[Span]]:
    """Yield a list that receives `get_offset()` before and after each prompt of `input()`."""
    spans: list[Span] = []
    original = builtins.input

    def read_line(*prompt: object) -> str:
        if not prompt:
            return original()
        start = get_offset()
        try:
            return original(*prompt)
        finally:
            spans.append((start, get_offset()))

    read_line.__name__ = read_line.__qualname__ = "input"
    vars(builtins)["input"] = read_line
    try:
        yield spans
    finally:
        vars(builtins)["input"] = original


def call_with_input(
    streams: Streams, function: Callable[..., Any], stdin: str, /, *arguments: Any, **keywords: Any
) -> tuple[Any, bytes, tuple[Span, ...]]:
    """Return the result, the output and the prompts of `function` when it reads `stdin`."""
    streams.set_input(stdin)
    try:
        with record_prompts(streams.get_output_offset) as spans:
            result = function(*arguments, **keywords)
    finally:
        streams.set_input("")
    return result, streams.take_output().encode(), tuple(spans)
