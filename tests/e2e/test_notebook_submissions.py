"""Grading submitted notebooks, including malformed and unusual ones, in one batch."""

import codecs
import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from live_support import (
    DOUBLE,
    QUADRUPLE,
    TALLY,
    WRONG_DOUBLE,
    copy_instructor_course,
    copy_student_course,
    get_function_statuses,
    make_code_cell,
    make_markdown_cell,
    make_notebook,
)
from support import run_grader, run_json, write_files

from grader.errors import SubmissionError
from grader.model.submission import SourceCell
from grader.submission.magics import MagicTranslator
from grader.submission.programs import read_program

OTHER_CELLS = (QUADRUPLE, TALLY)
CLEAN = make_notebook(DOUBLE, *OTHER_CELLS)
IMAGE_OUTPUT = {
    "output_type": "display_data",
    "data": {"image/png": "iVBO" * 5_000_000},
    "metadata": {},
}
FORMAT_3 = {
    "nbformat": 3,
    "metadata": {"name": ""},
    "worksheets": [
        {
            "cells": [
                {"cell_type": "heading", "level": 1, "source": ["Homework"]},
                *(
                    {"cell_type": "code", "input": [text], "language": "python", "outputs": []}
                    for text in ("%matplotlib inline", DOUBLE, *OTHER_CELLS)
                ),
            ]
        }
    ],
}


def make_submission(*cells):
    return {"hw.ipynb": make_notebook(*cells, *OTHER_CELLS)}


