"""The package as it is installed away from the checkout."""

import os
import site
import subprocess
import sys
import tarfile
import venv
import zipfile
from pathlib import Path

import pytest
from support import ENVIRONMENT, REPOSITORY, write_files


def run_command(*command, cwd):
    process = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dist")
    run_command(
        sys.executable, "-m", "build", "--no-isolation", "--outdir", directory, cwd=REPOSITORY
    )
    return next(directory.glob("*.whl")), next(directory.glob("*.tar.gz"))


def test_wheel_and_sdist_exclude_instructor_files(dist):
    with zipfile.ZipFile(dist[0]) as wheel, tarfile.open(dist[1]) as sdist:
        for names in (wheel.namelist(), sdist.getnames()):
            assert any(name.endswith("exercises/cases/autodiff.cases") for name in names)
            parts = {part for name in names for part in name.split("/")}
            assert not parts & {"solutions", "tests", "examples", "benchmarks"}


def test_init_then_run_from_an_installed_wheel(dist, tmp_path):
    environment = tmp_path / "venv"
    venv.create(environment, symlinks=os.name == "posix")
    scripts = environment / ("bin" if os.name == "posix" else "Scripts")
    pip = (sys.executable, "-m", "pip", "--python", scripts / "python")
    run_command(*pip, "install", "--no-deps", "--no-index", dist[0], cwd=tmp_path)
    # Borrows the dependencies, but not the checkout: paths in a .pth file are not searched further.
    packages = next(environment.rglob("site-packages"))
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    location = run_command(
        scripts / "python", "-c", "import grader; print(grader.__file__)", cwd=tmp_path
    )
    assert Path(location.strip()).is_relative_to(environment)

    run_command(scripts / "grader", "init", "course", cwd=tmp_path)
    assert "0/100" in run_command(scripts / "grader", "run", cwd=tmp_path / "course")
    solution = (REPOSITORY / "solutions" / "mlp_backprop.py").read_bytes()
    write_files(tmp_path / "course", {"exercises/mlp_backprop.py": solution})
    assert "100%" in run_command(scripts / "grader", "run", "mlp_backprop", cwd=tmp_path / "course")
    assert not list(tmp_path.rglob("solutions"))
