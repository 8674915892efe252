"""Atomic writes."""

import os

import pytest

from grader.util.files import write_atomically

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Uses POSIX modes.")


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664, 0o755, 0o400])
def test_write_atomically_keeps_mode(tmp_path, mode):
    path = tmp_path / "marks.csv"
    path.touch()
    path.chmod(mode)
    write_atomically(path, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", mode)
    assert list(tmp_path.iterdir()) == [path]


def test_write_atomically_applies_umask_to_new_file(tmp_path):
    (tmp_path / "ordinary").touch()
    write_atomically(tmp_path / "atomic", "new")
    assert (tmp_path / "atomic").stat().st_mode == (tmp_path / "ordinary").stat().st_mode


def test_write_atomically_keeps_owner(tmp_path):
    if os.geteuid() != 0:
        pytest.skip("Only root can change a file's owner.")
    path = tmp_path / "marks.csv"
    path.touch()
    os.chown(path, 1234, 5678)
    write_atomically(path, "new")
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)
