"""Rubrics: the items of questions.toml combined with the changes made while marking."""

from msgspec import Struct

from grader.classroom.sheets.values import format_number
from grader.classroom.storage.journal import Assessment, Journal, RubricEdits
from grader.model.questions import MarkingGuide, Question, RubricItem
from grader.model.result import sum_points


class Rubric(Struct, frozen=True):
    """The current items of `question`, by id."""

    question: Question
    items: dict[str, RubricItem]
    deduct: bool  # Marks start at full points, not at 0.

    def list_applied_items(self, assessment: Assessment) -> list[RubricItem]:
        """Return the items of `assessment` that have not been deleted, in the rubric's order."""
        return [item for item in self.items.values() if item.id in assessment.item_ids]

    def compute_mark(self, assessment: Assessment) -> float | None:
        """Return the mark for `assessment`, within the question's range, or None if it has none."""
        mark = assessment.fixed_mark
        if mark is None:
            points = [item.points for item in self.list_applied_items(assessment)]
            if not points and assessment.adjustment is None:
                return None
            start = self.question.points if self.deduct else 0
            mark = sum_points([start, *points, assessment.adjustment or 0])
        return min(max(mark, 0), self.question.points)

    def format_feedback(self, assessment: Assessment) -> str:
        """Return the items, adjustment and comments of `assessment` as the student reads them."""
        lines = [
            f"{format_points(i.points)}: {i.text}" for i in self.list_applied_items(assessment)
        ]
        if assessment.adjustment:
            lines.append(f"{format_points(assessment.adjustment)}: Adjustment")
        lines += [f"At `{line.code.strip()}`: {line.text}" for line in assessment.line_comments]
        return "\n".join(filter(None, [*lines, assessment.comment]))


def build_rubric(question: Question, guide: MarkingGuide, journal: Journal) -> Rubric:
    """Return the rubric of `question` from its `guide` and the changes in `journal`."""
    edits = journal.rubrics.get(question.id, RubricEdits())
    originals = {item.id: item for item in guide.rubric}
    items, deleted_ids = dict(originals), set()
    for item_id, edit in edits.items.items():
        if originals.get(item_id) in (None, edit.original):
            items[item_id] = edit.item
            if edit.is_deleted:
                deleted_ids.add(item_id)
    # An item that is in use stays, even if questions.toml no longer has it.
    if absent := journal.used_items.get(question.id, {}).keys() - items.keys():
        assessments = (
            a for (name, _), (_, a) in journal.assessments.items() if name == question.id
        )
        for item_id in sorted(absent & {i for a in assessments for i in a.item_ids}):
            items[item_id] = journal.used_items[question.id][item_id]
    deduct = guide.deduct if edits.deduct is None else edits.deduct
    if deduct is None:
        points = [item.points for item in guide.rubric] or [0]
        deduct = min(points) < 0 and max(points) <= 0
    return Rubric(question, {i: item for i, item in items.items() if i not in deleted_ids}, deduct)


def format_points(points: float) -> str:
    """Return `points` with a sign, unless they are 0."""
    return "+" * (points > 0) + format_number(points)
