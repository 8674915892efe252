"""Generation of a check's inputs with Hypothesis, reproducible from a seed."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, Verbosity, seed

from grader.rpc.codec import PLAIN_CODEC
from grader.testing.hypothesis_adapter import disable_local_constants, relax_settings


def generate_cases(
    item: pytest.Function,
    fixtures: dict[str, Any],
    seed_text: str,
    visit: Callable[[bytes], None],
    **settings: Any,
) -> None:
    """Call `visit` with each encoded case of `item`, in place of its body.

    `fixtures` are its other arguments. `seed_text` and `settings` configure Hypothesis.
    """
    test = getattr(item.obj, "__func__", item.obj)

    def encode_arguments(**arguments: Any) -> None:
        drawn = {name: value for name, value in arguments.items() if name not in fixtures}
        drawn.pop("self", None)
        visit(PLAIN_CODEC.encode(dict(sorted(drawn.items()))))

    with pytest.MonkeyPatch.context() as patch:
        disable_local_constants(patch)
        patch.setattr(test.hypothesis, "inner_test", encode_arguments)
        settings.setdefault("phases", [Phase.explicit, Phase.generate])
        settings["suppress_health_check"] = set(HealthCheck) - {HealthCheck.filter_too_much}
        settings |= {"report_multiple_bugs": False, "verbosity": Verbosity.quiet}
        relax_settings(item, patch, database=None, derandomize=False, **settings)
        seed(seed_text)(test)
        item.obj(**fixtures)


def compute_complexity(case: bytes) -> tuple[int, int, int, bytes]:
    """Return a sort key that puts a simple `case` first, unless it is mostly zeros."""
    value = PLAIN_CODEC.decode(case)
    numbers = list(_iter_numbers(value))
    is_mostly_zero = len(numbers) > 1 and 2 * sum(map(bool, numbers)) < len(numbers)
    return (is_mostly_zero, len(case) // 16, sum(len(str(number)) for number in numbers), case)


def _iter_numbers(value: Any) -> Iterator[float]:
    if isinstance(value, np.ndarray):
        value = value.ravel()[:50].tolist()
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for part in value[:50]:
            yield from _iter_numbers(part)
    elif isinstance(value, float | np.number) or (isinstance(value, int) and abs(value) < 2**64):
        yield float(np.abs(value * 1.0))
