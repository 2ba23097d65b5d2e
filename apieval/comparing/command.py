"""Find the runs of each side, pair them, and test each pair."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from apieval.benchmarks import tables
from apieval.comparing import exported, files
from apieval.errors import UsageError, reading
from apieval.naming import title
from apieval.notes import Note, info, warning
from apieval.rescoring import results
from apieval.scoring import gate, matching, metrics, studies
from apieval.scoring.amendments import undone
from apieval.scoring.compare import Comparison, compare, require_one_judge
from apieval.scoring.gate import Gate
from apieval.scoring.studies import StudyComparison
from apieval.serialise import IfAny, inline
from apieval.settings import load_env
from apieval.store import runs
from apieval.store.database import Store, open_store
from apieval.summary import Result
from apieval.types import BY_PEOPLE, Graded, Run
from apieval.words import figure

Given = str | Path | Graded  # an id, a name or a file; a file; a run in memory


@dataclass(frozen=True)
class _Side:
    name: str
    runs: list[Run]
    graded: Callable[[Run], Graded]  # a stored run is read only when its turn comes, since each can be large


@dataclass(frozen=True)
class Compared:
    """What `apieval compare --json` prints."""

    found: Comparison | StudyComparison
    gate: IfAny[Gate] = None
    _json = inline("found")


def compare_sides(first: Given, second: Given, store: Path | None, tolerance: float | None = None) -> Compared:
    """Compares two runs or two studies. With a tolerance in points, 0 too, the gate decides as well."""
    with ExitStack() as stack:

        @cache
        def opened() -> Store:
            load_env()
            return stack.enter_context(open_store(store))

        ours, theirs = _side(first, opened), _side(second, opened)
        if len(ours.runs) == len(theirs.runs) == 1:
            return _two_runs(ours.graded(ours.runs[0]), theirs.graded(theirs.runs[0]), tolerance)
        return _two_studies(ours, theirs, tolerance)


def _two_runs(first: Graded, second: Graded, tolerance: float | None) -> Compared:
    pair, comparison = _compared(first, second, gated=tolerance is not None)
    if tolerance is None:
        return Compared(comparison)
    return Compared(comparison, gate.decide([gate.evidence(*pair, comparison.score)], tolerance))


def _two_studies(ours: _Side, theirs: _Side, tolerance: float | None) -> Compared:
    matched = matching.match(ours.runs, theirs.runs)
    comparisons, evidence, failures = [], [], []
    for one, other in matched.pairs:
        try:
            pair, comparison = _compared(ours.graded(one), theirs.graded(other), gated=tolerance is not None)
        except UsageError as error:  # the other pairs can still be compared
            failures.append(f"{title(one)}: {error}")
        else:
            comparisons.append(comparison)
            evidence.append(gate.evidence(*pair, comparison.score))
            del pair  # before the next is read
    if not comparisons:
        raise UsageError(f"No pair of runs is comparable. {failures[0]}")
    found = studies.summarise((ours.name, theirs.name), comparisons, matched, failures)
    if tolerance is None:
        return Compared(found)
    return Compared(found, gate.decide(evidence, tolerance, [*failures, *gate.unchecked(matched)]))


def _compared(first: Graded, second: Graded, *, gated: bool) -> tuple[tuple[Graded, Graded], Comparison]:
    """Also gives the runs as they were compared. Their judges may differ only if both are stored, with no gate."""
    has_file = any(isinstance(side.run, exported.ExportedRun) for side in (first, second))
    if gated or has_file:
        require_one_judge(first.run, second.run)
    pair = exported.as_exported(first, second) if has_file else (first, second)
    comparison = compare(*pair)
    if comparison.agreement and not has_file:  # of two judges, so people's grades have no part in it
        by_judges = (Graded(side.run, undone(side.run, side.item_results, BY_PEOPLE)) for side in pair)
        return pair, compare(*by_judges)
    corrected = [*_corrected("A", first), *_corrected("B", second)]
    return pair, replace(comparison, warnings=[*comparison.warnings, *corrected])


def _corrected(name: str, side: Graded) -> Iterator[Note]:
    review = exported.setup(side).get("review")
    if review and review["changed"]:
        percent = metrics.headline(side.run).percent
        scores = {when: figure(review[when], percent) for when in ("before", "after")}
        yield warning("side_corrected", side=name, changed=review["changed"], **scores)
    for each in side.summary.criteria if isinstance(side, Result) else ():
        for note in (note for note in each.caveats if note.code == "corrected"):
            yield warning("about_criterion", name=f"{name}, {each.score.metric}", note=note)


def _side(given: Given, opened: Callable[[], Store]) -> _Side:
    if isinstance(given, Graded):
        return _in_memory(given.run.name or given.run.id, [given])
    path = Path(os.path.expanduser(given))  # noqa: PTH111 (pathlib's raises on a name such as ~$old.csv)
    is_file = os.path.exists(path) and not path.is_dir()  # noqa: PTH110 (pathlib's raises on a name that is too long)
    named_as_file = tables.suffix(path) in tables.SUFFIXES
    if isinstance(given, Path) or (is_file and named_as_file):
        return _in_memory(str(given), files.read(path))
    try:
        stored = runs.find_all(opened(), [given])
    except UsageError:
        if is_file:
            return _in_memory(given, files.read(path))
        if named_as_file:
            raise UsageError(info("no_export", path=given)) from None
        raise
    return _Side(given, stored, partial(_scored, opened()))


def _scored(db: Store, run: Run) -> Graded:
    with reading(run.id):
        return results.score(db, run)


def _in_memory(name: str, found: list[Graded]) -> _Side:
    by_id = {each.run.id: each for each in found}
    return _Side(name, [each.run for each in found], lambda run: by_id[run.id])
