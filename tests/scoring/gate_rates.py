"""How often `compare --fail-if-worse` fails on simulated runs: python -m tests.scoring.gate_rates [PAIRS]

Questions vary in difficulty, which both runs share. A is `drop` points of the scale worse than B, in truth.
"""

import sys
from dataclasses import replace
from functools import cache

import numpy as np

from apieval.scoring import gate, metrics, paired, statistics
from tests.scoring.made import answers, run_of

RUN = run_of(answers(지리="A"))
JUDGED = replace(RUN, rubric={"name": "", "lowest": 1, "highest": 10, "layouts": []})
CLASSES = 3
SEED = 1  # not that of the resampling, whose swaps would then follow the answers


def _right(random, hard, spoilt):
    return (random.random(len(hard)) < 0.45 + 0.5 * hard) & ~spoilt


def _binary(random, hard, spoilt):
    return np.column_stack([_right(random, hard, spoilt), 1 + 3 * hard.round(1)])


def _classes(random, hard, spoilt):
    gold = np.arange(len(hard)) % CLASSES
    wrong = (gold + random.integers(1, CLASSES, len(hard))) % CLASSES
    return np.column_stack([gold, np.where(_right(random, hard, spoilt), gold, wrong)])


def _overlap(random, hard, spoilt):
    return (random.beta(1 + 3 * hard, 0.7) * ~spoilt)[:, None]


def _grades(random, hard, spoilt):
    """Mostly high, with a few blunders, as a judge's grades are."""
    blunder = spoilt | (random.random(len(hard)) < 0.08)
    grades = np.where(blunder, 1, np.clip(np.round(random.normal(7 + 2 * hard)), 1, 10))
    return np.column_stack([grades, np.ones(len(hard))])


def _similarities(random, hard, spoilt):
    return np.column_stack([np.where(spoilt, random.random(len(hard)), hard) + random.normal(0, 0.15, len(hard)), hard])


def _ngrams(random, hard, spoilt):
    """chrF's counts for each of six orders: in the answer, in the reference, and in both."""
    length = (20 + 40 * hard).round()
    share = _overlap(random, hard, spoilt)[:, 0]
    return np.column_stack(
        [each for order in range(1, 7) for each in (length, length, (length * share**order).round())]
    )


SORTS = {
    "micro accuracy": ("choice", _binary),
    "macro accuracy": ("choice", _binary),
    "weighted accuracy": ("choice", _binary),
    "macro-F1": ("choice", _classes),
    "char_f1": ("text", _overlap),
    "pearson": ("text", _similarities),
    "chrf": ("text", _ngrams),
    "mean grade": ("open", _grades),
}
STUDY = ["macro accuracy", "micro accuracy", "weighted accuracy", "char_f1", "mean grade"] * 2


def _rows(name, random, hard, share):
    """Two subjects of unlike sizes, with a share of the answers spoilt."""
    table = SORTS[name][1](random, hard, random.random(len(hard)) < share)
    rows = list(map(tuple, table.astype(float).tolist()))
    return {"small": rows[: len(rows) // 4], "large": rows[len(rows) // 4 :]}


def _run(name):
    return JUDGED if SORTS[name][0] == "open" else RUN


@cache
def _points_lost(name):
    """If every answer were spoilt. Each metric falls in step with the share that is."""
    random, measure = np.random.default_rng(0), metrics.find(SORTS[name][0], name)
    hard = random.random(60_000)
    best, worst = (metrics.value(measure, _rows(name, random, hard, share), {}) for share in (0, 1))
    return 100 * (best - worst) / metrics.span(_run(name))


def evidence(name, n, drop, random):
    hard = random.random(n)
    sides = _rows(name, random, hard, drop / _points_lost(name)), _rows(name, random, hard, 0)
    return gate.Evidence(_run(name), _run(name), paired.between(metrics.find(SORTS[name][0], name), *sides, {}))


def failures(cells, pairs, tolerance=0):
    """The share of pairs of studies that fail. Each cell is a metric, a number of questions and a true drop."""
    random = np.random.default_rng(SEED)
    studies = ([evidence(*cell, random) for cell in cells] for _ in range(pairs))
    return sum(gate.decide(study, tolerance).result == gate.WORSE for study in studies) / pairs


if __name__ == "__main__":
    statistics.RESAMPLES = 250  # or it would take half an hour
    pairs = int(sys.argv[1]) if sys.argv[1:] else 200
    print(f"{'% failed':<20}{'questions':>10}{'equal':>8}{'at 5':>8}{'27 down':>8}")
    for name, n in [(name, n) for name in (*SORTS, "study") for n in (20, 200)]:
        names = STUDY if name == "study" else [name]
        many = pairs * (20 if "accuracy" in name else 1)  # those need no resampling
        rates = (
            failures([(each, n, 0) for each in names], many),
            failures([(each, n, 5) for each in names], many, tolerance=5),
            failures([(each, n, 0 if at else 27) for at, each in enumerate(names)], many // 4),
        )
        print(f"{name:<20}{n:>10}", *(f"{100 * rate:>7.1f}" for rate in rates), flush=True)
