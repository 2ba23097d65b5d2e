"""Choose the pace after 429s have shown a rate limit: begin at the measured rate, and probe for more.

Rates and paces are in requests a second. A limit is "closed" while the server answers every request with a 429.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

MARGIN = 0.97  # of a measured rate is used at first, so that the server's count drops a little below its limit
CUT = 0.85  # of the last pace at most, while the last minute's count may be out of date
SAMPLE = 5  # requests, fewer than which measure no rate
SETTLED_SECONDS = 10  # a limit that stays open, or closed, this long does not do so by chance
ROUNDING_SECONDS = 1.5  # by which a wait may outlast its cause: Retry-After comes in whole seconds
BRACKET = 1.3  # a pace that failed within this factor of a proven rate leaves little room for the limit
STEEPEST = 4  # a pace this many times the proven rate was never reached: something else held requests back
SAME_RATE, SAME_COUNT = 0.15, 0.02  # the shares by which two cycles may differ and still agree
LAG_SECONDS, LAG_REQUESTS = 2, 3  # a small bucket's 429 comes later than the pace that caused it, by the longer

GROWTH = 0.04  # the pace is this much higher after one period, 17% after two, and 2.7 times as high after five
SLOW_SECONDS, SLOW_REQUESTS = 40, 25  # the longer is the period near a known limit, where a rise costs a 429
QUICK_SECONDS, QUICK_REQUESTS = 4, 3  # the same, while the limit may be far above
LONGEST_QUICK = 10  # seconds, however low the pace has fallen
RETURN = 0.4  # of a period, in which a cautious start rises to the measured rate
LIFTED = 14  # periods after which the pace is 2,000 times as high: the limit has gone


class Cycle(NamedTuple):
    """From one opening of the limit to the next: requests were accepted, and then got 429s."""

    accepted: int
    open_seconds: float
    closed_seconds: float
    last_minute: int  # requests accepted in the minute before it closed
    surprise: bool  # it closed at a pace that should have been safe, so perhaps for no reason
    probe: "RateProbe | None"  # as far as it had got; None if requests were not paced

    @property
    def pace(self) -> float:
        """The pace at which the limit closed."""
        return self.probe.pace if self.probe else math.inf

    @property
    def rate(self) -> float:
        return self.accepted / max(1e-3, self.open_seconds + self.closed_seconds)

    @property
    def proven(self) -> float:
        """The rate that the server has allowed: over the cycle, or over the last minute if it counts by the minute."""
        return max(self.rate, max(1, self.last_minute) / 60)

    @property
    def just_crossed(self) -> bool:
        """Whether the pace rose for a while and the limit closed only for a moment, so that it may lie just below."""
        settled = self.open_seconds > SETTLED_SECONDS and self.accepted >= SAMPLE
        brief = self.closed_seconds < ROUNDING_SECONDS + 1 / self.pace
        return settled and brief and self.pace < STEEPEST * self.proven

    @property
    def same_rate(self) -> bool:
        """Whether the cycle before had the same rate."""
        if not self.probe or self.accepted < SAMPLE:
            return False
        return math.isclose(self.rate, self.probe.cycle.rate, rel_tol=SAME_RATE)

    @property
    def same_count(self) -> bool:
        """Whether the cycle before had the same count for its last minute, as under a sliding window."""
        if not self.probe or self.last_minute < SAMPLE:
            return False
        return math.isclose(self.last_minute, self.probe.cycle.last_minute, rel_tol=SAME_COUNT)

    @property
    def conclusive(self) -> bool:
        """Whether the limit is known to be near."""
        if self.closed_seconds > SETTLED_SECONDS and self.last_minute >= SAMPLE:
            return True  # a window was filled
        if self.surprise:
            return False
        return self.just_crossed or self.same_rate or self.pace < BRACKET * self.proven


@dataclass
class RateProbe:
    """A pace that stays near the measured rate at first, where the limit most likely is, then rises ever faster."""

    cycle: Cycle  # the one that it follows
    start: float
    plateau: float  # just under the measured rate
    period: float  # in seconds; see GROWTH
    seconds: float = 0.0  # spent sending so far

    @classmethod
    def after(cls, cycle: Cycle) -> Self:
        if cycle.probe and cycle.just_crossed:
            plateau = MARGIN * cycle.pace
            start = min(plateau, cycle.probe.earlier_pace)
        else:
            plateau = MARGIN * cycle.proven
            start = plateau if cycle.same_count else min(plateau, CUT * cycle.pace)
        if cycle.conclusive:
            period = max(SLOW_SECONDS, SLOW_REQUESTS / plateau)
        else:
            period = min(LONGEST_QUICK, max(QUICK_SECONDS, QUICK_REQUESTS / plateau))
        return cls(cycle._replace(probe=None), start, plateau, period)  # no chain of every earlier cycle is kept

    @property
    def pace(self) -> float:
        return self._pace_after(self.seconds)

    @property
    def earlier_pace(self) -> float:
        lag = max(LAG_SECONDS, LAG_REQUESTS / self.pace)
        return self._pace_after(max(0, self.seconds - lag))

    def _pace_after(self, seconds: float) -> float:
        periods = seconds / self.period
        if periods > LIFTED:
            return math.inf
        base = self.start + (self.plateau - self.start) * min(1, periods / RETURN)
        return base * math.pow(1 + GROWTH, periods**2)
