"""Running the examples in the instructor's docstrings against the student's module."""

import doctest
import importlib
import re
from typing import Any

from grader.testing.failures import OutputMismatch
from grader.testing.shims import SHIMS

_NUMPY_SCALAR = re.compile(r"\bnp\.(?:(True|False)_|(?:u?int|float|complex|str_)\d*\(([^()]*)\))")
_EXCEPTION_MODULE = re.compile(r"\A[\w.]+\.(?=\w+(?::|$))")
_PARSER = doctest.DocTestParser()


class _OutputChecker(doctest.OutputChecker):
    def check_output(self, want: str, got: str, optionflags: int) -> bool:
        return super().check_output(want, got, optionflags) or super().check_output(
            _normalize_output(want), _normalize_output(got), optionflags
        )


class DocstringRun:
    """The examples in `docstring`, which belongs to the module `module_name`."""

    def __init__(self, module_name: str, docstring: str) -> None:
        self._module_name = module_name
        self._test = _PARSER.get_doctest(docstring, {}, module_name, None, None)
        self.script = ""  # The examples up to the one that failed.

    def run_examples(self, module_names: list[str], libraries: dict[str, Any]) -> None:
        """Raise the error of the first example that fails.

        The examples see `libraries`, and the student's values for `module_names`.
        """
        test, module = self._test, importlib.import_module(self._module_name)
        words = set(re.findall(r"\w+", "".join(example.source for example in test.examples)))
        test.globs = {**SHIMS, **libraries, "__name__": "__doctest__"}
        for name in filter(words.__contains__, module_names):
            if name not in libraries:
                test.globs[name] = getattr(module, name)
        runner = doctest.DebugRunner(_OutputChecker(), False, doctest.ELLIPSIS)
        try:
            runner.run(test, out=len)
        except (doctest.DocTestFailure, doctest.UnexpectedException) as failure:
            shown = test.examples[: [*map(id, test.examples)].index(id(failure.example)) + 1]
            self.script = "".join(example.source for example in shown).rstrip()
            if isinstance(failure, doctest.UnexpectedException):
                raise failure.exc_info[1] from None
            actual = failure.got
            if failure.example.exc_msg and "Traceback" in actual:
                raise OutputMismatch(failure.example.exc_msg, actual.splitlines()[-1]) from None
            raise OutputMismatch(failure.example.want, actual) from None


def is_same_output(expected: str, actual: str) -> bool:
    """Return whether the texts differ only in trailing whitespace and in numpy's scalar types."""
    first, second = (
        [line.rstrip() for line in _NUMPY_SCALAR.sub(_get_scalar, text).rstrip().splitlines()]
        for text in (expected, actual)
    )
    return first == second


def _get_scalar(match: re.Match[str]) -> str:
    return match[1] or match[2]


def _normalize_output(text: str) -> str:
    """Write numpy scalars as Python's, and exceptions without their module."""
    return _EXCEPTION_MODULE.sub("", _NUMPY_SCALAR.sub(_get_scalar, text))
