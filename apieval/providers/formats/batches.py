"""What a format's Batch API must say about itself. batch_client.py makes the calls.

A request's custom id is its cache key.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from apieval.types import Json


class Line(NamedTuple):
    """One result. With no status, the request expired or was cancelled, and `body` has the provider's word for it."""

    key: str
    status: int | None
    body: str


class State(NamedTuple):
    ended: bool
    words: str
    results: Sequence[str] = ()  # where to download them
    error: str = ""  # why the whole batch failed
    queue_full: bool = False  # it failed only because too many tokens were waiting
    queue_tokens: int | None = None  # how many may wait, where the provider says
    cancelled: bool = False


class Upload(NamedTuple):
    """Where a batch's lines go as a file, before it is ordered."""

    path: str
    fields: Json  # of the form, beside the file


class BatchFormat(ABC):
    root: str  # the path of the list of batches
    max_requests: int
    max_bytes: int
    cursor: str  # the query parameter that turns a page of that list
    upload: Upload | None = None

    @abstractmethod
    def line(self, key: str, body: Json) -> bytes: ...

    @abstractmethod
    def order(self, lines: Sequence[bytes], tag: str, file_id: str) -> bytes:
        """The body that buys a batch. `tag` is our id for it, and `file_id` is that of any upload."""

    @abstractmethod
    def created(self, batch: Json) -> float:
        """In Unix time."""

    @abstractmethod
    def may_be(self, batch: Json, tag: str, size: int) -> bool:
        """Whether a batch in the provider's list may be the one that we ordered with this tag and size."""

    @abstractmethod
    def state(self, batch: Json, reaches: Callable[[str], bool]) -> State:
        """`reaches` tells whether a URL is on the endpoint's own host."""

    @abstractmethod
    def result(self, row: Json) -> Line: ...
