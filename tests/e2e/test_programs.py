"""Whole files that are graded as programs, compared with a real subprocess."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import (
    build_course,
    get_check_statuses,
    grade_class,
    index_checks_by_name,
    run_grader,
    run_json,
    write_files,
)

from grader import run_program
from grader.grading.judge import Judge
from grader.model.course import Course
from grader.testing.recordings import load_suite
from grader.testing.submissions import read_submission

SCRIPTS = dict(
    part.split("\n", 1)
    for part in (Path(__file__).parent / "programs/scripts.txt").read_text().split("### ")[1:]
)
HELPERS = {"helper.py": "calls = []\n", "broken.py": "print('start')\n1 / 0\nprint('end')\n"}
INPUTS = [("3 4\nAda é\n", ["--count", "2"]), ("10 -2\r\nlast", []), ("", ["x y"])]
GIVEN_FILES = {"given.txt": "abc\n"}
NO_FORK = """
    import os

    def deny_fork():
        os.is_fork_denied = True
        raise PermissionError

    def fork():  # The fork server itself still has to fork.
        return deny_fork() if os.getpgid(0) == os.getpid() != os.getsid(0) else original()

    original, os.fork = os.fork, fork
"""
SUM_COURSE = {
    "solutions/add.py": '''
        """Add two numbers."""
        a, b = map(int, input("Numbers: ").split())
        print(a + b)
    ''',
    "exercises/checks/test_add.py": """
        from hypothesis import given, settings, strategies as st
        from grader import assert_output, run_program

        def test_example(student):
            assert_output(run_program(student, "1 2\\n"), "3", ignore_prompts=True)

        @settings(max_examples=5)
        @given(a=st.integers(-99, 99), b=st.integers(1, 99))
        def test_any(student, reference, a, b):
            runs = [run_program(module, f"{a} {b}\\n") for module in (student, reference)]
            assert_output(*runs, ignore_prompts=True)
    """,
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return build_course(tmp_path_factory.mktemp("programs"), SUM_COURSE)


def run_subprocess(source, directory, stdin, args):
    """Return the stdout, last stderr line, exit code and written files of `source`/add.py."""
    write_files(shutil.copytree(source, directory), GIVEN_FILES)
    for path in directory.iterdir():
        os.utime(path, (0, 0))
    (stdin_path := directory.with_suffix(".in")).write_bytes(stdin.encode())
    with stdin_path.open() as stream:
        done = subprocess.run(
            [sys.executable, "-B", "-E", "-X", "utf8", "add.py", *args],
            cwd=directory,
            stdin=stream,
            capture_output=True,
        )
    files = {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file() and path.stat().st_mtime
    }
    return done.stdout.decode(), done.stderr.decode().splitlines()[-1:], done.returncode, files


@pytest.fixture(scope="module")
def judge(course):
    with Judge(Course(course)) as opened:
        yield opened


@pytest.mark.skipif(sys.platform == "win32", reason="The scripts use signals and descriptors.")
@pytest.mark.parametrize("name", SCRIPTS)
def test_run_and_verdict_equal_subprocess(judge, tmp_path, name):
    source = write_files(tmp_path / "source", {"add.py": SCRIPTS[name], **HELPERS})
    submission = read_submission(source, judge.graded_names)
    with judge.open_module(submission, "add") as student:
        for index, (stdin, args) in enumerate(INPUTS):
            run = run_program(student, stdin, args, GIVEN_FILES)
            files = {n: c.encode() if isinstance(c, str) else c for n, c in run.files.items()}
            actual = run.stdout, run.stderr.splitlines()[-1:], run.exit_code, files
            assert actual == run_subprocess(source, tmp_path / str(index), stdin, args)
    stdout, _, exit_code, _ = run_subprocess(source, tmp_path / "example", "1 2\n", [])
    is_right = exit_code == 0 and stdout.removeprefix("Numbers: ").rstrip() == "3"
    assert (judge.grade(submission).checks[0].status == "passed") == is_right


def test_class_of_programs_gets_feedback(course, tmp_path):
    add = "print(sum(map(int, input().split())))\n"
    programs = {
        "plain": add,
        "other_prompt": "print(sum(map(int, input('Two numbers, please\\n').split())), ' \\n')",
        "retry_loop": f"while True:\n try:\n  {add}  break\n except Exception:\n  pass",
        "wrong": "print(input().replace(' ', '\\t'))",
        "crash": "text = input()\nprint(text + 1)",
        "late_crash": f"{add}input('Press Enter')",
        "exit_code": f"{add}exit(1)",
        "syntax_error": f"{add}print 'done'",
        "endless": "x = 1\nwhile x:\n    x += 1",
        "endless_output": "while True:\n    print('x' * 10**5)",
        "memory": "x = bytearray(2**32)",
        "network": "import socket\nsocket.socket()",
        "stub": (course / "exercises/add.py").read_text(),
    }
    submissions = {name: {"add.py": text} for name, text in programs.items()}
    submissions["renamed"] = {"homework 1.py": add}
    results = grade_class(course, tmp_path, submissions, "--jobs", 1)
    checks = {
        name: index_checks_by_name(result)["test_example"] for name, result in results.items()
    }
    assert {name: check["status"] for name, check in checks.items()} == {
        **dict.fromkeys(["plain", "other_prompt", "retry_loop", "renamed"], "passed"),
        **dict.fromkeys(["wrong", "exit_code"], "failed"),
        **dict.fromkeys(["crash", "late_crash", "syntax_error", "memory", "network"], "error"),
        **{"endless": "timeout", "endless_output": "error", "stub": "todo"},
    }
    assert all(not result["notes"] for result in results.values())
    assert [name for name, result in results.items() if result["attention"]] == ["network"]
    wrong = checks["wrong"]["failure"]
    shown = [wrong[key] for key in ("call", "input", "expected", "actual")]
    assert shown == ["python add.py", "1 2", "3", "1→2"]
    lines = {n: checks[n]["failure"]["line"] for n in ("crash", "syntax_error", "endless")}
    assert lines == {"crash": 2, "syntax_error": 2, "endless": 2}
    assert checks["crash"]["failure"]["summary"].startswith("TypeError")


@pytest.mark.skipif(sys.platform == "win32", reason="Every test runs without fork there.")
def test_programs_run_where_fork_is_denied(tmp_path):
    site = write_files(tmp_path / "site-packages", {"no_fork.py": NO_FORK})
    course = write_files(tmp_path / "course", SUM_COURSE)
    write_files(course, {"exercises/course.toml": "preload = ['no_fork']"})
    environment = {"PYTHONPATH": str(site)}
    run_grader("build", "--course", course, env=environment)
    program = """
        import helper, os
        helper.calls += input().split()
        print(sum(map(int, helper.calls)))
        exit(not os.is_fork_denied)
    """
    work = write_files(tmp_path / "work", {"add.py": program, **HELPERS})
    run_grader(
        "run", "--course", course, "--submission", work, "--fail-under", 100, env=environment
    )


def test_debug_script_repeats_run(course, tmp_path):
    work = write_files(tmp_path / "work", {"add.py": "print('got', input())"})
    run_grader("debug", "--course", course, "--submission", work, "--script", tmp_path / "case.py")
    done = subprocess.run([sys.executable, tmp_path / "case.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("got 1 2\n", "")


def test_program_with_functions_and_ordinary_tests(tmp_path):
    files = {
        "solutions/greet.py": '''
            """Greet."""
            SECRET = "Hello"

            def ask_name():
                return input("Name: ").strip()

            def main():
                print(SECRET, ask_name())

            if __name__ == "__main__":
                main()
        ''',
        "exercises/checks/test_greet.py": """
            import greet
            from grader import assert_output, call_with_input, run_program

            def test_program():
                assert_output(run_program(greet, "Ada\\n"), "hello ada", ignore_case=True,
                              ignore_prompts=True)

            def test_function():
                run = call_with_input(greet.ask_name, " Bo \\nunread\\n")
                assert (run.result, run.stdout_without_prompts) == ("Bo", "")
                assert call_with_input(greet.ask_name, "Cy").result == "Cy"

            def test_program_again():
                assert "Di" in run_program(greet, "Di").stdout
        """,
    }
    course = build_course(tmp_path / "course", files)
    stub = (course / "exercises/greet.py").read_text()
    assert "def ask_name" in stub
    assert not any(word in stub for word in ("SECRET", "main()", "input"))
    assert set(get_check_statuses(run_json(course)).values()) == {"todo"}
    unguarded = "def ask_name():\n    return input('? ').strip()\nprint('Hello', ask_name())"
    result = run_json(course, "--submission", write_files(tmp_path / "w", {"greet.py": unguarded}))
    assert (result["score"], result["notes"], result["attention"]) == (3, [], [])


def test_stub_keeps_code_outside_solution_regions(tmp_path):
    source = "a, b = input().split()\n# BEGIN SOLUTION\nprint(int(a) + int(b))\n# END SOLUTION\n"
    stub = (build_course(tmp_path, SUM_COURSE | {"solutions/add.py": source})) / "exercises/add.py"
    first, second = stub.read_text().splitlines()
    assert (first, second.split()[:2]) == (
        "a, b = input().split()",
        ["raise", "NotImplementedError"],
    )


def test_recorded_cases_hold_no_source(tmp_path):
    source = "def secret_helper():\n    int(input()) + 987654\nsecret_sum = secret_helper()"
    check = "from grader import run_program\ndef test(student): assert run_program(student).stderr"
    files = {"solutions/add.py": source, "exercises/checks/test_add.py": check}
    path = Course(build_course(tmp_path, files)).get_cases_path("add")
    recorded = repr(load_suite(path))
    assert "EOFError" in recorded
    assert "987654" not in recorded
    assert b"secret" not in path.read_bytes()


def test_import_pairs_inputs_with_outputs(tmp_path):
    files = {
        "solution.py": "from units import FACTOR\nprint(int(input('Number: ')) * FACTOR)",
        "units.py": "FACTOR = 2",
        **{"data/sample/1.in": "1\r\n", "data/sample/1.ans": "2\r\n", "2.in": "0", "2.out": "0"},
        **{"data/secret/3.in": "4321\n", "data/secret/3.ans": "8642\n", "unpaired.in": "5"},
    }
    course = tmp_path / "course"
    done = run_grader("import", write_files(tmp_path / "double-it", files), "--course", course)
    assert "unpaired.in" in done.stdout
    assert "8642" not in (course / "exercises/checks/test_double_it.py").read_text()
    run_grader("verify", "--course", course)
    programs = {"right": "print(2 * int(input()))", "square": "print(int(input()) ** 2)"}
    results = grade_class(course, tmp_path, {n: {"main.py": p} for n, p in programs.items()})
    assert {name: result["score"] for name, result in results.items()} == {"right": 3, "square": 1}
