"""Which rows belong to a run, for copying it to another store or deleting it."""

import json
from collections.abc import Iterable

from apieval.store.database import Store

# Copying or deleting a run takes its rows of these tables with it: by the cache keys of its requests, and by its id.
BY_KEY = ("replies", "attempts", "problems", "reservations", "discarded")
BY_RUN = ("trials", "options", "superseded")
# Runs share the rows of these. Each has the condition under which some `trials` use a row.
SHARED = {
    "items": "id IN (SELECT item FROM {trials})",
    "human_accuracy": "item IN (SELECT item FROM {trials})",
    "texts": "id IN (SELECT frame FROM {trials} UNION SELECT prompt FROM {trials} UNION SELECT columns FROM {trials})",
}


def select(db: Store, table: str, values: Iterable[str]) -> None:
    """Makes a temporary table of ids, for `IN`."""
    db.execute(f"CREATE TEMP TABLE {table} AS SELECT value FROM json_each(?)", [json.dumps([*values])])
