"""One attempt at one live request: wait for its turn, send it, and account for whatever comes back."""

import asyncio
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NoReturn

from apieval.errors import Fault
from apieval.jsontext import dump
from apieval.providers.clients import Response
from apieval.providers.faults import FIREWALL, is_firewall
from apieval.providers.limits import retry_after
from apieval.providers.parameters import with_cap
from apieval.providers.traffic import receive
from apieval.sending.budget.ledger import Attempt, Ledger
from apieval.sending.deadline import Deadline
from apieval.sending.endpoint import OpenEndpoint
from apieval.sending.ratelimit.limiter import Ticket
from apieval.sending.retry.backoff import PASSING
from apieval.sending.retry.refusals import EMPTY, MISSES, Misses, is_miss
from apieval.sending.retry.streaks import Place
from apieval.sending.retry.streaming import Mode
from apieval.sending.tally import Stopped
from apieval.types import Reply, Request

ABOUT_CONTENT = (400, 403, 422)  # statuses that a prompt's text can draw
ALSO_BLOCKED = (302, 303, 307, 405)  # a wrong address, unless it has answered other questions. Then, a firewall
ABOUT_SIZE = ("rejected", "invalid", "parameter")  # faults that an output cap can draw
LESS_ROOM, LEAST_ROOM = 0.75, 300  # times the cap that was refused; tokens


