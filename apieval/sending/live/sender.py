"""Keep requests going, until all are answered or the run must stop. Stopping waits for what is paid for."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from functools import partial

from apieval.sending.budget.ledger import Ledger
from apieval.sending.endpoint import OpenEndpoint
from apieval.sending.live.asking import Asker
from apieval.sending.retry.attempts import Action, Retry
from apieval.sending.retry.waiting import with_retries
from apieval.sending.tally import PAUSE, Stop, StopSending
from apieval.store import batches, replies
from apieval.types import Message, Request
from apieval.words import plural

MOST_WAITING = 16  # for their turn: enough to keep the rate limiter busy. More would only hold memory and claims
MOST_RESTING = 48  # between attempts, before they count as waiting. So a failing server is not sent ever more
CLAIM_POLL_SECONDS = 0.5
ANNOUNCE_SECONDS = 1.0  # a shorter wait for the replies in flight needs no explaining


class LiveSender:
    def __init__(self, ledger: Ledger, opened: OpenEndpoint, say: Callable[[str], None]) -> None:
        self._ledger = ledger
        self._policy = opened.policy
        self._recorder = opened.recorder
        self._limiter = opened.limiter
        self._say = say
        self._changed = asyncio.Event()
        self._asker = Asker(ledger, opened, self._changed.set)
        self._stop: Stop | None = None
        self._error: Exception | None = None
        self._queue = deque(ledger.requests.values())
        self._tasks: set[asyncio.Task[None]] = set()
        self._resting = 0
        self._claimed: list[Request] = []  # another process or run is asking these
        self._has_waited = False
        self._warming: defaultdict[tuple[Message, ...], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._cold = set(ledger.marked)
        self._batch_changes = -1
        self._batched: set[str] = set()

    async def fill(self) -> Stop | None:
        """Being cancelled waits for the requests in flight. Only being cancelled again abandons them."""
        try:
            await self._run()
        except asyncio.CancelledError:
            self._halt(Stop("interrupted", "interrupted"))
            await self._await_replies("Ctrl-C again abandons them")
            raise
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            if self._stop and self._stop.cause != PAUSE and not self._error:
                self._review(whole=False)
        if self._error:
            raise self._error
        return self._stop

    async def _run(self) -> None:
        try:
            await self._ask_all()
        except Exception as error:
            self._fail(error)
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=ANNOUNCE_SECONDS)
        await self._await_replies("Ctrl-C twice abandons them")

    async def _await_replies(self, way_out: str) -> None:
        is_pause = self._stop is not None and self._stop.cause == PAUSE
        if not is_pause and (in_flight := len(self._asker.in_flight)):
            self._say(f"Stopping. Waiting for {plural(in_flight, 'paid request')} to finish; {way_out}.")
        if self._tasks:
            await asyncio.wait(self._tasks)

    async def _ask_all(self) -> None:
        while not self._stop and (self._queue or self._tasks or self._claimed):
            self._start_some()
            if self._tasks:
                self._changed.clear()
                await self._changed.wait()
            if not (self._queue or self._tasks or self._stop):
                self._review(whole=True)
            if self._claimed and not (self._queue or self._tasks or self._stop):
                await self._wait_for_claims()

    async def _wait_for_claims(self) -> None:
        if not self._has_waited:
            self._say(f"Waiting for {plural(len(self._claimed), 'request')} that another run is asking.")
        self._has_waited = True
        await asyncio.sleep(CLAIM_POLL_SECONDS)
        self._queue.extend(self._claimed)
        self._claimed.clear()

    def _start_some(self) -> None:
        claims, room = self._ledger.db.claims, self._room()
        while self._queue and room > 0:
            request = self._queue.popleft()
            if not claims.take(request.key):
                self._claimed.append(request)
            elif not self._policy.is_to_send(request.key) or self._bought(request.key):
                claims.free(request.key)
            else:
                task = asyncio.create_task(self._ask(request))
                task.add_done_callback(partial(self._done, request))
                self._tasks.add(task)
                room -= 1

    def _room(self) -> int:
        """How many more requests to start now.

        Only one is started that must wait for a reply to come back. More would queue, and then leave one for each turn
        of the event loop, which takes far more CPU than leaving together.
        """
        in_flight = len(self._asker.in_flight)
        if in_flight and self._policy.awaits_streak():
            return 0
        waiting = len(self._tasks) - in_flight - min(self._resting, MOST_RESTING)
        return min(MOST_WAITING, self._limiter.room + 1) - waiting

    def _bought(self, key: str) -> bool:
        """Whether it has a reply or is in a batch, even by another process's doing a moment ago."""
        answered, changes = replies.news(self._ledger.db, key)
        if changes != self._batch_changes:
            self._batch_changes = changes
            self._batched = batches.held_keys(self._ledger.db)
        return answered or key in self._batched

    async def _ask(self, request: Request) -> None:
        ask = partial(with_retries, partial(self._attempt, request), self._rest)
        prefix = request.prompt.prefix
        try:
            # The provider's cache of a prefix can be read only after one request has written it.
            if self._cold and prefix in self._cold:
                async with self._warming[prefix]:
                    if prefix in self._cold:
                        await ask()
                        self._cold.discard(prefix)
                        return
            await ask()
        except Exception as error:
            self._fail(error)

    async def _attempt(self, request: Request) -> None:
        """Raises the fault after which the request is to wait and go again."""
        retry = self._follow(await self._asker.attempt(request))
        if retry and retry.fault and not self._stop:
            raise retry.fault

    async def _rest(self, seconds: float) -> None:
        self._resting += 1
        self._changed.set()
        try:
            await asyncio.sleep(seconds)
        finally:
            self._resting -= 1

    def _follow(self, actions: Sequence[Action]) -> Retry | None:
        """Carry out what is left of the actions after the store's part. Gives the Retry that needs a wait, if any.

        A Retry for a request of an earlier step or another run is left to its run, which finds it due.
        """
        waiting = None
        for action in (*actions, self._recorder.announce()):
            if isinstance(action, Stop):
                self._halt(action)
            elif isinstance(action, Retry) and action.wait:
                waiting = action
            elif isinstance(action, Retry) and (request := self._ledger.requests.get(action.attempt.key)):
                self._queue.appendleft(request)  # so that others come after it, to show whether the fault is its own
        return waiting

    def _review(self, *, whole: bool) -> None:
        actions = self._policy.review(whole=whole)
        self._recorder.carry_out(actions)
        self._follow(actions)

    def _done(self, request: Request, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        self._ledger.db.claims.free(request.key)
        self._changed.set()

    def _fail(self, error: Exception) -> None:
        if isinstance(error, StopSending):
            self._halt(error.stop)
        else:  # such as a full disk: buy nothing more that could not be kept
            self._error = self._error or error
            self._halt(Stop("error", str(error)))

    def _halt(self, stop: Stop) -> None:
        """Send nothing more."""
        if self._stop is None or self._stop.cause == PAUSE:
            self._stop = stop
        for task in self._tasks - self._asker.in_flight - {asyncio.current_task()}:
            task.cancel()
        self._changed.set()
