"""The most that attempts may have cost, for those whose real cost is not known.

A row is written before its request is sent, and removed once the cost is known. So whatever ends a
process, the store still bounds the bill.
"""

import random
import time
from collections.abc import Iterable, Mapping
from typing import Literal

from apieval.store.database import Store, storable
from apieval.store.replies import Charge
from apieval.types import ModelConfig

Outcome = Literal["sent", "lost", "unmetered"]
_ids = random.SystemRandom()  # stores are merged, so ids must differ between them


def add(db: Store, key: str, config: ModelConfig, most: Charge, batch_id: str | None = None) -> int:
    id = _ids.getrandbits(63)
    row = [id, key, config.provider, storable(config.model), int(time.time()), *most, "sent", batch_id]
    db.execute("INSERT INTO reservations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    return id


def remove(db: Store, id: int) -> None:
    db.execute("DELETE FROM reservations WHERE id = ?", [id])


def mark(db: Store, id: int, outcome: Outcome) -> None:
    db.execute("UPDATE reservations SET outcome = ? WHERE id = ?", [outcome, id])


def enlarge(db: Store, changes: Iterable[tuple[int, Charge]]) -> None:
    rows = [(most.input_tokens, most.output_tokens, most.cost, id) for id, most in changes]
    with db.atomic():
        db.executemany("UPDATE reservations SET input_tokens = ?, output_tokens = ?, cost = ? WHERE id = ?", rows)


def leave_batch(db: Store, batch_id: str, unknown: Mapping[str, Outcome]) -> None:
    """Remove a collected batch's rows, but for those keys whose cost is still unknown."""
    if unknown:
        rows = db.execute("SELECT id, key FROM reservations WHERE batch_id = ?", [batch_id]).fetchall()
        kept = [(unknown[key], id) for id, key in rows if key in unknown]
        db.executemany("UPDATE reservations SET outcome = ?, batch_id = NULL WHERE id = ?", kept)
    db.execute("DELETE FROM reservations WHERE batch_id = ?", [batch_id])
