"""People's corrections. Rows are only ever added, so two stores merge by joining them, and the latest stands."""

import json
import secrets
import time
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from apieval.store.database import Store, storable


class Correction(NamedTuple):
    """A new key for a question, or a verdict on a reply."""

    value: Any  # the fields of an Item that hold its key, or a truth value or a grade. None withdraws
    why: str = ""
    by: str = ""
    is_sampled: bool = False  # its question was drawn at random
    confirms: bool = False  # a verdict that only agreed with how the reply was graded then


def history(db: Store) -> Iterable[tuple[str, Correction]]:
    """Every correction with the digest of what it corrects, the oldest first."""
    rows = db.execute("SELECT target, value, why, by, sampled, confirms FROM corrections ORDER BY created, id")
    for target, value, why, by, sampled, confirms in rows.fetchall():
        yield target, Correction(json.loads(value), why, by, bool(sampled), bool(confirms))


def standing(db: Store) -> dict[str, Correction]:
    """Those that were neither replaced nor withdrawn."""
    return {target: each for target, each in dict(history(db)).items() if each.value is not None}


def add(db: Store, corrections: Mapping[str, Correction]) -> None:
    """All or none. They come after all that the store has, even if another machine's clock was ahead."""
    db.require_writable()
    with db.atomic():
        (latest,) = db.execute("SELECT coalesce(max(created), 0) FROM corrections").fetchone()
        now = max(time.time(), latest + 1e-3)
        for target, each in corrections.items():
            words = [json.dumps(each.value), storable(each.why), storable(each.by)]
            row = [secrets.token_hex(8), target, now, *words, each.is_sampled, each.confirms]
            db.execute("INSERT INTO corrections VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
