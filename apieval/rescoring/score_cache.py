"""What `runs` and `show` need of a result is kept in the store, since grading a large run takes seconds."""

from dataclasses import asdict, dataclass
from typing import NamedTuple

from apieval.benchmarks.suites import NEURAL
from apieval.grading.tasks import task_of
from apieval.rescoring import results
from apieval.store import scores
from apieval.store.database import Store
from apieval.summary import Figure, Result, Summary
from apieval.types import ItemResult, Json, Run


@dataclass(frozen=True)
class Brief:
    score: Figure
    answered: int
    items: int
    population: int
    warnings: int

    @classmethod
    def of(cls, summary: Summary) -> "Brief":
        return cls(summary.score, summary.answered, summary.items, summary.population, len(summary.warnings))


class Reading(NamedTuple):
    """How a question fared, as far as `show` can ask."""

    status: str
    rule: str
    has_ungraded_turn: bool

    @classmethod
    def of(cls, item_result: ItemResult) -> "Reading":
        return cls(item_result.status, item_result.score.rule or "", item_result.score.unmarked > 0)


def keep(db: Store, before: scores.State, result: Result) -> Result:
    undecided = task_of(result.run.task).decides and not result.summary.complete
    neural = any(metric in NEURAL for metric in before.metrics)  # these can be added, or replaced, at any time
    scores.save(db, before, asdict(Brief.of(result.summary)), _readings(result), awaits_verdicts=undecided or neural)
    return result


def score(db: Store, run: Run) -> Result:
    before = scores.state(db, run.id)
    return keep(db, before, results.score(db, run))


def _readings(result: Result) -> Json:
    """A run has few different readings, so each question has only the number of its own."""
    distinct: dict[Reading, int] = {}
    numbers = [distinct.setdefault(Reading.of(item_result), len(distinct)) for item_result in result.item_results]
    return {"distinct": list(distinct), "numbers": numbers}


def brief(db: Store, run: Run) -> Brief | None:
    """None unless a kept score still holds."""
    kept = scores.load(db, run.id, "figures")
    return Brief(score=Figure(**kept.pop("score")), **kept) if kept else None


def readings(db: Store, run: Run) -> list[Reading] | None:
    """One for each question, in the run's order, if a kept score still holds."""
    if not (kept := scores.load(db, run.id, "readings")):
        return None
    distinct = [Reading(*each) for each in kept["distinct"]]
    return [distinct[number] for number in kept["numbers"]]
