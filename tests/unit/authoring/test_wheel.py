"""The wheel that the package makes of itself."""

import os
import subprocess
import sys
import zipfile

import pytest
from support import REPOSITORY

from grader.authoring.wheel import build_wheel


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    name, content = build_wheel()
    path = tmp_path_factory.mktemp("wheel") / name
    path.write_bytes(content)
    return path


def read_members(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_wheel_contains_package_and_student_files_only(wheel):
    files = read_members(wheel)
    assert "grader/cli/__init__.py" in files
    assert "grader/builtin/exercises/checks/test_mlp_backprop.py" in files
    assert not [name for name in files if "solutions/" in name or name.endswith(".pyc")]
    answers = {path.read_bytes() for path in (REPOSITORY / "solutions").glob("*.py")}
    assert answers
    assert not answers & set(files.values())


def test_wheel_installs_offline_and_rebuilds_identically(wheel, tmp_path):
    site = tmp_path / "site"
    install = ["pip", "install", "--no-index", "--no-deps", "--no-compile", "--target", site, wheel]
    subprocess.run([sys.executable, "-m", *install], check=True, capture_output=True)
    script = "import grader.authoring.wheel as w; n, c = w.build_wheel(); open(n, 'wb').write(c)"
    script += "; print(w.__file__)"
    process = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(site)},
        check=True,
        capture_output=True,
        text=True,
    )
    assert process.stdout.startswith(str(site))
    assert list(site.glob("*/grader*")), "the command is installed"
    assert (tmp_path / wheel.name).read_bytes() == wheel.read_bytes()
