"""The process state that a test shares with the student's code. Only what it mentions is set up."""

import contextlib
import logging
import random
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from grader.model.course import Course
from grader.rpc.synchronizers import RandomState
from grader.sandbox.client import WorkerClient
from grader.sandbox.rpc_client import RpcClient
from grader.sandbox.transport import Transport
from grader.testing.recordings import TestFile
lazy from grader.testing.suites import guards
lazy from grader.testing.suites.files import Mirror
lazy from grader.testing.suites.patches import PatchSender

_TRIGGERS = {
    "files": r"tmp_?(path|dir)|tempfile|open\(|\bPath\b|\bos\.|__file__|shutil|glob|chdir"
    r"|\b(read_|load|save|genfromtxt|to_csv)\w*\(",
    "patches": r"patch|environ|sys\.(stdin|argv)|builtins",
    "diagnostics": r"[wW]arn|stderr|readouterr|caplog|Logs\b|logging",
    "clock": r"import time|from time|sleep|now\(|today\(|[tT]hread|timeout|asyncio",
    "random": r"random|\bseed\(",
}


def find_features(source: str) -> list[str]:
    """Return the parts of the environment that tests with `source` may need."""
    features = [name for name, pattern in _TRIGGERS.items() if re.search(pattern, source)]
    return (
        sorted({*features, "files", "guards"}) if guards.RISKY_SOURCE.search(source) else features
    )


class Environment:
    """Shares the state in `test_file.features` between this process and `client`."""

    def __init__(self, test_file: TestFile, client: RpcClient) -> None:
        self._test_file, self._client = test_file, client
        self.mirror: Mirror | None = None
        self._patches: PatchSender | None = None

    @contextlib.contextmanager
    def activate(
        self, course: Course, path: Path, exercise: str, worker: WorkerClient
    ) -> Iterator[None]:
        """Set up the environment for the test file `path` of `exercise`, on `worker`."""
        features, synchronizers = self._test_file.features, self._client.synchronizers
        self._client.echo_output = True
        with contextlib.ExitStack() as stack:
            if "random" in features:
                random.seed(self._test_file.seed)
                np.random.seed(random.getrandbits(32))
                synchronizers["random"] = RandomState()
            if "diagnostics" in features:
                synchronizers["diagnostics"] = _DiagnosticsReceiver()
            if "files" in features:
                self.mirror = synchronizers["files"] = Mirror(
                    course, path, exercise, worker, self._client
                )
                stack.enter_context(self.mirror.enter_directory())
            if "patches" in features:
                self._patches = synchronizers["patches"] = PatchSender()
                stack.enter_context(self._patches.watch_patches())
            if "guards" in features:
                stack.enter_context(
                    guards.refuse_unsafe_operations(worker.mirror_directory, str(course.root))
                )
            if self.mirror or self._patches:
                self._client.wrap_exchange = self._exchange
            yield

    def translate_path(self, path: str) -> str:
        """Return the `__file__` for the test module at `path`."""
        return self.mirror.translate_path(path) if self.mirror else path

    def _exchange(self, transport: Transport, request: bytes, resume: bool) -> tuple[bytes, str]:
        with self._patches.suspend_patches() if self._patches else contextlib.nullcontext():
            if not self.mirror:
                return transport.exchange(request, resume=resume)
            if upload := self.mirror.make_upload_request(request):
                transport.exchange(upload, resume=resume)
            reply, output = transport.exchange(
                self.mirror.translate_request(request), resume=resume
            )
            return self.mirror.translate_reply(reply), self.mirror.translate_reply(
                output.encode()
            ).decode()


class _DiagnosticsReceiver:
    """Repeats the worker's warnings, log records and standard error in this process."""

    def collect_changes(self) -> None:
        return None

    def apply_changes(self, changes: Any) -> None:
        messages, records, error_output = changes
        sys.stderr.write(error_output)
        for full_name, level, has_own_level, message in records:
            name = full_name
            # A logger lives as long as the process, so a worker must not create any.
            while name and not isinstance(
                logging.root.manager.loggerDict.get(name), logging.Logger
            ):
                name = name.rpartition(".")[0]
            logger = logging.getLogger(name)
            if has_own_level or logger.isEnabledFor(level):
                logger.handle(
                    logger.makeRecord(full_name, int(level), "", 0, str(message), (), None)
                )
        for message in messages:
            warnings.warn(message, stacklevel=1)
