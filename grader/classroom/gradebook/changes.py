"""Listing the scores that a run changed, each with its cause."""

from grader.classroom.sheets.values import format_number
from grader.classroom.storage.formats import Total, Totals
from grader.classroom.summary import Summary
from grader.model.late_policy import LatePolicy


def list_changes(old: Totals, new: Totals, summary: Summary, label: str = "") -> None:
    """List the scores that differ from `old` to `new` in `summary`, under `label`."""
    previous = {total.student.key: total for total in old.students}
    for after in new.students:
        before = previous.get(after.student.key)
        if before is None or before.score is None:
            continue
        has_new_maximum = after.score is not None and before.max_score not in (0, after.max_score)
        if before.score != after.score or has_new_maximum:
            change = f"{format_number(before.score)} -> "
            change += "none" if after.score is None else format_number(after.score)
            if has_new_maximum:
                change += f", now out of {format_number(after.max_score)}"
            causes = "; ".join(_list_causes(before, after, old, new))
            heading = f"Changed scores in {label}" if label else "Changed scores"
            summary.add_entry(heading, after.student.key, f"{change} ({causes})")


def _list_causes(before: Total, after: Total, old: Totals, new: Totals) -> list[str]:
    causes = []
    has_new_files = before.attempt_digest != after.attempt_digest
    if after.score is None:
        return ["not graded yet"]
    if has_new_files:
        causes.append("new submission")
    if old.checks.keys() != new.checks.keys():
        causes.append(f"the exercises are now {', '.join(new.checks)}")
    elif before.check_score != after.check_score and not has_new_files:
        names = [name for name, digest in new.checks.items() if old.checks[name] != digest]
        causes.append(
            f"changed checks, limits or grader: {', '.join(names)}" if names else "regrade"
        )
    if not old.inputs_digest:  # Format 1 stored none of the other inputs.
        return causes or ["changed late policy, extension, adjustment or marks"]
    if round(before.raw_score - before.check_score - after.raw_score + after.check_score, 6):
        causes.append("changed marks")
    percents = _compute_percent(before, old.late), _compute_percent(after, new.late)
    if percents[0] != percents[1]:
        penalty = "late penalty {:g}% -> {:g}%".format(*percents)
        if (before.extension, before.lms_due) != (after.extension, after.lms_due):
            causes.append(f"changed extension: {penalty}")
        elif old.late != new.late:
            is_moved = old.late and new.late and old.late.due != new.late.due
            causes.append(f"changed {'deadline' if is_moved else 'late policy'}: {penalty}")
        else:
            causes.append(f"changed submission time: {penalty}")
    if (before.points, before.final_score) != (after.points, after.final_score):
        causes.append("changed adjustment")
    return causes or ["changed checks or questions"]


def _compute_percent(total: Total, policy: LatePolicy | None) -> float:
    return policy.compute_percent(total.days_late or 0) if policy else 0
