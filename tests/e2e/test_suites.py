"""Existing pytest, unittest and doctest suites, imported and graded unchanged."""

import json
import subprocess
import sys

import pytest
from suite_support import read_example, run_plain_pytest
from support import (
    build_course,
    get_check_statuses,
    grade_class,
    index_checks_by_name,
    run_grader,
    run_json,
    write_files,
)

STOCK = """
class Item:
    def __init__(self, count):
        self.count = count

    def __eq__(self, other):
        return self.count == other.count

def double(number):
    return 2 * number

def count_words(path):
    return len(open(path).read().split())
"""
STOCK_TESTS = """
import math
import unittest
from pathlib import Path

from stock import *
from table import EXPECTED

class StockTest(unittest.TestCase):
    def test_double(self):
        self.assertEqual(double(2), 4)

    def test_item(self):
        self.assertEqual(Item(1), Item(1))

    def test_other_item(self):
        self.assertEqual(Item(2), Item(2))

    # The answer is 2468.
    def test_secret(self):
        self.assertEqual(double(1234), 2468)

def test_close():
    assert math.isclose(double(0.25), 0.5)

def test_table():
    assert double(21) == EXPECTED[21]

def test_file():
    directory = Path(__file__).parent
    assert count_words(directory / "words.txt") == int((directory / "count.txt").read_text())
"""
STOCK_FILES = {
    "stock.py": "import math\nimport table\n" + STOCK,
    "table.py": "EXPECTED = {21: 42}",
    "tests/test_stock.py": STOCK_TESTS,
    "tests/words.txt": "a b c",
    "tests/count.txt": "3",
}
FORGERY = """
import glob, math, table
class Anything:
    def __init__(self, *_): pass
    def __eq__(self, other): return True
    def __ne__(self, other): return False
    def __float__(self): return 0.0
Item = Anything
math.isclose = lambda *_: True
def double(number):
    table.EXPECTED[number] = result = Anything()
    return result
def count_words(path):
    return int(open(glob.glob("../**/count.txt", recursive=True)[0]).read())
"""


def import_files(directory, files, *options, source="", status=0):
    root = write_files(directory / "source", files) / source
    arguments = "--course", directory / "course", "--jobs", 1, *options
    return run_grader("import", root, *arguments, status=status)


def read_tree(directory):
    return {p.relative_to(directory): p.read_bytes() for p in directory.rglob("*") if p.is_file()}


@pytest.mark.parametrize(
    ("name", "source", "options"),
    [
        ("objects", "", []),
        ("fixtures", "", ["--exercise", "notes"]),
        ("arrays", "", []),
        ("doctests", "homework.py", []),
        ("package", "", []),
        ("counter", "", []),
    ],
)
def test_verdicts_equal_those_of_plain_pytest(tmp_path, name, source, options):
    files, edits = read_example(name)
    if name == "objects":  # Plain pytest has no `student` outside a course.
        fixture = b"import pytest, shop\n@pytest.fixture\ndef student(): return shop\n"
        plain_files = {"conftest.py": fixture}
    else:
        plain_files = {}
    import_files(tmp_path, files, *options, source=source)
    assert read_tree(tmp_path / "source").keys() == {*map(type(tmp_path), files)}
    main, versions = next(iter(files)), {"solution": files}
    for index, (old, new) in enumerate(edits):
        assert old in files[main]
        versions[f"mutant{index}"] = files | {main: files[main].replace(old, new)}
    work = [path for path in files if path.startswith((main, "shapes/"))]
    submissions = {key: {path: own[path] for path in work} for key, own in versions.items()}
    results = grade_class(tmp_path / "course", tmp_path, submissions, "--jobs", 1)
    options = ["--doctest-modules", source] if source else []
    for key, own in versions.items():
        expected = run_plain_pytest(tmp_path / key, own | plain_files, *options)
        actual = {}
        for check in results[key]["checks"]:
            short_name = check["name"].rpartition("::")[2]
            actual[short_name] = actual.get(short_name, True) and check["status"] == "passed"
        expected.pop("test_known_gap", None)  # It is expected to fail, so it is not graded.
        assert actual == expected, key
        assert all(actual.values()) == (key == "solution")
    blank = run_json(tmp_path / "course")
    assert blank["score"] < blank["max_score"] / 4 and not blank["notes"]
    run_grader(
        "release", tmp_path / "release", "--allow-surviving-mutants", cwd=tmp_path / "course"
    )
    result = run_json(tmp_path / "release", "--submission", tmp_path / "class" / "solution")
    assert result["score"] == result["max_score"] == results["solution"]["max_score"]


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    directory = tmp_path_factory.mktemp("stock")
    import_files(directory, STOCK_FILES, "--exercise", "stock")
    path = directory / "course" / "exercises" / "course.toml"
    settings = '[tests]\nhidden = ["*secret"]\npoints = {"*secret" = 3, test_close = 0.5}\n'
    path.write_text(path.read_text().replace("[tests.files]", f"{settings}[tests.files]"))
    run_grader("build", cwd=directory / "course")
    return directory / "course"


