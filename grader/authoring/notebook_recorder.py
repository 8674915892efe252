"""Recording the tests of a notebook assignment, by running them on its solution."""

import copy
import functools
import itertools
import re
from dataclasses import dataclass, field

from grader.authoring.recorder import format_error, make_recording
from grader.authoring.suite_planning import plan_modules
from grader.errors import GraderError
from grader.notebooks.model import SourceNotebook, SourceTest, TestedQuestion
from grader.notebooks.scopes import list_used_modules, plan_scope
from grader.sandbox.errors import CheckAborted
from grader.sandbox.transport import WorkerTransport
from grader.testing.check_sources import list_imported_names
from grader.testing.failures import CaseFailure
from grader.testing.live_workers import MAX_BYTES, LiveWorkers
from grader.testing.recordings import Case, RecordedTest, Recording, TestFile
from grader.testing.staleness import REFERENCE_SECONDS
from grader.testing.suites.file_run import FileRun, SuiteContext, find_stop
from grader.util.files import compute_digest, read_text

_MISSING_MODULE = re.compile(r"No module named '([\w]+)")


class FailingTestsError(GraderError):
    """The solution of `exercise` fails the tests in `reasons`, which has a message for each.

    `is_total` says whether it passes none.
    """

    def __init__(self, exercise: str, reasons: dict[str, str], is_total: bool) -> None:
        super().__init__(exercise, reasons, is_total)
        self.exercise, self.reasons, self.is_total = exercise, reasons, is_total

    def __str__(self) -> str:
        lines = [f"The solution in solutions/{self.exercise}.ipynb fails these tests:"]
        lines += [f"{name}:\n{reason}" for name, reason in self.reasons.items()]
        lines += [
            "Correct the solution or the test, run the notebook and save it. To grade without a "
            f'test, add "{self.exercise}::NAME" to `skipped` under [tests] in course.toml.'
        ]
        return "\n".join(lines)


