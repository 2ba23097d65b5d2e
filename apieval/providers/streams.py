"""Read a response within a bound on its size, and turn a stream of events into one body."""

import asyncio
import json
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from typing import Any, NamedTuple

from apieval.errors import Fault
from apieval.jsontext import dump
from apieval.providers.faults import classify
from apieval.providers.formats import MALFORMED
from apieval.providers.formats.assembly import Assembly
from apieval.types import ModelConfig, Timing

MEGABYTE = 1 << 20
BODY_BYTES = 4 * MEGABYTE  # a million tokens of text, which leaves room for a server that ignores max_tokens
BYTES_PER_TOKEN = 32  # of max_tokens, on top of that
LOGPROB_FACTOR = 16  # log-probabilities are far larger than the text that they describe
STREAM_FACTOR = 16  # and so are the envelopes round a stream's pieces
USAGE_SECONDS = 3.0  # from the end of the text, for the event that counts its tokens
CLOSE_SECONDS = 0.2  # from the last event, for the server to end the response so that the connection is kept

_PADDING = re.compile(rb"(?:\s+|\xef\xbb\xbf|:[^\r\n]*[\r\n])*+")  # what servers send to keep a connection alive
_EVENT_FIELDS = (b"data:", b"event:", b"id:", b"retry:")
_WORTH_RETRYING = ("passing", "overloaded", "throttled", "streaming")


class SizeLimits(NamedTuple):
    """The most bytes to read."""

    body: int
    stream: int


ERROR_LIMITS = SizeLimits(MEGABYTE, MEGABYTE)
FILE_LIMITS = SizeLimits(2048 * MEGABYTE, 0)  # of a batch's results


def limits_for(config: ModelConfig) -> SizeLimits:
    size = BODY_BYTES + (config.cap or 0) * BYTES_PER_TOKEN
    if config.method == "loglikelihood" or config.params.get("logprobs"):
        size *= LOGPROB_FACTOR
    return SizeLimits(size, size * STREAM_FACTOR)


class Reader:
    """Reads one response's body. `heard` is called for each part of it."""

    def __init__(self, chunks: AsyncIterator[bytes], limits: SizeLimits, heard: Callable[[], None]) -> None:
        self._chunks, self._limits, self._heard = chunks, limits, heard
        self._size = 0
        # When the latest chunk came, and when those did that brought a stream's first token and its last.
        self._chunk_at = time.monotonic()
        self._first_token_at: float | None = None
        self._whole_at: float | None = None

    def timing(self, sent_at: float) -> Timing:
        """Call once the body is read. The wait for a stream's token counts, or for its closing, is left out."""
        first_token = None if self._first_token_at is None else self._first_token_at - sent_at
        return Timing((self._whole_at or self._chunk_at) - sent_at, first_token)

    async def whole(self, start: bytes = b"") -> str:
        parts = [start]
        while chunk := await self._next(self._limits.body):
            parts.append(chunk)
        return b"".join(parts).decode("utf-8-sig", "replace")

    async def reply(self, assembly: Callable[[], Assembly], broken: tuple[type[Exception], ...]) -> str:
        """Plain JSON or a stream, whichever it turns out to be: the content type is often wrong."""
        start = b""
        while chunk := await self._next(self._limits.body):
            start += chunk
            start = start[_PADDING.match(start).end() :]  # type: ignore[union-attr]
            if start.startswith(_EVENT_FIELDS):
                return await self._stream(start, assembly(), broken)
            if not any(field.startswith(start) for field in _EVENT_FIELDS) and not start.startswith(b":"):
                break
        return await self.whole(start)

    async def _next(self, most: int) -> bytes:
        chunk = await anext(self._chunks, b"")
        if chunk:
            self._chunk_at = time.monotonic()
        self._heard()
        self._size += len(chunk)
        if self._size > most:
            raise _oversize(most)
        return chunk

    async def _stream(self, start: bytes, assembly: Assembly, broken: tuple[type[Exception], ...]) -> str:
        failures: tuple[type[Exception], ...] = (Fault, TimeoutError, *broken)
        try:
            await self._assemble(start, assembly)
        except failures:
            if not assembly.whole:
                raise
        except MALFORMED:
            if not assembly.whole:
                raise Fault("lost", "the stream was cut, or held an event that cannot be read") from None
        if assembly.whole:
            return dump(assembly.body()).decode()
        if assembly.error is None:
            raise Fault("lost", "the stream ended before the reply did")
        text = dump(assembly.error).decode()
        if assembly.begun and (fault := classify(200, text)).kind in _WORTH_RETRYING:
            raise Fault("lost", str(fault))
        return text

    async def _assemble(self, start: bytes, assembly: Assembly) -> None:
        import httpx2

        async with aclosing(self._rest(start)) as rest, asyncio.timeout(None) as linger:
            source = httpx2.Response(
                200, headers={"Content-Type": "text/event-stream"}, content=rest, request=httpx2.Request("GET", "")
            )
            events: Any = aiter(httpx2.EventSource(source, max_event_size=self._limits.body))
            try:
                async for event in events:
                    size = assembly.size
                    self._add(assembly, event.event, event.data.strip())
                    self._note_times(assembly, has_grown=assembly.size > size)
                    if assembly.error is not None or (assembly.ended and not assembly.whole):
                        return
                    # Only more text puts off the end, since a server may send other events for ever.
                    so_far = linger.when() if assembly.size == size else None
                    linger.reschedule(_last_call(assembly, so_far))
            except httpx2.SSEError:
                raise _oversize(self._limits.body) from None
            finally:
                await events.aclose()

    def _add(self, assembly: Assembly, name: str, data: str) -> None:
        if data == "[DONE]":
            assembly.done()
        elif name == "error":
            assembly.error = json.loads(data) if data.startswith("{") else {"message": data}
        elif data and name not in ("ping", "keepalive", "keep-alive", "heartbeat"):
            assembly.add(name, json.loads(data))
        if assembly.size > self._limits.body:
            raise _oversize(self._limits.body)

    def _note_times(self, assembly: Assembly, *, has_grown: bool) -> None:
        if assembly.has_text and self._first_token_at is None:
            self._first_token_at = self._chunk_at
        if not assembly.whole:
            self._whole_at = None
        elif has_grown or self._whole_at is None:
            self._whole_at = self._chunk_at

    async def _rest(self, start: bytes) -> AsyncGenerator[bytes, None]:
        yield start
        while chunk := await self._next(self._limits.stream):
            yield chunk
        yield b"\n\n"  # some servers leave out the blank line after their last event


def _last_call(assembly: Assembly, so_far: float | None) -> float | None:
    """Until when to read on, once the reply is whole."""
    if not assembly.whole:
        return None
    deadline = asyncio.get_running_loop().time() + (CLOSE_SECONDS if assembly.ended else USAGE_SECONDS)
    return min(deadline, so_far or deadline)


def _oversize(most: int) -> Fault:
    return Fault("oversize", f"the response went on past {most // MEGABYTE:,} MB, and was dropped")
