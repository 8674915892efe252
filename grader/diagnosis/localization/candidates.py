"""The statements that a search may edit, and their edited versions."""

import ast
import difflib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from grader.analysis.dependencies import DependencyGraph, is_declaration
from grader.analysis.edits import Edit, list_edits
from grader.analysis.statements import DEFINITIONS, Statement, get_first_line
from grader.rpc.protocol import Patch

_MAX_STATEMENT_LENGTH = 20_000


class Change(NamedTuple):
    """An edit of the statement at `index`, reported at `line` of the text that it was made on."""

    index: int  # type: ignore[assignment]
    line: int
    edit: Edit


@dataclass(eq=False)
class Candidate:
    """The statements `texts`, which result from applying `change` to `parent`."""

    texts: list[str]
    parent: Candidate | None = None
    change: Change | None = None
    cost: int = 0
    distance: float = 0.0  # From the expected replies, on the screening cases.
    progress: tuple[int, ...] = ()  # The position of its first failure among the checks' cases.

    def derive(self, change: Change) -> Candidate:
        """Return this candidate with `change`."""
        texts = list(self.texts)
        texts[change.index] = change.edit.apply(texts[change.index])
        return Candidate(texts, self, change, self.cost + change.edit.cost)

    def list_changes(self) -> list[Change]:
        """Return all changes that led here, with their lines in the student's own text."""
        if not (self.parent and self.change):
            return []
        root = self.parent
        while root.parent:
            root = root.parent
        index, line, edit = self.change
        line = _map_line(self.parent.texts[index], root.texts[index], line)
        return [*self.parent.list_changes(), Change(index, line, edit)]


class EditScope:
    """The statements that `function` in `file` depends on.

    Those that define a name in `trusted_names`, or that are part of `stub`, are not edited.
    """

    def __init__(
        self,
        graph: DependencyGraph,
        file: str,
        function: str,
        trusted_names: Collection[str],
        stub: str,
    ) -> None:
        dependencies = graph.find_dependencies(file, [function])
        self.uses_arrays = any("numpy" in statement.text for statement in dependencies)
        self._graph = graph
        self._files = {
            cell.location: name
            for name, program in graph.submission.programs.items()
            for cell in program.cells
        }

        def is_editable(statement: Statement) -> bool:
            names = statement.bound_names
            is_cheap = function in names or is_declaration(statement.node, is_main=False)
            return (
                (isinstance(statement.node, DEFINITIONS) or is_cheap)
                and isinstance(statement.node, (*DEFINITIONS, ast.Assign, ast.AnnAssign))
                and (function in names or names.isdisjoint(trusted_names))
                and statement.text not in stub
                and len(statement.text) < _MAX_STATEMENT_LENGTH
            )

        # A class is executed again even if it is not edited, because its base may be.
        self.statements = [
            s for s in dependencies if is_editable(s) or isinstance(s.node, ast.ClassDef)
        ]
        self._editable = [i for i, s in enumerate(self.statements) if is_editable(s)]
        self.root = Candidate([statement.text for statement in self.statements])

    def get_file(self, index: int) -> str:
        """Return the file of the statement at `index`."""
        return self._files[self.statements[index].location]

    def get_line(self, index: int, line: int) -> int:
        """Return `line` of the statement at `index` as a line of its file or cell."""
        node = self.statements[index].node
        assert node
        return get_first_line(node) + line - 1

    def make_patch(self, candidate: Candidate, max_steps: int) -> Patch:
        """Return the patch that loads `candidate` and limits each call to `max_steps`."""
        files = list(map(self.get_file, range(len(self.statements))))
        pairs = zip(files, self.statements, strict=True)
        names = [(file, name) for file, s in pairs for name in sorted(s.bound_names)]
        return Patch(files, candidate.texts, names, max_steps)

    def iter_edits(self, candidate: Candidate) -> Iterator[tuple[int, Edit]]:
        """Yield each edit of `candidate`, with the index of its statement."""
        for index in self._editable:
            names = frozenset(self._graph.get_index(self.get_file(index)).writers)
            for edit in list_edits(candidate.texts[index], names, uses_arrays=self.uses_arrays):
                yield index, edit

    def format_diff(self, candidate: Candidate) -> str:
        """Return the lines that `candidate` removes and adds, without context."""
        changes = []
        for old, new in zip(self.root.texts, candidate.texts, strict=True):
            before, after = _split_lines(old), _split_lines(new)
            lines = list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:]
            changes += [line for line in lines if not line.startswith("@@")]
        return "\n".join(changes)


def _split_lines(text: str) -> list[str]:
    # A `pass` stands in for each statement that was deleted or moved.
    return [line for line in text.split("\n") if line.strip() not in ("", "pass")]


def _map_line(edited: str, original: str, line: int) -> int:
    """Return the line of `original` that corresponds to `line` of `edited`."""
    left, right = ([part.strip() for part in text.split("\n")] for text in (edited, original))
    for kind, start, end, other_start, other_end in difflib.SequenceMatcher(
        None, left, right, autojunk=False
    ).get_opcodes():
        if start < line <= end:
            if kind != "equal" and right.count(left[line - 1]) == 1:  # A moved statement.
                return right.index(left[line - 1]) + 1
            return max(1, min(other_start + line - start, other_end))
    return line
