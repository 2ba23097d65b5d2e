"""What a run's requests have cost, and putting another price on them."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from apieval.store.database import Store, storable
from apieval.store.replies import Charge
from apieval.types import Json, Run

_OURS = """key IN (SELECT key FROM requests WHERE run IN (SELECT value FROM json_each(:runs)) AND role = :role)
    AND key NOT IN (SELECT key FROM requests WHERE run IN (SELECT value FROM json_each(:counted)))"""
_TO_FALLBACKS = (
    "SELECT key FROM trials WHERE run = :run AND route % :configs IN (SELECT value FROM json_each(:fallbacks))"
)
# A server that reports no input tokens has not metered the reply. A local model's cost is 0, in no currency.
_METERED = "(coalesce(input_tokens, 0) > 0 OR (cost IS NOT NULL AND currency IS NULL))"
_CHUNK = 1000  # bodies in memory at once


class Subtotal(NamedTuple):
    """Requests of one sort and one currency. Each stands once, however many prompts share it."""

    # "metered" or "unmetered" replies; "reserved" and a reservation's outcome; or attempts that 0.1.0 left "unbounded".
    sort: str
    requests: int
    input_tokens: int
    output_tokens: int
    cost: float | None  # None if any of them has no price
    currency: str | None


class BillRow(NamedTuple):
    table: str
    rowid: int
    charge: Charge
    body: str | None  # of the reply to the same request


def _ours(runs: Sequence[Run], role: str, counted: Sequence[Run] = ()) -> Json:
    """The parameters of `_OURS`. The model and its judge have a bill each, as their prices and currencies differ."""
    ids = {"runs": [run.id for run in runs], "counted": [run.id for run in counted]}
    return {"role": role} | {name: json.dumps(each) for name, each in ids.items()}


def subtotals(db: Store, runs: Sequence[Run], role: str, counted: Sequence[Run] = ()) -> list[Subtotal]:
    """Without the requests of the runs that are already `counted`."""
    columns = "input_tokens, output_tokens, cost, currency"
    rows = db.execute(
        f"""SELECT sort, count(*), coalesce(sum(input_tokens), 0), coalesce(sum(output_tokens), 0),
            CASE WHEN count(cost) = count(*) THEN total(cost) END, currency
        FROM (
            SELECT iif({_METERED}, 'metered', 'unmetered') AS sort, {columns} FROM replies WHERE {_OURS}
            UNION ALL
            SELECT iif({_METERED}, 'metered', 'unbounded'), {columns} FROM attempts WHERE {_OURS}
            UNION ALL
            SELECT 'reserved ' || outcome, {columns} FROM reservations WHERE {_OURS})
        GROUP BY sort, currency""",
        _ours(runs, role, counted),
    )
    return [Subtotal._make(row) for row in rows]


def rows(db: Store, run: Run, role: str, *, unpriced_only: bool) -> Iterator[list[BillRow]]:
    """One model's part of a run's bill, a few rows at a time. Every reservation is among them."""
    model = run.roles[role]
    names = _ours([run], role) | {"provider": model.provider, "model": storable(model.model)}
    # A fallback can have the model's name and provider, but never has its price.
    fallbacks = [at for at, config in enumerate(run.configs) if config.fallback]
    names |= {"run": run.id, "configs": len(run.configs), "fallbacks": json.dumps(fallbacks)}
    for table in ("replies", "attempts", "reservations"):
        wanted = f"provider = :provider AND model = :model AND {_OURS} AND key NOT IN ({_TO_FALLBACKS})"
        if unpriced_only and table != "reservations":
            wanted += " AND cost IS NULL"
        found = db.execute(
            f"SELECT rowid, key, batch, input_tokens, output_tokens, cost, currency FROM {table} WHERE {wanted}", names
        ).fetchall()
        for start in range(0, len(found), _CHUNK):
            chunk = found[start : start + _CHUNK]
            yield [BillRow(table, id, Charge(*charge), _body(db, key)) for id, key, *charge in chunk]


def longest(db: Store, run: Run, role: str) -> int:
    """The output tokens of a run's longest reply."""
    both = " UNION ALL ".join(f"SELECT output_tokens FROM {table} WHERE {_OURS}" for table in ("replies", "attempts"))
    return int(db.execute(f"SELECT coalesce(max(output_tokens), 0) FROM ({both})", _ours([run], role)).fetchone()[0])


def _body(db: Store, key: str) -> str | None:
    found = db.execute("SELECT body FROM replies WHERE key = ?", [key]).fetchone()
    return found[0] if found else None


def correct(db: Store, changes: Sequence[tuple[BillRow, Charge]]) -> None:
    with db.atomic():
        for row, charge in changes:
            db.execute(
                f"UPDATE {row.table} SET input_tokens = ?, output_tokens = ?, cost = ?, currency = ? WHERE rowid = ?",
                [charge.input_tokens, charge.output_tokens, charge.cost, charge.currency, row.rowid],
            )


def longest_beside(db: Store, key: str) -> int | None:
    """The output tokens of the longest reply to a request that was made as this one is, in the same run."""
    (longest,) = db.execute(
        "SELECT max(output_tokens) FROM trials JOIN replies USING (key) "
        "WHERE (run, route) IN (SELECT run, route FROM trials WHERE key = ?)",
        [key],
    ).fetchone()
    return None if longest is None else int(longest)
