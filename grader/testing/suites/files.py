"""The directory in which a test file runs: a mirror of the worker's scratch directory."""

import contextlib
import copy
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from grader.model.course import Course
from grader.rpc.codec import PLAIN_CODEC, to_bytes
from grader.rpc.synchronizers import FileTree
from grader.sandbox.client import WorkerClient
from grader.sandbox.rpc_client import RpcClient
from grader.submission.files import is_ignored_name
from grader.testing.check_sources import SUITE_DIRECTORY_PREFIX, get_checks_root
from grader.worker.workspace import Workspace

_CHANGES_GIVEN_FILES = "changes given files"


class Mirror(FileTree):
    """The files of `worker`, plus the data beside the test file `path` of `exercise`."""

    def __init__(
        self, course: Course, path: Path, exercise: str, worker: WorkerClient, client: RpcClient
    ) -> None:
        self._course, self._client = course, client
        self.root, self._scratch = worker.mirror_directory, worker.config.scratch_directory
        self._checks_root = get_checks_root(course, path)
        self._submission, self._config = worker.submission, worker.config
        self._graded_file = worker.submission.exercises[exercise]

    @contextlib.contextmanager
    def enter_directory(self) -> Iterator[None]:
        """Create the mirror, and make it the working and the temporary directory."""
        data = {
            file.relative_to(root).as_posix(): str(file)
            for root in dict.fromkeys([self._course.checks_dir, self._checks_root])
            for file in root.rglob("*")
            if not file.relative_to(root).parts[0].startswith(SUITE_DIRECTORY_PREFIX)
            if file.is_file()
            and file.suffix not in (".py", ".pyc")
            and not is_ignored_name(file.name)
        }
        paths = self._config.support_paths | data
        config = copy.replace(self._config, scratch_directory=self.root, support_paths=paths)
        with pytest.MonkeyPatch.context() as patch:
            os.mkdir(self.root)
            patch.chdir(self.root)
            try:
                workspace = Workspace(config, self._submission)
                workspace.enter_directory(self._graded_file)
                self._directory_path = workspace.directory
                super().__init__(self.root)
                self._given_names, self._private_names = set(self._entries), set(data)
                os.mkdir(temporary := os.path.join(self.root, "tmp"))
                patch.setattr(tempfile, "tempdir", temporary)
                yield
            finally:
                patch.undo()
                shutil.rmtree(self.root, ignore_errors=True)

    def translate_path(self, path: str) -> str:
        """Return the location in the mirror of `path`, a file of the tests or a support file."""
        roots = (self._checks_root, self._course.checks_dir, self._course.exercises_dir)
        root = next(root for root in roots if Path(path).is_relative_to(root))
        return os.path.join(self._directory_path, os.path.relpath(path, root))

    def translate_request(self, request: bytes) -> bytes:
        """Return `request` with the worker's paths."""
        return request.replace(os.fsencode(self.root), os.fsencode(self._scratch))

    def translate_reply(self, reply: bytes) -> bytes:
        """Return `reply` with the mirror's paths."""
        return reply.replace(os.fsencode(self._scratch), os.fsencode(self.root))

    def make_upload_request(self, request: bytes) -> bytes | None:
        """Return a request that gives the worker the test data which `request` names, if any.

        The rest may be expected results, which student code must not read.
        """
        named = {name for name in self._private_names if _is_named(name, request)}
        self._private_names -= named
        paths = (
            os.path.relpath(os.path.join(self._directory_path, name), self.root)
            for name in sorted(named)
        )
        files = [(path, self._read(path)) for path in paths]
        state = {"enable": ["files"], "files": PLAIN_CODEC.pack((files, None))}
        return to_bytes(["bool", None, [False], {}, state]) if files else None

    def apply_changes(self, changes: Any) -> None:
        entries, _ = changes
        # A test may read its expected values from a given file, which a worker could rewrite.
        if any(name in self._given_names for name, _ in entries) and not self._client.is_expected(
            _CHANGES_GIVEN_FILES
        ):
            entries = [entry for entry in entries if entry[0] not in self._given_names]
        super().apply_changes((entries, changes[1]))


def _is_named(name: str, request: bytes) -> bool:
    """Return whether a path in `request` ends with the file `name` or with its directory."""
    parts = map(re.escape, os.fsencode(name).split(b"/")[-2:])
    return bool(re.search(rb"(?:%s)/?(?![\w./-])" % b"|".join(parts), request))
