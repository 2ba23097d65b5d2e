"""Decide what follows each attempt at one endpoint, for a whole command.

The policy does no I/O and reads no clock. It answers with actions, which live and batch sending carry out.

| A request's fate | Means                                                   | Becomes                             |
|------------------|---------------------------------------------------------|-------------------------------------|
| open             | Queued, in flight, resting between attempts, or batched | held, done, or due after a pause    |
| held             | It got a non-answer that refusals.py has yet to judge   | due on Retry; done on Keep, GiveUp  |
| due              | To be sent again, by the sender at hand or by its run   | open                                |
| done             | Kept, or given up                                       | open, if its run asks for it again; |
|                  |                                                         | due, for a second chance            |
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from apieval.errors import Fault
from apieval.providers.faults import blocked
from apieval.providers.formats import api_format
from apieval.sending.retry.attempts import (
    MOST_PAID_ATTEMPTS,
    PAID_ATTEMPTS,
    PASSING,
    Action,
    Attempt,
    GiveUp,
    History,
    Keep,
    Mode,
    Retry,
    is_empty,
)
from apieval.sending.retry.errors import ErrorPolicy
from apieval.sending.retry.outages import OutageDetector, was_probably_billed
from apieval.sending.retry.refusals import ACCEPT, EMPTY, LONGEST_STREAK, RefusalPolicy, Streak
from apieval.sending.retry.streaming import StreamingPolicy
from apieval.sending.tally import Stop, Tally
from apieval.types import Reply, Request

ATTEMPTS = 6  # that fail while other questions are answered; an outage uses up none
THROTTLED_ATTEMPTS = 20  # a 429 is free, and the rate limiter has already slowed down for it
BATCH_ATTEMPTS = 2  # each can take a day
NON_ANSWERS = ("refused", "rejected", "invalid")
ABOUT_SIZE = ("rejected", "invalid", "parameter")  # faults that max_tokens can draw
ABOUT_CONTENT = (400, 403, 422)  # statuses that a prompt's text can draw
ALSO_BLOCKED = (302, 303, 307, 405)  # a wrong address, unless it has answered other questions. Then, a firewall
LESS_ROOM, LEAST_ROOM = 0.75, 300  # times the max_tokens that was refused; tokens
_KEPT_AT_ONCE = History("done", paid=1)


class FailurePolicy:
    """`account` is shared by the endpoints that have one server and API key."""

    def __init__(
        self, streaming: StreamingPolicy, account: Streak, *, patience: float, is_free: bool, waits_for_batches: bool
    ) -> None:
        self.outage = OutageDetector(patience)
        self.errors = ErrorPolicy()
        self._streaming = streaming
        self._is_free = is_free
        self._histories: defaultdict[str, History] = defaultdict(History)
        # Only a command that waits for its batches sees a second empty reply.
        self._refusals = RefusalPolicy(self._histories, account, BATCH_ATTEMPTS if waits_for_batches else 1)
        self._kept_at_once: set[str] = set()  # nearly all are, and a history for each would take much memory
        self._exhausted: list[Attempt] = []  # the last attempts of requests that have a second chance to come
        self._retries_helped = False  # a question was answered after an attempt that was paid for

    def history(self, key: str) -> History | None:
        """None if the request has never been sent here."""
        return _KEPT_AT_ONCE if key in self._kept_at_once else self._histories.get(key)

    def is_to_send(self, key: str) -> bool:
        history = self.history(key)
        return history is None or history.fate in ("open", "due")

    def expect(self, keys: Collection[str], tally: Tally, *, proven: bool, trusted: Collection[str]) -> None:
        """A run is about to send these requests.

        `proven`: an earlier command got answers for it here. `trusted`: the keys whose next non-answer is their own.
        """
        self._refusals.trusted = trusted
        if proven:
            self._refusals.proven.add(tally)
        for key in keys:
            old = self.history(key)
            if old and old.fate == "done":  # as when its reply was spoilt
                self._kept_at_once.discard(key)
                most_paid = min(old.paid + PAID_ATTEMPTS, MOST_PAID_ATTEMPTS)
                self._histories[key] = History(paid=old.paid, most_paid=most_paid, timeouts=old.timeouts)
            elif old and old.fate == "due":
                old.fate = "open"

    def hand_back(self, keys: Iterable[str]) -> None:
        """Sending has paused, so those of these requests that it had not finished are their run's to send."""
        for history in (self._histories[key] for key in keys if self.is_to_send(key)):
            if history.paid < MOST_PAID_ATTEMPTS:
                history.fate = "due"

    def how_to_send(self, request: Request) -> tuple[int | None, Mode]:
        """The max_tokens and the mode for a request's next live attempt."""
        history = self._histories[request.key]
        return history.max_tokens or request.config.cap, self._streaming.mode(request.config, history)

    def awaits_streak(self) -> bool:
        """Whether to send no more for now, since what is in flight will show whether this is a streak."""
        return self.outage.in_flight > 0 and self._refusals.in_a_row > max(LONGEST_STREAK, self.outage.in_flight)

    def start(self, attempt: Attempt, now: float) -> None:
        attempt.sent_at = now
        self._kept_at_once.discard(attempt.key)
        self._histories[attempt.key].fate = "open"
        self._refusals.start(attempt)
        self.outage.in_flight += bool(attempt.mode)

    def observe(self, attempt: Attempt, outcome: Reply | Fault | None, now: float) -> list[Action]:
        """Call once for each attempt that was started. None is an outcome that says nothing of the request."""
        history = self._histories[attempt.key]
        actions: list[Action] = []
        if isinstance(outcome, Reply):
            self.errors.answered()
            actions = self._replied(attempt, history, outcome, now)
        elif outcome and outcome.kind == "raised":
            actions = self.errors.failed(attempt, outcome)
        elif outcome and attempt.mode:
            actions = self._failed(attempt, history, outcome, now)
        elif outcome:
            actions = self._line_failed(attempt, history, outcome)
        if attempt.non_answer:
            history.fate = "held"
        self.outage.in_flight -= bool(attempt.mode)
        actions = self._decided(actions + self._refusals.observe(attempt))
        if attempt.reply and history == _KEPT_AT_ONCE:
            del self._histories[attempt.key]
            self._kept_at_once.add(attempt.key)
        return actions

    def review(self, *, whole: bool) -> list[Action]:
        """Call when a sender has nothing in flight. `whole`: it has tried every request, and was not stopped."""
        actions = self._decided(self._refusals.review(whole=whole))
        if whole and not _has_retry(actions):
            actions += self._decided(self._second_chances())
        return actions

    def review_batch(self, lines: Sequence[Attempt]) -> list[Action]:
        """Call when all of a batch's lines have been observed. A streak at its end stops any further batch."""
        has_answer = any(line.reply and not line.non_answer for line in lines)
        actions = self._refusals.batch_had_answer() if has_answer else []
        # Lines that failed go again, and may yet be answered.
        whole = not any(self.is_to_send(line.key) and not line.non_answer for line in lines)
        actions += self._refusals.review(whole=whole)
        again = not whole or _has_retry(actions)
        actions += self._refusals.decide_suspects({line.key for line in lines}, others_go_again=again)
        return self._decided(actions)

    def finish(self, keys: Collection[str]) -> list[Action]:
        """Decide these held requests, since the command has nothing else to ask that could speak for them."""
        actions = self._refusals.review(whole=True, accept=keys)
        return self._decided(actions + self._refusals.decide_suspects(keys, others_go_again=_has_retry(actions)))

    def _decided(self, actions: list[Action]) -> list[Action]:
        """Set each request's fate, and let none be paid for too often."""
        for at, action in enumerate(actions):
            if isinstance(action, Stop):
                continue
            attempt, history = action.attempt, self._histories[action.attempt.key]
            if not isinstance(action, Retry):
                history.fate = "done"
            elif history.paid < MOST_PAID_ATTEMPTS:
                history.fate = "open" if action.wait else "due"
            else:
                history.fate = "done"
                words = str(attempt.non_answer or action.fault).rstrip(".")
                actions[at] = GiveUp(attempt, f"{words}, as the server gave at times for other questions too. {ACCEPT}")
        return actions

    def _replied(self, attempt: Attempt, history: History, reply: Reply, now: float) -> list[Action]:
        was_paid_for, history.paid = history.paid > 0, history.paid + 1
        if attempt.mode:
            self._streaming.worked(attempt.mode, reply, history)
        if reply.stop == "refusal":
            attempt.non_answer = Fault("refused", " ".join(reply.text.split())[:200] or "no text")
        elif is_empty(reply) and api_format(attempt.config.api_format).remote:
            self._came_empty(attempt, history, now)
        elif _ignores_constraint(attempt, reply):
            return [
                Stop("parameter", f"the server ignored the constraint and replied {reply.text[:60]!r}", "constraint")
            ]
        attempt.reply = reply
        if attempt.non_answer:
            return []
        if attempt.mode:
            self.outage.answered(attempt.sent_at, now)
            self._retries_helped |= was_paid_for
        return [Keep(attempt)]

    def _came_empty(self, attempt: Attempt, history: History, now: float) -> None:
        """Nothing but empty replies is an outage, and one that is paid for."""
        attempt.non_answer = Fault("passing", EMPTY)
        history.empties += 1
        if not attempt.mode:
            return
        if not (self._refusals.is_repeat(attempt) or self.outage.answered_since(history.first_sent)):
            self.outage.failed(attempt.non_answer, now)
            self._count_loss(attempt, history, now)
        history.went_unanswered(attempt.sent_at)

    def _count_loss(self, attempt: Attempt, history: History, now: float) -> None:
        if not self._is_free:
            self.outage.lost(attempt.key, history, now)

    def _failed(self, attempt: Attempt, history: History, fault: Fault, now: float) -> list[Action]:
        if was_probably_billed(fault, now - attempt.sent_at):
            history.paid += 1
            history.timeouts += fault.kind == "timeout"
            self._count_loss(attempt, history, now)
        if self._can_ask_otherwise(attempt, history, fault, now):
            return [self._again(attempt, history, Fault("passing", str(fault)))]
        if self.outage.holds_back(now):
            self._streaming.switch_all(history)
        proven = attempt.tally in self._refusals.proven
        if proven and fault.status in ALSO_BLOCKED:
            fault = blocked(fault.status or 0, str(fault))
        if fault.kind in (*PASSING, "oversize"):
            return [self._blame(attempt, history, fault, now, proven=proven)]
        is_only_request = not proven and self.outage.in_flight == 1
        if fault.kind == "invalid" and fault.reason != "firewall" and is_only_request:
            return _stop_at(attempt, fault, "parameter")
        if fault.kind not in NON_ANSWERS:
            return _stop_at(attempt, fault, fault.kind)
        attempt.non_answer = fault
        return []

    def _can_ask_otherwise(self, attempt: Attempt, history: History, fault: Fault, now: float) -> bool:
        """Whether the fault may be only about streaming, or about room that we added. If so, that is changed."""
        config, max_tokens = attempt.config, history.max_tokens or attempt.config.cap or 0
        assert attempt.mode
        if self._streaming.failed(config, attempt.mode, fault, history, now - attempt.sent_at):
            return True
        names_a_limit = fault.kind in ABOUT_SIZE and re.search(r"\d,?\d{3}", fault.said)
        if config.gives_room and max_tokens > LEAST_ROOM and names_a_limit:
            history.max_tokens = int(max_tokens * LESS_ROOM)  # the model's context may not hold so much
            return True
        return False

    def _blame(self, attempt: Attempt, history: History, fault: Fault, now: float, *, proven: bool) -> Action:
        """Count a passing fault against the question or against the endpoint."""
        if stop := self.outage.too_long_a_wait(fault):
            return stop
        if not self.outage.is_own(attempt.key, fault, history, now, proven=proven):
            self.outage.failed(fault, now)
        elif fault.kind == "throttled":
            history.throttles += 1
        else:
            history.failures += 1
        history.went_unanswered(attempt.sent_at)
        return GiveUp(attempt, str(fault)) if fault.kind == "oversize" else self._again(attempt, history, fault)

    def _again(self, attempt: Attempt, history: History, fault: Fault) -> Action:
        if history.failures < ATTEMPTS and history.throttles < THROTTLED_ATTEMPTS and history.paid < history.most_paid:
            return Retry(attempt, fault, wait=True)
        if history.has_second_chance:
            self._exhausted.append(attempt)
        return GiveUp(attempt, str(fault), fault.reason)

    def _second_chances(self) -> list[Action]:
        """Requests whose attempts ran out get one more pass, after all others."""
        exhausted, self._exhausted = self._exhausted, []
        actions: list[Action] = []
        for attempt in exhausted:
            history = self._histories[attempt.key]
            history.failures, history.throttles, history.has_second_chance = 0, 0, False
            if self._retries_helped:
                history.most_paid = MOST_PAID_ATTEMPTS
            if history.paid < history.most_paid:
                actions.append(Retry(attempt))
        return actions

    def _line_failed(self, attempt: Attempt, history: History, fault: Fault) -> list[Action]:
        if fault.kind in NON_ANSWERS:
            attempt.non_answer = fault
            return []
        if fault.kind not in PASSING:
            return [Stop.after(fault)]
        history.paid += fault.kind == "lost"
        history.failures += fault.reason != "unconfirmed"
        if history.failures < BATCH_ATTEMPTS and history.paid < history.most_paid:
            return [Retry(attempt)]
        return [GiveUp(attempt, str(fault))]


def _has_retry(actions: Iterable[Action]) -> bool:
    return any(isinstance(action, Retry) for action in actions)


def _stop_at(attempt: Attempt, fault: Fault, cause: str) -> list[Action]:
    stop = Stop.after(fault, cause)
    if fault.status in ABOUT_CONTENT and cause != "credit":
        # This very question may have drawn it. What has failed is asked last next time.
        return [GiveUp(attempt, str(fault), fault.reason), stop]
    return [stop]


def _ignores_constraint(attempt: Attempt, reply: Reply) -> bool:
    if attempt.config.method != "constrained" or reply.stop != "end" or not attempt.prompt:
        return False
    return reply.text.strip() not in attempt.prompt.labels
