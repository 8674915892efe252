"""`grader debug`: the first failing public case, in pdb or as a script.

The student's code runs in this process, as it does under `python`: unconfined and without limits.
"""

import ast
import io
import linecache
import os
import re
import sys
from pathlib import Path
from types import ModuleType

import click
lazy import pytest

from grader.analysis.dependencies import DependencyGraph
from grader.analysis.statements import split_program
from grader.diagnosis.program_runs import format_program_setup
from grader.diagnosis.reproduction import Reproduction
from grader.errors import GraderError
from grader.grading.api import grade_work
from grader.model.course import Course
from grader.model.result import CheckResult
from grader.model.submission import Submission
from grader.student.guide import find_source_path
from grader.student.kernel import run_in_debugger
from grader.util.files import require_replaceable, write_atomically
from grader.util.templates import render_template
from grader.util.text import escape_control_characters
lazy from grader.grading.failing_case import reproduce_failure

_SIGNATURE = "# Written by `grader debug`."


def debug_failure(
    course: Course, source: Path | None, name: str | None, script: Path | None
) -> None:
    """Debug the first failure of the function `name` (default: any), or write it to `script`.

    The work is at `source` or, if that is None, in `course`.
    """
    source = source and source.resolve()
    if script:
        require_replaceable(script, _SIGNATURE.encode(), "a script of `grader debug`")
    with grade_work(source, course, [name] if name else []) as graded:
        found = reproduce_failure(
            graded.judge, graded.worker, graded.result, is_selected=bool(name)
        )
    if not found:
        return click.echo("Every public check passes, so there is nothing to debug.")
    check, reproduction = found
    submission = graded.worker.submission
    file = submission.exercises[check.exercise]
    path = find_source_path(course, source, file)
    if path is None:
        raise GraderError(f"{file} is inside an archive. Unpack it to debug it.")
    if given := reproduction.program_input:
        if submission.programs[file].notebook:
            raise GraderError(f"{file} is a notebook that runs as a whole. Debug it in Jupyter.")
        call = f"runpy.run_path({str(path)!r}, run_name='__main__')"
        reproduction = reproduction._replace(setup=format_program_setup(given, path), call=call)
    if script:
        write_atomically(script, _format_script(course, check, reproduction, submission, path))
        return click.echo(f"Wrote {script}. Run it with your editor's debugger.")
    click.echo(escape_control_characters(f"{check.function}: {check.title}\n{check.message}\n"))
    sys.path[:0] = _list_search_path(course, path)
    os.chdir(_choose_directory(course, path))
    sys.dont_write_bytecode = True
    os.environ.setdefault("MPLBACKEND", "Agg")  # A top-level `plt.show()` would wait.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdin", io.StringIO())  # And so would a top-level `input()`.
        patch.setattr(sys, "breakpointhook", lambda *_, **__: None)
        patch.setattr("grader.check", lambda *_: None)
        patch.setattr("grader.debug", lambda *_: None)
        module = ModuleType("") if given else _load_module(submission, check.exercise, path)
    cells = [cell for program in submission.programs.values() for cell in program.cells]
    filenames = {cell.location for cell in cells}
    filenames |= {str(find_source_path(course, source, name)) for name in submission.programs}
    return run_in_debugger(
        reproduction.setup,
        reproduction.call,
        vars(module),
        lambda frame: frame.f_code.co_filename in filenames,
        bind_streams=reproduction.runs_pytest,
    )


def _choose_directory(course: Course, path: Path) -> Path:
    """Return the working directory for the file at `path`: where its data files are."""
    return course.exercises_dir if course.support_paths else path.parent


def _list_search_path(course: Course, path: Path) -> list[str]:
    directory = path.parent.parent if path.stem == "__init__" else path.parent
    return list(dict.fromkeys(map(str, (directory, course.exercises_dir))))


def _load_module(submission: Submission, exercise: str, path: Path) -> ModuleType:
    """Execute the file of `exercise` at `path`. As in grading, a failing statement is skipped."""
    program = submission.programs[submission.exercises[exercise]]
    module = sys.modules[exercise] = ModuleType("__main__" if program.notebook else exercise)
    module.__file__ = str(path)
    if path.name == "__init__.py":
        module.__path__, module.__package__ = [str(path.parent)], exercise
    for cell in program.cells if program.notebook else ():
        lines = f"{cell.text}\n".splitlines(keepends=True)
        linecache.cache[cell.location] = (len(cell.text), None, lines, cell.location)
    for statement in split_program(program):
        filename = statement.location if program.notebook else str(path)
        try:
            if statement.node:
                exec(compile(ast.Module([statement.node], []), filename, "exec"), vars(module))
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            click.echo(escape_control_characters(f"Skipped {statement.position}: {error!r}"))
    return module


def _format_script(
    course: Course, check: CheckResult, code: Reproduction, submission: Submission, path: Path
) -> str:
    file = submission.exercises[check.exercise]
    graph = DependencyGraph(submission)
    words = set(re.findall(r"\w+", code.call + code.setup))
    names = sorted(words & graph.get_index(file).writers.keys() - {"np", "pd", "result"})
    is_importable = not submission.programs[file].notebook and path.stem in (
        check.exercise,
        "__init__",
    )
    if code.program_input:
        source = ""
    elif code.runs_pytest:
        if not is_importable:
            raise GraderError(
                f"{check.name} imports {check.exercise}.py. Debug it without --script."
            )
        source = ""
    elif not is_importable:
        statements = graph.get_index(file).find_dependencies(names)
        copies = [f"# From {s.position}\n{s.text}" for s in statements if s.node]
        source = "\n\n".join(dict.fromkeys(copies))
    else:
        source = f"from {check.exercise} import {', '.join(names) or '*'}"
    heading = escape_control_characters(f"{check.function}, {check.name}: {check.title}")
    return render_template(
        __file__,
        "reproduction.py",
        signature=_SIGNATURE,
        comment=heading.split("\n"),
        working_directory=repr(str(_choose_directory(course, path))),
        search_path=repr(_list_search_path(course, path)),
        source=source,
        code=code,
    )
