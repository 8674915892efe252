import json
import zipfile

import msgspec
import pytest
from support import REPOSITORY

from grader.classroom.rosters.students import Student
from grader.classroom.storage.formats import GradebookEntry, Manifest, StudentRecord


@pytest.mark.parametrize(
    ("name", "struct_type"), [("class.json", Manifest), ("records/s2.json", StudentRecord)]
)
def test_format_1_round_trips_with_its_stored_keys(name, struct_type):
    with zipfile.ZipFile(REPOSITORY / "tests/stored/format_1.zip") as archive:
        content = archive.read(f"grades/{name}")
    stored = json.loads(content)
    encoded = json.loads(msgspec.json.encode(msgspec.json.decode(content, type=struct_type)))
    stored.pop("result", None)  # It has a format of its own.
    assert stored.items() <= encoded.items()


def test_review_reason_is_stored_under_its_format_1_key():
    entry = GradebookEntry(student=Student("ann"), review_reason="Unmatched.")
    assert msgspec.to_builtins(entry)["doubt"] == "Unmatched."
