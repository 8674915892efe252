"""An in-memory index of a class's answers, in the groups and the order in which they are marked."""

import threading
from dataclasses import dataclass, field

from grader.classroom.gradebook.grades import Gradebook
from grader.classroom.gradebook.mark_sheet import hash_key
from grader.classroom.storage.formats import StoredAttempt
from grader.marking.similarity import order_by_similarity
from grader.model.questions import Question
from grader.model.result import CheckResult, Result
from grader.submission.answer_parts import BLANK_ANSWER, Answer
from grader.submission.answers import Answers


@dataclass(frozen=True)
class AnswerGroup:
    """The students whose answers are identical, or whose code has the same known `mistake`."""

    keys: list[str]
    mistake: str = ""


@dataclass
class Grouping:
    """The groups of one question in marking order, and each student's index among them."""

    groups: list[AnswerGroup]
    indexes: dict[str, int] = field(init=False)

    def __post_init__(self) -> None:
        self.indexes = {key: i for i, group in enumerate(self.groups) for key in group.keys}


class ClassIndex:
    """The answers in `gradebook`, without pictures. Only a regrade makes it stale."""

    def __init__(self, gradebook: Gradebook) -> None:
        self.reader = gradebook.answers
        self.entries = {entry.student.key: entry for entry in gradebook.manifest.entries}
        self.keys_by_id = {hash_key(key): key for key in self.entries}
        # These have only students with a submission, in an order that does not reveal names.
        self.answers: dict[str, Answers] = {}
        self.attempts: dict[str, StoredAttempt | None] = {}
        self._mistakes: dict[tuple[str, str], str] = {}
        self._groupings: dict[tuple[str, bool], Grouping] = {}
        self._locks = {question.id: threading.RLock() for question in self.reader.questions}
        for _, key in sorted(self.keys_by_id.items()):
            record = gradebook.store.load_record(self.entries[key].stem)
            if not (record and record.source):
                continue
            self.attempts[key] = record.attempt
            self.answers[key] = self.reader.read_texts(record.attempt)
            for question in self.reader.questions:
                checks = self.list_checks(question, record.result)
                self._mistakes[question.id, key] = _describe_mistakes(checks)

    def get_answer(self, question: Question, key: str) -> Answer:
        """Return the answer of the student `key` to `question`, without its parts."""
        return self.answers[key].by_id.get(question.id, BLANK_ANSWER)

    def list_checks(self, question: Question, result: Result) -> list[CheckResult]:
        """Return the checks in `result` that are about the code of `question`."""
        checks = [c for c in result.checks if question.code and c.exercise == question.exercise]
        if isinstance(question.code, tuple):
            names = {name.partition(".")[0] for name in question.code}
            return [check for check in checks if check.function.partition(".")[0] in names]
        return checks

    def get_grouping(self, question: Question, by_mistake: bool = False) -> Grouping:
        """Return the groups of identical answers to `question`, or also those `by_mistake`."""
        with self._locks[question.id]:
            if (question.id, by_mistake) not in self._groupings:
                group = self._group_by_mistake if by_mistake else self._group_identical
                self._groupings[question.id, by_mistake] = Grouping(group(question))
            return self._groupings[question.id, by_mistake]

    def _group_identical(self, question: Question) -> list[AnswerGroup]:
        keys_by_digest: dict[str, list[str]] = {}
        unread_keys = []  # These may have answered without a heading, so they are not blank.
        for key, answers in self.answers.items():
            if answers.unread and not question.code and question.id not in answers.by_id:
                unread_keys.append(key)
            else:
                keys_by_digest.setdefault(self.get_answer(question, key).digest, []).append(key)
        blank_keys = keys_by_digest.pop(BLANK_ANSWER.digest, None)
        groups = list(keys_by_digest.values())
        order = order_by_similarity([self.get_answer(question, keys[0]).text for keys in groups])
        ordered = [*(groups[index] for index in order), *([key] for key in unread_keys), blank_keys]
        return [AnswerGroup(keys) for keys in ordered if keys]

    def _group_by_mistake(self, question: Question) -> list[AnswerGroup]:
        diagnosed: dict[str, AnswerGroup] = {}
        others = []
        for group in self.get_grouping(question).groups:
            remaining = []
            for key in group.keys:
                if mistake := self._mistakes[question.id, key]:
                    diagnosed.setdefault(mistake, AnswerGroup([], mistake)).keys.append(key)
                else:
                    remaining.append(key)
            others += [AnswerGroup(remaining)] if remaining else []
        return [*sorted(diagnosed.values(), key=lambda group: -len(group.keys)), *others]


def _describe_mistakes(checks: list[CheckResult]) -> str:
    """Return the known mistakes in `checks`, or "" unless they explain every failing function."""
    failed = [check for check in checks if check.status != "passed" and not check.fix_first]
    diagnosed = {(check.function, check.mistake) for check in failed if check.mistake}
    if {check.function for check in failed} - {function for function, _ in diagnosed}:
        return ""
    return "; ".join(f"{name}: {mistake.replace('_', ' ')}" for name, mistake in sorted(diagnosed))
