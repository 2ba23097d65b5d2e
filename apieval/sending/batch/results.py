"""Store the lines of a batch that has ended."""

import itertools
from collections.abc import Sequence

from apieval.errors import Fault
from apieval.providers.batch_apis import Line
from apieval.providers.traffic import receive
from apieval.sending.budget.ledger import Ledger
from apieval.sending.retry.backoff import PASSING
from apieval.sending.retry.refusals import MISSES, Misses, is_miss
from apieval.sending.retry.streaks import Place
from apieval.sending.tally import Stop
from apieval.store.replies import Charge
from apieval.store.reservations import ItemResult
from apieval.types import Reply

CANCELLED = Stop("batch", "a batch was cancelled")


class Collection:
    """What came of one batch. Use it inside a transaction."""

    def __init__(self, ledger: Ledger, misses: Misses, clock: "itertools.count[int]") -> None:
        self._ledger = ledger
        self._misses = misses
        self._clock = clock  # lines have no times, so their order stands in
        self.paid = 0.0  # in the cap's currency
        self.unknown: dict[str, ItemResult] = {}  # keys that may have been billed, with no word of how much
        self.failed: dict[str, str] = {}  # keys that may be submitted again, and why
        self.stop: Stop | None = None

    def store(self, keys: Sequence[str], lines: Sequence[Line]) -> None:
        by_key = {line.key: line for line in lines}
        last_answer = None
        for key in keys:
            if key not in by_key:
                self.unknown[key] = "lost"
                self.failed[key] = "left out of its batch"
                continue
            place = self._misses.sent(key, next(self._clock))
            self._store_line(by_key[key], place)
            self._misses.ended(place, place.sent_at)
            if place.answered:
                last_answer = key
        if last_answer and not self._misses.in_doubt:
            # A batch's lines are run in no set order, so any answer vouches for a few misses at its end.
            place = self._misses.sent(last_answer, next(self._clock))
            self._misses.answered(place)
            self._misses.ended(place, place.sent_at)
        self._misses.finish(whole=not self.failed)  # those go again, and may yet vouch for the rest
        self._misses.again.clear()  # whatever is not settled is submitted again

    def _store_line(self, line: Line, place: Place) -> None:
        if line.status is None and "cancel" in line.body:
            self.stop = self.stop or CANCELLED
        elif line.status is None:
            self.failed[line.key] = f"not run in its batch: {line.body}"
        else:
            try:
                reply, body = receive(self._ledger.config, line.status, line.body)
            except Fault as fault:
                self._note_fault(place, fault)
            else:
                self._store_reply(place, reply, body)

    def _note_fault(self, place: Place, fault: Fault) -> None:
        if fault.kind in MISSES:
            self._misses.turned_away(place, fault)
        elif fault.kind in PASSING:
            self.failed[place.key] = str(fault)
            if fault.kind == "lost":
                self.unknown[place.key] = "lost"
        else:
            self.stop = self.stop or Stop(fault.kind, str(fault))

    def _store_reply(self, place: Place, reply: Reply, body: str) -> None:
        ledger = self._ledger
        request = ledger.requests.get(place.key)
        reserved = ledger.bounds.most(request, batch=True) if request else Charge(batch=True)
        delivery = ledger.price(place.key, reply, body, reserved)
        self.paid += ledger.worth(delivery.charge)
        if reply.usage is None:
            self.unknown[place.key] = "unmetered"
        if is_miss(reply):
            self._misses.came_as_miss(place, delivery)
        else:
            ledger.keep(delivery)
            self._misses.answered(place)
