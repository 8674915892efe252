"""Building source notebooks in otter's and nbgrader's markup, and students' copies of them."""

import json
import textwrap


def make_cell(cell_type, text, **fields):
    cell = {"cell_type": cell_type, "metadata": {}, "source": textwrap.dedent(text).strip("\n")}
    return cell | ({"outputs": [], "execution_count": None} if cell_type == "code" else {}) | fields


def make_prose(text):
    return make_cell("markdown", text)


def make_code(text, value=None, printed=None):
    """Return a code cell whose saved output is the text `printed`, then the repr `value`."""
    outputs = [{"output_type": "stream", "name": "stdout", "text": printed}] * bool(printed)
    result = {"output_type": "execute_result", "metadata": {}, "execution_count": 1}
    outputs += [result | {"data": {"text/plain": value}}] * bool(value)
    return make_cell("code", text, outputs=outputs)


def make_otter_question(config, prompt, answers, tests=()):
    def enclose(block, cells):
        return [make_cell("raw", f"# BEGIN {block}"), *cells, make_cell("raw", f"# END {block}")]

    return [
        make_cell("raw", f"# BEGIN QUESTION\n{config}"),
        make_prose(prompt),
        *(enclose("SOLUTION", answers) if answers else ()),
        *(enclose("TESTS", tests) if tests else ()),
        make_cell("raw", "# END QUESTION"),
    ]


def make_nbgrader_cell(identifier, text, cell_type="code", **role):
    metadata = {"nbgrader": {"grade_id": identifier, "schema_version": 3} | role}
    return make_cell(cell_type, text, metadata=metadata)


def make_answer(identifier, text):
    return make_nbgrader_cell(identifier, text, solution=True)


def make_test(identifier, text, points=1):
    return make_nbgrader_cell(identifier, text, grade=True, points=points)


def format_cells(cells):
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


def read_cells(path):
    cells = json.loads(path.read_bytes())["cells"]
    return [make_cell(cell["cell_type"], "".join(cell["source"])) for cell in cells]


def fill_in(cells, *replacements):
    """Return `cells`, with each (old, new) text replaced in the first cell that has it."""
    cells = list(cells)
    for old, new in replacements:
        index = next(index for index, cell in enumerate(cells) if old in cell["source"])
        cells[index] = cells[index] | {"source": cells[index]["source"].replace(old, new, 1)}
    return cells
