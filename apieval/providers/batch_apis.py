"""What every Batch API offers. Each API format fills in its own. A request's custom id is its cache key."""

import json
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, TypeVar
from urllib.parse import quote

from apieval.errors import Fault
from apieval.providers.faults import classify
from apieval.providers.formats import MALFORMED
from apieval.providers.limits import retry_after
from apieval.types import Json

if TYPE_CHECKING:
    from apieval.providers.clients import Client, Response

T = TypeVar("T")
CLOCK_SKEW = 900
PAGE = 100


class Line(NamedTuple):
    """One result. With no status, the request expired or was cancelled, and `body` says which."""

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


async def read(call: Awaitable["Response"], parse: Callable[[str], T]) -> T:
    status, headers, text = await call
    if status != 200:
        raise classify(status, text, retry_after=retry_after(headers, text))
    try:
        return parse(text)
    except MALFORMED:
        raise Fault("lost", "an answer of the Batch API cannot be read", status) from None


class Batches(ABC):
    root: str
    max_requests: int
    max_bytes: int
    cursor: str  # the query parameter that turns a page of the list

    def __init__(self, client: "Client") -> None:
        self.client = client
        self._damaged: set[int] = set()  # hashes of the downloads that had an unreadable line

    @abstractmethod
    def line(self, key: str, body: Json) -> bytes: ...

    @abstractmethod
    async def prepare(self, lines: Sequence[bytes], tag: str) -> bytes:
        """Do all that is free, and return the body that buys the batch."""

    async def submit(self, order: bytes) -> str:
        return await read(self.client.post(self.root, order), lambda text: str(json.loads(text)["id"]))

    async def state(self, remote: str) -> State:
        call = self.client.get(f"{self.root}/{quote(remote)}")
        return await read(call, lambda text: self._state(json.loads(text)))

    async def results(self, state: State) -> list[Line]:
        lines: list[Line] = []
        for path in state.results:
            try:
                lines += await read(self.client.get(path), self._lines)
            except Fault as fault:
                if not (lines and fault.status == 404):  # the replies come first. A list of errors is no loss
                    raise
        return lines

    def _lines(self, text: str) -> list[Line]:
        """Leaves out what cannot be read, once a second download shows that the file itself is damaged."""
        rows = [row for row in text.split("\n") if row.strip()]  # `splitlines` would also cut inside a string
        lines = []
        for row in rows:
            with suppress(*MALFORMED):
                lines.append(self._cleaned(self._result(json.loads(row))))
        if len(lines) < len(rows) and not (hash(text) in self._damaged and '"custom_id"' in text):
            self._damaged.add(hash(text))
            raise ValueError("the download may have been cut, or may not be the file")
        return lines

    async def cancel(self, remote: str) -> None:
        await read(self.client.post(f"{self.root}/{quote(remote)}/cancel", b"{}"), json.loads)

    async def candidates(self, tag: str, size: int, since: float) -> list[str]:
        """The batches that may be one whose submission was never confirmed."""

        def parse(text: str) -> tuple[list[str], str | None]:
            page = json.loads(text)
            recent = [batch for batch in page["data"] if self._created(batch) >= since - CLOCK_SKEW]
            ours = [batch["id"] for batch in recent if self._may_be(batch, tag, size)]
            more = recent and len(recent) == len(page["data"]) and page.get("has_more")
            return ours, recent[-1]["id"] if more else None

        found, after = await read(self.client.get(f"{self.root}?limit={PAGE}"), parse)
        while after:
            call = self.client.get(f"{self.root}?limit={PAGE}&{self.cursor}={quote(after)}")
            page, after = await read(call, parse)
            found += page
        return found

    def _cleaned(self, line: Line) -> Line:
        if line.status is None:
            return line
        return line._replace(body=self.client.discretion.clean(line.status, line.body))

    @abstractmethod
    def _created(self, batch: Json) -> float: ...

    @abstractmethod
    def _may_be(self, batch: Json, tag: str, size: int) -> bool: ...

    @abstractmethod
    def _state(self, batch: Json) -> State: ...

    @abstractmethod
    def _result(self, row: Json) -> Line: ...
