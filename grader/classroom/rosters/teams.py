"""Matching submissions to the students and teams of a roster."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field

from grader.classroom.rosters.roster import RosterEntry
from grader.classroom.rosters.students import Student, compact_name, is_own_name, match_students
from grader.classroom.sheets.values import to_timestamp


@dataclass
class RosterMatch:
    """The owners of submissions. A submission is identified by its `Student`."""

    own: dict[int, Student] = field(default_factory=dict)  # By index in the roster.
    by_team: dict[str, list[Student]] = field(default_factory=dict)  # Named after that team.
    # Canvas submissions under a name that is not their uploader's, and whose team is unknown.
    possible_teams: list[Student] = field(default_factory=list)


def match_roster(roster: Sequence[RosterEntry], students: Sequence[Student]) -> RosterMatch:
    """Assign each of `students` to a row or a team of `roster`, where that is unambiguous."""
    match, remaining = RosterMatch(), []
    teams: dict[str, set[str]] = {}
    for entry in filter(lambda entry: entry.team, roster):
        for label in _get_labels(entry.team or ""):
            teams.setdefault(label, set()).add(entry.team or "")
    listed_ids = {text.casefold() for entry in roster for text in entry.student.ids}
    for student in students:
        named = next(filter(None, map(teams.get, _get_labels(student.name or student.key))), set())
        # Canvas also gives the uploader's id, which is more reliable than the name.
        if len(named) == 1 and student.lms != "Canvas" and student.key.casefold() not in listed_ids:
            match.by_team.setdefault(min(named), []).append(student)
        else:
            remaining.append(student)

    listed = [entry.student for entry in roster]
    for index, student in match_students(listed, remaining).items():
        entry = roster[index]
        if student.lms == "Moodle" and entry.team and not entry.student.name:
            # With anonymous marking, only the prefix tells a participant's id from a group's.
            if compact_name(student.name).startswith(compact_name(entry.team)):
                match.own[index] = student
        elif _may_be_canvas_team(entry, student) and entry.team:
            match.by_team.setdefault(entry.team, []).append(student)
        else:
            match.own[index] = student
            if _may_be_canvas_team(entry, student):
                match.possible_teams.append(student)

    # A roster without Canvas's ids identifies a team's submission by its name alone.
    assigned = {*match.own.values(), *(s for group in match.by_team.values() for s in group)}
    for student in remaining:
        named = teams.get(compact_name(student.name), set())
        if student.lms == "Canvas" and student not in assigned and len(named) == 1:
            match.by_team.setdefault(min(named), []).append(student)
    return match


def merge_rosters(roster: list[RosterEntry], previous: list[RosterEntry]) -> list[RosterEntry]:
    """Return `roster` with what only the `previous` one knows.

    That is the teams, if `roster` has no column for them, and due dates from a later worksheet.
    """
    entries = {entry.student: entry for entry in previous}
    merged = list(roster)
    for index, student in match_students([e.student for e in roster], list(entries)).items():
        new, old = roster[index], entries[student]
        is_older = to_timestamp(new.submitted) < to_timestamp(old.submitted)
        merged[index] = copy.replace(
            new,
            team=old.team if new.team is None else new.team,
            due=old.due if is_older and old.due else new.due,
        )
    return merged


def _may_be_canvas_team(entry: RosterEntry, student: Student) -> bool:
    """Canvas names a team's submission with the team's name and one member's id."""
    if student.lms != "Canvas" or student.name == "anon":
        return False
    is_team_name = bool(entry.team) and compact_name(student.name) == compact_name(entry.team or "")
    return is_team_name or not is_own_name(entry.student, student)


def _get_labels(name: str) -> list[str]:
    """Return `name` as Moodle writes it in a download, then without any punctuation."""
    return [name.replace("_", " ").casefold() + "/", compact_name(name)]
