"""Matching the identities of one student across a download, a roster and an LMS sheet."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache

from msgspec import Struct

from grader.classroom.sheets.sheet import Row


class Student(Struct, frozen=True, omit_defaults=True):
    """A student's identifiers."""

    key: str  # The `student` column. Unique in a class.
    name: str = ""
    lms: str = ""  # The LMS that assigned `lms_id`.
    lms_id: str = ""
    ids: tuple[str, ...] = ()  # Usernames, student numbers and email addresses.


type _LabelGetter = Callable[[Student], Iterable[str]]


def _normalize_id(text: str) -> str:
    """Undo Brightspace's # prefix, Excel's removal of leading zeros and pandas' .0 suffix."""
    text = text.removeprefix("#").casefold()
    return re.sub(r"^0*(\d+)(\.0+)?$", r"\1", text)


@lru_cache(maxsize=1 << 14)
def _split_name(name: str) -> list[str]:
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", re.sub(r"[^\w\s,]", "", "".join(letters).casefold()))[:8]


def compact_name(name: str) -> str:
    """Return `name` without the case, accents, spaces and punctuation that downloads change."""
    return "".join(_split_name(name))


def is_test_student(name: str) -> bool:
    """Return whether `name` is that of the account behind Canvas's student view."""
    return compact_name(name) in ("studenttest", "teststudent")


def is_own_name(listed: Student, student: Student) -> bool:
    """Return whether the name of `student` consists of the names of `listed` and nothing else."""
    words, remainder = _split_name(listed.name), compact_name(student.name)
    found_count = 0
    for word in sorted(words, key=len, reverse=True):
        found_count += word in remainder
        remainder = remainder.replace(word, "", 1)
    is_complete = not remainder and found_count >= min(2, len(words))
    return is_complete or compact_name(student.name) in get_name_rotations(listed.name)


def get_name_rotations(name: str) -> set[str]:
    """Join each rotation of the words: "Jane Doe" and "Doe, Jane" both give Canvas's "doejane"."""
    words = _split_name(name)
    return {"".join(words[start:] + words[:start]) for start in range(len(words))}


def names_conflict(listed: Student, student: Student) -> bool:
    """Return whether `listed` and `student` both have names, and these share no word."""
    words, other = _split_name(listed.name), "".join(_split_name(student.name))
    full_words = [word for word in words if len(word) > 1] or words  # Initials are weak evidence.
    return bool(words and other) and not any(word in other for word in full_words)


def _get_exact_ids(student: Student) -> list[str]:
    return [student.key, *student.ids]


def _get_qualified_lms_id(student: Student) -> list[str]:
    return [f"{student.lms}:{_normalize_id(student.lms_id)}"] if student.lms_id else []


def _get_normalized_ids(student: Student) -> list[str]:
    return [_normalize_id(text) for text in _get_exact_ids(student)]


def _get_lms_id(student: Student) -> list[str]:
    return [_normalize_id(student.lms_id)] if student.lms_id else []


def _get_name_labels(student: Student) -> set[str]:
    return get_name_rotations(student.name or student.key)


def _build_index(students: Sequence[Student], get_labels: _LabelGetter) -> dict[str, list[int]]:
    index: dict[str, list[int]] = {}
    for row, student in enumerate(students):
        for label in get_labels(student):
            index.setdefault(label, []).append(row)
    return index


def match_students(listed: Sequence[Student], students: Sequence[Student]) -> dict[int, Student]:
    """Map indexes of `listed` to `students`.

    Strategies run from the most to the least reliable, and each accepts only one-to-one matches.
    """
    return {row: students[index] for row, index in match_indexes(listed, students).items()}


