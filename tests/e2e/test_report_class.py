"""`grader class-report`."""

import json
import shutil

import pytest
from classroom_support import DOUBLE, DOUBLE_POSITIVE, SHOUT, WHISPER, Classroom, make_submission
from report_support import ESCAPED_INJECTION, INJECTION, read_page, run_chromium
from support import run_grader

SPECIAL_NAME = "O'Neil & Co #1 %41 [x]"
UNUSUAL = """
def double(x):
    # Add up in halves.
    total, steps = 0, [x // 2, x - x // 2]
    for position, step in enumerate(steps * 2):
        if position % 2 == 0 and step > total:
            total = total + step
        elif position < 99 or not steps:
            total += step * (position + 1) // (position + 1)
    while total != total or len(steps) > 5:
        steps = [value - 1 for value in steps if value]
    return total
"""
RENAMED_COPY = UNUSUAL.replace("total", "acc").replace("step", "piece").replace("halves", "bits")
LARGE_GROUP = [f"crowd{number:02}" for number in range(13)]


def build_notebook(*sources):
    cells = [{"cell_type": "code", "source": source} for source in sources]
    return json.dumps({"nbformat": 4, "cells": cells}).encode()


@pytest.fixture(scope="module")
def classroom(tmp_path_factory):
    hostile = f"def shout(text):\n    raise ValueError({INJECTION!r})\n".encode()
    files = {
        **make_submission("ann", UNUSUAL),
        "bob/work.ipynb": build_notebook(RENAMED_COPY, SHOUT.decode()),
        **make_submission("cy", DOUBLE_POSITIVE),
        **make_submission("dee", b"def double(n):\n    return 2 * max(n, -n)\n"),
        **make_submission("eve", b"def double(x):\n    return 3 * x\n"),
        **make_submission(SPECIAL_NAME, shouting=hostile),
        "two/a.py": DOUBLE,
        "two/b.py": DOUBLE_POSITIVE,
    }
    for name in LARGE_GROUP:
        files |= make_submission(name, shouting=WHISPER)
    classroom = Classroom(tmp_path_factory, files)
    classroom.write(
        {
            "solutions/mistakes/shouting/lower_case.py": b'"""Up or down?"""\n' + WHISPER,
            "roster.csv": "username,name\nann,Ann\nabsent,<script>alert(1)</script>\n",
        }
    )
    classroom.grade("--roster", "roster.csv")
    before = classroom.read_published()
    run_grader("class-report", "out", "--similarity", cwd=classroom.root)
    assert classroom.read_published() == before
    return classroom


@pytest.fixture(scope="module")
def index(classroom):
    return read_page(classroom.out / "report" / "index.html")


def read_groups(index, section):
    details = index.find("section", id=section)[0].find("details")
    return [(group.find("summary")[0].text, [a.text for a in group.find("a")]) for group in details]


def test_statistics_exclude_missing_submissions(index):
    assert "21 students" in index.text and "1 without a submission" in index.text
    label = index.find("svg", role="img")[0].attributes["aria-label"]
    assert label.endswith("1, 0, 1, 0, 0, 0, 0, 16, 0, 2")
    rates = [span.attributes["title"] for span in index.find("span", **{"class": "rate"})]
    assert rates == [
        f"{n} of {of} passed" for n, of in [(34, 40), (18, 20), (16, 20), *[(5, 20)] * 2]
    ]


def test_students_are_grouped_by_mistake(classroom, index):
    assert read_groups(index, "mistakes") == [
        ("13 shout Lower case shouting", [*LARGE_GROUP[:12], "All 13"])
    ]
    page = read_page(classroom.out / "report" / "groups" / "mistake-1.html")
    assert [link.text for link in page.find("main")[0].find("a")] == LARGE_GROUP
    assert "Up or down?" in page.text


def test_undiagnosed_failures_are_grouped_by_behaviour(index):
    members = [names for _, names in read_groups(index, "behaviours")]
    assert members == [["cy", "dee"], [SPECIAL_NAME], ["eve"], ["two"]]


def test_only_report_pages_show_private_cases(classroom, index):
    assert "-424242" in index.text
    assert "-424242" in read_page(classroom.out / "report" / "students" / "cy.html").text
    assert not any(b"424242" in content for content in classroom.read_published().values())


def test_pages_escape_text_and_show_code(classroom, index):
    pages = {path.stem: read_page(path) for path in classroom.out.glob("report/students/*.html")}
    assert len(pages) == 21
    assert "<script>alert(1)</script>" in index.text
    assert ESCAPED_INJECTION in next(page for name, page in pages.items() if "Neil" in name).text
    assert "work.ipynb, cell 2" in pages["bob"].text and "acc + piece" in pages["bob"].text
    assert "x + x" in pages["two"].text and "abs(2 * x)" in pages["two"].text
    links = [link.attributes["href"] for link in index.find("a")]
    assert "../feedback/ann.txt" in links and "students/ann.html#code" in links


def test_chromium_executes_no_script(classroom, tmp_path):
    dom, log = run_chromium(classroom.out / "report" / "index.html", tmp_path, "--dump-dom")
    assert "<script" not in dom and "&lt;script&gt;" in dom
    assert "Content Security Policy" not in log


def test_similarity_lists_renamed_copy_but_not_short_answers(index):
    (section,) = index.find("section", id="similarity")
    assert [link.text for link in section.find("a")] == ["Ann (ann)", "bob"]


def test_report_deletes_stale_pages(classroom, tmp_path):
    out = shutil.copytree(classroom.out, tmp_path / "out")
    (out / "report" / "students" / "gone.html").write_text("old")
    run_grader("class-report", out, cwd=classroom.root)
    assert not (out / "report" / "students" / "gone.html").exists()
    assert not read_page(out / "report" / "index.html").find("section", id="similarity")
    assert (
        "not an --out directory"
        in run_grader("class-report", ".", cwd=classroom.root, status=2).stderr
    )
