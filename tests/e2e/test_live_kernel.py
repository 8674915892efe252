"""`check` in a real kernel, started as Jupyter would on the released notebook."""

import contextlib
import re
import subprocess
import sys

import psutil
import pytest
from host_support import read_tree
from kernel_support import Kernel, read_code_cells
from live_support import (
    DOUBLE,
    QUADRUPLE,
    TALLY,
    WRONG_DOUBLE,
    copy_student_course,
    make_notebook,
    replace_cells,
)
from support import run_grader, write_files

from grader.util.archives import build_zip


@pytest.fixture(scope="module")
def shared_kernel(tmp_path_factory):
    with contextlib.closing(Kernel(copy_student_course(tmp_path_factory))) as kernel:
        yield kernel


@pytest.fixture
def kernel(shared_kernel, tmp_path_factory):
    """With the files as they were released, and only the set-up cell run."""
    original = copy_student_course(tmp_path_factory)
    for name in ("course.ipynb", "exercises/doubling.py"):
        (shared_kernel.directory / name).write_bytes((original / name).read_bytes())
    setup_cell = read_code_cells((original / "course.ipynb").read_bytes())[0]
    assert shared_kernel.run("%reset -f", setup_cell) == {}
    return shared_kernel


def test_running_all_cells_agrees_with_grader_run(kernel):
    path = kernel.directory / "course.ipynb"
    replace_cells(path, double=WRONG_DOUBLE, quadruple=QUADRUPLE, Tally=TALLY)
    for cell in read_code_cells(path.read_bytes()):
        assert "error" not in kernel.run(cell)
    # They differ from the suspect line on, because a kernel numbers its cells by execution.
    live, saved = kernel.get_text("check()"), run_grader("run", cwd=kernel.directory).stdout
    assert live.partition("look at")[:2] == saved.partition("look at")[:2]
    assert re.search(r"look at +In \[\d+\], line 2", live)
    assert "Fix double first" in kernel.get_text("check(Tally)")


def test_check_grades_latest_definition(kernel):
    assert "0/1" in kernel.get_text(WRONG_DOUBLE, "check('double')")
    assert "1/1" in kernel.get_text(f"%%time\n{DOUBLE}", "check(double)")
    assert "1/1" in kernel.get_text("check()")
    assert "2/2" in kernel.get_text(f"{QUADRUPLE}check('doubling')")


def test_check_imports_no_grading_modules_into_kernel(kernel):
    output = kernel.get_text(DOUBLE, "check(double)", "import sys; ' '.join(sys.modules)")
    modules = output.replace("'", " ").split()
    assert "grader.student.kernel" in modules
    assert not [m for m in modules if re.match(r"pytest|hypothesis|grader\.(grading|worker)", m)]


def test_long_history_retains_required_cells(kernel):
    filler = [f"print({number})" for number in range(15)]
    kernel.run("FACTORS = []", "def fill():\n    FACTORS.append(2)", *filler, "fill()", *filler)
    kernel.run("check()")
    assert "1/1" in kernel.get_text("def double(x):\n    return FACTORS[0] * x", "check(double)")


def test_check_reports_stale_state(kernel):
    uses_factor = "def double(x):\n    return FACTOR * x"
    assert "for `grader run`, double is still to do" in kernel.get_text(
        "FACTOR = 2", uses_factor, "check(double)"
    )
    replace_cells(
        kernel.directory / "course.ipynb", double=uses_factor
    )  # The constant's cell is gone.
    output = kernel.run("check(double)")
    assert "1/1" in output["text/plain"]
    assert all("The reason is stale state" in get_text for get_text in output.values())
    replace_cells(kernel.directory / "course.ipynb", double=f"{uses_factor}\nFACTOR = 1 + 1")
    assert "stale" not in kernel.get_text("check(double)")


def test_check_compares_with_notebook_saved_outside_course(kernel, tmp_path):
    path = write_files(tmp_path, {"mine.ipynb": make_notebook(DOUBLE)}) / "mine.ipynb"
    assert "stale" not in kernel.get_text(f"__session__ = {str(path)!r}", DOUBLE, "check(double)")
    assert "stale state" in kernel.get_text(WRONG_DOUBLE, "check(double)")


def test_notebook_stub_does_not_shadow_implemented_module(kernel):
    write_files(kernel.directory, {"exercises/doubling.py": DOUBLE})
    get_text = kernel.get_text("def double(x):\n    raise NotImplementedError", "check(double)")
    assert "1/1" in get_text
    assert "doubling.py was checked" in get_text


def test_infinite_loop_times_out(kernel):
    assert "time limit" in kernel.get_text("def double(x):\n    while True: pass", "check(double)")
    assert "1/1" in kernel.get_text(DOUBLE, "check(double)")


def test_check_escapes_student_text(kernel):
    output = kernel.run("def double(x):\n    raise ValueError('<script>\\x1b[2J')", "check(double)")
    assert "&lt;script&gt;\\x1b[2J" in output["text/html"]
    assert "<script>" not in output["text/html"]
    assert "\x1b" not in output["text/plain"]


def test_invalid_target_shows_error_without_traceback(kernel):
    assert kernel.run("check('duoble')")["error"] == [
        "Error: There is no exercise or function called 'duoble'. Did you mean double?"
    ]
    (line,) = kernel.run(DOUBLE, "old = double", DOUBLE, "check(old)")["error"]
    assert "not its latest version" in line


def test_setup_extracts_release_and_server_exits_with_kernel(tmp_path_factory, tmp_path):
    release = {
        f"release/{n}": c for n, c in read_tree(copy_student_course(tmp_path_factory)).items()
    }
    write_files(tmp_path, {"release.zip": build_zip(release)})
    with contextlib.closing(Kernel(tmp_path)) as kernel:
        setup_cell = read_code_cells(release["release/course.ipynb"])[0]
        assert "1/1" in kernel.get_text(setup_cell, setup_cell, DOUBLE, "check(double)")
        process = psutil.Process(kernel.manager.provisioner.pid)
        children = process.children(recursive=True)
        assert len(children) >= 2
        process.kill()
        _, alive = psutil.wait_procs(children, timeout=5)
        assert [p for p in alive if p.status() != psutil.STATUS_ZOMBIE] == []


def test_check_outside_notebook_suggests_grader_run():
    command = [sys.executable, "-c", "from grader import check; check()"]
    assert "use `grader run`" in subprocess.run(command, capture_output=True, text=True).stderr


def test_debug_stops_in_the_kernels_function(kernel):
    kernel.run("from grader import debug", "def double(x):\n    wrong = x + 3\n    return wrong")
    commands, messages = iter(["n", "n", "p f'difference {wrong - x}'", "c"]), []
    kernel.client.execute_interactive(
        "debug(double)",
        allow_stdin=True,
        stdin_hook=lambda _: kernel.client.input(next(commands)),
        output_hook=messages.append,
        timeout=120,
    )
    output = "".join(message["content"].get("text", "") for message in messages)
    assert "difference 3" in output and "expected:" in output
