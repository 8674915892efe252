"""Splitting a directory or LMS download into attempts by student. Files are read lazily."""

import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from grader.classroom.lms.layouts import (
    COPY_SUFFIX,
    GRADESCOPE_INDEX,
    LAYOUTS,
    Attempt,
    parse_gradescope,
)
from grader.classroom.rosters.students import Student, is_test_student
from grader.classroom.sheets.values import to_timestamp
from grader.errors import GraderError, SubmissionError
from grader.submission.files import is_ignored_name
from grader.submission.tree import Node, read_disk_node, read_zip_nodes
from grader.util.files import compute_digest
from grader.util.text import format_count

_CODE_SUFFIXES = (".py", ".ipynb", ".zip")
_UNSUPPORTED_SUFFIXES = (".pdf", ".doc", ".docx", ".rtf", ".rar", ".7z", ".tar", ".gz", ".tgz")
_INSTRUCTOR_FILE = re.compile(r"(?i)readme.*|index\.html|.*\.(csv|tsv|xlsx?|ods|ya?ml|toml)")
_TOOL_FILE = re.compile(r"(?i)\.git.*|\._.*|\.ds_store|__macosx|__pycache__|thumbs\.db")


@dataclass
class AttemptHistory:
    """A student's attempts in one download."""

    latest: Attempt
    earlier: list[Attempt]


@dataclass
class Download:
    """The parsed contents of a download."""

    lms: str  # Empty for a plain directory.
    histories: dict[str, AttemptHistory]  # By student key.
    unassigned: list[str]  # Names of entries that belong to no student.
    path_digest: str = ""
    saved_time: float = 0  # When the instructor saved or last changed it, as a POSIX timestamp.


@contextmanager
def open_download(
    path: Path, exercises: Collection[str], excluded_name: str = ""
) -> Iterator[Download]:
    """Yield the download in the directory or zip at `path`, without the entry `excluded_name`.

    A top-level file named after one of `exercises` is not taken for a student.
    """
    exercises = {name.casefold() for name in exercises}
    with ExitStack() as stack:

        def open_zip(archive: Path) -> list[Node]:
            return read_zip_nodes(str(archive), stack.enter_context(archive.open("rb")))

        nodes = read_disk_node(path.resolve()).children() if path.is_dir() else open_zip(path)
        nodes = [node for node in nodes if node.name != excluded_name]
        download = _parse_download(nodes, exercises)
        parts = [part for history in download.histories.values() for part in history.latest.parts]
        if not download.lms and len(parts) == 1:
            part, children = parts[0], parts[0].children()
            if path.is_dir() and part.kind == "file" and part.name.lower().endswith(".zip"):
                with suppress(SubmissionError):  # A file has no children otherwise.
                    children = open_zip(path / part.name)
            # On disk, a sole directory is a student unless it contains an LMS download. In a zip,
            # it more often contains the whole class.
            inner = _parse_download(children, exercises)
            if inner.lms or (not path.is_dir() and _is_class(children, exercises)):
                inner.unassigned[:0] = download.unassigned
                download = inner
        if not download.histories:
            raise GraderError(
                f"No submissions in {path}. It must contain a directory or file per student. "
                "To grade one submission, use `grader run --submission`."
            )
        download.path_digest = compute_digest(str(path.resolve()))
        download.saved_time = _get_saved_time(path)
        yield download


def _get_saved_time(path: Path) -> float:
    if not path.is_dir():
        return path.stat().st_mtime
    # Unpacking restores modification times, which students can set, but not these.
    return max(child.lstat().st_ctime for child in [path, *path.glob("*"), *path.glob("*/*")])


def _is_class(nodes: list[Node], exercises: Collection[str]) -> bool:
    stems = [_get_stem(node).casefold() for node in nodes if not is_ignored_name(node.name)]
    return len(stems) > 1 and not any(stem == "exercises" or stem in exercises for stem in stems)


