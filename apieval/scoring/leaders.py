"""Which of several scores is the best, and which others could be behind it by chance."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import comb

from apieval.scoring import paired, statistics
from apieval.scoring.paired import LEVEL, ItemScores

SAME = 1e-12


@dataclass(frozen=True)
class Rank:
    best: bool = False
    tied: bool = False  # its gap to the best could be chance
    p_value: float | None = None  # of that gap, corrected


def ranks(values: Sequence[float], test: Callable[[int, int], float]) -> list[Rank]:
    """Ranks two or more scores. `test` gives the p-value of the gap between two places, the better one first."""
    if len(values) < 2:
        return [Rank() for _ in values]
    top = max(values)
    leader = values.index(top)
    behind = [at for at, value in enumerate(values) if top - value > SAME]
    p_values = corrected({at: test(leader, at) for at in behind}, len(values))
    return [
        Rank(tied=p_values[at] >= LEVEL, p_value=p_values[at]) if at in p_values else Rank(best=True)
        for at in range(len(values))
    ]


def corrected(p_values: Mapping[int, float], scores: int) -> dict[int, float]:
    """Corrects for all pairs of so many scores: the best is picked afterwards, so any pair might have been tested."""
    return dict(zip(p_values, statistics.holm(list(p_values.values()), comb(scores, 2)), strict=True))


def lead(ahead: ItemScores, behind: ItemScores) -> float:
    """The p-value of one run's lead over another. It is 1 if the questions that both answered show no lead."""
    gap = paired.gap(ahead, behind)
    return gap.p_value if gap and gap.difference > 0 else 1.0
