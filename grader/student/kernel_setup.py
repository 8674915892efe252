"""Installs the grader for a notebook kernel. The set-up cell runs this from the release's wheel.

This module runs in kernels as old as Python 3.10, and imports only the standard library.
"""

import __future__

import hashlib
import importlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import types
import zipfile
from pathlib import Path

# The grader depends on these, so a course may use them without listing them.
_IMPLICIT_REQUIREMENTS = ("matplotlib", "numpy", "scikit-learn")
# A hosted kernel sets these for its own Python.
_KERNEL_VARIABLES = re.compile(r"PYTHON(PATH|HOME)|UV_(SYSTEM_PYTHON|(BUILD_)?CONSTRAINT)")
_PIP_INSTALL = (sys.executable, "-m", "pip", "install", "--quiet")


def install_grader(wheel: Path, python_version: str | None) -> None:
    """Make `from grader import check` work in this kernel.

    Args:
        wheel: The grader's wheel, in the `vendor/` directory of a release.
        python_version: The version of a separate environment to create for the grader, or None
            to install it into the kernel's own.
    """
    course_directory = wheel.parent.parent
    if python_version is None:
        print("Installing grader...")
        _run_installer(course_directory, *_PIP_INSTALL, "-r", "requirements.txt")
    else:
        python = _create_environment(wheel, python_version)
        client = sys.modules.get("grader")
        if getattr(client, "server_python", None) != python:
            client = sys.modules["grader"] = types.ModuleType("grader")
            with zipfile.ZipFile(wheel) as archive:
                exec(archive.read("grader/student/kernel.py"), vars(client))
            vars(client)["server_python"] = python
        # Stubs rely on deferred annotations, as in `def add(self, other: Scalar)` in class Scalar.
        shell = sys.modules["IPython"].get_ipython()
        shell.compile.flags |= __future__.annotations.compiler_flag
    importlib.invalidate_caches()


def _create_environment(wheel: Path, python_version: str) -> str:
    """Install the release's requirements under `.grader/`, once. Return the interpreter's path."""
    course_directory = wheel.parent.parent
    prefix = course_directory / ".grader" / "kernel"
    venv, marker = prefix / "venv", prefix / "installed"
    python = venv / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    requirements = (course_directory / "requirements.txt").read_bytes()
    digest = hashlib.sha256(wheel.read_bytes() + requirements + sys.prefix.encode()).hexdigest()
    if python.exists() and marker.exists() and marker.read_text() == digest:
        return str(python)
    print(f"Installing grader with Python {python_version}. This can take a minute...")
    marker.unlink(missing_ok=True)
    uv = _install_uv(course_directory, prefix / "uv")
    uv_venv = (uv, "venv", "--quiet", "--clear", "--no-project")
    uv_install = (uv, "pip", "install", "--quiet", "--compile-bytecode", "--python")
    _run_installer(course_directory, *uv_venv, "--python", python_version, venv)
    _run_installer(course_directory, *uv_install, venv, "-r", "requirements.txt")
    # The student's cells also run in this kernel, so it needs the course's libraries too.
    lines = [line for line in requirements.decode().splitlines() if wheel.name not in line]
    kernel_requirements = course_directory / ".grader-kernel-requirements.txt"
    kernel_requirements.write_text("\n".join([*lines, *_IMPLICIT_REQUIREMENTS]), "utf-8")
    install = _PIP_INSTALL if importlib.util.find_spec("pip") else (*uv_install, sys.executable)
    try:
        _run_installer(course_directory, *install, "-r", kernel_requirements)
    except RuntimeError as error:
        print(f"`check` works, but your cells may lack the course's libraries. {error}")
    finally:
        kernel_requirements.unlink()
    marker.write_text(digest)
    return str(python)


def _install_uv(course_directory: Path, target: Path) -> str:
    """Return the path of uv. A preinstalled one may be too old to know the Python version."""
    if not importlib.util.find_spec("pip") and (uv := shutil.which("uv")):
        return uv
    _run_installer(course_directory, *_PIP_INSTALL, "--upgrade", "--target", target, "uv")
    return str(target / "bin" / "uv")


def _run_installer(course_directory: Path, *command: str | Path) -> None:
    environment = {k: v for k, v in os.environ.items() if not _KERNEL_VARIABLES.fullmatch(k)}
    process = subprocess.run(
        command, cwd=course_directory, env=environment, capture_output=True, errors="replace"
    )
    if process.returncode:
        raise RuntimeError(
            f"`{' '.join(map(str, command))}` failed. Check the network connection, then run "
            f"this cell again.\n{process.stderr}"
        )
