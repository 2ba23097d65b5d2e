"""Decide whether a request is streamed, and how long its reply may take.

The first row that applies decides.

| When                                                           | Streamed            |
|----------------------------------------------------------------|---------------------|
| The server has refused one way                                 | the other way       |
| This request's last attempt failed in a way that suggests it   | the other way       |
| The server seems to spoil streams, or leaves out their usage   | no                  |
| The user has chosen                                            | as chosen           |
| Otherwise                                                      | if it may be long   |
"""

from apieval.errors import Fault
from apieval.providers.traffic import can_stream
from apieval.sending.retry.attempts import History, Mode
from apieval.types import ModelConfig, Reply

LONG_REPLY_TOKENS = 1024  # a larger max_tokens is streamed, since gateways drop connections that stay silent
USUAL_MAX_TOKENS = 16_000  # stands in where none is sent
# Giving up on a request wastes what it cost, so the default time is generous, unless a fallback is waiting.
BASE_SECONDS = 600
BASE_SECONDS_BEFORE_FALLBACK = 60
SLOW_TOKENS_PER_SECOND = 20
LOCAL_TOKENS_PER_SECOND = 2  # on what may be a CPU
STREAM_TIMEOUTS = 10  # a stream that never falls silent still ends after this many time-outs
IDLE_SECONDS = 10  # a connection that was lost after this long may have been dropped for its silence


class StreamingPolicy:
    """For one endpoint. `stream` and `timeout` are the user's choices, if any."""

    def __init__(self, *, stream: bool | None, timeout: float | None, local: bool, falls_back: bool) -> None:
        self._stream = stream
        self._timeout = timeout
        self._base = BASE_SECONDS_BEFORE_FALLBACK if falls_back and not local else BASE_SECONDS
        self._speed = LOCAL_TOKENS_PER_SECOND if local else SLOW_TOKENS_PER_SECOND
        self._required: bool | None = None  # by a server that has refused the other way
        self._has_streamed = False
        self._retry_worked = False  # unstreamed, after a stream had failed
        self._avoid_streams = False  # a guess, which any sound stream overturns
        self._probe_unstreamed = False  # until any reply comes
        self._long_tokens = LONG_REPLY_TOKENS

    def mode(self, config: ModelConfig, history: History) -> Mode:
        seconds, max_tokens = self._timeout, history.max_tokens or config.cap
        if seconds is None:
            # A question that ran out of time once would only be paid for again under the same deadline.
            doubled = 2**history.timeouts
            seconds = (self._base + (max_tokens or USUAL_MAX_TOKENS) / self._speed) * doubled
        if can_stream(config) and self._wants_stream(max_tokens, history):
            return Mode(True, seconds, seconds * STREAM_TIMEOUTS)
        return Mode(False, seconds, seconds)

    def _wants_stream(self, max_tokens: int | None, history: History) -> bool:
        if self._required is not None:
            return self._required
        if history.stream is not None:
            return history.stream
        if self._avoid_streams or self._probe_unstreamed:
            return False
        if self._stream is not None:
            return self._stream
        return max_tokens is None or max_tokens > self._long_tokens

    def worked(self, mode: Mode, reply: Reply, history: History) -> None:
        self._probe_unstreamed = False
        if mode.stream and reply.usage:
            self._avoid_streams = False
        elif mode.stream:
            # A server that leaves usage out of its streams is asked without.
            self._avoid_streams |= not self._has_streamed and self._stream is None
        elif history.stream is False:
            self._retry_worked = True
        elif self._has_streamed and not reply.usage:
            self._avoid_streams = False  # that was no better
        self._has_streamed |= mode.stream

    def switch_all(self, history: History) -> None:
        """One question after another is being lost, so ask the others in the way that this one is to try next."""
        self._probe_unstreamed = history.stream is False
        if history.stream:  # the gateway drops connections that stay silent, however short the reply
            self._long_tokens = 0

    def failed(self, config: ModelConfig, mode: Mode, fault: Fault, history: History, waited: float) -> bool:
        """Choose the way for a question's next attempt. True if the fault may be only about the way it was asked."""
        if fault.kind == "streaming":
            if self._required is None and can_stream(config):
                self._required = not mode.stream
            return self._required is not None and self._required != mode.stream
        if not mode.stream:
            if waited >= IDLE_SECONDS and self._stream is None:
                history.stream = True
            return False
        if self._has_streamed or history.stream is not None:
            return False
        # Some servers that cannot stream say only that the request is bad, and some spoil every stream.
        spoilt = fault.kind == "lost" and fault.status == 200 and self._stream is None
        if fault.kind == "invalid" or spoilt:
            history.stream = False
            self._avoid_streams |= self._retry_worked  # so it is not that the server was failing for a while
        return fault.kind == "invalid"
