"""Results with set or drawn scores, for the tests of the wide table."""

import itertools
import random
from collections import Counter
from dataclasses import replace

from apieval.roles import JUDGE
from apieval.scoring.summary import summarise
from apieval.scoring.wide.table import entrant, wide_table
from apieval.serialise import to_json
from apieval.summary import Account, Imported
from apieval.types import Completion, Item, ItemResult, PartScore, Prompt, Reply, Run, Score
from tests.scoring.made import CONFIG

_IDS = itertools.count()
STATUSES = {"1": "correct", "0": "wrong", "?": "unparsed", ".": "pending", "!": "failed"}


def marks(right, of=200):
    return "1" * right + "0" * (of - right)


def drawn(chance, size, seed=0):
    dice = random.Random(seed)
    return "".join("1" if dice.random() < chance else "0" for _ in range(size))


def _result(model, benchmark, answer, count, *, subjects=("law",), config=None, roles=(), imported=False, **fields):
    config = replace(CONFIG, model=model, **config or {})
    outcomes = []
    for at in range(count):
        subject = subjects[at % len(subjects)]
        question = Item(f"{subject}/{at}", subject, f"{benchmark} {at}", ("가", "나"), at % 2, category=subject.upper())
        prompt = Prompt(question, (), "", question.question, ("A", "B"), (0, 1))
        made = answer(at, Completion(prompt, config, Reply("", model=model)))
        outcomes.append(ItemResult(question, made, (made,), made.status))
    population = Counter(each.item.subject for each in outcomes)
    run = Run(f"run{next(_IDS):09}", benchmark, ("micro accuracy",), population, (config, *roles), "zero-shot")
    source = Imported("a table", {}, {}, 0, 0, None) if imported else None
    return summarise(replace(run, **{"data_hash": benchmark} | fields), outcomes, Account(imported=source))


def chosen(model, benchmark, verdicts, **fields):
    """One question for each sign of `verdicts`, which STATUSES explains."""

    def answer(at, completion):
        return Score(completion, STATUSES[verdicts[at]], {"1": at % 2, "0": 1 - at % 2}.get(verdicts[at]))

    return _result(model, benchmark, answer, len(verdicts), **fields)


def judged(model, benchmark, grades, judge="referee", highest=10, **fields):
    def answer(at, completion):
        return Score(completion, "scored", parts=(PartScore("turn 1", {"grade": grades[at]}),))

    rubric = {"name": "general", "lowest": 1, "highest": highest, "layouts": []}
    fields |= {"task": "open", "metrics": ("mean grade",), "rubric": rubric}
    return _result(model, benchmark, answer, len(grades), roles=[replace(CONFIG, model=judge, role=JUDGE)], **fields)


def typed_table(*results, **options):
    return wide_table(map(entrant, results), **options)


def table(*results, **options):
    return to_json(typed_table(*results, **options))
