"""`grader report`."""

import re
import runpy
import shutil
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from classroom_support import DOUBLE, SHOUT, Classroom
from matplotlib.image import imread
from report_support import ESCAPED_INJECTION, INJECTION, decode_svg, read_page, run_chromium
from support import REPOSITORY, run_grader, write_files

from grader.model.course import Course
from grader.model.questions import build_answer_files


def get_figures(page):
    return {figure.find("h3")[0].text: figure for figure in page.find("figure")}


def read_solution(name):
    return (REPOSITORY / "solutions" / f"{name}.py").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def student_course(tmp_path_factory):
    directory = tmp_path_factory.mktemp("student")
    run_grader("init", directory)
    return directory


@pytest.fixture(scope="module")
def correct_report(student_course, tmp_path_factory):
    directory = shutil.copytree(student_course, tmp_path_factory.mktemp("solved") / "course")
    for path in (REPOSITORY / "solutions").glob("*.py"):
        shutil.copy(path, directory / "exercises")
    assert "100 of 100" in run_grader("report", cwd=directory).stdout
    return read_page(directory / "report.html")


@pytest.fixture(scope="module")
def failing_report(student_course, tmp_path_factory):
    """The report on a submission with one function for each kind of failure."""
    mistakes = REPOSITORY / "solutions" / "mistakes"
    gates = f"""
def or_gate():
    raise NotImplementedError
def nand_gate():
    print({INJECTION!r})
    raise ValueError({INJECTION!r})
def learn_gate(targets, max_epochs):
    while True:
        pass
def xor_network():
    return None
"""
    backprop = (mistakes / "mlp_backprop" / "hidden_derivative_missing.py").read_text()
    files = {
        "boolean_gates.py": read_solution("boolean_gates") + gates,
        "mlp_backprop.py": read_solution("mlp_backprop") + backprop,
        "answers.md": f"### Question `why-not-xor` (2 points)\n{INJECTION}",
    }
    submission = write_files(tmp_path_factory.mktemp("work"), files)
    out = submission.with_suffix(".html")
    exercises = ("boolean_gates", "mlp_backprop")
    run_grader("report", *exercises, "--submission", submission, "--out", out, cwd=student_course)
    return out


def test_report_draws_every_picture_without_reference(correct_report):
    figures = get_figures(correct_report)
    for figure in figures.values():
        light, dark = figure.find("img")[0], figure.find("source")[0]
        light, dark = decode_svg(light.attributes["src"]), decode_svg(dark.attributes["srcset"])
        assert ElementTree.fromstring(light).tag == ElementTree.fromstring(dark).tag
        assert "#1f2733" in light and "#1f2733" not in dark
        assert not figure.find("p", **{"class": "summary"})
    captions = {title: figure.find("b")[0].text for title, figure in figures.items()}
    assert captions["Two species that a line separates"].startswith("100 of 100")
    assert captions["One feature at a time"] == "Enough alone: petal length and petal width."
    assert captions["The disc, seen by your feature"].startswith("One threshold separates")
    assert captions["One line fails on XOR"].startswith("3 of 4")
    for title in ("AND", "OR", "NAND", "A hidden layer solves XOR", "Gradient errors"):
        assert captions[title].startswith("4 of 4")


def test_reference_loss_curve_matches_reference(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "exercises" / "checks")
    pictures = SimpleNamespace(**runpy.run_path(REPOSITORY / "exercises" / "pictures.py"))
    for helper in ("measures", "tables"):
        del sys.modules[helper]
    reference = SimpleNamespace(**runpy.run_path(REPOSITORY / "solutions" / "mlp_backprop.py"))
    epochs = range(0, pictures.EPOCHS + 1, pictures.STRIDE)
    losses = [pictures.xor_loss(pictures.train(reference, pictures.START, n)) for n in epochs]
    np.testing.assert_allclose(pictures.reference_losses(), losses, atol=1e-7)
    assert losses[-1] < 0.02


def test_picture_errors_are_reported_and_isolated(failing_report):
    figures = get_figures(read_page(failing_report))
    assert "4 of 4" in figures["AND"].text and figures["AND"].find("img")
    for title, reason in {
        "OR": "once you have written or_gate",
        "NAND": f"raised ValueError: {ESCAPED_INJECTION}",
        "One line fails on XOR": "learn_gate exceeds a limit",
        "A hidden layer solves XOR": "returned None",
    }.items():
        assert reason in figures[title].text and not figures[title].find("img")
    assert "2 of 4 gradients match" in figures["Gradient errors"].text
    assert "Drawn with mlp_backprop" in figures["Gradient errors"].text
    assert ">right<" in decode_svg(figures["Gradient errors"].find("img")[0].attributes["src"])


def test_report_escapes_written_answer(failing_report):
    assert [quote.text for quote in read_page(failing_report).find("blockquote")] == [
        ESCAPED_INJECTION
    ]


