"""Rosters and grade sheets as an LMS writes them and a spreadsheet program saves them."""

import codecs
from datetime import date

import openpyxl
import pytest
from classroom_support import DOUBLE, SHOUT, Classroom, build_csv, build_workbook

LATE = '[late]\ndue = 2026-10-05T23:59:00-04:00\ntimezone = "America/New_York"\n'
NAMES = ["Zoë Late", "Al Extended", "Bo Override", "Cy Draft", "Di None"]
# Header, identifier prefix, statuses (submitted, extension, draft, none), October's nth day
WORKSHEETS = {
    "English": (
        "Identifier|Full name|Email address|Status|Grade|Maximum Grade|Due date|Cut-off date"
        "|Last modified (submission)|Last modified (grade)",
        "Participant ",
        "Submitted for grading|Extension granted until: |Draft (not submitted)|No submission",
        "{} October 2026, 9:00 AM",
    ),
    "German": (
        "ID|Vollständiger Name|E-Mail-Adresse|Status|Bewertung|Bestwertung|Fälligkeitsdatum"
        "|Letzte Abgabemöglichkeit|Zuletzt geändert (Abgabe)|Zuletzt geändert (Bewertung)",
        "Teilnehmer/in",
        "Zur Bewertung abgegeben|Verlängertes Abgabeende bis: |Entwurf (nicht abgegeben)"
        "|Keine Abgabe",
        "Donnerstag, {}. Oktober 2026, 09:00",
    ),
    "French": (
        "Identifiant|Nom complet|Adresse de courriel|Statut|Note|Note maximale|Date de remise"
        "|Date limite|Dernière modification (travail remis)|Dernière modification (note)",
        "Participant",
        "Remis pour évaluation|Prolongation accordée jusqu'au : |Brouillon (non remis)"
        "|Pas de travail remis",
        "jeudi {} octobre 2026, 09:00",
    ),
}


@pytest.fixture(scope="module")
def classroom(tmp_path_factory):
    names = enumerate(NAMES[:4], 11)
    files = {f"{name}_{n}_assignsubmission_file/a.py": DOUBLE + SHOUT for n, name in names}
    classroom = Classroom(tmp_path_factory, files)
    classroom.write({"exercises/course.toml": LATE})
    return classroom


def build_rows(language):
    header, prefix, statuses, day = WORKSHEETS[language]
    submitted, extension, draft, none = statuses.split("|")
    cells = [
        (submitted, "-", day.format(8)),
        (f"{submitted} - {extension}{day.format(15)}", "-", day.format(8)),
        (submitted, day.format(15), day.format(8)),
        (draft, "-", day.format(1)),
        (none, "-", "-"),
    ]
    return [header.split("|")] + [
        [f"{prefix}{n}", name, f"{n}@example.edu", status, "", "4.00", due, day.format(29), at, "-"]
        for n, (name, (status, due, at)) in enumerate(zip(NAMES, cells, strict=True), 11)
    ]


@pytest.mark.parametrize(
    ("language", "file_name"),
    [("English", "a.csv"), ("German", "b.csv"), ("French", "cp1252.csv"), ("German", "c.xlsx")],
)
def test_moodle_worksheet_gives_times_extensions_and_drafts(classroom, language, file_name):
    rows = build_rows(language)
    content = build_workbook(rows) if file_name.endswith(".xlsx") else build_csv(rows)
    content = content.decode().encode("cp1252") if "cp1252" in file_name else content
    classroom.write({file_name: content})
    out = f"out-{file_name}"
    classroom.grade("--roster", file_name, out=out)
    assert (classroom.root / out / "grades.csv").read_bytes().startswith(codecs.BOM_UTF8)
    grades = classroom.read_sheet(f"{out}/grades.csv")
    expected = ["2.8 graded", "4 graded", "4 graded", "4 review", "0 missing"]
    assert {r["name"]: f"{r['score']} {r['status']}" for r in grades} == dict(
        zip(NAMES, expected, strict=True)
    )
    classroom.run("export", out, file_name, "--out", f"{out}.xlsx")
    worksheet = openpyxl.load_workbook(classroom.root / f"{out}.xlsx").active
    assert [row[4] for row in worksheet.values][1:] == [2.8, 4, 4, None, 0]


def test_override_workbooks_are_read_unless_the_csv_differs(classroom):
    classroom.write({"roster.csv": build_csv(build_rows("English"))})
    classroom.grade("--roster", "roster.csv")
    classroom.write(
        {
            "out/adjustments.xlsx": build_workbook([["Student", "Points"], ["Zoë Late", 1.125]]),
            "out/extensions.xlsx": build_workbook([["student", "due"], [11, date(2026, 10, 8)]]),
        }
    )
    classroom.grade()
    assert classroom.read_by_name("score")["Zoë Late"] == "5.125"
    classroom.write({"out/adjustments.csv": "student,points\nAl Extended,1\n"})
    assert "adjustments.xlsx have different rows" in classroom.grade(status=2)
    (classroom.out / "adjustments.xlsx").rename(classroom.out / "adjustments.ods")
    assert "adjustments.ods cannot be read" in classroom.grade(status=2)


@pytest.mark.parametrize("maximum", ["1,000", "1,000.00", "1.000,00", "1 000"])
def test_blackboard_maximum_has_thousands(tmp_path_factory, maximum):
    classroom = Classroom(tmp_path_factory, {"ann.py": DOUBLE})
    classroom.grade()
    title = f"HW1 [Total Pts: {maximum} Score] |71"
    rows = [
        ["Username", "Overall Grade [Total Pts: up to 1,000 Letter] |70", title],
        ["ann", "", ""],
    ]
    classroom.write({"sheet.csv": build_csv(rows)})
    classroom.run("export", "out", "sheet.csv", "--scale", "--out", "upload.csv")
    assert classroom.read_sheet("upload.csv")[0][title] == "750"


def test_final_score_of_ungraded_student_is_exported(tmp_path_factory):
    classroom = Classroom(tmp_path_factory, {"ann.py": DOUBLE, "bob.py": DOUBLE})
    classroom.grade("--student", "ann")
    sheet = "Username,HW Points Grade <Numeric MaxPoints:8>\nann,\nbob,\n"
    classroom.write({"out/adjustments.csv": "student,final_score\nbob,2\n", "sheet.csv": sheet})
    classroom.run("export", "out", "sheet.csv", "--scale", "--out", "upload.csv")
    assert [list(row.values())[1] for row in classroom.read_sheet("upload.csv")] == ["6", "4"]
