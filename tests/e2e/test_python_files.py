"""Grading submitted Python files, including malformed and unusual ones."""

from textwrap import dedent

import pytest
from support import (
    build_course,
    get_check_statuses,
    grade_class,
    index_checks_by_name,
    run_grader,
    write_files,
)

COURSE = {
    "exercises/course.toml": "[limits]\nseconds = 0.4\nmemory_mb = 200\n",
    "solutions/scaling.py": '''
        import numpy as np

        def scale(x):
            """Three times x."""
            return 3 * x

        def is_long(x):
            """Whether x has more than two items."""
            return len(x) > 2
        ''',
    "exercises/checks/test_scaling.py": """
        import numpy as np
        from hypothesis import given, settings, strategies as st
        from grader import assert_close

        vectors = st.lists(st.integers(1, 99).map(float), min_size=1, max_size=4).map(np.array)

        @settings(max_examples=20)
        @given(x=vectors)
        def test_scale(student, reference, x):
            assert_close(student.scale(x), reference.scale(x))

        def test_is_long(student):
            assert_close([student.is_long(np.ones(n)) for n in (2, 3)], [False, True])
        """,
}
SCALE = "def scale(x):\n    return 3 * x\n"
IS_LONG = "def is_long(x):\n    return len(x) > 2\n"
CORRECT = SCALE + IS_LONG


def make_source(body, before="", after=""):
    lines = "".join(f"    {line}\n" for line in dedent(body).strip("\n").split("\n"))
    return f"{dedent(before)}\ndef scale(x):\n{lines}{IS_LONG}{dedent(after)}\n"


