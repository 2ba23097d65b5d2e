"""Users' own Python functions: the system under test, and scorers.

Only a command that names a function runs it. A store keeps its name and a digest of its code, and never the code.
"""

import asyncio
import hashlib
import inspect
import os
import re
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from apieval.errors import UsageError
from apieval.functions import fingerprints, threads
from apieval.functions.scripts import Script
from apieval.jsontext import canonical
from apieval.types import RowColumns

PREFIX = "python:"  # of a --model that is a function
DIGEST_LENGTH = 12
_GIVEN = re.compile(r"<(\w+) [0-9a-f]+>")  # how an option names a callable that was given to `evaluate`


@dataclass(frozen=True)
class Question:
    """What a user's function is asked."""

    text: str  # the last message
    messages: list[dict[str, str]]  # all of them, each with its `role` and `content`
    columns: RowColumns


@dataclass(frozen=True)
class QuestionWithKey(Question):
    """What a scorer is told of a question."""

    reference: str


@dataclass(frozen=True)
class Answer:
    """What a scorer is told of a reply."""

    text: str  # without any thinking
    tool_calls: list[Mapping[str, Any]] = field(default_factory=list)


class Outcome(NamedTuple):
    """What one call returned, or else raised."""

    seconds: float
    value: Any = None
    error: BaseException | None = None


@dataclass(frozen=True, eq=False)
class Function:
    """A function in a user's file, or one that was given to `evaluate`. Nothing is run until it is loaded."""

    source: Script | Callable[..., Any] = field(repr=False)
    name: str
    digest: str  # it changes with the code
    doubt: str = ""  # why its digest is new every time

    @property
    def title(self) -> str:
        """With its file's name, and without the folder, which is private."""
        return f"{self.source.path.name}:{self.name}" if isinstance(self.source, Script) else self.name

    @property
    def version(self) -> str:
        """For a model. It covers the file's place too, since two copies of one file may read different data."""
        if not isinstance(self.source, Script):
            return self.digest
        folder = str(self.source.path.parent.resolve())
        return hashlib.sha256(canonical([folder, self.digest])).hexdigest()[:DIGEST_LENGTH]

    @cached_property
    def _loaded(self) -> Callable[..., Any]:
        """Runs the file, once for all the functions in it."""
        if not isinstance(self.source, Script):
            return self.source
        found: Callable[..., Any] | None = getattr(self.source.module(), self.name, None)
        if not callable(found):
            raise UsageError(f"{self.source.path} has no function {self.name}. Write its name after the colon.")
        return found

    def load(self) -> Callable[..., Any]:
        """Runs its file on the thread that will call it. Raises UsageError if that fails."""
        return threads.submit(lambda: self._loaded).result()

    async def call(self, *arguments: object) -> Outcome:
        """Only the call can show that a function is async: a lambda may return a coroutine."""
        called = await asyncio.wrap_future(threads.submit(lambda: self._timed_call(arguments)))
        if not inspect.isawaitable(called.value):
            return called
        task = asyncio.create_task(_timed_wait(called.value))
        try:
            # Shielded, so that a function which catches its cancellation cannot pass off a reply as in time.
            awaited = await asyncio.shield(task)
        finally:
            task.cancel()
        return awaited._replace(seconds=called.seconds + awaited.seconds)

    def _timed_call(self, arguments: tuple[object, ...]) -> Outcome:
        if isinstance(self.source, Script):  # for an import inside the function
            self.source.prefer_neighbours()
        began = time.monotonic()
        try:
            value = self._loaded(*arguments)
        except BaseException as error:  # even sys.exit() ends only this call
            return Outcome(0, error=error)
        return Outcome(time.monotonic() - began, value)


async def _timed_wait(pending: Awaitable[object]) -> Outcome:
    began = time.monotonic()
    try:
        value = await pending
    except (Exception, SystemExit, asyncio.CancelledError) as error:  # if we cancelled it, nobody reads this
        return Outcome(0, error=error)
    return Outcome(time.monotonic() - began, value)


_given: dict[str, list[Function]] = {}  # commands that run at the same time may give callables that are alike


def is_function(model: str | None) -> bool:
    return bool(model and model.startswith(PREFIX))


def find(written: str, option: str) -> Function:
    """Reads FILE.py:FUNCTION as it was given to `option`, or a name from `given`."""
    if is_given(written):
        if not _given.get(written):
            raise UsageError(f"{option}: {written} was given to `evaluate`. Give it again, or name it in a file.")
        return _given[written][-1]
    file, _, name = written.rpartition(":")
    if not (file.endswith(".py") and name.isidentifier()):
        raise UsageError(f"{option} names a file and a function in it, as FILE.py:FUNCTION.")
    try:
        script = Script(Path(os.path.expanduser(file)).absolute())  # noqa: PTH111 - Path's raises on an unknown user
    except OSError as error:
        raise UsageError(f"{option}: cannot read {file}: {error.strerror}. Check the path.") from None
    except (SyntaxError, ValueError) as error:
        raise UsageError(f"{option}: {file} is not valid Python: {error}.") from None
    return Function(script, name, script.digest[:DIGEST_LENGTH])


def located(written: str, folder: Path) -> str:
    """FILE.py:FUNCTION, with a relative FILE taken to be in this folder."""
    file, _, name = written.rpartition(":")
    if not file.endswith(".py"):
        return written
    return f"{folder / os.path.expanduser(file)}:{name}"  # noqa: PTH111 - Path's raises on an unknown user


@contextmanager
def given(function: Callable[..., Any]) -> Iterator[str]:
    """Gives a name by which `find` finds a callable, since options are text."""
    with fingerprints.during_use(function) as (digest, doubt):
        made = Function(function, _name_of(function), digest[:DIGEST_LENGTH], doubt)
        written = f"<{made.name} {made.digest}>"
        _given.setdefault(written, []).append(made)
        try:
            yield written
        finally:
            _given[written].remove(made)


def is_given(written: str) -> bool:
    return bool(_GIVEN.fullmatch(written))


def _name_of(function: Callable[..., Any]) -> str:
    while isinstance(function, partial) and not hasattr(function, "__name__"):
        function = function.func
    name = str(getattr(function, "__name__", type(function).__name__)).strip("<>")
    return name if re.fullmatch(r"\w+", name) else "function"
