"""What a run asked, without loading its prompts or replies."""

from typing import NamedTuple

from apieval.jsontext import dump, parse_all
from apieval.store.database import Store
from apieval.types import Run


class Question(NamedTuple):
    id: str
    subject: str
    category: str


def positions(db: Store, run: Run) -> list[range]:
    """Those of each question's prompts, in the run's order."""
    rows = db.execute(
        "SELECT min(position), max(position) FROM trials WHERE run = ? AND route = 0 GROUP BY item ORDER BY 1", [run.id]
    )
    return [range(first, last + 1) for first, last in rows]


def questions(db: Store, run: Run, places: list[range]) -> list[Question]:
    """One for each of `positions`."""
    rows = db.execute(
        "SELECT json_extract(data, '$.id', '$.subject', '$.category') FROM json_each(?) CROSS JOIN trials "
        "ON run = ? AND position = value AND route = 0 CROSS JOIN items ON items.id = item",
        [dump([place.start for place in places]).decode(), run.id],
    )
    return [Question(id, subject, category or "") for id, subject, category in parse_all(text for (text,) in rows)]
