"""Exercises in which students write pytest tests."""

import pytest
from support import build_course, grade_class, index_checks_by_name, run_grader, write_files

FILES = {
    "solutions/stock.py": '''
        import os

        LIMIT = 3

        class FullError(ValueError):
            """There is no space."""

        class Shelf:
            def __init__(self):
                self.items, self.system = [], os

            def add(self, item):
                if len(self.items) == LIMIT:
                    raise FullError("distinctive text")
                self.items.append(item)
                return self

            def __len__(self):
                return len(self.items)

            def __iter__(self):
                yield from self.items

        def sort_items(items, key=None):
            items.sort(key=key)
            print("sorted")

        def read_file(path):
            return open(path).read()
    ''',
    "solutions/mistakes/stock/no_limit.py": '''
        """Is there a limit?"""
        LIMIT = None
    ''',
    "solutions/mistakes/stock/endless.py": '''
        """Does it end?"""
        def sort_items(items, key=None):
            while True:
                pass
    ''',
    "exercises/checks/test_stock.py": "def test_shelf(student): assert len(student.Shelf()) == 0",
    "solutions/stock_tests.py": """
        import pytest
        from stock import *

        def test_limit():
            shelf = Shelf()
            for item in range(LIMIT):
                assert shelf.add(item) is shelf
            assert isinstance(shelf, Shelf) and len(shelf) == 3
            assert list(shelf) == shelf.items == [0, 1, 2]
            with pytest.raises(FullError, match="distinctive") as caught:
                shelf.add(4)
            assert isinstance(caught.value, ValueError)

        @pytest.mark.parametrize("key", [None, lambda item: -item, abs])
        def test_sort(capsys, key):
            items = [2, 1, 3]
            sort_items(items, key=key)
            assert items == sorted([1, 2, 3], key=key)
            assert capsys.readouterr().out == "sorted\\n"
    """,
    "exercises/checks/test_stock_tests.py": """
        from grader import assert_tests_pass
        def test_own(student): assert_tests_pass(student)
    """,
    "solutions/checks/test_stock_tests.py": """
        import pytest
        from grader import assert_tests_detect, assert_tests_pass

        def test_reference(student): assert_tests_pass(student, "stock")

        @pytest.mark.points(2, partial=True)
        @pytest.mark.parametrize("mistake", ["no_limit", "endless"])
        def test_mistakes(student, mistake): assert_tests_detect(student, "stock", mistake)
    """,
    "exercises/course.toml": "[limits]\nseconds = 0.3",
}
# It passes only if none of these gives the source.
INSPECTING = """
    import inspect, pathlib, pytest, stock

    @pytest.mark.parametrize("read", [
        lambda: inspect.getsource(stock.Shelf.add),
        lambda: stock.sort_items.__code__,
        lambda: stock.os,
        lambda: stock.Shelf().system,
        lambda: iter(stock.Shelf()).gi_code,
    ])
    def test_internals(read):
        with pytest.raises((AttributeError, TypeError, OSError)):
            read()

    def test_files():
        assert stock.read_file("stock.py") == ""
        assert not pathlib.Path("stock.py").exists()
"""
ALTERNATING = """
    import pathlib, stock

    def test_every_other_run():
        with (pathlib.Path.home() / "runs").open("a") as runs:
            runs.write("x")
            assert stock.Shelf and (runs.tell() == 1 or runs.tell() % 2 == 0)
"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return build_course(tmp_path_factory.mktemp("student_tests"), FILES)


def test_tests_are_scored_on_reference_and_mistakes(course, tmp_path):
    tests = {
        "complete": FILES["solutions/stock_tests.py"],
        "half": FILES["solutions/stock_tests.py"].replace("test_sort", "check_sort"),
        "always_fails": "import stock\ndef test_a():\n    assert stock.LIMIT == 'x'",
        "no_tests": "import stock",
        "syntax_error": "def test_a(:",
        "inspecting": INSPECTING,
        "alternating": ALTERNATING,
    }
    submissions = {name: {"stock_tests.py": text} for name, text in tests.items()}
    results = grade_class(course, tmp_path, submissions, "--only", "stock_tests", "--jobs", 1)
    checks = {name: index_checks_by_name(result) for name, result in results.items()}
    scores = {
        n: (c["test_reference"]["score"], c["test_mistakes"]["score"]) for n, c in checks.items()
    }
    assert scores == {
        "complete": (1, 2),
        "half": (1, 1),
        **dict.fromkeys(["always_fails", "no_tests", "syntax_error"], (0, 0)),
        **dict.fromkeys(["inspecting", "alternating"], (1, 0)),
    }
    assert checks["syntax_error"]["test_own"]["message"].startswith("SyntaxError")
    assert "distinctive" not in str(results)


def test_build_refuses_reference_in_public_check(tmp_path):
    check = FILES["exercises/checks/test_stock_tests.py"].replace(
        "s(student)", "s(student, 'stock')"
    )
    files = FILES | {"exercises/checks/test_stock_tests.py": check}
    done = run_grader("build", "stock_tests", "--course", write_files(tmp_path, files), status=2)
    assert "solutions/checks" in done.stderr
