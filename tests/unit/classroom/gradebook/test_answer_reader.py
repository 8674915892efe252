"""The code that answers a code question."""

import pytest

from grader.classroom.gradebook.answer_reader import AnswerReader
from grader.classroom.storage.formats import StoredAttempt
from grader.classroom.storage.store import Store
from grader.model.questions import Question
from grader.model.submission import Program, SourceCell

FUNCTION = "# Why.\n@cache\ndef double(x):\n    return 2 * x\n    # Done."


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([f"import os\n\n{FUNCTION}\n\nprint(double(2))\n"], FUNCTION),
        (["double = 1", "other = 2", FUNCTION], f"double = 1\n\n\n{FUNCTION}"),
        (["if True:\n    def double(x): ..."], "if True:\n    def double(x): ..."),
        (["def double(x:", "def other(:"], "def double(x:"),
        (["def other():\n    double = 1"], ""),
    ],
)
def test_extract_code_finds_every_definition(cells, expected):
    question = Question("style", "doubling", "Clear?", code=("double",))
    program = Program([SourceCell("hw.ipynb", text) for text in cells], notebook=True)
    assert AnswerReader(None, None, [question]).extract_code([program], question) == expected


def test_code_is_found_in_a_submodule_of_a_package(tmp_path, monkeypatch):
    files = {"doubling/__init__.py": b"from .core import *", "doubling/core.py": FUNCTION.encode()}
    store = Store(tmp_path)
    store.save_attempt("digest", files)
    monkeypatch.setattr(AnswerReader, "_graded_names", {"doubling": ["double"]})
    reader = AnswerReader(store, None, [Question("style", "doubling", "Clear?", code=("double",))])
    assert reader.read_texts(StoredAttempt(digest="digest", source="ann")).texts == {
        "style": FUNCTION
    }