CORRECT = {
    "clean": {"hw.ipynb": CLEAN},
    "one_per_exercise": {
        "doubling.ipynb": make_notebook(DOUBLE, QUADRUPLE),
        "Copy of Tally.ipynb": make_notebook("from doubling import double", TALLY),
    },
    "module_and_notebook": {
        "doubling.py": DOUBLE + QUADRUPLE,
        "hw.ipynb": make_notebook("from doubling import double", TALLY),
    },
    "top_level_calls": make_submission(
        DOUBLE, "while True:\n    double(1)", "name = input()", "import sys\nsys.exit()"
    ),
    "syntax_errors": make_submission("print 'hello'", "def broken(:\n    pass", DOUBLE),
    "failing_import": make_submission(
        "from google.colab import drive\nimport tensorflow as tf\nimport numpy as np",
        "def double(x):\n    return np.int64(2) * x",
    ),
    "line_magics": make_submission(f"%matplotlib inline\n!pip install x\nlen?\n{DOUBLE}%who"),
    "indented_shell": make_submission(f"if True:\n    !wget it's \\\n      (here\n{DOUBLE}"),
    "cell_magic": make_submission(f"\n%%time\n{DOUBLE}"),
    "stacked_cell_magics": make_submission(f"#@title Work\n%%capture out\n%%time\n{DOUBLE}"),
    "written_file": make_submission(f"%%writefile doubling.py\n{DOUBLE}"),
    "other_language": make_submission(DOUBLE, "%%bash\ndouble=3\ndef double(x): return 0"),
    "timed_assignments": make_submission(
        "%time ONE = int('1')\nTWO = %time ONE + 1", "def double(x):\n    return TWO * x"
    ),
    "magics_in_function": make_submission(
        "def double(x):\n    !echo hi\n    files = !ls\n    %time y = (2 * x)\n"
        "    return (y\n            %10000)"
    ),
    "display": make_submission("def double(x):\n    display(x)\n    return 2 * x"),
    "indented_cell": make_submission("  def double(x):\n      return 2 * x"),
    "ids": make_submission(
        make_code_cell("x = 1", id="a"), make_code_cell(DOUBLE, id="a"), {"cell_type": "code"}
    ),
    "format_3": {"hw.ipynb": json.dumps(FORMAT_3).encode()},
    "huge_output": make_submission(make_code_cell(DOUBLE, outputs=[IMAGE_OUTPUT])),
    "embedded_image": make_submission(
        make_markdown_cell(f"![](data:image/png;base64,{'A' * 2**23})"), DOUBLE
    ),
    "nonstandard_json": make_submission(
        make_code_cell(DOUBLE, outputs=[{"y": float("nan")}]), "# \ud83d"
    ),
    "lone_surrogate": make_submission(f"# \ud83d\n{DOUBLE}"),
    "defined_twice": make_submission(WRONG_DOUBLE, DOUBLE),
    "constant_elsewhere": make_submission("def double(x):\n    return FACTOR * x", "FACTOR = 2"),
    "windows": {
        "hw.ipynb": codecs.BOM_UTF8
        + make_notebook(
            "%%time\r\n# 两倍\r\ndef double(größe):\r\n\treturn 2 * größe\r\n", *OTHER_CELLS
        ).replace(b"\n", b"\r\n")
    },
    "download_names": {
        "wrap/hw (1).ipynb.json": CLEAN,
        "wrap/.ipynb_checkpoints/hw-checkpoint.ipynb": make_notebook(WRONG_DOUBLE),
    },
    "exact_copy": {
        "hw.ipynb": CLEAN,
        "hw (1).ipynb": make_notebook(make_markdown_cell("Again"), DOUBLE, *OTHER_CELLS),
    },
}
UNREADABLE = {
    "empty": (b"", "is empty"),
    "truncated": (CLEAN[:-40], "cut short"),
    "script": (DOUBLE.encode(), "is not a notebook"),
    "other_json": (b'{"name": "x"}', "has no cells"),
    "wrong_shape": (b'{"cells": [{"cell_type": "code", "source": 5}]}', "not a Jupyter notebook"),
    "latin_1": (CLEAN.replace(b"x + x", b"x + x # \xe9"), "not UTF-8"),
    "newer_format": (CLEAN.replace(b'"nbformat": 4', b'"nbformat": 5'), "too new"),
    "deeply_nested": (b'{"metadata": ' + b"[" * 500_000, "damaged"),
    "many_cells": (make_notebook(*[""] * 10_001), "more than 10000 cells"),
    "code_too_large": (make_notebook("x = 1\n" * 200_000), "more than 1 MB of code"),
    "many_lines": (make_notebook(make_markdown_cell([""] * 1_000_001)), "more than 1000000 lines"),
    "many_magics": (make_notebook(*["!a\n" * 100] * 100), "too many magics"),
}
INCORRECT = {
    "markdown": make_submission(make_markdown_cell(f"```\n{DOUBLE}```")),
    "markdown_beside_stub": make_submission(
        "def double(x):\n    raise NotImplementedError", make_markdown_cell(DOUBLE)
    ),
    "misspelt": make_submission(DOUBLE.replace("double", "duoble")),
    "two_candidates": {
        "hw.ipynb": CLEAN,
        "hw (1).ipynb": make_notebook(WRONG_DOUBLE, *OTHER_CELLS),
    },
    "lines": make_submission(
        make_markdown_cell("Text"), "\n%%time\n!ls \\\n  -l\ndef double(x):\n    return x / 0"
    ),
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return copy_instructor_course(tmp_path_factory)


@pytest.fixture(scope="module")
def results(course):
    unreadable = {name: {"hw.ipynb": content} for name, (content, _) in UNREADABLE.items()}
    for student, files in (CORRECT | unreadable | INCORRECT).items():
        write_files(course / "class" / student, files)
    run_grader("grade", "class", "--out", "out", "--jobs", 1, "--disposable-machine", cwd=course)
    paths = (course / "out" / "results").glob("*.json")
    return {path.stem: json.loads(path.read_bytes()) for path in paths}


@pytest.mark.parametrize("student", CORRECT)
def test_correct_notebook_gets_full_score(results, student):
    assert (results[student]["score"], results[student]["attention"]) == (3, []), results[student]


@pytest.mark.parametrize("student", UNREADABLE)
def test_unreadable_notebook_reports_cause(results, student):
    assert results[student]["score"] == 0
    assert UNREADABLE[student][1] in " ".join(results[student]["attention"])


@pytest.mark.parametrize(
    ("student", "note"),
    [
        ("syntax_errors", "Skipped hw.ipynb, cell 2, line 1: syntax error"),
        ("defined_twice", "double is defined 2 times. The last one counts (hw.ipynb, cell 2,"),
        ("top_level_calls", "Skipped hw.ipynb, cell 2, line 1: it ran past the time limit"),
        ("markdown", "Markdown cell (hw.ipynb, cell 1)"),
        ("markdown_beside_stub", "Markdown cell (hw.ipynb, cell 2)"),
        ("misspelt", "Is duoble (hw.ipynb, cell 1, line 1) a misspelling"),
    ],
)
def test_notes_report_skipped_code(results, student, note):
    assert note in " ".join(results[student]["notes"])
    assert (results[student]["score"] == 0) == (student in INCORRECT)


def test_two_candidate_notebooks_add_review_reason(results):
    assert set(get_function_statuses(results["two_candidates"]).values()) == {"error"}
    assert "Both hw.ipynb and hw (1).ipynb" in results["two_candidates"]["attention"][0]


def test_line_numbers_are_relative_to_cell(results):
    failure = results["lines"]["checks"][0]["failure"]
    assert failure["where"] == "hw.ipynb, cell 2, line 6: return x / 0"


def test_shell_escapes_are_not_executed(tmp_path_factory, tmp_path):
    """The escapes are in the graded function, which is certain to run. Each would create a file."""
    shell_command = f"echo x > {tmp_path / 'created'}"
    body = "".join(f"    {escape}{shell_command}\n" for escape in ("!", "y = !", "%sx ", "%time !"))
    cells = (f"%%bash\n{shell_command}", f"def double(x):\n{body}    return 2 * x")
    student = write_files(copy_student_course(tmp_path_factory), make_submission(*cells))
    assert run_json(student)["score"] == 3
    assert not (tmp_path / "created").exists()


FRAGMENTS = ["%time ", "%%time", "%%sh", "!", "?", "=", "x", " ", "\n", "\n", "\\\n", "(", ")"]
FRAGMENTS += ["'", '"""', "#", "\t", "\f", ",", "/", "def f():", ">>> ", "In [1]: ", "\u2028", "\0"]


@example("\t%time \f")
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join))
def test_translation_preserves_line_count(text):
    translated = MagicTranslator().translate_cell(SourceCell("cell", text)).text
    assert translated.count("\n") == text.count("\n")
    assert "get_ipython" not in translated


@given(st.integers(0, len(CLEAN) - 1), st.integers(0, 30), st.binary(max_size=3))
def test_corrupt_notebook_is_parsed_or_raises_submission_error(start, length, inserted):
    try:
        program = read_program("hw.ipynb", CLEAN[:start] + inserted + CLEAN[start + length :])
    except SubmissionError as error:
        assert str(error).startswith("hw.ipynb ")
    else:
        assert all(cell.location.startswith("hw.ipynb, cell ") for cell in program.cells)
