"""Bundles, unpacked and run in the layout that each host documents."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from host_support import CLASSROOM50_VARIABLES, CORRECT, INCORRECT, build_small_course, read_tree
from support import (
    ENVIRONMENT,
    REPOSITORY,
    get_unprivileged_prefix,
    hide_library,
    run_grader,
    write_files,
)

from grader.integrations.bundle import restrict_to_owner

SEED = "a-seed-that-is-never-distributed"
NO_SEED = {"GRADER_SEED": "", "CI": "true"}
ON_TIME = {
    "created_at": "2026-03-01T22:59:00.365935-07:00",
    "assignment": {"due_date": "2026-03-01T23:00:00.000000-07:00", "total_points": "4.0"},
    "users": [{"email": "student@example.com", "id": 1, "name": "Jane Doe"}],
}
LATE = {**ON_TIME, "created_at": "2026-03-03T07:00:00.000000+00:00"}
EXTENDED = {**LATE, "users": [{"assignment": {"due_date": "2026-03-04T23:00:00.000000-07:00"}}]}

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="The host runs Linux.")


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    """The course's directory, with a bundle for each host in it."""
    course = build_small_course(tmp_path_factory.mktemp("bundles"))
    write_files(course, {"requirements.txt": "pandas\n", "solutions/private/seed": SEED})
    write_files(course, {"exercises/doubling.py": CORRECT})  # The instructor tried the exercise.
    for host in ("gradescope", "prairielearn", "classroom50"):
        run_grader("bundle", host, cwd=course, env={"GRADER_SEED": SEED})
    return course


@pytest.fixture
def gradescope(bundles, tmp_path):
    """Runs the bundle's own script on a submission, with this Python in place of setup.sh's."""
    root, prefix = tmp_path / "autograder", tmp_path / "opt"
    shutil.unpack_archive(bundles / "gradescope.zip", root / "source")
    script = Path(shutil.copy(root / "source" / "run_autograder", root))
    script.chmod(0o755)
    prefix.mkdir()
    (prefix / "venv").symlink_to(sys.prefix)

    def run(files, metadata=ON_TIME, status=0):
        (root / "submission").mkdir(exist_ok=True)
        write_files(root / "submission", files)
        write_files(root, {"submission_metadata.json": json.dumps(metadata)})
        environment = {**ENVIRONMENT, **NO_SEED, "GRADER_PREFIX": str(prefix)}
        process = subprocess.run(
            [script], cwd=root, env=environment, capture_output=True, text=True
        )
        assert process.returncode == status, process.stderr
        results = root / "results" / "results.json"
        return json.loads(results.read_bytes()) if results.exists() else None, process

    run.root = root
    return run


def test_gradescope_bundle_is_complete_and_excludes_seed(bundles):
    with zipfile.ZipFile(bundles / "gradescope.zip") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
        assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111 == 0o111
    wheel, *others = files["requirements.txt"].decode().split()
    assert (wheel.removeprefix("./") in files, others) == (True, ["pandas"])
    assert {"setup.sh", "constraints.txt"} < set(files)
    assert {name for name in files if name.startswith("solutions/")} == {
        "solutions/checks/test_doubling.py",
        "solutions/doubling.py",
        "solutions/private/doubling.cases",
    }
    assert SEED.encode() not in b"".join(files.values())


@linux_only
@pytest.mark.parametrize(("metadata", "score"), [(ON_TIME, 4), (LATE, 3.2), (EXTENDED, 4)])
def test_gradescope_computes_late_penalty_from_metadata(gradescope, metadata, score):
    results, _ = gradescope({"doubling.py": CORRECT}, metadata)
    assert results["score"] == score
    assert [test["status"] for test in results["tests"]] == ["passed"] * 3
    assert ("2 days late" in results["output"]) == (metadata is LATE)


@linux_only
def test_gradescope_shows_private_values_to_staff_only(gradescope):
    results, process = gradescope({"doubling.py": INCORRECT})
    assert (results["score"], results["stdout_visibility"]) == (1, "hidden")
    assert "7341" in process.stdout
    assert "7341" not in json.dumps(results)


@linux_only
@pytest.mark.parametrize(
    ("name", "content"),
    [("doubling.py", "def double(:"), ("work.zip", b"PK\x03\x04cut"), ("essay.pdf", b"%PDF")],
)
def test_gradescope_reports_cause_of_invalid_submission(gradescope, name, content):
    results, _ = gradescope({name: content})
    assert results["score"] == 0
    assert sum(test["max_score"] for test in results["tests"]) == 4
    assert name in json.dumps(results)


@linux_only
def test_gradescope_internal_error_writes_no_results(gradescope):
    write_files(gradescope.root, {"results/results.json": '{"score": 0}'})
    write_files(gradescope.root, {"source/solutions/private/doubling.cases": b"damaged"})
    results, process = gradescope({"doubling.py": CORRECT}, status=2)
    assert results is None
    assert "doubling" in process.stderr


