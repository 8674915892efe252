"""The messages between judge and worker. Each is sent as a frame: kind, length, MessagePack."""

import struct
from typing import Any, Literal

from msgspec import Struct

from grader.model.submission import SourceCell, Submission

HEADER = struct.Struct("<BI")
INTEGER = struct.Struct("<i")  # A process id or an exit status, from the fork server.

# Frame kinds. A worker sends any number of notices before the MESSAGE that answers a request.
MESSAGE = 0
IMPORT_STARTED = 1  # Notice: the time until IMPORT_ENDED is spent on importing a library.
IMPORT_ENDED = 2
STATEMENT_STARTED = 3  # Notice with a StatementId.
DENIED = 4  # Notice with the message of an operation that the sandbox denied.
STACK = 5  # Notice with a list of Frame, in answer to a signal.
LOAD = 6  # A LoadRequest or AppendRequest. A check's own process leaves it unread and exits.
HELPER_CALL = 7  # Notice with a request for the reference. The judge sends back the reply.

# A worker first sends the confinement layers in force, and from then on only answers.
# A request is the tree [operation, target, arguments, keywords], where the target is a name in
# the student's module or an object behind a handle. A reply is a list that starts with one of:
RETURNED = 0  # value
CHANGED = 1  # value, and the positions or keywords of the arguments that the call changed
RAISED = 2  # a RaisedException
CALLBACK = 3  # target, arguments, keywords, operation. Answered by the request ["resume", ...].
# A request or reply may end with a dict of changes to shared state: see `Peer.collect_state`.

# Operations that run the exercise's file in a new process, and so need no loaded module.
PROGRAM_OPERATIONS = ("run_program", "draw_program", "run_tests")
# Operations that call their target on copies of the arguments, and capture its effects.
CAPTURING_OPERATIONS = ("observe", "call_with_input", "draw_call")

OUTPUT_LIMIT = 65536  # Bytes that are kept of one call's output.

type StatementId = tuple[str, int]  # A file, and an index among its top-level statements.
type Frame = tuple[str, int]  # The location of a cell, and a line in it.


class WorkerConfig(Struct, frozen=True):
    """Everything that the fork server is told."""

    scratch_directory: str  # The only directory that a worker can write to.
    shared_memory_directory: str  # Replaces /dev/shm. Only the broker opens files in it.
    support_paths: dict[str, str]  # Path beside the student's code -> the course's copy.
    preload: tuple[str, ...]
    memory_mb: int
    scratch_mb: int


class AnalyzeRequest(Struct, tag=0, array_like=True):
    """Store a submission and analyse it without executing it. Answered by a SourceAnalysis."""

    submission: Submission
    graded_names: dict[str, list[str]]  # For every exercise of the course.
    exercises: list[str] = []  # Those to analyse.
    bans: list[str] = []
    stubs: dict[str, str] = {}  # By exercise. Bans do not apply to their code.
    explain_errors: bool = False  # Never for a reference, whose replies are distributed.
    requirements: list[str] = []
    notebooks: tuple[str, ...] = ()  # The exercises in which a name may be reused by each question.


class Patch(Struct, array_like=True):
    """Top-level statements to execute after loading, each in the module of its file."""

    files: list[str]
    texts: list[str]
    names: list[tuple[str, str]]  # The (file, name) pairs that they bind.
    max_steps: int  # Jumps and calls in the student's code, for one request.


class NotebookStop(Struct, array_like=True):
    """The point in a notebook at which a question is tested."""

    cell_count: int  # The code cells to execute.
    prologue: str  # Executed before each of them.
    test_locations: list[str]  # The student's copies of test cells, whose failures are not listed.


class LoadRequest(Struct, tag=1, array_like=True):
    """Start a check on the freshly loaded module of `exercise`. Answered by a LoadResponse."""

    exercise: str
    pure: bool
    skipped: list[tuple[StatementId, str]]  # Statements that ended an earlier worker, and how.
    patch: Patch | None = None
    # (file, name, is_function) of the helpers that the reference answers for, through HELPER_CALL.
    substitutes: list[tuple[str, str, bool]] = []
    is_deferred: bool = False  # Load nothing: only PROGRAM_OPERATIONS follow.
    stop: NotebookStop | None = None


class CallRequest(Struct, tag=2, array_like=True):
    """Answered by (reply, output) pairs for one or more of the requests, in order."""

    requests: list[bytes]


class AppendRequest(Struct, tag=3, array_like=True):
    """Add cells to the notebook `file`, for a kernel. Answered by a SourceAnalysis."""

    file: str
    cells: list[SourceCell]


class ScreenCase(Struct, array_like=True):
    """A call of a public case, and what is known about the right reply."""

    request: bytes
    expected: bytes  # Empty if unknown: then any value will do that is not in `rejected`.
    rejected: list[bytes] = []


class TraceRequest(Struct, tag=4, array_like=True):
    """Run `cases` on the patched module. Answered by a CaseTrace for each."""

    cases: list[ScreenCase]


class ScreenRequest(Struct, tag=5, array_like=True):
    """Answered by the summed distance on `cases` of one or more of the first `candidates`."""

    candidates: list[list[str]]  # Each replaces the texts of the patch.
    cases: list[ScreenCase]
    bound: float  # A candidate is abandoned at this distance.
    max_steps: int  # For one case.
    seconds: float  # CPU time for one candidate.


Request = AnalyzeRequest | LoadRequest | CallRequest | AppendRequest | TraceRequest | ScreenRequest


class CaseTrace(Struct, array_like=True):
    distance: float  # From the expected reply. 0 is a match.
    step_count: int
    lines: list[tuple[int, int]]  # (index in the patch, line), the last to be executed first.


class NameAnalysis(Struct, array_like=True):
    """What the source says about one graded name."""

    uses: list[str]  # Other graded names.
    violations: dict[str, str]  # Ban -> what violates it, and where.
    met_requirements: list[str]


class SourceAnalysis(Struct, array_like=True):
    """Sent before any student code has run, so this reply cannot be forged."""

    names: dict[str, NameAnalysis]
    notes: list[str]


class HelperCall(Struct, array_like=True):
    """A call of a substituted helper. The values are trees of plain data."""

    name: str
    arguments: Any  # A tuple, or None to read a variable.
    keywords: Any


class HelperReply(Struct, array_like=True):
    value: Any = None
    arguments: Any = None  # As the call left them.
    output: str = ""
    exception: str = ""  # The name of the nearest built-in class, if the call raised.


class LoadFailure(Struct, array_like=True):
    """A top-level statement that did not complete."""

    # An "environment" failure may not occur on the student's machine.
    kind: Literal["error", "environment", "timeout"]
    message: str
    affected_names: list[str]  # The graded names that could depend on the statement.


class LoadResponse(Struct, array_like=True):
    is_fresh: bool  # False: an earlier check changed the process, which must be replaced.
    failures: list[LoadFailure] = []
    callables: dict[str, bool] = {}  # Of the module, except classes. True: a plain function.
    is_cheap: bool = False  # Whether the next load needs no new process.


class RaisedException(Struct, array_like=True, omit_defaults=True):
    kind: Literal["exception", "todo", "unavailable", "memory"]
    types: list[str]  # The exception's class and its bases.
    message: str
    frames: list[Frame]
    function: str  # The innermost of the student's functions.
    value: Any = None  # The tree of the exception itself.
    # These three are sent only if the AnalyzeRequest has `explain_errors`.
    suggestion: str = ""  # Python's own, such as "Did you mean: 'total'?".
    callers: list[Frame] = []  # The calls that led to the last frame, each listed once.
    values: list[str] = []  # The variables on the line of the last frame.
