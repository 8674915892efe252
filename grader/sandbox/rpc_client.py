"""The judge's end of a connection: it sends a check's requests to a module, and logs them."""

import os
import pathlib
import sys
import threading
import types
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from grader.analysis.interface import Interface
from grader.rpc import protocol
from grader.rpc.codec import (
    REFERENCE,
    NotPlainDataError,
    find_plain_base,
    from_bytes,
    to_base_value,
    to_bytes,
)
from grader.rpc.peer import Peer
from grader.rpc.protocol import CAPTURING_OPERATIONS, PROGRAM_OPERATIONS
from grader.rpc.proxies import UnsupportedOperationError, get_state
from grader.rpc.shared_containers import Key, is_mutable_type, replace_content
from grader.rpc.type_descriptions import (
    TypeDescription,
)
from grader.sandbox import reverse_access
from grader.sandbox.equality import EqualityLog
from grader.sandbox.errors import (
    ChangedArgumentsError,
    CheckAborted,
    InvalidReplyError,
)
from grader.sandbox.module_proxy import FunctionProxy, ModuleProxy, get_binding, get_owner
from grader.sandbox.operators import UNDESCRIBED_METHODS, apply_special_method
from grader.sandbox.remote_exceptions import ExceptionFactory, find_builtin_exception
from grader.sandbox.transport import Transport

_CALL_WEIGHT = 256  # Counted per call, so that one allowance also ends an endless series of calls.
_COPYING_OPERATIONS = {*CAPTURING_OPERATIONS, *PROGRAM_OPERATIONS}


@dataclass(slots=True)
class Call:
    """One request and what came of it."""

    request: bytes
    reply: bytes = b""
    output: str = ""
    value: Any = None
    callbacks: Sequence[Any] = ()  # The judge's objects, by the handles in the request.
    class_names: Mapping[int, str] = frozendict()  # The worker's classes, by their handles.
    containers: Mapping[Key, Any] = frozendict()  # Copies of those that `request` only refers to.


