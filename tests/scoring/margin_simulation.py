"""Coverage and width of `--margin` for metrics that are not plain means: python -m tests.scoring.margin_simulation

Exams and models are made up, from fixed seeds. A model is a function from a question and chance to its metric's row.
"""

import random
import sys
from collections import Counter
from typing import NamedTuple

from apieval.grading.text_metrics import METRICS
from apieval.planning import sampling
from apieval.scoring import full_set, metrics
from apieval.types import Item

MARGINS = (2, 5, 10)
SEEDS = 300
TEN = {"lowest": 1, "highest": 10}
WORDS = [f"w{at}" for at in range(300)]


class Case(NamedTuple):
    metric: object
    items: list
    models: dict
    rubric: dict | None = None


class Found(NamedTuple):
    questions: int
    covered: float
    within: float  # the share of intervals that keep the margin
    widest: float  # in points


def f1_case(subjects):
    """`subjects` has each one's size and how often each of its classes is the key."""
    chance = random.Random(1)
    items = [
        Item(f"{number}/{at}", str(number), "", ("",) * len(odds), chance.choices(range(len(odds)), odds)[0])
        for number, (size, odds) in enumerate(subjects)
        for at in range(size)
    ]

    def knowing(share, otherwise):
        return lambda item, chance: (item.gold, item.gold if chance.random() < share else otherwise(item, chance))

    def guess(item, chance):
        return chance.randrange(len(item.choices))

    models = {
        "good": knowing(0.93, guess),
        "poor": knowing(0.05, guess),
        "mostly the first option": knowing(0.1, lambda item, chance: 0),
        "mostly unread": knowing(0.25, lambda item, chance: metrics.NO_ANSWER),
    }
    return Case(metrics.F1, items, models)


def weighted_case():
    chance = random.Random(2)
    points = [(1,), (2, 3), (2.5,), (1, 1, 1, 1, 10)]
    items = [
        Item(f"{number}/{at}", str(number), "", weight=chance.choice(points[number % 4]))
        for number in range(14)
        for at in range(80 + 20 * number)
    ]

    def right(odds):
        return lambda item, chance: (float(chance.random() < odds(item)), item.weight)

    models = {
        "good": right(lambda item: 0.96),
        "poor": right(lambda item: 0.45),
        "fails heavy questions": right(lambda item: 0.1 if item.weight > 2.5 else 0.9),
    }
    return Case(metrics.WEIGHTED, items, models)


def correlation_case():
    chance = random.Random(3)
    items = [Item(str(at), "", "", reference=str(chance.randrange(26) / 5)) for at in range(1457)]

    def saying(say):
        return lambda item, chance: (say(float(item.reference), chance), float(item.reference))

    models = {
        "good": saying(lambda key, chance: round(key + chance.gauss(0, 0.6), 1)),
        "poor": saying(lambda key, chance: chance.randrange(6)),
        "mostly one number": saying(lambda key, chance: round(key) if chance.random() < 0.1 else 3),
        "sometimes unread": saying(lambda key, chance: -2 if chance.random() < 0.05 else round(key)),
    }
    return Case(metrics.find("text", "pearson"), items, models)


def corpus_case():
    chance = random.Random(4)
    texts = (" ".join(chance.choices(WORDS, k=3 + int(chance.lognormvariate(2.5, 0.7)))) for _ in range(1000))
    items = [Item(str(at), "", "", reference=text) for at, text in enumerate(texts)]

    def keeping(share):
        def row(item, chance):
            kept = share(chance)
            words = [word if chance.random() < kept else "x" for word in item.reference.split()]
            return METRICS["bleu_en"].row(" ".join(words) if kept else "", item.reference)

        return row

    models = {
        "good": keeping(lambda chance: chance.uniform(0.6, 1)),
        "poor": keeping(lambda chance: chance.uniform(0.1, 0.5)),
        "a third blank": keeping(lambda chance: chance.choice([0, 0.9, 0.9])),
    }
    return Case(metrics.find("text", "bleu_en"), items, models)


def judged_case(subjects, each):
    items = [Item(f"{number}/{at}", str(number), "", turns=("",)) for number in range(subjects) for at in range(each)]

    def graded(grades):
        return lambda item, chance: (sum(chance.choices(grades, k=2)) / 2, 2)

    models = {
        "good": graded([8, 9, 9, 10, 10]),
        "poor": graded([1, 1, 2, 3, 5]),
        "all or nothing": lambda item, chance: (chance.choice([1, 10]), 2),
        "rarely fails": lambda item, chance: (1 if chance.random() < 0.05 else chance.choice([9, 10]), 2),
    }
    return Case(metrics.find("open", "mean grade"), items, models, TEN)


CASES = {
    "macro-F1": lambda: f1_case([(1404, (1, 1)), (1000, (1, 1)), (500, (1,) * 4), (397, (1, 1)), (1260, (1, 1))]),
    "macro-F1, a rare class": lambda: f1_case([(2000, (19, 1)), (600, (6, 3, 1))]),
    "weighted accuracy": weighted_case,
    "Pearson": correlation_case,
    "BLEU": corpus_case,
    "grades, 80 questions": lambda: judged_case(8, 10),
    "grades, 1,000 questions": lambda: judged_case(4, 250),
}


def simulate(case, margin, seeds):
    population = Counter(item.subject for item in case.items)
    point = (case.rubric["highest"] - case.rubric["lowest"] if case.rubric else 1) / 100

    def estimate(sample, answers):
        rows = {}
        for item in sample:
            rows.setdefault(item.subject, []).append(answers[item.id])
        return full_set.estimate(case.metric, rows, population, case.rubric)

    ordered = sampling.order(case.items, 0)
    counts = Counter(item.subject for item in sampling.select(ordered, limit=None, margin=margin, metric=case.metric))
    found = {}
    for name, model in case.models.items():
        chance = random.Random(name)
        answers = {item.id: model(item, chance) for item in case.items}
        truth = estimate(case.items, answers).value
        covered, arms = 0, []
        for _ in range(seeds):
            sample = [item for subject, queue in ordered.items() for item in chance.sample(queue, counts[subject])]
            value, low, high = estimate(sample, answers)
            covered += low - 1e-9 <= truth <= high + 1e-9
            arms.append(max(value - low, high - value) / point)
        found[name] = Found(counts.total(), covered / seeds, sum(arm <= margin for arm in arms) / seeds, max(arms))
    return found


def main(seeds):
    for title, make in CASES.items():
        case = make()
        for margin in MARGINS:
            for name, (questions, covered, within, widest) in simulate(case, margin, seeds).items():
                print(
                    f"{title:24} ±{margin:<2} {questions:5} of {len(case.items):4}  {name:24} "
                    f"covers {covered:6.1%}  within the margin {within:6.1%}  widest ±{widest:.2f}",
                    flush=True,
                )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else SEEDS)
