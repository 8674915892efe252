"""The CI files that `grader ci` writes: linted, and their commands run as a runner would."""

import os
import re
import shutil
import subprocess
import sysconfig
from xml.etree import ElementTree

import pytest
import yaml
from host_support import CORRECT, INCORRECT, build_small_course
from support import ENVIRONMENT, run_grader, write_files

GITHUB, GITLAB = ".github/workflows/grader.yml", ".gitlab-ci.yml"

requires_bash = pytest.mark.skipif(os.name != "posix", reason="The jobs run on Linux.")


@pytest.fixture(scope="module")
def repositories(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ci")
    instructor = build_small_course(directory / "instructor")
    shutil.copytree(instructor / "exercises", directory / "student" / "exercises")
    write_files(
        instructor / "submissions", {"ann/doubling.py": CORRECT, "bo/doubling.py": INCORRECT}
    )
    for service in ("github", "gitlab"):
        run_grader("ci", service, cwd=instructor)
        run_grader("ci", service, "--fail-under", 80, cwd=directory / "student")
    return directory


@pytest.fixture
def clone(repositories, tmp_path):
    return lambda role: shutil.copytree(repositories / role, tmp_path / role)


def run_shell(command, repository, variables):
    """Run one command of a job. pip runs in dry-run mode, without an index."""
    environment = {
        **{name: value for name, value in ENVIRONMENT.items() if name != "GRADER_SEED"},
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        "CI": "true",
        "PIP_DRY_RUN": "1",
        "PIP_NO_INDEX": "1",
        "PIP_NO_DEPS": "1",
        **variables,
    }
    options = {"cwd": repository, "env": environment, "capture_output": True, "text": True}
    return subprocess.run(["bash", "-ec", command], **options)


def run_lines(repository, lines):
    """Run (command, variables) in turn. Returns the first that fails, or the last."""
    for command, variables in lines:
        if (process := run_shell(command, repository, variables)).returncode:
            break
    return process


def run_github_job(repository, seed="a secret"):
    workflow = yaml.safe_load((repository / GITHUB).read_text())
    (job,) = workflow["jobs"].values()
    context = {"secrets.GRADER_SEED": seed, "inputs.submissions": "submissions"}
    runner = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(repository)}
    runner["GITHUB_STEP_SUMMARY"] = str(repository.parent / "summary.md")

    def get_variables(step):
        existing = step.get("env", {}).items()
        return runner | {k: context[re.fullmatch(r"\${{ (.*) }}", v)[1]] for k, v in existing}

    return run_lines(repository, [(s["run"], get_variables(s)) for s in job["steps"] if "run" in s])


def run_gitlab_job(repository, name):
    """Run the job `name`. Return its last process and the JUnit report that it declares."""
    pipeline = yaml.safe_load((repository / GITLAB).read_text())
    variables = {key: entry["value"] for key, entry in pipeline.get("variables", {}).items()}
    lines = [*pipeline.get("default", {}).get("before_script", []), *pipeline[name]["script"]]
    process = run_lines(repository, [(line, {**variables, "GRADER_SEED": "a"}) for line in lines])
    report = pipeline[name].get("artifacts", {}).get("reports", {}).get("junit")
    return process, report and ElementTree.parse(repository / report).getroot()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH.")
def test_github_workflows_pass_actionlint(repositories):
    workflows = [repositories / role / GITHUB for role in ("student", "instructor")]
    process = subprocess.run(["actionlint", *workflows], capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr


@requires_bash
def test_student_github_job_fails_below_threshold_and_annotates_line(clone):
    broken = CORRECT.replace("2 * number", "twice(number)")
    repository = write_files(clone("student"), {"exercises/doubling.py": broken})
    process = run_github_job(repository)
    assert process.returncode == 1, process.stderr
    assert re.search(r"(?m)^::error .*,file=exercises/doubling.py,line=6::.*twice", process.stderr)
    assert "## Score: 1 / 3" in (repository.parent / "summary.md").read_text()


@requires_bash
def test_student_gitlab_job_passes_with_correct_solution(clone):
    repository = write_files(clone("student"), {"exercises/doubling.py": CORRECT})
    process, (suite,) = run_gitlab_job(repository, "checks")
    assert process.returncode == 0, process.stderr
    assert (suite.get("tests"), suite.get("failures")) == ("2", "0")


def test_github_annotations_do_not_corrupt_json_output(repositories):
    process = run_grader(
        "run", "--json", cwd=repositories / "student", env={"GITHUB_ACTIONS": "true"}
    )
    assert yaml.safe_load(process.stdout)["score"] == 0
    assert "::notice title=Score::0 / 3" in process.stderr


@requires_bash
def test_instructor_github_job_requires_seed_and_grades_class(clone):
    repository = clone("instructor")
    process = run_github_job(repository, seed="")  # What GitHub gives for a secret that is not set.
    assert (process.returncode, "GRADER_SEED" in process.stderr) == (2, True)
    process = run_github_job(repository)
    assert process.returncode == 0, process.stdout + process.stderr
    assert (repository / "grades" / "grades.csv").exists()
    summary = (repository.parent / "summary.md").read_text()
    assert "| <code>bo</code> | <code>1 / 4</code> |" in summary
    assert "7341" not in summary + (repository / "grades" / "junit.xml").read_text()


@requires_bash
def test_instructor_gitlab_jobs_verify_and_grade(clone):
    repository = clone("instructor")
    for job in ("verify", "grade"):
        process, report = run_gitlab_job(repository, job)
        assert process.returncode == 0, process.stdout + process.stderr
    assert {suite.get("name"): suite.get("failures") for suite in report} == {"ann": "0", "bo": "2"}


def test_ci_preserves_existing_files(clone):
    existing = {
        GITLAB: "mine: {}\n",
        "requirements.txt": "pandas\n",
        "constraints.txt": "numpy<9\n",
    }
    repository = write_files(clone("instructor"), existing)
    assert "--force" in run_grader("ci", "gitlab", cwd=repository, status=2).stderr
    assert (repository / GITLAB).read_text() == existing[GITLAB]
    for _ in range(2):
        run_grader("ci", "gitlab", "--force", cwd=repository)
    assert (repository / "constraints.txt").read_text() == existing["constraints.txt"]
    wheel, *others = (repository / "requirements.txt").read_text().split()
    assert ((repository / wheel).is_file(), others) == (True, ["pandas"])