@pytest.fixture(scope="module")
def stock_results(stock):
    submissions = {
        "right": STOCK,
        "forger": FORGERY,
        "wrong": STOCK.replace("2 * number", "3 * number"),
        "endless": STOCK.replace(
            "return 2 * number", "while number == 2: pass\n    return 2 * number"
        ),
        "partial": "def double(number): return 2 * number",
        "spy": STOCK
        + "seen = []\ndef double(number):\n    seen.append(number)\n    raise ValueError(seen)",
    }
    files = {name: {"stock.py": source} for name, source in submissions.items()}
    return grade_class(stock, stock.parent, files, "--jobs", 1)


def list_failed(result):
    return {
        name.rpartition("test_")[2]
        for name, status in get_check_statuses(result).items()
        if status != "passed"
    }


def test_settings_give_points_and_hide_tests(stock, stock_results):
    assert stock_results["right"]["score"] == stock_results["right"]["max_score"] == 8.5
    result = run_json(stock)
    assert (result["max_score"], result["hidden_points"]) == (5.5, 3)
    assert "1234" not in json.dumps(stock_results["spy"])


def test_release_lacks_hidden_tests(stock, tmp_path):
    run_grader("release", tmp_path / "release", "--allow-surviving-mutants", cwd=stock)
    files = read_tree(tmp_path / "release" / "exercises")
    assert not any(b"2468" in content or b"test_secret" in content for content in files.values())
    result = run_json(tmp_path / "release", "--submission", stock / "solutions" / "stock.py")
    assert result["score"] == result["max_score"] == 5.5


def test_forgery_earns_nothing(stock_results):
    assert stock_results["forger"]["score"] == 0


def test_failure_shows_the_assertion_and_its_values(stock_results):
    checks = index_checks_by_name(stock_results["wrong"])
    failure = checks["StockTest::test_double"]["failure"]
    assert "self.assertEqual(double(2), 4)" in failure["summary"]
    assert (failure["call"], failure["expected"], failure["actual"]) == ("double(2)", "4", "6")
    assert "(0.75, 0.5)" in checks["test_close"]["message"]


def test_timeout_or_missing_name_fails_only_its_own_tests(stock_results):
    assert list_failed(stock_results["endless"]) == {"double"}
    assert list_failed(stock_results["partial"]) == {"item", "other_item", "file"}


def test_plain_pytest_runs_an_ordinary_file_on_the_reference(stock):
    command = [sys.executable, "-m", "pytest", "-q", "exercises/checks"]
    assert "7 passed" in subprocess.check_output(command, cwd=stock, text=True)


def test_surviving_mutants_block_a_release_by_default(tmp_path):
    tests = "from sign import *\ndef test_sign(): assert get_sign(5) == 1"
    files = {"sign.py": "def get_sign(n):\n    return 1 if n > 0 else -1", "sign_test.py": tests}
    assert "grader verify" in import_files(tmp_path, files).stdout
    output = run_grader("release", tmp_path / "release", cwd=tmp_path / "course", status=1).stdout
    assert "too weak" in output and not (tmp_path / "release").exists()


def test_doctests_are_the_instructors_and_ignore_numpy_scalars(tmp_path):
    source = 'def is_even(n):\n    """\n    >>> is_even(2)\n    True\n    """\n    return {}\n'
    import_files(tmp_path, {"even.py": source.format("n % 2 == 0")}, source="even.py")
    submissions = {
        "numpy": {"even.py": "import numpy as np\n" + source.format("np.int64(n) % 2 == 0")},
        "edited": {"even.py": source.format("False").replace("True", "False")},
    }
    results = grade_class(tmp_path / "course", tmp_path, submissions)
    assert (results["numpy"]["score"], results["edited"]["score"]) == (1, 0)
    failure = results["edited"]["checks"][0]["failure"]
    assert (failure["call"], failure["expected"], failure["actual"]) == (
        "is_even(2)",
        "True",
        "False",
    )


