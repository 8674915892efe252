"""Auto-graded Python exercises. These names are the whole public API."""

# Lazy: the worker and `grader --help` import this package and need none of these.
lazy from grader.grading.api import grade_submission
lazy from grader.sandbox.figures import get_figures
lazy from grader.sandbox.module_proxy import observe
lazy from grader.sandbox.programs import call_with_input, run_program
lazy from grader.student.kernel import check, debug
lazy from grader.testing.assertions import as_array, assert_close
lazy from grader.testing.figure_comparison import assert_figures
lazy from grader.testing.output import assert_output
lazy from grader.testing.student_tests import assert_tests_detect, assert_tests_pass

__all__ = [
    "as_array",
    "assert_close",
    "assert_figures",
    "assert_output",
    "assert_tests_detect",
    "assert_tests_pass",
    "call_with_input",
    "check",
    "debug",
    "get_figures",
    "grade_submission",
    "observe",
    "run_program",
]
