"""Find a rate limit that the server does not state.

What the server accepted between two openings of the limit measures it, whether it is a token bucket, a fixed window
or a sliding one.

| State   | Requests go                       | Until                                        | Then                   |
|---------|-----------------------------------|----------------------------------------------|------------------------|
| unpaced | at once                           | 429s are too many to be strays               | closed                 |
| closed  | not at all                        | a hold is over                               | probing                |
| probing | at the pace of a rising RateProbe | nothing is accepted before a 429             | closed, twice as long  |
|         |                                   | 429s are too many to be strays               | closed, in a new cycle |
"""

import math
import time
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from apieval.sending.ratelimit.probe import SAMPLE, Cycle, RateProbe

FIRST_HOLD_SECONDS, FIRST_HOLD_GAPS = 0.2, 0.25  # the longer; it doubles with each try that is turned away
HOLD_SECONDS, HOLD_GAPS = 4, 3  # up to the longer, so that a limit that counts our tries can still open
LONGEST_HOLD = 15  # seconds, even if nothing has been accepted
OVERDUE_SECONDS, OVERDUE_HOLD = 65, 30  # closed for over a minute, it may be our tries that keep it so
SLACK_SECONDS = 0.01  # by which late requests may catch up; more would overflow the smallest buckets
IDLE_SECONDS = 2  # a gap this much longer than the pace asks for is a pause, in which the pace does not rise

# Stray 429s come whatever the pace, as from a busy provider or one bad replica.
RECENT = 20  # requests over which 429s are counted
DEVIATIONS = 4  # by which that count must exceed the usual one; chance does so once in thousands of requests
FEWEST_TRIALS, MOST_TRIALS = 30, 500  # over which the usual share is averaged
PRESUMED = 0.1  # the least share supposed until a limit is first met, which then takes eight 429s
IN_A_ROW = 3  # 429s, after which the server is taken to be turning every request away
MOST_STRAYS = 0.2  # a larger share is never put down to chance
DOUBT = 0.75  # of the strays are kept each time a limit shows itself, since it may have caused them too


class Departure(NamedTuple):
    """A request as it left."""

    number: int
    at: float
    safe: bool  # it left at a pace that should draw no 429


class Opening(NamedTuple):
    """A moment from which the limit is taken to be open."""

    number: int  # of the first request after it
    at: float
    accepted: int  # in all, before it


@dataclass
class Closing:
    """A moment at which 429s showed that the limit was closed."""

    opening: Opening  # the one before it
    at: float
    probe: RateProbe | None
    surprise: bool  # the pace should have been safe
    last_minute: int = 0  # counted once the other 429s of the same burst are back
    hold: float = 0.0  # seconds for which nothing is sent