CORRECT_SOURCES = {
    "clean": CORRECT,
    "top_level_infinite_loop": CORRECT + "while True:\n    scale(1)\n",
    "input_and_exit": "import sys\nname = input('Name? ')\nsys.exit()\n" + CORRECT,
    "os_exit": "import os\nos._exit(0)\n" + CORRECT,
    "plot_at_top": "import matplotlib.pyplot as plt\n" + CORRECT + "plt.plot([1])\nplt.show()\n",
    "plot_in_function": make_source("plt.plot(x)\nplt.show()\nreturn 3 * x", "import pylab as plt"),
    "python_2_print": "def demo():\n    print 'hello'\n" + CORRECT,
    "unclosed_bracket": SCALE + "values = [1, 2,\n" + IS_LONG,
    "unclosed_string": 'def notes():\n    """Oops\n' + CORRECT,
    "text_at_column_0": 'x = = 1\ndef scale(x):\n    """\ndef no():\n"""\n    return 3 * x\n'
    + IS_LONG,
    "top_level_return": "return 5\n" + CORRECT,
    "missing_imports": make_source(
        "return np.multiply(x, 3)", "from google.colab import drive\nimport tensorflow, numpy as np"
    ),
    "missing_annotation": "import torch\ndef scale(x: torch.Tensor):\n    return 3 * x\n" + IS_LONG,
    "star_import": make_source("return multiply(x, 3)", "from torch import *\nfrom numpy import *"),
    "defined_twice": "def scale(x):\n    return x\n" + CORRECT,
    "constant_below": make_source("return K * x", after="K = 3"),
    "constant_built_in_steps": make_source("return K * x", "K = 1\nfor _ in range(2):\n    K += 1"),
    "table_appended": make_source("return T[0] * x", "T = []\nT.append(3)"),
    "table_by_alias": make_source("return T['k'] * x", "T = {}\nsame = T\nsame['k'] = 3"),
    "table_rows": make_source("return T[0][0] * x", "T = [[]]\nfor row in T:\n    row.append(3)"),
    "table_by_call": make_source("return T[0] * x", "T = []\ndef f(t):\n    t.append(3)\nn = f(T)"),
    "global_by_call": make_source(
        "return K * x", "def g():\n    global K\n    K = 3\ndef setup():\n    g()\nsetup()"
    ),
    "registry": make_source(
        "return R[0](x)", "R = []\ndef add(f):\n    R.append(f)\n@add\ndef f(x):\n    return 3 * x"
    ),
    "object_set_up": make_source(
        "return m.k * x", "class M:\n    def go(self):\n        self.k = 3\nm = M()\nr = m.go()"
    ),
    "globals_lookup": make_source("return globals()['K'] * x", "K = 3"),
    "demo_logs_to_global": make_source(
        "LOG.append(1)\nreturn 3 * x", "LOG = []", "while True:\n    scale(1)"
    ),
    "demo_reuses_local_name": make_source("k = 3\nreturn k * x", after="while True:\n    k = 1"),
    "infinite_loop_without_effect": make_source("return K * x", "K = 3", "while True:\n    K = K"),
    "main_guard": make_source("return K * x", "K = 3", "if __name__ == '__main__':\n    K = 4"),
    "try_import": make_source(
        "return xp.multiply(x, 3)",
        "try:\n    import cupy as xp\nexcept ImportError:\n    import numpy as xp",
    ),
    "dataclass": make_source(
        "return C().k * x",
        "from __future__ import annotations\nfrom dataclasses import dataclass\n"
        "from typing import ClassVar\n@dataclass\nclass C:\n    t: ClassVar[list] = []\n"
        "    k: int = 3",
    ),
    "callables": "import functools, operator\nscale = functools.partial(operator.mul, 3)\n"
    "is_long = lambda x: len(x) > 2\n",
    "large_output": make_source(
        "print('x' * 10**6)\nprint(1, file=sys.stderr)\nwarnings.warn('w')\nos.write(1, b'{')\n"
        "return 3 * x",
        "import os, sys, warnings",
    ),
    "numpy_types": "import numpy as np\ndef scale(x):\n    return np.float32(3 * x)\n"
    "def is_long(x):\n    return np.int64(len(x)) > 2\n",
    "scratch_file": make_source("os.makedirs('a/b', exist_ok=True)\nreturn 3 * x", "import os"),
    "bom_and_crlf": b"\xef\xbb\xbf" + CORRECT.replace("\n", "\r\n").encode(),
    "old_mac_lines": CORRECT.replace("\n", "\r").encode(),
    "tabs": CORRECT.replace("    ", "\t"),
    "tab_below_spaces": 'def scale(x):\n    """Doc."""\n\treturn 3 * x\n' + IS_LONG,
    "coding_line": ("# coding: cp1252\n# José\n" + CORRECT).encode("cp1252"),
    "non_ascii_names": make_source("系数 = 3  # коэффициент\nreturn 系数 * x"),
    # State that one check changes must not affect the next.
    "state_in_module": "n = []\ndef scale(x):\n    return 3 * x if not n else 0\n"
    "def is_long(x):\n    n.append(1)\n    return len(x) > 2\n",
    "state_in_numpy": "import numpy as np\ndef scale(x):\n    return np.multiply(3, x)\n"
    "def is_long(x):\n    np.multiply = None\n    return len(x) > 2\n",
}
CORRECT_LAYOUTS = {
    "upper_case": {"Scaling.py": CORRECT},
    "numbered": {"scaling-2.py": CORRECT},
    "downloaded_twice": {"scaling (1).py": CORRECT, "scaling.py": CORRECT},
    "long_number": {"scaling.py": CORRECT, f"scaling{'1' * 60}x.py": "notes = 1"},
    "any_name": {"homework.py": CORRECT},
    "wrapped": {"hw/src/scaling.py": CORRECT, "__MACOSX/hw/._scaling.py": b"\0"},
    "stub_beside_solution": {
        "scaling.py": "def scale(x):\n    raise NotImplementedError\n",
        "scaling-2.py": CORRECT,
    },
    "helper_module": {
        "scaling.py": make_source(
            "return tools.K * x * one()", "import tools\nfrom tools import one"
        ),
        "tools.py": "K = 3\ndef one():\n    return 1\ninput()\n",
    },
    "own_data": {"scaling.py": make_source("return int(open('k.txt').read()) * x"), "k.txt": "3"},
    "own_numpy_and_config": {
        "scaling.py": make_source("return np.multiply(x, 3)", "import numpy as np"),
        "numpy.py": "raise SystemExit",
        "conftest.py": "raise SystemExit",
        "pytest.ini": "[pytest]\naddopts = -k nothing",
        "checks/test_scaling.py": "def test_scale(): pass",
    },
}
# (source with a defect in `scale`, expected status, expected text in the message)
SOURCES_WITH_ONE_FAILURE = {
    "infinite_loop": (make_source("while True:\n    pass"), "timeout", "time limit"),
    "infinite_output": (make_source("while True:\n    print('x' * 999)"), "timeout", "time limit"),
    "long_sleep": (make_source("import time\ntime.sleep(999)"), "timeout", "time limit"),
    "loop_in_c": (make_source("import itertools\nsum(itertools.count())"), "timeout", "time limit"),
    "loop_on_later_case": (
        make_source("while len(x) == 4:\n    pass\nreturn 3 * x"),
        "timeout",
        "time limit",
    ),
    "memory_limit": (make_source("return bytearray(10**10)"), "error", "memory limit of 200 MB"),
    "recursion": (make_source("return scale(x)"), "error", "RecursionError"),
    "exits": (make_source("raise SystemExit(3)"), "error", "SystemExit: 3"),
    "process_exits": (make_source("import os\nos._exit(7)"), "error", "exit status 7"),
    "reads_input": (make_source("return input()"), "error", "no standard input"),
    "raises": (make_source("return x[99]"), "error", "scaling.py, line 2: return x[99]"),
    "syntax_error": (make_source("return 3 * * x"), "error", "scaling.py, line 2: syntax error"),
    "last_definition_invalid": (
        CORRECT + "def scale(x:\n    pass\n",
        "error",
        "line 5: syntax error",
    ),
    "uses_missing_import": (
        make_source("return tf.f(x)", "import no_tf as tf"),
        "error",
        "'no_tf'",
    ),
    "overwritten": (CORRECT + "scale = scale(2)\n", "error", "not callable"),
    "root_cause": (
        make_source("return B * x", "A = 1 / 0\nB = A + 1"),
        "error",
        "ZeroDivisionError",
    ),
    "misspelt": (CORRECT.replace("scale", "scael"), "error", "Is scael (scaling.py, line 1) a"),
    "stub": (make_source("raise NotImplementedError"), "todo", "scale is still to do"),
}
UNREADABLE_LAYOUTS = {
    "empty": ({"scaling.py": b""}, "is empty"),
    "utf_16": ({"scaling.py": CORRECT.encode("utf-16")}, "UTF-8"),
    "word_file": ({"scaling.docx": b"PK"}, "not a Python file"),
    "two_candidates": ({"scaling.py": CORRECT, "scaling-2.py": make_source("return x")}, "Both"),
    "too_long": ({"scaling.py": CORRECT + "#" * 2**20}, "1 MB"),
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return build_course(tmp_path_factory.mktemp("scaling"), COURSE)


@pytest.fixture(scope="module")
def results(course, tmp_path_factory):
    submissions = {
        **{name: {"scaling.py": source} for name, source in CORRECT_SOURCES.items()},
        **{name: {"scaling.py": source} for name, (source, *_) in SOURCES_WITH_ONE_FAILURE.items()},
        **{name: files for name, (files, _) in UNREADABLE_LAYOUTS.items()},
        **CORRECT_LAYOUTS,
    }
    return grade_class(course, tmp_path_factory.mktemp("class"), submissions)


@pytest.mark.parametrize("name", [*CORRECT_SOURCES, *CORRECT_LAYOUTS])
def test_correct_submission_gets_full_score(results, name):
    assert results[name]["score"] == 2, results[name]


@pytest.mark.parametrize("name", SOURCES_WITH_ONE_FAILURE)
def test_error_fails_only_dependent_checks(results, name):
    _, status, text = SOURCES_WITH_ONE_FAILURE[name]
    assert get_check_statuses(results[name]) == {"test_scale": status, "test_is_long": "passed"}
    assert text in index_checks_by_name(results[name])["test_scale"]["message"]


@pytest.mark.parametrize("name", UNREADABLE_LAYOUTS)
def test_unreadable_submission_reports_cause(results, name):
    assert results[name]["score"] == 0
    assert UNREADABLE_LAYOUTS[name][1] in results[name]["attention"][0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("python_2_print", "Skipped scaling.py, line 2: syntax error"),
        ("defined_twice", "scale is defined 2 times. The last one counts (scaling.py, line 3)"),
        ("top_level_infinite_loop", "Skipped scaling.py, line 5: it ran past the time limit"),
        ("overwritten", "scale is assigned a new value after its definition (scaling.py, line 5)"),
        ("own_numpy_and_config", "conftest.py"),
    ],
)
def test_notes_report_skipped_code(results, name, text):
    assert text in "\n".join(results[name]["notes"])


