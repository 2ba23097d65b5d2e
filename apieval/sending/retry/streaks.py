"""Tell a question's own refusal, rejection or empty reply from a streak that is about the account or the server.

Such a miss scores as wrong and is never asked again. So it is held back until a later request has been
answered, and it is in doubt if it stood in a streak that chance does not explain.
"""

import math
from collections import Counter, deque
from collections.abc import Collection
from dataclasses import dataclass

from apieval.errors import Fault
from apieval.sending.budget.ledger import Delivery

LEAST_STREAK = 3
UNLIKELY = 0.001  # the chance under which a streak is not taken for chance
# Before anything is known, one question in twenty is expected to miss.
PRIOR_MISSES = 0.5
PRIOR_QUESTIONS = 10
SUBJECT_PRIOR_QUESTIONS = 2  # how soon a subject's own rate outweighs the run's


@dataclass(eq=False, slots=True)
class Place:
    """An attempt, in the order of sending. Misses come back sooner than replies, so that order is what counts."""

    key: str
    subject: str
    sent_at: float
    ended_at: float = math.inf
    answered: bool = False
    fault: Fault | None = None  # if it missed; of the kind "passing" for an empty reply
    delivery: Delivery | None = None  # if the miss came as a reply
    discarded: str | None = None  # that reply's row on the bill
    repeat: bool = False  # the question missed in this way before, and another has been answered since
    followed: bool = False  # by an answer
    in_doubt: bool = False


class Streaks:
    def __init__(self, trusted: Collection[str]) -> None:
        self._trusted = trusted
        self._singled_out: set[tuple[str, str]] = set()  # key and kind of each miss that an answer came after
        self.streak: list[Place] = []  # the misses since the last answer, less repeats, which are no news
        self.chance = 1.0  # of that streak
        self._line: deque[Place] = deque()  # from the oldest attempt that is still in flight
        self._held: deque[Place] = deque()
        self._since_answer: list[Place] = []
        self._doubt_until = -math.inf
        self._unresolved = False  # nothing has been answered since a doubtful streak
        self._asked: Counter[str] = Counter()  # by subject, outside doubtful streaks
        self._missed: Counter[str] = Counter()

    @property
    def doubtful(self) -> bool:
        return len(self.streak) >= LEAST_STREAK and self.chance < UNLIKELY

    def enter(self, place: Place) -> None:
        self._line.append(place)

    def advance(self) -> list[Place]:
        """Read the attempts that have ended, and give up the misses that a later answer vouches for."""
        vouched = []
        while self._line and self._line[0].ended_at < math.inf:
            place = self._line.popleft()
            if place.fault:
                self._hold(place)
            elif place.answered:
                self._end_streak()
                self._unresolved = False
                self._asked[place.subject] += 1
                # Requests overtake each other, so only one that was sent after a miss came back is surely later.
                while self._held and self._held[0].ended_at <= place.sent_at:
                    vouched.append(self._held.popleft())
        return vouched

    def flush(self) -> list[Place]:
        """The misses that are still held, when nothing more is in flight."""
        held = list(self._held)
        self._held.clear()
        if self.doubtful:
            # The answers among them had overtaken the start of the streak, and vouch for nothing.
            for place in held:
                if place.fault and not place.repeat:
                    place.followed = False
                    self._singled_out.discard((place.key, place.fault.kind))
        self._unresolved |= any(place.in_doubt and not place.followed for place in held)
        self._forget_streak()
        return held

    def is_repeat(self, place: Place) -> bool:
        assert place.fault
        return place.key in self._trusted or (place.key, place.fault.kind) in self._singled_out

    def count_as_own(self, place: Place) -> None:
        self._asked[place.subject] += 1
        self._missed[place.subject] += 1

    def _hold(self, place: Place) -> None:
        self._held.append(place)
        self._since_answer.append(place)
        place.repeat = self.is_repeat(place)
        if not place.repeat:
            was_doubtful = self.doubtful
            self.streak.append(place)
            self.chance *= self._rate(place.subject)
            if self.doubtful and not was_doubtful:
                for earlier in self._held:
                    earlier.in_doubt = True
        if self.doubtful or (self._unresolved and not place.repeat):
            self._doubt_until = max(self._doubt_until, place.ended_at)
        place.in_doubt = place.sent_at <= self._doubt_until

    def _end_streak(self) -> None:
        if not self._since_answer:
            return
        for place in self._since_answer:
            assert place.fault
            place.followed = True
            self._singled_out.add((place.key, place.fault.kind))
        self._since_answer.clear()
        for place in self.streak:
            if not place.in_doubt:
                self.count_as_own(place)
        self._forget_streak()

    def _forget_streak(self) -> None:
        self.streak = []
        self.chance = 1.0

    def _rate(self, subject: str) -> float:
        """How often this subject's questions miss. Filters and length limits hit some subjects only."""
        overall = (self._missed.total() + PRIOR_MISSES) / (self._asked.total() + PRIOR_QUESTIONS)
        missed = self._missed[subject] + overall * SUBJECT_PRIOR_QUESTIONS
        return missed / (self._asked[subject] + SUBJECT_PRIOR_QUESTIONS)
