"""Releases and bundles on hosts with an older Python. These tests install from the index."""

import contextlib
import json
import shutil
import subprocess
import sys

import pytest
from host_support import CLASSROOM50_VARIABLES, CORRECT, build_small_course, find_old_python
from kernel_support import Kernel, read_code_cells
from support import ENVIRONMENT, REPOSITORY, run_grader, write_files

from grader.authoring.release import write_release
from grader.model.course import get_builtin_course

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The hosts run Linux.")


@pytest.fixture(scope="module")
def old_python(tmp_path_factory):
    """An older Python with the IPython of Colab, and without the grader or numpy."""
    venv = tmp_path_factory.mktemp("old-python")
    subprocess.run([find_old_python(), "-m", "venv", venv], check=True)
    install = ["pip", "install", "--quiet", "--no-compile", "ipykernel", "ipython==7.34.0"]
    subprocess.run([venv / "bin/python", "-m", *install], check=True)
    return venv / "bin/python"


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return build_small_course(tmp_path_factory.mktemp("course"))


def run_host_script(*command, cwd, **variables):
    environment = ENVIRONMENT | variables
    process = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr


def test_released_notebook_runs_in_old_kernel(old_python, tmp_path):
    write_release(get_builtin_course(), tmp_path / "release.zip", {})
    shutil.unpack_archive(tmp_path / "release.zip", tmp_path / "unpacked")
    setup_cell, *cells = read_code_cells((tmp_path / "unpacked/release/course.ipynb").read_bytes())
    shutil.rmtree(tmp_path / "unpacked")
    solution = (REPOSITORY / "solutions/perceptron_update.py").read_text("utf-8")
    with contextlib.closing(Kernel(tmp_path, old_python)) as kernel:
        assert kernel.get_text("import sys; sys.version_info < (3, 15)") == "True"
        assert list(kernel.run(setup_cell)) == ["stdout"]
        for cell in cells:
            if not cell.startswith("check("):
                assert "error" not in kernel.run(cell), cell
        assert "0/12" in kernel.get_text("check('perceptron_update')")
        assert "12/12" in kernel.get_text(solution, "check('perceptron_update')")
        assert "100%" in kernel.get_text("import grader", "grader.check(predict)")
        assert len(kernel.run("check('absent')")["error"]) == 1
    with contextlib.closing(Kernel(tmp_path, old_python)) as kernel:
        assert kernel.run(setup_cell) == {}, "The environment is reused after a restart."
        assert "100%" in kernel.get_text(solution, "check(predict)")


def test_gradescope_setup_installs_python_and_grades(old_python, course, tmp_path):
    run_grader("bundle", "gradescope", "--out", tmp_path / "bundle.zip", cwd=course)
    shutil.unpack_archive(tmp_path / "bundle.zip", tmp_path / "source")
    shutil.copy(tmp_path / "source/run_autograder", tmp_path)
    metadata = {"created_at": "2019-01-01T00:00:00Z", "assignment": {}}
    files = {"submission/doubling.py": CORRECT, "submission_metadata.json": json.dumps(metadata)}
    write_files(tmp_path, files)
    variables = {"GRADER_PREFIX": str(tmp_path / "opt")}
    variables["PATH"] = f"{old_python.parent}:{ENVIRONMENT['PATH']}"
    for script in ("source/setup.sh", "run_autograder"):
        run_host_script("bash", tmp_path / script, cwd=tmp_path, **variables)
    assert json.loads((tmp_path / "results/results.json").read_bytes())["score"] == 4


def test_classroom50_script_installs_python_and_grades(old_python, course, tmp_path):
    run_grader("bundle", "classroom50", "--out", tmp_path / "bundle", cwd=course)
    checkout = write_files(
        tmp_path / "checkout", {"doubling.py": CORRECT, ".python-version": "3.9"}
    )
    script = tmp_path / "bundle/autograder.py"
    run_host_script(old_python, script, cwd=checkout, **CLASSROOM50_VARIABLES)
    assert json.loads((checkout / "result.json").read_bytes())["score"] == 3
