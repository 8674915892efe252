"""One import of a test file against one loaded module."""

import ast
import contextlib
import functools
import inspect
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from grader.analysis.interface import Interface
from grader.model.course import Course
from grader.model.notebook_tests import NotebookLayout
from grader.rpc.protocol import NotebookStop
from grader.sandbox.client import WorkerClient
from grader.sandbox.errors import CheckAborted
from grader.sandbox.rpc_client import RpcClient
from grader.sandbox.transport import Transport, WorkerTransport
from grader.testing import pytest_adapter
from grader.testing.collection import get_check_name
from grader.testing.failures import CHECK_ERRORS, CaseFailure, LastComparison, capture_failure
from grader.testing.plugin import CLIENTS
from grader.testing.recordings import RecordedTest, TestFile
from grader.testing.suites.direct import run_directly
from grader.testing.suites.environment import Environment
from grader.testing.suites.imports import SourceCache, TestImporter
from grader.testing.suites.session import SuiteSession
from grader.testing.suites.transcripts import Transcript
lazy from grader.notebooks.positions import QuestionLocator
lazy from grader.testing.suites.doctests import DocstringRun
lazy from grader.testing.suites.notebook_cells import QuestionRun

_COMPARING_METHODS = {"assertEqual": ("first", "second"), "assertIs": ("expr1", "expr2")}


class SuiteContext:
    """What all runs of the test files of `course` share. Closing `stack` releases it."""

    def __init__(self, course: Course, stack: contextlib.ExitStack) -> None:
        self.course, self._stack = course, stack
        self.sources = {flag: SourceCache(course, has_hidden=flag) for flag in (False, True)}
        self.comparison = LastComparison()
        self.transcripts: dict[int, Transcript] = {}  # By the id of the file's recording.
        stack.callback(pytest_adapter.set_comparison_hook, None)

    @functools.cached_property
    def session(self) -> SuiteSession:
        """The pytest session, which starts when the first test file needs it."""
        return SuiteSession(self.course, self._stack, self.comparison)


@dataclass
class Step:
    """A pytest item, or else a docstring, a test in a notebook or one that is called directly."""

    name: str  # Of its check.
    index: int  # Among the steps of that check.
    item: pytest.Function | None = None
    test: RecordedTest | None = None


