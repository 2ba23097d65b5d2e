"""Send a command's requests to one endpoint. Its client, and any server that we start, open only when needed."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from contextlib import AsyncExitStack

from apieval.errors import Fault
from apieval.providers.clients import connect
from apieval.providers.function_client import FunctionClient
from apieval.providers.targets import Endpoint, read_key
from apieval.sending import local
from apieval.sending.batch.sender import BatchSender
from apieval.sending.budget import Budget
from apieval.sending.budget.bounds import CostBounds
from apieval.sending.budget.ledger import Ledger
from apieval.sending.endpoint import OpenEndpoint
from apieval.sending.live.sender import LiveSender
from apieval.sending.ratelimit.limiter import RateLimiter
from apieval.sending.recorder import Recorder, first_stop
from apieval.sending.retry.attempts import Action
from apieval.sending.retry.policy import FailurePolicy
from apieval.sending.retry.refusals import Streak
from apieval.sending.retry.streaming import StreamingPolicy
from apieval.sending.retry.waiting import OutageGate
from apieval.sending.tally import PAUSE, Stop, Tally
from apieval.store import batches, replies
from apieval.store.database import Store
from apieval.types import ModelConfig, Request

FALLBACK_PATIENCE = 15.0  # seconds; with another server at hand there is no reason to wait long
SERIAL_CONCURRENCY = 2  # for an engine that answers one request at a time
RUNS_OWN = ("batch", "cap", "setup", PAUSE)  # stops that say nothing of the endpoint


class Connection(AsyncExitStack):
    """Leaving it closes the client and the server. It can be entered again, and remembers what it had learnt."""

    def __init__(
        self, db: Store, endpoint: Endpoint, budget: Budget, say: Callable[[str], None], account: Streak
    ) -> None:
        super().__init__()
        self._db = db
        self._endpoint = endpoint
        self._settings = settings = endpoint.spec.sending
        self._budget = budget
        self._say = say
        self._bounds = CostBounds(endpoint)
        self._batching = endpoint.batches
        self._waits = self._batching and not settings.no_wait
        self._falls_back = endpoint.spec.falls_back and not endpoint.fallback
        streaming = StreamingPolicy(
            stream=settings.stream, timeout=settings.timeout, local=endpoint.preset.local, falls_back=self._falls_back
        )
        patience = min(settings.patience, FALLBACK_PATIENCE) if self._falls_back else settings.patience
        self.policy = FailurePolicy(
            streaming, account, patience=patience, is_free=endpoint.is_free, waits_for_batches=self._waits
        )
        self._recorder = Recorder(db)
        self._opened: OpenEndpoint | None = None
        self._opening = asyncio.Lock()
        self.stop: Stop | None = None  # once it has stopped, later runs of this command do not try again

    async def fill(self, requests: Sequence[Request], tally: Tally, *, proven: bool) -> Stop | None:
        """`proven`: this endpoint answered this run in an earlier command, so its settings are not at fault."""
        ledger = Ledger(self._db, self._endpoint, self._budget, self._bounds, tally, requests)
        # A question that is asked again after its refusal was kept, as for a judge, may well be refused again.
        problems = replies.problems(self._db).items()
        trusted = {key for key, (status, _) in problems if self._settings.retry_rejected or status != "failed"}
        self.policy.expect(ledger.requests.keys(), tally, proven=proven, trusted=trusted)
        self.policy.errors.failed_before = {key for key, _ in problems}
        if self.stop:
            return self.stop
        try:
            async with self._opening:
                self._opened = self._opened or await self._open(ledger.config)
        except Fault as fault:
            self.stop = Stop.after(fault, fault.kind if fault.kind in ("key", "certificate") else "down")
            return self.stop
        stop = await self._send(ledger, self._opened)
        if stop and stop.cause == PAUSE:
            self.policy.hand_back(ledger.requests)
        if stop and stop.cause not in RUNS_OWN:
            self.stop = stop
        return stop

    def finish(self, keys: Collection[str]) -> Stop | None:
        """Decide these held requests, since the command has nothing else to ask."""
        return self._record(self.policy.finish(keys))

    def keep_paid(self) -> None:
        """Store the held refusals that were paid for, unless they are in a streak."""
        self._record(self.policy.review(whole=False))

    def _record(self, actions: Sequence[Action]) -> Stop | None:
        self._recorder.carry_out(actions)
        self._recorder.announce()  # nothing is being sent, so there is nothing for a watcher to pause
        return first_stop(actions)

    async def _send(self, ledger: Ledger, opened: OpenEndpoint) -> Stop | None:
        """An open batch that holds any of the requests is collected, also by a live run."""
        stop = None
        if self._batching or not batches.held_keys(self._db).isdisjoint(ledger.requests):
            stop = await BatchSender(ledger, opened, self._say).fill(submit=self._batching, wait=self._waits)
        if self._batching or (stop and stop.cause != "batch"):
            return stop
        stop = await LiveSender(ledger, opened, self._say).fill() or stop
        if opened.limiter.stated:
            replies.set_limits(self._db, ledger.config, opened.limiter.stated)
        return stop

    async def _open(self, config: ModelConfig) -> OpenEndpoint:
        endpoint = self._endpoint
        key, url = read_key(endpoint.key_env, config.role), endpoint.base_url
        self.callback(self._close)
        gate = OutageGate(self.policy.outage, endpoint.model, self._say)
        if endpoint.function:
            caller = FunctionClient(endpoint.function, endpoint.rules, self._say)
            return OpenEndpoint(caller, None, self._limiter(caller.concurrency), gate, self.policy, self._recorder)
        server = None
        if endpoint.backend:
            serving = local.serve(endpoint.backend, config, key=key, say=self._say, headers=endpoint.headers)
            server = await self.enter_async_context(serving)
            url = server.base_url
        elif config.method != "generate":
            await local.probe(url, config, key, endpoint.headers)
        client = connect(endpoint, config, url, key)
        self.push_async_callback(client.aclose)
        return OpenEndpoint(client, server, self._limiter(), gate, self.policy, self._recorder)

    def _close(self) -> None:
        self._opened = None
        if not self._falls_back:
            self.stop = None  # a server that is started anew gets a new chance
        self.keep_paid()

    def _limiter(self, usual_concurrency: int | None = None) -> RateLimiter:
        endpoint, settings = self._endpoint, self._settings
        concurrency = settings.concurrency or usual_concurrency
        if not concurrency and endpoint.backend and endpoint.backend.engine == "transformers":
            concurrency = SERIAL_CONCURRENCY
        if endpoint.fallback:  # the rates that were given are the hosted endpoint's
            return RateLimiter(endpoint.preset.counts, concurrency, None, None)
        return RateLimiter(endpoint.preset.counts, concurrency, settings.rpm, settings.tpm)
