"""Stand-ins for a student's helpers that ask the judge, for follow-through credit.

Only arguments and results cross. The reference runs in another process.
"""

import builtins
import functools
import sys
import threading
from types import ModuleType
from typing import Any

import numpy as np

from grader.rpc import protocol
from grader.rpc.codec import PLAIN_CODEC, NotPlainDataError
from grader.rpc.protocol import HelperCall, HelperReply
from grader.worker.channel import Channel

_lock = threading.Lock()


def substitute_helpers(
    channel: Channel,
    modules: dict[str, ModuleType],
    main_module: ModuleType,
    substitutes: list[tuple[str, str, bool]],
) -> None:
    """Rebind `substitutes` in `modules`, by file, and wherever they were imported."""
    for file, name, is_function in substitutes:
        owner = vars(modules.get(file, main_module))
        original = owner.get(name)
        if is_function:
            replacement = _make_substitute(channel, name, original)
        else:
            replacement = PLAIN_CODEC.unpack(
                _ask_judge(channel, HelperCall(name, None, None)).value
            )
        for namespace in map(vars, modules.values()):
            for key, value in namespace.items():
                if value is original and (key == name or callable(value)):
                    namespace[key] = replacement
        owner[name] = replacement
        vars(main_module).setdefault(name, replacement)  # Its import may have failed.


def _make_substitute(channel: Channel, name: str, original: Any) -> Any:
    def call_reference(*arguments: Any, **keywords: Any) -> Any:
        try:
            call = HelperCall(name, PLAIN_CODEC.pack(arguments), PLAIN_CODEC.pack(keywords))
        except NotPlainDataError:
            return original(*arguments, **keywords)
        reply = _ask_judge(channel, call)
        sys.stdout.write(reply.output)
        if reply.exception:
            raise getattr(builtins, reply.exception)(f"raised by the reference's {name}")
        if reply.arguments != call.arguments:
            for argument, final in zip(arguments, PLAIN_CODEC.unpack(reply.arguments), strict=True):
                copy_into(argument, final)
        return PLAIN_CODEC.unpack(reply.value)

    return functools.wraps(original)(call_reference)


def _ask_judge(channel: Channel, call: HelperCall) -> HelperReply:
    with _lock:
        channel.send(call, protocol.HELPER_CALL)
        return channel.receive_reply(HelperReply)


def copy_into(target: Any, source: Any) -> None:
    """Repeat on `target` the changes that a call made to its copy `source`."""
    if isinstance(target, list | np.ndarray):
        target[:] = source
    elif isinstance(target, dict | set):
        target.clear()
        target.update(source)
