"""Generation of a stub from a reference solution."""

import ast
import builtins
import re

from grader.analysis.interface import (
    Definition,
    Interface,
    ReferenceSource,
    get_assigned_names,
    is_definition,
    is_public,
    read_interface,
)
from grader.analysis.statements import IMPORTS, get_first_line
from grader.errors import GraderError
from grader.model.course import Course
from grader.util.files import read_text, write_atomically
lazy from grader.authoring.notebook_release import build_student_notebook

_PLACEHOLDER = "raise NotImplementedError  # Replace this line with your code."


def make_stub(source: ReferenceSource, interface: Interface | None = None) -> str:
    """Return the text of `source`, which has `interface`, without solutions and private names."""
    editor = _StubEditor(source)
    if interface and interface.is_program:
        editor.remove_program(interface)
    else:
        editor.remove_solutions(source.tree.body)
    for line in source.given_marker_lines:
        editor.lines.pop(line, None)
    text = "\n".join(line for _, line in sorted(editor.lines.items()))
    text = re.sub(r"\n{4,}", "\n\n\n", text)
    text = re.sub(r"\n{3}(?=[ \t])", "\n\n", text).strip("\n") + "\n"
    _require_complete(text, source)
    return text


def make_stubs(course: Course, exercise: str) -> dict[str, str]:
    """Return the stubs of `exercise` in `course`, by their path in exercises/."""
    if course.is_notebook(exercise):
        return {course.get_stub_path(exercise).name: build_student_notebook(course, exercise)}
    interface = read_interface(course, exercise)
    return {
        path.relative_to(course.solutions_dir).as_posix(): make_stub(
            ReferenceSource(path), interface
        )
        for path in course.list_solution_files(exercise)
    }


def write_stubs(course: Course, stubs: dict[str, str], previous: dict[str, str]) -> bool:
    """Write `stubs` to `course`, and return whether they are now current.

    A file that differs from the last generated one, in `previous`, was edited. Then all are kept.
    """
    paths = {file: course.exercises_dir / file for file in stubs}
    current = {file: read_text(path) for file, path in paths.items() if path.exists()}
    if any(text not in (stubs[file], previous.get(file)) for file, text in current.items()):
        return False
    for file, text in stubs.items():
        if current.get(file) != text:
            write_atomically(paths[file], text)
    return True


