"""Notes on a submission's source: syntax errors, and graded names that are misplaced."""

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches

from grader.analysis.dependencies import ModuleIndex
from grader.analysis.programs import is_program_name


def find_source_notes(
    index: ModuleIndex, names: list[str], graded_names: Collection[str]
) -> Iterator[str]:
    """Yield the notes on the program of `index`, which should define `names`."""
    is_program = any(map(is_program_name, names))  # Nothing in a program is skipped.
    names = [name for name in names if not is_program_name(name)]
    for statement in index.statements:
        if statement.error and not is_program:
            yield f"Skipped {statement.position}: {statement.error}"
    for name in names:
        writers = [index.statements[i] for i in index.writers.get(name, [])]
        bindings = [statement for statement in writers if name in statement.names.binds]
        definitions = [statement for statement in bindings if statement.is_definition]
        if len(definitions) > 1:
            yield (
                f"{name} is defined {len(definitions)} times. "
                f"The last one counts ({definitions[-1].position})."
            )
        if definitions and not (bindings[-1].is_definition or "import" in bindings[-1].text):
            yield f"{name} is assigned a new value after its definition ({bindings[-1].position})."
        if not writers and (explanation := explain_missing_name(index, name, graded_names)):
            yield f"{name} is not defined. {explanation}"


def explain_missing_name(index: ModuleIndex, name: str, graded_names: Collection[str]) -> str:
    """Return where the program of `index` seems to have `name`, or an empty string."""
    pattern = re.compile(rf"\b(def|class)\s+{re.escape(name)}\b")
    for cell in index.program.prose:
        if pattern.search(cell.text):
            return f"It is in a Markdown cell ({cell.location}), which never runs."
    others = {
        other.lower(): (other, statement.position)
        for statement in index.statements
        if statement.is_definition
        for other in statement.names.binds.difference(graded_names)
    }
    for match in get_close_matches(name.lower(), others, 1, 0.75):
        return "Is {} ({}) a misspelling of it?".format(*others[match])
    for cell in index.program.cells:
        if found := pattern.search(cell.text):
            line = cell.text.count("\n", 0, found.start()) + 1
            return f"It appears in {cell.location}, line {line}, but not as top-level code."
    return ""
