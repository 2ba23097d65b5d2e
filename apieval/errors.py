"""The two kinds of error that apieval expects: the user's, and an endpoint's."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal

from apieval.notes import Command, Note, info, text
from apieval.redaction import hidden
from apieval.types import Usage

FaultKind = Literal[
    "passing",  # worth another attempt
    "overloaded",  # the same, with fewer requests at once
    "lost",  # the same; the reply was dropped or cut on its way, so it may have been billed
    "timeout",  # the same; the model may have run on to its output cap
    "throttled",  # the same, at a lower rate
    "streaming",  # the endpoint will not stream, or only streams: worth asking the other way
    "oversize",  # the response went on past any reply's size; it may have been billed, and is not asked for again
    "refused",  # a content filter declined this question
    "rejected",  # the endpoint can never take this question
    "invalid",  # a bad request that does not say whether the question or the settings are at fault
    "key",  # from here on, the whole run stops
    "model",
    "parameter",
    "credit",
    "certificate",
    "down",
]


class _Discreet(Exception):
    """Its message may reach a log or the store, so it holds no known secret."""

    def __init__(self, message: str) -> None:
        super().__init__(hidden(message))


class UsageError(_Discreet):
    """Bad usage, input or credentials. The message names the cause and the next thing to try."""

    def __init__(self, message: Note | str, *fix: Note | Command) -> None:
        note = text(message)
        self.note = replace(note, fix=(*note.fix, *fix))
        super().__init__(str(self.note))


class UnknownOption(UsageError, TypeError):
    """Also a TypeError, as Python raises for any unknown keyword."""


class UnreadableRun(UsageError):
    """A stored run is damaged, or is from a newer release. The store's other runs may be sound."""


@contextmanager
def reading(run_id: str) -> Iterator[None]:
    """Blame one run for anything unforeseen in reading it, unless the fault is the machine's or the whole store's."""
    try:
        yield
    except (UsageError, MemoryError, OSError, sqlite3.Error):
        raise
    except Exception as error:
        delete = Command("cache", f"delete --run {run_id}")
        raise UnreadableRun(info("run_unreadable", delete, run=run_id, error=type(error).__name__)) from error


@contextmanager
def within(place: str) -> Iterator[None]:
    """Say where a usage error is, such as in which table of a study."""
    try:
        yield
    except UsageError as error:
        if not place:
            raise
        raise type(error)(f"{place}: {error}") from None


class Fault(_Discreet):
    """A request that got no usable reply. The message is in the server's words where it gave any."""

    def __init__(
        self, kind: FaultKind, message: str, status: int | None = None, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.status = status  # of the HTTP response, if one began
        self.retry_after = retry_after  # seconds that the server asked us to wait
        self.usage: Usage | None = None  # what the server says that the failed attempt used
