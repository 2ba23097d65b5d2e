"""English MMLU, from the hub's Parquet files or from its authors' CSV files."""

from dataclasses import replace
from itertools import zip_longest
from operator import attrgetter
from pathlib import Path

from apieval.benchmarks import files as readers
from apieval.benchmarks import tables
from apieval.benchmarks.ja.splits import Splits, shuffled
from apieval.benchmarks.repositories import Files
from apieval.groups import grouped
from apieval.types import Item

LETTERS = "ABCD"


def read(files: Files) -> Splits:
    """The examples are the dev questions, one from each subject in turn."""
    if files.data and files.data.name == "test":
        files.data = files.data.parent  # which has the examples too
    test, dev = _subjects(files, "test"), _subjects(files, "dev")
    if not test:
        raise files.missing("all/test-00000-of-00001.parquet, data.tar or the *_test.csv files")
    turns = zip_longest(*map(shuffled, dev.values()))
    numbered = [replace(item, id=f"{item.subject}/{at}") for items in test.values() for at, item in enumerate(items)]
    return [item for turn in turns for item in turn if item], numbered


def _subjects(files: Files, split: str) -> dict[str, list[Item]]:
    # A local copy is searched for the CSV files first, as a stray test-00000 file could be of any data set.
    items = _from_csv(files, split) if files.data else []
    return dict(sorted(grouped(items or _from_parquet(files, split), attrgetter("subject")).items()))


def _from_csv(files: Files, split: str) -> list[Item]:
    ending = f"_{split}.csv"
    return [
        _item(Path(name).name.removesuffix(ending), row["question"], [row[each] for each in LETTERS], row["answer"])
        for name, text in files.members("data.tar", f"{split}/*{ending}").items()
        for row in tables.keyed(text, header=("question", *LETTERS, "answer"))
    ]


def _from_parquet(files: Files, split: str) -> list[Item]:
    if not (path := files.find(f"all/{split}-00000-of-00001.parquet")):
        return []
    files.last = path
    return [
        _item(row["subject"], row["question"], row["choices"], LETTERS[readers.position(row["answer"], "0123", 4)])
        for row in readers.rows(path)
    ]


def _item(subject: str, question: str, choices: list[str], answer: str) -> Item:
    if len(choices) != len(LETTERS):
        raise ValueError(f"a question has {len(choices)} options")
    return Item("", subject, f"Question: {question}", tuple(choices), readers.position(answer, LETTERS, 4))
