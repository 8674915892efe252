"""Recording a check: its cases, and the reference's answers to them."""

import ast
import contextlib
import math
import re
import traceback
from dataclasses import dataclass

import pytest
from hypothesis.errors import UnsatisfiedAssumption

from grader.authoring.case_generation import compute_complexity, generate_cases
from grader.errors import GraderError
from grader.model.course import Course
from grader.rpc.codec import PLAIN_CODEC, NotPlainDataError
from grader.rpc.proxies import UnsupportedOperationError
from grader.sandbox.errors import CheckAborted, RemoteError
from grader.sandbox.rpc_client import RpcClient
from grader.sandbox.transport import WorkerTransport
from grader.testing.case_runner import is_pure
from grader.testing.check_sources import read_check_sources
from grader.testing.collection import Check, CheckCollection, get_item_id
from grader.testing.failures import CHECK_ERRORS
from grader.testing.hypothesis_adapter import get_test_body
from grader.testing.live_workers import LiveWorkers
from grader.testing.markers import get_timeout
from grader.testing.recordings import Case, Exchange, Recording
from grader.testing.staleness import REFERENCE_SECONDS
from grader.testing.tolerance import AnswerScales

_IDENTITY_NAME = re.compile(
    r"id|is_|is_not|base|\w*shares?_memory|append|extend|insert|pop\w*|remove|clear|sort|reverse"
    r"|update|add|discard|setdefault|fill|copyto|shuffle"
)
_SLOWDOWN_FACTOR = 100  # How much slower than the reference a correct solution may be.


@dataclass
class Recorder:
    """Records the checks in `collection` on cases from `seed`, with the reference in `workers`."""

    workers: LiveWorkers
    collection: CheckCollection
    seed: str

    def record_check(self, check: Check, cache_key: str) -> dict[str, Recording]:
        """Return a recording of each item of `check`, labelled with `cache_key`."""
        with AnswerScales("collecting").activate() as scales:
            recordings = {get_item_id(i): self._record_item(i, cache_key) for i in check.items}
        try:
            scales.confirm_matches()
        except AssertionError as error:
            raise GraderError(
                f"{check.label} fails with the reference solution:\n  {error} If it is a "
                "rounding error, pass `atol`."
            ) from error
        return recordings

    def _record_item(self, item: pytest.Function, cache_key: str) -> Recording:
        name = f"{item.path.name}::{get_item_id(item)}"
        if any(item.get_closest_marker(mark) for mark in ("skip", "skipif", "xfail")):
            raise GraderError(f"{name} cannot be recorded: a check may not be skipped or xfail.")
        try:
            with AnswerScales("unknown").activate():
                inputs = self._generate_inputs(item, f"{self.seed}/{name}")
            recording = self._record_with_sharing(item, inputs, cache_key)
            for _ in range(2):  # Repeat, so that machine load does not raise the time limit.
                if recording.seconds:
                    with AnswerScales("unknown").activate():
                        repeated = self._record_cases(
                            item, inputs, cache_key, share=recording.shares_arguments
                        )
                    recording.seconds = min(recording.seconds, repeated.seconds)
        except NotPlainDataError as error:
            raise GraderError(
                f"{name} cannot be recorded: {error}. Draw plain data (no st.data(), "
                "st.functions() or instances of your own classes), and build the rest in the check."
            ) from error
        except CHECK_ERRORS as error:
            reason = format_error(error)
            raise GraderError(f"{name} fails with the reference solution:\n{reason}") from error
        if not recording.names:
            raise GraderError(f"{name} never uses `student`, so every submission would pass it.")
        recording.timeout_seconds = get_timeout(item)
        return recording

    def _generate_inputs(self, item: pytest.Function, seed: str) -> list[bytes]:
        if not hasattr(item.obj, "hypothesis"):
            return [PLAIN_CODEC.encode({})]
        try:
            return self._try_inputs(item, seed, share=False)
        except AssertionError:  # The check may depend on in-place changes.
            return self._try_inputs(item, seed, share=True)

    def _try_inputs(self, item: pytest.Function, seed: str, *, share: bool) -> list[bytes]:
        accepted: set[bytes] = set()
        student, reference = self.workers.open_clients(item, REFERENCE_SECONDS, share=share)
        body = get_test_body(item)
        with (
            contextlib.closing(student),
            contextlib.closing(reference),
            self.collection.set_up_fixtures(item, student, reference) as fixtures,
        ):

            def visit(case: bytes) -> None:
                if case not in accepted:
                    student.start_case(keep_containers=True)
                    reference.start_case()
                    body(**fixtures, **PLAIN_CODEC.decode(case))
                    accepted.add(case)

            generate_cases(item, fixtures, seed, visit)
        return sorted(accepted, key=compute_complexity)

    def _record_with_sharing(
        self, item: pytest.Function, inputs: list[bytes], key: str
    ) -> Recording:
        """Share containers with the student's code, unless `item` needs it to get copies."""
        if is_pure(item):
            return self._record_cases(item, inputs, key, share=False)
        if not _may_observe_identity(self.workers.course, item):
            # Copies are faster, and equivalent as long as the student's code leaves them unchanged.
            with contextlib.suppress(NotPlainDataError, *CHECK_ERRORS):
                recording = self._record_cases(item, inputs, key, share=False, watch=True)
                if recording.watches_arguments:
                    return recording
        try:
            return self._record_cases(item, inputs, key, share=True)
        except CHECK_ERRORS as error:
            with contextlib.suppress(*CHECK_ERRORS):
                return self._record_cases(item, inputs, key, share=False)
            raise error

    def _record_cases(
        self,
        item: pytest.Function,
        inputs: list[bytes],
        key: str,
        *,
        share: bool,
        watch: bool = False,
    ) -> Recording:
        """Run `inputs` on a freshly loaded module, in the order in which they are replayed."""
        student, reference = self.workers.open_clients(
            item, REFERENCE_SECONDS, share=share, watch=watch
        )
        cases: list[Case] = []
        reference.other_client, size = student, 1
        with (
            contextlib.closing(student),
            contextlib.closing(reference),
            self.collection.set_up_fixtures(item, student, reference) as fixtures,
        ):
            setup, has_fixture_calls = get_exchanges(reference), bool(student.calls)
            is_plain = not (has_fixture_calls or student.echo_output)
            for case in inputs:
                student.start_case(str(len(cases)), keep_containers=has_fixture_calls)
                reference.start_case()
                with contextlib.suppress(UnsatisfiedAssumption):
                    get_test_body(item)(**fixtures, **PLAIN_CODEC.decode(case))
                    if student.aborted:
                        raise student.aborted
                    if reference.has_conflict:
                        raise AssertionError("`reference` gets a value that `student` has changed")
                    calls = get_exchanges(student)
                    is_plain &= len(calls) == 1 and not student.exports
                    answers = get_exchanges(reference)
                    calls = answers if calls == answers else calls  # Large values are held once.
                    cases.append(Case(case, answers, calls[0] if calls else None))
                    size = max(size, student.size)
            recording = make_recording(key, student, size, setup, cases)
            recording.watches_arguments = watch and not recording.objects
            recording.unequal_pairs = student.equality.find_unequal_pairs()
        if not is_plain or recording.objects:
            for recorded in cases:
                recorded.call = None
        return recording


