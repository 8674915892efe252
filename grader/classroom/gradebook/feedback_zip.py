"""`grader feedback`: the students' pages as one zip, named for an LMS's bulk upload."""

import re
from pathlib import Path

from grader.classroom.gradebook.grades import Grade
from grader.classroom.gradebook.publish import open_gradebook, render_feedback_page
from grader.classroom.lms.layouts import parse_upload_id
from grader.classroom.rosters.students import compact_name
from grader.classroom.storage.exports import require_exportable, write_export
from grader.classroom.storage.store import Store
from grader.classroom.summary import Summary
from grader.errors import GraderError
from grader.model.course import Course
from grader.util.archives import build_zip
from grader.util.text import format_count

_INSTRUCTIONS = {
    "Moodle": 'In Moodle, choose "Upload multiple feedback files in a zip".',
    "Canvas": 'In Canvas, choose "Re-Upload Submissions".',
}


def write_feedback_zip(directory: Path, course: Course, out: Path) -> Summary:
    """Write the page of each settled grade in the output `directory` to the zip `out`."""
    if out.suffix.lower() != ".zip":
        raise GraderError(f"--out {out} must end in .zip.")
    summary, pages = Summary(), dict[str, bytes]()
    require_exportable(out, [Store(directory)], course)
    with open_gradebook(directory, course, summary) as gradebook:
        entries = {entry.student.key: entry for entry in gradebook.manifest.entries}
        systems = {
            grade.student.lms for grade in gradebook if _build_name(grade, grade.student.lms)
        }
        lms = next((name for name in _INSTRUCTIONS if name in systems), "")
        personal: dict[str, set[object]] = {}  # What differs between the members of each team.
        for grade in gradebook if lms == "Canvas" else ():
            details = (grade.score, *grade.comments, *grade.question_scores)
            personal.setdefault(grade.source, set()).add(details)
        for grade in gradebook:
            key, name = grade.student.key, _build_name(grade, lms)
            if grade.status in ("review", "ungraded"):
                summary.add_entry(
                    "Omitted: the grade needs review", key, " ".join(grade.review_reasons)
                )
            elif not name or (lms and entries[key].is_unlisted):
                summary.add_entry(f"Omitted: no submission or id in {lms} to attach it to", key)
            elif len(personal.get(grade.source, ())) > 1:
                summary.add_entry("Omitted: Canvas would show this page to the whole team", key)
            else:
                pages[name] = render_feedback_page(gradebook, grade)
        has_roster = bool(gradebook.manifest.roster)
    write_export(out, [gradebook.store], build_zip(pages))
    lines = [
        f"Put {format_count(len(pages), 'page')} in {out}. {_INSTRUCTIONS.get(lms, '')}".strip()
    ]
    if lms == "Moodle" and not has_roster:
        lines.append(
            "If teams submitted, first grade with the worksheet as --roster: "
            "Moodle would take each team's number for a student's."
        )
    summary.headline = "\n".join(lines)
    return summary


def _build_name(grade: Grade, lms: str) -> str:
    """Return the name under which `lms` assigns a page to the student of `grade`, or ""."""
    student = grade.student
    if lms not in _INSTRUCTIONS:
        return f"{grade.stem}.html"
    if student.lms != lms or not student.lms_id.isdecimal():
        return ""
    if lms == "Moodle":
        # Moodle splits the name at underscores. Versions before 4.1 need one more at the end.
        name = re.sub(r'[_/\\:*?"<>|\x00-\x1f]', " ", student.name).strip(" .") or "Participant"
        plugin = "assignsubmission_file" + "_" * grade.source.endswith("_")
        return f"{name}_{student.lms_id}_{plugin}/feedback.html"
    # Canvas takes the first two numbers for the user and for one of their attachments.
    name = re.sub(r"^\d*$", "student", compact_name(student.name))
    upload_id = parse_upload_id(grade.source)
    return f"{name}_{student.lms_id}_{upload_id}_feedback.html" if upload_id else ""
