"""Reading otter's and nbgrader's markup."""

import json

import pytest
from notebook_support import (
    format_cells,
    make_answer,
    make_cell,
    make_code,
    make_nbgrader_cell,
    make_otter_question,
    make_prose,
    make_test,
)

from grader.errors import GraderError
from grader.notebooks.source import read_source_notebook


@pytest.fixture
def read(tmp_path):
    def read_cells(cells):
        (path := tmp_path / "source.ipynb").write_text(format_cells(cells), encoding="utf-8")
        return read_source_notebook(path)

    return read_cells


def make_case(config):
    return make_code(f'""" # BEGIN TEST CONFIG\n{config}\n""" # END TEST CONFIG\nassert x')


@pytest.mark.parametrize(
    ("solved", "released"),
    [
        ("x = 1 # SOLUTION", "x = ..."),
        ("a, b.c = f(k=1) #SOLUTION", "a, b.c = ..."),
        ("t['a'] = t[t['b'] == 2] # SOLUTION", "t['a'] = ..."),
        ("t[t.b == 2] = 5 # SOLUTION", "..."),
        ("x == 1 # SOLUTION", "..."),
        ("if x:\n    f(k=1) # SOLUTION", "if x:\n    ..."),
        ("x = 1 # SOLUTION NO PROMPT\nseed(1) # SEED\ny = 2 # IGNORE\nz", "z"),
        ("def f():\n  # BEGIN SOLUTION\n  return 1\n  # END SOLUTION", "def f():\n  ..."),
        ("# begin solution\r\nx = 1\r\n# end solution\r\nx", "...\nx"),
        (
            "# BEGIN SOLUTION NO PROMPT\nx = 1\n# END SOLUTION\n"
            '""" # BEGIN PROMPT\nx = ?\n"""; # END PROMPT',
            "x = ?",
        ),
    ],
)
def test_otter_solution_is_removed_inside_and_outside_a_question(read, solved, released):
    cells = [*make_otter_question("name: q", "Prompt", [make_code(solved)]), make_code(solved)]
    assert [cell.released for cell in read(cells).cells] == ["Prompt", released, released]


@pytest.mark.parametrize(
    ("config", "cases", "expected"),
    [
        ("", ["", ""], [0.5, 0.5]),
        ("", ["points: 2", ""], [2, 0]),
        ("", ["points: 0", ""], [0, 1]),
        ("points: 5", ["points: 1", "", ""], [1, 2, 2]),
        ("points: [1, 3]", ["", ""], [1, 3]),
        ("points: {each: 2}", ["", ""], [2, 2]),
        ("points: 4\nall_or_nothing: true", ["", ""], [4]),
        ("points: 4\nall_or_nothing: true", ["", "hidden: true"], [0, 4]),
    ],
)
def test_otter_points(read, config, cases, expected):
    tests = list(map(make_case, cases))
    (question,) = read(make_otter_question(f"name: q\n{config}", "", [], tests)).questions
    assert [test.points for test in question.public + question.hidden] == expected


def test_otter_function_test_gets_the_variables_that_it_names(read):
    config = make_cell("raw", "# ASSIGNMENT CONFIG\ntests: {ok_format: false}")
    test = make_code("def test(x, env):\n    assert env['y'] == x\ntest(1, {}) # IGNORE")
    (question,) = read([config, *make_otter_question("name: q", "", [], [test])]).questions
    source = question.public[0].cells[0].source
    exec(source, {"x": 1, "y": 1})
    with pytest.raises(AssertionError):
        exec(source, {"x": 1, "y": 2})


def test_otter_older_format(read):
    notebook = read(
        [
            make_prose("Set x.\n\n```\nBEGIN QUESTION\nname: q1\n```"),
            make_code("x = 1 # SOLUTION"),
            make_code("# TEST\nx > 0", "True"),
            make_code("## Hidden Test ##\nx", "1"),
            make_prose("Why?\n\n```\nBEGIN QUESTION\nname: q2\nmanual: true\npoints: 2\n```"),
            make_prose("**SOLUTION:** Because."),
            make_prose("The end."),
        ]
    )
    released = [cell.released for cell in notebook.cells]
    assert released[:4] + released[5:] == ["Set x.", "x = ...", "q1", "Why?", "The end."]
    assert "Because" not in released[4]
    assert [test.cells[0].output for test in notebook.questions[0].hidden] == ["1"]
    assert [(q.name, q.points) for q in notebook.manual_questions] == [("q2", 2)]


def test_otter_seed_for_grading_is_not_released(read):
    config = "# ASSIGNMENT CONFIG\nseed: {variable: s, autograder_value: 42, student_value: 7}"
    notebook = read([make_cell("raw", config), make_code("s = 42")])
    assert (notebook.cells[0].released, notebook.public_prologue) == ("s = 7", "s = 7")
    assert notebook.hidden_prologue == "s = 42"


def test_nbgrader_task_loses_its_mark_scheme(read):
    text = "Prove it.\n=== BEGIN MARK SCHEME ===\nInduction\n=== END MARK SCHEME ==="
    notebook = read([make_nbgrader_cell("task", text, "markdown", task=True, points=2)])
    assert [cell.released for cell in notebook.cells] == ["Prove it.", "YOUR ANSWER HERE"]
    assert "Induction" in notebook.manual_questions[0].model_answer


def test_nbgrader_schema_0_in_notebook_format_3(tmp_path):
    roles = [{"solution": True}, {"grade": True, "grade_id": "t", "points": "1.5"}]
    cells = [
        {"cell_type": "code", "input": text, "outputs": [], "metadata": {"nbgrader": role}}
        for text, role in zip(["x = 1", "assert x"], roles, strict=True)
    ]
    document = {
        "nbformat": 3,
        "nbformat_minor": 0,
        "metadata": {},
        "worksheets": [{"cells": cells}],
    }
    (path := tmp_path / "old.ipynb").write_text("\ufeff" + json.dumps(document), encoding="utf-8")
    assert read_source_notebook(path).questions[0].public[0].points == 1.5


@pytest.mark.parametrize(
    ("cells", "number"),
    [
        (make_otter_question("name: q", "", [])[:-1], 1),
        (make_otter_question("points: 1", "", []), 1),
        (make_otter_question("name: [", "", []), 1),
        (make_otter_question("name: q", "", []) * 2, 4),
        (make_otter_question("name: q\npoints: 1", "", [], [make_case("points: 2")]), 1),
        (make_otter_question("name: q", "", [make_code("x\n# END SOLUTION")]), 4),
        ([make_answer("a", "x = 1"), make_test("t", "### BEGIN HIDDEN TESTS\nassert x")], 2),
        ([make_test("t", "assert x", points="many")], 1),
        ([make_test("t", "assert (")], 1),
        ([make_nbgrader_cell("t", "", grade=True, schema_version=4)], 1),
    ],
)
def test_invalid_markup_names_its_cell(read, cells, number):
    with pytest.raises(GraderError, match=f"cell {number}:"):
        read(cells)