@dataclass
class NotebookRecorder:
    """Records `notebook`, the source of `exercise`. Each recording gets `cache_key`."""

    workers: LiveWorkers
    context: SuiteContext
    exercise: str
    notebook: SourceNotebook
    cache_key: str
    notes: list[str] = field(default_factory=list)

    def record_tests(self) -> tuple[dict[str, Recording], dict[str, Recording]]:
        """Return the recordings of the public and of the hidden tests. Raises FailingTestsError."""
        recordings: dict[bool, dict[str, Recording]] = {False: {}, True: {}}
        reasons: dict[str, str] = {}
        for hidden, question in itertools.product(recordings, self.notebook.questions):
            if not self._select_tests(question, hidden=hidden):
                continue
            record = functools.partial(self._record_question, question, hidden=hidden)
            found, failures = record(trust_helpers=True)
            if failures:  # A helper may share state with the solution.
                other, remaining = record(trust_helpers=False)
                if len(remaining) < len(failures):
                    found, failures = other, remaining
                    self.notes.append(
                        f"The tests of {question.name} need the student's copy of a given helper, "
                        "which a student could change."
                    )
            recordings[hidden] |= found
            reasons |= failures
        messages = [f.message for f in self.workers.student.get_load_failures(self.exercise)]
        self.notes += [f"The solution continues after an error in {text}" for text in messages]
        if missing := reasons and _MISSING_MODULE.findall(
            "\n".join([*reasons.values(), *messages])
        ):
            names = ", ".join(sorted({"pynose" if name == "nose" else name for name in missing}))
            raise GraderError(
                f"The solution in {self.exercise}.ipynb fails {next(iter(reasons))}, and needs "
                f"modules that are neither installed nor among its files: {names}. Install them."
            )
        if reasons:
            count = sum(
                len(self._select_tests(q, hidden=h))
                for h in recordings
                for q in self.notebook.questions
            )
            raise FailingTestsError(self.exercise, reasons, len(reasons) == count)
        return recordings[False], recordings[True]

    @functools.cached_property
    def _used_modules(self) -> set[str]:
        return list_used_modules(self.notebook)

    def _select_tests(self, question: TestedQuestion, *, hidden: bool) -> list[SourceTest]:
        skipped = self.workers.course.settings.tests.skipped
        tests = question.hidden if hidden else question.public
        return [test for test in tests if f"{self.exercise}::{test.name}" not in skipped]

    def _plan_file(
        self, question: TestedQuestion, *, hidden: bool, trust_helpers: bool
    ) -> TestFile:
        course = self.workers.course
        scope = plan_scope(self.notebook, question, hidden=hidden, trust_helpers=trust_helpers)
        tests = [
            RecordedTest(
                test.name,
                test.title or test.name,
                test.points,
                [test.name],
                hidden,
                cells=copy.deepcopy(test.cells),
                setup=test.setup,
            )
            for test in self._select_tests(question, hidden=hidden)
        ]
        sources = [*scope.setup, *(cell.source for test in tests for cell in test.cells)]
        source = "\n".join([*sources, *(*test.setup for test in tests)])
        directory = course.get_notebook_tests_dir(self.exercise, hidden=hidden)
        path = directory / f"{question.name}.cells"
        helpers = (
            d / f"{n}.py"
            for d in (directory, course.exercises_dir)
            for n in list_imported_names(source)
        )
        source += "".join(f"\n{read_text(helper)}" for helper in helpers if helper.exists())
        test_file = plan_modules(course, path, source, trust_support=trust_helpers)
        if trust_helpers:  # A module that only the tests use shares no state with the notebook.
            unused = {*test_file.remote_modules} - {*course.exercises, *self._used_modules}
            test_file.remote_modules = [n for n in test_file.remote_modules if n not in unused]
            test_file.local_modules += sorted(unused)
        test_file.remote_modules += ["__main__"] * ("__main__" in source)
        test_file.local_modules += [module.stem for module in sorted(directory.glob("*.py"))]
        test_file.scope, test_file.tests, test_file.has_hidden = scope, tests, hidden
        test_file.seed = compute_digest(test_file.path)
        return test_file

    def _record_question(
        self, question: TestedQuestion, *, hidden: bool, trust_helpers: bool
    ) -> tuple[dict[str, Recording], dict[str, str]]:
        """Return the recordings of `question`, and the reason for each test that fails."""
        test_file = self._plan_file(question, hidden=hidden, trust_helpers=trust_helpers)
        worker, interface = self.workers.student, self.workers.interfaces[self.exercise]
        stop = find_stop(test_file, interface, worker, self.exercise)
        try:
            worker.start_check(
                self.exercise, pure=False, seconds=REFERENCE_SECONDS, max_bytes=MAX_BYTES, stop=stop
            )
        except CheckAborted as error:
            raise GraderError(f"The solution in {self.exercise}.ipynb {error.reason}.") from error
        transport = WorkerTransport(worker)
        run = FileRun(self.context, test_file, self.exercise, interface, worker, transport, None)
        student, recordings, failures = run.student, {}, {}
        with run.collect_steps() as steps:
            whole = make_recording(self.cache_key, student, 0, [], [])
            for step in steps:
                student.names, student.transport = {question.name}, WorkerTransport(worker)
                worker.connection.start_check(REFERENCE_SECONDS, MAX_BYTES)
                if failure := run.run_step(step, None, step.name):
                    failures[step.name] = _format_failure(failure, run)
                    if not worker.is_ready:
                        return {}, failures
                recording = make_recording(
                    self.cache_key, student, student.size, [], [Case(b"", [])]
                )
                recording.objects, recordings[step.name] = [], recording
            whole.unequal_pairs = student.equality.find_unequal_pairs()
        whole.objects = sorted(student.objects_seen)
        whole.size = max(recording.size for recording in recordings.values())
        whole.test_file = test_file
        return {test_file.path: whole} | recordings, failures


def _format_failure(failure: CaseFailure, run: FileRun) -> str:
    errors = [failure.error]
    if isinstance(failure.error, NameError) and run.question_run:
        errors += run.question_run.setup_errors[:1]
    lines = [f"  {line}" for line in failure.statement.splitlines()]
    return "\n".join([*lines, *(format_error(error).rstrip(": ") for error in errors)])
