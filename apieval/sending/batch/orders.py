"""Choose what goes into a batch, and record it before it is bought."""

import secrets
import time
from collections.abc import Sequence
from typing import NamedTuple

from apieval.providers.formats.batches import BatchFormat
from apieval.sending.budget.ledger import Ledger
from apieval.store import batches, replies, reservations
from apieval.store.batches import Batch
from apieval.store.replies import Charge
from apieval.types import Request

LEAST_WAVE = 0.01  # of the budget. Each wave can take a day, so less than this is not worth another


class BatchEntry(NamedTuple):
    request: Request
    line: bytes
    most: Charge


class Orders:
    def __init__(self, ledger: Ledger, batch_format: BatchFormat) -> None:
        self._ledger = ledger
        self._format = batch_format

    def most(self, request: Request) -> Charge:
        """Counting takes time, and is worth it only under --max-cost."""
        bounds = self._ledger.bounds
        return bounds.most_in_batch(request) if self._ledger.budget.limited else bounds.most(request, batch=True)

    def choose(self, todo: Sequence[Request], most: int | None) -> list[BatchEntry]:
        """As many as fit in one batch and in the budget. `most` is for a provider whose queue is small."""
        ledger, budget = self._ledger, self._ledger.budget
        entries: list[BatchEntry] = []
        size = 0
        amount = 0.0
        for request in todo[: most or self._format.max_requests]:
            entry = BatchEntry(request, self._format.line(request.key, ledger.body(request)), self.most(request))
            size += len(entry.line) + 1
            amount += ledger.worth(entry.most)
            if (amount and amount > budget.room) or (entries and size > self._format.max_bytes):
                break
            entries.append(entry)
        if len(entries) < len(todo) and budget.room < budget.cap * LEAST_WAVE:
            return []
        return entries

    def record(self, entries: Sequence[BatchEntry]) -> tuple[Batch, list[BatchEntry]] | None:
        """Record those that no live run is asking. None if that leaves nothing.

        A live run claims a request and then looks for a batch, and this records a batch and then looks for
        claims. So at least one of the two sees the other.
        """
        db = self._ledger.db
        batch = self._new(entries)
        batches.add(db, batch)
        taken = {key for key in batch.keys if not db.claims.is_free(key)}
        taken |= replies.present(db, batch.keys)
        free = [entry for entry in entries if entry.request.key not in taken]
        with db.atomic():
            if taken:
                batches.close(db, batch.id, "not sent")
                if not free:
                    return None
                batch = self._new(free)
                batches.add(db, batch)
            for request, _, most in free:
                reservations.add(db, request.key, request.config, most, batch.id)
        return batch, free

    def _new(self, entries: Sequence[BatchEntry]) -> Batch:
        endpoint = self._ledger.endpoint
        keys = [entry.request.key for entry in entries]
        where = (endpoint.preset.name, endpoint.model, self._ledger.config.endpoint, endpoint.key_env)
        return Batch(secrets.token_hex(8), None, *where, time.time(), keys)
