"""The example course: the real commands work on strings, classes and tables."""

import json
import shutil

import pytest
from support import REPOSITORY, run_grader, run_json, write_files

EXAMPLE = REPOSITORY / "examples" / "text_and_tables"

# Each submission is the reference with these (old, new) replacements.
EDITS = {
    "right": [],
    "known_mistakes": [
        ("if word not in ARTICLES:", "if word:"),
        ('print(word, "#" * count)', 'print(word, "#" * count, sep="")'),
        ("key(earlier) <= key(word)", "key(word) > key(earlier)"),
        ("raise OutOfStock(item)", "self.add(item, -amount); raise OutOfStock(item)"),
        ('orders["amount"] * orders["price"]', 'orders["price"]'),
    ],
    "other_mistakes": [
        ('{"a", "an", "the"}', '{"a", "the"}'),
        ("result: list[str] = []", "return sorted(words, key=key)"),
        ("raise OutOfStock(item)", "return"),
        ("data/orders.csv", "data/order.csv"),
        ('groupby(orders["item"])', 'groupby(orders["item"], sort=False)'),
    ],
    "minor_errors": [
        ('print(word, "#" * count)', 'return word + " " + "#" * count'),
        ("return sum(self._amounts.values())", "raise NotImplementedError"),
        ('"data/orders.csv").fillna({"note": ""})', '"exercises/data/orders.csv")'),
    ],
    "shared_state": [("self._amounts: dict[str, int] = {}", "Stockroom._amounts = {}")],
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    copy = tmp_path_factory.mktemp("example") / "course"
    return shutil.copytree(EXAMPLE, copy, ignore=shutil.ignore_patterns("private"))


@pytest.fixture(scope="module")
def submissions(tmp_path_factory):
    directory = tmp_path_factory.mktemp("submissions")
    for name, edits in EDITS.items():
        files = {path.name: path.read_text("utf-8") for path in EXAMPLE.glob("solutions/*.py")}
        for old, new in edits:
            (file,) = (file for file, source in files.items() if old in source)
            files[file] = files[file].replace(old, new)
        write_files(directory / name, files)
    return directory


@pytest.fixture(scope="module")
def results(course, submissions):
    return {name: run_json(course, "--submission", submissions / name) for name in EDITS}


def find_check(result, name):
    (check,) = (check for check in result["checks"] if check["name"] == name)
    return check


def test_committed_course_verifies(course):
    assert "The course is sound." in run_grader("verify", cwd=course).stdout


def test_stubs_have_todo_status(course):
    result = run_json(course)
    assert result["score"] == 0
    assert {check["status"] for check in result["checks"]} == {"todo"}


def test_solutions_earn_every_public_point(results):
    right = results["right"]
    assert (right["score"], right["max_score"], right["hidden_points"]) == (13, 13, 1)


@pytest.mark.parametrize(
    ("name", "mistake", "hint"),
    [
        ("test_count_words", "articles_counted", "leave out"),
        ("test_print_bars", "space_missing", "between a word and its bar"),
        ("test_sort_words", "ties_reversed", "the same key"),
        ("test_out_of_stock", "taken_before_checking", "After a refusal"),
        ("test_revenue_by_item", "amount_ignored", "five jars"),
    ],
)
def test_known_mistakes_get_their_hints(results, name, mistake, hint):
    check = find_check(results["known_mistakes"], name)
    assert (check["score"], check["mistake"]) == (0, mistake)
    assert hint in check["diagnosis"]


@pytest.mark.parametrize(
    ("name", "status", "message"),
    [
        ("test_articles", "failed", "lacks 'an'"),
        ("test_sort_words", "failed", "sort_words uses sorted"),
        ("test_out_of_stock", "failed", "should raise OutOfStock"),
        ("test_load_orders", "error", "FileNotFoundError"),
        ("test_revenue_by_item", "failed", "has the index"),
    ],
)
def test_other_mistakes_are_explained(results, name, status, message):
    check = find_check(results["other_mistakes"], name)
    assert (check["status"], check["mistake"]) == (status, None)
    assert message in check["message"]


def test_diagnose_reports_return_instead_of_print(results):
    assert (
        "should be printed" in find_check(results["minor_errors"], "test_print_bars")["diagnosis"]
    )


def test_unimplemented_method_is_named(results):
    check = find_check(results["minor_errors"], "test_add")
    assert (check["status"], check["unwritten"]) == ("todo", "Stockroom.__len__")


def test_data_path_resolves_and_missing_value_is_reported(results):
    failure = find_check(results["minor_errors"], "test_load_orders")["failure"]
    assert failure["difference"] == "result['note'][1] is nan, expected ''"


def test_exercise_imports_student_module(course, submissions):
    result = run_json(course, "orders", "--submission", submissions / "known_mistakes")
    assert find_check(result, "test_note_words")["status"] == "failed"
    assert {check["function"] for check in result["helper_checks"]} == {"count_words"}


def test_only_grade_runs_hidden_check(course, submissions, results, tmp_path):
    students = ["--student", "right", "--student", "shared_state"]
    run_grader(
        "grade", submissions, *students, "--out", tmp_path, "--disposable-machine", cwd=course
    )
    graded = {path.stem: json.loads(path.read_bytes()) for path in tmp_path.glob("results/*.json")}
    assert results["shared_state"]["score"] == 13
    assert find_check(graded["shared_state"], "test_stockrooms_share_nothing")["status"] == "failed"
    assert {name: result["score"] for name, result in graded.items()} == {
        "right": 14,
        "shared_state": 13,
    }
