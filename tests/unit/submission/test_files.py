import io
import os
import stat
import struct
import zipfile

import pytest
from classroom_support import build_zip
from support import write_files

from grader.errors import SubmissionError
from grader.submission import files as limits
from grader.submission.files import read_files

CODE = b"x = 1\n"
MESSY = {
    "work/gates.py": CODE,
    "work/more.zip": build_zip({"deep/mlp.py": CODE, "__MACOSX/deep/._mlp.py": b"junk"}),
    "work/.ipynb_checkpoints/gates-checkpoint.py": b"old",
    "work/__pycache__/gates.pyc": b"junk",
    "work/env/pyvenv.cfg": b"",
    "work/env/lib/numpy.py": b"junk",
    ".git/config": b"junk",
    ".DS_Store": b"junk",
}


def read_zip(tmp_path, content, notes=None):
    return read_files(write_files(tmp_path, {"work.zip": content}) / "work.zip", notes)


def test_directory_and_zip_give_equal_files(tmp_path):
    expected = {"work/gates.py": CODE, "work/more.zip/deep/mlp.py": CODE}
    assert read_files(write_files(tmp_path / "directory", MESSY)) == expected
    assert read_zip(tmp_path, build_zip(MESSY)) == expected


def test_single_file_keeps_its_name(tmp_path):
    assert read_files(write_files(tmp_path, {"a b.py": CODE}) / "a b.py") == {"a b.py": CODE}


def test_code_beside_virtual_environment_is_read(tmp_path):
    files = {"pyvenv.cfg": b"", "bin/activate": b"", "gates.py": CODE}
    assert read_files(write_files(tmp_path, files)) == {"gates.py": CODE}


def test_hidden_files_are_reported_without_other_code(tmp_path):
    notes = []
    assert read_files(write_files(tmp_path, {".backup/gates.py": CODE}), notes) == {}
    assert ".backup" in notes[0]


@pytest.mark.parametrize("name", ["a\\b.py", "./a/b.py", "a//b.py", "a/./b.py"])
def test_archive_paths_are_normalized(tmp_path, name):
    assert read_zip(tmp_path, build_zip({name: CODE})) == {"a/b.py": CODE}


def test_undeclared_utf8_names_are_decoded(tmp_path):
    content = build_zip({"JoseXX.py": CODE}).replace(b"JoseXX", "Jose\u0301".encode())
    assert list(read_zip(tmp_path, content)) == ["Jos\u00e9.py"]


def test_duplicate_name_keeps_both_files(tmp_path):
    content = build_zip({"a.py": CODE, "Q.py": b"other"}).replace(b"Q.py", b"a.py")
    assert read_zip(tmp_path, content) == {"a.py": CODE, "a (2).py": b"other"}


@pytest.mark.skipif(os.name == "nt", reason="needs links and FIFOs")
def test_links_and_fifos_are_reported_and_never_read(tmp_path):
    write_files(tmp_path, {"secret/answer.py": b"secret", "work/gates.py": CODE})
    (tmp_path / "work/file.py").symlink_to(tmp_path / "secret/answer.py")
    (tmp_path / "work/directory").symlink_to(tmp_path / "secret")
    os.mkfifo(tmp_path / "work/pipe.py")
    link = zipfile.ZipInfo("inner.py")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    write_files(tmp_path, {"work/more.zip": build_zip({link: b"../secret/answer.py"})})
    notes = []
    assert read_files(tmp_path / "work", notes) == {"gates.py": CODE}
    assert [note.split()[2] for note in notes] == [
        *("directory", "file.py", "more.zip/inner.py", "pipe.py")
    ]


def test_corrupt_zip_beside_code_is_skipped(tmp_path):
    notes = []
    files = {"gates.py": CODE, "data.zip": build_zip({"a": CODE})[:-9]}
    assert read_files(write_files(tmp_path, files), notes) == {"gates.py": CODE}
    assert "data.zip" in notes[0]


def test_oversized_data_file_is_skipped(tmp_path):
    write_files(tmp_path, {"big.ipynb": bytes(20 << 20), "video.mp4": b""})
    os.truncate(tmp_path / "video.mp4", (limits.MAX_FILE_MB << 20) + 1)
    notes = []
    assert list(read_files(tmp_path, notes)) == ["big.ipynb"]
    assert "video.mp4 is larger" in notes[0]


def build_nested_zip(depth):
    return build_zip({"in.zip": build_nested_zip(depth - 1)} if depth > 1 else {"a.py": CODE})


def patch_header_field(content, offset, layout, value):
    """Return `content` with one field of its last central directory entry replaced."""
    changed = bytearray(content)
    struct.pack_into(layout, changed, content.rindex(b"PK\x01\x02") + offset, value)
    return bytes(changed)


def build_bzip2_zip():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.py", CODE)
    return buffer.getvalue()


INVALID_ARCHIVES = {
    "parent": (lambda: build_zip({"a.py": CODE, "x/../../b.py": CODE}), "leads out"),
    "absolute": (lambda: build_zip({"/tmp/b.py": CODE}), "leads out"),
    "drive": (lambda: build_zip({"C:\\b.py": CODE}), "leads out"),
    "size": (lambda: patch_header_field(build_nested_zip(1), 24, "<I", 2**31), "larger than 64 MB"),
    "understated size": (lambda: patch_header_field(build_nested_zip(1), 24, "<I", 2), "damaged"),
    "count": (lambda: build_zip({f"{n}.py": b"" for n in range(2001)}), "more than 2000 files"),
    "entries": (lambda: b"PK\x01\x02" * 50_001, "more than 50000 entries"),
    "archives": (lambda: build_nested_zip(4), "nested more than 3"),
    "directories": (lambda: build_zip({"a/" * 900 + "b.py": CODE}), "nested more than 32"),
    "password": (lambda: patch_header_field(build_nested_zip(1), 8, "<H", 1), "password"),
    "unbounded method": (build_bzip2_zip, "other than Deflate"),
    "empty": (lambda: b"", "empty, truncated"),
    "truncated": (lambda: build_nested_zip(1)[:-20], "empty, truncated"),
}


@pytest.mark.parametrize("kind", INVALID_ARCHIVES)
def test_invalid_archive_error_names_cause(tmp_path, kind):
    build_archive, cause = INVALID_ARCHIVES[kind]
    with pytest.raises(SubmissionError, match=cause):
        read_zip(tmp_path, build_archive())
    assert [path.name for path in tmp_path.iterdir()] == ["work.zip"]


def test_total_size_limit_spans_archives(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TOTAL_MB", 1)
    half = build_zip({"a.py": bytes(600_000)})
    assert read_zip(tmp_path, build_zip({"1.zip": half}))
    with pytest.raises(SubmissionError, match="larger than 1 MB unpacked"):
        read_zip(tmp_path, build_zip({"1.zip": half, "2.zip": half}))


def test_corrupt_byte_gives_original_content_or_error(tmp_path):
    content = build_zip({"a.py": CODE * 9})
    error_count = 0
    for index in range(len(content)):
        for value in (0, 0x7F, 0xFF):
            changed = content[:index] + bytes([value]) + content[index + 1 :]
            try:
                assert set(read_zip(tmp_path, changed).values()) <= {CODE * 9}
            except SubmissionError:
                error_count += 1
    assert error_count > 50
