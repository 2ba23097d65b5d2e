"""Runs made in memory, for testing what comes after the store."""

import csv
from collections import Counter
from dataclasses import replace
from functools import cache

from apieval.grading.outcomes import grade_items
from apieval.grading.text_metrics import METRICS
from apieval.scoring.summary import summarise
from apieval.types import LETTERS, Completion, Item, ModelConfig, Prompt, Reply, Run

CONFIG = ModelConfig("openai", "model-a", "openai", "http://127.0.0.1:1/v1", "/chat/completions", {"temperature": 0})
CHOICES = ("서울", "부산", "대구", "광주")
ACCURACIES = ("macro accuracy", "micro accuracy")


def item(number=0, subject="지리", gold=0, **fields):
    return Item(f"{subject}/{number}", subject, f"{number}번 도시는?", **{"choices": CHOICES, "gold": gold, **fields})


def text_item(number, reference, **fields):
    return Item(f"qa/{number}", "qa", f"質問{number}", reference=reference, **fields)


def completion(question, reply, *, shift=0, sample=0, config=CONFIG):
    """`reply` is a reply, its text, or a problem such as "!failed"."""
    count = len(question.choices)
    order = tuple((at + shift) % count for at in range(count))
    prompt = Prompt(question, (), "", question.question, question.labels or LETTERS[:count], order, sample)
    if isinstance(reply, Reply):
        return Completion(prompt, config, reply)
    if reply.startswith("!"):
        return Completion(prompt, config, None, reply[1:])
    return Completion(prompt, config, Reply(reply, model=config.model))


def task_for(metrics=ACCURACIES, task=None, **_):
    return task or ("text" if metrics[0] in METRICS else "code" if metrics[0] == "code_exec" else "choice")


def run_of(completions, **fields):
    fields["task"] = task_for(**fields)
    population = Counter(each.subject for each in {each.prompt.item for each in completions})
    return replace(Run("run-a", "exam", ACCURACIES, population, (completions[0].config,), "zero-shot"), **fields)


def result(completions, **fields):
    run = run_of(completions, **fields)
    return summarise(run, grade_items(run, completions))


def answers(config=CONFIG, **subjects):
    """One question per letter of each subject's string, all with the key A."""
    return [
        completion(item(at, subject), letter, config=config)
        for subject, letters in subjects.items()
        for at, letter in enumerate(letters)
    ]


@cache
def recording(shared, name):
    """A model's recorded KMMLU answers, as the recording itself read them."""
    with (shared / "replies" / "kmmlu" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    config = replace(CONFIG, model=name)
    return [
        completion(item(at, row["category"], LETTERS.index(row["answer"])), row["pred"], config=config)
        for at, row in enumerate(rows)
    ]
