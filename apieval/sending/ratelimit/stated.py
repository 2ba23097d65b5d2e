"""Keep within the limits that are known: the server's, from its headers, and the user's."""

import math
import time
from collections.abc import Mapping
from typing import NamedTuple

from apieval.providers.limits import read_limits, toward_limit
from apieval.types import Usage

SHARE = 0.985  # of a stated limit is used: clocks differ, and requests bunch on their way
SLACK_SECONDS = 0.15  # by which late requests may catch up under --rpm
SLACK_OF_WINDOW = 0.008  # the same under a stated limit; with SHARE, it still fits in one window
FIRST_TOKENS_PER_BYTE = 0.3  # until a reply gives its usage
SMOOTHING = 0.05  # the weight of each reply in the running averages, once there are enough
GIVEN = "given"  # the name of the token bucket for --tpm
UNDERCOUNT = 1.6  # the server may count a request as this many times what we do
RESERVE = 0.2  # of the server's bucket is left in it, up to a second's worth
NEARLY_FULL = 0.8  # of the most that the server has said remained


class TokenBucket:
    """A token bucket that can be refunded and corrected, which aiolimiter's cannot.

    Our own count sets an even pace. Where the server says what remains of its bucket, that overrules us at
    both ends: nearly empty, it counts more than we do, and nearly full, less.
    """

    def __init__(self, rate: float) -> None:
        self.rate = rate  # a second
        self.taken = 0.0  # in all
        self._ours = rate  # what is left by our count, which saves up one second's worth
        self._theirs = 0.0  # what is left by the server's, as far as we can tell
        self._most_left = self._size = 0.0  # of the server's bucket; 0 until it says
        self._at = time.monotonic()

    def wait_for(self, amount: float) -> float:
        """Seconds until `amount` may be taken; 0 or less if it may be now."""
        self._refill()
        lack = min(amount, self.rate) - self._ours
        if not self._size:
            return lack / self.rate
        plenty = max(NEARLY_FULL * self._most_left, UNDERCOUNT * amount)
        if plenty < self._size:
            lack = min(lack, plenty - self._theirs)
        reserve = min(RESERVE * self._size, self.rate)
        enough = min(self._size, UNDERCOUNT * amount + reserve)
        return max(lack, enough - self._theirs) / self.rate

    def take(self, amount: float) -> None:
        self._ours = max(0, self._ours)  # a debt that the server's count has forgiven
        self.adjust(amount)

    def adjust(self, amount: float) -> None:
        self._ours -= amount
        self._theirs -= amount
        self.taken += amount

    def correct(self, remaining: float, amount: float, taken_since: float, age: float) -> None:
        """The server had `remaining` left after a request of `amount`, `age` seconds ago."""
        self._refill()
        self._most_left = max(self._most_left, remaining)
        self._size = max(self._size, remaining + amount)
        theirs = remaining + age * self.rate - taken_since
        if remaining <= 0:  # which may hide a debt
            theirs = min(theirs, self._theirs)
        self._theirs = theirs

    def _refill(self) -> None:
        now = time.monotonic()
        earned = (now - self._at) * self.rate
        self._at = now
        self._ours = min(self.rate, self._ours + earned)
        self._theirs = min(self._size, self._theirs + earned)


class Debit(NamedTuple):
    amount: float
    total: float  # all that had been taken from the bucket, this included


class Load(NamedTuple):
    """One request: its bytes, its max_tokens, and what was taken from each token bucket for it."""

    size: int
    max_tokens: int
    debits: Mapping[str, Debit]


class StatedLimits:
    def __init__(self, counts: str, rpm: float | None, tpm: float | None) -> None:
        self.per_minute: dict[str, float] = {}  # as the server states them
        self.rate = self._given_rate = (rpm or math.inf) / 60  # requests a second
        self.slack = SLACK_SECONDS
        self._counts = counts
        self._buckets = {GIVEN: TokenBucket(tpm / 60)} if tpm else {}
        self._tokens_per_byte, self._output, self._replies = FIRST_TOKENS_PER_BYTE, 0.0, 0

    def wait_for(self, size: int, max_tokens: int) -> float:
        """Seconds until every limit on tokens has room for such a request."""
        waits = [each.wait_for(self._amount(name, size, max_tokens)) for name, each in self._buckets.items()]
        return max(waits, default=0)

    def take(self, size: int, max_tokens: int) -> Load:
        debits = {}
        for name, bucket in self._buckets.items():
            amount = self._amount(name, size, max_tokens)
            bucket.take(amount)
            debits[name] = Debit(amount, bucket.taken)
        return Load(size, max_tokens, debits)

    def refund(self, load: Load) -> None:
        for name, debit in load.debits.items():
            self._buckets[name].adjust(-debit.amount)

    def settle(self, load: Load, usage: Usage) -> None:
        """Take what the request really used in place of the guess, and guess better for the next."""
        self._replies += 1
        weight = max(SMOOTHING, 1 / self._replies)
        self._tokens_per_byte += (usage.input / max(1, load.size) - self._tokens_per_byte) * weight
        self._output += (usage.output - self._output) * weight
        for name, debit in load.debits.items():
            used = toward_limit(name, self._counts, usage.input, usage.output, load.max_tokens)
            self._buckets[name].adjust(used - debit.amount)

    def read(self, headers: Mapping[str, str], load: Load, age: float) -> None:
        """Learn from the response to a request that left `age` seconds ago."""
        for name, limit in read_limits(headers).items():
            self.per_minute[name] = limit.per_minute
            rate = limit.per_minute * SHARE / 60
            if name.endswith("tokens"):
                self._follow(name, rate, limit.remaining, load, age)
            elif name == "requests":
                self.rate = min(rate, self._given_rate)
                self.slack = SLACK_OF_WINDOW * limit.window if rate < self._given_rate else SLACK_SECONDS

    def rate_for(self, load: Load) -> float | None:
        """How many such requests a second the server's limits allow, if it states any."""
        if not self.per_minute:
            return None
        rates = [
            limit / 60 / max(1, self._amount(name, load.size, load.max_tokens))
            for name, limit in self.per_minute.items()
        ]
        return min(self._given_rate, *rates)

    def _follow(self, name: str, rate: float, remaining: float | None, load: Load, age: float) -> None:
        if name not in self._buckets:
            self._buckets[name] = TokenBucket(rate)
        bucket = self._buckets[name]
        bucket.rate = rate
        debit = load.debits.get(name)
        if debit is None:  # it left before the limit was known
            bucket.take(self._amount(name, load.size, load.max_tokens))
        elif remaining is not None:
            bucket.correct(remaining, debit.amount, bucket.taken - debit.total, age)

    def _amount(self, name: str, size: int, max_tokens: int) -> float:
        return toward_limit(name, self._counts, size * self._tokens_per_byte, self._output, max_tokens)
