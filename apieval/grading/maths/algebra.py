"""Asks math-verify whether expressions are equal, in a process that can be killed.

A reply can hold an expression that takes for ever, and a thread cannot be stopped. The process is a plain
subprocess because `multiprocessing` would run a user's script again unless it had a `__main__` guard.
"""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from fractions import Fraction
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from apieval.errors import UsageError

SECONDS = 2  # of processor time, so that a busy machine does not fail a right answer
PATIENCE = 15  # the wall-clock limit as a multiple of that, for systems that cannot limit processor time
MEMORY = 2 << 30
WORKER = Path(__file__).with_name("worker.py")
_INHERITED = ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH", "PYTHONHOME")  # enough to start Python, and no keys
_BROKEN = (
    "math-verify, which compares expressions, is missing or does not start. Install it with "
    "`pip install --force-reinstall math-verify`, then run this again. Stored replies are not paid for twice."
)


def require() -> None:
    if not find_spec("math_verify"):
        raise UsageError(_BROKEN)


class Equivalence(NamedTuple):
    equal: bool
    name: str = ""  # of the answer's value: equal answers share it
    answer: Fraction | None = None  # the value of each side to 30 digits, if it is a real number
    key: Fraction | None = None


class Algebra:
    """Starts its process when it is first needed, and again after an answer has killed it."""

    def __init__(self, seconds: float = SECONDS) -> None:
        self._seconds = seconds
        self._process: subprocess.Popen[str] | None = None

    def compare(self, answer: str, key: str) -> Equivalence | None:
        """None if it took too much time or memory."""
        process = self._process or self._start()
        assert process.stdin and process.stdout
        deadline = threading.Timer(self._seconds * PATIENCE, process.kill)
        deadline.start()
        try:
            print(json.dumps([answer, key]), file=process.stdin, flush=True)
            line = process.stdout.readline()
        finally:
            deadline.cancel()
        if not line:
            self.close()
            return None
        found = json.loads(line)
        sides = [Fraction(digits) if digits else None for digits in (found.get("answer"), found.get("key"))]
        return Equivalence(found["equal"], found.get("name", ""), *sides)

    def _start(self) -> "subprocess.Popen[str]":
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        # The hash seed fixes the order of SymPy's sets, and with it the work that a comparison takes.
        environment |= {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "PYTHONHASHSEED": "0"}
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-W", "ignore", str(WORKER), str(self._seconds), str(MEMORY)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            text=True,
            start_new_session=True,  # Ctrl-C must not kill a right answer and have it stored as wrong
        )
        assert process.stdout
        if process.stdout.readline() != "ready\n":
            self.close()
            raise UsageError(_BROKEN)
        return process

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(OSError):
                process.communicate()
