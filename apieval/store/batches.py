"""Batches, recorded before they are bought. While one is open, nothing else buys its requests."""

from typing import NamedTuple

from apieval.store.database import Store


class Batch(NamedTuple):
    id: str
    remote: str | None  # the provider's id, once it has confirmed the submission
    provider: str
    model: str
    base_url: str
    key_env: str
    created: float
    keys: list[str]


def add(db: Store, batch: Batch) -> None:
    db.execute("INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?, ?, 'open', ?)", [*batch[:-1], " ".join(batch.keys)])


def confirm(db: Store, id: str, remote: str) -> None:
    db.execute("UPDATE batches SET remote = ? WHERE id = ?", [remote, id])


def close(db: Store, id: str, state: str) -> bool:
    """False if another process has closed it already."""
    return bool(
        db.execute("UPDATE batches SET state = ?, keys = '' WHERE id = ? AND state = 'open'", [state, id]).rowcount
    )


def still_open(db: Store) -> list[Batch]:
    rows = db.execute(f"SELECT {', '.join(Batch._fields)} FROM batches WHERE state = 'open' ORDER BY created")
    return [Batch._make([*row[:-1], row[-1].split()]) for row in rows]


def held_keys(db: Store) -> set[str]:
    return {key for batch in still_open(db) for key in batch.keys}


def remotes(db: Store) -> set[str]:
    return {remote for (remote,) in db.execute("SELECT remote FROM batches WHERE remote IS NOT NULL")}
