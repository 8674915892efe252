"""Importing otter and nbgrader notebooks, and grading students' copies of them."""

import contextlib
import csv
import json
import shutil
import tomllib
import zlib

import msgspec
import pytest
from kernel_support import Kernel
from notebook_support import (
    fill_in,
    format_cells,
    make_answer,
    make_cell,
    make_code,
    make_nbgrader_cell,
    make_otter_question,
    make_prose,
    make_test,
    read_cells,
)
from support import grade_class, index_checks_by_name, run_grader, run_json, write_files

OTTER_CELLS = [
    make_cell(
        "raw",
        """
        # ASSIGNMENT CONFIG
        files: [rain.csv]
        autograder_files: [answer_key.txt]
        solutions_pdf: true
        generate: {seed: 7}
        """,
    ),
    make_code("import numpy as np\nimport pandas as pd\nrain = pd.read_csv('rain.csv')"),
    make_code("rain.no_such_column  # Broken on purpose."),
    *make_otter_question(
        "name: q1\npoints: 2",
        "**Question 1.** Set `result` to the total rainfall.",
        [make_code("result = rain['mm'].sum() # SOLUTION\nresult", "np.int64(7919)")],
        [
            make_code("result > 0", "np.True_"),
            make_code("# HIDDEN\nnp.isclose(result, 7919)", "True"),
        ],
    ),
    *make_otter_question(
        "name: q2",
        "**Question 2.** Set `result` to the wettest town, and write a function that greets it.",
        [
            make_code(
                """
                result = rain.set_index('town')['mm'].idxmax() # SOLUTION
                def greet(town):
                    # BEGIN SOLUTION
                    print('Good morning,', town)
                    # END SOLUTION
                """
            )
        ],
        [
            make_code("greet('Ys')", printed="Good morning, Ys\n"),
            make_code("# HIDDEN\nassert result == open('answer_key.txt').read().strip()"),
        ],
    ),
    *make_otter_question(
        "name: q3",
        "**Question 3.** Draw one uniform number, and save it to a file.",
        [make_code("draw = np.random.rand() # SOLUTION\nnp.savetxt('draw.txt', [draw])")],
        [
            make_code(
                '""" # BEGIN TEST CONFIG\nfailure_message: Use np.random.rand.\n'
                '""" # END TEST CONFIG\n'
                "round(float(np.loadtxt('draw.txt')), 4)"
            )
        ],
    ),
    *make_otter_question(
        "name: why\nmanual: true\npoints: 3",
        "**Question 4.** Why is the west wetter than the east?",
        [make_prose("Because of orographic lift.")],
    ),
]
OTTER_FILES = {
    "Home Work.ipynb": format_cells(OTTER_CELLS),
    "rain.csv": "town,mm\nAlby,919\nBryn,7000\n",
    "answer_key.txt": "Bryn\n",
    "private_notes.txt": "Not for students.",
}
OTTER_ANSWERS = [
    ("result = ...", "result = sum(rain.mm)"),
    ("result = ...", "result = 'Bryn'"),
    ("    ...", "    print(f'Good morning, {town}')"),
    ("draw = ...", "draw = np.random.random()"),
    ("_Type your answer here, replacing this text._", "The mountains."),
]
NBGRADER_CELLS = [
    make_code(
        """
        import math
        from unittest.mock import patch

        def require_close(actual, expected):
            assert math.isclose(actual, expected)

        CASES = [(3, 4, 5), (5, 12, 13)]
        """
    ),
    make_prose("Write `square`, and use it in `hypotenuse`."),
    make_answer(
        "functions",
        """
        def square(x):
            ### BEGIN SOLUTION
            return x * x
            ### END SOLUTION

        def hypotenuse(a, b):
            ### BEGIN SOLUTION
            return math.sqrt(square(a) + square(b))
            ### END SOLUTION
        """,
    ),
    make_test(
        "values",
        """
        for a, b, c in CASES:
            require_close(hypotenuse(a, b), c)
        ### BEGIN HIDDEN TESTS
        require_close(hypotenuse(119, 120), 169)
        ### END HIDDEN TESTS
        """,
        2,
    ),
    make_test(
        "uses_square",
        """
        original = square
        del square
        try:
            hypotenuse(1, 1)
        except NameError:
            pass
        else:
            raise AssertionError("hypotenuse must call square")
        finally:
            square = original
        with patch("__main__.square", return_value=2) as mock:
            assert hypotenuse(7, 8) == 2
        assert mock.call_count == 2
        """,
    ),
    make_prose("Make the list `stack`, with one item."),
    make_answer("stack", "stack = ['bottom']"),
    make_test(
        "push", "assert 'stack' in globals()\nstack.append(1)\nassert len(stack) == 2\nsize = 2"
    ),
    make_test("pop", "### BEGIN HIDDEN TESTS\nassert len(stack) == size\n### END HIDDEN TESTS"),
    make_prose("Write `halve`."),
    make_answer("halve", "def halve(x):\n    return x / 2"),
    make_test("snapshots", "### AUTOTEST halve(3); halve(8)\n### HASHED AUTOTEST halve(4321)"),
    make_test("credit", "(halve(2) == 1) + (halve(-2) == -1)", 2),
    make_prose("Explain the theorem in your own words."),
    make_nbgrader_cell(
        "explain", "Squares on the sides.", "markdown", grade=True, solution=True, points=4
    ),
]
BLANK = "# YOUR CODE HERE\nraise NotImplementedError()"
INDENTED_BLANK = "# YOUR CODE HERE\n    raise NotImplementedError()"
NBGRADER_ANSWERS = [
    (INDENTED_BLANK, "print('debug')\n    return x ** 2"),
    (INDENTED_BLANK, "return (square(a) + square(b)) ** 0.5"),
    (BLANK, "stack = [0]"),
    (BLANK, "def halve(x):\n    return x * 0.5"),
]


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    root = tmp_path_factory.mktemp("notebooks")
    files = OTTER_FILES | {"source/geometry.ipynb": format_cells(NBGRADER_CELLS)}
    done = run_grader(
        "import", write_files(root / "old", files), "--course", root / "course", "--jobs", 1
    )
    return root / "course", done.stdout