class Asker:
    def __init__(self, ledger: Ledger, opened: OpenEndpoint, misses: Misses, on_change: Callable[[], None]) -> None:
        self._ledger = ledger
        self._opened = opened
        self._health = opened.health
        self._misses = misses
        self._on_change = on_change
        self.flying: set[asyncio.Task[None] | None] = set()  # these are paid for, and must not be cancelled
        self.retries_helped = False  # a question was answered after an attempt that was paid for

    async def attempt(self, request: Request) -> None:
        """Raises a passing fault to be tried again, and Stopped if the whole run must stop."""
        await self._health.turn()
        if cap := self._lowered_cap(request):
            request = replace(request, config=with_cap(request.config, cap))
        mode = self._mode(request)
        body = self._ledger.body(request, stream=mode.stream)
        if server := self._opened.server:
            try:
                await server.check(body)
            except Fault as fault:
                return self._turn_away_unsent(request, fault)
        content = dump(body)
        attempt, ticket = await self._admit(request, len(content))
        # While this waited, the server may have refused that mode, or the money may have run low.
        if mode != self._mode(request) or attempt.request is not request:
            mode = self._mode(request)
            content = dump(self._ledger.body(attempt.request, stream=mode.stream))
        place = self._misses.sent(request.key, self._health.took_off())
        self.flying.add(task := asyncio.current_task())
        self._on_change()
        try:
            await self._fly(attempt, ticket, place, content, mode)
        finally:
            self.flying.discard(task)
            self._health.landed()
            if not attempt.hold.settled:
                self._ledger.lost(attempt)
            self._end(place)
        return None

    def _lowered_cap(self, request: Request) -> int | None:
        tries = self._misses.tries.get(request.key)
        return tries.cap if tries else None

    def _mode(self, request: Request) -> Mode:
        return self._opened.transport.mode(request.config, self._misses.tries.get(request.key))

    def _turn_away_unsent(self, request: Request, fault: Fault) -> None:
        place = self._misses.sent(request.key, time.monotonic())
        self._misses.turned_away(place, fault)
        self._end(place)

    def _end(self, place: Place) -> None:
        self._misses.ended(place, time.monotonic())
        self._misses.stop_a_long_streak()
        self._ledger.announce()

    async def _admit(self, request: Request, size: int) -> tuple[Attempt, Ticket]:
        """Wait for room under the cap, and then under the rate limit."""
        while True:
            attempt = await self._ledger.reserve(request)
            try:
                ticket = await self._opened.limiter.admit(size, request.config.cap or 0)
            except asyncio.CancelledError:
                self._ledger.unbilled(attempt)
                raise
            if self._ledger.still_fits(attempt) and not self._health.holds_back:
                return attempt, ticket
            self._opened.limiter.withdraw(ticket)
            self._ledger.unbilled(attempt)
            await self._health.turn()

    async def _fly(self, attempt: Attempt, ticket: Ticket, place: Place, content: bytes, mode: Mode) -> None:
        request, limiter = attempt.request, self._opened.limiter
        headers: Mapping[str, str] = {}
        wait = None
        self._ledger.sending(attempt)
        try:
            status, headers, text = await self._send(request, content, mode)
            if status != 200:
                wait = retry_after(headers, text)
            reply, body = receive(request.config, status, text, wait)
        except Fault as fault:
            limiter.release(ticket, headers, None, fault.kind)
            self._account_for(attempt, place, fault)
            if fault.kind in ABOUT_SIZE and self._is_shortened(attempt):
                raise Stopped("cap", self._ledger.budget.exhausted()) from None  # the lower cap may be at fault
            self._react(request, place, fault, wait, mode)
        else:
            self._opened.transport.worked(mode, reply, self._misses.tries.get(request.key))
            try:
                self._store(attempt, place, reply, body)
            finally:
                limiter.release(ticket, headers, reply.usage, None)

    async def _send(self, request: Request, content: bytes, mode: Mode) -> Response:
        async with Deadline(mode.silence, mode.whole) as heard:
            return await self._opened.client.ask(request.config, content, stream=mode.stream, heard=heard)

    def _store(self, attempt: Attempt, place: Place, reply: Reply, body: str) -> None:
        if self._is_shortened(attempt) and _may_be_cut(attempt.request, reply):
            self._drop(attempt, reply, body)
        ledger, missed = self._ledger, is_miss(reply)
        unconstrained = not missed and _ignores_constraint(attempt.request, reply)
        with ledger.db.atomic():
            delivery = ledger.delivered(attempt, reply, body)
            if missed:
                self._misses.came_as_miss(place, delivery)
            elif unconstrained:
                ledger.discard(delivery)
            else:
                ledger.keep(delivery)
        if unconstrained:
            raise Stopped("parameter", f"the server ignored the constraint and replied {reply.text[:60]!r}")
        if not missed:
            self._note_answer(place)
        elif reply.stop == "end":
            self._note_empty(place)

    def _is_shortened(self, attempt: Attempt) -> bool:
        """Whether its output cap was lowered to fit under the cost cap."""
        return attempt.request.config.cap != (self._lowered_cap(attempt.request) or self._ledger.config.cap)

    def _drop(self, attempt: Attempt, reply: Reply, body: str) -> NoReturn:
        """Under its own output cap the model might have gone on, so this is not its reply."""
        with self._ledger.db.atomic():
            self._ledger.discard(self._ledger.delivered(attempt, reply, body))
        raise Stopped("cap", self._ledger.budget.exhausted())

    def _note_answer(self, place: Place) -> None:
        self._health.answered(place.sent_at)
        self._misses.answered(place)
        tries = self._misses.tries.pop(place.key, None)
        if tries and tries.paid:
            self.retries_helped = True

    def _note_empty(self, place: Place) -> None:
        """Nothing but empty replies is an outage, and one that is paid for."""
        tries = self._misses.tries[place.key]
        if not (self._misses.is_repeat(place) or self._health.answered_since(tries.first_sent)):
            self._health.failed(Fault("passing", EMPTY))
            self._note_loss(place)
        tries.went_unanswered(place.sent_at)

    def _account_for(self, attempt: Attempt, place: Place, fault: Fault) -> None:
        if fault.usage or self._health.may_have_billed(fault, place.sent_at):
            self._ledger.lost(attempt, fault.usage)
        else:
            self._ledger.unbilled(attempt)
        if self._health.surely_worked(fault, place.sent_at):
            tries = self._misses.tries[place.key]
            tries.paid += 1
            self._ledger.tally.bought[place.key] += 1
            if fault.kind == "timeout":
                tries.timeouts += 1
                self._ledger.tally.timeouts[place.key] += 1
            self._note_loss(place)

    def _note_loss(self, place: Place) -> None:
        if not self._ledger.endpoint.is_free:
            self._health.lost(place.key, self._misses.tries[place.key])

    def _react(self, request: Request, place: Place, fault: Fault, wait: float | None, mode: Mode) -> None:
        """Settle a fault, or raise what is to follow from it."""
        tries, waited = self._misses.tries[place.key], time.monotonic() - place.sent_at
        if self._opened.transport.failed(request.config, mode, fault, tries, waited):
            raise Fault("passing", str(fault))
        config = request.config
        if config.gives_room and config.cap and config.cap > LEAST_ROOM and _names_a_limit(fault):
            tries.cap = int(config.cap * LESS_ROOM)  # the model's context, or its own limit, may not hold so much
            raise Fault("passing", str(fault))
        if self._health.holds_back:
            self._opened.transport.switch_all(tries)
        if self._misses.accepted and fault.status in ALSO_BLOCKED:
            fault = Fault("invalid", f"{FIREWALL} ({fault})", fault.status)
        if fault.kind in MISSES:
            self._misses.turned_away(place, fault)
            about_settings = fault.kind == "invalid" and not is_firewall(str(fault))
            if about_settings and not self._misses.accepted and self._health.flying == 1:
                self._stop_at(place, "parameter", fault)
        elif fault.kind in (*PASSING, "oversize"):
            self._blame(place, fault, wait)
        else:
            self._stop_at(place, fault.kind, fault)

    def _stop_at(self, place: Place, cause: str, fault: Fault) -> NoReturn:
        if fault.status in ABOUT_CONTENT and cause != "credit":
            # This very question may have drawn it. What has failed is asked last next time.
            self._ledger.fail(place.key, str(fault))
        raise Stopped(cause, str(fault))

    def _blame(self, place: Place, fault: Fault, wait: float | None) -> None:
        """Count a fault against the question or against the endpoint."""
        health, server = self._health, self._opened.server
        if death := server and server.diagnose():
            raise Stopped("down", death)
        if wait:
            health.check_wait(fault, wait)
            self._opened.limiter.pause(wait, fault.kind)
        tries = self._misses.tries[place.key]
        if not health.is_own(place.key, fault, tries, accepted=self._misses.accepted):
            health.failed(fault, wait)
        elif fault.kind == "throttled":
            tries.throttles += 1
        else:
            tries.failures += 1
        tries.went_unanswered(place.sent_at)
        if fault.kind != "oversize":
            raise fault
        self._ledger.fail(place.key, str(fault))


def _names_a_limit(fault: Fault) -> bool:
    return fault.kind in ABOUT_SIZE and bool(re.search(r"\d,?\d{3}", str(fault)))


def _may_be_cut(request: Request, reply: Reply) -> bool:
    """Some servers do not say when they cut a reply off."""
    at_the_cap = reply.usage is not None and reply.usage.output == request.config.cap
    return reply.stop == "length" or at_the_cap


def _ignores_constraint(request: Request, reply: Reply) -> bool:
    if request.config.method != "constrained" or reply.stop != "end":
        return False
    return reply.text.strip() not in request.prompt.labels
