"""Decide whether a non-answer is the question's own, or is the doing of the account or the server.

A non-answer is a refusal, a rejection, an unexplained 400 or an empty reply. It scores as wrong and is never asked
again, so it is held until other questions show whose it is. A streak is more of them in a row than chance explains.

| A held non-answer | An answer follows it           | Its run has no more to ask     | The streak reaches 20 |
|-------------------|--------------------------------|--------------------------------|-----------------------|
| outside a streak  | Keep                           | Keep                           |                       |
| in a streak       | Retry; Keep if it comes again  | GiveUp and Stop                | GiveUp and Stop       |
| an empty reply    | Retry; Keep after the last try | Retry; GiveUp after the last   | (an outage)           |

Attempts are read in the order of sending, because non-answers come back sooner than answers do.
"""

import itertools
from collections import Counter, deque
from collections.abc import Collection, Mapping, Sequence

from apieval.errors import Fault
from apieval.sending.retry.attempts import Action, Attempt, GiveUp, History, Keep, Retry
from apieval.sending.tally import Stop, Tally

LEAST_STREAK = 3
LONGEST_STREAK = 20  # of refusals and rejections, at which the run stops
UNLIKELY = 0.001  # the probability under which so many in a row are not put down to chance
# Before anything is known, one question in twenty is expected to get a non-answer.
PRIOR_NON_ANSWERS = 0.5
PRIOR_QUESTIONS = 10
SUBJECT_PRIOR_QUESTIONS = 2  # how soon a subject's own rate outweighs the endpoint's
COMMON = 0.1  # a model that is empty this often may well be so on the last question, with none after it to tell
EMPTY_ATTEMPTS = 3  # each is paid for
CURES = 3  # empty replies that asking again has mended, which shows that the server gives them at random

EMPTY = "an empty reply"
ACCEPT = "If these questions are really at fault, run again with --retry-rejected, which accepts a second such answer"
_ALONE = f"{EMPTY}, while no other question was answered. {ACCEPT}"


class Streak:
    """The non-answers since the last answer, of one endpoint or of all that share an API key."""

    def __init__(self) -> None:
        self.held: list[deque[Attempt]] = []  # what each of those endpoints has yet to decide
        self.attempts: dict[str, Attempt] = {}  # the latest for each key, as a question counts once
        self.chance = 1.0

    @property
    def is_unlikely(self) -> bool:
        return len(self.attempts) >= LEAST_STREAK and self.chance < UNLIKELY

    def add(self, attempt: Attempt, rate: float) -> None:
        """`rate` is the share of such questions that get a non-answer."""
        was_unlikely = self.is_unlikely
        if attempt.key not in self.attempts:
            self.chance *= rate
        self.attempts[attempt.key] = attempt
        if self.is_unlikely:
            for each in [attempt] if was_unlikely else itertools.chain(*self.held):
                each.in_doubt = True

    def end(self) -> Collection[Attempt]:
        """Call for each answer. Gives the non-answers that the streak had."""
        if self.is_unlikely:
            for each in itertools.chain(*self.held):
                each.followed = True
        attempts, self.attempts, self.chance = self.attempts, {}, 1.0
        return attempts.values()


