"""Keep what users' functions print off standard output, which is for the command's result."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TextIO

from apieval.functions import threads

STDOUT, STDERR = 1, 2
_replacements: list[object] = []  # a script's own wrapper of sys.stdout would close our stream if it were collected


@contextmanager
def to_stderr() -> Iterator[None]:
    """Also for what a child process or a C library writes."""
    original = sys.stdout
    with ExitStack() as stack:
        with suppress(OSError):  # either may be closed
            saved = os.dup(STDOUT)
            stack.callback(os.close, saved)
            os.dup2(STDERR, STDOUT)
            stack.callback(os.dup2, saved, STDOUT)
        sys.stdout = _Diverted()
        try:
            yield
        finally:
            _replacements.append(sys.stdout)
            if sys.__stdout__ and not sys.__stdout__.closed:
                sys.__stdout__.flush()
            # A call that ran out of time goes on, and may print while the result is being written.
            sys.stdout = _Diverted(ours=original) if threads.any_busy() else original


class _Diverted:
    """Stands for standard error. Given `ours`, it does so only in the threads that run users' functions."""

    def __init__(self, ours: TextIO | None = None) -> None:
        self._ours = ours

    def __getattr__(self, name: str) -> Any:
        is_ours = self._ours is not None and not isinstance(threading.current_thread(), threads.Worker)
        return getattr(self._ours if is_ours else sys.stderr, name)
