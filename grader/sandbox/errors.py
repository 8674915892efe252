"""Exceptions that end a check because of what a worker did."""

from typing import Any, Literal

from grader.rpc.protocol import Frame, RaisedException
from grader.util.formatting import describe_value, format_brief


class UnusableValueError(AssertionError):
    """A value of the wrong kind or shape, where no one value is expected."""

    def __init__(self, actual: Any, expected: str) -> None:
        super().__init__(f"Expected {expected}, but got {describe_value(actual)}.")
        self.actual = actual


class CheckAborted(BaseException):
    """Ends a check. Not an Exception, so that `pytest.raises(Exception)` cannot swallow it."""

    def __init__(
        self,
        status: Literal["failed", "error", "timeout", "todo"],
        reason: str,
        frames: list[Frame] | None = None,
    ) -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason
        self.frames = frames or []


class WorkerTerminated(CheckAborted):
    """The worker broke a limit or died. `reason` continues "Your code ..."."""


class ChangedArgumentsError(CheckAborted):
    """A call in a `pure` check changed the arguments `keys`, of a function with `parameters`."""

    def __init__(self, keys: list[Any], parameters: list[str]) -> None:
        def format_key(key: Any) -> str:
            if type(key) is not int:
                return format_brief(key)
            return f"`{parameters[key]}`" if 0 <= key < len(parameters) else f"number {key + 1}"

        names = " and ".join(map(format_key, keys[:5]))
        super().__init__("failed", f"The call changed its argument {names}, which is not allowed.")
        self.keys = keys


class InvalidReplyError(CheckAborted):
    """The worker sent bytes that are not a reply."""

    def __init__(self) -> None:
        super().__init__("error", "Your code sent the grader something that is not a valid reply.")


class OutOfMemoryError(CheckAborted):
    """Student code raised MemoryError."""


class _RemoteErrorType(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return (
            issubclass(type(instance), BaseException)
            and type(getattr(instance, "raised", None)) is RaisedException
        )


class RemoteError(Exception, metaclass=_RemoteErrorType):
    """For `isinstance` only: an exception from a worker, which keeps its own exact type."""

    raised: RaisedException
    instead_of: str  # What a `pytest.raises` around the call expected.