class RpcClient(Peer):
    """The module behind `transport`, for one check or one test file.

    `objects` holds the origins for which the reference gave an object; None allows all. A case
    may exchange `allowance` bytes. If `share`, mutable containers are shared instead of copied.
    """

    def __init__(
        self,
        interface: Interface,
        transport: Transport,
        *,
        objects: Container[str] | None = None,
        allowance: float = float("inf"),
        share: bool = False,
    ) -> None:
        super().__init__(1)
        self.interface, self.transport = interface, transport
        self.objects, self.allowance, self.share = objects, allowance, share
        self.module = ModuleProxy(self)
        self.names: set[str] = set()  # The module's names that were used.
        self.objects_seen: set[str] = set()  # What a recording stores as `objects`.
        self.equality = EqualityLog()
        self.echo_output = False
        self.is_importing = False  # Whether a missing graded name is reported only when it is used.
        self.is_reference = False  # Whether the module is the reference solution.
        self.is_suite = False  # Whether an ordinary test file uses it, which may call `hasattr`.
        self.missing_names: set[str] = set()  # Those that were imported as placeholders.
        self.has_requests = False
        self.library_attributes: dict[str, dict[str, Any]] = {}  # What tests import, by module.
        self.is_waiting = False  # Whether the worker is still inside a callback.
        self.changed_containers: dict[int, tuple[Any, Any]] = {}  # With their original content.
        self.other_client: RpcClient | None = None  # Set to detect `has_conflict`.
        self.has_conflict = False  # Whether it was passed a container that the other one changed.
        self.wrap_exchange: Callable[[Transport, bytes, bool], tuple[bytes, str]] | None = None
        self._module_attributes: dict[str, Any] = {}
        self._exceptions = ExceptionFactory()
        self._reused_containers: dict[Key, Any] = {}
        self._patched_names: set[str] = set()
        self._undescribed_numbers: dict[str, int] = {}
        self._lock = threading.RLock()
        self._depth = 0
        self.start_case()

    def start_case(self, scope: str = "", *, keep_containers: bool = False) -> None:
        """Start a new log for the case or test `scope`."""
        self.calls: list[Call] = []
        self.aborted: CheckAborted | None = None  # Kept, in case the check catches it.
        self.size = 0
        self.equality.start_scope(scope)
        if not keep_containers:
            self.containers.reset()
            self._is_first_request = True

    def close(self) -> None:
        """Undo the changes to the check's containers. Proxies then make no more requests."""
        self.is_closed = True
        self.calls = []  # A client is in a reference cycle, so it is freed late.
        self.containers.reset()
        for container, content in self.changed_containers.values():
            replace_content(container, content)
        self.changed_containers.clear()

    def get_module_attribute(self, module: ModuleProxy, module_name: str, name: str) -> Any:
        """Return the attribute `name` of `module`, which the worker knows as `module_name`."""
        __tracebackhide__ = True
        self.has_requests = True
        if self.is_importing and name in self.library_attributes.get(module_name, ()):
            return self.library_attributes[module_name][name]
        if module_name or name.startswith("__"):
            self.names.update({name} & {*self.interface.graded})
            return self.request("getattr", None, name, (module, name))
        if name in self.interface.graded and not self.is_importing:
            self.names.add(name)
        if name not in self._module_attributes:
            is_variable = name in self.interface.variables or name in self._patched_names
            if not is_variable and self._is_called_by_name(name):
                is_exception = name in self.interface.exceptions  # Stored recordings lack them.
                self._module_attributes[name] = (
                    self._exceptions.get_class(name) if is_exception else FunctionProxy(self, name)
                )
            else:
                return self._get_variable(name)
        return self._module_attributes[name]

    def change_module_attribute(
        self, operation: str, module: ModuleProxy, name: str, *value: Any
    ) -> None:
        """Perform "setattr" or "delattr" on `module`."""
        if type(function := self._module_attributes.pop(name, None)) is FunctionProxy:
            # Earlier imports keep the original function, as they do in one process.
            object.__setattr__(function, "_binding", (self, f"<{name}>"))
            self.request(
                "setattr", None, "setattr", (module, f"<{name}>", FunctionProxy(self, name))
            )
        self._patched_names.add(name)
        self.request(operation, None, operation, (module, name, *value))

    def is_plain_function(self, name: str) -> bool:
        """Return whether `name` in the module was made by `def` or `lambda`."""
        return bool(self.transport.find_callable(name.strip("<>")))

    def request(
        self, operation: str, target: Any, origin: str, arguments: Any = (), keywords: Any = None
    ) -> Any:
        __tracebackhide__ = True
        if self.is_closed:
            raise UnsupportedOperationError(f"{operation}() on an object from an earlier check")
        with self._lock:
            if self.aborted:
                raise self.aborted
            origin = origin.strip("<>")
            self.names.update(
                [origin] if type(target) is str or origin in self.interface.graded else []
            )
            self.is_sharing = self.share and operation not in _COPYING_OPERATIONS
            state = {} if operation in PROGRAM_OPERATIONS else self._collect_request_state()
            pack, self._reused_containers = self.pack, {}
            named = {key: pack(value) for key, value in keywords.items()} if keywords else {}
            message = [
                operation,
                target if type(target) is str else pack(target),
                [*map(pack, arguments)],
                named,
            ]
            self.release_containers(state)
            call = Call(
                to_bytes([*message, state] if state else message),
                callbacks=self.exports,
                class_names=self.class_names,
                containers=self._reused_containers,
            )
            try:
                return self._complete_call(call, operation, origin)
            except CheckAborted as error:
                self.aborted = error
                raise

    def call_special_method(self, proxy: Any, name: str, arguments: tuple[Any, ...]) -> Any:
        __tracebackhide__ = True
        return apply_special_method(self, proxy, name, arguments)

    def pack(self, value: Any) -> Any:
        if self.other_client and id(value) in self.other_client.changed_containers:
            self.has_conflict = True
        if is_mutable_type(type(value)) and (key := self.containers.keys_by_id.get(id(value))):
            self._reused_containers[key] = value.copy()
        return super().pack(value)

    def pack_object(self, value: Any) -> Any:
        owner, kind = get_owner(value), type(value)
        if owner is self and kind in (FunctionProxy, ModuleProxy):
            name = get_binding(value)[1]
            self.names.update([name.strip("<>")] if kind is FunctionProxy else [])
            return [REFERENCE, [name, "global" if name and kind is ModuleProxy else "name"]]
        if owner is self or (isinstance(value, BaseException) and self.is_sharing and not owner):
            return super().pack_object(value)
        if kind is types.TracebackType:
            return None  # For `__exit__`, whose third argument cannot cross.
        if (base := find_plain_base(kind)) and (owner or not self.is_sharing):
            return self.pack(to_base_value(value, base))
        if owner and not callable(value):
            raise NotPlainDataError(f"a {kind.__name__} cannot be passed to the other module")
        if owner or (callable(value) and not self.share):  # Stored recordings have this form.
            self.exports.append(value)
            return [REFERENCE, [len(self.exports) - 1, ""]]
        if kind.__name__ == "LocalPath":  # pytest's `tmpdir`.
            return self.pack(pathlib.Path(os.fspath(value)))
        if path := reverse_access.find_global_path(value):
            return [REFERENCE, [path, "global"]]
        reverse_access.require_exportable(value)
        return super().pack_object(value)

    def unpack_object(self, description: Any) -> Any:
        match description:
            case [int(number), str(name)] if name:  # Stored recordings describe no types.
                description = [number, name, self._describe_by_name(name)]
        value = super().unpack_object(description)
        state = get_state(value)
        if state and state.owner is self and description[0] is not None:
            is_new = state.origin == self.origin
            is_expected = self.is_expected(self.origin)
            state.is_expected = is_expected or (state.is_expected and not is_new)
        return value

    def is_expected(self, key: str) -> bool:
        """Return whether the reference has also done what `key` stands for."""
        self.objects_seen.add(key)
        return self.objects is None or key in self.objects

    def may_expose(self, library_class: type) -> bool:
        # A test may call `type(result)`, so only the reference chooses among library classes.
        key = f"class {library_class.__module__}.{library_class.__qualname__}"
        return self.is_expected(key) or library_class.__module__ == "builtins"

    def update_container(self, key: Key, content: Any) -> None:
        container = self.containers.entries[key].container
        if id(container) not in self.changed_containers and not get_state(container):
            base = None if is_mutable_type(type(container)) else find_plain_base(type(container))
            original = to_base_value(container, base) if base else container.copy()
            self.changed_containers[id(container)] = container, original
        super().update_container(key, content)

    def _is_called_by_name(self, name: str) -> bool:
        """The worker then explains a graded function that is missing or is not callable."""
        is_function = name in self.interface.parameters and name not in self.interface.variables
        return self.transport.find_callable(name) is not None or (is_function and not self.is_suite)

    def _get_variable(self, name: str) -> Any:
        __tracebackhide__ = True
        try:
            value = self.request("get", name, name)
        except CheckAborted as error:
            if not (self.aborted and self.calls[-1].reply and error.status in ("error", "todo")):
                raise
            is_graded = name in (*self.interface.graded, *self.interface.exceptions)
            is_graded &= not self.interface.is_package  # It may be the name of a submodule.
            self.aborted = self.aborted if is_graded and not self.is_importing else None
            if is_graded and self.is_importing:
                self.missing_names.add(name)
                return FunctionProxy(self, name)  # Only the tests that use it fail.
            if error.status == "todo":
                raise
            self.names -= set() if is_graded else {name}
            raise AttributeError(error.reason) from None
        if isinstance(value, type) and (state := get_state(value)):
            state.origin, self._module_attributes[name] = name, value
        return value

    def _collect_request_state(self) -> dict[str, Any]:
        state = self.collect_state()
        if self.is_sharing:
            state["share"] = True
        if self.share and self._is_first_request:
            state |= {"reset": True, "enable": list(self.synchronizers)}
            self._is_first_request = False
        return state

    def _complete_call(self, call: Call, operation: str, origin: str) -> Any:
        __tracebackhide__ = True
        reply, state = self._exchange_call(call, resume=self._depth > 0)
        while reply[0] == protocol.CALLBACK:
            self.is_waiting = True
            resume = Call(self._answer_callback(reply, state, origin))
            reply, state = self._exchange_call(resume, resume=True)
            self.is_waiting = self._depth > 0
        if reply[0] == protocol.RAISED:
            is_compared = self.is_reference or self.objects is not None
            raise self._exceptions.make_exception(
                reply[1],
                lambda tree: self._unpack_reply([tree], state, f"{origin} exception")[0],
                lambda: is_compared and self.is_expected(f"{origin} is abstract"),
            )
        (call.value,) = self._unpack_reply(reply[1:2], state, origin)
        is_observation = type(call.value) is tuple and [*map(type, call.value[1:])] == [tuple, str]
        if operation == "observe" and not is_observation:
            call.value = None
            raise InvalidReplyError
        if reply[0] == protocol.CHANGED:
            raise ChangedArgumentsError(reply[2], self.interface.parameters.get(origin, []))
        return call.value

    def _exchange_call(self, call: Call, *, resume: bool) -> tuple[list[Any], dict[str, Any]]:
        self.calls.append(call)
        if self.wrap_exchange:
            call.reply, call.output = self.wrap_exchange(self.transport, call.request, resume)
        else:
            call.reply, call.output = self.transport.exchange(call.request, resume=resume)
        if call.output and self.echo_output:
            sys.stdout.write(call.output)
        self.size += len(call.request) + len(call.reply) + _CALL_WEIGHT
        if self.size > self.allowance:
            reason = "Your code went past the limit on how much it may return for one case."
            raise CheckAborted("timeout", reason)
        try:
            reply = from_bytes(call.reply)
            state = reply.pop() if type(reply[-1]) is dict else {}
        except Exception:
            raise InvalidReplyError from None
        match reply:
            case [protocol.RETURNED | protocol.RAISED, _] | [protocol.CHANGED, _, list()]:
                return reply, state
            case [protocol.CALLBACK, int(number), arguments, keywords]:  # From a stored recording.
                return [reply[0], [REFERENCE, [number, ""]], arguments, keywords, "call"], state
            case [protocol.CALLBACK, list(), _, _, str()]:
                return reply, state
        raise InvalidReplyError

    def _unpack_reply(self, trees: list[Any], state: dict[str, Any], origin: str) -> list[Any]:
        try:
            self.origin = "update"
            self.apply_state(state)
            self.origin = origin
            values = list(map(self.unpack, trees))
            self.forget_containers(state)
        except Warning:  # The test has turned the warnings of student code into errors.
            raise
        except Exception:
            raise InvalidReplyError from None
        return values

    def _answer_callback(self, reply: list[Any], state: dict[str, Any], origin: str) -> bytes:
        target, arguments, keywords = self._unpack_reply(reply[1:4], state, f"{origin} callback")
        is_exported = self.is_exported(target) or any(target is value for value in self.exports)
        if not (is_exported and type(arguments) is tuple and type(keywords) is dict):
            raise InvalidReplyError
        is_sharing, error_name = self.is_sharing, ""
        self._depth += 1
        try:
            value = reverse_access.perform_operation(reply[4], target, arguments, keywords)
            self.is_sharing = is_sharing
            state, tree = self.collect_state(), self.pack(value)
        except AssertionError as failure:  # The student's code must not be able to catch it.
            raise CheckAborted("failed", str(failure)) from None
        except (Exception, SystemExit) as error:
            self.is_sharing = is_sharing
            names = (kind.__name__ for kind in type(error).__mro__)
            error_name = find_builtin_exception(names).__name__
            state, tree = self.collect_state(), self.pack(error if is_sharing else str(error))
        finally:
            self._depth -= 1
        return to_bytes(["resume", error_name, [tree], {}, *filter(None, [state])])

    def _describe_by_name(self, name: str) -> TypeDescription:
        number = self._undescribed_numbers.setdefault(name, -2000 - len(self._undescribed_numbers))
        return TypeDescription(number, name[:100], "", [], UNDESCRIBED_METHODS)
