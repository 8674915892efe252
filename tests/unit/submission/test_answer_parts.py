"""Code cells, outputs and pictures as parts of an answer."""

import base64
import copy
import json

import pytest
from marking_support import PNG

from grader.model.questions import Question
from grader.submission.answers import find_answers
from grader.util.files import compute_digest

QUESTION = Question("plot", "doubling", "Plot it.")
HEADING = QUESTION.format_markdown()
URL = f"data:image/png;base64,{PNG}"


def make_code(source, *outputs):
    return {"cell_type": "code", "source": source, "outputs": list(outputs)}


def make_markdown(source, **fields):
    return {"cell_type": "markdown", "source": source, **fields}


def find_answer(*cells, question=QUESTION, files=None):
    notebook = json.dumps({"nbformat": 4, "cells": cells}).encode()
    return find_answers({"hw/a.ipynb": notebook, **(files or {})}, [question]).by_id.get("plot")


def test_answer_has_code_cells_and_outputs_up_to_the_end_marker():
    answer = find_answer(
        make_markdown(HEADING),
        make_code(
            "plot()",
            {"data": {"image/png": [PNG[:9], "\n", PNG[9:]], "text/plain": "<Figure>"}},
            {"text": ["\x1b[31m1\n", "2\n"]},
            {"data": {"text/html": "<table></table>", "text/plain": "table"}},
            {"ename": "KeyError", "evalue": "3"},
            {"png": PNG},  # As in notebook format 3.
        ),
        make_markdown("<!-- END QUESTION -->"),
        make_code("unrelated()"),
    )
    assert [part.kind for part in answer.parts] == [
        "code",
        "image",
        "output",
        "html",
        "output",
        "image",
    ]
    assert answer.parts[1].content == URL
    assert answer.text == "plot()\n\n[Figure]\n\n1\n2\n\ntable\n\nKeyError: 3\n\n[Figure]"


@pytest.mark.parametrize("outputs", [7, [7], [{"data": {"image/png": '"><b>'}}], [{"text": {}}]])
def test_malformed_outputs_keep_the_code(outputs):
    answer = find_answer(make_markdown(HEADING), make_code("plot()") | {"outputs": outputs})
    assert answer.parts[0].content == "plot()" and "<b>" not in repr(answer)


@pytest.mark.parametrize("target", ["attachment:my%20image.png", "figures/a.png", URL])
def test_picture_is_embedded_and_keeps_the_format_1_digest(target):
    attachments = {"my image.png": {"image/png": PNG}}
    cell = make_markdown(f"{HEADING}See ![it]({target})", attachments=attachments)
    answer = find_answer(cell, files={"hw/figures/a.png": base64.b64decode(PNG)})
    assert [part.content for part in answer.parts] == [f"See ![it]({URL})"]
    assert answer.has_digest(compute_digest("See", f"![it]({target.removesuffix(PNG)})")[:8])


def test_digest_covers_figures_and_indentation_but_not_the_spacing_of_prose():
    def find_digest(text="A b", code="if x:\n  y\nz", image=PNG):
        output = {"data": {"image/png": image}}
        return find_answer(make_markdown(HEADING + text), make_code(code, output)).digest

    assert find_digest() == find_digest(text="A\n  b\n")
    others = find_digest(text="a b"), find_digest(code="if x:\n  y\n  z"), find_digest(image="AAAA")
    assert len({find_digest(), *others}) == 4


def test_anchors_and_placeholders_locate_an_answer_without_a_heading():
    question = copy.replace(QUESTION, starts_after="question 2: plot", placeholder=("YOUR ANSWER",))
    prompt, end = make_markdown("**Question 2.** Plot it."), make_markdown("Question 3")
    cells = [make_code("before()"), prompt, make_code("plot()"), make_code("more()"), end]
    assert find_answer(*cells, question=question).text == "plot()"
    delimited = copy.replace(question, ends_before="Question 3")
    assert find_answer(*cells, question=delimited).text == "plot()\n\nmore()"
    assert find_answer(prompt, make_markdown("YOUR ANSWER\n"), end, question=delimited) is None
    assert find_answer(make_code("plot()"), question=question) is None
