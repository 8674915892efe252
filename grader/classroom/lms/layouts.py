"""Parsing the entry names of each LMS's download into attempts."""

import contextlib
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice, takewhile
from typing import Any

lazy import yaml

from grader.classroom.rosters.students import Student
from grader.classroom.sheets.values import parse_time, try_parse
from grader.errors import GraderError, SubmissionError
from grader.submission.files import MAX_FILES, MAX_TOTAL_MB, read_node
from grader.submission.tree import Node

GRADESCOPE_INDEX = "submission_metadata.yml"
_GRADESCOPE_OUTPUT = (":results", ":history")
_MAX_RECEIPT_BYTES = 1 << 20

type Matches = list[tuple[re.Match[str], Node]]


@dataclass
class Attempt:
    """One submission by one student. `source` is its entry name in the download."""

    student: Student
    parts: list[Node]
    source: str
    submitted: datetime | None = None
    marked_late: bool | None = None
    review_reasons: list[str] = field(default_factory=list)

    def read_files(self, notes: list[str]) -> dict[str, bytes]:
        """Return the files by name, appending diagnostics to `notes`."""
        root = Node(self.source, "directory", children=lambda: self.parts)
        return read_node(self.parts[0] if len(self.parts) == 1 else root, notes)

    def read_raw_files(self) -> dict[str, bytes]:
        """Return the files of an attempt that `read_files` rejects, within the same limits."""
        files: dict[str, bytes] = {}
        remaining_bytes = MAX_TOTAL_MB << 20
        queue = [(node.name, node) for node in self.parts]
        for name, node in islice(queue, MAX_FILES):
            with contextlib.suppress(SubmissionError, OSError):
                queue += [(f"{name}/{child.name}", child) for child in node.children()]
                if node.kind == "file" and node.size <= remaining_bytes:
                    files[name], remaining_bytes = node.read(), remaining_bytes - node.size
        return files


def _group_matches(matches: Matches, *groups: str) -> Iterator[tuple[re.Match[str], Matches]]:
    by_value: dict[tuple[str, ...], Matches] = {}
    for match, node in matches:
        by_value.setdefault(tuple(match[group] for group in groups), []).append((match, node))
    return ((entries[0][0], entries) for entries in by_value.values())


def _make_student(lms: str, name: str, lms_id: str | None) -> Student:
    return Student(f"{name}_{lms_id}" if lms_id else name, name, lms, lms_id or "")


# Canvas keeps combining marks in names, which `\w` does not match.
_CANVAS = re.compile(
    r"(?P<anonymous_late>LATE_(?=anon_))?(?P<name>(?:\w|[^\x00-\x7f])*?)(?P<late>_(?i:LATE))?"
    r"_(?P<id>(?<=^anon_)[^\W_]+|(?<=^LATE_anon_)[^\W_]+|\d+)"
    r"_(?:(?P<upload>\d+)_(?P<file>.+)|(?P<page>text\.html|link\.html))"
)
COPY_SUFFIX = re.compile(r"-(\d+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=\.(py|ipynb)$)")


def parse_upload_id(source: str) -> int:
    """Return the attachment id in the Canvas entry name `source`, or 0. Ids grow with time."""
    match = _CANVAS.fullmatch(source)
    return int(match["upload"] or 0) if match else 0


def _parse_canvas(matches: Matches, exercises: Collection[str]) -> Iterator[Attempt]:
    for first, entries in _group_matches(matches, "name", "id"):
        late = any(match["late"] or match["anonymous_late"] for match, _ in entries)
        student = _make_student("Canvas", first["name"], first["id"])
        last, _ = max(entries, key=lambda entry: parse_upload_id(entry[0].string))
        attempt = Attempt(student, [], last.string, marked_late=late)
        versions: dict[str, list[Node]] = {}
        for match, node in sorted(entries, key=lambda entry: int(entry[0]["upload"] or 0)):
            name = match["file"] or match["page"]
            versions.setdefault(COPY_SUFFIX.sub("", name), []).append(node.with_name(name))
        # Canvas adds a suffix to a repeated file name, which would break `import helpers`.
        for name, nodes in versions.items():
            if len(nodes) == 1 and name.endswith(".py"):
                attempt.parts.append(nodes[0].with_name(name))
            elif len(nodes) > 1 and name.rpartition(".")[0].casefold() in exercises:
                attempt.parts.append(nodes[-1].with_name(name))
                attempt.review_reasons.append(
                    f"{name} was uploaded {len(nodes)} times. The last, {nodes[-1].name}, counts."
                )
            else:
                attempt.parts += nodes
        yield attempt


_MOODLE = re.compile(
    r"(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_(?P<plugin>[a-z]+)(?:_(?P<file>.*))?"
)


def _parse_moodle(matches: Matches, _exercises: Collection[str]) -> Iterator[Attempt]:
    for first, entries in _group_matches(matches, "name", "id"):
        parts = [node.with_name(match["file"] or match["plugin"]) for match, node in entries]
        yield Attempt(_make_student("Moodle", first["name"], first["id"]), parts, first.string)


