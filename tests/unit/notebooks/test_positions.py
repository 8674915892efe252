"""Finding the questions in a student's notebook."""

import random

import pytest
from notebook_support import format_cells, make_code, make_otter_question, make_prose

from grader.notebooks.positions import QuestionLocator
from grader.notebooks.source import read_notebook_interface
from grader.submission.programs import read_program

PROMPTS = [
    "Count the trees in the northern plot, and store that number in `x`.",
    "Which species is tallest on average? Give its index as `x`.",
    "Set `x` to the year in which most seedlings died.",
    "Finally, estimate how much carbon this forest stores.",
]


@pytest.fixture(scope="module")
def layout(tmp_path_factory):
    answer, test = [make_code("x = 0 # SOLUTION")], [make_code("assert x == 0")]
    cells = [
        *make_otter_question(f"name: q{n}", text, answer, test) for n, text in enumerate(PROMPTS)
    ]
    path = tmp_path_factory.mktemp("layout") / "hw.ipynb"
    path.write_text(format_cells(cells))
    return read_notebook_interface(path).notebook


def compute_answers(layout, cells):
    """Return the value of `x` that each question is tested on."""
    program = read_program("hw.ipynb", format_cells(cells).encode())
    locator, answers = QuestionLocator(layout, program), []
    for name in layout.questions:
        exec("\n".join(c.text for c in program.cells[: locator.count_cells(name)]), namespace := {})
        answers.append(namespace.get("x"))
    return answers


@pytest.mark.parametrize("seed", range(200))
def test_each_question_sees_its_own_answer(layout, seed):
    """Students delete or edit prompts, delete or copy check cells, and add cells of their own."""
    generator, cells = random.Random(seed), []
    has_prompts = generator.random() < 0.7
    for index, prompt in enumerate(PROMPTS):
        check = make_code(
            generator.choice(['check("hw.q{}")', "grader.check('q{}')"]).format(index)
        )
        has_check = generator.random() < 0.6
        cells += [make_prose(prompt + generator.choice(["", " (done)"]))] * has_prompts
        cells += [make_code("print(1)"), make_prose("My notes")] * generator.randrange(2)
        if has_prompts and generator.random() < 0.4:
            cells += [make_code("x = 'first attempt'"), *[check] * has_check]
        cells += [make_code(f"x = {index}"), *[check] * has_check]
        if has_prompts and has_check and generator.random() < 0.4:
            cells.append(make_code("x = 'experiment'"))
    assert compute_answers(layout, cells) == [0, 1, 2, 3]


def test_blank_question_does_not_get_the_next_answer(layout):
    cells = [
        make_prose(PROMPTS[0]),
        make_code("x = ..."),
        make_prose(PROMPTS[1]),
        make_code("x = 1"),
    ]
    assert compute_answers(layout, cells)[:2] == [..., 1]
