"""Fill the store through a provider's Batch API."""

import asyncio
import itertools
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar, cast

from apieval.errors import Fault, UsageError
from apieval.notes import Command, info
from apieval.providers import tokens
from apieval.providers.batch_client import BatchClient
from apieval.providers.clients import Client
from apieval.providers.faults import reason_for
from apieval.providers.formats.batches import Line, State
from apieval.sending.batch.orders import BatchEntry, Orders
from apieval.sending.batch.results import CANCELLED, BatchResults
from apieval.sending.budget import Hold
from apieval.sending.budget.ledger import Ledger
from apieval.sending.deadline import Deadline
from apieval.sending.endpoint import OpenEndpoint
from apieval.sending.retry.attempts import PASSING
from apieval.sending.retry.waiting import with_retries
from apieval.sending.tally import Stop, StopSending
from apieval.store import batches, replies, reservations
from apieval.store.batches import Batch
from apieval.types import Request

T = TypeVar("T")
CALL_SECONDS = 900  # enough to move a file of the largest size
FIRST_POLL = 1.0
LONGEST_POLL = 60.0
POLL_GROWTH = 1.2
CLAIM_POLL_SECONDS = 0.5
QUEUE_SHARE = 0.9  # of a queue whose size is stated, since tokens are only estimated
# A submission that was cut off may still be on its way into the provider's list. The longer it took, the
# longer we look. For an earlier command's we cannot tell, and look for longer unless it is old.
LOOK_SECONDS = 45.0
LOOK_PER_SECOND_TAKEN = 3
LOOK_SECONDS_FOR_ANOTHERS = 180.0
OLD_SECONDS = 2 * CALL_SECONDS


async def _in_time(call: Awaitable[T]) -> T:
    async with Deadline(CALL_SECONDS, CALL_SECONDS):
        return await call


