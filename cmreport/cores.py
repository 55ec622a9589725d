"""Threads: a second core for large arrays, on which NumPy and Arrow release Python's lock."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from threading import Thread
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

MANY_ROWS = 2**20
"""From here on, a second thread gains more than it costs."""


def map_on_cores(work: Callable[[T], R], items: Iterable[T], in_parallel: bool) -> list[R]:
    """The results in order, or the first item's error. Two at a time, since each can take much memory."""
    if not in_parallel:
        return list(map(work, items))
    pool = ThreadPoolExecutor(2)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def sort_on_cores(values: Any) -> None:
    """Sort a NumPy array in place."""
    if len(values) < MANY_ROWS:
        values.sort()
        return
    middle = len(values) // 2
    values.partition(middle)
    map_on_cores(lambda half: half.sort(), [values[:middle], values[middle:]], True)


def in_background(work: Callable[[], T]) -> Future[T]:
    """Start work on a daemon thread. An executor would delay the exit for a huge file or silent server."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()
    return outcome


class cached_in_parallel(cached_property[R]):
    """Python 3.11's `cached_property` has one lock for all instances, so two models would take turns."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        return instance.__dict__.setdefault(self.attrname, self.func(instance))
