"""One model's endpoint and, if we start one, server: opened only when something must be sent."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack

from apieval.errors import Fault
from apieval.providers.clients import connect
from apieval.providers.targets import Endpoint, read_key
from apieval.sending.batch.sender import Batcher
from apieval.sending.budget import Budget
from apieval.sending.budget.bounds import CostBounds
from apieval.sending.budget.ledger import Ledger
from apieval.sending.endpoint import OpenEndpoint
from apieval.sending.live import Sender
from apieval.sending.ratelimit.limiter import RateLimiter
from apieval.sending.retry.outages import Health
from apieval.sending.retry.refusals import Misses
from apieval.sending.retry.streaming import Transport
from apieval.sending.retry.trails import Trail
from apieval.sending.tally import PAUSE, Stop, Tally
from apieval.settings import Settings
from apieval.store import batches, replies
from apieval.store.database import Store
from apieval.types import ModelConfig, Request

FALLBACK_PATIENCE = 15.0  # seconds; with another server at hand there is no reason to wait long
SERIAL_CONCURRENCY = 2  # for an engine that answers one request at a time
EMPTY_ATTEMPTS = 3  # each is paid for
EMPTY_ATTEMPTS_IN_BATCHES = 2  # and each can take a day
RUNS_OWN = ("batch", "cap", "setup", PAUSE)  # stops that say nothing of the endpoint


class Connection(AsyncExitStack):
    def __init__(
        self,
        db: Store,
        endpoint: Endpoint,
        settings: Settings,
        budget: Budget,
        say: Callable[[str], None],
        account: Trail,
    ) -> None:
        super().__init__()
        self._db = db
        self._endpoint = endpoint
        self._settings = settings
        self._budget = budget
        self._say = say
        self._bounds = CostBounds(endpoint)
        self._opened: OpenEndpoint | None = None
        self._trails = (Trail(), account)  # a filter may be of one model, or of all that share an API key
        self._opening = asyncio.Lock()
        self.stop: Stop | None = None  # once it has stopped, later runs of this command do not try again

    async def fill(self, requests: Sequence[Request], tally: Tally, *, proven: bool, more_to_come: bool) -> Stop | None:
        """`proven`: this endpoint has answered this run before, so its settings are not at fault."""
        if self.stop:
            return self.stop
        try:
            async with self._opening:
                self._opened = self._opened or await self._open(requests[0].config)
        except Fault as fault:
            self.stop = Stop(fault.kind if fault.kind in ("key", "certificate") else "down", str(fault))
            return self.stop
        ledger = Ledger(self._db, self._endpoint, self._budget, self._bounds, tally, requests)
        ledger.more_to_come = more_to_come
        stop = await self._fill(ledger, self._opened, proven)
        if stop and stop.cause == PAUSE:
            tally.deferred |= ledger.requests.keys() - ledger.given_up - replies.present(self._db, ledger.requests)
        for trail in self._trails:
            trail.follow(ledger, trusted=self._settings.retry_rejected)
        if stop and stop.cause not in RUNS_OWN:
            self.stop = stop
        return stop

    async def _fill(self, ledger: Ledger, opened: OpenEndpoint, proven: bool) -> Stop | None:
        settings = self._settings
        # A question that is asked again after its refusal was settled, as for a judge, may well be refused again.
        problems = replies.problems(self._db).items()
        trusted = {key for key, (status, _) in problems if settings.retry_rejected or status != "failed"}
        batching = settings.batch and not self._endpoint.fallback
        stop = None
        if batching or not batches.held_keys(self._db).isdisjoint(ledger.requests):
            wait = batching and not settings.no_wait
            attempts = EMPTY_ATTEMPTS_IN_BATCHES if wait else 1  # only a command that waits sees a second one
            misses = Misses(ledger, accepted=proven, trusted=trusted, empty_attempts=attempts)
            batcher = Batcher(ledger, opened, misses, self._say)
            stop = await batcher.fill(submit=batching, wait=wait)
        if batching or (stop and stop.cause != "batch"):
            return stop
        misses = Misses(ledger, accepted=proven, trusted=trusted, empty_attempts=EMPTY_ATTEMPTS)
        stop = await Sender(ledger, opened, misses, self._say).fill(list(ledger.requests.values())) or stop
        if opened.limiter.stated:
            replies.set_limits(self._db, ledger.config, opened.limiter.stated)
        return stop

    async def _open(self, config: ModelConfig) -> OpenEndpoint:
        endpoint, settings = self._endpoint, self._settings
        key, url = read_key(endpoint.key_env), endpoint.base_url
        server = None
        if endpoint.backend or config.method != "generate":
            from apieval.sending import local

            if endpoint.backend:
                serving = local.serve(endpoint.backend, config, key=key, say=self._say, headers=endpoint.headers)
                server = await self.enter_async_context(serving)
                url = server.base_url
            else:
                await local.probe(url, config, key, endpoint.headers)
        client = connect(endpoint, config, url, key)
        self.push_async_callback(client.aclose)
        falls_back = bool(settings.fallback or settings.fallback_url) and not endpoint.fallback
        patience = min(settings.patience, FALLBACK_PATIENCE) if falls_back else settings.patience
        transport = Transport(
            stream=settings.stream, timeout=settings.timeout, local=endpoint.preset.local, falls_back=falls_back
        )
        return OpenEndpoint(client, server, self._limiter(), Health(endpoint.model, patience, self._say), transport)

    def _limiter(self) -> RateLimiter:
        endpoint, settings = self._endpoint, self._settings
        concurrency = settings.concurrency
        if not concurrency and endpoint.backend and endpoint.backend.engine == "transformers":
            concurrency = SERIAL_CONCURRENCY
        if endpoint.fallback:  # the rates that were given are the hosted endpoint's
            return RateLimiter(endpoint.preset.counts, concurrency, None, None)
        return RateLimiter(endpoint.preset.counts, concurrency, settings.rpm, settings.tpm)
