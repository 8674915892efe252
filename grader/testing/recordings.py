"""The stored form of an exercise's recorded cases and answers."""

import copy
import zlib
from pathlib import Path

import msgspec
from msgspec import Struct, field

from grader.analysis.interface import Interface
from grader.errors import GraderError
from grader.model.course import Course
from grader.model.notebook_tests import QuestionScope, TestCell
from grader.model.result import Status
from grader.util.files import read_versioned, write_atomically

FORMAT = 1
DOCTESTS = "exercises/checks/doctests"  # In place of a path, for the recording of all doctests.
_ADVICE = "Authors run `grader build`. Students restore the course's checks/, cases/ and data/."

Exchange = tuple[bytes, bytes]  # A request and its reply.

_SAME_AS_REFERENCE = (b"", b"")  # On disk, for a student's call that repeats the reference's.


class Case(Struct, array_like=True):
    """One set of arguments for a check, with the reference's replies."""

    inputs: bytes  # The encoded arguments that Hypothesis generated.
    reference: list[Exchange]
    # The student's only call, if it exchanges only plain data, with a reply that is known to pass.
    call: Exchange | None = None


class RecordedTest(Struct, omit_defaults=True):
    """A test in an ordinary file or in a notebook, or a docstring with examples."""

    name: str
    title: str
    points: int | float
    item_ids: list[str]  # Those that are skipped or expected to fail have no recording.
    hidden: bool = False
    is_generated: bool = False
    bans: list[str] = []
    module: str = ""  # Of the docstring.
    docstring: str = ""
    requirements: list[str] = []
    is_partial: bool = False
    cells: list[TestCell] = []
    setup: list[str] = []  # The public cells that precede hidden `cells`.


class TestFile(Struct):
    """A test file that imports the code under test, or the doctests of an exercise."""

    __test__ = False

    path: str  # In the course.
    features: list[str]  # See Environment.
    remote_modules: list[str]  # The top-level modules that are imported in the worker.
    local_modules: list[str]  # Those of the course that are imported in the judge.
    exports: dict[str, list[str]] = {}  # By remote module, the names that `import *` binds.
    library_imports: dict[str, list[str]] = {}  # By remote module, the reference's statements.
    tests: list[RecordedTest] = []
    prefix: str = ""  # Of the names of its tests, if the exercise has several files.
    seed: str = ""  # For the global random number generators.
    has_hidden: bool = False
    is_doctest: bool = False
    is_direct: bool = False  # Whether its tests can be called without pytest.
    scope: QuestionScope | None = None  # Set for the tests of one question in a notebook.


class Recording(Struct):
    """One pytest item, run with the reference as the student."""

    cache_key: str = field(name="fingerprint")
    names: list[str]  # The names that it uses from the student's module.
    objects: list[str]  # Which requests may be answered with an object rather than data.
    seconds: float  # A time limit that suits the reference's slowest call.
    size: int  # Bytes exchanged in its largest case.
    setup: list[Exchange]  # The fixtures' calls to the reference.
    cases: list[Case]
    shares_arguments: bool = False  # Whether the check sees in-place changes to its containers.
    watches_arguments: bool = False  # Whether they are copied, unless a submission changes them.
    changes_arguments: bool = False  # Whether the reference makes such a change.
    unequal_pairs: list[tuple[str, str]] = []  # See EqualityLog.
    seed: str = ""  # For a Hypothesis test whose inputs cannot be stored.
    test_file: TestFile | None = None  # Set in the recording of a whole file, under its path.
    timeout_seconds: float = 0  # From the `timeout` marker.

    def get_time_limit(self, course_seconds: float) -> float:
        """Return the time limit of one call, in a course whose limit is `course_seconds`."""
        return self.timeout_seconds or max(course_seconds, self.seconds)

    @property
    def max_bytes(self) -> int:
        """The largest reply that a submission may send."""
        return 2**21 + 8 * self.size


class FailureTrace(Struct, array_like=True):
    """How a known mistake fails one check."""

    item: str
    status: Status
    cases: list[int]  # The first that fails, then others that fail or pass.
    evidence: list[bytes | None]  # For each case, the encoded failure, or None if it passes.


class MistakeSignature(Struct):
    """A known mistake's behaviour on the checks of one function, without its source."""

    name: str
    hint: str
    function: str
    traces: dict[str, FailureTrace]  # By check. It passes the function's other checks.


class RecordedSuite(Struct):
    """The recordings of one exercise by item id, with the cache keys of their inputs."""

    reference_key: str = field(name="reference")
    seed_key: str = field(name="seed")
    recordings: dict[str, Recording]
    mistakes_key: str = field(default="", name="mistakes")
    signatures: list[MistakeSignature] = []
    hidden_points: float = 0
    stub: str = ""  # As generated, to detect and reset a student's edits.
    package_stubs: dict[str, str] = {}  # Of a package or a notebook, by path in exercises/.
    # True where the key is absent: the loader of that release skipped top-level statements.
    is_legacy: bool = True

    def get_stubs(self, exercise: str) -> dict[str, str]:
        """Return the stubs of `exercise`, by their path in exercises/."""
        return self.package_stubs or {f"{exercise}.py": self.stub}


class _SuiteFile(Struct):
    format: int
    interface: Interface  # Outside the compressed part, so that listing a course is quick.
    compressed_suite: bytes = field(name="casebook")


def save_suite(path: Path, interface: Interface, suite: RecordedSuite) -> None:
    """Write `suite` and `interface` to `path`, atomically."""
    recordings = {
        key: copy.replace(recording, cases=list(map(_deduplicate_call, recording.cases)))
        for key, recording in suite.recordings.items()
    }
    content = msgspec.msgpack.encode(copy.replace(suite, recordings=recordings))
    content = zlib.compress(content)  # Each step frees its input, which may be large.
    content = msgspec.msgpack.encode(_SuiteFile(FORMAT, interface, content))
    write_atomically(path, content)


def load_suite(path: Path) -> RecordedSuite:
    """Read the suite at `path`, or raise UnusableRecordingError."""
    try:
        encoded = zlib.decompress(_read_suite_file(path).compressed_suite)
        suite = msgspec.msgpack.decode(encoded, type=RecordedSuite)
    except (msgspec.DecodeError, zlib.error) as error:
        raise UnusableRecordingError(path, "is damaged") from error
    for recording in suite.recordings.values():
        for case in recording.cases:
            if case.call == _SAME_AS_REFERENCE:
                case.call = case.reference[0]
    return suite


def _deduplicate_call(case: Case) -> Case:
    return copy.replace(case, call=_SAME_AS_REFERENCE) if [case.call] == case.reference else case


def load_interface(course: Course, exercise: str) -> Interface:
    """Read the recorded interface of `exercise` in `course`."""
    return _read_suite_file(course.get_cases_path(exercise)).interface


def load_graded_names(course: Course) -> dict[str, list[str]]:
    """Return the graded names of every exercise of `course`, in teaching order."""
    return {exercise: load_interface(course, exercise).graded for exercise in course.exercises}


class UnusableRecordingError(GraderError):
    """Cases that are missing, damaged or out of date."""

    def __init__(self, path: Path | str, problem: str = "") -> None:
        super().__init__(f"{path} {problem}. {_ADVICE}" if problem else path)


def _read_suite_file(path: Path) -> _SuiteFile:
    if not path.exists():
        raise UnusableRecordingError(path, "is missing")
    try:
        return read_versioned(path, _SuiteFile, FORMAT, msgspec.msgpack)
    except msgspec.DecodeError as error:
        raise UnusableRecordingError(path, "is damaged") from error
