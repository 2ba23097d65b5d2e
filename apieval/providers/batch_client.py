"""Call a provider's Batch API, in whichever format it has. Each call makes one attempt."""

import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TypeVar
from urllib.parse import quote

from apieval.errors import Fault
from apieval.providers.clients import Client, Response
from apieval.providers.faults import classify
from apieval.providers.formats import MALFORMED
from apieval.providers.formats.batches import Line, State
from apieval.providers.limits import retry_after

T = TypeVar("T")
CLOCK_SKEW = 900  # seconds by which the provider's clock may be behind ours
PAGE = 100


class BatchClient:
    def __init__(self, client: Client) -> None:
        assert client.api_format.batches
        self.format = client.api_format.batches
        self._client = client
        self._damaged: set[int] = set()  # hashes of the downloads that had an unreadable line

    async def prepare(self, lines: Sequence[bytes], tag: str) -> bytes:
        """Do all that is free, and return the body that buys the batch."""
        file_id = ""
        if upload := self.format.upload:
            file_id = await _read(self._client.upload(upload.path, upload.fields, b"\n".join(lines) + b"\n"), _id)
        return self.format.order(lines, tag, file_id)

    async def submit(self, order: bytes) -> str:
        return await _read(self._client.post(self.format.root, order), _id)

    async def state(self, remote: str) -> State:
        call = self._client.get(f"{self.format.root}/{quote(remote)}")
        state = await _read(call, lambda text: self.format.state(json.loads(text), self._client.reaches))
        return state._replace(error=self._client.redactor.everything(state.error))

    async def results(self, state: State) -> list[Line]:
        lines: list[Line] = []
        for path in state.results:
            try:
                lines += await _read(self._client.get(path), self._lines)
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
                key, status, body = self.format.result(json.loads(row))
                lines.append(Line(key, status, body if status is None else self._client.redactor.clean(status, body)))
        if len(lines) < len(rows) and not (hash(text) in self._damaged and '"custom_id"' in text):
            self._damaged.add(hash(text))
            raise ValueError("the download may have been cut, or may not be the file")
        return lines

    async def cancel(self, remote: str) -> None:
        await _read(self._client.post(f"{self.format.root}/{quote(remote)}/cancel", b"{}"), json.loads)

    async def candidates(self, tag: str, size: int, since: float) -> list[str]:
        """The batches that may be one whose submission was never confirmed."""

        def parse(text: str) -> tuple[list[str], str | None]:
            page = json.loads(text)
            recent = [batch for batch in page["data"] if self.format.created(batch) >= since - CLOCK_SKEW]
            ours = [batch["id"] for batch in recent if self.format.may_be(batch, tag, size)]
            more = recent and len(recent) == len(page["data"]) and page.get("has_more")
            return ours, recent[-1]["id"] if more else None

        first_page = f"{self.format.root}?limit={PAGE}"
        found, after = await _read(self._client.get(first_page), parse)
        while after:
            page, after = await _read(self._client.get(f"{first_page}&{self.format.cursor}={quote(after)}"), parse)
            found += page
        return found


async def _read(call: Awaitable[Response], parse: Callable[[str], T]) -> T:
    status, headers, text, _ = await call
    if status != 200:
        raise classify(status, text, retry_after=retry_after(headers, text))
    try:
        return parse(text)
    except MALFORMED:
        raise Fault("lost", "an answer of the Batch API cannot be read", status) from None


def _id(text: str) -> str:
    return str(json.loads(text)["id"])
