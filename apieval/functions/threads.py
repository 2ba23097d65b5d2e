"""Run users' functions off the event loop.

A ThreadPoolExecutor is joined at exit, so a function that hung in one would keep the process alive.
"""

import contextvars
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")


class Worker(threading.Thread):
    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.busy = threading.Lock()
        self.jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()

    def run(self) -> None:
        while True:
            self._do(*self.jobs.get())

    def _do(self, job: Callable[[], Any], future: Future[Any]) -> None:
        try:
            settle = partial(future.set_result, job())
        except BaseException as error:
            settle = partial(future.set_exception, error)
        self.busy.release()  # first, so that the caller's next job comes to this thread again
        settle()


_workers: list[Worker] = []


def submit(job: Callable[[], T]) -> Future[T]:
    """Starts it at once, on the oldest idle thread.

    So calls that do not overlap all get one thread, which the likes of a SQLite connection insist on.
    """
    worker = next((each for each in _workers if each.is_alive() and each.busy.acquire(blocking=False)), None)
    if worker is None:
        worker = Worker()
        worker.busy.acquire()
        worker.start()
        _workers.append(worker)
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()  # a thread cannot be cancelled
    worker.jobs.put((partial(contextvars.copy_context().run, job), future))
    return future


def any_busy() -> bool:
    return any(each.busy.locked() for each in _workers)
