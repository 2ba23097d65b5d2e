"""The failure policy by itself: no clock, no server and no store."""

import random
from collections import Counter, deque

import pytest

from apieval.errors import Fault
from apieval.sending.retry.attempts import MOST_PAID_ATTEMPTS, PAID_ATTEMPTS, Attempt, GiveUp, Keep, Retry
from apieval.sending.retry.policy import ATTEMPTS, FailurePolicy
from apieval.sending.retry.refusals import LONGEST_STREAK, Streak
from apieval.sending.retry.streaming import StreamingPolicy
from apieval.sending.tally import Stop, Tally
from apieval.types import Item, ModelConfig, Prompt, Reply, Request

CONFIG = ModelConfig("openai", "m", "openai", "http://127.0.0.1:9", "/chat/completions", {}, cap=100)
PROMPT = Prompt(Item("1", "subject", "물음"), (), "", "물음")
OUTCOMES = {
    "A": lambda: Reply("가"),
    "E": lambda: Reply(""),
    "F": lambda: Reply("안 됩니다.", "refusal"),
    "R": lambda: Fault("refused", "blocked", 400),
    "L": lambda: Fault("lost", "dropped"),
    "P": lambda: Fault("passing", "oops", 500),
    "K": lambda: Fault("key", "bad key", 401),
}
BILLED = "AEFL"


class Desk:
    """Sends to one policy as a live sender would, and keeps each request's last action."""

    def __init__(self, account=None):
        streaming = StreamingPolicy(stream=None, timeout=None, local=False, falls_back=False)
        self.policy = FailurePolicy(streaming, account or Streak(), patience=60, is_free=False, waits_for_batches=True)
        self.tally, self.now, self.asked = Tally(), 0.0, 0
        self.last, self.stops = {}, []

    def start(self, key):
        _, mode = self.policy.how_to_send(Request(CONFIG, PROMPT, key))
        self.now += 0.01
        self.policy.start(attempt := Attempt(key, CONFIG, PROMPT, self.tally, mode), self.now)
        return attempt

    def end(self, attempt, letter):
        self.now += 0.01
        return self.note(self.policy.observe(attempt, OUTCOMES[letter](), self.now))

    def note(self, actions):
        self.stops += [action.cause for action in actions if isinstance(action, Stop)]
        self.last |= {action.attempt.key: type(action) for action in actions if not isinstance(action, Stop)}
        return actions

    def ask(self, letters):
        """A new question for each letter, one at a time, and then a review. Gives their keys."""
        keys = [str(self.asked + at) for at in range(len(letters))]
        self.asked += len(letters)
        for key, letter in zip(keys, letters, strict=True):
            self.end(self.start(key), letter)
        self.note(self.policy.review(whole=not self.stops))
        return keys

    def finish(self, keys):
        self.note(self.policy.finish(keys))

    def actions(self, keys):
        return [self.last.get(key) for key in keys]


def test_scattered_refusals_are_kept_once_an_answer_follows():
    desk = Desk()
    keys = desk.ask("AAAAAAAAAR" * 10)
    assert desk.actions(keys) == [Keep] * 99 + [None]
    assert desk.policy.history(keys[-1]).fate == "held"
    desk.ask("A")
    assert (desk.last[keys[-1]], desk.stops) == (Keep, [])


def test_a_runs_last_refusal_is_kept_when_the_command_ends():
    desk = Desk()
    keys = desk.ask("A" * 30 + "R")
    desk.finish(keys[-1:])
    assert (desk.actions(keys), desk.stops) == ([Keep] * 31, [])


def test_a_streak_is_asked_again_after_an_answer_and_kept_if_it_repeats():
    desk = Desk()
    streak = desk.ask("A" * 30 + "RRRRRA")[30:35]
    assert desk.actions(streak) == [Retry] * 5
    for key in streak:
        desk.end(desk.start(key), "R")
    desk.ask("A")
    assert desk.actions(streak) == [Keep] * 5


def test_a_streak_that_is_spread_over_rounds_is_not_scored():
    desk = Desk()
    desk.ask("A" * 30)
    streak = [key for _ in range(3) for key in desk.ask("R")]
    desk.finish(streak)
    assert (desk.actions(streak), desk.stops) == ([GiveUp] * 3, ["refusals"])


def test_a_long_streak_stops_the_run_at_once():
    desk = Desk()
    desk.ask("A" * 30 + "R" * (LONGEST_STREAK - 1))
    assert not desk.stops
    desk.ask("R")
    assert (set(desk.stops), Counter(desk.last.values())) == ({"refusals"}, {Keep: 30, GiveUp: LONGEST_STREAK})


@pytest.mark.parametrize(("at_the_judge", "action"), [("A", Keep), ("RR", GiveUp), ("RRA", Retry)])
def test_a_streak_goes_on_at_another_model_of_the_account(at_the_judge, action):
    account = Streak()
    model, judge = Desk(account), Desk(account)
    judge.asked = 1000
    judge.ask("A" * 30)
    last = model.ask("A" * 30 + "RR")[30:]
    judge.ask(at_the_judge)
    model.finish(last)
    assert model.actions(last) == [action] * 2


