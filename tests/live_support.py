"""A small course, helpers that copy it, and builders of notebooks in Colab's format."""

import json
import shutil
from functools import cache

from support import run_grader, write_files

from grader.authoring.distribution import collect_student_files
from grader.authoring.notebooks import build_notebook_files
from grader.model.course import Course

COURSE = {
    "solutions/doubling.py": '''
        """Twice as much."""

        def double(x):
            """Twice x."""
            return 2 * x


        def quadruple(x):
            """Four times x."""
            return double(double(x))
        ''',
    "solutions/tally.py": '''
        from doubling import double

        START = 0


        class Tally:
            # GIVEN
            def __init__(self):
                self.total = START

            def add_twice(self, x):
                """Add twice x, and return the total."""
                self.total += double(x)
                return self.total
        ''',
    "exercises/checks/test_doubling.py": '''
        from hypothesis import given, settings, strategies as st

        @settings(max_examples=10)
        @given(x=st.integers(1, 999))
        def test_double(student, reference, x):
            """Doubles a number."""
            assert student.double(x) == reference.double(x)

        def test_quadruple(student):
            """Quadruples a number."""
            assert student.quadruple(3) == 12
        ''',
    "exercises/checks/test_tally.py": '''
        def test_tally(student):
            """Keeps a total."""
            tally = student.Tally()
            assert [tally.add_twice(1), tally.add_twice(4)] == [2, 10]
        ''',
    "exercises/course.toml": "[limits]\nseconds = 0.3\n",
    "exercises/lessons/doubling.md": "# On doubling\n\nA lesson.\n",
    "exercises/hints/doubling.toml": 'double = ["Think of pairs.", "Add x to itself."]\n',
    "exercises/questions.toml": """
        [[question]]
        id = "why-even"
        exercise = "doubling"
        text = "Why is a double even?"
        """,
}
DOUBLE = "def double(x):\n    return x + x\n"
WRONG_DOUBLE = "def double(x):\n    return x + 2\n"
QUADRUPLE = "def quadruple(x):\n    return double(double(x))\n"
TALLY = """\
class Tally:
    total = 0

    def add_twice(self, x):
        self.total += double(x)
        return self.total
"""


@cache
def build_shared_course(base_directory):
    """Build COURSE once below `base_directory`, and return its root. Do not modify it."""
    root = write_files(base_directory / "live-course", COURSE)
    run_grader("build", "--jobs", 1, cwd=root)
    return root


def copy_instructor_course(tmp_path_factory):
    """Return a new copy of the built course, with its solutions."""
    directory = tmp_path_factory.mktemp("instructor")
    shutil.copytree(
        build_shared_course(tmp_path_factory.getbasetemp()), directory, dirs_exist_ok=True
    )
    return directory


def copy_student_course(tmp_path_factory):
    """Return a new directory with the course's student files and notebook."""
    course = Course(build_shared_course(tmp_path_factory.getbasetemp()))
    files = collect_student_files(course) | build_notebook_files(course)
    return write_files(tmp_path_factory.mktemp("student"), files)


def make_code_cell(source, **fields):
    """Return a code cell with `source` and the additional JSON `fields`."""
    lines = source.splitlines(keepends=True)
    return {"cell_type": "code", "source": lines, "outputs": [], "metadata": {}, **fields}


def make_markdown_cell(source):
    """Return a Markdown cell with `source`."""
    return {"cell_type": "markdown", "source": source, "metadata": {}}


def make_notebook(*cells):
    """Return the bytes of a notebook with `cells`. A string becomes a code cell."""
    cells = [make_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    content = {"nbformat": 4, "nbformat_minor": 0, "metadata": {"colab": {}}, "cells": cells}
    return json.dumps(content, indent=1).encode()


def replace_cells(path, **replacements):
    """In the notebook `path`, replace the cell that defines each name in `replacements`."""
    content = json.loads(path.read_bytes())
    for cell in content["cells"]:
        for name, source in replacements.items():
            if "".join(cell["source"]).startswith((f"def {name}(", f"class {name}:")):
                cell["source"] = source
    path.write_text(json.dumps(content))


def get_function_statuses(result):
    """Return the statuses in the JSON `result` by function name."""
    return {check["function"]: check["status"] for check in result["checks"]}
