"""Tell an outage from one question's own faults, and say how long to wait it out.

| State           | Begins                                            | Requests go                                  |
|-----------------|---------------------------------------------------|----------------------------------------------|
| up              | at first, and when a later request is answered    | freely                                       |
| outage          | after 4 failures that count against the endpoint  | one at a time, ever further apart            |
| losing money    | after 4 questions that were billed and unanswered | one at a time, each after 3 times its age    |
| out of patience | when either has lasted for --patience             | not at all. Once none is in flight, it stops |
"""

import math

from apieval.errors import Fault
from apieval.sending.retry.attempts import History
from apieval.sending.tally import Stop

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
# A server's error may have come after the model did its work, unless it came at once. If late, that is likely.
INSTANT_SECONDS = 0.25
SLOW_SECONDS = 1.0
TIMED_OUT = (408, 504, 524)
UNAVAILABLE = (None, 502, 503, 529)  # None: no connection could be made


def was_probably_billed(fault: Fault, seconds: float) -> bool:
    """Whether an attempt that failed after so many seconds counts as a paid one."""
    if fault.kind in ("lost", "timeout", "oversize") or fault.status in TIMED_OUT:
        return True
    return _after_accepting(fault) and seconds >= SLOW_SECONDS


def _after_accepting(fault: Fault) -> bool:
    """Whether the server had the request and did not turn it down."""
    return fault.status is not None and (fault.status < 300 or fault.status >= 500)


class OutageDetector:
    def __init__(self, patience: float) -> None:
        self.patience = patience
        self.has_answered = False  # during this command
        self.in_flight = 0
        self._answered_sent = -math.inf  # when the latest of the answered requests was sent
        self._quickest = math.inf  # of the replies, in seconds
        self._recover()

    def _recover(self) -> None:
        self.since = math.inf  # when the present run of failures began
        self.last: Fault | None = None  # of those that counted against the endpoint
        self._failures = 0
        self._failing: set[str] = set()
        self._lost: set[str] = set()  # questions that may have been billed, with no answer to a later request
        self._probe_at = -math.inf
        self._out_of_patience = False

    def answered(self, sent_at: float, now: float) -> None:
        self.has_answered = True
        self._out_of_patience = False  # it may have earned more; the next failure will tell
        self._answered_sent = max(self._answered_sent, sent_at)
        self._quickest = min(self._quickest, now - sent_at)
        # A reply to a request from before the trouble does not show that the trouble is over.
        if sent_at >= self.since:
            self._recover()
        elif self._lost:  # but failures are only suspicious while they outnumber the replies
            self._lost.pop()

    def answered_since(self, moment: float) -> bool:
        return self._answered_sent > moment

    def may_have_billed(self, fault: Fault, seconds: float) -> bool:
        """Whether an attempt that failed after so many seconds must keep its reservation."""
        if fault.usage or fault.status == 200 or was_probably_billed(fault, seconds):
            return True
        if fault.kind in ("refused", "invalid"):  # a filter may have turned down the output, not the prompt
            return seconds >= SLOW_SECONDS
        waited = seconds >= min(INSTANT_SECONDS, self._quickest / 2)
        return waited and fault.kind == "passing" and _after_accepting(fault)

    def is_own(self, key: str, fault: Fault, history: History, now: float, *, proven: bool) -> bool:
        """Whether a fault is the question's, and not the endpoint's. `proven`: it answered an earlier command."""
        if fault.kind in ("throttled", "overloaded") or (fault.kind == "passing" and fault.status in UNAVAILABLE):
            return self.answered_since(history.last_sent)
        if self.answered_since(history.first_sent):
            return True
        self._failing.add(key)
        self.since = min(self.since, now)
        return (self.has_answered or proven) and len(self._failing) < OUTAGE_FAILURES

    def failed(self, fault: Fault, now: float) -> None:
        """Count a fault against the endpoint."""
        self.since, self.last = min(self.since, now), fault
        self._failures += 1
        patience = self._usual_patience
        if fault.kind == "throttled" or fault.retry_after:
            patience = max(patience, THROTTLED_SECONDS)
        self._out_of_patience = now - self.since >= patience

    def lost(self, key: str, history: History, now: float) -> None:
        """Count an attempt that was probably billed, and brought nothing."""
        if not self.answered_since(history.first_sent):
            self._lost.add(key)
            self.since = min(self.since, now)
        gap = max(LEAST_PAID_PROBE_SECONDS, PAID_PROBE_FACTOR * (now - self.since))
        self._probe_at = min(now + gap, self.since + self._usual_patience)

    @property
    def _usual_patience(self) -> float:
        return self.patience if self.has_answered else NEVER_UP_SECONDS

    @property
    def is_losing_money(self) -> bool:
        return len(self._lost) >= OUTAGE_FAILURES

    @property
    def is_down(self) -> bool:
        """Whether it is in any state but "up"."""
        failing = self._failures >= OUTAGE_FAILURES and self._failures > FAILURES_PER_FLIGHT * self.in_flight
        return failing or self.is_losing_money

    def holds_back(self, now: float) -> bool:
        """Whether a request sent now would probably be paid for and lost, as the last few were."""
        return self.is_losing_money and (self.in_flight > 0 or now < self._probe_at)

    def gap(self, now: float) -> float:
        """Seconds to wait before the next request, unless the endpoint recovers sooner."""
        if self.holds_back(now):
            return max(self._probe_at - now, LEAST_PROBE_SECONDS)
        is_throttled = self.last and self.last.kind == "throttled"  # the rate limiter does that waiting
        if not self.is_down or is_throttled or self._out_of_patience:
            return 0
        return min(max((now - self.since) * PROBE_SHARE, LEAST_PROBE_SECONDS), MOST_PROBE_SECONDS)

    def out_of_patience(self, now: float) -> Stop | None:
        if not (self.last and self.is_down and self._out_of_patience):
            return None
        return Stop.after(self.last, "down", f"{self.last} (nothing but failures for {now - self.since:.0f} s)")

    def too_long_a_wait(self, fault: Fault) -> Stop | None:
        """The stop that follows if the server asks for a longer wait than we have patience for."""
        seconds = fault.retry_after or 0
        if seconds <= max(self.patience, THROTTLED_SECONDS):
            return None
        cause = "credit" if fault.kind == "throttled" else "down"
        return Stop.after(fault, cause, f"{fault} (it asks us to wait {seconds / 60:,.0f} minutes)")