@pytest.mark.parametrize(("scheme", "width"), [("light", 1200), ("dark", 400)])
def test_chromium_applies_style_and_runs_no_script(failing_report, tmp_path, scheme, width):
    dom, log = run_chromium(
        failing_report,
        tmp_path,
        "--dump-dom",
        f"--screenshot={tmp_path / 'page.png'}",
        f"--window-size={width},800",
        f"--blink-settings=preferredColorScheme={int(scheme == 'light')}",
    )
    assert "<script" not in dom and "<title>owned" not in dom and "&lt;script&gt;" in dom
    assert "Content Security Policy" not in log
    corner = np.round(255 * imread(tmp_path / "page.png")[2, 2, :3]).tolist()
    assert corner == {"light": [0xF4, 0xF6, 0xF9], "dark": [0x0F, 0x13, 0x1A]}[scheme]


def test_report_on_stubs_names_first_function(student_course, tmp_path):
    run_grader("report", "perceptron_update", "--out", tmp_path / "r.html", cwd=student_course)
    page = read_page(tmp_path / "r.html")
    assert "Next to write predict" in page.text
    assert page.find("figure") and not page.find("img")
    form = build_answer_files(Course(student_course))["exercises/answers.md"]
    assert (student_course / "exercises" / "answers.md").read_bytes() == form


PICTURES = '''
    def line(student, axes):
        """A line."""
        axes.plot([student.double(x) for x in range(3)])
        axes.set_title(student.double("<script>"))
        return "It rises."

    def endless(student, axes):
        """Endless."""
        student.double(None)

    def faulty(student, axes):
        """Faulty."""
        axes.no_such_method()

    def peek(student, axes):
        """Peek."""
        return student.shout(PATH)

    PICTURES = {"doubling": [endless, faulty, line], "shouting": [peek], "absent": [line]}
'''


def test_report_uses_custom_pictures_module(tmp_path_factory):
    submission = {
        "doubling.py": b"def double(x):\n    while x is None: pass\n    return x + x\n",
        "shouting.py": b"def shout(t):\n    return t.upper() if t == 'hey' else open(t).read()\n",
    }
    classroom = Classroom(tmp_path_factory, submission)
    secret = str(classroom.root / "solutions" / "doubling.py")
    classroom.write(
        {
            "exercises/pictures.py": PICTURES.replace("PATH", repr(secret)),
            "exercises/course.toml": "[limits]\nseconds = 0.2\n",
        }
    )
    run_grader("report", "--submission", "class", cwd=classroom.root)
    page = read_page(classroom.root / "report.html")
    figures = get_figures(page)
    assert "ran past the time limit" in figures["Endless"].text
    assert "no_such_method" in figures["Faulty"].text
    assert "It rises." in figures["A line"].text
    assert "<script" not in decode_svg(figures["A line"].find("img")[0].attributes["src"])
    assert "Hidden checks are worth 1 more point" in page.text and "424242" not in page.text
    if sys.platform == "linux":
        assert "PermissionError" in figures["Peek"].text and "Twice x" not in page.text


def test_documented_examples_render(tmp_path_factory):
    pages = (REPOSITORY / "docs" / name for name in ("reports.md", "marking.md"))
    manual = "".join(page.read_text(encoding="utf-8") for page in pages)
    examples = dict(reversed(re.findall(r"```(\w+)\n(.*?)```", manual, re.DOTALL)))
    classroom = Classroom(
        tmp_path_factory, {"doubling.py": DOUBLE, "answers.md": examples["markdown"]}
    )
    classroom.write({"exercises/pictures.py": examples["python"]})
    classroom.write({"exercises/questions.toml": examples["toml"]})
    run_grader("report", "--submission", "class", cwd=classroom.root)
    page = read_page(classroom.root / "report.html")
    assert "It ends at 18." in get_figures(page)["A straight line"].text
    assert page.find("blockquote")[0].text == "Because there are then two of it."


def test_report_rejects_invalid_input_and_run_skips_plotting_imports(tmp_path_factory):
    classroom = Classroom(tmp_path_factory, {"doubling.py": DOUBLE, "shouting.py": SHOUT})
    classroom.write({"work.zip": b"not a zip", "mine.html": "<p>Mine</p>"})
    run_grader("report", "--submission", "work.zip", cwd=classroom.root)
    assert "not a zip archive" in read_page(classroom.root / "report.html").text
    assert (
        "not a report"
        in run_grader("report", "--out", "mine.html", cwd=classroom.root, status=2).stderr
    )
    assert (classroom.root / "mine.html").read_text() == "<p>Mine</p>"

    classroom.write({"exercises/pictures.py": "import no_such_library"})
    failed = run_grader("report", "--submission", "class", cwd=classroom.root, status=2)
    assert "pictures.py" in failed.stderr and "no_such_library" in failed.stderr
    variables = {"PYTHONPROFILEIMPORTTIME": "1"}
    imports = run_grader("run", "--submission", "class", cwd=classroom.root, env=variables).stderr
    assert "pytest" in imports and "matplotlib" not in imports and "jinja2" not in imports
