"""Importing a solved program with pairs of input and expected output."""

import ast
import re
from collections.abc import Sequence
from pathlib import Path

from grader.analysis.interface import parse_source
from grader.errors import GraderError
from grader.importers.course_update import ImportPlan
from grader.util.files import read_text
from grader.util.templates import render_template
from grader.util.text import format_count

_OUTPUT_SUFFIXES = (".ans", ".out")
_HIDDEN_DIRECTORIES = {"secret", "hidden"}
_MAX_LISTED_FILES = 8


def is_program_directory(source: Path) -> bool:
    """Return whether `source` has pairs of input and output files, and no test file."""
    files = _list_files(source)
    has_tests = any(path.match("test*.py") or path.match("*_test.py") for path in files)
    return not has_tests and any(map(_find_output_file, files))


def plan_program_import(source: Path, names: Sequence[str]) -> ImportPlan:
    """Return the plan for the program in the directory `source`, chosen by `names` if several."""
    files = _list_files(source)
    program, helpers = _select_program(source, files, names)
    exercise, text = _make_exercise_name(source, program, names), read_text(program)
    pairs = {path: output for path in files if (output := _find_output_file(path))}
    plan = ImportPlan([exercise], {f"solutions/{exercise}.py": text.encode()})
    outputs = {path: read_text(output) for path, output in pairs.items()}
    ignore_prompts = _are_prompts_omitted(parse_source(text, program), list(outputs.values()))
    hidden = [path for path in pairs if _HIDDEN_DIRECTORIES & {*path.relative_to(source).parts}]
    groups = {"exercises": [path for path in pairs if path not in hidden], "solutions": hidden}
    for side, paths in groups.items():
        cases = [
            (path.relative_to(source).with_suffix("").as_posix(), read_text(path), outputs[path])
            for path in paths
        ]
        values = {"cases": cases, "is_hidden": paths is hidden, "ignore_prompts": ignore_prompts}
        checks = render_template(__file__, "program_checks.py", repr=repr, **values)
        if cases or side == "exercises":
            plan.files[f"{side}/checks/test_{exercise}.py"] = checks.encode()
    for helper in helpers:
        plan.files[f"exercises/{helper.name}"] = helper.read_bytes()
        plan.support.append(helper.name)
    plan.notes.append(
        f"{format_count(len(pairs), 'input')}, worth 1 point each. {len(hidden)} hidden: those in "
        "a directory named secret or hidden."
    )
    if ignore_prompts:
        plan.notes.append("The expected outputs have no prompts, so prompts are ignored.")
    used = {program, *helpers, *pairs, *pairs.values()}
    if unused := [path.relative_to(source).as_posix() for path in files if path not in used]:
        excess = len(unused) - _MAX_LISTED_FILES
        listed = ", ".join(unused[:_MAX_LISTED_FILES]) + f" and {excess} more" * (excess > 0)
        plan.notes.append(f"Not imported: {listed}.")
    return plan


def _list_files(source: Path) -> list[Path]:
    def get_sort_key(path: Path) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(12), path.as_posix())

    return [
        path
        for path in sorted(source.rglob("*"), key=get_sort_key)
        if path.is_file()
        if not any(part.startswith((".", "__")) for part in path.relative_to(source).parts)
    ]


def _find_output_file(path: Path) -> Path | None:
    outputs = map(path.with_suffix, _OUTPUT_SUFFIXES if path.suffix == ".in" else ())
    return next(filter(Path.is_file, outputs), None)


def _select_program(
    source: Path, files: list[Path], names: Sequence[str]
) -> tuple[Path, list[Path]]:
    """Return the solved program, and the modules and data files beside it that it uses."""
    scripts = [path for path in files if path.suffix == ".py"]
    # A Kattis problem package also has validators and wrong solutions.
    accepted = [path for path in scripts if path.parent.name == "accepted" and _is_python_3(path)]
    scripts = accepted or scripts
    texts = {path: read_text(path) for path in scripts}

    def is_used(path: Path, script: Path) -> bool:
        pattern = rf"(?m)^\s*(from|import)\b.*\b{re.escape(path.stem)}\b"
        pattern = pattern if path.suffix == ".py" else rf"""["'/]{re.escape(path.name)}["']"""
        is_beside = path != script and path.parent == script.parent
        return is_beside and bool(re.search(pattern, texts.get(script, "")))

    mains = [path for path in scripts if not any(is_used(path, other) for other in scripts)]
    mains = [path for path in scripts if path.stem in names] or (mains[:1] if accepted else mains)
    if len(mains) != 1 or len(names) > 1:
        found = ", ".join(path.relative_to(source).as_posix() for path in mains) or "none"
        raise GraderError(
            f"{source} has .in files, so it needs exactly one solved Python program, but has "
            f"{found}. Add it, or choose one by its name without .py."
        )
    used = [mains[0]]
    for script in used:
        used += [path for path in files if path not in used and is_used(path, script)]
    return used[0], [path for path in used[1:] if path.suffix not in (".in", *_OUTPUT_SUFFIXES)]


def _is_python_3(path: Path) -> bool:
    try:
        return bool(parse_source(read_text(path), path))
    except GraderError:
        return False


def _make_exercise_name(source: Path, program: Path, names: Sequence[str]) -> str:
    is_generic = program.stem.lower() in ("solution", "sol", "solved", "answer", "reference")
    is_generic |= program.parent.name == "accepted"
    name = names[0] if names else source.name if is_generic else program.stem
    name = re.sub(r"\W+", "_", name).strip("_")
    return name if name.isidentifier() else f"program_{name}"


def _are_prompts_omitted(tree: ast.Module, outputs: list[str]) -> bool:
    """Return whether the program `tree` prompts for input, and no prompt is in `outputs`."""
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    prompts = [*call.args for call in calls if getattr(call.func, "id", "") == "input"]
    parts = [*ast.walk(prompt) for prompt in prompts]
    texts = [p.value for p in parts if isinstance(p, ast.Constant) and isinstance(p.value, str)]
    longest = max(texts, key=len, default="").strip()
    return bool(longest) and not any(longest in output for output in outputs)
