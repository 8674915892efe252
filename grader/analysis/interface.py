"""The public names of an exercise, read from its reference without running it."""

import ast
import re
from pathlib import Path
from typing import TypeGuard

from msgspec import Struct, structs

from grader.analysis.programs import find_checked_names, get_program_name, is_program_name
from grader.analysis.statements import get_first_line
from grader.errors import GraderError
from grader.model.course import Course
from grader.model.notebook_tests import NotebookLayout
from grader.util.files import read_text

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

_MARKER = re.compile(r"\s*#+\s*(BEGIN SOLUTION|END SOLUTION|GIVEN)\s*$", re.IGNORECASE)


class Interface(Struct, frozen=True):
    """The public names of one exercise, by kind."""

    graded: list[str]  # What students write, in the reference's order.
    variables: list[str]  # Public names that a check reads rather than calls.
    exceptions: list[str]
    parameters: dict[str, list[str]] = {}  # Of each graded function.
    is_package: bool = False  # Then `graded` includes the names in its submodules.
    notebook: NotebookLayout | None = None  # If it is set, `graded` ends with the questions.

    @property
    def is_program(self) -> bool:
        """Whether the checks run the whole file, which is then the last graded name."""
        return any(map(is_program_name, self.graded))


class ReferenceSource:
    """A reference solution with its `# BEGIN SOLUTION`, `# END SOLUTION` and `# GIVEN` markers."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise GraderError(f"{path} is missing: every exercise needs a reference solution.")
        self.path = path
        self.text = read_text(path)
        self.lines = self.text.split("\n")
        self.tree = parse_source(self.text, path)
        self.solution_regions: list[range] = []  # Line numbers, markers included.
        self.given_marker_lines: set[int] = set()
        start_line = None
        for line_number, line in enumerate(self.lines, 1):
            marker = match[1].upper() if (match := _MARKER.match(line)) else ""
            if marker == "GIVEN":
                self.given_marker_lines.add(line_number)
            elif marker == "BEGIN SOLUTION" and start_line is None:
                start_line = line_number
            elif marker == "END SOLUTION" and start_line is not None:
                self.solution_regions.append(range(start_line, line_number + 1))
                start_line = None
            elif marker or re.search(r"#.*\b(BEGIN|END) SOLUTION", line):
                raise GraderError(
                    f"{path}, line {line_number}: this solution marker is unpaired, "
                    "or shares its line."
                )
        if start_line is not None:
            raise GraderError(f"{path}, line {start_line}: BEGIN SOLUTION has no END SOLUTION.")

    def is_given(self, node: ast.stmt) -> bool:
        """Return whether a `# GIVEN` marker precedes `node`."""
        return get_first_line(node) - 1 in self.given_marker_lines

    def is_in_solution_region(self, line: int) -> bool:
        """Return whether `line` is between solution markers, or is one of them."""
        return any(line in region for region in self.solution_regions)

    def read_interface(self) -> Interface:
        """Return the public names that this module defines."""
        interface = Interface([], [], [])
        for node in self.tree.body:
            if not is_definition(node):
                names = [name for name in get_assigned_names(node) if is_public(name)]
                interface.variables.extend(names)
                interface.graded.extend(names if self.is_in_solution_region(node.lineno) else [])
            elif is_public(node.name) and not self.is_in_solution_region(node.lineno):
                if _is_exception(node, interface.exceptions):
                    interface.exceptions.append(node.name)
                elif not self.is_given(node) and _is_function_or_has_methods(node):
                    interface.graded.append(node.name)
                    if not isinstance(node, ast.ClassDef):
                        positional = node.args.posonlyargs + node.args.args
                        interface.parameters[node.name] = [argument.arg for argument in positional]
        return structs.replace(interface, graded=[*dict.fromkeys(interface.graded)])


def read_interface(course: Course, exercise: str) -> Interface:
    """Return the interface of the reference solution of `exercise` in `course`."""
    paths = course.list_solution_files(exercise)
    main, *others = (ReferenceSource(path).read_interface() for path in paths)
    graded = [name for interface in (main, *others) for name in interface.graded]
    if (checked := find_checked_names(course, exercise)) is not None:
        graded = [*(name for name in graded if name in checked), get_program_name(exercise)]
        main = structs.replace(  # Students get the interface, so it must not outline the solution.
            main,
            variables=[name for name in main.variables if name in checked],
            parameters={name: found for name, found in main.parameters.items() if name in checked},
        )
    return structs.replace(
        main, graded=[*dict.fromkeys(graded)], is_package=paths[0].name == "__init__.py"
    )


def parse_source(text: str, path: Path) -> ast.Module:
    """Return the syntax tree of `text`. Raises GraderError, naming `path` and the line."""
    try:
        return ast.parse(text)
    except SyntaxError as error:
        raise GraderError(f"{path}, line {error.lineno}: {error.msg}") from error


def is_definition(node: ast.AST) -> TypeGuard[Definition]:
    """Return whether `node` defines a function or a class."""
    return isinstance(node, Definition)


def is_public(name: str) -> bool:
    """Return whether `name` is public. Special names such as `__init__` are."""
    return not name.startswith("_") or name.endswith("__")


def get_assigned_names(node: ast.stmt) -> list[str]:
    """Return the names that `node` binds if it is an assignment."""
    if not isinstance(node, ast.Assign | ast.AnnAssign):
        return []
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    names = (name for target in targets for name in ast.walk(target))
    return [n.id for n in names if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]


def _is_exception(node: Definition, exception_names: list[str]) -> bool:
    bases = map(ast.unparse, getattr(node, "bases", []))
    return any(base in exception_names or base.endswith(("Error", "Exception")) for base in bases)


def _is_function_or_has_methods(node: Definition) -> bool:
    return not isinstance(node, ast.ClassDef) or any(map(is_definition, node.body))
