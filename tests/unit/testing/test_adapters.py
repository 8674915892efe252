"""Contract tests: the private names of pytest and Hypothesis still behave as the adapters need."""

import contextlib
import importlib
import re
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import REPOSITORY, write_files

from grader.model.course import Course
from grader.sandbox.errors import CheckAborted
from grader.testing import pytest_adapter
from grader.testing.collection import CheckCollection
from grader.testing.hypothesis_adapter import disable_local_constants, relax_settings

CONFTEST = """
import pytest
@pytest.fixture
def log(student, request):
    request.addfinalizer(lambda: student.append("teardown"))
    student.pop()()
    return student
"""
CHECKS = """
import pytest
@pytest.mark.parametrize("n", [2])
def test_it(log, n):
    assert n == 3
"""


@pytest.fixture
def collection(tmp_path):
    write_files(tmp_path / "exercises/checks", {"conftest.py": CONFTEST, "test_a.py": CHECKS})
    write_files(tmp_path, {"conftest.py": "raise RuntimeError"})
    with contextlib.closing(CheckCollection(Course(tmp_path), ["a"], hidden=False)) as collection:
        yield collection


def test_item_reports_its_arguments_and_fixtures(collection):
    (item,) = collection.checks[0].items
    assert pytest_adapter.get_argument_names(item) == ("log", "n")
    functions = pytest_adapter.get_fixture_functions(item)
    assert [f.__name__ for f in functions if f.__module__ != "grader.testing.plugin"] == ["log"]


def test_item_runs_again_after_aborted_fixture(collection):
    def abort():
        raise CheckAborted("error", "")

    (item,), client = collection.checks[0].items, SimpleNamespace(module=[abort])
    with pytest.raises(CheckAborted), collection.set_up_fixtures(item, client, client):
        pass
    assert client.module == ["teardown"]
    client = SimpleNamespace(module=[list])
    with (
        collection.set_up_fixtures(item, client, client) as arguments,
        pytest.raises(AssertionError),
    ):
        item.obj(**arguments)
    assert (collection.comparison.operands, client.module) == ((2, 3), ["teardown"])


def test_settings_change_until_patch_is_undone():
    drawn = []

    @settings(max_examples=7, database=None)
    @given(st.integers())
    def test(n):
        drawn.append(n)

    with pytest.MonkeyPatch.context() as patch:
        relax_settings(SimpleNamespace(obj=test), patch, max_examples=3)
        test()
    assert len(drawn) == 3
    test()
    assert len(drawn) == 10


def test_local_literals_are_not_generated(monkeypatch, tmp_path):
    literals = {f"literal-{index}" for index in range(1000)}
    monkeypatch.syspath_prepend(write_files(tmp_path, {"literals.py": f"A = {sorted(literals)}"}))
    monkeypatch.setitem(sys.modules, "literals", importlib.import_module("literals"))
    generated = set()

    @settings(max_examples=500, derandomize=True)
    @given(st.text())
    def test(text):
        generated.add(text)

    test()
    assert generated & literals
    generated.clear()
    disable_local_constants(monkeypatch)
    test()
    assert not generated & literals


def test_only_adapters_use_private_names():
    private = re.compile(
        r"\b_pytest\.|hypothesis[._]internal|\b(item|config|pluginmanager)\._[a-z]"
    )
    paths = REPOSITORY.glob("grader/**/*.py")
    names = {path.name for path in paths if private.search(path.read_text("utf-8"))}
    assert names == {"pytest_adapter.py", "hypothesis_adapter.py"}