class RateFinder:
    def __init__(self) -> None:
        self._pace = self._safe_pace = math.inf  # requests a second
        self._next_at = 0.0
        self._strays = _Strays()
        self._probe: RateProbe | None = None
        self._opening: Opening | None = None  # None before the first request, and during a hold
        self._closing: Closing | None = None  # the latest
        self._number = self._accepted = 0  # a request counts as accepted until its 429, as a reply may take long
        self._sent: deque[float] = deque()  # when the last minute's requests left
        self._unaccepted: deque[float] = deque()  # the same, for those that were not accepted

    def wait(self, now: float) -> float:
        """Seconds until the next request is due; 0 or less if it is now."""
        return self._next_at - now

    @property
    def seems_open(self) -> bool:
        """Whether other requests are likely to be accepted, whatever 429s have come."""
        return self._opening is not None and self._accepted > 0 and not self._strays.in_a_row

    def send(self, now: float) -> Departure:
        self._number += 1
        if not self._opening:
            self._open(now)
        elif self._probe:
            self._probe.seconds += min(now - self._sent[-1], IDLE_SECONDS + 1 / self._pace)
            self._pace = self._probe.pace
        lateness = min(SLACK_SECONDS, max(0, now - self._next_at))
        self._next_at = now - lateness + 1 / self._pace
        self._accepted += 1
        self._sent.append(now)
        self._forget_before(now - 60)
        safe = self._pace <= self._safe_pace
        if safe:
            self._strays.trial()
        return Departure(self._number, now, safe)

    def not_accepted(self, departure: Departure) -> None:
        self._accepted -= 1
        self._unaccepted.append(departure.at)

    def closes(self, departure: Departure) -> bool:
        """Learn from a 429, and say whether it is the first to show that the limit is closed."""
        opening = self._opening
        if not opening or departure.number < opening.number:
            return False  # the rest of one burst
        now = time.monotonic()
        never_opened = departure.number == opening.number or self._accepted <= opening.accepted
        closing = self._closing
        if not (closing and never_opened):
            if self._strays.explains(departure.number, safe=departure.safe):
                return False
            surprise = departure.safe and self._probe is not None
            closing = self._closing = Closing(opening, now, self._probe, surprise)
        self._hold(closing, now)
        return True

    def _hold(self, closing: Closing, now: float) -> None:
        first = max(FIRST_HOLD_SECONDS, FIRST_HOLD_GAPS / self._pace)
        usual_gap = 60 / max(1, closing.last_minute)
        longest = min(LONGEST_HOLD, max(HOLD_SECONDS, HOLD_GAPS * usual_gap))
        if now - closing.at > OVERDUE_SECONDS:
            longest = OVERDUE_HOLD
        closing.hold = min(longest, max(first, 2 * closing.hold))
        self._next_at = now + closing.hold
        self._opening = None

    def _open(self, now: float) -> None:
        """Suppose that the limit is open. If it is not, the same cycle is measured afresh at the next try."""
        self._opening = Opening(self._number, now, self._accepted)
        if not (closing := self._closing):
            return
        if not closing.last_minute:
            closing.last_minute = len(self._sent) - len(self._unaccepted)
        cycle = Cycle(
            accepted=self._accepted - closing.opening.accepted,
            open_seconds=closing.at - closing.opening.at,
            closed_seconds=now - closing.at,
            last_minute=closing.last_minute,
            surprise=closing.surprise,
            probe=closing.probe,
        )
        self._probe = RateProbe.after(cycle)
        self._pace = self._probe.pace
        # An unpaced cycle's rate includes all that a bucket had saved up.
        measured = cycle.accepted >= SAMPLE and cycle.pace < math.inf
        without_strays = cycle.rate / (1 - self._strays.share)
        self._safe_pace = min(cycle.pace, without_strays) if measured else 0

    def _forget_before(self, moment: float) -> None:
        for times in (self._sent, self._unaccepted):
            while times and times[0] < moment:
                times.popleft()


class _Strays:
    """Tells a rate limit from stray 429s, by whether the recent ones outnumber their usual share."""

    def __init__(self) -> None:
        self._count, self._trials = 0.0, FEWEST_TRIALS
        self._recent: list[int] = []  # the numbers of the requests lately turned away
        self._latest = 0
        self._limit_met = False

    @property
    def share(self) -> float:
        """Of requests that get a 429 even at a safe pace."""
        return min(MOST_STRAYS, self._count / self._trials)

    @property
    def in_a_row(self) -> bool:
        """Whether the last few 429s were for consecutive requests."""
        last = sorted(self._recent)[-IN_A_ROW:]
        return len(last) == IN_A_ROW and last[-1] - last[0] < IN_A_ROW

    def trial(self) -> None:
        """A request has left at a pace that should draw no 429."""
        if self._trials < MOST_TRIALS:
            self._trials += 1
        else:
            self._count *= 1 - 1 / MOST_TRIALS

    def explains(self, number: int, *, safe: bool) -> bool:
        """Count a 429 for the request of this number, and say whether chance accounts for the recent ones."""
        self._add(number, safe=safe)
        usual = RECENT * (self.share if self._limit_met else max(PRESUMED, self.share))
        if len(self._recent) <= usual + DEVIATIONS * math.sqrt(usual):
            return True
        self._recent.clear()
        self._limit_met = True
        if not safe:
            self._count *= DOUBT
        return False

    def _add(self, number: int, *, safe: bool) -> None:
        alone = number > self._latest + 1
        self._latest = max(self._latest, number)
        if self._limit_met and safe and alone:
            self._count += 1
        # At a high rate 429s come back out of order, and a late one must not swell the count.
        recent = [each for each in (*self._recent, number) if each > self._latest - RECENT]
        if not self._limit_met:  # no pace is known to be safe yet, so a stray is one that led to nothing
            self._count += len(self._recent) + 1 - len(recent)
        self._recent = recent
