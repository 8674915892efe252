"""The reference's side of a check: replayed from a recording, or live in a worker of its own."""

import functools

from grader.model.course import Course
from grader.model.submission import Program, SourceCell, Submission
from grader.rpc.codec import Codec, from_bytes, to_bytes
from grader.testing.assertions import find_difference
from grader.testing.recordings import Exchange, Recording
from grader.util.files import read_text
lazy from grader.notebooks.source import build_reference_program

_DESCRIBING = Codec(resolve=tuple)
_GET_PREFIX = to_bytes(["get", 0, 0, 0])[:-3]


class NotRecordedError(BaseException):
    """The check asked the reference something that it did not ask when it was recorded."""


class ReferenceReplay:
    """Answers the reference calls in `recording` in order, after confirming their arguments."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._remaining: list[Exchange] = []

    def start_case(self, exchanges: list[Exchange]) -> None:
        """Expect `exchanges`, which belong to one case or to the fixtures."""
        self._remaining = exchanges[::-1]

    def exchange(self, request: bytes, *, resume: bool) -> tuple[bytes, str]:
        remaining = self._remaining
        if remaining and remaining[-1][0] == request:
            return remaining.pop()[1], ""
        # Arguments that a check computes differ in their last bits between processors.
        asked = _unpack(request)
        for index in reversed(range(len(remaining))):
            if not find_difference(asked, _unpack(remaining[index][0]), 1e-9, 1e-12):
                return remaining.pop(index)[1], ""
        if reply := self._attributes.get(request):  # A class is requested only by its first case.
            return reply, ""
        raise NotRecordedError

    def find_callable(self, name: str) -> bool | None:
        return None if to_bytes(["get", name, [], {}]) in self._attributes else True

    @functools.cached_property
    def _attributes(self) -> dict[bytes, bytes]:
        groups = (self._recording.setup, *(case.reference for case in self._recording.cases))
        return {
            request: reply
            for group in groups
            for request, reply in group
            if request.startswith(_GET_PREFIX)
        }


def _unpack(request: bytes) -> list[object]:
    operation, target, arguments, keywords, *_ = from_bytes(request)
    unpack = _DESCRIBING.unpack
    named = {key: unpack(value) for key, value in keywords.items()}
    return [operation, unpack(target), list(map(unpack, arguments)), named]


def load_reference_submission(course: Course) -> Submission:
    """Return the solutions of `course`, with their helper modules and packages, as a submission."""
    directory = course.solutions_dir
    packages = [path.parent for path in directory.glob("*/__init__.py")]
    paths = [*map(course.get_solution_path, course.exercises), *directory.glob("*.py")]
    paths += [
        path for package in packages if package.name != "checks" for path in package.rglob("*.py")
    ]
    files = {path.relative_to(directory).as_posix(): path for path in paths}
    programs = {
        file: build_reference_program(path)
        if path.suffix == ".ipynb"
        else Program([SourceCell(file, read_text(path))])
        for file, path in files.items()
    }
    return Submission(
        programs,
        {
            name: course.get_solution_path(name).relative_to(directory).as_posix()
            for name in course.exercises
        },
    )
