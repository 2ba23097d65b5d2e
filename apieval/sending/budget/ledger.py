"""Account for every attempt, live or in a batch: reserve its cost, then store what came of it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from apieval.providers import tokens
from apieval.providers.targets import Endpoint
from apieval.providers.traffic import body_for
from apieval.sending.budget import Budget, Hold, needs_price
from apieval.sending.budget.bounds import CostBounds
from apieval.sending.tally import Stopped, Tally
from apieval.store import bills, replies, reservations
from apieval.store.database import Store
from apieval.store.replies import Charge, Problem
from apieval.types import Completion, Json, Reply, Request, Usage


@dataclass(eq=False, slots=True)
class Attempt:
    """A live request whose cost is not yet known."""

    request: Request
    most: Charge
    hold: Hold
    row: int | None = None  # of its reservation in the store, from when it is sent


@dataclass(frozen=True, slots=True)
class Delivery:
    """A reply as it came."""

    key: str
    reply: Reply
    body: str
    charge: Charge


def is_empty(reply: Reply) -> bool:
    """Whether a reply holds nothing, though no output cap cut it short."""
    holds = reply.text.strip() or reply.reasoning.strip() or reply.loglikelihoods or reply.has_other_parts
    return reply.stop != "length" and not holds


def is_turned_away(completion: Completion) -> bool:
    return completion.reply is None or completion.reply.stop == "refusal"


class Ledger:
    """For one list of requests to one model."""

    def __init__(
        self,
        db: Store,
        endpoint: Endpoint,
        budget: Budget,
        bounds: CostBounds,
        tally: Tally,
        requests: Sequence[Request],
    ) -> None:
        self.db = db
        self.endpoint = endpoint
        self.budget = budget
        self.bounds = bounds
        self.tally = tally
        self.config = requests[0].config
        self.requests = {request.key: request for request in requests}
        self.marked = tokens.cacheable(requests, endpoint.rules)
        self.last_misses: list[Request] = []  # refused or rejected since the last answer
        self.has_answer = False
        self.met_a_streak = False
        self.more_to_come = False  # the run has another round
        self.given_up: set[str] = set()
        self._unknown: set[Attempt] = set()  # on their way, or ended with no word of their cost
        self._open = 0
        self._turn = asyncio.Lock()  # first come, first served, so that large requests do not starve
        self._unannounced: list[Completion] = []
        if budget.limited and (longest := bills.longest_beside(db, requests[0].key)):
            bounds.recall(self.config, longest)

    def body(self, request: Request, *, stream: bool = False) -> Json:
        mark = bool(self.marked) and request.prompt.prefix in self.marked
        return body_for(request, self.endpoint, mark=mark, stream=stream)

    def worth(self, charge: Charge) -> float:
        """In the cap's currency."""
        return self.budget.convert(charge.cost or 0, charge.currency)

    async def reserve(self, request: Request) -> Attempt:
        """Wait until the most that a request can cost fits under the cap. Raises Stopped if it never will.

        With nothing left to wait for, the attempt may have a lower output cap, so that the money left is used.
        """
        if self.budget.limited:
            async with self._turn:
                while not self._fits(request):
                    if not await self.budget.settlement():
                        request = self._shortened(request)
        most = self.bounds.most(request)
        attempt = Attempt(request, most, self.budget.hold(self.worth(most)))
        self._unknown.add(attempt)
        self._open += 1
        return attempt

    def _shortened(self, request: Request) -> Request:
        shorter = self.bounds.shortened(request, lambda most: self.worth(most) <= self.budget.room)
        if shorter is None:
            raise Stopped("cap", self.budget.exhausted())
        return shorter

    def _fits(self, request: Request) -> bool:
        if self.bounds.unbounded:
            raise Stopped("setup", f"The server states a cost, so it is not free. {needs_price(self.endpoint)}")
        amount = self.worth(self.bounds.most(request))
        may_charge = self.endpoint.is_free and self.endpoint.base_url
        if not (amount or may_charge):
            return True
        # Only a reply can show whether this server keeps to the bounds, so the first request goes alone.
        if self._open and not self.bounds.seen_reply:
            return False
        return not amount or amount <= self.budget.room

    def still_fits(self, attempt: Attempt) -> bool:
        """Reservations may have grown while it waited for its turn."""
        if self.budget.limited and self.bounds.unbounded:
            return False
        return not attempt.hold.amount or self.budget.room >= 0

    def sending(self, attempt: Attempt) -> None:
        if attempt.most.cost is None or attempt.most.currency:
            attempt.row = reservations.add(self.db, attempt.request.key, attempt.request.config, attempt.most)

    def unbilled(self, attempt: Attempt) -> None:
        self._close(attempt, 0)
        if attempt.row is not None:
            reservations.remove(self.db, attempt.row)

    def lost(self, attempt: Attempt, usage: Usage | None = None) -> None:
        """It may have been billed, so it keeps its whole reservation. A usage may be partial, so it only adds."""
        if usage:
            charge = Charge(False, usage.input, usage.output, *self.endpoint.cost_of(usage))
            self._widen(self.bounds.learn(attempt.request, usage, charge, attempt.most))
        self._close(attempt, None)
        if attempt.row is not None:
            reservations.mark(self.db, attempt.row, "lost")

    def delivered(self, attempt: Attempt, reply: Reply, body: str) -> Delivery:
        """Call inside the transaction that keeps or discards the reply."""
        delivery = self.price(attempt.request.key, reply, body, attempt.most)
        known = reply.usage is not None
        self._close(attempt, self.worth(delivery.charge) if known else None)
        if attempt.row is not None and known:
            reservations.remove(self.db, attempt.row)
        elif attempt.row is not None:
            reservations.mark(self.db, attempt.row, "unmetered")
        return delivery

    def _close(self, attempt: Attempt, paid: float | None) -> None:
        self._open -= 1
        self.budget.settle(attempt.hold, attempt.hold.amount if paid is None else paid)
        if paid is not None:
            self._unknown.discard(attempt)
        self._note_overspending()

    def price(self, key: str, reply: Reply, body: str, reserved: Charge) -> Delivery:
        """Add a reply to what this command has paid, and learn from it what the next may cost."""
        usage, batch = reply.usage, reserved.batch
        cost, currency = self.endpoint.cost_of(usage, batch=batch)
        self.bounds.seen_reply = True
        self.tally.bought[key] += 1
        request = self.requests.get(key)
        if usage is None:
            if request:
                self._widen(self.bounds.learn_from_text(request, reply))
            return Delivery(key, reply, body, Charge(batch, None, None, cost, currency))
        charge = Charge(batch, usage.input, usage.output, cost, currency)
        if cost is None or self.tally.paid is None:
            self.tally.paid = None
        else:
            self.tally.paid += cost
        if request:
            self._widen(self.bounds.learn(request, usage, charge, reserved))
        return Delivery(key, reply, body, charge)

    def _widen(self, news: dict[str, str]) -> None:
        """The server has broken a bound, so every attempt whose cost is unknown may have, too."""
        if not news:
            return
        self.tally.overruns |= news
        for attempt in self._unknown:
            attempt.most = self.bounds.most(attempt.request)
            self.budget.enlarge(attempt.hold, self.worth(attempt.most))
        reservations.enlarge(self.db, [(each.row, each.most) for each in self._unknown if each.row is not None])

    def settle_batch(self, hold: Hold, paid: float) -> None:
        self.budget.settle(hold, paid)
        self._note_overspending()

    def _note_overspending(self) -> None:
        if overrun := self.budget.overrun():
            self.tally.overruns["cap"] = overrun

    def keep(self, delivery: Delivery) -> None:
        replies.add(self.db, delivery.key, self.config, delivery.charge, delivery.body)
        self._done(delivery.key, delivery.reply, "failed")

    def keep_after_all(self, delivery: Delivery, discarded: str | None) -> None:
        """For a reply that was first set aside. `discarded` is what `discard` returned."""
        with self.db.atomic():
            self.keep(delivery)
            if discarded:
                replies.remove_attempt(self.db, discarded)

    def discard(self, delivery: Delivery) -> str | None:
        """Store only a reply's charge. One with no usage has its reservation to stand for it."""
        if delivery.reply.usage is None:
            return None
        return replies.add_attempt(self.db, delivery.key, self.config, delivery.charge, "discarded")

    def turn_away(self, key: str, problem: Problem, words: str) -> None:
        """Record a refusal or a rejection as the question's own."""
        replies.add_problem(self.db, key, self.config, problem, words)
        self.given_up.add(key)
        self._done(key, None, problem)

    def defer(self, key: str) -> None:
        self.given_up.add(key)
        self.tally.deferred.add(key)

    def fail(self, key: str, words: str) -> None:
        """The next command asks again."""
        replies.add_problem(self.db, key, self.config, "failed", words)
        self.given_up.add(key)

    def _done(self, key: str, reply: Reply | None, problem: Problem) -> None:
        if request := self.requests.get(key):
            self.tally.sent += 1
            self._unannounced.append(completion := Completion(request.prompt, request.config, reply, problem))
            if is_turned_away(completion):
                self.last_misses.append(request)
            else:
                self.last_misses.clear()
                self.has_answer = True

    def announce(self) -> None:
        """Show the watcher what is new. Only after the commit, so that no fault of a reader can lose a reply."""
        assert not self.db.in_transaction
        completions, self._unannounced = self._unannounced, []
        if not self.tally.watch:
            return
        stopped = None
        for completion in completions:
            try:
                self.tally.watch(completion)
            except Stopped as raised:
                stopped = raised
        if stopped:
            raise stopped