class FileRun:
    """The tests in `test_file`, against `exercise` as it is loaded in `worker`.

    `objects` is as for RpcClient. `reference` answers the calls of the `reference` fixture.
    """

    def __init__(
        self,
        context: SuiteContext,
        test_file: TestFile,
        exercise: str,
        interface: Interface,
        worker: WorkerClient,
        reference: Transport,
        objects: set[str] | None,
    ) -> None:
        self._context, self._test_file, self._exercise = context, test_file, exercise
        self._worker, self._sources = worker, context.sources[test_file.has_hidden]
        self._path = context.course.root / test_file.path
        self.student = RpcClient(interface, WorkerTransport(worker), objects=objects, share=True)
        self.student.is_suite, self.student.is_reference = True, objects is None
        self.reference = RpcClient(interface, reference)
        self.question_run = test_file.scope and QuestionRun(
            test_file, self.student, context.comparison
        )

    @contextlib.contextmanager
    def collect_steps(self) -> Iterator[list[Step]]:
        """Import the file and yield its steps. Raises what the import raises."""
        course, test_file, student = self._context.course, self._test_file, self.student
        environment = Environment(test_file, student)
        self._importer = TestImporter(
            self._sources,
            test_file,
            self._path,
            self._exercise,
            student,
            environment.translate_path,
        )
        needs_pytest = not (test_file.is_doctest or test_file.is_direct or test_file.scope)
        session = self._context.session if needs_pytest else None
        with contextlib.ExitStack() as stack:
            stack.callback(student.close)
            stack.enter_context(self._importer.install(self._worker.mirror_directory))
            stack.enter_context(
                environment.activate(course, self._path, self._exercise, self._worker)
            )
            try:
                student.is_importing = not test_file.is_doctest
                if session is None:
                    self._module = (
                        self._importer.import_file(self._path) if test_file.is_direct else None
                    )
                    steps = [Step(test.name, 0, test=test) for test in test_file.tests]
                else:
                    session.config.stash[CLIENTS] = (student, self.reference)
                    if environment.mirror:
                        pytest_adapter.set_temporary_directory(
                            session.config, Path(environment.mirror.root, "tmp")
                        )
                    has_logging = "diagnostics" in test_file.features
                    items = session.collect_items(
                        self._path, self._importer, has_logging=has_logging
                    )
                    steps = self._make_steps(stack.enter_context(items))
                student.is_importing = False
                if student.aborted:
                    raise student.aborted
            except CHECK_ERRORS as error:
                raise CollectionError(self._capture_failure("", error, None)) from None
            yield steps

    def run_step(self, step: Step, next_step: Step | None, item_id: str) -> CaseFailure | None:
        """Run `step`, and return its first failure under `item_id`. A skip is a failure."""
        failures: list[CaseFailure] = []

        def report_error(error: BaseException) -> None:
            if not failures:
                compared = self._context.comparison.operands
                failures.append(self._capture_failure(item_id, error, compared))

        self.student.start_case(item_id, keep_containers=True)
        self.reference.start_case()
        self._context.comparison.start_recording()
        if step.item:
            self._context.session.run_item(
                step.item, next_step.item if next_step else None, report_error
            )
        elif self._module:
            try:
                run_directly(
                    self._module, step.name.removeprefix(self._test_file.prefix), report_error
                )
            except CHECK_ERRORS as error:
                report_error(error)
        elif step.test and (question := self.question_run):
            try:
                question.run_setup(step.test)
                question.run_test(step.test)
            except CHECK_ERRORS as error:
                if not self.student.is_waiting and self._worker.is_ready:
                    self.student.aborted = self._find_unwritten_error() or self.student.aborted
                report_error(error)
                failures[0].statement = question.find_statement(error)
                failures[0].advice = question.advice
        elif step.test:
            run, module = DocstringRun(step.test.module, step.test.docstring), step.test.module
            try:
                run.run_examples(
                    self._test_file.exports[module], self._importer.import_libraries(module)
                )
            except CHECK_ERRORS as error:
                report_error(error)
                failures[0].statement = run.script
        if self.student.missing_names and not failures:
            self._request_missing_names(step)
        if self.student.aborted:  # The test has caught it.
            report_error(self.student.aborted)
        return failures[0] if failures else None

    def _find_unwritten_error(self) -> CheckAborted | None:
        """Return the error for a failed notebook test that uses a name that is still blank."""
        layout, scope = self.student.interface.notebook, self._test_file.scope
        assert layout and scope
        locator = _get_locator(layout, self._worker, self._exercise)
        name = locator.find_unwritten_name(
            scope.question, self.student.names & {*scope.student_names}
        )
        return CheckAborted("todo", name) if name else None

    def _request_missing_names(self, step: Step) -> None:
        """Abort a test that mentions a missing name, even if it has not called its placeholder."""
        function: Any = step.item.obj if step.item else self._module
        for part in () if step.item else step.name.removeprefix(self._test_file.prefix).split("::"):
            function = getattr(function, part, None)
        code = getattr(inspect.unwrap(function), "__code__", None)
        for name in sorted(self.student.missing_names.intersection(code.co_names if code else ())):
            with contextlib.suppress(CheckAborted):
                self.student.request("get", name, name)

    def _make_steps(self, items: list[pytest.Function]) -> list[Step]:
        counts: dict[str, int] = {}
        steps = []
        for item in items:
            name = self._test_file.prefix + get_check_name(item)
            counts[name] = counts.get(name, -1) + 1
            steps.append(Step(name, counts[name], item))
        return steps

    def _capture_failure(
        self, item_id: str, error: BaseException, compared: tuple[Any, Any] | None
    ) -> CaseFailure:
        frames = list(traceback.walk_tb(error.__traceback__))
        for frame, _ in frames:
            names = _COMPARING_METHODS.get(frame.f_code.co_name, ())
            if names and "__unittest" in frame.f_globals:
                compared = frame.f_locals[names[0]], frame.f_locals[names[1]]
        error = self.student.aborted or error
        failure = capture_failure(item_id, 0, error, compared, self.student, self._worker)
        lines = [(frame.f_code.co_filename, line) for frame, line in frames]
        lines = [pair for pair in lines if pair[0] in self._sources.texts]
        for path, line in ([pair for pair in lines if pair[0] == str(self._path)] or lines)[-1:]:
            failure.statement = _find_statement(self._sources.texts[path], line)
        return failure


class CollectionError(Exception):
    """The test file could not be imported with this submission."""

    def __init__(self, failure: CaseFailure) -> None:
        super().__init__()
        self.failure = failure


def find_stop(
    test_file: TestFile, interface: Interface, worker: WorkerClient, exercise: str
) -> NotebookStop | None:
    """Return where the notebook of `exercise` in `worker` stops for `test_file`, if anywhere."""
    if not (test_file.scope and interface.notebook):
        return None
    locator = _get_locator(interface.notebook, worker, exercise)
    cell_count = locator.count_cells(test_file.scope.question)
    return NotebookStop(cell_count, test_file.scope.prologue, locator.list_test_locations())


def _get_locator(layout: NotebookLayout, worker: WorkerClient, exercise: str) -> QuestionLocator:
    program = worker.submission.programs[worker.submission.exercises[exercise]]
    return QuestionLocator.get_instance(layout, program)


def replace_body(item: pytest.Function, function: Callable[..., None]) -> None:
    """Make `item` call `function` with its fixtures, instead of its Hypothesis test."""
    item.obj = lambda **fixtures: function(fixtures)


@functools.lru_cache(maxsize=4096)
def _find_statement(source: str, line: int) -> str:
    """Return the innermost statement at `line`. A block is shown with its first statement."""
    nodes = [
        node
        for node in _list_statements(source)
        if node.lineno <= line <= (node.end_lineno or node.lineno)
    ]
    if not nodes:
        return ""
    lines = ast.unparse(nodes[-1]).split("\n")
    return "\n".join(lines[: 2 if isinstance(nodes[-1], ast.With) else 1])


@functools.lru_cache(maxsize=64)
def _list_statements(source: str) -> list[ast.stmt]:
    return [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt)]
