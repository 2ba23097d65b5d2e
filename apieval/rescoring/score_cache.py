"""Keep what `apieval runs` shows of a result in the store, since grading a large run takes seconds."""

from dataclasses import asdict, dataclass

from apieval.grading.outcomes import needs_checks
from apieval.rescoring import results
from apieval.store import scores
from apieval.store.database import Store
from apieval.summary import Figure, Result, Summary
from apieval.types import Run


@dataclass(frozen=True)
class Brief:
    score: Figure
    answered: int
    items: int
    population: int
    warnings: int
    corrected: int  # questions whose score people have changed

    @classmethod
    def of(cls, summary: Summary) -> "Brief":
        corrected = summary.review.changed if summary.review else 0
        return cls(summary.score, summary.answered, summary.items, summary.population, len(summary.warnings), corrected)


def stamp(db: Store, run: Run) -> str:
    return scores.stamp(db, run.id, checked=needs_checks(run))


def keep(db: Store, stamped: str, result: Result) -> Result:
    scores.save(db, result.run.id, stamped, asdict(Brief.of(result.summary)))
    return result


def score(db: Store, run: Run) -> Result:
    return keep(db, stamp(db, run), results.score(db, run))


def brief(db: Store, run: Run) -> Brief | None:
    """None unless a kept score still holds."""
    kept = scores.load(db, run.id, stamp(db, run))
    return Brief(score=Figure(**kept.pop("score")), **kept) if kept else None