def _parse_download(nodes: list[Node], exercises: Collection[str]) -> Download:
    ignored = (node.name for node in nodes if is_ignored_name(node.name))
    unassigned = [name for name in ignored if not _TOOL_FILE.fullmatch(name)]
    nodes = [node for node in nodes if not is_ignored_name(node.name)]
    lms, attempts, remaining = _parse_lms(nodes, exercises)
    attempts += _parse_plain(remaining, exercises, unassigned)
    by_key: dict[str, list[Attempt]] = {}
    for attempt in attempts:
        if attempt.student.lms == "Canvas" and is_test_student(attempt.student.name):
            unassigned.append(attempt.source)
        else:
            by_key.setdefault(attempt.student.key, []).append(attempt)
    return Download(lms, {key: _build_history(by_key[key]) for key in sorted(by_key)}, unassigned)


def _parse_lms(
    nodes: list[Node], exercises: Collection[str]
) -> tuple[str, list[Attempt], list[Node]]:
    """Return the LMS that matches most of `nodes`, its attempts, and the remaining nodes."""
    by_name = {node.name: node for node in nodes}
    if index := by_name.pop(GRADESCOPE_INDEX, None):
        return "Gradescope", list(parse_gradescope(index, by_name)), list(by_name.values())
    candidate_count = sum(not _INSTRUCTOR_FILE.fullmatch(node.name) for node in nodes)
    for lms, (pattern, parse) in LAYOUTS.items():
        matches = [(match, node) for node in nodes if (match := pattern.fullmatch(node.name))]
        # Canvas and Blackboard create no directories, and a directory "team_1_2_b" would match.
        is_flat = lms in ("Canvas", "Blackboard")
        match_count = sum(node.kind == "file" or not is_flat for _, node in matches)
        if match_count and 2 * match_count >= candidate_count:
            remaining = [node for node in nodes if not pattern.fullmatch(node.name)]
            return lms, list(parse(matches, exercises)), remaining
    return "", [], nodes


def _parse_plain(
    nodes: list[Node], exercises: Collection[str], unassigned: list[str]
) -> list[Attempt]:
    def is_submission(node: Node) -> bool:
        if node.kind == "file":
            return node.name.lower().endswith(_CODE_SUFFIXES + _UNSUPPORTED_SUFFIXES)
        return node.kind != "escaping"

    has_files = any(node.kind == "file" and node.name.endswith(_CODE_SUFFIXES) for node in nodes)
    attempts: dict[str, Attempt] = {}
    for node in sorted(nodes, key=lambda node: (node.kind != "directory", not is_submission(node))):
        key = _get_stem(node)
        while node.kind == "directory" and key in attempts:  # One name in two Unicode forms.
            key += "+"
        is_file = node.kind == "file"
        is_instructors = key.casefold() in exercises or _INSTRUCTOR_FILE.fullmatch(node.name)
        is_candidate = is_submission(node) or (has_files and is_file)
        if key in attempts or (is_candidate and not (is_file and is_instructors)):
            attempts.setdefault(key, Attempt(Student(key), [], node.name)).parts.append(node)
        else:
            unassigned.append(node.name)
    return list(attempts.values())


def _build_history(attempts: list[Attempt]) -> AttemptHistory:
    *earlier, latest = sorted(attempts, key=lambda a: to_timestamp(a.submitted) or float("inf"))
    if earlier and latest.submitted is None:
        latest.review_reasons.append(
            f"No time shows whether {latest.source}, which was graded, is later than "
            f"{format_count(len(earlier), 'other attempt')}."
        )
    return AttemptHistory(latest, earlier)


def _get_stem(node: Node) -> str:
    return node.name if node.kind == "directory" else re.sub(r"(?<=.)(\.tar)?\.\w+$", "", node.name)


def list_code_names(attempt: Attempt) -> list[str]:
    """Return the names of the code files and archives in the top two levels of `attempt`."""
    nodes = (node for part in attempt.parts for node in (part, *part.children()))
    names = (node.name for node in nodes if node.name.lower().endswith(_CODE_SUFFIXES))
    is_canvas = attempt.student.lms == "Canvas"
    return sorted({COPY_SUFFIX.sub("", name) if is_canvas else name for name in names})