def _may_observe_identity(course: Course, item: pytest.Function) -> bool:
    """Return whether `item` could tell a result that is its argument from an equal copy."""
    functions = {
        node.name: node
        for text in read_check_sources(course, item.path).values()
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.FunctionDef)
    }
    names = [item.originalname, *item.fixturenames]
    for function in filter(None, map(functions.get, names)):
        for node in (node for statement in function.body for node in ast.walk(statement)):
            match node:
                case ast.Compare(_, [ast.Is() | ast.IsNot()], [ast.Constant()]):
                    continue
                case ast.Compare(ops=operators) if {*map(type, operators)} & {ast.Is, ast.IsNot}:
                    return True
                case ast.AugAssign() | ast.Subscript(ctx=ast.Store() | ast.Del()):
                    return True
                case ast.Name(name) | ast.Attribute(attr=name):
                    if _IDENTITY_NAME.fullmatch(name):
                        return True
                    names += [name] if name not in names else []
    return item.originalname not in functions


def make_recording(
    key: str, student: RpcClient, size: int, setup: list[Exchange], cases: list[Case]
) -> Recording:
    """Return the recording of `cases`, for which the reference ran behind `student`."""
    assert isinstance(student.transport, WorkerTransport)
    scaled_seconds = max(student.transport.max_seconds * _SLOWDOWN_FACTOR, 1e-9)
    seconds = 2.0 ** math.floor(math.log2(scaled_seconds))
    names, objects = sorted(student.names), sorted(student.objects_seen)
    recording = Recording(key, names, objects, seconds if seconds > 1 else 0, size, setup, cases)
    recording.shares_arguments = student.share
    recording.changes_arguments = bool(student.changed_containers)
    return recording


def get_exchanges(client: RpcClient) -> list[Exchange]:
    """Return the requests and replies of the current case of `client`."""
    return [(call.request, call.reply) for call in client.calls]


def format_error(error: BaseException) -> str:
    """Return `error`, which the reference caused, with the lines that led to it."""
    if isinstance(error, CheckAborted):
        return f"  {'still to do: ' if error.status == 'todo' else ''}{error.reason}"
    if isinstance(error, RemoteError):
        locations = [f"  {location}, line {line}" for location, line in error.raised.frames]
    else:
        frames = traceback.extract_tb(error.__traceback__)
        check_frames = [frame for frame in frames if "checks" in frame.filename]
        locations = [f"  {f.filename}, line {f.lineno}: {f.line}" for f in check_frames]
    if isinstance(error, UnsupportedOperationError):
        return f"  The grader cannot reproduce this operation across processes: {error}."
    notes = getattr(error, "__notes__", [])
    return "\n".join([*locations[-2:], f"  {type(error).__name__}: {error}", *notes])
