"""A process pool whose processes each keep one expensive resource open, such as a judge."""

import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from itertools import chain, islice
from multiprocessing.util import Finalize
from typing import Any

from grader.errors import GraderError

_PREFETCH_PER_PROCESS = 3  # Bounds memory use regardless of the number of items.
_CLEANUP_TIMEOUT_SECONDS = 5  # How long an orphaned process waits for its current item.

# State of a child process.
_state: dict[str, bytes] = {}
_exit_stack = ExitStack()
_resource_lock = threading.Lock()


class ProcessPool[Resource](ProcessPoolExecutor):
    """Up to `process_count` processes, each of which enters `open_resource()` on its first item.

    The processes exit when the pool is shut down or garbage-collected, or when the parent dies.
    """

    def __init__(
        self, open_resource: Callable[[], AbstractContextManager[Resource]], process_count: int
    ) -> None:
        # A spawned interpreter inherits no lock, thread or open pytest session. Unpickling
        # imports modules, so it is deferred until the child ignores SIGINT.
        context = multiprocessing.get_context("spawn")
        super().__init__(process_count, context, _initialize_child, (pickle.dumps(open_resource),))

    def submit_item[T, R](self, function: Callable[[Resource, T], R], item: T) -> Future[R]:
        """Schedule `function(resource, item)` in one of the processes."""
        return self.submit(_call_with_resource, function, item)


def map_unordered[Resource, T, R](
    open_resource: Callable[[], AbstractContextManager[Resource]],
    function: Callable[[Resource, T], R],
    items: Iterable[T],
    jobs: int | None = None,
) -> Iterator[R]:
    """Yield `function(resource, item)` for each of `items`, in completion order.

    Each of at most `jobs` processes (default: one per CPU) calls `open_resource` once. If one
    process suffices, the current process is used. All arguments must be picklable.
    """
    items = iter(items)
    first_items = list(islice(items, jobs or os.process_cpu_count() or 1))
    items, process_count = chain(first_items, items), len(first_items)
    if process_count == 1:
        with open_resource() as resource:
            yield from (function(resource, item) for item in items)
    elif process_count:
        pool = ProcessPool(open_resource, process_count)
        max_pending = _PREFETCH_PER_PROCESS * process_count
        futures = (pool.submit_item(function, item) for item in items)
        pending: set[Future[R]] = set()
        try:
            while pending := pending | {*islice(futures, max_pending - len(pending))}:
                done, pending = wait(pending, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
        except BrokenProcessPool as error:
            raise GraderError("A grading process was killed. Run the command again.") from error
        finally:
            pool.shutdown(cancel_futures=True)


def _initialize_child(pickled_factory: bytes) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _state["factory"] = pickled_factory
    Finalize(None, _exit_stack.close, exitpriority=0)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        try:
            if _resource_lock.acquire(timeout=_CLEANUP_TIMEOUT_SECONDS):
                _exit_stack.close()
        finally:
            os._exit(1)


@cache
def _get_resource() -> Any:
    return _exit_stack.enter_context(pickle.loads(_state["factory"])())


def _call_with_resource[T, R](function: Callable[[Any, T], R], item: T) -> R:
    with _resource_lock:
        return function(_get_resource(), item)
