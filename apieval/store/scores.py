"""Each run's last headline score, so that a list of runs need not grade them all."""

import functools
import hashlib
import json
import sqlite3
from contextlib import suppress
from pathlib import Path

from apieval.store.database import Store
from apieval.types import Json


@functools.cache
def _code() -> str:
    """The version number is not enough: it stays the same between releases."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*")):
        if path.suffix in (".py", ".toml"):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def stamp(db: Store, run_id: str, *, checked: bool) -> str:
    """Changes with anything that a score rests on. Take it before grading, so that what arrives meanwhile counts.

    `checked`: the score also rests on slow checks. Triggers count every reply that any program removes or changes.
    """
    row = db.execute(
        """SELECT (SELECT updated FROM runs WHERE id = :run), (SELECT count FROM reply_edits),
            (SELECT max(rowid) FROM verdicts WHERE :checked), (SELECT count(*) FROM corrections),
            count(*), group_concat(position || ' ' || route || status)
        FROM trials LEFT JOIN problems USING (key)
        WHERE run = :run AND NOT EXISTS (SELECT 1 FROM replies WHERE replies.key = trials.key)""",
        {"run": run_id, "checked": checked},
    ).fetchone()
    return hashlib.sha256(json.dumps([_code(), row]).encode()).hexdigest()


def save(db: Store, run_id: str, stamped: str, figures: Json) -> None:
    with suppress(sqlite3.OperationalError):  # a full disk must not cost the user the result itself
        db.execute("REPLACE INTO scores VALUES (?, ?, ?)", [run_id, stamped, json.dumps(figures)])


def load(db: Store, run_id: str, stamped: str) -> Json | None:
    row = db.execute("SELECT figures FROM scores WHERE run = ? AND stamp = ?", [run_id, stamped]).fetchone()
    return dict(json.loads(row[0])) if row else None
