"""Read a new key as a person types it."""

import re

from apieval.benchmarks.own import answers
from apieval.benchmarks.own.exam import MADE_DATE
from apieval.benchmarks.tables.cells import clean
from apieval.grading.labels import key_of, shown
from apieval.grading.neural import scores as neural
from apieval.grading.tasks import task_of
from apieval.types import Json, Prompt, Run, Score

# What a spreadsheet leaves in a cell, or a person types for "nothing".
_DEBRIS = re.compile(rf"{MADE_DATE.pattern}|[A-Z][a-z]{{2}}-\d\d|#(?:N/A|[A-Z/0]+[!?])|\d\.\d+E\+\d\d|[-–—]|N/A")


def read(written: str, run: Run, score: Score) -> Json:
    """The fields of the question that hold its key. A ValueError says what is wrong with it."""
    prompt = score.completion.prompt
    item, task = prompt.item, task_of(run.task)
    if task.follows_up or neural.wanted(run) or item.checks or item.tests or not key_of(item):
        raise ValueError("these questions are not graded by comparing with a key. Give a verdict instead")
    key: Json = {"gold": None, "golds": (), "reference": "", "alternatives": ()}
    if item.choices:
        right = _options(written, prompt)
        if item.gold is None:
            return key | {"golds": right}
        if len(right) > 1:
            raise ValueError("its new_key names several options, and the question takes one. Give a verdict instead")
        return key | {"gold": right[0], "reference": item.reference and item.choices[right[0]]}
    if _DEBRIS.fullmatch(written):
        raise ValueError(
            f"the new_key {written!r} may be a spreadsheet's date, error or blank. Type the answer as text"
        )
    listed = answers.alternatives(written) if task.info.has_alternatives else [written]
    forms = list(dict.fromkeys(filter(None, map(clean, listed))))
    if not forms or (item.labels and forms[0] not in item.labels):
        raise ValueError(f"the new_key {written[:40]!r} is not an answer to this question")
    return key | {"reference": forms[0], "alternatives": tuple(forms[1:])}


def _options(written: str, prompt: Prompt) -> tuple[int, ...]:
    """The options that it names, as they were shown in this row."""
    order = shown(prompt).order
    for parts in ([written], *answers.splittings(written)):
        places = [_option(part, prompt) for part in parts]
        if None not in places and len(set(places)) == len(places):
            return tuple(sorted(order[at] for at in places if at is not None))
    labels = ", ".join(shown(prompt).labels)
    raise ValueError(f"the new_key {written[:40]!r} does not name an option plainly. Write one of {labels}")


def _option(written: str, prompt: Prompt) -> int | None:
    """By the label that the sheet shows, or else by anything that can mean only one option."""
    labels, order = shown(prompt)
    if written in labels:
        return labels.index(written)
    readings = answers.readings(written, [prompt.item.choices[at] for at in order], labels)
    meant = {at for kind, at in readings.items() if kind != "index"}
    return meant.pop() if len(meant) == 1 else None
