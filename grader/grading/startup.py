"""Starting a judge quickly in a process that has not imported pytest yet."""

import contextlib
import gc
from collections.abc import Iterator

from grader.model.course import Course
from grader.sandbox.fork_server import ForkServer
lazy from grader.grading.judge import Judge


@contextlib.contextmanager
def start_judge(course: Course, exercises: list[str], *, private: bool = False) -> Iterator[Judge]:
    """Yield a judge of `exercises` (all, if empty), on the private cases if `private`."""
    # It starts while this process imports pytest. One submission gains nothing from preloading.
    with ForkServer(course, course.select_exercises(exercises) if private else ()) as fork_server:
        gc.disable()  # Start-up makes many objects and no garbage.
        try:
            judge = Judge(course, exercises, private=private, fork_server=fork_server)
        finally:
            gc.freeze()
            gc.enable()
        with judge:
            yield judge
