"""Helpers that create courses and submissions, and run the real command on them."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "grader"]
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")}
ENVIRONMENT["GRADER_SEED"] = "tests"


def run_grader(*arguments, cwd=None, status=0, env=None, prefix=()):
    """Run `grader` with `arguments`, assert its exit `status`, and return the process."""
    process = subprocess.run(
        [*prefix, *COMMAND, *map(str, arguments)],
        cwd=cwd,
        env={**ENVIRONMENT, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=240,
    )
    assert process.returncode == status, process.stdout + process.stderr
    return process


def get_unprivileged_prefix():
    """Return a command prefix that drops root's privileges with a user namespace, if needed."""
    if os.geteuid() != 0:
        return ()
    prefix = ("unshare", "--user", "--map-user=1000", "--map-group=1000")
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"]).returncode:
        pytest.skip("root cannot become an ordinary user here")
    return prefix


def hide_library(library, course, directory):
    """Make `library` unimportable in the workers of `course`. Return the variables to run with."""
    modules = {"hide_library.py": f"import sys\nsys.modules[{library!r}] = None"}
    write_files(course, {"exercises/course.toml": "preload = ['hide_library']"})
    return {"PYTHONPATH": str(write_files(directory / "site-packages", modules))}


def run_json(course, *arguments):
    """Return the parsed output of `grader run --json` with `arguments` on `course`."""
    return json.loads(run_grader("run", "--json", "--course", course, *arguments).stdout)


def build_course(directory, files):
    """Write the course `files` to `directory`, build it, and return `directory`."""
    run_grader("build", "--jobs", 1, "--course", write_files(directory, files))
    return directory


def grade_class(course, directory, submissions, *options, prefix=()):
    """Grade `submissions`, {student: {path: content}}, and return the results by student."""
    for student, files in submissions.items():
        write_files(directory / "class" / student, files)
    output_directory = directory / "out"
    run_grader(
        "grade",
        directory / "class",
        "--out",
        output_directory,
        "--course",
        course,
        *options,
        prefix=prefix,
    )
    return {
        path.stem: json.loads(path.read_bytes()) for path in output_directory.glob("results/*.json")
    }


def index_checks_by_name(result):
    """Return the checks of the JSON `result` by name."""
    return {check["name"]: check for check in result["checks"]}


def get_check_statuses(result):
    """Return the statuses in the JSON `result` by check name."""
    return {check["name"]: check["status"] for check in result["checks"]}


def write_files(directory, files):
    """Write `files`, {path: text or bytes}, below `directory` and return it. Text is dedented."""
    for name, content in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        path.write_bytes(content)
    return directory


def copy_course(source, target, exercises):
    """Copy the course `source` to `target` with only `exercises`, and return `target`."""
    all_exercises = {path.stem for path in (source / "solutions").glob("*.py")}
    excluded = all_exercises - set(exercises)
    ignore = shutil.ignore_patterns(
        "private",
        "__pycache__",
        "questions.toml",
        "answers.md",
        *(pattern for name in excluded for pattern in (name, f"{name}.*", f"test_{name}.py")),
    )
    for child in ("exercises", "solutions"):
        shutil.copytree(source / child, target / child, ignore=ignore)
    (target / "exercises" / "course.toml").write_text(f"order = {json.dumps(exercises)}\n")
    return target