class BatchSender:
    def __init__(self, ledger: Ledger, opened: OpenEndpoint, say: Callable[[str], None]) -> None:
        self._ledger = ledger
        self._db = ledger.db
        self._opened = opened
        self._say = say
        self._api = BatchClient(cast(Client, opened.client))  # a function has no batches
        self._orders = Orders(ledger, self._api.format)
        self._stop: Stop | None = None
        self._holds: dict[str, Hold] = {}  # this and the next two by batch
        self._look_until: dict[str, float] = {}
        self._not_it: defaultdict[str, set[str]] = defaultdict(set)
        self._not_before = 0.0  # for a server that has asked us to wait
        # Whoever holds this is submitting, so no other process does, or takes its batch for a lost one.
        self._claim = f"batches {ledger.config.endpoint} {ledger.config.model}"

    async def fill(self, *, submit: bool, wait: bool) -> Stop | None:
        """Collect the open batches that hold any of our requests, and submit the rest in waves."""
        try:
            return await self._fill(submit=submit, wait=wait)
        except StopSending as stopped:
            return stopped.stop
        except Fault as fault:
            return Stop.after(fault, "parameter" if fault.kind == "invalid" else fault.kind)
        finally:
            self._release()

    async def _fill(self, *, submit: bool, wait: bool) -> Stop | None:
        delay = FIRST_POLL
        while True:
            for batch in self._open():
                await self._collect_or_explain(batch)
            submitting = submit and not self._stop
            fits = not submitting or await self._submit()
            if not self._open():
                self._release()
                if not fits and await self._ledger.budget.settlement():
                    continue
                if not fits:
                    return self._ledger.budget.exhausted()
                if not (submitting and self._todo()):  # what is left, a live run is asking
                    return self._stop
            if not wait:
                held = batches.held_keys(self._db) & self._ledger.requests.keys()
                return self._stop or Stop("batch", f"{len(held):,} requests are in batches that have not ended")
            await asyncio.sleep(delay)
            delay = min(LONGEST_POLL, delay * POLL_GROWTH)

    def _release(self) -> None:
        """A batch that we did not collect still counts against the budget."""
        while self._holds:
            _, hold = self._holds.popitem()
            self._ledger.budget.settle(hold, hold.amount)

    def _open(self) -> list[Batch]:
        ours = self._ledger.requests.keys()
        return [batch for batch in batches.still_open(self._db) if not ours.isdisjoint(batch.keys)]

    def _todo(self) -> list[Request]:
        requests = self._ledger.requests
        skip = batches.held_keys(self._db) | replies.present(self._db, requests)
        return [request for key, request in requests.items() if key not in skip and self._opened.policy.is_to_send(key)]

    async def _call(self, call: Callable[[], Awaitable[T]], *, timed: bool = True) -> T:
        """For a call that is safe to repeat after any fault that it raises. An outage is waited out."""
        outage = self._opened.policy.outage

        async def attempt() -> T:
            await asyncio.sleep(self._not_before - time.monotonic())
            await self._opened.gate.turn()
            sent_at = time.monotonic()
            outage.in_flight += 1
            try:
                result = await (_in_time(call()) if timed else call())
            except Fault as fault:
                if fault.kind in PASSING:
                    if stop := outage.too_long_a_wait(fault):
                        raise StopSending(stop) from None
                    outage.failed(fault, time.monotonic())
                    self._not_before = time.monotonic() + (fault.retry_after or 0)
                    self._ledger.tally.retries += 1
                    self._ledger.tally.last_fault = str(fault)
                raise
            finally:
                outage.in_flight -= 1
                self._opened.gate.attempt_ended()
            outage.answered(sent_at, time.monotonic())
            return result

        return await with_retries(attempt)

    async def _submit(self) -> bool:
        """Submit what fits in the budget. False if something does not."""
        config = self._ledger.config
        while not self._db.claims.take(self._claim):  # noqa: ASYNC110 - another process holds it
            await asyncio.sleep(CLAIM_POLL_SECONDS)
        try:
            small_queue = batches.size_that_fits(self._db, config.endpoint, config.model)
            while not (small_queue and self._open()):
                todo = [request for request in self._todo() if self._db.claims.is_free(request.key)]
                if not todo:
                    break
                entries = self._orders.choose(todo, small_queue)
                if not entries:
                    return False
                if recorded := self._orders.record(entries):
                    await self._submit_one(*recorded)
            return True
        finally:
            self._db.claims.free(self._claim)

    async def _submit_one(self, batch: Batch, entries: Sequence[BatchEntry]) -> None:
        ledger = self._ledger
        self._holds[batch.id] = ledger.budget.hold(sum(ledger.worth(entry.most) for entry in entries))
        try:
            order = await self._call(partial(self._api.prepare, [entry.line for entry in entries], batch.id))
        except BaseException:
            self._close_unbought(batch, "not sent")
            raise
        began = time.time()
        try:
            remote = await self._buy(order)
        except (Fault, StopSending):
            self._close_unbought(batch, "not accepted")
            raise
        if remote:
            batches.confirm(self._db, batch.id, remote)
            self._say(f"Submitted batch {remote} with {len(entries):,} requests. It can take up to a day.")
        else:
            now = time.time()
            self._look_until[batch.id] = now + LOOK_SECONDS + LOOK_PER_SECOND_TAKEN * (now - began)
            self._say("The provider did not confirm a batch. Looking for it before submitting it again.")

    async def _buy(self, order: bytes) -> str | None:
        """None if the provider may have taken it: that is settled by looking, never by sending it again."""

        async def attempt() -> str | None:
            try:
                return await _in_time(self._api.submit(order))
            except Fault as fault:
                unsent = fault.kind == "passing" and fault.status is None
                if fault.kind in PASSING and fault.kind != "throttled" and not unsent:
                    return None
                raise

        return await self._call(attempt, timed=False)  # a time-out from outside would have it sent again

    async def _collect_or_explain(self, batch: Batch) -> None:
        try:
            await self._collect(batch)
        except Fault as fault:
            if fault.kind != "model":
                raise
            forget = Command(f"batches cancel {batch.remote or batch.id}", "--forget")
            raise UsageError(info("batch_unknown", batch=str(batch.remote), fault=str(fault)), forget) from None

    async def _collect(self, batch: Batch) -> None:
        if batch.id not in self._holds:  # another command submitted it, and this one pays for it
            self._holds[batch.id] = self._ledger.budget.hold(self._most(batch, batch.keys))
        if batch.remote is None and not self._db.claims.is_free(self._claim):
            return None
        remotes = [batch.remote] if batch.remote else await self._find(batch)
        for remote in remotes:
            state = await self._call(partial(self._api.state, remote))
            if not state.ended:
                continue
            lines = await self._call(partial(self._api.results, state))
            if batch.remote or {line.key for line in lines} <= set(batch.keys):
                return self._store(batch._replace(remote=remote), state, lines)
            self._not_it[batch.id].add(remote)
        if not remotes:
            self._stop_looking_in_time(batch)
        return None

    def _most(self, batch: Batch, keys: Sequence[str]) -> float:
        """The most that some of a batch's lines can cost. Those of another run are taken to be like ours."""
        ledger = self._ledger
        ours = {key: ledger.requests[key] for key in keys if key in ledger.requests}
        amounts = [ledger.worth(self._orders.most(request)) for request in ours.values()]
        if not amounts and keys:
            return self._most(batch, batch.keys) * len(keys) / len(batch.keys)
        return sum(amounts) * len(keys) / max(1, len(amounts))

    async def _find(self, batch: Batch) -> list[str]:
        found = await self._call(partial(self._api.candidates, batch.id, len(batch.keys), batch.created))
        known = self._not_it[batch.id] | batches.remotes(self._db, self._ledger.config.endpoint)
        return [remote for remote in found if remote not in known]

    def _stop_looking_in_time(self, batch: Batch) -> None:
        """It keeps its reservation, since it may yet turn up on the bill."""
        default = min(time.time() + LOOK_SECONDS_FOR_ANOTHERS, batch.created + OLD_SECONDS)
        if time.time() >= self._look_until.setdefault(batch.id, default) and batches.abandon(self._db, batch.id):
            hold = self._holds.pop(batch.id)
            self._ledger.settle_batch(hold, hold.amount)
            BatchResults(self._ledger, self._opened).never_confirmed(batch.keys)

    def _store(self, batch: Batch, state: State, lines: Sequence[Line]) -> None:
        """In one transaction, so that a crash leaves the batch either open or wholly collected."""
        assert batch.remote
        results = BatchResults(self._ledger, self._opened)
        too_large = state.queue_full and len(batch.keys) > 1
        words = f"{batches.QUEUE_HOLDS}{self._smaller(batch, state)}" if too_large else state.words
        with self._db.atomic():
            batches.confirm(self._db, batch.id, batch.remote)
            if batches.close(self._db, batch.id, words):
                unrun = state.error or state.cancelled  # so a line that is missing was never run
                listed = {line.key for line in lines}
                results.store([key for key in batch.keys if key in listed or not unrun], lines)
                reservations.leave_batch(self._db, batch.id, results.unknown)
        paid = results.paid + self._most(batch, list(results.unknown))
        self._ledger.settle_batch(self._holds.pop(batch.id), paid)
        if state.error and not too_large:
            reason = reason_for("parameter", state.error)
            self._stop = Stop("parameter", f"the batch failed: {state.error}", reason, state.error)
        elif state.cancelled:
            self._stop = CANCELLED
        self._say(f"Batch {batch.remote} {state.words}. {state.error}".strip())
        watchers = self._opened.recorder.announce()
        self._stop = self._stop or results.stop or watchers  # any other open batch is paid for, and is still collected

    def _smaller(self, batch: Batch, state: State) -> int:
        """How many requests to try next, after a batch that the provider's queue had no room for."""
        size = len(batch.keys) // 2
        if state.queue_tokens:
            sample = list(itertools.islice(self._ledger.requests.values(), len(batch.keys)))
            characters = sum(tokens.characters(request.prompt) for request in sample) / len(sample)
            each = characters * tokens.ratio(self._ledger.endpoint.rules) + tokens.overhead(sample[0].prompt)
            size = min(size, int(state.queue_tokens * QUEUE_SHARE / each))
        return max(1, size)

    def _close_unbought(self, batch: Batch, state: str) -> None:
        with self._db.atomic():
            batches.close(self._db, batch.id, state)
            reservations.leave_batch(self._db, batch.id, {})
        self._ledger.budget.settle(self._holds.pop(batch.id), 0)
