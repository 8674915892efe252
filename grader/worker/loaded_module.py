"""The student's module after loading: its names, and the description of its exceptions."""

import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from types import FrameType, FunctionType, ModuleType
from typing import Any

from grader.rpc.protocol import RaisedException
from grader.rpc.synchronizers import FileTree
from grader.worker.error_details import describe_variables, find_suggestion
from grader.worker.recovery import ErrorRecovery, UnavailableNameError
from grader.worker.streams import Streams

_MAX_CALLERS = 6


@dataclass
class LoadedModule:
    """What the operations of a check need from the loader."""

    module: ModuleType
    streams: Streams
    recovery: ErrorRecovery
    locations: dict[str, str]  # For each `co_filename` of the submission.
    explain_missing_name: Callable[[str], str]
    explain_errors: bool = False
    # Those that need more than their operands. Each takes the target, then the arguments.
    operations: dict[str, Callable[..., Any]] = field(default_factory=dict)
    initial_files: FileTree | None = None  # Set if tests also see the files that loading wrote.

    def get_name(self, name: str) -> Any:
        """Return the module attribute `name`, or raise UnavailableNameError with the cause."""
        try:
            return getattr(self.module, name) if name else self.module
        except AttributeError:
            message = self.recovery.explain_name(name) or self.explain_missing_name(name)
        raise UnavailableNameError(message)

    def list_callables(self) -> dict[str, bool]:
        """Return the module's callables other than classes, and whether each is a function."""
        return {
            name: type(value) is FunctionType
            for name, value in vars(self.module).items()
            if type(name) is str and callable(value) and not issubclass(type(value), type)
        }

    def describe_exception(self, error: BaseException) -> RaisedException:
        """Return `error` as plain data, with the frames of the student's code."""
        frames = self.select_frames(traceback.walk_tb(error.__traceback__))
        raised = RaisedException(
            "exception",
            [kind.__name__ for kind in type(error).__mro__],
            self.recovery.format_message(error),
            [(self.locations[frame.f_code.co_filename], line) for frame, line in frames[-5:]],
            frames[-1][0].f_code.co_qualname if frames else "",
        )
        if type(error) is NotImplementedError and not error.args:
            raised.kind = "todo"
        elif isinstance(error, MemoryError):
            raised.kind = "memory"
        elif isinstance(error, UnavailableNameError):
            raised.kind = "unavailable"
        elif explanation := self.recovery.explain_exception(error):
            raised.kind, raised.message = "unavailable", explanation
        elif self.explain_errors and frames:
            positions = ((self.locations[f.f_code.co_filename], line) for f, line in frames)
            callers = [p for p in dict.fromkeys(positions) if p != raised.frames[-1]]
            raised.suggestion, raised.callers = find_suggestion(error), callers[:_MAX_CALLERS]
            raised.values = describe_variables(*frames[-1])
        return raised

    def select_frames(self, frames: Iterable[tuple[FrameType, int]]) -> list[tuple[FrameType, int]]:
        """Return those of `frames` that execute the student's code."""
        return [(f, line or 0) for f, line in frames if f.f_code.co_filename in self.locations]
