"""Work on several cores, with its results in order."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from collectors.errors import UserError

Item = TypeVar("Item")
Done = TypeVar("Done")

WAITING = 16  # results that may wait to be taken; more would only fill memory
_work: Callable[[Any], Any]  # set in each worker as it starts


@contextmanager
def in_workers(
    work: Callable[[Item], Done],
    items: Iterable[Item],
    workers: int,
    start_method: str | None = None,
    waiting: int = WAITING,
) -> Iterator[Iterator[Done]]:
    """Yields the results of `work` for each item, in their order.

    The workers start at once, so they work while the caller does something else. With "fork", `work` is never pickled.
    """
    if workers < 2:
        yield map(work, items)
        return
    context = multiprocessing.get_context(start_method)
    pool = ProcessPoolExecutor(workers, mp_context=context, initializer=_start, initargs=(work,))
    futures = (pool.submit(_do, item) for item in items)  # an item is submitted only when its future is taken

    def in_order(pending: deque[Future[Done]]) -> Iterator[Done]:
        while pending:
            pending.extend(islice(futures, 1))
            yield pending.popleft().result()

    try:
        yield in_order(deque(islice(futures, workers + waiting)))
    except BrokenProcessPool as error:
        raise UserError("one of its worker processes was killed. Run this again") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start(work: Callable[[Any], Any]) -> None:
    """A worker must neither print a traceback at Ctrl-C, nor outlive a parent that was killed."""
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(5)  # all results go through the parent, which must not wait for a core
    threading.Thread(target=_leave_with_parent, daemon=True).start()


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(item: object) -> Any:
    return _work(item)
