"""What releases, bundles, wheels and course snapshots contain, and what they never contain."""

import io
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest
from host_support import CORRECT, COURSE, read_tree
from live_support import make_notebook
from support import REPOSITORY, run_grader, write_files

from grader.authoring.distribution import (
    collect_grading_files,
    collect_student_files,
    list_package_files,
)
from grader.errors import GraderError
from grader.model.course import Course
from grader.util.archives import build_zip

SECRET = "Ann Ashby"
SUBMISSION = f"# {SECRET}\n{CORRECT}"
RECOGNISED_FILES = {
    "ann/doubling.py": SUBMISSION,
    "attempt 2.py": SUBMISSION,
    "doubling.py.txt": SUBMISSION,
    "hw (1).ipynb": make_notebook(SUBMISSION),
    "submissions.zip": build_zip({"ann/doubling.py": SUBMISSION.encode()}),
    "greeting.txt.bak": SECRET,
    "answers.md": SECRET,
    "final.csv": f"\ufeffstudent,name,score,max_score,status\nann,{SECRET},1,4,graded",
    "upload.csv": f'Student,ID,SIS User ID,HW1\n"{SECRET}",1,2,3',
    "upload.xls": f'"Last Name"\t"First Name"\t"Username"\t"Student ID"\n{SECRET}'.encode("utf-16"),
}
USED_FILES = {
    "exercises/course.toml": "support = ['toolkit', 'examples/doubling.py']",
    "exercises/toolkit/__init__.py": "",
    "exercises/toolkit/table.csv": "1,2",
    "exercises/examples/doubling.py": "# Named like a submission, but listed explicitly.",
    "exercises/checks/conftest.py": "from limits.values import LARGEST",
    "exercises/checks/limits/__init__.py": "",
    "exercises/checks/limits/values.py": """
        from pathlib import Path
        LARGEST = int((Path(__file__).parent.parent / "largest.txt").read_text())
        """,
    "exercises/checks/largest.txt": "9",
    "exercises/data/texts/unnamed.txt": "Students list this directory.",
    "exercises/lessons/doubling.md": "# Doubling\n\n![A plot](images/plot.png)",
    "exercises/lessons/images/plot.png": b"PNG",
    "exercises/hints/doubling.toml": 'double = ["Add."]',
}


def list_stray_files(*directories):
    files = RECOGNISED_FILES | {"roster.csv": SECRET, "notes.py": f"# {SECRET}"}
    return {f"{path}/{name}": content for path in directories for name, content in files.items()}


def read_nested(files):
    """Return `files` and the members of the zip files and wheels among them."""
    members = dict(files)
    for name, content in files.items():
        if name.endswith((".zip", ".whl")):
            archive = zipfile.ZipFile(io.BytesIO(content))
            members |= read_nested({f"{name}/{n}": archive.read(n) for n in archive.namelist()})
    return members


def find_leaks(files):
    secrets = (SECRET.encode(), SECRET.encode("utf-16-le"))
    return [name for name, data in read_nested(files).items() if any(s in data for s in secrets)]


@pytest.fixture(scope="module")
def graded_course(tmp_path_factory):
    """A course with grades, submissions and backups everywhere but in support directories."""
    root = write_files(tmp_path_factory.mktemp("course"), COURSE | USED_FILES)
    run_grader("build", cwd=root)
    write_files(root, {f"class/{SECRET}/doubling.py": SUBMISSION})
    run_grader("grade", "class", "--out", root / "grades", cwd=root)
    directories = [f"exercises/{name}" for name in ("", "checks", "cases", "hints", "lessons")]
    for directory in (*directories, "solutions/checks"):
        shutil.copytree(root / "grades", root / directory / "grades")
    write_files(root, list_stray_files(*directories, "solutions/checks"))
    return write_files(root, {"exercises/doubling.py": SUBMISSION})


