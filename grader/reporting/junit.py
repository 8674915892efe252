"""JUnit XML, for the test pages of GitLab and most other CI services."""

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from grader.model.result import CheckResult, Result
from grader.reporting import plain_text
from grader.util.text import escape_control_characters, truncate

MAX_BYTES = 29_000_000  # GitLab reads files of under 30 MB.
MAX_CLASS_CASES = 50_000  # Above this, a class has one test case per student, not per check.


def render_junit(result: Result) -> bytes:
    """Render `result` with a test suite for each exercise."""
    return _render_by_check(result.group_by_exercise().items(), "{0.name}")


def render_class_junit(students: Sequence[tuple[str, Result]]) -> bytes:
    """Render `students`, as (name, result) pairs, with a suite or a test case for each."""
    if sum(len(result.checks) for _, result in students) <= MAX_CLASS_CASES:
        return _render_by_check([(n, r.checks) for n, r in students], "{0.exercise}.{0.name}")

    def render(max_length: int) -> bytes:
        return _serialize([("class", [_build_student_case(*s, max_length) for s in students])])

    return plain_text.render_within(render, MAX_BYTES)


def _render_by_check(suites: Iterable[tuple[str, list[CheckResult]]], name_format: str) -> bytes:
    def render(max_length: int) -> bytes:
        return _serialize(
            (suite, [_build_case(suite, name_format.format(c), c, max_length) for c in checks])
            for suite, checks in suites
        )

    return plain_text.render_within(render, MAX_BYTES)


def _build_case(suite: str, name: str, check: CheckResult, max_length: int) -> Element:
    suite, name = escape_control_characters(suite), escape_control_characters(name)
    case = Element("testcase", classname=suite, name=name)
    if check.status != "passed":
        # "todo" is a failure too: as "skipped" it would let the job appear successful.
        tag = "error" if check.status in ("error", "timeout") else "failure"
        message = truncate(plain_text.format_title(check), max_length)
        outcome = SubElement(case, tag, type=check.status, message=message)
        outcome.text = plain_text.format_feedback(check, max_length)
    return case


def _build_student_case(name: str, result: Result, max_length: int) -> Element:
    case = Element("testcase", classname="class", name=escape_control_characters(name))
    if missed := [f"{c.exercise}.{c.name}" for c in result.checks if c.status != "passed"]:
        outcome = SubElement(case, "failure", message=plain_text.format_score(result))
        outcome.text = plain_text.format_message("\n".join(missed), max_length)
    return case


def _serialize(suites: Iterable[tuple[str, list[Element]]]) -> bytes:
    root = Element("testsuites")
    for name, cases in suites:
        suite = SubElement(root, "testsuite", name=escape_control_characters(name))
        suite.set("tests", str(len(cases)))
        for tag in ("failure", "error"):
            suite.set(f"{tag}s", str(sum(case.find(tag) is not None for case in cases)))
        suite.extend(cases)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))
