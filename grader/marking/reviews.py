"""The actions that settle a review. They are rows in adjustments.csv and extensions.csv."""

import msgspec

from grader.classroom.gradebook.grades import Grade, Gradebook
from grader.classroom.gradebook.marks import UNMARKED_REASON
from grader.classroom.gradebook.overrides import update_overrides
from grader.classroom.sheets.values import CellValue
from grader.classroom.storage.formats import Total
from grader.classroom.storage.store import ADJUSTMENTS_FILE, EXTENSIONS_FILE
from grader.errors import GraderError
from grader.marking.actions import ConflictError, Form, read_number, read_text
from grader.marking.workspace import Workspace
from grader.util.files import compute_digest

_MAX_SCORE = 10**6
_MAX_EXTRA_DAYS = 10_000


def list_causes(total: Total) -> list[str]:
    """Return the reasons why `total` is withheld, except for unmarked answers."""
    return [reason for reason in total.review_reasons if not reason.startswith(UNMARKED_REASON)]


def needs_decision(total: Total) -> bool:
    """Return whether marking alone does not settle `total`."""
    return bool(list_causes(total))


def hash_decisions(gradebook: Gradebook, grade: Grade) -> str:
    """Return a digest of the files and decisions behind `grade`, which an action must present."""
    key = grade.student.key
    state = [
        grade.total.attempt_digest,
        gradebook.adjustments.get(key),
        gradebook.extensions.get(key),
    ]
    return compute_digest(msgspec.json.encode(state))


def save_decision(workspace: Workspace, key: str, form: Form) -> None:
    """Apply the `action` in `form` to the student `key`. Do not hold the `workspace`'s lock."""
    with workspace.store.lock(is_brief=True):
        gradebook = workspace.read_gradebook()
        entry = next((e for e in gradebook.manifest.entries if e.student.key == key), None)
        if not entry or form["version"] != hash_decisions(
            gradebook, gradebook.compute_grade(entry)
        ):
            raise ConflictError(
                "This student's files or decisions were changed by another marker, tab or program. "
                "The page now shows the current state. Repeat your action if it still applies."
            )
        keys = gradebook.index.get_team_keys(key)  # They have one submission.
        if form["action"] == "extend":
            _save_extension(gradebook, keys, form)
        else:
            _save_adjustment(gradebook, keys, form)
        workspace.read_gradebook().bind_decisions()


def _save_adjustment(gradebook: Gradebook, keys: list[str], form: Form) -> None:
    replaced: dict[str, CellValue] = {}
    appended: dict[str, CellValue] = {"reviewed": "yes", "comment": read_text(form, "comment")}
    if form["action"] == "set_score":
        if (score := read_number(form, "score", 0, _MAX_SCORE)) is None:
            raise GraderError("Enter the final score, such as 7.5.")
        replaced, appended["final_score"] = {"points": None, "final_score": None}, score
    elif form["action"] == "withdraw":
        replaced, appended = {"reviewed": None, "final_score": None}, {}
    elif form["action"] != "accept":
        raise GraderError("The action must be accept, set_score, withdraw or extend.")
    path = gradebook.store.root / ADJUSTMENTS_FILE
    update_overrides(path, gradebook.index, keys, replaced=replaced, appended=appended)


def _save_extension(gradebook: Gradebook, keys: list[str], form: Form) -> None:
    cells: dict[str, CellValue] = {
        "extra_days": read_number(form, "extra_days", 0, _MAX_EXTRA_DAYS),
        "due": read_text(form, "due"),
        "submitted": read_text(form, "submitted"),
    }
    if all(value in (None, "") for value in cells.values()):
        cells["extra_days"] = 0  # Withdraws the extension, and keeps its comment.
    path = gradebook.store.root / EXTENSIONS_FILE
    update_overrides(path, gradebook.index, keys, replaced=cells, add_missing=True)