def test_answers_that_were_requested_before_a_streak_began_do_not_end_it():
    desk = Desk()
    desk.ask("A" * 30)
    letters = "RARRA" + "R" * 6
    attempts = [desk.start(f"late {at}") for at in range(len(letters))]
    for attempt, letter in zip(attempts, letters, strict=True):
        desk.end(attempt, letter)
    refused = [attempt.key for attempt, letter in zip(attempts, letters, strict=True) if letter == "R"]
    desk.finish(refused)
    assert desk.actions(refused) == [GiveUp] * 9


@pytest.mark.parametrize(("letter", "attempts"), [("P", ATTEMPTS), ("L", PAID_ATTEMPTS)])
def test_a_question_that_always_fails_is_given_up(letter, attempts):
    desk, taken = Desk(), []
    for _ in range(attempts):
        desk.end(desk.start("A" + str(len(taken))), "A")
        taken += map(type, desk.end(desk.start("doomed"), letter))
    assert taken == [Retry] * (attempts - 1) + [GiveUp]


def test_an_outage_uses_up_no_attempts_and_ends_in_a_stop():
    desk = Desk()
    desk.ask("A")
    for at in range(200):
        desk.now += 1
        desk.end(desk.start(f"down {at % 5}"), "P")
    assert GiveUp not in desk.last.values()
    assert desk.policy.outage.out_of_patience(desk.now).cause == "down"


def test_a_bad_key_stops_the_run_and_leaves_the_request_open():
    desk = Desk()
    (key,) = desk.ask("K")
    assert (desk.stops, desk.policy.history(key).fate) == (["key"], "open")


@pytest.mark.parametrize("seed", range(300))
def test_whatever_comes_back_in_whatever_order(seed):
    """Every request is decided, none is paid for too often, and no refusal is kept early or in a streak."""
    draw, desk = random.Random(seed), Desk()
    letters = "A" * draw.randint(1, 30) + "".join(draw.sample("EFRLP", draw.randint(0, 5)))
    keys = [str(at) for at in range(draw.randint(1, 60))]
    spell = range(start := draw.randint(0, 80), start + draw.choice((0, 5, 15, 100)))  # attempts that a filter meets
    width, flying, paid, kept, answered = draw.randint(1, 12), [], Counter(), Counter(), []

    def follow(actions, *, is_last=False):
        for action in actions:
            if isinstance(action, Retry):
                queue.appendleft(action.attempt.key)
            elif isinstance(action, Keep):
                attempt = action.attempt
                kept[attempt.key] += 1
                if attempt.non_answer and attempt.non_answer.kind == "refused" and not attempt.repeat:
                    assert not attempt.in_doubt
                    assert is_last or any(started > attempt.ended for started in answered)

    def send_all():
        while not desk.stops and (queue or flying):
            while queue and len(flying) < width:
                flying.append(desk.start(queue.popleft()))
            attempt = flying.pop(draw.randrange(len(flying)))
            letter = "R" if desk.asked in spell else draw.choice(letters)
            desk.asked += 1
            assert desk.asked < 100 * len(keys)
            paid[attempt.key] += letter in BILLED
            answered.extend([attempt.started] * (letter == "A"))
            follow(desk.end(attempt, letter))
            if not (queue or flying or desk.stops):
                follow(desk.note(desk.policy.review(whole=True)))

    size = draw.randint(1, len(keys))
    for at in range(0, len(keys), size):  # in rounds
        queue = deque(keys[at : at + size])
        send_all()
    while not desk.stops and (held := [key for key in keys if desk.policy.history(key).fate == "held"]):
        follow(desk.note(desk.policy.finish(held)), is_last=True)
        send_all()
    assert max(paid.values()) <= MOST_PAID_ATTEMPTS
    assert max(kept.values(), default=1) == 1
    assert desk.stops or all(desk.policy.history(key).fate == "done" for key in keys)
    assert desk.stops or set(desk.actions(keys)) <= {Keep, GiveUp}


def test_an_answer_that_overtook_a_streak_does_not_make_its_repeats_their_own():
    desk = Desk()
    desk.ask("A" * 30)
    keys = [f"late {at}" for at in range(5)]
    attempts = [desk.start(key) for key in (*keys, "answered")]
    for attempt, letter in zip(attempts, "RRRRRA", strict=True):
        desk.end(attempt, letter)
    desk.note(desk.policy.review(whole=True))
    assert desk.actions(keys) == [Retry] * 5
    for key in keys:
        desk.end(desk.start(key), "R")
    desk.finish(keys)
    assert desk.actions(keys) == [GiveUp] * 5


def test_refusals_stay_in_doubt_until_an_answer_has_come_back():
    desk = Desk()
    desk.ask("A" * 30 + "RRR")
    answered, refused = desk.start("answered"), desk.start("refused")
    desk.end(refused, "R")
    desk.end(answered, "A")
    desk.ask("A")
    assert desk.last["refused"] is Retry
