"""Store the lines of a batch that has ended."""

import time
from collections.abc import Iterable, Sequence

from apieval.errors import Fault
from apieval.providers.formats.batches import Line
from apieval.providers.traffic import receive
from apieval.sending.budget.ledger import Ledger
from apieval.sending.endpoint import OpenEndpoint
from apieval.sending.recorder import Delivery, first_stop
from apieval.sending.retry.attempts import Action, Attempt
from apieval.sending.tally import Stop
from apieval.store import reservations
from apieval.store.replies import Charge
from apieval.types import Reply

CANCELLED = Stop("batch", "a batch was cancelled")


class BatchResults:
    """What came of one batch. Use it inside a transaction."""

    def __init__(self, ledger: Ledger, opened: OpenEndpoint) -> None:
        self._ledger = ledger
        self._policy = opened.policy
        self._recorder = opened.recorder
        self._attempts: list[Attempt] = []
        self.paid = 0.0  # in the budget's currency
        self.unknown: dict[str, reservations.Outcome] = {}  # keys that may have been billed, at an unknown cost
        self.stop: Stop | None = None

    def store(self, keys: Sequence[str], lines: Sequence[Line]) -> None:
        by_key = {line.key: line for line in lines}
        for key in keys:
            if line := by_key.get(key):
                self._store_line(line)
            else:
                self._observe(key, Fault("lost", "left out of its batch"))
        self._carry_out(self._policy.review_batch(self._attempts))

    def never_confirmed(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._observe(key, Fault("lost", "the provider did not take the batch", reason="unconfirmed"))

    def _store_line(self, line: Line) -> None:
        if line.status is None and "cancel" in line.body:
            self.stop = self.stop or CANCELLED
        elif line.status is None:
            self._observe(line.key, Fault("passing", f"not run in its batch: {line.body}"))
        else:
            try:
                reply, body = receive(self._ledger.config, line.status, line.body)
            except Fault as fault:
                self._observe(line.key, fault)
            else:
                self._observe(line.key, reply, body)

    def _observe(self, key: str, outcome: Reply | Fault, body: str = "") -> None:
        ledger, request, now = self._ledger, self._ledger.requests.get(key), time.monotonic()
        attempt = Attempt(key, ledger.config, request.prompt if request else None, ledger.tally)
        self._attempts.append(attempt)
        self._policy.start(attempt, now)
        delivery = None
        if isinstance(outcome, Reply):
            reserved = ledger.bounds.most(request, batch=True) if request else Charge(batch=True)
            delivery = Delivery(attempt, body, ledger.price(request, outcome, reserved))
            self.paid += ledger.worth(delivery.charge)
            if outcome.usage is None:
                self.unknown[key] = "unmetered"
        elif outcome.kind == "lost":
            self.unknown[key] = "lost"
        self._carry_out(self._policy.observe(attempt, outcome, now), delivery)

    def _carry_out(self, actions: Sequence[Action], delivery: Delivery | None = None) -> None:
        """A Retry needs nothing more: whatever is neither decided nor held goes into the next batch."""
        self._recorder.carry_out(actions, delivery)
        self.stop = self.stop or first_stop(actions)