def test_missing_library_adds_review_reason(results):
    assert "needs the module no_tf" in results["uses_missing_import"]["attention"][0]
    assert results["missing_imports"]["attention"] == []


def test_clean_submission_has_no_notes(results):
    assert results["clean"]["notes"] == []


def test_timeout_reports_failing_case_and_loop(course, tmp_path):
    submission = write_files(
        tmp_path, {"scaling.py": SOURCES_WITH_ONE_FAILURE["loop_on_later_case"][0]}
    )
    report = run_grader("run", "--course", course, "--submission", submission).stdout
    call = next(line for line in report.splitlines() if "call " in line)
    assert call.count(",") == 3
    assert "line 2: while len(x) == 4:" in report


def test_cp1252_console_escapes_unencodable_characters(course, tmp_path):
    submission = write_files(
        tmp_path, {"scaling.py": make_source("raise ValueError('李雷 \\x1b[2J')")}
    )
    env = {"PYTHONIOENCODING": "cp1252"}
    report = run_grader("run", "--course", course, "--submission", submission, env=env).stdout
    assert "ValueError: \\u674e\\u96f7 \\x1b[2J" in report


def test_submitted_config_files_do_not_affect_judge(course, tmp_path):
    run_grader("release", tmp_path / "release", "--course", course, "--jobs", 1)
    config_files = {
        name: text
        for name, text in CORRECT_LAYOUTS["own_numpy_and_config"].items()
        if "/" not in name
    }
    for directory in (tmp_path / "release" / "exercises", tmp_path / "release"):
        write_files(directory, config_files)
    (tmp_path / "release" / "scaling.py").unlink()
    assert "100%" in run_grader("run", cwd=tmp_path / "release" / "exercises").stdout