@linux_only
def test_gradescope_denies_access_to_answers_and_results(gradescope):
    source = f"""
        def greeting():
            for path, mode in [
                ({str(gradescope.root / "source/solutions/private/doubling.cases")!r}, "rb"),
                ({str(gradescope.root / "results/mine.json")!r}, "w"),
            ]:
                try:
                    open(path, mode)
                    return "hello"
                except PermissionError:
                    pass

        def double(number):
            return 2 * number
        """
    results, _ = gradescope({"doubling.py": source})
    assert results["score"] == 3
    assert os.listdir(gradescope.root / "results") == ["results.json"]


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="Only root changes user.")
def test_restrict_to_owner_restores_mode(tmp_path):
    tmp_path.chmod(0o777)
    with restrict_to_owner([tmp_path]):
        assert tmp_path.stat().st_mode & 0o777 == 0o700
    assert tmp_path.stat().st_mode & 0o777 == 0o777


def run_prairielearn(bundles, root, files):
    shutil.copytree(bundles / "prairielearn" / "tests", root / "tests")
    write_files(root, files)
    run_grader("host", "prairielearn", "--root", root, env=NO_SEED)
    return json.loads((root / "results" / "results.json").read_bytes())


@linux_only
def test_prairielearn_score_is_fraction(bundles, tmp_path):
    results = run_prairielearn(bundles, tmp_path, {"student/doubling.py": INCORRECT})
    assert (results["gradable"], results["score"]) == (True, 0.25)
    assert sorted(test["max_points"] for test in results["tests"]) == [1, 1, 2]


@linux_only
@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"student/work.zip": b"PK\x03\x04cut"}, "work.zip"),
        ({"student/doubling.py": CORRECT, "tests/bundle.json": '{"format": 99}'}, "no fault"),
        ({"student/doubling.py": CORRECT, "tests/exercises/course.toml": "["}, "no fault"),
        ({}, "no fault"),
    ],
)
def test_prairielearn_reports_ungradable_with_status_zero(bundles, tmp_path, files, expected):
    results = run_prairielearn(bundles, tmp_path, files)
    assert results["gradable"] is False
    assert "score" not in results
    assert expected in results["message"]


@linux_only
def test_host_without_confinement_reports_ungradable(bundles, tmp_path):
    bundle = shutil.copytree(bundles / "prairielearn" / "tests", tmp_path / "tests")
    write_files(tmp_path, {"student/doubling.py": CORRECT})
    options = {
        "env": hide_library("landlock", bundle, tmp_path),
        "prefix": get_unprivileged_prefix(),
    }
    process = run_grader("host", "prairielearn", "--root", tmp_path, **options)
    assert f"able to read {bundle / 'solutions'}" in process.stderr
    assert json.loads((tmp_path / "results" / "results.json").read_bytes())["gradable"] is False


def test_public_bundles_exclude_private_files(bundles):
    assert "exercises/cases/doubling.cases" in read_tree(bundles / "classroom50")
    for directory in ("classroom50", "prairielearn/image"):
        files = read_tree(bundles / directory)
        assert not [name for name in files if name.startswith(("solutions", "tests"))]
        for secret in (b"734100000000", b"number + number", b"2 * number"):
            assert secret not in b"".join(files.values())


def test_classroom50_grades_public_checks_and_ignores_a_committed_result(bundles, tmp_path):
    shutil.copytree(bundles / "exercises", tmp_path / "exercises")
    write_files(tmp_path, {"exercises/doubling.py": INCORRECT, "result.json": '{"score": 99}'})
    bundle = bundles / "classroom50"
    run_grader("host", "classroom50", "--bundle", bundle, cwd=tmp_path, env=CLASSROOM50_VARIABLES)
    results = json.loads((tmp_path / "result.json").read_bytes())
    assert (results["score"], results["max-score"], len(results["tests"])) == (1, 3, 2)
    assert set(results) == {
        *("schema", "classroom", "assignment", "assignment_type", "owner", "submission"),
        *("commit", "release", "review", "datetime", "score", "max-score", "tests"),
    }
    assert results["review"] == CLASSROOM50_VARIABLES["COMMIT_URL"]
    assert "A number is doubled." in (tmp_path / "release-body.md").read_text()


def test_bundle_rejects_invalid_output_and_unknown_exercise(bundles):
    process = run_grader("bundle", "classroom50", "--out", "prairielearn", cwd=bundles, status=2)
    assert "already exists" in process.stderr
    process = run_grader("bundle", "gradescope", "--only", "dubling", cwd=bundles, status=2)
    assert "doubling" in process.stderr
    process = run_grader("bundle", "gradescope", cwd=bundles / "exercises", status=2)
    assert "which students get" in process.stderr
    process = run_grader(
        "bundle", "gradescope", "--out", "solutions/doubling.py", cwd=bundles, status=2
    )
    assert "not a bundle" in process.stderr


def test_documented_bundle_commands_succeed(bundles):
    manual = (REPOSITORY / "docs" / "ci.md").read_text(encoding="utf-8")
    commands = re.findall(r"(?m)^grader (bundle .*)", manual)
    assert len(commands) == 3
    for command in commands:
        arguments = command.replace("perceptron_update", "doubling").split()
        run_grader(*arguments, cwd=bundles, env={"GRADER_SEED": SEED})
        assert (bundles / arguments[-1]).exists()