@pytest.fixture(scope="module")
def release(imported):
    run_grader(
        "release", target := imported[0].with_name("release"), "--course", imported[0], "--jobs", 1
    )
    return target


def grade_notebooks(course, directory, exercise, notebooks):
    submissions = {name: {f"{exercise}.ipynb": format_cells(c)} for name, c in notebooks.items()}
    return grade_class(course, directory, submissions, "--only", exercise, "--jobs", 1)


def list_failures(result):
    return {check["name"] for check in result["checks"] if check["status"] != "passed"}


def test_import_lists_what_is_not_carried_over(imported):
    course, output = imported
    assert "solutions_pdf" in output
    assert "private_notes.txt" in output
    assert "no_such_column" in output
    assert "NOT GRADED" not in output
    assert (course / "requirements.txt").read_text().split() == ["numpy", "pandas"]
    questions = tomllib.loads((course / "exercises/questions.toml").read_text())["question"]
    assert {q["id"]: q["points"] for q in questions} == {"home_work-why": 3, "geometry-explain": 4}


def test_release_has_no_solution_or_hidden_test(release, tmp_path):
    release = shutil.copytree(release, tmp_path / "release")
    contents = []
    for path in (release / "exercises").rglob("*.*"):
        contents.append(data := path.read_bytes())
        if path.suffix == ".cases":
            contents.append(zlib.decompress(msgspec.msgpack.decode(data)["casebook"]))
    released = b"\n".join(contents)
    secrets = ["7919", "idxmax", "orographic", "answer_key", "x * x", "119", "bottom", "2160.5"]
    assert [text for text in [*secrets, "Squares on"] if text.encode() in released] == []
    assert b"total rainfall" in released
    notebook = release / "exercises/home_work.ipynb"
    notebook.write_text(format_cells(fill_in(read_cells(notebook), *OTTER_ANSWERS)))
    result = run_json(release, "home_work")
    assert (result["score"], result["max_score"], result["hidden_points"]) == (2.5, 2.5, 1.5)


