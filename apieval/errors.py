"""The two kinds of error that apieval expects: the user's, and an endpoint's."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Literal

from apieval.notes import Command, Note, info, text
from apieval.redaction import hidden
from apieval.roles import ANSWER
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
    "raised",  # a user's function raised an error, or returned no text; only the next command asks again
    "key",  # from here on, the whole run stops
    "model",
    "parameter",
    "credit",
    "certificate",
    "down",
]
# What lies behind a fault, where that calls for advice of its own. Whoever makes the fault sets it, once.
Reason = Literal[
    "firewall",  # a firewall or gateway blocked the request
    "cannot_connect",
    "not_tls",  # https was spoken to a plain port
    "wrong_certificate",  # it has expired, or is for another host
    "proxy_password",
    "account",  # the account is barred, whatever the key
    "redirect",
    "data_policy",  # the account's settings rule out every host of the model
    "no_host",  # no host of the model takes all of the request's fields
    "only_responses",  # the model is served only by the Responses API
    "chat_template",  # the model has none
    "system_role",  # it takes no system message
    "stream_options",
    "streaming",
    "cache_hints",
    "too_long",  # the prompt and max_tokens do not fit together
    "counted_too_long",  # the same, by our own count, and the message says what to do
    "constraint",  # the server ignored the list of allowed answers
    "unconfirmed",  # the provider never confirmed that it took a batch
]


class _Redacted(Exception):
    """Its message may reach a log or the store, so it holds no known secret."""

    def __init__(self, message: str) -> None:
        super().__init__(hidden(message))


class UsageError(_Redacted):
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


def in_role(role: str) -> AbstractContextManager[None]:
    """Say which model a usage error is about, unless it is the one under test."""
    return within("" if role == ANSWER else role.capitalize())


class Fault(_Redacted):
    """A request that got no usable reply. The message is for people: code reads the attributes."""

    def __init__(
        self,
        kind: FaultKind,
        message: str,
        status: int | None = None,
        retry_after: float | None = None,
        *,
        reason: Reason | None = None,
        said: str = "",
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.status = status  # of the HTTP response, if one began
        self.retry_after = retry_after  # seconds that the server asked us to wait
        self.reason = reason
        self.said = said  # the server's own words, without ours
        self.usage: Usage | None = None  # what the server says that the failed attempt used
