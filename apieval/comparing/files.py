"""Read the runs in a file that `apieval export` wrote, or in several such files joined into one."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from apieval.benchmarks import tables
from apieval.benchmarks.tables.cells import Grid, Row, blank
from apieval.comparing import exported
from apieval.errors import UsageError
from apieval.importing.exports import plain_cell
from apieval.importing.sources import MAX_BYTES
from apieval.notes import Command, info
from apieval.scoring import metrics
from apieval.types import Graded, ItemResult, Json

FIELDS = ("run", "benchmark", "item", "subject", "gold", "choice", "status", "question", "options")
_AGAIN = info("export_again", Command("export", "RUN > FILE"))


@dataclass
class _RunRecords:
    """One run's records so far."""

    first: Json
    item_results: dict[str, ItemResult] = field(default_factory=dict)
    served: Counter[str] = field(default_factory=Counter)
    population: dict[str, int] = field(default_factory=dict)

    def add(self, record: Json) -> None:
        item_result = exported.item_result_of(record)
        known = self.item_results.setdefault(item_result.item.id, item_result)
        if known is not item_result and (known != item_result or known.score.parts != item_result.score.parts):
            raise ValueError(f"question {item_result.item.id} of run {record['run']} is there twice, and differs")
        if size := record.get("subject_size"):
            self.population[item_result.item.subject] = int(float(size))
        if record.get("model"):
            self.served[str(record["model"])] += 1

    def graded(self) -> Graded:
        setup = exported.nested(self.first.get("setup"))
        run = exported.run_of(self.first | {"setup": setup}, max(self.served, key=self.served.__getitem__, default=""))
        graded = Graded(replace(run, population=self.population), list(self.item_results.values()))
        if setup:
            if (questions := int(setup["questions"])) != len(self.item_results):
                raise ValueError(f"it has {len(self.item_results):,} of the run's {questions:,} questions")
            for name in run.metrics:
                metrics.of(run, name)  # fails for a kind or metric that this release lacks
        return graded


def read(path: Path) -> list[Graded]:
    gathered: dict[str, _RunRecords] = {}
    place = ""
    try:
        for place, record in _records(path):
            if not isinstance(record, dict) or not record.keys() >= set(FIELDS):
                raise UsageError(info("not_an_export", _AGAIN, path=str(path), place=place))
            gathered.setdefault(str(record["run"]).strip(), _RunRecords(record)).add(record)
        found = []
        for name, run in gathered.items():
            place = f"run {name}"
            found.append(run.graded())
    except KeyError as error:
        raise UsageError(f"{path}, {place}: {error} is missing or unknown.", _AGAIN) from error
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise UsageError(f"{path}, {place}: {error}.", _AGAIN) from error
    if not found:
        raise UsageError(f"{path} has no questions.", _AGAIN)
    return found


def _records(path: Path) -> Iterator[tuple[str, Any]]:
    try:
        text = _text(path)
        start = tables.CONTENT.search(text)
        if start and start[0] in "{[":
            for place, value in tables.values(text):
                yield from _unpacked(place, value)
        elif start:
            yield from _rows(text)
    except tables.ERRORS as error:
        raise UsageError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.", _AGAIN) from error


def _text(path: Path) -> str:
    data = tables.content(path, MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise UsageError(f"{path} is over the limit of {MAX_BYTES >> 20} MB. Export and compare one run at a time.")
    return tables.decode(path, data, None, advice=str(_AGAIN))


def _unpacked(place: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yields the records in a JSON value. `export --json` nests them under their run, and runs under "runs"."""
    if not isinstance(value, dict) or "item" in value:
        yield place, value
    elif isinstance(value.get("runs"), list):
        for run in value["runs"]:
            yield from _unpacked(place, run)
    elif "run" in value and isinstance(value.get("questions"), list):
        yield from ((f"{place}, question {at}", each) for at, each in enumerate(value["questions"], 1))
    else:
        yield place, value


def _rows(text: str) -> Iterator[tuple[str, Json]]:
    """Yields a CSV file's records. Joined files repeat the header, which differs from one release to another."""
    lines = tables.lines(text.replace("\ufeff", ""))
    splits = (Grid(tables.typed(lines, each, strict=False, skipinitialspace=True)) for each in tables.DELIMITERS)
    if not (table := next((each for each in splits if any(map(_header, each.first))), None)):
        raise ValueError(f"it is not JSON, nor CSV with the columns {', '.join(FIELDS)}")
    names: list[str] = []
    for row in table.rows():
        if header := _header(row):
            names = header
        elif names and row.problem:
            raise ValueError(f"{row.place}: {row.problem}")
        elif names and not all(map(blank, row.cells)):
            if len(row.cells) < len(names) or not all(map(blank, row.cells[len(names) :])):
                raise ValueError(f"{row.place} has {len(row.cells)} cells, not {len(names)}")
            yield row.place, {name: plain_cell(str(cell)) for name, cell in zip(names, row.cells, strict=False)}


def _header(row: Row) -> list[str]:
    """Gives the columns' names, or nothing if the row is not a header."""
    names = [str(cell).strip().lower().replace(" ", "_") for cell in row.cells]
    return names if set(names) >= set(FIELDS) else []
