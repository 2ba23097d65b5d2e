"""What came back, by cache key: replies, other attempts that may be on the bill, and rejections."""

import json
import secrets
import time
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from apieval.store.database import Store, storable
from apieval.types import Route

Problem = Literal["refused", "rejected", "failed"]


class Charge(NamedTuple):
    """None is unknown. A cost with no currency is a local model's, and 0."""

    batch: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    currency: str | None = None


def add(db: Store, key: str, route: Route, charge: Charge, body: str) -> None:
    row = [key, route.provider, storable(route.model), int(time.time()), *charge, body]
    if not db.execute("INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row).rowcount:
        add_attempt(db, key, route, charge, "duplicate")


def add_attempt(db: Store, key: str, route: Route, charge: Charge, outcome: str) -> None:
    row = [secrets.token_hex(8), key, route.provider, storable(route.model), int(time.time()), *charge, outcome]
    db.execute("INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)


def add_problem(db: Store, key: str, route: Route, status: Problem, message: str) -> None:
    row = [key, storable(route.model), status, storable(message)]
    db.execute("INSERT OR REPLACE INTO problems VALUES (?, ?, ?, ?)", row)


def has(db: Store, key: str) -> bool:
    return db.execute("SELECT 1 FROM replies WHERE key = ?", [key]).fetchone() is not None


def present(db: Store, keys: Iterable[str]) -> set[str]:
    rows = db.execute("SELECT key FROM replies WHERE key IN (SELECT value FROM json_each(?))", [json.dumps([*keys])])
    return {key for (key,) in rows}


def get(db: Store, keys: Iterable[str]) -> dict[str, tuple[str, Charge]]:
    """The body and charge of each key that has a reply."""
    rows = db.execute(
        "SELECT replies.key, body, batch, input_tokens, output_tokens, cost, currency "
        "FROM json_each(?) CROSS JOIN replies ON replies.key = value",
        [json.dumps([*keys])],
    )
    return {row[0]: (row[1], Charge._make(row[2:])) for row in rows}


def problems(db: Store) -> dict[str, tuple[Problem, str]]:
    return {key: (status, message) for key, status, message in db.execute("SELECT key, status, message FROM problems")}


def reopen(db: Store, keys: Iterable[str]) -> None:
    """Forget why these have no reply, so that they are asked again."""
    with db.atomic():
        db.executemany("DELETE FROM problems WHERE key = ?", ([key] for key in keys))


def attempts(db: Store) -> dict[str, list[Charge]]:
    found: dict[str, list[Charge]] = {}
    for key, *charge in db.execute("SELECT key, batch, input_tokens, output_tokens, cost, currency FROM attempts"):
        found.setdefault(key, []).append(Charge(*charge))
    return found


def set_costs(db: Store, costs: Mapping[str, float], currency: str | None) -> None:
    with db.atomic():
        rows = ([cost, currency, key] for key, cost in costs.items())
        db.executemany("UPDATE replies SET cost = ?, currency = ? WHERE key = ? AND cost IS NULL", rows)


def verdicts(db: Store) -> dict[str, bool]:
    return {digest: bool(passed) for digest, passed in db.execute("SELECT digest, passed FROM verdicts")}


def add_verdict(db: Store, digest: str, passed: bool, detail: str) -> None:
    db.execute("INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?)", [digest, passed, storable(detail)])


def limits(db: Store, route: Route) -> dict[str, float]:
    """The per-minute limits that the provider last stated."""
    where = [storable(route.endpoint), storable(route.model)]
    row = db.execute("SELECT per_minute FROM limits WHERE endpoint = ? AND model = ?", where).fetchone()
    return dict(json.loads(row[0])) if row else {}


def set_limits(db: Store, route: Route, per_minute: Mapping[str, float]) -> None:
    row = [storable(route.endpoint), storable(route.model), json.dumps(per_minute)]
    db.execute("INSERT OR REPLACE INTO limits VALUES (?, ?, ?)", row)
