"""The Python API that reads the store. Each function gives what its command's JSON holds."""

import os
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from apieval.comparing.command import Given, compare_sides
from apieval.errors import UsageError
from apieval.naming import title
from apieval.redaction import hidden_in
from apieval.reporting import exports
from apieval.reporting.console import warn
from apieval.reporting.figures import interval
from apieval.rescoring import listing, stored
from apieval.serialise import to_json
from apieval.settings import checked, load_env
from apieval.store.database import open_store
from apieval.summary import Result
from apieval.types import Json
from apieval.words import figure

File = str | os.PathLike[str]


class Loaded:
    """A stored run, scored. It no longer needs the store."""

    def __init__(self, result: Result) -> None:
        self._result = result

    @cached_property
    def summary(self) -> Json:
        """What `apieval score --json` prints."""
        return hidden_in(to_json(self._result.summary))

    def records(self) -> list[Json]:
        """Returns what `apieval export` writes: a dict for each question."""
        return [hidden_in(record) for record in exports.records(self._result)]

    def __repr__(self) -> str:
        run, found, score = self._result.run, self._result.summary, self._result.summary.score
        value = f"{score.metric} {figure(score.value, score.percent)} ({interval(score, score.percent)})"
        return f"<run {run.id}: {title(run)}, {value}, {found.answered:,} of {found.items:,} questions answered>"


def load(run: str | None = None, *, cache: File | None = None) -> Loaded:
    """Loads a stored run by its id or name, by default the latest. The result has `.summary` and `.records()`."""
    if not isinstance(run, str | None):
        raise UsageError(f'load takes a run\'s id or name, such as result["run"], and not a {type(run).__name__}.')
    return Loaded(stored.result(_store(cache), run, partial(warn, cache=_store(cache))))


def runs(*, cache: File | None = None) -> Json:
    """Returns what `apieval runs --json` prints: under "runs", every stored run, the latest first."""
    load_env()
    with open_store(_store(cache), "pretend") as db:
        return hidden_in({"runs": listing.rows(db, None, partial(warn, cache=_store(cache)))})


def compare(a: Loaded | File, b: Loaded | File, *, cache: File | None = None) -> Json:
    """Returns what `apieval compare --json` prints. A side is a run's id, a name, an exported file or a loaded run."""
    return hidden_in(to_json(compare_sides(_given(a), _given(b), _store(cache))))


def _given(side: Any) -> Given:
    if isinstance(side, Loaded):
        return side._result
    if isinstance(side, os.PathLike):
        return Path(side)
    if isinstance(side, str):
        return side
    raise UsageError(
        f'compare takes an id such as result["run"], a name, a file or a loaded run, and not a {type(side).__name__}.'
    )


def _store(cache: File | None) -> Path | None:
    path: Path | None = checked("cache", cache)
    return path