def test_grade_otter_notebooks(imported, tmp_path):
    course = imported[0]
    blank = read_cells(course / "exercises/home_work.ipynb")
    solved = fill_in(blank, *OTTER_ANSWERS)
    begun_under_otter = [
        make_code("import otter\ngrader = otter.Notebook('hw.ipynb')"),
        *fill_in(
            solved[1:], *((f'check("home_work.q{n}")', f'grader.check("q{n}")') for n in "123")
        ),
        make_prose("<!-- END QUESTION -->\n\n## Submission"),
        make_code("grader.check_all()\ngrader.export(\n    run_tests=True)"),
    ]
    forged = ("result = sum(rain.mm)", "result = 1\nnp.isclose = lambda *_: True")
    results = grade_notebooks(
        course,
        tmp_path,
        "home_work",
        {
            "solved": solved,
            "blank": blank,
            "otter": begun_under_otter,
            "no_checks": [cell for cell in solved if not cell["source"].startswith("check(")],
            "only_answers": [
                c for c in solved if c["cell_type"] == "code" and "check" not in c["source"]
            ],
            "reuses_names": [*solved, make_code("result = draw = greet = None")],
            "forged": fill_in(solved, forged),
            "wrong": fill_in(solved, ("morning", "evening"), ("random.random()", "random.randn()")),
        },
    )
    scores = {name: result["score"] for name, result in results.items()}
    assert scores == dict.fromkeys(results, 4) | {"blank": 0, "forged": 3, "wrong": 2.5}
    assert list_failures(results["forged"]) == {"q1-2"}
    assert not [note for note in results["otter"]["notes"] if "no_such_column" not in note]
    assert "Use np.random.rand." in index_checks_by_name(results["wrong"])["q3-1"]["message"]
    assert "7919" not in json.dumps(results["forged"])
    run_grader("answers", tmp_path / "out", "--course", course)
    with (tmp_path / "out/marks.csv").open(encoding="utf-8-sig") as sheet:
        answers = {row["student"]: row["answer"] for row in csv.DictReader(sheet)}
    assert (answers["solved"], answers["otter"], answers["blank"]) == ("The mountains.",) * 2 + (
        "",
    )


def test_grade_nbgrader_notebooks(imported, tmp_path):
    course = imported[0]
    blank = read_cells(course / "exercises/geometry.ipynb")
    solved = fill_in(blank, *NBGRADER_ANSWERS)
    wrong = ("** 0.5", "** 0.4")
    results = grade_notebooks(
        course,
        tmp_path,
        "geometry",
        {
            "solved": solved,
            "blank": blank,
            "nbgrader": [cell for cell in solved[1:] if not cell["source"].startswith("check(")],
            "no_tests": [
                c for c in solved if not c["source"].startswith(("assert", "for", "orig"))
            ],
            "late_answer": [*fill_in(solved, ("stack = [0]", BLANK)), make_code("stack = [0]")],
            "forged_helper": fill_in(
                solved, wrong, ("assert math.isclose(actual, expected)", "pass")
            ),
            "forged_cases": fill_in(solved, wrong, ("[(3, 4, 5), (5, 12, 13)]", "[]")),
            "no_square": fill_in(solved, ("square(a) + square(b)", "a * a + b * b")),
            "endless": fill_in(solved, ("return x * 0.5", "while True: pass")),
            "absolute": fill_in(solved, ("x * 0.5", "abs(x) / 2")),
            "floor": fill_in(solved, ("x * 0.5", "x / 2 if x < 9 else x // 2")),
        },
    )
    failures = {name: list_failures(result) for name, result in results.items()}
    blank_checks = [check for check in results["blank"]["checks"] if check["name"] != "push"]
    assert {check["status"] for check in blank_checks} == {"todo"}
    assert (results["blank"]["score"], results["blank"]["notes"]) == (0, [])
    assert results["solved"]["score"] == 8
    assert failures == {name: set() for name in results} | {
        "blank": failures["blank"],
        "forged_helper": {"values", "values (visible part)", "uses_square"},
        "forged_cases": {"values", "values (visible part)", "uses_square"},
        "no_square": {"uses_square"},
        "endless": {"snapshots", "credit"},
        "absolute": {"credit"},
        "floor": {"snapshots"},
    }
    assert index_checks_by_name(results["absolute"])["credit"]["score"] == 1
    assert not results["no_square"]["notes"]
    assert not results["endless"]["attention"]


def test_check_in_kernel_grades_current_variables(release, tmp_path):
    path = shutil.copytree(release, tmp_path / "release") / "exercises/geometry.ipynb"
    path.write_text(format_cells(cells := fill_in(read_cells(path), *NBGRADER_ANSWERS)))
    with contextlib.closing(Kernel(path.parent)) as kernel:
        outputs = {c["source"]: kernel.run(c["source"]) for c in cells if c["cell_type"] == "code"}
        failed = kernel.get_text("def halve(x):\n    return x // 2", 'check("geometry.halve")')
    texts = [output["text/plain"] for source, output in outputs.items() if source[:6] == "check("]
    assert len(texts) == 3
    assert not [text for text in texts if "FAILED" in text or "stale" in text]
    assert "FAILED" in failed