class RefusalPolicy:
    """A filter may be on one model or on a whole account, so it watches for a streak of either."""

    def __init__(self, histories: Mapping[str, History], account: Streak, batch_empty_attempts: int) -> None:
        self.trusted: Collection[str] = ()  # the keys whose next non-answer is their own, whatever surrounds it
        self.proven: set[Tally] = set()  # the runs that have had an answer here, so that their settings work
        self.in_a_row = 0  # refusals and rejections, in the order of their return
        self._histories = histories
        self._batch_empty_attempts = batch_empty_attempts
        self._order = itertools.count(1)
        self._unread: deque[Attempt] = deque()  # from the oldest attempt that is still in flight
        self._held: deque[Attempt] = deque()
        self._since_answer: list[Attempt] = []
        self._streak, self._account = Streak(), account
        self._streak.held.append(self._held)
        account.held.append(self._held)
        self._doubt_until = 0  # the place in the order at which an answer showed that the last streak was over
        self._streak_ended = 0  # and that of its last non-answer, until then
        self._has_stopped = False
        self._singled_out: set[tuple[str, str]] = set()  # the key and kind of each non-answer that an answer followed
        self._asked: Counter[str] = Counter()  # this and the next by subject, outside streaks
        self._unanswered: Counter[str] = Counter()
        self._stray_empties: set[str] = set()  # the keys of those outside any streak
        self._cures = 0
        self._ends_in_empties = False
        self._always_empty: list[Attempt] = []  # decided last, when it is known whether empties come at random

    def start(self, attempt: Attempt) -> None:
        attempt.started = next(self._order)
        self._unread.append(attempt)

    def observe(self, attempt: Attempt) -> list[Action]:
        """Call once for each attempt that ends, whatever came of it."""
        attempt.ended = next(self._order)
        if attempt.non_answer:
            self.in_a_row += not _is_empty(attempt)
        elif attempt.reply:
            self.proven.add(attempt.tally)
            self.in_a_row = 0
            self._cures += attempt.key in self._stray_empties
        actions: list[Action] = []
        while self._unread and self._unread[0].ended:
            oldest = self._unread.popleft()
            if oldest.non_answer:
                self._hold(oldest)
            elif oldest.reply:
                self._extend_doubt(oldest)
                self._asked[_subject(oldest)] += 1
                actions += self._answered(oldest.started)
        # The rest of a batch is paid for already, so it is read to its end.
        streak = self._streak
        if attempt.mode and min(self.in_a_row, len(streak.attempts)) >= LONGEST_STREAK and streak.is_unlikely:
            self._has_stopped = True
            actions += self._stop(list(streak.attempts.values()))
        return actions

    def batch_had_answer(self) -> list[Action]:
        """A batch's lines are run in no set order, so any answer in it counts as following a few non-answers."""
        return [] if self._streak.is_unlikely else self._answered(next(self._order))

    def review(self, *, whole: bool, accept: Collection[str] = ()) -> list[Action]:
        """Decide what can be decided now that nothing is in flight. The rest stays held.

        `whole`: every request in hand was tried. `accept`: keys to keep with no answer after them, unless suspect.
        """
        self._widen_doubt()
        was_empty_before = any(kind == "passing" for _, kind in self._singled_out)
        common = was_empty_before and self._streak.chance >= COMMON
        actions: list[Action] = []
        for _ in range(len(self._held)):
            attempt = self._held.popleft()
            if self._is_suspect(attempt) or (attempt.key not in accept and _can_wait(attempt, whole=whole)):
                self._held.append(attempt)
            else:
                actions += self._decide(attempt, common=common)
        actions += [self._decide_always_empty(attempt) for attempt in self._always_empty]
        self._always_empty.clear()
        if self._has_stopped:
            self._has_stopped = False
            actions += self.decide_suspects({attempt.key for attempt in self._held}, others_go_again=False)
        return actions

    def decide_suspects(self, keys: Collection[str], *, others_go_again: bool) -> list[Action]:
        """After a review, stop the run at the suspects among these keys, unless answers may yet come after them."""
        suspects = [attempt for attempt in self._held if attempt.key in keys and self._is_suspect(attempt)]
        for attempt in suspects:
            self._held.remove(attempt)
        if others_go_again:
            return [Retry(attempt) for attempt in suspects]
        return [*(GiveUp(each, str(_fault(each)), _fault(each).reason) for each in suspects), *self._stop(suspects)]

    def is_repeat(self, attempt: Attempt) -> bool:
        """Whether the question is known for its non-answer, which then says nothing about the server."""
        return attempt.key in self.trusted or _mark(attempt) in self._singled_out

    def _extend_doubt(self, answer: Attempt) -> None:
        """Requests that leave together arrive in any order. So only an answer that was sent after a streak ends it."""
        if self._streak.is_unlikely:
            self._streak_ended = max(attempt.ended for attempt in self._streak.attempts.values())
        if self._streak_ended:
            self._doubt_until = answer.ended
        if answer.started > self._streak_ended:
            self._streak_ended = 0

    def _hold(self, attempt: Attempt) -> None:
        self._held.append(attempt)
        self._since_answer.append(attempt)
        attempt.repeat = self.is_repeat(attempt)
        if not attempt.repeat:
            rate = self._rate(_subject(attempt))
            self._streak.add(attempt, rate)
            self._account.add(attempt, rate)
        attempt.in_doubt |= self._streak.is_unlikely or attempt.started < self._doubt_until

    def _answered(self, started: int) -> list[Action]:
        """End the streak, and decide the non-answers that had come back before an answered request was sent."""
        self._ends_in_empties = False
        self._account.end()
        for attempt in self._streak.end():
            if not attempt.in_doubt:
                self._count_as_own(attempt)
        for attempt in self._since_answer:
            attempt.followed = True
            self._singled_out.add(_mark(attempt))
        self._since_answer.clear()
        actions: list[Action] = []
        while self._held and self._held[0].ended < started:
            actions += self._decide(self._held.popleft())
        return actions

    def _widen_doubt(self) -> None:
        new = [attempt for attempt in self._held if not attempt.repeat]
        # An answer that has followed these was requested before they came back, and may be from before their streak.
        in_streak = self._streak.is_unlikely or self._account.is_unlikely
        for attempt in new:
            attempt.followed &= not in_streak
            if in_streak or (attempt.in_doubt and not _is_empty(attempt)):
                self._singled_out.discard(_mark(attempt))
        # For a run that has never had an answer, two are enough.
        unproven = [attempt for attempt in new if not attempt.followed and attempt.tally not in self.proven]
        by_run = Counter(attempt.tally for attempt in unproven)
        for attempt in unproven:
            attempt.in_doubt |= by_run[attempt.tally] > 1

    def _is_suspect(self, attempt: Attempt) -> bool:
        """Whether a non-answer has no answer after it, and points at the account or the settings."""
        if attempt.followed:
            return False
        if _fault(attempt).kind == "invalid" and attempt.tally not in self.proven:
            return True
        return attempt.in_doubt and not _is_empty(attempt)

    def _decide(self, attempt: Attempt, *, common: bool = False) -> list[Action]:
        if _is_empty(attempt):
            return self._decide_empty(attempt, common=common)
        if attempt.repeat:
            self._count_as_own(attempt)
        elif attempt.in_doubt:
            return [Retry(attempt)]
        fault = _fault(attempt)
        if fault.kind == "invalid" and attempt.key not in self.trusted:
            return [GiveUp(attempt, f"{str(fault).rstrip('.')}. {ACCEPT}", fault.reason)]
        return [Keep(attempt)]

    def _decide_empty(self, attempt: Attempt, *, common: bool) -> list[Action]:
        if not attempt.in_doubt:
            self._stray_empties.add(attempt.key)
        enough = EMPTY_ATTEMPTS if attempt.mode else self._batch_empty_attempts
        if attempt.in_doubt or self._histories[attempt.key].empties < enough:
            return [Retry(attempt, attempt.non_answer)]
        if common or self.is_repeat(attempt):
            self._always_empty.append(attempt)
            return []
        self._ends_in_empties = True
        return [GiveUp(attempt, _ALONE)]

    def _decide_always_empty(self, attempt: Attempt) -> Action:
        if attempt.key in self.trusted:
            return Keep(attempt)
        if self._ends_in_empties and not attempt.followed:  # an outage may have begun with it
            return GiveUp(attempt, _ALONE)
        return Keep(attempt) if self._cures < CURES else Retry(attempt, attempt.non_answer)

    def _stop(self, streak: Sequence[Attempt]) -> list[Action]:
        last = next((attempt for attempt in reversed(streak) if not _is_empty(attempt)), None)
        if last is None:
            return []
        fault = _fault(last)
        words = str(fault).rstrip(".")
        if fault.kind == "refused":
            message = (
                f"One question after another was refused: {words}. That points to the account or its filter, "
                f"so they are not scored. Check the account, and run the same command again. {ACCEPT}."
            )
            return [Stop("refusals", message)]
        if last.tally in self.proven:
            words = f"{words}. That was so for one question after another. {ACCEPT}"
        return [Stop.after(fault, "parameter", words)]

    def _count_as_own(self, attempt: Attempt) -> None:
        self._asked[_subject(attempt)] += 1
        self._unanswered[_subject(attempt)] += 1

    def _rate(self, subject: str) -> float:
        """The share of a subject's questions that get a non-answer. Filters and length limits hit some only."""
        overall = (self._unanswered.total() + PRIOR_NON_ANSWERS) / (self._asked.total() + PRIOR_QUESTIONS)
        unanswered = self._unanswered[subject] + overall * SUBJECT_PRIOR_QUESTIONS
        return unanswered / (self._asked[subject] + SUBJECT_PRIOR_QUESTIONS)


def _can_wait(attempt: Attempt, *, whole: bool) -> bool:
    """Whether to go on holding a non-answer that is no suspect, for the command's next requests to judge."""
    if whole:
        return not (attempt.in_doubt or attempt.repeat or _is_empty(attempt))
    # Sending was cut short, or a run is over. A refusal that came as a reply is paid for, so it must not be lost.
    return not attempt.followed and (attempt.reply is None or _is_empty(attempt))


def _fault(attempt: Attempt) -> Fault:
    assert attempt.non_answer
    return attempt.non_answer


def _is_empty(attempt: Attempt) -> bool:
    return _fault(attempt).kind == "passing"


def _mark(attempt: Attempt) -> tuple[str, str]:
    return attempt.key, _fault(attempt).kind


def _subject(attempt: Attempt) -> str:
    return attempt.prompt.item.subject if attempt.prompt else ""
