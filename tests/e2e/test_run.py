"""`grader run` and `grader init` on the built-in course."""

import json
import shutil
import signal
import subprocess
import sys
import time

import msgspec
import psutil
import pytest
from support import REPOSITORY, run_grader, run_json, write_files

SOLUTIONS = REPOSITORY / "solutions"
GOLDEN = REPOSITORY / "tests" / "golden"


@pytest.fixture(scope="module")
def shared_course(tmp_path_factory):
    directory = tmp_path_factory.mktemp("shared_course") / "course"
    run_grader("init", directory)
    return directory


@pytest.fixture
def course(shared_course, tmp_path):
    return shutil.copytree(shared_course, tmp_path / "course")


def write_solution(course, exercise, old="", new=""):
    text = (SOLUTIONS / f"{exercise}.py").read_text("utf-8")
    assert old in text
    write_files(course, {f"exercises/{exercise}.py": text.replace(old, new)})


def test_stubs_have_status_todo_and_score_zero(shared_course):
    result = run_json(shared_course)
    assert (result["format"], result["score"], result["max_score"]) == (1, 0, 100)
    assert {check["status"] for check in result["checks"]} == {"todo"}
    assert result["notes"] == result["attention"] == []
    assert not list(shared_course.rglob("solutions"))


def test_reference_gets_full_score_in_student_copy(course):
    for path in SOLUTIONS.glob("*.py"):
        write_solution(course, path.stem)
    report = run_grader("run", "--fail-under", 100, cwd=course / "exercises").stdout
    assert "100/100" in report and "All checks pass" in report


@pytest.mark.parametrize(
    ("name", "exercise", "old", "new"),
    [
        ("known_mistake", "perceptron_update", "bias + nudge", "bias + label"),
        ("exception", "perceptron_update", "X.shape[1]", "X.shape[2]"),
    ],
)
def test_report_matches_golden_file(course, name, exercise, old, new):
    write_solution(course, exercise, old, new)
    report = run_grader("run", exercise, cwd=course).stdout
    assert report == (GOLDEN / f"{name}.txt").read_text("utf-8")


def test_selection_is_deterministic_and_fail_under_sets_exit_status(course):
    write_solution(course, "perceptron_update", "sum(right) / len(right)", "sum(right)")
    command = ("run", "accuracy", "perceptron_update.predict", "--json")
    first = run_grader(*command, "--fail-under", 100, cwd=course, status=1).stdout
    assert first == run_grader(*command, "--fail-under", 10, cwd=course).stdout
    assert {check["function"] for check in json.loads(first)["checks"]} == {"accuracy", "predict"}


def test_invalid_arguments_exit_with_2_and_preserve_files(course, tmp_path):
    assert "Did you mean accuracy?" in run_grader("run", "acuracy", cwd=course, status=2).stderr
    assert "No course in or above" in run_grader("run", cwd=tmp_path, status=2).stderr
    assert "No such option" in run_grader("run", "--nope", cwd=course, status=2).stderr
    write_files(course, {"exercises/autodiff.py": "# mine"})
    assert "Nothing was changed" in run_grader("init", course, status=2).stderr
    assert (course / "exercises/autodiff.py").read_text() == "# mine"


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"\x83junk", "is damaged"), (msgspec.msgpack.encode({"format": 2}), "Upgrade grader")],
)
def test_unreadable_cases_file_exits_with_2(course, content, message):
    write_files(course, {"exercises/cases/autodiff.cases": content})
    assert message in run_grader("run", cwd=course, status=2).stderr


def run_python(code, course):
    script = f"import sys\nfrom grader.cli import main\n{code}"
    process = subprocess.run(
        [sys.executable, "-c", script], cwd=course, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


def test_run_does_not_import_slow_libraries(shared_course):
    code = "import atexit\natexit.register(lambda: print(*sys.modules))\nsys.argv[1:] = {}\nmain()"
    loaded = set(run_python(code.format(["run", "mlp_backprop"]), shared_course).split())
    assert "pytest" in loaded
    assert not loaded & {"sklearn", "matplotlib", "IPython", "nbformat", "pandas", "jinja2"}
    assert not {"numpy", "pytest"} & set(run_python(code.format(["--help"]), shared_course).split())
    worker = run_python("import grader.worker.main\nprint(*sys.modules)", shared_course).split()
    assert not {"pytest", "hypothesis", "grader.testing"} & set(worker)


def test_spawned_and_forked_workers_give_same_result(course):
    write_solution(
        course, "perceptron_update", "    right = [", "    __import__('os')._exit(1)\n    right = ["
    )
    code = "from grader.sandbox import fork_server\nfork_server.CAN_FORK = False\n"
    spawned = run_python(
        f"{code}sys.argv[1:] = ['run', 'perceptron_update', '--json']\nmain()", course
    )
    assert json.loads(spawned) == run_json(course, "perceptron_update")
    assert 0 < json.loads(spawned)["score"] < json.loads(spawned)["max_score"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("no_colour", "is_coloured"), [("", True), ("1", False)])
def test_terminal_output_respects_no_color(shared_course, no_colour, is_coloured):
    code = (
        f"import os, pty\nos.environ.update(NO_COLOR={no_colour!r}, TERM='xterm', PYTHONUTF8='1')\n"
        "pty.spawn([sys.executable, '-m', 'grader', 'run', 'predict'], stdin_read=lambda _: b'')"
    )
    report = run_python(code, shared_course)
    assert "to do" in report
    assert ("\x1b[" in report) == is_coloured


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_interrupt_exits_with_130(course):
    write_solution(
        course, "perceptron_update", "    right = [", "    while True: pass\n    right = ["
    )
    write_files(course, {"exercises/course.toml": "[limits]\nseconds = 60"})
    # A background job inherits SIGINT as ignored.
    code = "import signal; signal.signal(2, signal.default_int_handler)\n"
    command = [
        sys.executable,
        "-c",
        f"{code}from grader.cli import main; main()",
        "run",
        "accuracy",
    ]
    with psutil.Popen(command, cwd=course, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not process.children():
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130


def test_junit_option_overwrites_only_junit_files(course):
    write_solution(course, "perceptron_update")
    source_path = course / "exercises" / "perceptron_update.py"
    before = source_path.read_bytes()
    assert "not JUnit XML" in run_grader("run", "--junit", source_path, cwd=course, status=2).stderr
    assert source_path.read_bytes() == before
    for function in ("predict", "accuracy"):
        run_grader("run", function, "--junit", "junit.xml", cwd=course)
        assert f"test_{function}" in (course / "junit.xml").read_text()