_BLACKBOARD = re.compile(
    r"(?P<owner>.+?_.+?)_[^\W\d_]+_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)"
)


def _parse_blackboard(matches: Matches, _exercises: Collection[str]) -> Iterator[Attempt]:
    # The title and the username may both contain underscores. The title is the common prefix.
    words = zip(*(match["owner"].split("_")[:-1] for match, _ in matches), strict=False)
    title = "".join(f"{word}_" for word, *_ in takewhile(lambda w: len(set(w)) == 1, words))
    identities: dict[str, tuple[str, str]] = {}
    original_names: dict[str, str] = {}
    for match, node in matches:
        if not match["file"] and node.size < _MAX_RECEIPT_BYTES:
            with contextlib.suppress(SubmissionError):
                receipt = node.read().decode(errors="replace")
                # The receipt's labels are localized, so parse it by position.
                identity = re.match(r".*?: *(.*) \((\S+)\)\s*\n", receipt)
                if identity and match["owner"].endswith("_" + identity[2]):
                    identities[match["owner"]] = identity[1], identity[2]
                for original, stored in re.findall(r"(?m)^\t.*?: (.*?)\r?\n\t.*?: (.*)", receipt):
                    if stored.startswith(node.name.removesuffix(".txt")):
                        original_names[stored.strip()] = re.sub(r".*[/\\]", "", original)
    for first, entries in _group_matches(matches, "owner", "time"):
        name, username = identities.get(first["owner"], ("", first["owner"].removeprefix(title)))
        parts = [
            node.with_name(original_names.get(node.name) or match["file"])
            for match, node in entries
            if match["file"]
        ]
        parts = parts or [entries[0][1].with_name("receipt.txt")]
        time = try_parse(parse_time, "{}-{}-{} {}:{}:{}".format(*first["time"].split("-")))
        yield Attempt(Student(username, name, "Blackboard", username), parts, first.string, time)


_BRIGHTSPACE = re.compile(
    r"(?P<id>\d+)-\d+ - (?P<name>.+?) - (?P<time>[^-]*\d{4}[^-]*?)(?: ?- (?P<file>.+))?"
)


def _parse_brightspace(matches: Matches, _exercises: Collection[str]) -> Iterator[Attempt]:
    names = {match["id"]: match["name"] for match, _ in matches}
    for first, entries in _group_matches(matches, "id", "time"):
        name, ids = names[first["id"]], []
        # Some sites put the username first. Only a sheet's id column can match it.
        if (word := name.split()[0]) != name and not (word.isalpha() and word[0].isupper()):
            ids.append(word)
        student = Student(f"{name}_{first['id']}", name, "Brightspace", first["id"], tuple(ids))
        parts = [node.with_name(match["file"] or "files") for match, node in entries]
        timestamp = re.sub(r"(?<=\d{4}\s)(\d\d?)[_.]?(\d\d)\b", r"\1:\2", first["time"])
        yield Attempt(student, parts, first.string, try_parse(parse_time, timestamp))


def parse_assignment_id(student: Student, source: str) -> str:
    """Return what names the assignment in `source`, an entry name of `student`, or ""."""
    if student.lms == "Blackboard" and (match := _BLACKBOARD.fullmatch(source)):
        return match["owner"].removesuffix(student.lms_id)
    if student.lms == "Brightspace" and _BRIGHTSPACE.fullmatch(source):
        return re.split("[- ]", source)[1]
    return ""


type _Parser = Callable[[Matches, Collection[str]], Iterator[Attempt]]
# Canvas is last because its pattern is the least specific.
LAYOUTS: dict[str, tuple[re.Pattern[str], _Parser]] = {
    "Moodle": (_MOODLE, _parse_moodle),
    "Blackboard": (_BLACKBOARD, _parse_blackboard),
    "Brightspace": (_BRIGHTSPACE, _parse_brightspace),
    "Canvas": (_CANVAS, _parse_canvas),
}


def parse_gradescope(index: Node, nodes: dict[str, Node]) -> Iterator[Attempt]:
    """Yield an attempt per team member in `index`, removing their directories from `nodes`."""
    # The base loader keeps scalars as strings, which preserves leading zeros in student ids.
    loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(index.read())
    try:
        root = loader.get_single_node()
        for _, node in root.value:  # Past autograder output is most of the file, and is not used.
            node.value = [pair for pair in node.value if pair[0].value not in _GRADESCOPE_OUTPUT]
        for directory, metadata in loader.construct_document(root).items():
            submitters = metadata.get(":submitters") or []
            parts = [nodes.pop(directory)] if submitters and directory in nodes else []
            for submitter in submitters:
                name = submitter.get(":name", "")
                ids = tuple(filter(None, (submitter.get(":email"), submitter.get(":sid"))))
                student = Student(ids[0] if ids else f"{name}_{directory}", name, ids=ids)
                time = try_parse(parse_time, metadata.get(":created_at", ""))
                yield Attempt(student, parts, directory, time)
    except (yaml.YAMLError, AttributeError, TypeError, ValueError) as error:
        raise GraderError(f"{index.name} is not valid Gradescope metadata: {error}") from error
