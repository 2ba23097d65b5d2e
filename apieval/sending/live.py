"""Keep requests going, until all are answered or the run must stop. Stopping waits for what is paid for."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from apieval.errors import Fault
from apieval.sending.asking import Asker
from apieval.sending.budget.ledger import Ledger
from apieval.sending.endpoint import OpenEndpoint
from apieval.sending.retry.backoff import MOST_PAID_ATTEMPTS, with_retries
from apieval.sending.retry.refusals import LONGEST_STREAK, Misses
from apieval.sending.tally import PAUSE, Stop, Stopped
from apieval.store import batches, replies
from apieval.types import Message, Request
from apieval.words import plural

MOST_WAITING = 16  # for their turn: enough to keep the pacer busy. More would only hold memory and claims
MOST_RESTING = 48  # between attempts, before they count as waiting. So a failing server is not sent ever more
CLAIM_POLL_SECONDS = 0.5
ANNOUNCE_SECONDS = 1.0  # a shorter wait for the replies in flight needs no explaining


class Sender:
    def __init__(self, ledger: Ledger, opened: OpenEndpoint, misses: Misses, say: Callable[[str], None]) -> None:
        self._ledger = ledger
        self._misses = misses
        self._say = say
        self._changed = asyncio.Event()
        self._asker = Asker(ledger, opened, misses, self._changed.set)
        self._stop: Stop | None = None
        self._error: Exception | None = None
        self._queue: deque[Request] = deque()
        self._tasks: set[asyncio.Task[None]] = set()
        self._resting = 0
        self._claimed: list[Request] = []  # another process is asking these
        self._has_waited = False
        self._failed: list[Request] = []
        self._warming: defaultdict[tuple[Message, ...], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._cold = set(ledger.marked)
        self._batch_changes = -1
        self._batched: set[str] = set()

    async def fill(self, requests: Sequence[Request]) -> Stop | None:
        """Being cancelled waits for the requests in flight. Only being cancelled again abandons them."""
        try:
            await self._run(requests)
        except asyncio.CancelledError:
            self._halt(Stop("interrupted", "interrupted"))
            await self._land("Ctrl-C again abandons them")
            raise
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            if not self._error:
                self._finish_misses(whole=False)
        if self._error:
            raise self._error
        return self._stop

    async def _run(self, requests: Sequence[Request]) -> None:
        with self._halting():
            await self._ask_all(requests)
            await self._ask_all(self._second_chances())
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=ANNOUNCE_SECONDS)
        await self._land("Ctrl-C twice abandons them")

    async def _land(self, way_out: str) -> None:
        is_pause = self._stop is not None and self._stop.cause == PAUSE
        if not is_pause and (flying := len(self._asker.flying)):
            self._say(f"Stopping. Waiting for {plural(flying, 'paid request')} to finish; {way_out}.")
        if self._tasks:
            await asyncio.wait(self._tasks)

    @contextmanager
    def _halting(self) -> Iterator[None]:
        try:
            yield
        except Stopped as stopped:
            self._halt(stopped.stop)
        except Exception as error:  # such as a full disk: buy nothing more that could not be kept
            self._error = self._error or error
            self._halt(Stop("error", str(error)))
        if self._misses.stop:
            self._halt(self._misses.stop)

    async def _ask_all(self, requests: Sequence[Request]) -> None:
        self._queue = deque(requests)
        while not self._stop and (self._queue or self._tasks or self._claimed):
            self._start_some()
            if self._tasks:
                self._changed.clear()
                await self._changed.wait()
            if not (self._queue or self._tasks or self._stop):
                self._finish_misses(whole=True)
            if self._claimed and not (self._queue or self._tasks or self._stop):
                await self._wait_for_claims()

    async def _wait_for_claims(self) -> None:
        if not self._has_waited:
            self._say(f"Waiting for {plural(len(self._claimed), 'request')} that another run is asking.")
        self._has_waited = True
        await asyncio.sleep(CLAIM_POLL_SECONDS)
        self._queue.extend(self._claimed)
        self._claimed.clear()

    def _second_chances(self) -> list[Request]:
        """Questions whose retries ran out get one more pass, at the end."""
        failed, self._failed = self._failed, []
        for request in failed:
            tries = self._misses.tries[request.key]
            tries.failures = tries.throttles = 0
            if self._asker.retries_helped:
                tries.most_paid = MOST_PAID_ATTEMPTS
        return [request for request in failed if not self._misses.tries[request.key].spent]

    def _start_some(self) -> None:
        claims = self._ledger.db.claims
        while self._queue and self._has_room():
            request = self._queue.popleft()
            if not claims.take(request.key):
                self._claimed.append(request)
            elif self._bought(request.key):
                claims.free(request.key)
            else:
                task = asyncio.create_task(self._ask(request))
                task.add_done_callback(partial(self._done, request))
                self._tasks.add(task)

    def _has_room(self) -> bool:
        flying = len(self._asker.flying)
        if flying and self._misses.in_a_row > max(LONGEST_STREAK, flying):
            return False  # what is in flight will show whether this is a streak
        return len(self._tasks) - flying - min(self._resting, MOST_RESTING) < MOST_WAITING

    def _bought(self, key: str) -> bool:
        """Whether it has a reply or is in a batch, even by another process's doing a moment ago."""
        answered, changes = replies.news(self._ledger.db, key)
        if changes != self._batch_changes:
            self._batch_changes = changes
            self._batched = batches.held_keys(self._ledger.db)
        return answered or key in self._batched

    async def _ask(self, request: Request) -> None:
        with self._halting():
            await self._ask_when_warm(request)

    async def _ask_when_warm(self, request: Request) -> None:
        """The provider's cache can be read only after one request has written it."""
        prefix = request.prompt.prefix
        if self._cold and prefix in self._cold:
            async with self._warming[prefix]:
                if prefix in self._cold:
                    await self._ask_with_retries(request)
                    self._cold.discard(prefix)
                    return
        await self._ask_with_retries(request)

    async def _ask_with_retries(self, request: Request) -> None:
        async def attempt() -> None:
            try:
                await self._asker.attempt(request)
            except Fault as fault:
                self._ledger.tally.last_fault = str(fault)
                raise

        def spent() -> bool:
            return self._stop is not None or self._misses.tries[request.key].spent

        try:
            await with_retries(attempt, spent=spent, sleep=self._rest)
        except Fault as fault:
            if self._misses.tries[request.key].spent:
                self._ledger.fail(request.key, str(fault))
                self._failed.append(request)

    async def _rest(self, seconds: float) -> None:
        self._ledger.tally.retries += 1
        self._resting += 1
        self._changed.set()
        try:
            await asyncio.sleep(seconds)
        finally:
            self._resting -= 1

    def _done(self, request: Request, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        self._ledger.db.claims.free(request.key)
        self._requeue()
        self._changed.set()

    def _requeue(self) -> None:
        """At the front, so that other questions come after them to tell whether the fault is their own."""
        self._queue.extendleft(self._ledger.requests[key] for key in self._misses.again)
        self._misses.again.clear()

    def _finish_misses(self, *, whole: bool) -> None:
        with self._halting():
            self._misses.finish(whole=whole)
            self._requeue()
            self._ledger.announce()

    def _halt(self, stop: Stop) -> None:
        """Send nothing more."""
        if self._stop is None or self._stop.cause == PAUSE:
            self._stop = stop
        for task in self._tasks - self._asker.flying - {asyncio.current_task()}:
            task.cancel()
        self._changed.set()
