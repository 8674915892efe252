"""The secret seed, and the private cases that are drawn from it."""

import contextlib
import os
import secrets
from collections.abc import Sequence
from pathlib import Path

from grader.errors import GraderError
from grader.model.course import Course
from grader.testing import recordings
from grader.testing.cache_keys import CacheKeys
from grader.util.files import read_text, write_atomically
lazy from grader.authoring.build import build

SEED_VARIABLE = "GRADER_SEED"


def prepare_private_cases(
    course: Course, exercises: Sequence[str] | None = None, jobs: int | None = None
) -> None:
    """Record the stale private cases of `exercises` (default: all) in up to `jobs` processes."""
    paths = {
        name: course.get_cases_path(name, private=True)
        for name in course.select_exercises(exercises)
    }
    for name in paths:
        recordings.load_interface(course, name)
    if course.has_solutions:
        seed, cache_keys = _load_seed(course), CacheKeys(course)
        keys = {name: cache_keys.hash_private_inputs(name, seed) for name in paths}
        if stale := [name for name in paths if not _is_current(paths[name], keys[name])]:
            for built in build(course, stale, jobs, seed):
                write_atomically(paths[built.exercise].with_suffix(".stamp"), keys[built.exercise])
    elif not all(path.exists() for path in paths.values()):
        raise GraderError("Grading a class needs the instructor's course, with its solutions/.")


def _load_seed(course: Course) -> str:
    path = course.private_dir / "seed"
    ignore = course.private_dir / ".gitignore"
    seed = os.environ.get(SEED_VARIABLE, "").strip() or (path.exists() and read_text(path).strip())
    if not seed and os.environ.get("CI", "").lower() not in ("", "0", "false"):
        raise GraderError(
            f"In CI, set the secret {SEED_VARIABLE}, or every run would grade on other cases. "
            "Use any long random text; solutions/private/seed holds the one you use locally."
        )
    if not ignore.exists():
        write_atomically(ignore, "*\n")
        course.private_dir.chmod(0o700)
    if not seed:
        seed = secrets.token_hex(16)
        write_atomically(path, seed + "\n")
    return seed


def _is_current(path: Path, key: str) -> bool:
    with contextlib.suppress(OSError, recordings.UnusableRecordingError):
        # `build` compares a legacy suite with the reference, and keeps it if they agree.
        is_same = read_text(path.with_suffix(".stamp")) == key
        return is_same and not recordings.load_suite(path).is_legacy
    return False
