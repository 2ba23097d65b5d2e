"""KMMLU-Redux and KMMLU-Pro: gated successors of KMMLU, from technical and professional licence exams."""

import math
from dataclasses import replace
from functools import partial

from apieval.benchmarks import files
from apieval.benchmarks.subjects import fold, narrow
from apieval.types import Benchmark, Dataset, Item, Json, Source

REPOS = {
    "kmmlu-redux": ("LGAI-EXAONE/KMMLU-Redux", "5ae54a2048e4e2754ef3fb3b0c19c8ebe8111eb4"),
    "kmmlu-pro": ("LGAI-EXAONE/KMMLU-Pro", "e1567939724a369e428e66f15472562c55a5d181"),
}


def _item(name: str, at: int, row: Json) -> Item:
    # Pro's `license_name` is the profession that the exam admits to.
    subject, weight = (row["license_name"], float(row["score"])) if name == "kmmlu-pro" else (row["category"], 1)
    if not 0 < weight < math.inf:
        raise ValueError(f"its score is {weight}")
    choices = files.strings(row["options"])
    gold = files.position(row["solution"], "12345", len(choices))
    return Item(f"{subject}/{at}", subject, row["question"], choices, gold, weight=float(weight))


def _load(name: str, source: Source) -> Dataset:
    file = f"data/{name.replace('-', '_')}.jsonl"
    paths, revision = files.HubDataset(*REPOS[name], fold(name), name.replace("-", "[-_]"), file).whole(
        source.data, file
    )
    items = files.items(paths, partial(_item, name))
    return Dataset(narrow(items, source.subjects, name), revision=revision)


REDUX = Benchmark(
    "kmmlu-redux",
    partial(_load, "kmmlu-redux"),
    ("micro accuracy", "macro accuracy"),
    title="KMMLU-Redux: technical exams, cleaned (gated)",
    size=2_587,
    prompt="cot",
    licence="CC BY-NC-ND 4.0",
    source=REPOS["kmmlu-redux"][0],
)
PRO = replace(
    REDUX,
    name="kmmlu-pro",
    load=partial(_load, "kmmlu-pro"),
    metrics=("weighted accuracy", "micro accuracy", "macro accuracy"),
    title="KMMLU-Pro: exams of 14 professions (gated)",
    size=2_822,
    source=REPOS["kmmlu-pro"][0],
)
