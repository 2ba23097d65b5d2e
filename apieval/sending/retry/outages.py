"""Tell an outage from one question's own faults, wait it out, and say when to give up."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress

from apieval.errors import Fault
from apieval.sending.retry.backoff import Tries
from apieval.sending.tally import Stopped

NEVER_UP_SECONDS = 5.0  # patience with an endpoint that has not answered: more likely its address is wrong
THROTTLED_SECONDS = 90.0  # the least patience with 429s: longer than any per-minute window
OUTAGE_FAILURES = 4  # fewer may be chance, or questions that always fail
FAILURES_PER_FLIGHT = 2  # failures end sooner than replies do, so what is still in flight counts in its favour
# In an outage, requests go one at a time, this share of its age apart.
PROBE_SHARE = 0.25
LEAST_PROBE_SECONDS = 0.1
MOST_PROBE_SECONDS = 15.0
# Where failures are paid for, the gap is a multiple of its age: half an hour then takes seven requests.
PAID_PROBE_FACTOR = 3
LEAST_PAID_PROBE_SECONDS = 1.0
ANNOUNCE_SECONDS = 5.0
# A server's error may have come after the model did its work, unless it came at once. If late, that is likely.
INSTANT_SECONDS = 0.25
SLOW_SECONDS = 1.0
TIMED_OUT = (408, 504, 524)
UNAVAILABLE = (None, 502, 503, 529)  # None: no connection could be made


class Health:
    def __init__(self, name: str, patience: float, say: Callable[[str], None]) -> None:
        self._name = name
        self._patience = patience
        self._say = say
        self.proven = False  # it has answered during this command
        self.flying = 0
        self._answered_sent = -math.inf  # when the latest of the answered requests was sent
        self._quickest = math.inf
        self._line = asyncio.Lock()
        self._landed = asyncio.Event()
        self._recovered = asyncio.Event()
        self._recover()

    def _recover(self) -> None:
        self._since = math.inf  # when the present run of failures began
        self._failures = 0
        self._failing: set[str] = set()
        self._lost: set[str] = set()  # questions that may have been billed, with no answer to a later request
        self._probe_at = -math.inf
        self._last = ""
        self._throttled = False
        self._out_of_patience = False
        self._announced = False
        self._recovered.set()

    def took_off(self) -> float:
        self.flying += 1
        return time.monotonic()

    def landed(self) -> None:
        self.flying -= 1
        self._landed.set()

    def answered(self, sent_at: float) -> None:
        self.proven = True
        self._out_of_patience = False  # it may have earned more; the next failure will tell
        self._answered_sent = max(self._answered_sent, sent_at)
        self._quickest = min(self._quickest, time.monotonic() - sent_at)
        # A reply to a request from before the trouble does not show that the trouble is over.
        if sent_at >= self._since:
            self._recover()
        elif self._lost:  # but failures are only suspicious while they outnumber the replies
            self._lost.pop()

    def answered_since(self, moment: float) -> bool:
        return self._answered_sent > moment

    def surely_worked(self, fault: Fault, sent_at: float) -> bool:
        """Whether a failed attempt is likely enough to be on the bill to count as a paid one."""
        if fault.kind in ("lost", "timeout", "oversize") or fault.status in TIMED_OUT:
            return True
        return self._after_accepting(fault) and time.monotonic() - sent_at >= SLOW_SECONDS

    def may_have_billed(self, fault: Fault, sent_at: float) -> bool:
        if self.surely_worked(fault, sent_at) or fault.status == 200:
            return True
        if fault.kind in ("refused", "invalid"):  # a filter may have turned down the output, not the prompt
            return time.monotonic() - sent_at >= SLOW_SECONDS
        waited = time.monotonic() - sent_at >= min(INSTANT_SECONDS, self._quickest / 2)
        return waited and fault.kind == "passing" and self._after_accepting(fault)

    @staticmethod
    def _after_accepting(fault: Fault) -> bool:
        """Whether the server had the request and did not turn it down."""
        return fault.status is not None and (fault.status < 300 or fault.status >= 500)

    def is_own(self, key: str, fault: Fault, tries: Tries, *, accepted: bool) -> bool:
        """Whether a fault is the question's, and not the endpoint's. `accepted`: it answered an earlier command."""
        if fault.kind in ("throttled", "overloaded") or (fault.kind == "passing" and fault.status in UNAVAILABLE):
            return self.answered_since(tries.last_sent)
        if self.answered_since(tries.first_sent):
            return True
        self._failing.add(key)
        self._since = min(self._since, time.monotonic())
        return (self.proven or accepted) and len(self._failing) < OUTAGE_FAILURES

    def failed(self, fault: Fault, retry_after: float | None = None) -> None:
        """Count a fault against the endpoint."""
        now = time.monotonic()
        self._since = min(self._since, now)
        self._failures += 1
        self._last = str(fault)
        self._throttled = fault.kind == "throttled"
        self._recovered.clear()
        patience = self._usual_patience
        if self._throttled or retry_after:
            patience = max(patience, THROTTLED_SECONDS)
        self._out_of_patience = now - self._since >= patience

    def lost(self, key: str, tries: Tries) -> None:
        """Count an attempt that was probably billed, and brought nothing."""
        now = time.monotonic()
        if not self.answered_since(tries.first_sent):
            self._lost.add(key)
            self._since = min(self._since, now)
            self._recovered.clear()
        gap = max(LEAST_PAID_PROBE_SECONDS, PAID_PROBE_FACTOR * (now - self._since))
        self._probe_at = min(now + gap, self._since + self._usual_patience)

    @property
    def _usual_patience(self) -> float:
        return self._patience if self.proven else NEVER_UP_SECONDS

    @property
    def _losing_money(self) -> bool:
        return len(self._lost) >= OUTAGE_FAILURES

    @property
    def holds_back(self) -> bool:
        """Whether a request sent now would probably be paid for and lost, as the last few were."""
        return self._losing_money and (self.flying > 0 or time.monotonic() < self._probe_at)

    def check_wait(self, fault: Fault, retry_after: float) -> None:
        """Stop if the server asks for a longer wait than we have patience for."""
        if retry_after > max(self._patience, THROTTLED_SECONDS):
            cause = "credit" if fault.kind == "throttled" else "down"
            raise Stopped(cause, f"{fault} (it asks us to wait {retry_after / 60:,.0f} minutes)")

    @property
    def _in_outage(self) -> bool:
        failing = self._failures >= OUTAGE_FAILURES and self._failures > FAILURES_PER_FLIGHT * self.flying
        return failing or self._losing_money

    async def turn(self) -> None:
        """Wait until a request may be sent. Raises Stopped once waiting is no use."""
        if not self._in_outage:
            return
        async with self._line:
            while self._losing_money and self.flying:
                await self._landing()
            # 429s are the pacer's.
            if self.holds_back or (self._in_outage and not (self._throttled or self._out_of_patience)):
                await self._rest()
            while self._in_outage and self._out_of_patience:
                if not self.flying:
                    age = time.monotonic() - self._since
                    raise Stopped("down", f"{self._last} (nothing but failures for {age:.0f} s)")
                await self._landing()

    async def _landing(self) -> None:
        self._landed.clear()
        await self._landed.wait()

    async def _rest(self) -> None:
        age = time.monotonic() - self._since
        seconds = min(max(age * PROBE_SHARE, LEAST_PROBE_SECONDS), MOST_PROBE_SECONDS)
        if self.holds_back:
            seconds = self._probe_at - time.monotonic()
        if self.proven and age + seconds > ANNOUNCE_SECONDS and not self._announced:
            self._announced = True
            self._say(f"{self._name} is failing: {self._last}. Waiting up to {self._patience:,.0f} s (--patience).")
        with suppress(TimeoutError):
            async with asyncio.timeout(max(seconds, LEAST_PROBE_SECONDS)):
                await self._recovered.wait()
