"""Whether a request is streamed, and how long its reply may take."""

from typing import NamedTuple

from apieval.errors import Fault
from apieval.providers.traffic import can_stream
from apieval.sending.retry.backoff import Tries
from apieval.types import ModelConfig, Reply

LONG_REPLY_TOKENS = 1024  # a larger output cap is streamed, since gateways drop connections that stay silent
USUAL_CAP = 16_000  # stands in where no cap is sent
# Giving up on a request wastes what it cost, so the default time is generous, unless a fallback is waiting.
BASE_SECONDS = 600
BASE_SECONDS_BEFORE_FALLBACK = 60
SLOW_TOKENS_PER_SECOND = 20
LOCAL_TOKENS_PER_SECOND = 2  # on what may be a CPU
STREAM_TIMEOUTS = 10  # a stream that never falls silent still ends after this many time-outs
IDLE_SECONDS = 10  # a connection that was lost after this long may have been dropped for its silence


class Mode(NamedTuple):
    stream: bool
    silence: float  # in seconds
    whole: float


class Transport:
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

    def mode(self, config: ModelConfig, tries: Tries | None) -> Mode:
        seconds = self._timeout
        if seconds is None:
            # A question that ran out of time once would only be paid for again under the same deadline.
            doubled = 2 ** (tries.timeouts if tries else 0)
            seconds = (self._base + (config.cap or USUAL_CAP) / self._speed) * doubled
        if can_stream(config) and self._wants_stream(config, tries):
            return Mode(True, seconds, seconds * STREAM_TIMEOUTS)
        return Mode(False, seconds, seconds)

    def _wants_stream(self, config: ModelConfig, tries: Tries | None) -> bool:
        if self._required is not None:
            return self._required
        if tries and tries.stream is not None:
            return tries.stream
        if self._avoid_streams or self._probe_unstreamed:
            return False
        if self._stream is not None:
            return self._stream
        return config.cap is None or config.cap > self._long_tokens

    def worked(self, mode: Mode, reply: Reply, tries: Tries | None) -> None:
        self._probe_unstreamed = False
        if mode.stream and reply.usage:
            self._avoid_streams = False
        elif mode.stream:
            # A server that leaves usage out of its streams is asked without.
            self._avoid_streams |= not self._has_streamed and self._stream is None
        elif tries and tries.stream is False:
            self._retry_worked = True
        elif self._has_streamed and not reply.usage:
            self._avoid_streams = False  # that was no better
        self._has_streamed |= mode.stream

    def switch_all(self, tries: Tries) -> None:
        """One question after another is being lost, so ask the others in the way that this one is to try next."""
        self._probe_unstreamed = tries.stream is False
        if tries.stream:  # the gateway drops connections that stay silent, however short the reply
            self._long_tokens = 0

    def failed(self, config: ModelConfig, mode: Mode, fault: Fault, tries: Tries, waited: float) -> bool:
        """Choose the way for a question's next attempt. True if the fault may be only about the way it was asked."""
        if fault.kind == "streaming":
            if self._required is None and can_stream(config):
                self._required = not mode.stream
            return self._required is not None and self._required != mode.stream
        if not mode.stream:
            if waited >= IDLE_SECONDS and self._stream is None:
                tries.stream = True
            return False
        if self._has_streamed or tries.stream is not None:
            return False
        # Some servers that cannot stream say only that the request is bad, and some spoil every stream.
        spoilt = fault.kind == "lost" and fault.status == 200 and self._stream is None
        if fault.kind == "invalid" or spoilt:
            tries.stream = False
            self._avoid_streams |= self._retry_worked  # so it is not that the server was failing for a while
        return fault.kind == "invalid"
