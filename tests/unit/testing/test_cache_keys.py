"""Cache keys cover the files that they should."""

from support import REPOSITORY

from grader.testing import cache_keys


def test_package_key_reads_every_module(monkeypatch):
    paths = []
    monkeypatch.setattr(cache_keys, "_read_bytes", lambda path: paths.append(path) or b"")
    cache_keys.hash_package.__wrapped__()
    assert set(paths) == set(REPOSITORY.glob("grader/**/*.py"))
