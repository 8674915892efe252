"""The answers that one page shows and marks together, and the pages before and after it."""

from collections import Counter
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import msgspec

from grader.classroom.gradebook.marks import Mark, Marks
from grader.marking.index import AnswerGroup
from grader.marking.workspace import Workspace
from grader.model.questions import Question
from grader.util.files import compute_digest


class Progress(NamedTuple):
    """How many answers to a question need a marker, and how many have each rubric item."""

    pending_count: int
    item_counts: Counter[str]


# By question id: the journal's revision, and the progress at that revision.
_PROGRESS_CACHES = WeakKeyDictionary[Marks, dict[str, tuple[int, Progress]]]()


class QuestionView:
    """The answers to `question` in `workspace`, grouped by identity and optionally `by_mistake`."""

    def __init__(self, workspace: Workspace, question: Question, by_mistake: bool = False) -> None:
        self.question, self.by_mistake = question, by_mistake
        self.index, self.marks = workspace.index, workspace.gradebook.marks
        self.students = workspace.gradebook.index
        self._progress_cache = _PROGRESS_CACHES.setdefault(self.marks, {})

    @property
    def groups(self) -> list[AnswerGroup]:
        """The groups in marking order."""
        return self.index.get_grouping(self.question, self.by_mistake).groups

    def get_group_index(self, key: str) -> int:
        """Return the index in `groups` of the student `key`."""
        return self.index.get_grouping(self.question, self.by_mistake).indexes[key]

    def get_mark(self, key: str) -> Mark:
        """Return the mark of the student `key`."""
        return self.marks.get_mark(self.question, key)

    def is_changed(self, key: str) -> bool:
        """Return whether the answer of the student `key` changed after it was marked."""
        return self.get_mark(key).is_changed(self.index.get_answer(self.question, key))

    def is_pending(self, key: str) -> bool:
        """Return whether the answer of the student `key` still needs a marker."""
        mark = self.get_mark(key)
        return mark.points is None or mark.conflict is not None or self.is_changed(key)

    def count_pending(self) -> int:
        """Return the number of answers that still need a marker."""
        return self.compute_progress().pending_count

    def compute_progress(self) -> Progress:
        """Return the counts over all answers, which are cached until the next action."""
        revision = self.marks.journal.revision
        cached_revision, progress = self._progress_cache.get(self.question.id, (None, None))
        if progress is None or cached_revision != revision:
            marks = {key: self.get_mark(key) for key in self.index.answers}
            filled = [key for key, mark in marks.items() if mark.points is not None]
            progress = Progress(
                len(marks) - len(filled) + sum(map(self.is_pending, filled)),
                Counter(item_id for key in filled for item_id in marks[key].assessment.item_ids),
            )
            self._progress_cache[self.question.id] = revision, progress
        return progress

    def split_group(self, group_index: int) -> list[list[str]]:
        """Return the keys of a group in subgroups that were marked together, or not at all."""
        subgroups: dict[object, list[str]] = {}
        for key in self.groups[group_index].keys:
            mark = self.get_mark(key)
            made = mark.assessment
            state = made.group, made.item_ids, made.adjustment, made.fixed_mark, made.comment
            subgroups.setdefault((state, mark.conflict, self.is_changed(key)), []).append(key)
        return list(subgroups.values())

    def find_pending(self, after: str | None, busy_indexes: Collection[int] = ()) -> str | None:
        """Return the next key that needs a marker after the key `after`, wrapping around.

        The groups in `busy_indexes`, which other markers have open, come last.
        """
        groups, fallback = self.groups, None
        start = self.get_group_index(after) if after else 0
        skipped = set(Selection(self, after).keys) if after else set()
        for offset in range(len(groups)):
            group_index = (start + offset) % len(groups)
            keys = (key for key in groups[group_index].keys if key not in skipped)
            if key := next(filter(self.is_pending, keys), None):
                if group_index not in busy_indexes:
                    return key
                fallback = fallback or key
        return fallback or (after if after and self.is_pending(after) else None)


class Selection:
    """The answer of the student `key` in `view`, with its subgroup unless `is_apart` is true."""

    def __init__(self, view: QuestionView, key: str, is_apart: bool = False) -> None:
        self.view, self.key, self.is_apart = view, key, is_apart
        self.group_index = view.get_group_index(key)
        self.subgroups = view.split_group(self.group_index)
        self.subgroup = next(keys for keys in self.subgroups if key in keys)
        teammates = view.students.get_team_keys(key)  # They have one submission.
        self.keys = [other for other in self.subgroup if not is_apart or other in teammates]

    @cached_property
    def version(self) -> str:
        """A digest of the selected answers and marks, which an action on them must present."""
        view, state = self.view, []
        for key in self.keys:
            mark, answer = view.get_mark(key), view.index.get_answer(view.question, key)
            made = mark.assessment
            judgement = made.item_ids, made.adjustment, made.fixed_mark, made.comment
            conflict = mark.conflict and mark.conflict.hash_edits()
            state.append((key, answer.digest, judgement, made.line_comments, conflict))
        return compute_digest(msgspec.json.encode(state))

    def find_adjacent(self, step: int) -> str | None:
        """Return a key of the next (`step` 1) or previous (-1) subgroup, or None at the end."""
        index = self.subgroups.index(self.subgroup) + step
        if 0 <= index < len(self.subgroups):
            return self.subgroups[index][0]
        if 0 <= self.group_index + step < len(self.view.groups):
            return self.view.split_group(self.group_index + step)[0 if step > 0 else -1][0]
        return None

    def find_marked_sibling(self) -> str | None:
        """Return a key of the largest other subgroup that has a settled mark, if there is one."""
        others = (keys for keys in self.subgroups if keys is not self.subgroup)
        marked = [keys for keys in others if not self.view.is_pending(keys[0])]
        return max(marked, key=len)[0] if marked else None
