"""Detection of recorded suites that no longer match their checks or their reference."""

import contextlib
from typing import Any

import msgspec
import pytest

from grader.model.course import Course
from grader.rpc import protocol
from grader.rpc.codec import PLAIN_CODEC, Codec, from_bytes
from grader.sandbox.rpc_client import Call
from grader.testing.assertions import find_difference
from grader.testing.cache_keys import CacheKeys
from grader.testing.collection import CheckCollection, get_item_id
from grader.testing.failures import CHECK_ERRORS
from grader.testing.hypothesis_adapter import get_test_body
from grader.testing.live_workers import LiveWorkers
from grader.testing.recordings import (
    DOCTESTS,
    Exchange,
    RecordedSuite,
    UnusableRecordingError,
    load_suite,
)
from grader.testing.tolerance import AnswerScales

REFERENCE_SECONDS = 30  # The time limit of one call, while recording or comparing.
_HANDLE_CODEC = Codec(resolve=lambda _: "an object")


def load_current_suites(
    course: Course, collection: CheckCollection, exercises: list[str], *, private: bool
) -> dict[str, RecordedSuite]:
    """Return the public or `private` suites of `exercises`, whose checks are in `collection`.

    Raises UnusableRecordingError if one does not match the checks or the reference in `course`.
    """
    keys, suites, workers = CacheKeys(course), {}, None
    has_solutions = all(course.get_solution_path(name).exists() for name in course.exercises)
    visible = [check for check in collection.checks if private or not check.hidden]
    with contextlib.ExitStack() as stack:
        for name in exercises:
            path = course.get_cases_path(name, private=private)
            suite = suites[name] = load_suite(path)
            checks = [c for c in visible if c.exercise == name]
            items = {item: keys.hash_check(item.path, c.name) for c in checks for item in c.items}
            expected = {get_item_id(item): key for item, key in items.items()}
            expected |= hash_ordinary_files(course, collection, name, keys, private=private)
            ordinary_ids = {
                i
                for r in suite.recordings.values()
                if r.test_file
                for test in r.test_file.tests
                for i in test.item_ids
            }
            stored = {i: r.cache_key for i, r in suite.recordings.items() if i not in ordinary_ids}
            if course.is_notebook(name):  # Its tests are part of the reference.
                expected = dict.fromkeys(stored, keys.hash_support_files())
            if stored != expected:
                raise UnusableRecordingError(path, "was recorded from other checks or data")
            if course.get_solution_path(
                name
            ).exists() and suite.reference_key != keys.hash_reference(name):
                raise UnusableRecordingError(path, "was recorded from another reference solution")
            # The legacy loader skipped statements, so the same source may now answer differently.
            for item in items if suite.is_legacy and has_solutions else ():
                workers = workers or stack.enter_context(contextlib.closing(LiveWorkers(course)))
                if not is_reproducible(workers, collection, item, suite):
                    problem = f"the reference solution now answers {item.name} differently"
                    raise UnusableRecordingError(path, f"is stale: {problem}")
    return suites


def hash_ordinary_files(
    course: Course, collection: CheckCollection, exercise: str, keys: CacheKeys, *, private: bool
) -> dict[str, str]:
    """Return the cache keys of the doctests and ordinary files of `exercise`, by recording key."""
    paths = [
        p
        for p in course.list_check_files(exercise, hidden=private)
        if p in collection.ordinary_files
    ]
    found = {
        p.relative_to(course.root).as_posix(): keys.hash_test_file(p, private=private)
        for p in paths
    }
    if exercise in course.settings.tests.doctests:
        found[DOCTESTS] = keys.hash_test_file(None, private=private)
    return found


def is_reproducible(
    workers: LiveWorkers, collection: CheckCollection, item: pytest.Function, suite: RecordedSuite
) -> bool:
    """Return whether the reference in `workers` passes `item` with the answers in `suite`."""
    recording = suite.recordings[get_item_id(item)]
    try:
        student, reference = workers.open_clients(item, REFERENCE_SECONDS)
        with (
            AnswerScales("unknown").activate(),
            collection.set_up_fixtures(item, student, reference) as fixtures,
        ):
            if not _has_same_replies(reference.calls, recording.setup):
                return False
            for case in recording.cases:
                student.start_case()
                reference.start_case()
                get_test_body(item)(**fixtures, **PLAIN_CODEC.decode(case.inputs))
                if not _has_same_replies(reference.calls, case.reference) or (
                    case.call and not _has_same_replies(student.calls, [case.call])
                ):
                    return False
        # The keys with a space have no counterpart in a legacy recording.
        return {key for key in student.objects_seen if " " not in key} <= set(recording.objects)
    except CHECK_ERRORS:
        return False


def _has_same_replies(calls: list[Call], exchanges: list[Exchange]) -> bool:
    calls = [call for call in calls if not isinstance(call.value, type)]
    return len(calls) == len(exchanges) and all(
        # The last bits of a result differ between processors.
        call.reply == reply or not find_difference(_decode(call.reply), _decode(reply), 1e-9)
        for call, (_, reply) in zip(calls, exchanges, strict=True)
    )


def _decode(reply: bytes) -> Any:
    kind, payload, *rest = from_bytes(reply)
    if kind == protocol.RAISED:  # Without the traceback, which depends on the loader.
        raised = msgspec.convert(payload, protocol.RaisedException)
        return [kind, raised.types[0], raised.message]
    trees = rest[:2] if kind == protocol.CALLBACK else [payload]
    return [kind, *map(_HANDLE_CODEC.unpack, trees)]
