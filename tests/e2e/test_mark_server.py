"""`grader mark` over HTTP: access, groups, the mark sheet, regrades and the review queue."""

import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
from classroom_support import build_workbook
from marking_support import (
    GUIDES,
    HEADING,
    PNG,
    Client,
    MarkingClass,
    Server,
    build_notebook,
    get_answer_path,
    wait_until,
)
from support import REPOSITORY

from grader.classroom.gradebook.mark_sheet import hash_key
from grader.classroom.sheets.sheet import Sheet

BROKEN = f"/students/{hash_key('broken')}"


@pytest.fixture
def classroom(tmp_path_factory, tmp_path):
    with closing(MarkingClass(tmp_path_factory, tmp_path)) as classroom:
        yield classroom


@pytest.fixture
def client(classroom):
    return Client(classroom.start_server())


def read_sheet_rows(classroom, student, mark):
    """Return the rows of marks.csv once it has `mark` for `student`."""

    def has_mark():
        rows = (
            classroom.read_sheet("out/marks.csv") if (classroom.out / "marks.csv").exists() else []
        )
        return any((r["question"], r["student"], r["mark"]) == ("why", student, mark) for r in rows)

    wait_until(has_mark)
    return classroom.read_sheet("out/marks.csv")


def test_only_the_token_holder_on_this_origin_is_served(classroom, client):
    server, path, before = client.server, get_answer_path("cy"), classroom.read_published()
    listeners = [c for c in psutil.Process(server.process.pid).net_connections() if not c.raddr]
    assert [listener.laddr.ip for listener in listeners] == ["127.0.0.1"]
    form = {"version": client.send(path).find_field("version"), "action": "set_mark", "mark": 1}
    stranger = Client(server, is_authorized=False)
    for target in ("/", "/?token=%C3%A9", "/marking.js", "/absent", f"{BROKEN}/attempts/1", path):
        assert stranger.send(target).status == stranger.send(target, form).status == 403
    for headers in (
        {"Host": f"other.example:{server.port}"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        for data in (None, form):
            assert client.send(f"{path}?token={server.token}", data, headers).status == 403
    for mark in ("4", "-1", "nan", "2/3"):
        client.set_mark("cy", mark, status=400)
    assert client.send("/questions/absent").status == client.send("/students/0").status == 404
    assert "Cannot listen" in classroom.run("mark", "out", "--port", server.port, status=2)
    assert "not an --out" in classroom.run("mark", "class", "--no-browser", status=2)
    server.stop()
    assert classroom.read_published() == before and not list(classroom.out.glob("marks.*"))


def test_member_is_marked_apart_and_rejoins(classroom, client):
    client.set_mark("ann", 1)
    client.set_mark("bob", 1, "?apart=1")
    client.set_mark("ann", 3)
    classroom.wait_for_marks({"ann": "3", "bob": "1"})
    client.submit(get_answer_path("bob"), "join")
    client.set_mark("bob", 2)
    classroom.wait_for_marks({"ann": "2", "bob": "2"})


def test_one_of_simultaneous_writers_wins_across_servers(classroom, client):
    clients = [client, Client(client.server), Client(classroom.start_server())]
    path = get_answer_path("cy")
    form = {"version": client.send(path).find_field("version"), "action": "set_mark"}
    with ThreadPoolExecutor() as pool:
        replies = pool.map(lambda i: clients[i].send(path, form | {"mark": i}), range(3))
    statuses = [reply.status for reply in replies]
    assert sorted(statuses) == [200, 409, 409]
    classroom.wait_for_marks({"cy": str(statuses.index(200))})


def test_export_has_marks_at_once_and_after_a_torn_write(classroom, client):
    classroom.write({"lms.csv": "Student,ID,SIS Login ID,Section,HW (1)\nC,1,cy,,\n"})
    client.submit(get_answer_path("cy", "style"), "set_mark", mark=2)
    client.set_mark("cy", 1)
    classroom.run("export", "out", "lms.csv", "--out", "filled.csv")
    assert classroom.read_sheet("filled.csv")[0]["HW (1)"] == "7"
    client.set_mark("cy", 3)
    client.server.kill()
    with (classroom.out / "marks.jsonl").open("ab") as journal:
        journal.write(b'{"format":2,"ti')
    classroom.run("export", "out", "lms.csv", "--out", "filled.csv")
    assert classroom.read_sheet("filled.csv")[0]["HW (1)"] == "9"
    Client(classroom.start_server()).set_mark("plot", 1)
    classroom.wait_for_marks({"cy": "3", "plot": "1"})


def test_sheet_and_browser_share_one_mark(classroom, client):
    client.submit(get_answer_path("cy"), "toggle", item="cause")
    old_rows = read_sheet_rows(classroom, "cy", "2")
    classroom.save_sheet(old_rows, "cy", comment="From the sheet")
    text = client.send(get_answer_path("cy")).text
    assert "From the sheet" in text and 'aria-pressed="true"' in text
    classroom.save_sheet(old_rows, "cy", mark="0.5")
    classroom.wait_for_marks({"cy": "0.5"})
    client.set_mark("cy", 3)
    client.set_mark("plot", 1)
    read_sheet_rows(classroom, "plot", "1")
    # A spreadsheet program that was open all along saves its copy.
    classroom.save_sheet(old_rows, "ann", mark="2")
    classroom.wait_for_marks({"cy": "3", "plot": "1", "ann": "2"})
    read_sheet_rows(classroom, "plot", "1")
    classroom.save_sheet(old_rows, "cy", mark="1")
    wait_until(lambda: "Marked differently" in classroom.read_rows()["cy"]["attention"])
    assert "Marked differently" in classroom.run("answers", "out")
    client.submit(get_answer_path("cy"), "use_sheet")
    classroom.wait_for_marks({"cy": "1", "plot": "1"})
    assert "differently" not in classroom.read_rows()["cy"]["attention"]


def test_invalid_sheet_is_reported_and_loses_nothing(classroom, client):
    client.set_mark("cy", 1)
    rows = read_sheet_rows(classroom, "cy", "1")
    classroom.save_sheet(rows, "ann", mark="many")
    saved = (classroom.out / "marks.csv").read_bytes()
    assert "is not a number" in client.set_mark("plot", 2).text
    client.send("/")  # Waits for the attempt to publish.
    assert (classroom.out / "marks.csv").read_bytes() == saved
    classroom.save_sheet(rows, "ann", mark="3")
    classroom.wait_for_marks({"cy": "1", "plot": "2", "ann": "3"})


def test_marks_survive_the_loss_of_the_journal(classroom, client):
    for mark in (1, 2):
        client.set_mark("cy", mark)
    client.set_mark("plot", 1)
    client.server.stop()
    (classroom.out / "marks.jsonl").unlink()
    Client(classroom.start_server()).set_mark("cy", 3)
    classroom.wait_for_marks({"cy": "3", "plot": "1"})


def test_rubric_file_is_followed_and_never_released(classroom, client):
    client.submit(get_answer_path("cy"), "toggle", item="cause")
    classroom.write({"solutions/questions.toml": GUIDES.replace("points = 2", "points = 1.5")})
    classroom.wait_for_marks({"cy": "1.5"})
    classroom.run("release", "handout.zip")
    with zipfile.ZipFile(classroom.root / "handout.zip") as archive:
        assert not any(b"Names the cause" in archive.read(name) for name in archive.namelist())
    (classroom.root / "solutions/questions.toml").unlink()
    classroom.wait_for_marks({"cy": "2"})  # As it was when it was last applied.


def test_regrade_keeps_marks_and_flags_changed_answers(classroom, client):
    for student in ("ann", "plot"):
        client.set_mark(student, 3)
    stale_version = client.send(get_answer_path("bob")).find_field("version")
    table = "$\\frac{a}{b}$\n\n| x |\n|---|\n| 1 |"
    classroom.write({"class/plot/hw.ipynb": build_notebook(table, {"image/jpeg": PNG})})
    classroom.write({"class/bob/answers.md": (HEADING + "Second thoughts.").encode()})
    classroom.grade()
    assert classroom.read_marks() == {"ann": "3", "bob": "3", "plot": "3"}
    flagged = [k for k, row in classroom.read_rows().items() if "changed" in row["attention"]]
    assert flagged == ["bob", "plot"]
    form = {"version": stale_version, "action": "confirm"}
    assert client.send(get_answer_path("bob"), form).status == 409
    text = client.submit(get_answer_path("bob"), "comment", comment="Hm").text
    assert 'id="changed"' in text and "loud" in text.partition('id="earlier-answer"')[2]
    assert 'id="changed"' not in client.submit(get_answer_path("bob"), "confirm").text
    assert 'id="changed"' in client.submit(get_answer_path("bob"), "undo").text


def test_answer_without_heading_is_not_grouped_with_blanks(classroom):
    classroom.write({"class/dee/answers.md": "Because it is loud."})
    classroom.grade()
    client = Client(classroom.start_server())
    assert "Because it is loud." in client.send(get_answer_path("dee")).text
    client.set_mark("eve", 0)
    classroom.wait_for_marks({"broken": "0", "eve": "0"})


def test_team_is_marked_and_reviewed_as_one(classroom):
    classroom.write({"roster.csv": "username,team\ncy,Red\nmate,Red\n"})
    classroom.grade("--roster", "roster.csv")
    client = Client(classroom.start_server())
    client.set_mark("mate", 2, "?apart=1")
    classroom.wait_for_marks({"cy": "2", "mate": "2"})
    client.submit(f"/students/{hash_key('cy')}", "set_score", score="8")
    wait_until(lambda: classroom.read_columns("score", "status")["mate"] == "8 graded")


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_review_decisions_are_rows_of_the_sheets(classroom, suffix):
    rows = [["Student", "Points", "Who"], ["cy", "-0,5", "Kim"], ["broken", "1", "Lee"]]
    text = "\r\n".join(map(";".join, rows)).encode()
    path = classroom.out / f"adjustments{suffix}"
    path.write_bytes(text if suffix == ".csv" else build_workbook(rows))
    client = Client(classroom.start_server())

    def submit(action, status=200, **fields):
        client.submit(BROKEN, action, status, **fields)
        client.send("/review")  # Waits until the grades are published.
        return classroom.read_columns("score", "status")["broken"]

    assert "cut short" in client.send("/review").text
    assert '{"cells": [' in client.send(f"{BROKEN}/attempts/1").text
    stale_form = {"version": client.send(BROKEN).find_field("version"), "action": "accept"}
    assert submit("accept") == "1 graded"
    assert client.send(BROKEN, stale_form).status == 409
    assert submit("set_score", score="2", comment="=SUM(1)") == "2 graded"
    assert submit("set_score", score="2,5") == submit("set_score", 400, score="x") == "2.5 graded"
    assert submit("withdraw") == "0 review"
    assert [row["who"] for row in Sheet(path, ["student"]).rows[:2]] == ["Kim", "Lee"]
    assert classroom.read_columns("score")["cy"] == "3.5"


def test_accept_is_offered_only_where_it_settles_a_reason(classroom, client):
    client.set_mark("cy", 1)
    assert 'value="accept"' not in client.send(f"/students/{hash_key('cy')}").text
    assert 'value="accept"' in client.send(BROKEN).text
    assert 'value="accept"' not in client.submit(BROKEN, "accept").text
    wait_until(lambda: "cut short" not in client.send("/review").text)  # Only marks are missing.


def test_extension_removes_the_penalty(classroom, client):
    path, submitted = f"/students/{hash_key('cy')}", "2026-10-07 11:00"
    client.submit(path, "extend", submitted=submitted)
    wait_until(lambda: classroom.read_columns("score")["cy"] == "3.2")
    saved = (classroom.out / "extensions.csv").read_bytes()
    client.submit(path, "extend", 400, due="next week")
    assert (classroom.out / "extensions.csv").read_bytes() == saved
    client.submit(path, "extend", submitted=submitted, extra_days="2")
    wait_until(lambda: classroom.read_columns("score")["cy"] == "4")


def test_format_1_marks_open_whole(tmp_path):
    with zipfile.ZipFile(REPOSITORY / "tests/stored/format_1.zip") as archive:
        archive.extractall(tmp_path)

    def read_marks():
        rows = Sheet(tmp_path / "grades/marks.csv", ["student"]).rows
        return {r["student"]: (r["question"], r["mark"], r["comment"], r["changed"]) for r in rows}

    before, server = read_marks(), Server(tmp_path, "grades")
    try:
        client, path = Client(server), get_answer_path("s2", before["s2"][0], "?apart=1")
        assert "2 of 2 marked" in client.send(path).text
        client.submit(path, "set_mark", mark="0.25")
        client.send("/")
        assert read_marks() == before | {"s2": (before["s2"][0], "0.25", *before["s2"][2:])}
        client.submit(path, "undo")
        server.stop()
    finally:
        server.kill()
    assert read_marks() == before
    rows = Sheet(tmp_path / "grades/grades.csv", ["student"]).rows
    assert [(row["score"], row["status"]) for row in rows] == [("6", "graded"), ("3.5", "graded")]