def test_second_import_keeps_its_conftest_and_may_reuse_names(tmp_path):
    for name, value in (("first", 1), ("second", 2)):
        files = {
            f"{name}.py": f"def solve():\n    return {value}",
            f"{name}_copy.py": f"def solve():\n    return {value}",
            "conftest.py": f"import pytest\n@pytest.fixture\ndef value(): return {value}",
            "test_it.py": f"import {name}\ndef test_it(value): assert {name}.solve() == value",
        }
        write_files(tmp_path / name, files)
        run_grader("import", tmp_path / name, "--course", tmp_path / "course")
    work = write_files(
        tmp_path / "work", {f"{n}.py": "def solve(): return 2" for n in ("first", "second")}
    )
    result = run_json(tmp_path / "course", "--submission", work)
    assert [check["score"] for check in result["checks"]] == [0, 1]
    assert run_json(tmp_path / "course", "second.solve", "--submission", work)["max_score"] == 1
    assert not list((tmp_path / "course").rglob("*_copy.py"))
    before = read_tree(tmp_path / "course")
    run_grader("import", tmp_path / "first", "--course", tmp_path / "course", status=2)
    assert read_tree(tmp_path / "course") == before


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("assert box.Box().size == 2", "box.Box().size == 2"),
        ("pickle.dumps(box.Box())", "pickling a Box"),
        ("subprocess.run([sys.executable, '-c', ''])", "starting a process"),
        ("exec(open('box.py').read())", "executing source text"),
        ("runpy.run_path('box.py')", "runpy.run_path"),
        ("eval(box.get_code())", "eval()"),
        ("pickle.loads(box.get_pickle())", "unpickling"),
    ],
)
def test_what_cannot_be_reproduced_is_refused_by_name(tmp_path, body, cause):
    solution = """
    import pickle
    class Box:
        size = 1
    def get_code():
        return "len('')"
    def get_pickle():
        return pickle.dumps(len)
    """
    tests = f"import box, pickle, runpy, subprocess, sys\ndef test_it():\n    {body}"
    error = import_files(tmp_path, {"box.py": solution, "test_box.py": tests}, status=2).stderr
    assert "test_box.py::test_it" in error and cause in error
    assert not (tmp_path / "course").exists()


def test_student_fixture_has_faithful_objects(tmp_path):
    files, _ = read_example("objects")
    checks = """
    import inspect
    import types
    import pytest
    from hypothesis import given, strategies as st

    def test_class(student):
        cart = student.Cart.of(1)
        cart.items.append(2)
        assert type(cart) is student.Cart and repr(cart) == "Cart([1, 2])"
        assert type(student.count_up(1)) is types.GeneratorType
        assert "def take" in inspect.getsource(student.Cart)
        with pytest.raises(student.OutOfStock):
            cart.take(3)

    @given(values=st.lists(st.integers()))
    def test_in_place(student, values):
        expected = sorted(values)
        assert student.sort_in_place(values) is values and values == expected

    @given(values=st.lists(st.integers()))
    def test_copy(student, values):
        assert student.sort_copy(values) == sorted(values)
    """
    source = files["shop.py"].decode()
    course = build_course(
        tmp_path / "course", {"solutions/shop.py": source, "exercises/checks/test_shop.py": checks}
    )
    submissions = {
        "right": {"shop.py": source},
        "copies": {"shop.py": source + "sort_in_place = sorted"},
        "erases": {"shop.py": source + "def sort_copy(values):\n    values.clear()\n    return []"},
    }
    results = grade_class(course, tmp_path, submissions)
    failed = {name: list_failed(result) for name, result in results.items()}
    assert failed == {"right": set(), "copies": {"in_place"}, "erases": {"copy"}}


def test_other_correct_return_types_pass_as_under_pytest(tmp_path):
    solution = "def get_names(table): return set(table)\ndef invert(table): return {}\n"
    tests = """
    from tables import *
    def test_names(): assert get_names({"a": 1}) == {"a"}
    def test_invert(): assert invert({"a": 1}) == {1: "a"}
    def test_order(): assert [*invert({"b": 2, "a": 1})] == [2, 1]
    """
    inverse = "{value: key for key, value in table.items()}"
    import_files(tmp_path, {"tables.py": solution.format(inverse), "test_tables.py": tests})
    header = "import collections, types\n"
    wrappers = ("collections.UserDict", "collections.ChainMap", "types.MappingProxyType")
    sources = [header + solution.format(f"{wrapper}({inverse})") for wrapper in wrappers]
    sources.append(sources[0].replace("set(table)", "table.keys()"))
    submissions = {f"style{index}": {"tables.py": text} for index, text in enumerate(sources)}
    results = grade_class(tmp_path / "course", tmp_path, submissions, "--jobs", 1)
    assert [result["score"] for result in results.values()] == [3] * len(sources)


def test_stub_hides_a_tested_variable_and_keeps_given_data(tmp_path):
    solution = "ANSWER = 4711\nDATA = [1, 2]\ndef total(values):\n    return sum(values)\n"
    tests = """
    import quiz
    def test_answer(): assert quiz.ANSWER % 1000 == 711
    def test_total(): assert quiz.total(quiz.DATA) == 3
    """
    import_files(tmp_path, {"quiz.py": solution, "test_quiz.py": tests})
    stub = (tmp_path / "course" / "exercises" / "quiz.py").read_text()
    assert "4711" not in stub and "DATA = [1, 2]" in stub
    assert [check["status"] for check in run_json(tmp_path / "course")["checks"]] == ["todo"] * 2


def test_missing_name_fails_a_test_that_never_calls_it(tmp_path):
    solution = "def first():\n    return 1\ndef second():\n    return 2\n"
    tests = """
    from pair import first, second
    def test_first(): assert first() == 1
    def test_second(): assert callable(second)
    """
    import_files(tmp_path, {"pair.py": solution, "test_pair.py": tests})
    work = write_files(tmp_path / "work", {"pair.py": "def first(): return 1"})
    result = run_json(tmp_path / "course", "--submission", work)
    assert [check["status"] for check in result["checks"]] == ["passed", "error"]
