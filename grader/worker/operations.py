"""Performing the operations that a check requests on the student's module and objects."""

import builtins
import contextlib
import copy
import pkgutil
import threading
import traceback
from collections.abc import Callable, Iterable
from time import perf_counter
from types import FrameType, TracebackType
from typing import Any

from grader.rpc import protocol
from grader.rpc.codec import REFERENCE, TUPLE, from_bytes, to_bytes
from grader.rpc.operations import OPERATIONS
from grader.rpc.peer import Peer, Synchronizer
from grader.rpc.synchronizers import FileTree, RandomState
from grader.rpc.type_descriptions import TypeDescription, encode_special_methods
from grader.worker.channel import Channel
from grader.worker.loaded_module import LoadedModule
from grader.worker.synchronizers import DiagnosticsSender, PatchReceiver

_BATCH_SECONDS = 0.02  # Replying this often keeps a batch within the time limit of one call.
_BATCH_BYTES = 2**18
_CALLBACK_TYPE = TypeDescription(
    -1000, "function", "builtins", [], encode_special_methods(["__call__"])
)


class OperationHandler(Peer):
    """Answers the requests of one check on `module`. If `pure`, it reports changed arguments."""

    def __init__(
        self, channel: Channel, module: LoadedModule, scratch_directory: str, *, pure: bool
    ) -> None:
        super().__init__(-1)
        self._channel, self._module, self._pure = channel, module, pure
        self._scratch_directory = scratch_directory
        self._lock = threading.RLock()  # Student threads may use the check's objects.

    def answer_batch(self, requests: list[bytes]) -> list[tuple[bytes, str]]:
        """Return the reply and the output for as many of `requests` as fit into one message."""
        responses, size = [], 0
        take_output, deadline = self._module.streams.take_output, perf_counter() + _BATCH_SECONDS
        for request in requests:
            reply, output = self._answer_request(from_bytes(request)), take_output()
            responses.append((reply, output))
            size += len(reply) + len(output)
            if size > _BATCH_BYTES or perf_counter() > deadline:
                break
        return responses

    def request(
        self, operation: str, target: Any, origin: str, arguments: Any = (), keywords: Any = None
    ) -> Any:
        """Perform `operation` on an object of the check, which may in turn call this process."""
        with self._lock:
            state = self.collect_state()
            subject, *arguments = arguments if target is None else (target, *arguments)
            trees = [
                self.pack(subject),
                self.pack(tuple(arguments)),
                self.pack_copy(keywords or {}),
            ]
            reply = to_bytes([protocol.CALLBACK, *trees, operation, *filter(None, [state])])
            while True:
                self._channel.send([(reply, self._module.streams.take_output())])
                message = from_bytes(self._channel.receive().requests[0])
                if message[0] == "resume":
                    break
                reply = self._answer_request(message)
            _, error_name, (tree,), _, *states = message
            for state in states:
                self.apply_state(state)
            value = self.unpack(tree)
        if error_name:
            raise getattr(builtins, error_name)(value) if type(value) is str else value
        return value

    def pack_object(self, value: Any) -> Any:
        if type(value) in (TracebackType, FrameType):
            return None  # For `__exit__`, whose third argument cannot cross.
        return super().pack_object(value)

    def unpack_object(self, description: Any) -> Any:
        match description:
            case [str(name), "name"]:
                return self._module.get_name(name)
            case [str(path), "global"]:
                return pkgutil.resolve_name(path)
            case [int(number), ""]:  # A callback, as it is passed to a reference.
                description = [number, "", _CALLBACK_TYPE]
        return super().unpack_object(description)

    def _answer_request(self, request: list[Any]) -> bytes:
        state: dict[str, Any] = {}
        try:
            reply = self._perform_operation(state, *request)
        except BaseException as error:
            reply = [protocol.RAISED, self._describe_error(error, state)]
        self.release_containers(state)
        return to_bytes([*reply, state] if state else reply)

    def _perform_operation(
        self,
        reply_state: dict[str, Any],
        operation: str,
        target: Any,
        trees: list[Any],
        keyword_trees: dict[str, Any],
        state: dict[str, Any] | None = None,
    ) -> list[Any]:
        self.is_sharing = bool(state and state.get("share"))
        if state:
            self._prepare_state(state)
        pack, unpack = self.pack, self.unpack
        arguments = list(map(unpack, trees))
        keywords = keyword_trees and {key: unpack(tree) for key, tree in keyword_trees.items()}
        subject = self._module.get_name(target) if type(target) is str else unpack(target)
        if state:
            self.forget_containers(state)
        if operation == "call" or operation == "observe":
            value = subject(*arguments, **keywords)
        elif function := self._module.operations.get(operation):
            value = function(subject, *arguments, **keywords)
        elif operation != "get":
            value = OPERATIONS[operation](*arguments, **keywords)
        elif (value := subject) is ...:
            raise NotImplementedError
        reply_state |= self.collect_state()
        tree = pack(value)
        if operation == "observe":
            output = self._module.streams.take_output()
            tree = [TUPLE, tree, pack(tuple(arguments)), pack(output)]
        if self._pure and (
            changed := self._find_changed(range(len(trees)), trees, arguments)
            + self._find_changed(keywords, keyword_trees, keywords)
        ):
            return [protocol.CHANGED, tree, changed]
        return [protocol.RETURNED, tree]

    def _prepare_state(self, state: dict[str, Any]) -> None:
        if state.get("reset"):
            self.containers.reset()
        if state.get("enable"):
            self._enable_synchronizers(state["enable"])
        self.apply_state(state)

    def _enable_synchronizers(self, names: list[str]) -> None:
        factories: dict[str, Callable[[], Synchronizer]] = {
            "random": RandomState,
            "files": lambda: (
                copy.copy(self._module.initial_files) or FileTree(self._scratch_directory)
            ),
            "patches": PatchReceiver,
            "diagnostics": lambda: DiagnosticsSender(self._module.streams),
        }
        for name in set(names) - self.synchronizers.keys():
            self.synchronizers[name] = factories[name]()

    def _describe_error(
        self, error: BaseException, state: dict[str, Any]
    ) -> protocol.RaisedException:
        if isinstance(error, MemoryError):
            traceback.clear_frames(error.__traceback__)
        raised = self._module.describe_exception(error)
        if raised.kind == "exception":
            with contextlib.suppress(Exception):  # The judge then uses the names of its classes.
                state |= self.collect_state()
                raised.value = self.pack(error)
        traceback.clear_frames(error.__traceback__)  # They would keep the arguments shared.
        return raised

    def _find_changed(self, keys: Iterable[Any], before: Any, after: Any) -> list[Any]:
        changed = []
        for key in keys:
            tree = before[key]
            is_data = type(tree) is list and tree[0] != REFERENCE
            # Comparing the bytes as well keeps NaN from counting as a change.
            if is_data and (current := self.pack(after[key])) != tree:
                changed += [key] if to_bytes(current) != to_bytes(tree) else []
        return changed
