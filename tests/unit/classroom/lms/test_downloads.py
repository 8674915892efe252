from datetime import UTC, datetime

import pytest
from classroom_support import build_zip
from support import write_files

from grader.classroom.lms.downloads import open_download
from grader.errors import GraderError, SubmissionError

OLD, NEW = b"old", b"new"
UUID = "0a1b2c3d-0a1b-0a1b-0a1b-0a1b2c3d4e5f"
RECEIPT = (
    b"Name: Jane Doe (j_doe)\r\nAssignment: HW_1\r\n\r\nFiles:\r\n\tOriginal filename: my gates.py"
    b"\r\n\tFilename: HW_1_j_doe_attempt_2026-10-05-23-00-00_my20gates.py\r\n"
)
GRADESCOPE = b"""---
submission_1:
  :submitters:
  - :name: Jane Doe
    :sid: 00123
    :email: jane@example.edu
  - :name: Pat Roe
    :sid: '77'
    :email:
  :created_at: 2026-10-05 17:34:00.861687000 -07:00
  :results:
    output: |-
      :submitters:

      [ not yaml
    message: 'two lines

'
  :history:
  - :created_at: 2026-10-01 10:00:00.000000000 Z
  :score: 2.0
submission_2:
  :submitters: []
"""

# LMS: (download, {student: (files, time, marked late)})
DOWNLOADS = {
    "": (
        {
            "O'Neil, José/src/gates.py": NEW,
            "李雷.py": NEW,
            "j.doe.ipynb": NEW,
            "pat.zip": build_zip({"gates.py": NEW}),
            "sam.pdf": NEW,
            "team_1_2_b/gates.py": NEW,
        },
        {
            "O'Neil, José": ({"src/gates.py": NEW}, None, None),
            "李雷": ({"李雷.py": NEW}, None, None),
            "j.doe": ({"j.doe.ipynb": NEW}, None, None),
            "pat": ({"gates.py": NEW}, None, None),
            "sam": ({"sam.pdf": NEW}, None, None),
            "team_1_2_b": ({"gates.py": NEW}, None, None),
        },
    ),
    "Canvas": (
        {
            "doejane_11_900_gates-1.py": NEW,
            f"doejane_11_901_helpers-{UUID}.py": NEW,
            "doejane_LATE_12_99_gates.py": OLD,
            "doejane_LATE_12_100_gates-1.py": NEW,
            "李雷_late_13_902_part-1.ipynb": OLD,
            "李雷_late_13_903_part-2.ipynb": NEW,
            "de_la_cruz_14_904_hw_1_2_x.zip": build_zip({"gates.py": NEW}),
            "roepat_15_text.html": NEW,
            "LATE_anon_a1B2c_905_gates.py": NEW,
        },
        {
            "doejane_11": ({"gates.py": NEW, "helpers.py": NEW}, None, False),
            "doejane_12": ({"gates.py": NEW}, None, True),
            "李雷_13": ({"part-1.ipynb": OLD, "part-2.ipynb": NEW}, None, True),
            "de_la_cruz_14": ({"gates.py": NEW}, None, False),
            "roepat_15": ({"text.html": NEW}, None, False),
            "anon_a1B2c": ({"gates.py": NEW}, None, True),
        },
    ),
    "Moodle": (
        {
            "Jane Doe_11_assignsubmission_file/gates.py": NEW,
            "Jane Doe_12_assignsubmission_file_/gates.py": NEW,
            "Jane Doe_12_assignsubmission_onlinetext_/onlinetext.html": NEW,
            "Pat Roe_13_assignsubmission_file_hw_1_2_gates.py": NEW,
            "Default team_assignsubmission_file/gates.py": NEW,
        },
        {
            "Jane Doe_11": ({"gates.py": NEW}, None, None),
            "Jane Doe_12": ({"file/gates.py": NEW, "onlinetext/onlinetext.html": NEW}, None, None),
            "Pat Roe_13": ({"hw_1_2_gates.py": NEW}, None, None),
            "Default team": ({"gates.py": NEW}, None, None),
        },
    ),
    "Blackboard": (
        {
            "HW_1_j_doe_attempt_2026-10-04-09-00-00_gates.py": OLD,
            "HW_1_j_doe_attempt_2026-10-05-23-00-00_my20gates.py": NEW,
            "HW_1_j_doe_attempt_2026-10-05-23-00-00.txt": RECEIPT,
            "HW_1_p_roe_Versuch_2026-10-05-01-02-03_gates.py": NEW,
        },
        {
            "j_doe": ({"my gates.py": NEW}, datetime(2026, 10, 5, 23), None),
            "p_roe": ({"gates.py": NEW}, datetime(2026, 10, 5, 1, 2, 3), None),
        },
    ),
    "Brightspace": (
        {
            "11-5 - Jane Doe - Feb 4, 2026 1230 PM/gates.py": OLD,
            "11-5 - Jane Doe - Feb 4, 2026 120 PM/gates.py": NEW,
            "12-5 - Pat Roe-Li - Dec 9, 2025 1205 AM - my - gates.py": NEW,
            "index.html": b"",
        },
        {
            "Jane Doe_11": ({"gates.py": NEW}, datetime(2026, 2, 4, 13, 20), None),
            "Pat Roe-Li_12": ({"my - gates.py": NEW}, datetime(2025, 12, 9, 0, 5), None),
        },
    ),
    "Gradescope": (
        {
            "submission_metadata.yml": GRADESCOPE,
            "submission_1/gates.py": NEW,
            "submission_2/gates.py": OLD,
        },
        {
            **dict.fromkeys(
                ["jane@example.edu", "77"],
                ({"gates.py": NEW}, datetime(2026, 10, 6, 0, 34, 0, 861687, UTC), None),
            ),
            "submission_2": ({"gates.py": OLD}, None, None),
        },
    ),
}


