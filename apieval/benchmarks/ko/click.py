"""CLIcK: Korean culture and language, from exams and textbooks, with four or five options."""

import hashlib
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

from apieval.benchmarks import files, hub
from apieval.benchmarks.subjects import narrow
from apieval.types import Benchmark, Cited, Dataset, Item, Json, Source

REPO, REVISION = "EunsuKim/CLIcK", "d61627859645b5e6edc03fd9f835735d8226fa4e"
CULTURE = ("Economy", "Geography", "History", "Law", "Politics", "Popular", "Society", "Tradition")
LANGUAGE = ("Functional", "Grammar", "Textual")
EXAMS = {"Khb": "History", "Psat": "Law"}  # exams that feed one subject, whose ids do not name it
PATTERN = f"/(?:{'|'.join(CULTURE + LANGUAGE)})_[a-z]+|/click[^/]*|/click[^/]*/(?:data/)?train[^/]*"
FILES = files.HubDataset(
    REPO, REVISION, "click", PATTERN, "CLIcK files such as Dataset/Culture/Korean Law/Law_KIIP.json"
)


def _item(path: Path, _: int, row: Json) -> Item:
    # The authors' file names give the subject. Without them, ids tell only the culture subjects apart.
    hints = [path.stem.split("_")[0], *(EXAMS.get(word, word) for word in row["id"].title().split("_"))]
    subject = next((hint for hint in hints if hint in CULTURE + LANGUAGE), "Language")
    choices = files.strings(row["choices"])
    gold = files.position(row["answer"], (choice.strip() for choice in choices), len(choices))
    category = "Culture" if subject in CULTURE else "Language"
    return Item(row["id"], subject, row["question"], choices, gold, category=category, passage=row["paragraph"] or "")


def _told_apart(items: list[Item]) -> list[Item]:
    """Mark a repeated id by its question's content, which does not depend on the order of the files."""
    uses, seen, marked = Counter(item.id for item in items), Counter[str](), []
    for item in items:
        if uses[item.id] > 1:
            content = ascii((item.passage, item.question, item.choices))
            id = f"{item.id}-{hashlib.sha256(content.encode()).hexdigest()[:6]}"
            seen[id] += 1
            item = replace(item, id=id if seen[id] == 1 else f"{id}-{seen[id]}")
        marked.append(item)
    return marked


def _load(source: Source) -> Dataset:
    paths, revision = FILES.whole(source.data, hub.Split(None, "train"))
    items = _told_apart([item for path in paths for item in files.items([path], partial(_item, path))])
    return Dataset(narrow(items, source.subjects, "click"), revision=revision)


def _cited(name: str, culture: float, language: float) -> Cited:
    overall = round((1_345 * culture + 650 * language) / 1_995, 4)
    source = "CLIcK's README, its two category scores weighted here by size"
    return Cited(name, overall, source, {"Culture": culture, "Language": language})


CLICK = Benchmark(
    "click",
    _load,
    ("micro accuracy", "macro accuracy"),
    title="CLIcK: culture and language",
    size=1_995,
    licence="none stated",
    source=REPO,
    cited=(_cited("Claude 2", 0.5172, 0.4539), _cited("GPT-3.5", 0.4930, 0.4232)),
    generated_note="lm-evaluation-harness scores CLIcK by log-likelihood and shows only four options. "
    "This score reads generated answers to all of the options, so it is not comparable with those.",
)
