"""What each host is given for a result: right, within its limits, and only ever text."""

import json
import re
from html import unescape
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from grader.integrations import classroom50, gradescope, prairielearn, publish_class, publish_run
from grader.model.result import CheckResult, Failure, Result
from grader.reporting import junit
from grader.reporting.markdown import render_markdown
from grader.util.text import escape_control_characters

SPECIAL_FRAGMENTS = [
    "```",
    "\n",
    "\r",
    "|",
    "<script>",
    "</code>",
    "]]>",
    "\x00",
    "\x1b[2J",
    "\ud800",
    "%0A",
]
SPECIAL_FRAGMENTS += [
    "::error::",
    "##[error]",
    "[a](b)",
    "![a](b)",
    "**",
    "&lt;",
    "@someone",
    "李",
    " ",
    ",",
]
special_text = st.lists(st.sampled_from(SPECIAL_FRAGMENTS), min_size=1, max_size=12).map("".join)


def make_check(name="test_a", status="failed", points=2, **fields):
    score = points if status == "passed" else 0
    return CheckResult(
        exercise="gates", name=name, status=status, score=score, max_score=points, **fields
    )


def make_result(*checks, **fields):
    score, max_score = sum(c.score for c in checks), sum(c.max_score for c in checks)
    return Result(score=score, max_score=max_score, checks=list(checks), **fields)


def render_html(markdown):
    return MarkdownIt("commonmark").enable("table").render(markdown)


def list_tags(markdown):
    return re.findall(r"<(/?\w+)", render_html(markdown))


@pytest.fixture
def summary(tmp_path, monkeypatch):
    """The summary file of a GitHub job whose repository is `tmp_path`."""
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    return tmp_path / "summary.md"


def test_junit_counts_every_status():
    statuses = ["passed", "failed", "error", "timeout", "todo"]
    checks = [make_check(status, status, diagnosis="Which sign?") for status in statuses]
    (suite,) = ElementTree.fromstring(junit.render_junit(make_result(*checks)))
    assert suite.attrib == {"name": "gates", "tests": "5", "failures": "2", "errors": "2"}
    outcomes = [[child.tag for child in case] for case in suite]
    assert outcomes == [[], ["failure"], ["error"], ["error"], ["failure"]]
    assert "Hint: Which sign?" in suite[1][0].text


@settings(max_examples=50)
@given(text=special_text)
def test_junit_escapes_text(text):
    (suite,) = ElementTree.fromstring(
        junit.render_class_junit([(text, make_result(make_check(message=text)))])
    )
    assert suite.get("name") == suite[0][0].text == escape_control_characters(text)


def test_large_class_has_one_junit_case_per_student():
    one = make_result(*(make_check(f"test_{n}") for n in range(101)))
    (suite,) = ElementTree.fromstring(
        junit.render_class_junit([(f"s{n}", one) for n in range(500)])
    )
    assert len({case.get("name") for case in suite}) == int(suite.get("failures")) == 500
    assert suite[0][0].get("message") == "0 / 202"


@settings(max_examples=50)
@given(text=special_text)
def test_markdown_escapes_text(text):
    def render_page(text):
        return render_markdown(
            make_result(make_check(message=text, title=text), notes=[text]), 10**6
        )

    assert list_tags(render_page(text).decode()) == list_tags(render_page("plain").decode())
    assert escape_control_characters(text) in unescape(render_html(render_page(text).decode()))


def test_annotations_are_escaped_and_have_location(summary, tmp_path, capsys):
    (tmp_path / "a,b").mkdir()
    (tmp_path / "a,b" / "gates.py").touch()
    failure = Failure(summary="", file="gates.py", line=7)
    failed = make_check(title="AND: 0, 1", message="100%\n::warning::mine", failure=failure)
    publish_run(make_result(failed, make_check("test_b", "todo")), tmp_path / "a,b", None)
    out, err = capsys.readouterr()
    assert out == ""
    assert err.splitlines() == [
        "::error title=gates%3A AND%3A 0%2C 1,file=a%2Cb/gates.py,line=7"
        "::100%25%0A:\\:warning::mine",
        "::notice title=Score::0 / 4",
    ]
    assert summary.read_text().startswith("## Score: 0 / 4")


def test_class_summary_escapes_names(summary, capsys):
    def render_page(name):
        summary.unlink(missing_ok=True)
        publish_class([(name, make_result(make_check(), attention=[name]))], None)
        return summary.read_text(encoding="utf-8")

    assert list_tags(render_page("".join(SPECIAL_FRAGMENTS))) == list_tags(render_page("Doe"))
    assert [line[:10] for line in capsys.readouterr().err.splitlines()] == ["::warning "] * 2


def test_publish_run_writes_nothing_outside_ci(summary, monkeypatch, tmp_path, capsys):
    monkeypatch.delenv("GITHUB_ACTIONS")
    publish_run(make_result(make_check()), tmp_path, None)
    assert capsys.readouterr() == ("", "")
    assert not summary.exists()


def test_host_formats_exclude_private_values(summary, tmp_path, capsys):
    secret = make_result(
        make_check(message="A private case fails.", private_failure=Failure(summary="7341"))
    )
    publish_run(secret, tmp_path, tmp_path / "run.xml")
    publish_class([("Doe", secret)], tmp_path / "class.xml")
    outputs = [path.read_text() for path in tmp_path.iterdir()] + [capsys.readouterr().err]
    outputs += [
        render(secret).decode()
        for render in (gradescope.render_results, prairielearn.render_results)
    ]
    assert all("A private case fails." in text for text in outputs)
    assert "7341" not in "".join(outputs) + classroom50.render_results(secret, {}).decode()


def test_host_formats_respect_size_limits(summary, tmp_path, capsys):
    long = "李\n" * 5000
    huge = make_result(*(make_check(f"t{n}", message=long, diagnosis="Why?") for n in range(150)))
    for render in (gradescope.render_results, prairielearn.render_results):
        assert len(content := render(huge)) <= 2**20
        assert [t["output"][-10:] for t in json.loads(content)["tests"]] == ["Hint: Why?"] * 150
    assert len(render_markdown(huge, 100_000)) <= 100_000
    publish_run(huge, tmp_path, None)
    summary.unlink()
    publish_class(
        [(f"s{n}", make_result(make_check(), attention=["*" * 600])) for n in range(5000)], None
    )
    assert summary.stat().st_size <= 2**20
    assert "5000 students graded" in summary.read_text()
    log = capsys.readouterr().err
    assert (log.count("::error "), log.count("::warning ")) == (10, 10)


@pytest.mark.parametrize(
    ("points", "scores"),
    [((2, 3), (2, 5)), ((0.5, 1), (5, 15)), ((0.25, 0), (25, 25)), ((1 / 3, 1), (33, 133))],
)
def test_classroom50_scales_points_to_integers(points, scores):
    checks = make_check("test_a", "passed", points[0]), make_check("test_b", "failed", points[1])
    written = json.loads(classroom50.render_results(make_result(*checks), {}))
    assert (written["score"], written["max-score"]) == scores
    assert {type(test[key]) for test in written["tests"] for key in ("score", "max-score")} == {int}


def test_zero_point_check_reports_status():
    (test,) = json.loads(gradescope.render_results(make_result(make_check(points=0))))["tests"]
    assert test["status"] == "failed"
