"""Default tolerances under plain pytest, where a check's answers are known only once it has run."""

from collections.abc import Generator

import pytest

lazy from grader.testing.tolerance import AnswerScales

_SCALES = pytest.StashKey["AnswerScales"]()
_IS_LAST = pytest.StashKey[bool]()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> None:
    """Share one set of scales between the consecutive parameters of a check."""
    if "_grader_clients" in getattr(item, "fixturenames", ()):
        scales = item.stash.setdefault(_SCALES, AnswerScales("collecting"))
        item.stash[_IS_LAST] = True
        if nextitem and nextitem.nodeid.partition("[")[0] == item.nodeid.partition("[")[0]:
            nextitem.stash[_SCALES], item.stash[_IS_LAST] = scales, False


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    """Confirm a check's provisional matches after its last parameter."""
    if _SCALES not in item.stash:
        return (yield)
    with item.stash[_SCALES].activate() as scales:
        yield
    if item.stash[_IS_LAST]:
        scales.confirm_matches()