class _StubEditor:
    """Edits by line, so that the author's comments and layout survive."""

    def __init__(self, source: ReferenceSource) -> None:
        self.source = source
        self.lines: dict[int, str] = dict(enumerate(source.lines, 1))

    def remove_solutions(self, body: list[ast.stmt]) -> None:
        source = self.source
        for node in body:
            if source.is_in_solution_region(node.lineno):
                self._blank_region(node)
            elif not is_definition(node):
                names = get_assigned_names(node)
                is_private = names and not any(map(is_public, names)) and not source.is_given(node)
                if _is_main_guard(node) or is_private:
                    self._remove_statement(node)
            elif source.is_given(node):
                self._blank_marked_parts(node)
            elif not is_public(node.name):
                self._remove_statement(node)
            elif isinstance(node, ast.ClassDef):
                self.remove_solutions(node.body)
                if not any(self.lines.get(n, "").strip() for n in _get_line_range(node)[1:]):
                    self.lines[node.lineno] += f"\n{' ' * node.body[0].col_offset}pass"
            elif not self._blank_marked_parts(node):
                self._blank_body(node)

    def remove_program(self, interface: Interface) -> None:
        """Blank the marked regions or, if there are none, all that is not given or graded."""
        source, body = self.source, self.source.tree.body
        graded = [node for node in body if getattr(node, "name", "") in interface.graded]
        if source.solution_regions:
            self.remove_solutions(
                [node for node in graded if not source.is_in_solution_region(node.lineno)]
            )
            self._blank_regions(
                [region for region in source.solution_regions if region[-1] in self.lines]
            )
            return
        kept = [*graded, *filter(source.is_given, body)]
        kept += [node for node in body if kept and _is_import_or_exception(node, interface)]
        kept += body[:1] if ast.get_docstring(source.tree) else []
        self.remove_solutions(graded)
        kept_lines = {*range(get_first_line(node), self._find_last_line(node) + 1) for node in kept}
        for number, line in list(self.lines.items()):
            if (number not in kept_lines and line.strip()) or number in source.given_marker_lines:
                del self.lines[number]
        guard = '\n\nif __name__ == "__main__":\n    ' if graded else ""
        text = "\n".join(self.lines.values()).rstrip()
        self.lines = {0: f"{text}\n{guard or '\n'}{_PLACEHOLDER}"}

    def _remove_statement(self, node: ast.stmt) -> None:
        start = get_first_line(node)
        while self.lines.get(start - 1, "").lstrip().startswith("#"):
            start -= 1
        self._delete_lines(range(start, self._find_last_line(node) + 1))

    def _find_last_line(self, node: ast.stmt) -> int:
        """Return the last line of `node`, including the comments that end its body."""
        last = _get_line_range(node)[-1]
        for number, line in enumerate(self.source.lines[last:], last + 1):
            if line.strip():
                if not line.lstrip().startswith("#") or len(_get_indent(line)) <= node.col_offset:
                    break
                last = number
        return last

    def _delete_lines(self, numbers: range) -> None:
        for number in numbers:
            self.lines.pop(number, None)

    def _blank_region(self, node: ast.stmt) -> None:
        """Replace a top-level solution region with placeholders for its public variables."""
        region = next(region for region in self.source.solution_regions if node.lineno in region)
        if region[-1] in self.lines:
            self._delete_lines(region)
        indent = _get_indent(self.source.lines[node.lineno - 1])
        names = filter(is_public, get_assigned_names(node))
        if blanks := [
            f"{indent}{name} = ...  # Replace the dots with your answer." for name in names
        ]:
            self.lines[node.lineno] = "\n".join(blanks)

    def _blank_marked_parts(self, node: Definition) -> bool:
        regions = [
            region for region in self.source.solution_regions if region[0] in _get_line_range(node)
        ]
        self._blank_regions(regions)
        return bool(regions)

    def _blank_regions(self, regions: list[range]) -> None:
        for region in regions:
            self._delete_lines(region)
            inside = (line for line in self.source.lines[region[0] : region[-1]] if line.strip())
            self.lines[region[0]] = _get_indent(next(inside)) + _PLACEHOLDER

    def _blank_body(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        first = node.body[0]
        text = self.source.lines[get_first_line(first) - 1].encode()
        indent = _get_indent(text.decode())
        if ast.get_docstring(node) is not None:
            last_kept_line = _get_line_range(first)[-1]
            rest = self.source.lines[last_kept_line - 1].encode()[: first.end_col_offset]
            self.lines[last_kept_line] = rest.decode()
        elif text[: first.col_offset].strip() and not is_definition(first):  # `def f(): return 1`
            last_kept_line = first.lineno
            self.lines[last_kept_line] = text[: first.col_offset].decode().rstrip()
            indent = _get_indent(self.source.lines[node.lineno - 1]) + "    "
        else:
            last_kept_line = get_first_line(first) - 1
            while self.source.lines[last_kept_line - 1].lstrip()[:1] in ("", "#"):
                last_kept_line -= 1
        self._delete_lines(range(last_kept_line + 1, self._find_last_line(node) + 1))
        self.lines[last_kept_line] += f"\n{indent}{_PLACEHOLDER}"


def _get_line_range(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _get_indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _is_import_or_exception(node: ast.stmt, interface: Interface) -> bool:
    return isinstance(node, IMPORTS) or getattr(node, "name", "") in interface.exceptions


def _is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)


def _require_complete(stub: str, source: ReferenceSource) -> None:
    """Raise GraderError if `stub` is invalid, or uses a private name of `source`."""
    try:
        tree = ast.parse(stub)
    except SyntaxError as error:
        raise GraderError(
            f"{source.path}: the solution markers split a statement, near {error.text!r}."
        ) from error
    removed = _get_bound_names(source.tree) - _get_bound_names(tree) - vars(builtins).keys()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in removed and not is_public(node.id):
            raise GraderError(
                f"{source.path}: the stub would use {node.id}, which is private and stays out of "
                "it. Make that name public, or put `# GIVEN` above its definition."
            )


def _get_bound_names(tree: ast.Module) -> set[str]:
    return {n for s in tree.body for n in ([s.name] if is_definition(s) else get_assigned_names(s))}
