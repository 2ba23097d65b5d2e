"""KoBALT-700: expert questions on Korean linguistics, with ten options."""

import re

from apieval.benchmarks import files, hub
from apieval.benchmarks.subjects import narrow
from apieval.types import LETTERS, Benchmark, Cited, Dataset, Item, Json, Source

REPO, REVISION = "snunlp/KoBALT-700", "30c30a431066508e6bef77cfa6d6059b85b12f0d"
PATTERN = "/kobalt[^/]*(?:/(?:[^/]+/)*(?:train|raw)[^/]*)?|/train"
FILES = files.HubDataset(REPO, REVISION, "kobalt.*", PATTERN, "KoBALT's train.jsonl")
# The options are the last ten lines: a dialogue above them may have speakers A and B too.
OPTIONS = re.compile(r"(?s:(.*))" + "".join(rf"\n\s*{letter} ?[:.](.+)" for letter in LETTERS))
PARTS = re.compile(r"(?:지문:(.*?)\n\s*)?문제:(.*)", re.DOTALL)


def _item(_: int, row: Json) -> Item:
    text, gold = row["Question"].strip(), files.position(row["Answer"], LETTERS, 10)
    if not (found := OPTIONS.fullmatch(text)):
        return Item(row["ID"], row["Class"], text, LETTERS, gold, inline=True)
    body, *choices = (part.strip() for part in found.groups())
    passage, question = parts.groups("") if (parts := PARTS.fullmatch(body)) else ("", body)
    return Item(row["ID"], row["Class"], question.strip(), tuple(choices), gold, passage=passage.strip())


def _load(source: Source) -> Dataset:
    paths, revision = FILES.whole(source.data, hub.Split(None, "raw"))
    items = files.items(paths, _item)
    return Dataset(narrow(items, source.subjects, "kobalt"), revision=revision)


KOBALT = Benchmark(
    "kobalt",
    _load,
    ("micro accuracy", "macro accuracy"),
    title="KoBALT-700: linguistics, with ten options",
    size=700,
    prompt="cot",
    licence="CC BY-NC 4.0",
    source=REPO,
    cited=tuple(
        Cited(name, score, "KoBALT's repository, zero-shot CoT")
        for name, score in (("Claude 3.7 Sonnet", 0.61), ("GPT-4o", 0.44))
    ),
)