def test_release_includes_used_files_and_lists_the_others(graded_course, tmp_path):
    root = shutil.copytree(graded_course, tmp_path / "course")
    run_grader("reset", "doubling", cwd=root)  # Verification refuses a filled-in stub.
    output = run_grader("release", tmp_path / "release", cwd=root).stdout
    files = read_tree(tmp_path / "release")
    assert find_leaks(files) == []
    assert set(USED_FILES) < set(files)
    assert files[".python-version"] == b"3.15\n"
    excluded = {line.strip() for line in output.splitlines()}
    assert {"exercises/grades/", "exercises/checks/roster.csv", "exercises/notes.py"} < excluded


@pytest.mark.parametrize("host", ["gradescope", "prairielearn", "classroom50"])
def test_bundle_excludes_stray_files(graded_course, tmp_path, host):
    name = "bundle.zip" if host == "gradescope" else "bundle"
    output = run_grader("bundle", host, "--out", tmp_path / name, cwd=graded_course).stdout
    assert find_leaks(read_tree(tmp_path)) == []
    assert "exercises/grades/" in output


def test_course_snapshot_excludes_stray_files(graded_course):
    files = collect_grading_files(Course(graded_course), ["doubling"])
    assert find_leaks(files) == []
    assert {*USED_FILES, "solutions/checks/test_doubling.py"} < set(files)


@pytest.mark.parametrize("name", [*RECOGNISED_FILES, "grades", "link"])
@pytest.mark.parametrize("support", ["data", "toolkit"])
def test_private_data_in_support_directory_is_refused(graded_course, tmp_path, support, name):
    course = Course(shutil.copytree(graded_course, tmp_path / "course"))
    directory = course.exercises_dir / support
    if name == "grades":
        shutil.copytree(course.root / "grades", directory / name)
    elif name == "link":
        (directory / name).symlink_to(course.get_solution_path("doubling"))
    else:
        write_files(directory, {name: RECOGNISED_FILES[name]})
    with pytest.raises(GraderError) as error:
        collect_student_files(course)
    assert str(directory / name) in str(error.value)


def test_wheels_and_sdist_exclude_stray_files_and_filled_in_stubs(tmp_path):
    checkout = tmp_path / "checkout"
    for name in ("grader", "exercises"):
        shutil.copytree(REPOSITORY / name, checkout / name)
    for name in ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY / name, checkout)
    directories = ("exercises", "exercises/checks", "exercises/data", "grader/grades")
    write_files(checkout, list_stray_files(*directories) | {"exercises/autodiff.py": SUBMISSION})
    # As in pip's build environment, the grader's other dependencies cannot be imported.
    hook = "import sys, hatchling.build as hatch; "
    hook += "sys.modules.update(dict.fromkeys('click hypothesis jinja2 numpy pytest'.split())); "
    hook += "hatch.build_wheel('dist'); hatch.build_sdist('dist')"
    own = "from grader.authoring.wheel import build_wheel as b; open('own.whl', 'wb').write(b()[1])"
    for script in (hook, own):
        subprocess.run([sys.executable, "-c", script], cwd=checkout, check=True)
    wheels = [*checkout.glob("dist/*.whl"), checkout / "own.whl"]
    built, own_copy = (read_nested({".whl": wheel.read_bytes()}) for wheel in wheels)
    with tarfile.open(next(checkout.glob("dist/*.tar.gz"))) as archive:
        sdist = {member.name: archive.extractfile(member).read() for member in archive}
    assert find_leaks(built | own_copy | sdist) == []
    package = {name: data for name, data in built.items() if name.startswith(".whl/grader/")}
    assert package == {n: data for n, data in own_copy.items() if n.startswith(".whl/grader/")}
    assert ".whl/grader/builtin/exercises/data/iris.csv" in package


@pytest.mark.skipif(not (REPOSITORY / ".git").exists(), reason="Needs a git checkout.")
def test_package_list_covers_every_tracked_file():
    tracked = subprocess.check_output(["git", "ls-files", "grader"], cwd=REPOSITORY, text=True)
    listed = {path.relative_to(REPOSITORY).as_posix() for path in list_package_files()}
    assert set(tracked.split()) <= listed
