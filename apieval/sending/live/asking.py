"""Make one attempt at one live request: wait for its turn, send it, and account for whatever comes back."""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from apieval.errors import Fault
from apieval.jsontext import dump
from apieval.providers.limits import retry_after
from apieval.providers.parameters import with_max_tokens
from apieval.providers.traffic import receive
from apieval.sending.budget.ledger import Ledger, Reservation
from apieval.sending.deadline import Deadline
from apieval.sending.endpoint import OpenEndpoint
from apieval.sending.ratelimit.limiter import Ticket
from apieval.sending.recorder import Delivery
from apieval.sending.retry.attempts import PASSING, Action, Attempt, Mode
from apieval.sending.retry.policy import ABOUT_SIZE
from apieval.types import Reply, Request


class Asker:
    def __init__(self, ledger: Ledger, opened: OpenEndpoint, on_send: Callable[[], None]) -> None:
        self._ledger = ledger
        self._opened = opened
        self._policy = opened.policy
        self._on_send = on_send
        self.in_flight: set[asyncio.Task[None] | None] = set()  # these are paid for, and must not be cancelled

    async def attempt(self, request: Request) -> list[Action]:
        """Gives the policy's actions, once the store has had its part of them. Raises StopSending if it cannot send."""
        await self._opened.gate.turn()
        max_tokens, mode = self._policy.how_to_send(request)
        wanted = request
        if max_tokens and max_tokens != request.config.cap:
            wanted = replace(request, config=with_max_tokens(request.config, max_tokens))
        body = self._ledger.body(wanted, stream=mode.stream)
        if server := self._opened.server:
            try:
                await server.check(body)
            except Fault as fault:
                return self._observe(self._start(request, mode), fault)
        content = dump(body)
        reservation, ticket = await self._admit(wanted, len(content))
        # While this waited, the server may have refused that mode, or the money may have run low.
        is_shortened = reservation.request is not wanted
        _, mode_now = self._policy.how_to_send(request)
        if mode_now != mode or is_shortened:
            content = dump(self._ledger.body(reservation.request, stream=mode_now.stream))
        attempt = self._start(request, mode_now)
        self.in_flight.add(task := asyncio.current_task())
        self._on_send()
        try:
            return await self._send(attempt, reservation, ticket, content, is_shortened=is_shortened)
        finally:
            self.in_flight.discard(task)
            if not reservation.hold.settled:
                self._ledger.lost(reservation)
            if not attempt.ended:
                self._observe(attempt, None)

    async def _admit(self, request: Request, size: int) -> tuple[Reservation, Ticket]:
        """Wait for room in the budget, and then under the rate limit."""
        while True:
            reservation = await self._ledger.reserve(request)
            try:
                ticket = await self._opened.limiter.admit(size, request.config.cap or 0)
            except asyncio.CancelledError:
                self._ledger.unbilled(reservation)
                raise
            if self._ledger.still_fits(reservation) and not self._policy.outage.holds_back(time.monotonic()):
                return reservation, ticket
            self._opened.limiter.withdraw(ticket)
            self._ledger.unbilled(reservation)
            await self._opened.gate.turn()

    async def _send(
        self, attempt: Attempt, reservation: Reservation, ticket: Ticket, content: bytes, *, is_shortened: bool
    ) -> list[Action]:
        """`is_shortened`: its max_tokens was lowered to fit the budget, so what that causes is not the model's."""
        ledger, limiter, config, mode = self._ledger, self._opened.limiter, reservation.request.config, attempt.mode
        assert mode
        headers: Mapping[str, str] = {}
        ledger.sending(reservation)
        try:
            async with Deadline(mode.silence, mode.whole) as heard:
                response = await self._opened.client.ask(config, content, stream=mode.stream, heard=heard)
            status, headers, text, timing = response
            reply, body = receive(config, status, text, None if status == 200 else retry_after(headers, text))
        except Fault as fault:
            limiter.release(ticket, headers, None, fault.kind)
            if self._policy.outage.may_have_billed(fault, time.monotonic() - attempt.sent_at):
                ledger.lost(reservation, fault.usage)
            else:
                ledger.unbilled(reservation)
            if is_shortened and fault.kind in ABOUT_SIZE:
                return [*self._observe(attempt, None), ledger.budget.exhausted()]
            return self._failed(attempt, fault)
        limiter.release(ticket, headers, reply.usage, None)
        with ledger.db.atomic():
            delivery = Delivery(attempt, body, ledger.delivered(reservation, reply), timing)
            if is_shortened and _may_be_cut(reply, config.cap):
                return [*self._observe(attempt, None, delivery), ledger.budget.exhausted()]
            return self._observe(attempt, reply, delivery)

    def _failed(self, attempt: Attempt, fault: Fault) -> list[Action]:
        server = self._opened.server
        if fault.kind in (*PASSING, "oversize") and (death := server and server.diagnose()):
            return self._observe(attempt, Fault("down", death))
        if fault.kind in PASSING and fault.retry_after:
            self._opened.limiter.pause(fault.retry_after, fault.kind)
        return self._observe(attempt, fault)

    def _start(self, request: Request, mode: Mode) -> Attempt:
        attempt = Attempt(request.key, request.config, request.prompt, self._ledger.tally, mode)
        self._policy.start(attempt, time.monotonic())
        return attempt

    def _observe(
        self, attempt: Attempt, outcome: Reply | Fault | None, delivery: Delivery | None = None
    ) -> list[Action]:
        actions = self._policy.observe(attempt, outcome, time.monotonic())
        self._opened.gate.attempt_ended()
        self._opened.recorder.carry_out(actions, delivery)
        return actions


def _may_be_cut(reply: Reply, max_tokens: int | None) -> bool:
    """Some servers do not say when they cut a reply off."""
    return reply.stop == "length" or (reply.usage is not None and reply.usage.output == max_tokens)
