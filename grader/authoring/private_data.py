"""Detection of grades, submissions and backups in directories that are distributed whole."""

import re
import zipfile
from pathlib import Path

from grader.model.course import Course
from grader.testing.recordings import load_graded_names

_BACKUP_NAME = re.compile(r"(~|\.(bak|backup|old|orig|save|swp))$", re.IGNORECASE)
_CODE_NAME = re.compile(r"\.(py|ipynb)\b", re.IGNORECASE)
# The first bytes of what `grade`, `answers`, `export`, `report` and `run` write.
_GRADES_HEADER = re.compile(
    rb"""\A\W*(
        student\W+(name\W+score\W+max_score | points\W+final_score | due\W+extra_days)
        | student\W+(attempt\W+counts | name\W.*\Wslip_days_used)
        | question\W+student\W+answer\W+mark
        | Student\W+ID\W+SIS[ ] | Identifier\W+Full[ ]name\W | OrgDefinedId\W
        | Last[ ]Name\W+First[ ]Name\W+Username\W+Student[ ]ID
        | format\W+\d+\W+(score|student|finished|inputs_digest)\W
        | Feedback[ ]for[ ].*\s+Score:
    )
    | <meta[ ]name="generator"[ ]content="grader"> | <testsuites>""",
    re.VERBOSE,
)
_HEADER_BYTES = 4096


class PrivateDataDetector:
    """Recognises files of `course` that students must not get."""

    def __init__(self, course: Course) -> None:
        self._course = course
        names = "|".join(name for names in load_graded_names(course).values() for name in names)
        # A line of a notebook starts after a quote or an escaped newline.
        self._definition = re.compile(
            rf'(?m)(^|"|\\n)((def|class) ({names})\b|({names}) =)'.encode()
        )

    def classify(self, path: Path) -> str | None:
        """Return the kind of private data in the file `path`, or None if it has none."""
        course = self._course
        directories = (up for up in path.parents if course.root in up.parents)
        if any((up / "class.json").is_file() and (up / "records").is_dir() for up in directories):
            return "output of `grader grade`"
        is_public = path.is_relative_to(course.exercises_dir)
        if is_public and path.resolve().is_relative_to(course.solutions_dir):
            return "a link into solutions/"
        if _BACKUP_NAME.search(path.name):
            return "a backup"
        if path.suffix == ".cases":
            return "a copy of recorded cases"
        if self._is_submission(path):
            return "a submission or a solution"
        with path.open("rb") as file:
            header = file.read(_HEADER_BYTES).replace(b"\0", b"")  # Blackboard's files are UTF-16.
        return "a file of grades" if _GRADES_HEADER.search(header) else None

    def _is_submission(self, path: Path) -> bool:
        if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                return any(_CODE_NAME.search(n) or n.endswith(".zip") for n in archive.namelist())
        if _CODE_NAME.search(path.name):
            return path.stem in self._course.exercises or bool(
                self._definition.search(path.read_bytes())
            )
        return path.name.endswith("answers.md")
