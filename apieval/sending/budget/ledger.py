"""Account for every attempt, live or in a batch: reserve the most that it can cost, then settle for what it did."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from apieval.providers import tokens
from apieval.providers.targets import Endpoint
from apieval.providers.traffic import body_for
from apieval.sending.budget import Budget, Hold, needs_price
from apieval.sending.budget.bounds import CostBounds
from apieval.sending.tally import Stop, StopSending, Tally
from apieval.store import bills, reservations
from apieval.store.database import Store
from apieval.store.replies import Charge
from apieval.types import Json, Reply, Request, Usage


@dataclass(eq=False, slots=True)
class Reservation:
    """The most that a live attempt can cost, set aside until its cost is known."""

    request: Request
    most: Charge
    hold: Hold
    row: int | None = None  # in the store, from when it is sent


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
        self._unknown: set[Reservation] = set()  # on their way, or ended with no word of their cost
        self._open = 0
        self._turn = asyncio.Lock()  # first come, first served, so that large requests do not starve
        if budget.limited and (longest := bills.longest_beside(db, requests[0].key)):
            bounds.recall(self.config, longest)

    def body(self, request: Request, *, stream: bool = False) -> Json:
        mark = bool(self.marked) and request.prompt.prefix in self.marked
        return body_for(request, self.endpoint, mark=mark, stream=stream)

    def worth(self, charge: Charge) -> float:
        """In the budget's currency."""
        return self.budget.convert(charge.cost or 0, charge.currency)

    async def reserve(self, request: Request) -> Reservation:
        """Wait until the most that a request can cost fits the budget. Raises StopSending if it never will.

        With nothing left to wait for, the request may get a lower max_tokens, so that the money left is used.
        """
        if self.budget.limited:
            async with self._turn:
                while not self._fits(request):
                    if not await self.budget.settlement():
                        request = self._shortened(request)
        most = self.bounds.most(request)
        reservation = Reservation(request, most, self.budget.hold(self.worth(most)))
        self._unknown.add(reservation)
        self._open += 1
        return reservation

    def _shortened(self, request: Request) -> Request:
        shorter = self.bounds.shortened(request, lambda most: self.worth(most) <= self.budget.room)
        if shorter is None:
            raise StopSending(self.budget.exhausted())
        return shorter

    def _fits(self, request: Request) -> bool:
        if self.bounds.unbounded:
            raise StopSending(
                Stop("setup", f"The server states a cost, so it is not free. {needs_price(self.endpoint)}")
            )
        amount = self.worth(self.bounds.most(request))
        may_charge = self.endpoint.is_free and self.endpoint.base_url
        if not (amount or may_charge):
            return True
        # Only a reply can show whether this server keeps to the bounds, so the first request goes alone.
        if self._open and not self.bounds.seen_reply:
            return False
        return not amount or amount <= self.budget.room

    def still_fits(self, reservation: Reservation) -> bool:
        """Reservations may have grown while it waited for its turn."""
        if self.budget.limited and self.bounds.unbounded:
            return False
        return not reservation.hold.amount or self.budget.room >= 0

    def sending(self, reservation: Reservation) -> None:
        if reservation.most.cost is None or reservation.most.currency:
            reservation.row = reservations.add(
                self.db, reservation.request.key, reservation.request.config, reservation.most
            )

    def unbilled(self, reservation: Reservation) -> None:
        self._close(reservation, 0)
        if reservation.row is not None:
            reservations.remove(self.db, reservation.row)

    def lost(self, reservation: Reservation, usage: Usage | None = None) -> None:
        """It may have been billed, so it keeps its whole reservation. A usage may be partial, so it only adds."""
        if usage:
            charge = Charge.of(usage, *self.endpoint.cost_of(usage))
            self._widen(self.bounds.learn(reservation.request, usage, charge, reservation.most))
        self._close(reservation, None)
        if reservation.row is not None:
            reservations.mark(self.db, reservation.row, "lost")

    def delivered(self, reservation: Reservation, reply: Reply) -> Charge:
        """Call inside the transaction that keeps or discards the reply."""
        charge = self.price(reservation.request, reply, reservation.most)
        known = reply.usage is not None
        self._close(reservation, self.worth(charge) if known else None)
        if reservation.row is not None and known:
            reservations.remove(self.db, reservation.row)
        elif reservation.row is not None:
            reservations.mark(self.db, reservation.row, "unmetered")
        return charge

    def _close(self, reservation: Reservation, paid: float | None) -> None:
        self._open -= 1
        self.budget.settle(reservation.hold, reservation.hold.amount if paid is None else paid)
        if paid is not None:
            self._unknown.discard(reservation)
        self._note_overspending()

    def price(self, request: Request | None, reply: Reply, reserved: Charge) -> Charge:
        """Add a reply to what this command has paid, and learn from it what the next may cost."""
        usage, batch = reply.usage, reserved.batch
        cost, currency = self.endpoint.cost_of(usage, batch=batch)
        charge = Charge.of(usage, cost, currency, batch=batch)
        self.bounds.seen_reply = True
        if usage is None:
            if request:
                self._widen(self.bounds.learn_from_text(request, reply))
            return charge
        if cost is None or self.tally.paid is None:
            self.tally.paid = None
        else:
            self.tally.paid += cost
        if request:
            self._widen(self.bounds.learn(request, usage, charge, reserved))
        return charge

    def _widen(self, news: dict[str, str]) -> None:
        """The server has broken a bound, so every attempt whose cost is unknown may have, too."""
        if not news:
            return
        self.tally.overruns |= news
        for reservation in self._unknown:
            reservation.most = self.bounds.most(reservation.request)
            self.budget.enlarge(reservation.hold, self.worth(reservation.most))
        reservations.enlarge(self.db, [(each.row, each.most) for each in self._unknown if each.row is not None])

    def settle_batch(self, hold: Hold, paid: float) -> None:
        self.budget.settle(hold, paid)
        self._note_overspending()

    def _note_overspending(self) -> None:
        if overrun := self.budget.overrun():
            self.tally.overruns["cap"] = overrun
