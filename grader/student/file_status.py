"""Detecting that files have changed, without reading them."""

import os
from collections.abc import Iterable
from pathlib import Path

from grader.model.course import Course
from grader.submission.files import MAX_FILES, is_ignored_name
from grader.testing.submissions import list_work_paths

type FileStatuses = dict[str, tuple[int, ...]]


def stat_work(course: Course) -> FileStatuses:
    """Return the status of the student's files in `course`."""
    try:
        return stat_paths(list_work_paths(course))
    except OSError:
        return {}


def stat_course(course: Course) -> FileStatuses:
    """Return the status of every file of `course` that a judge reads when it starts."""
    paths = [course.checks_dir, course.cases_dir, course.exercises_dir / "course.toml"]
    return stat_paths([*paths, *course.support_paths, *course.solutions_dir.glob("*.py")])


def stat_paths(paths: Iterable[Path]) -> FileStatuses:
    """Return the status of `paths` and of the files below them."""
    statuses: FileStatuses = {}
    pending = [str(path) for path in paths if not is_ignored_name(path.name)]
    while pending and len(statuses) < MAX_FILES:
        path = pending.pop()
        try:
            if os.path.isdir(path) and not os.path.islink(path):
                statuses[path] = ()
                pending += [f"{path}/{n}" for n in os.listdir(path) if not is_ignored_name(n)]
            else:
                status = os.stat(path)
                statuses[path] = (
                    status.st_mtime_ns,
                    status.st_ctime_ns,
                    status.st_size,
                    status.st_ino,
                )
        except OSError:  # An editor is replacing it.
            continue
    return statuses
