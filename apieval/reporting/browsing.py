"""Pick out questions of a run, for `apieval show`. While its kept score holds, only those shown are graded."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, get_args

from apieval.benchmarks.subjects import fold, suggest
from apieval.errors import UsageError
from apieval.reporting import exports
from apieval.rescoring import origins, results, score_cache
from apieval.rescoring.score_cache import Reading
from apieval.scoring import provenance
from apieval.scoring.provenance import Origins
from apieval.store import browsing, runs
from apieval.store.completions import completions
from apieval.store.database import Store
from apieval.summary import UNREAD
from apieval.types import Graded, ItemResult, Json, Run, Status


@dataclass(frozen=True)
class Wanted:
    """A question must match some value of each filter that is given."""

    statuses: Sequence[str] = ()
    subjects: Sequence[str] = ()
    items: Sequence[str] = ()
    rules: Sequence[str] = ()
    disagreements: bool = False


class Found(NamedTuple):
    matching: int
    item_results: list[ItemResult]  # the first of them
    origins: Origins


def find(db: Store, run: Run, wanted: Wanted, limit: int) -> Found:
    _require("status", wanted.statuses, [*get_args(Status), "unread"])
    places = browsing.positions(db, run)
    chosen = _by_question(db, run, wanted, places)
    reads_as_wanted = _reading_test(wanted)
    if not wanted.disagreements and (readings := score_cache.readings(db, run)):
        matching = [at for at in chosen if reads_as_wanted(readings[at])]
        request_groups = runs.load(db, run, at=[position for at in matching[:limit] for position in places[at]])
        item_results = results.grade(db, run, list(completions(db, request_groups)))
        # Whether a reply is spoilt depends on the run's other replies, so these few may not tell.
        if list(map(Reading.of, item_results)) == [readings[at] for at in matching[:limit]]:
            return Found(len(matching), item_results, origins.load(db, run, request_groups))
    every = score_cache.score(db, run).item_results
    item_results = [every[at] for at in chosen if reads_as_wanted(Reading.of(every[at]))]
    theirs = origins.load(db, run, runs.load(db, run)) if provenance.is_imported(run) else {}
    if wanted.disagreements:
        if not any(origin.correct is not None for origin in theirs.values()):
            raise UsageError(f"Run {run.id} has no imported marking to disagree with. Leave out --disagreements.")
        item_results = provenance.disputed(item_results, theirs)
    return Found(len(item_results), item_results[:limit], theirs)


def _require(kind: str, given: Sequence[str], known: Iterable[str]) -> None:
    names = set(known) - {""} if given else set()
    for name in given:
        if name not in names and fold(name) not in map(fold, names):
            raise UsageError(f"This run has no {kind} {name!r}. {suggest(name, sorted(names))}")


def _among(given: Sequence[str]) -> Callable[[str], bool]:
    """With none given, every name passes."""
    folded = set(map(fold, given))
    return cache(lambda name: not folded or fold(name) in folded)


def _by_question(db: Store, run: Run, wanted: Wanted, places: list[range]) -> list[int]:
    """The numbers of the questions that have a wanted subject and id."""
    if not (wanted.subjects or wanted.items):
        return list(range(len(places)))
    questions = browsing.questions(db, run, places)
    _require("subject", wanted.subjects, (name for each in questions for name in (each.subject, each.category)))
    _require("question", wanted.items, (each.id for each in questions))
    is_subject, is_item = _among(wanted.subjects), _among(wanted.items)
    return [
        at
        for at, each in enumerate(questions)
        if (is_subject(each.subject) or is_subject(each.category)) and is_item(each.id)
    ]


def _reading_test(wanted: Wanted) -> Callable[[Reading], bool]:
    is_status, is_rule = _among(wanted.statuses), _among(wanted.rules)

    @cache
    def passes(reading: Reading) -> bool:
        is_unread = reading.status in UNREAD and is_status("unread")
        is_ungraded = reading.has_ungraded_turn and is_status("ungraded")
        return (is_status(reading.status) or is_unread or is_ungraded) and is_rule(reading.rule)

    return passes


def records(run: Run, found: Found) -> list[Json]:
    """What `export` gives, with the prompt, the span and any source's verdict."""
    rows = list(exports.records(Graded(run, found.item_results)))
    for row, item_result in zip(rows, found.item_results, strict=True):
        prompt = item_result.score.completion.prompt
        row["prompt"] = [message._asdict() for message in prompt.messages]
        row["span"] = item_result.score.span
        if origin := found.origins.get(prompt):
            row["imported"] = origin._asdict()
    return rows