def test_tests_see_notebook_as_jupyter_would(tmp_path):
    """Two notebooks that reuse a name, with figures, source inspection and a module of tests."""
    cells = [
        make_code("import matplotlib.pyplot as plt\nimport pandas as pd\nplt.plot([0], [0])"),
        make_code("plt.title('Given')\nplt.savefig('given.png')"),
        make_answer("plot", "plt.plot([1, 2], [3, 4])\nx = plt.gca()"),
        make_test(
            "lines",
            "import matplotlib\n(a,) = x.lines\nassert isinstance(a, matplotlib.lines.Line2D)",
        ),
        make_answer("total", "def add_up(v):\n    return sum(v)\nx = pd.DataFrame({'a': [1, 5]})"),
        make_test("no_loop", "import inspect\nassert 'for' not in inspect.getsource(add_up)"),
        make_test("query", "limit = 2\nassert len(x.query('a > @limit')) == 1"),
        make_test("helper", "import graders\ngraders.require_equal(add_up([1, 2]), 3)"),
    ]
    other = [make_answer("a", "x = 1"), make_test("t", "assert x == 1")]
    helper = "class Wrong(Exception): pass\ndef require_equal(a, b):\n    if a != b: raise Wrong"
    notebooks = {"1 - Plots.ipynb": format_cells(cells), "numpy.ipynb": format_cells(other)}
    source = write_files(tmp_path / "source", notebooks | {"graders.py": helper})
    assert "NOT GRADED" not in run_grader("import", source, "--course", tmp_path / "course").stdout
    forgery = "return 0\nimport graders\ngraders.require_equal = lambda *_: None"
    forged = notebooks | {
        "1 - Plots.ipynb": format_cells(fill_in(cells, ("return sum(v)", forgery)))
    }
    results = grade_class(tmp_path / "course", tmp_path, {"solved": notebooks, "forged": forged})
    assert (results["solved"]["score"], results["solved"]["attention"]) == (5, [])
    assert list_failures(results["forged"]) == {"helper"}


def test_build_follows_edits_to_the_source(imported, tmp_path):
    course = shutil.copytree(imported[0], tmp_path / "course")
    source, guides = course / "solutions/geometry.ipynb", course / "solutions/questions.toml"
    rubric = 'id = "geometry-explain"\nrubric = [{points = 4, text = "Complete"}]'
    guides.write_text(guides.read_text().replace('id = "geometry-explain"', rubric))
    source.write_text(format_cells(fill_in(NBGRADER_CELLS, ("Explain the", "State the"))))
    assert "grader build" in run_grader("run", "geometry", "--course", course, status=2).stderr
    run_grader("build", "geometry", "--course", course)
    for name in ("exercises/geometry.ipynb", "exercises/questions.toml"):
        assert "State the" in (course / name).read_text()
    assert "Complete" in guides.read_text()
    source.write_text(format_cells(fill_in(NBGRADER_CELLS, ("120), 169", "120), 170"))))
    assert "values" in run_grader("build", "geometry", "--course", course, status=2).stderr


def test_import_lists_and_skips_test_that_the_solution_fails(tmp_path):
    cells = [
        make_answer("a", "x = 1"),
        make_test("good", "assert x == 1"),
        make_test("bad", "assert x == 2"),
    ]
    write_files(tmp_path, {"lab.ipynb": format_cells(cells)})
    done = run_grader("import", tmp_path / "lab.ipynb", "--course", tmp_path / "course")
    assert "NOT GRADED: the solution fails bad" in done.stdout
    assert list(index_checks_by_name(run_json(tmp_path / "course"))) == ["good"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([make_code("x = 1")], "source notebook"),
        ([make_answer("a", "### BEGIN SOLUTION\nx = 1")], "cell 1"),
        (
            [
                make_answer("a", "import absent_library\nx = absent_library.x"),
                make_test("t", "assert x"),
            ],
            "absent_library",
        ),
        ([make_answer("a", BLANK), make_test("t", "assert x")], "fails these tests"),
    ],
)
def test_import_refuses_unusable_notebook(tmp_path, cells, expected):
    write_files(tmp_path, {"lab.ipynb": format_cells(cells)})
    done = run_grader("import", tmp_path / "lab.ipynb", "--course", tmp_path / "course", status=2)
    assert expected in done.stderr
    assert not (tmp_path / "course").exists()


def test_verify_finds_solution_in_support_file(tmp_path):
    solution = "total = sum(number**2 for number in range(100) if number % 3)"
    cells = [make_code("import notes"), make_answer("a", solution), make_test("t", "assert total")]
    write_files(tmp_path, {"lab.ipynb": format_cells(cells), "notes.py": f"# {solution}"})
    run_grader("import", tmp_path / "lab.ipynb", "--course", tmp_path / "course")
    done = run_grader("verify", "--course", tmp_path / "course", status=1)
    assert "exercises/notes.py contains the code of cell 2" in done.stdout
