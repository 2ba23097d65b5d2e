"""Each run's last score, so that a list of runs need not grade them all. One is used only while it still holds.

A score rests on the code, the run's prompts, their replies and problems, and the slow verdicts. Triggers count every
reply that any program removes or changes. While that count stands, replies are only added, so a run that lacked
none has no new one, and for other runs it is enough to count those that they lack.
"""

import functools
import hashlib
import json
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from apieval.store.database import Store
from apieval.types import Json

Part = Literal["figures", "readings"]


class State(NamedTuple):
    """What a run's score rests on. Take it before grading, so that what arrives meanwhile outdates the score."""

    run: str
    metrics: list[str]  # those that were planned
    basis: str
    gaps: str | None  # None if no request lacks its reply
    verdicts: str


@functools.cache
def _code() -> str:
    """The version number is not enough: it stays the same between releases."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*")):
        if path.suffix in (".py", ".toml"):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _basis(db: Store, run_id: str) -> str:
    row = db.execute("SELECT updated, (SELECT count FROM reply_edits) FROM runs WHERE id = ?", [run_id]).fetchone()
    return json.dumps([_code(), row])


def _gaps(db: Store, run_id: str) -> str | None:
    """It takes a look-up for each request."""
    lacking, problems = db.execute(
        """SELECT count(*), group_concat(position || ' ' || route || status) FROM trials LEFT JOIN problems USING (key)
        WHERE run = ? AND NOT EXISTS (SELECT 1 FROM replies WHERE replies.key = trials.key)""",
        [run_id],
    ).fetchone()
    return hashlib.sha256(json.dumps([lacking, problems]).encode()).hexdigest() if lacking else None


def _verdicts(db: Store) -> str:
    """A verdict that replaces another takes a new row number."""
    return str(db.execute("SELECT count(*), max(rowid) FROM verdicts").fetchone())


def state(db: Store, run_id: str) -> State:
    (metrics,) = db.execute("SELECT json_extract(spec, '$.metrics') FROM runs WHERE id = ?", [run_id]).fetchone()
    return State(run_id, json.loads(metrics), _basis(db, run_id), _gaps(db, run_id), _verdicts(db))


def save(db: Store, before: State, figures: Json, readings: Json, *, awaits_verdicts: bool) -> None:
    contents = [before.gaps, before.verdicts if awaits_verdicts else None]
    texts = (json.dumps(each, separators=(",", ":")) for each in (contents, figures, readings))
    with suppress(sqlite3.OperationalError):  # a full disk must not cost the user the result itself
        db.execute("REPLACE INTO scores VALUES (?, ?, ?, ?, ?)", [before.run, before.basis, *texts])


def load(db: Store, run_id: str, part: Part) -> Json | None:
    """None if there is no score, or if anything that it rested on may have changed."""
    query = f"SELECT contents, {part} FROM scores WHERE run = ? AND basis = ?"
    row = db.execute(query, [run_id, _basis(db, run_id)]).fetchone()
    if row is None:
        return None
    (gaps, verdicts), kept = map(json.loads, row)
    changed = (verdicts and verdicts != _verdicts(db)) or (gaps and gaps != _gaps(db, run_id))
    return None if changed else dict(kept)