def match_indexes(listed: Sequence[Student], students: Sequence[Student]) -> dict[int, int]:
    """Map indexes of `listed` to indexes of `students`, as `match_students` does."""
    pairs: dict[int, int] = {}
    strategies: list[tuple[_LabelGetter, _LabelGetter]] = [
        (_get_qualified_lms_id, _get_qualified_lms_id),
        (lambda entry: entry.ids, _get_exact_ids),
        (lambda entry: map(_normalize_id, entry.ids), _get_normalized_ids),
        (lambda entry: map(_normalize_id, entry.ids), _get_lms_id),
        (lambda entry: [entry.name], lambda student: [student.key]),
        (_get_name_labels, _get_name_labels),
    ]
    for get_query, get_labels in strategies:
        if len(pairs) == min(len(listed), len(students)):
            break
        index, matched = _build_index(students, get_labels), set(pairs.values())
        candidates, by_number = {}, get_labels is _get_lms_id
        for row, entry in enumerate(listed):
            if row not in pairs:
                hits = {i for label in get_query(entry) for i in index.get(label, ())} - matched
                candidates[row] = {i for i in hits if _is_compatible(entry, students[i], by_number)}
        claim_counts = Counter(other for matches in candidates.values() for other in matches)
        for row, matches in candidates.items():
            if len(matches) == 1 and claim_counts[other := matches.pop()] == 1:
                pairs[row] = other
    return pairs


def _is_compatible(listed: Student, student: Student, by_number: bool) -> bool:
    if listed.lms_id and student.lms_id and listed.lms == student.lms:
        if _get_qualified_lms_id(listed) != _get_qualified_lms_id(student):
            return False
        by_number = student.lms == "Moodle"  # Moodle's team ids and user ids overlap.
    # Numeric ids of different kinds can collide.
    return not (by_number and names_conflict(listed, student))


class StudentIndex:
    """An index of `students` by key, id and name.

    `teams` has the members' keys by team name, and by the key of each team's submission.
    """

    def __init__(
        self, students: Iterable[Student], teams: Mapping[str, list[str]] | None = None
    ) -> None:
        self.students = list(students)
        self.teams = teams or {}
        self._teams_by_label = {label.casefold(): keys for label, keys in self.teams.items()}
        self._teams_by_member = {key: keys for keys in self.teams.values() for key in keys}
        self._indexes = [
            _build_index(self.students, lambda student: [student.key]),
            _build_index(self.students, lambda s: _get_normalized_ids(s) + _get_lms_id(s)),
            _build_index(self.students, _get_name_labels),
        ]

    def find_student(self, text: str) -> Student:
        """Return the one student whom `text` identifies. Raises LookupError otherwise."""
        text = unicodedata.normalize("NFC", text)
        queries = ([text], [_normalize_id(text)], get_name_rotations(text))
        for index, query in zip(self._indexes, queries, strict=True):
            matches = sorted({row for label in query for row in index.get(label, ())})
            if len(matches) == 1:
                return self.students[matches[0]]
            if matches:
                keys = " or ".join(repr(self.students[row].key) for row in matches[:5])
                raise LookupError(f"{text!r} could be {keys}. Write one of these.")
        if not text:
            raise LookupError("the student is empty. Enter a key, id or name.")
        suggestions = difflib.get_close_matches(text, self._indexes[0], n=1)
        advice = f" Did you mean {suggestions[0]!r}?" if suggestions else ""
        raise LookupError(f"{text!r} is neither among the submissions nor on the roster.{advice}")

    def find_keys(self, text: str) -> list[str]:
        """Return the key of the student, or the keys of the team, that `text` identifies."""
        members = self._teams_by_label.get(text.casefold())
        if not members or text in self._indexes[0]:
            return [self.find_student(text).key]
        if _normalize_id(text) in self._indexes[1]:
            raise LookupError(f"{text!r} is both a team and a student's id. Rename the team.")
        return members

    def find_row_keys(self, row: Row) -> list[str]:
        """Return the keys that the `student` column of `row` identifies."""
        try:
            return self.find_keys(row["student"])
        except LookupError as error:
            raise row.make_error(str(error)) from None

    def get_team_keys(self, key: str) -> list[str]:
        """Return the keys of the student `key` and of their teammates."""
        return self._teams_by_member.get(key, [key])
