"""LogicKor in its default setting: two-turn questions without examples, graded by a judge."""

from collections.abc import Sequence

from apieval.benchmarks import files, hub
from apieval.benchmarks.subjects import fold, narrow
from apieval.types import Benchmark, Dataset, Item, Json, Source

REPO = "maywell/LogicKor"
NAME = "logickor"
FILES = files.HubDataset(REPO, "", NAME, "/questions|/train[^/]*", "LogicKor's questions.jsonl")


def two(values: object, field: str) -> list[str]:
    """A text for each turn. LogicKor's question 3 has a third, which its makers never ask."""
    if not (isinstance(values, list) and len(values) >= 2 and all(isinstance(each, str | None) for each in values)):
        raise ValueError(f"its {field} are not a list of two texts")
    return [each or "" for each in values[:2]]


def _item(_: int, row: Json) -> Item:
    first, second = two(row["questions"], "questions")
    reference, later = two(row["references"], "references")
    if not (first and second):
        raise ValueError("one of its questions is empty")
    return Item(str(row["id"]), row["category"], first, reference=reference, turns=(second,), turn_references=(later,))


def _in_full(asked: str, items: Sequence[Item]) -> str:
    """Gives a category's whole name, such as "추론(Reasoning)", for either half of it."""
    halves = {fold(half): item.subject for item in items for half in item.subject.removesuffix(")").split("(")}
    return halves.get(fold(asked), asked)


def _load(source: Source) -> Dataset:
    paths, revision = FILES.whole(source.data, hub.Split(None, "train"))
    items = files.items(paths, _item)
    return Dataset(narrow(items, [_in_full(asked, items) for asked in source.subjects], NAME), revision=revision)


LOGICKOR = Benchmark(
    NAME,
    _load,
    ("mean of turns",),
    title="LogicKor: two-turn questions, graded by a judge",
    size=42,
    licence="CC BY-SA 4.0",
    source=REPO,
    notes=("LogicKor's leaderboard was judged by gpt-4-1106-preview, with its authors' own judge prompt.",),
    task="open",
    own_cap=True,
    rubric=NAME,
)