def write_download(directory, files, container):
    if "wrapped" in container:
        files = {f"export/{name}": content for name, content in files.items()}
    if container == "directory":
        return write_files(directory, files)
    write_files(directory, {"class.zip": build_zip({**files, "__MACOSX/._x": b""})})
    return directory if container == "zip in a directory" else directory / "class.zip"


@pytest.mark.parametrize(
    ("lms", "container"),
    [(lms, container) for lms in DOWNLOADS for container in ("directory", "zip", "wrapped zip")]
    + [("Canvas", "zip in a directory")],
)
def test_open_download_detects_layout(tmp_path, lms, container):
    files, expected = DOWNLOADS[lms]
    with open_download(write_download(tmp_path, files, container), ["gates"]) as download:
        actual = {
            key: (
                history.latest.read_files([]),
                history.latest.submitted,
                history.latest.marked_late,
            )
            for key, history in download.histories.items()
        }
    assert (download.lms, actual) == (lms, expected)


def test_student_id_keeps_leading_zeros(tmp_path):
    with open_download(write_files(tmp_path, DOWNLOADS["Gradescope"][0]), []) as download:
        assert "00123" in download.histories["jane@example.edu"].latest.student.ids


def test_repeated_upload_needs_review(tmp_path):
    with open_download(write_files(tmp_path, DOWNLOADS["Canvas"][0]), ["gates"]) as download:
        flagged = [
            key for key, history in download.histories.items() if history.latest.review_reasons
        ]
    assert flagged == ["doejane_12"]


def test_unassigned_entries_are_listed(tmp_path):
    names = ["ann/gates.py", "README.md", "roster.csv", "gates.py", ".old/a.py", ".DS_Store"]
    with open_download(write_files(tmp_path, dict.fromkeys(names, NEW)), ["gates"]) as download:
        assert list(download.histories) == ["ann"]
        assert sorted(download.unassigned) == [".old", "README.md", "gates.py", "roster.csv"]


def test_wrapper_directory_is_detected_beside_instructor_files(tmp_path):
    names = ["class/ann/gates.py", "class/bob/gates.py", "class/list.csv", "README.md"]
    with open_download(write_download(tmp_path, dict.fromkeys(names, NEW), "zip"), []) as download:
        assert (list(download.histories), download.unassigned) == (
            ["ann", "bob"],
            ["README.md", "list.csv"],
        )


def test_sole_directory_is_a_student(tmp_path):
    with open_download(write_files(tmp_path, {"ann/a.py": NEW, "ann/b.py": NEW}), []) as download:
        assert list(download.histories) == ["ann"]


def test_path_traversal_affects_one_student(tmp_path):
    files = {"ann/gates.py": NEW, "bob/../../gates.py": NEW, "../x.py": NEW}
    with open_download(write_download(tmp_path, files, "zip"), ["gates"]) as download:
        assert download.histories["ann"].latest.read_files([]) == {"gates.py": NEW}
        assert download.unassigned == ["../x.py"]
        with pytest.raises(SubmissionError, match="leads out"):
            download.histories["bob"].latest.read_files([])


def test_open_download_rejects_single_submission(tmp_path):
    write_files(tmp_path, {"gates.py": NEW})
    with pytest.raises(GraderError, match="run --submission"), open_download(tmp_path, ["gates"]):
        pass
