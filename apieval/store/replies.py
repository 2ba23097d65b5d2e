"""What came back, by cache key: replies, other attempts that may be on the bill, and rejections."""

import json
import secrets
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple

from apieval.jsontext import parse_all
from apieval.store.database import Store, storable
from apieval.types import Json, Route

Problem = Literal["refused", "rejected", "failed"]


class Charge(NamedTuple):
    """None is unknown. A cost with no currency is a local model's, and 0."""

    batch: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    currency: str | None = None


class Bill(NamedTuple):
    input_tokens: int
    output_tokens: int
    cost: float | None
    currency: str | None
    unconfirmed: int  # attempts that got no whole reply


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


def news(db: Store, key: str) -> tuple[bool, int]:
    """What another process may have done meanwhile: whether the key has a reply, and the number of batches."""
    query = "SELECT EXISTS (SELECT 1 FROM replies WHERE key = ?), (SELECT count(*) FROM batches)"
    answered, batches = db.execute(query, [key]).fetchone()
    return bool(answered), batches


def present(db: Store, keys: Iterable[str]) -> set[str]:
    rows = db.execute("SELECT key FROM replies WHERE key IN (SELECT value FROM json_each(?))", [json.dumps([*keys])])
    return {key for (key,) in rows}


def bodies(db: Store, keys: Iterable[str]) -> dict[str, Json]:
    query = "SELECT replies.key, body FROM json_each(?) CROSS JOIN replies ON replies.key = value"
    found = dict(db.execute(query, [json.dumps([*keys])]))
    return dict(zip(found, parse_all(found.values()), strict=True))


def problems(db: Store) -> dict[str, tuple[Problem, str]]:
    return {key: (status, message) for key, status, message in db.execute("SELECT key, status, message FROM problems")}


def reopen(db: Store, keys: Iterable[str]) -> None:
    """Forget why these have no reply, so that they are asked again."""
    with db.atomic():
        db.executemany("DELETE FROM problems WHERE key = ?", ([key] for key in keys))


def bill(db: Store, run_id: str) -> Bill:
    """For a run's replies and every other attempt at them. A request that several trials share counts once."""
    columns = "input_tokens, output_tokens, cost, currency"
    row = db.execute(
        f"""WITH ours AS (SELECT key FROM trials WHERE run = ?), billed AS (
            SELECT {columns} FROM replies WHERE key IN ours UNION ALL
            SELECT {columns} FROM attempts WHERE key IN ours AND input_tokens IS NOT NULL)
        SELECT coalesce(sum(input_tokens), 0), coalesce(sum(output_tokens), 0),
            CASE WHEN count(cost) = count(*) AND count(DISTINCT currency) < 2 THEN total(cost) END, max(currency),
            (SELECT count(*) FROM attempts WHERE input_tokens IS NULL AND key IN ours) FROM billed""",
        [run_id],
    ).fetchone()
    return Bill(*row)


def reprice(db: Store, run_id: str, route: Route, price: Callable[[int, int, bool], float], currency: str) -> None:
    """Give a cost to what was stored when no price was known."""
    db.create_function("price", 3, price)
    with db.atomic():
        for table in ("replies", "attempts"):
            db.execute(
                f"UPDATE {table} SET cost = price(input_tokens, output_tokens, batch), currency = ? "
                "WHERE cost IS NULL AND input_tokens IS NOT NULL AND provider = ? "
                "AND key IN (SELECT key FROM trials WHERE run = ?)",
                [currency, route.provider, run_id],
            )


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
