"""Find the flaws in a set of questions that can bend a score."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from apieval.groups import grouped
from apieval.types import LETTERS, Benchmark, Dataset, Item

SKEWED_BELOW = 0.01  # the p-value under which an answer key counts as skewed


@dataclass(frozen=True)
class AnswerKey:
    """How often each position is the answer, tested against every option being equally likely."""

    counts: dict[str, int]
    expected: dict[str, float]
    p_value: float
    skewed: bool


@dataclass(frozen=True)
class Audit:
    """What `apieval audit --json` prints. Each finding is a list of item ids, or of groups of them."""

    benchmark: str
    items: int
    subjects: int
    examples: int
    duplicates: list[list[str]]
    conflicting_answers: list[list[str]]
    reordered_duplicates: list[list[str]]
    reordered_conflicts: list[list[str]]
    examples_in_test: list[list[str]]
    examples_in_same_subject: list[list[str]]
    repeated_options: list[str]
    repeated_answer: list[str]
    letter_options: list[str]
    number_options: list[str]
    empty_text: list[str]
    not_nfc: list[str]
    surplus_rows: int
    answer_key: AnswerKey | None
    bad_rows: list[str]
    remarks: list[str]


def _bare(text: str) -> str:
    return "".join(text.split())


def _content(item: Item) -> tuple[str, tuple[str, ...]]:
    asked = (item.system, *item.history, item.passage + item.question, *item.turns)
    return _bare("\0".join(asked)), tuple(map(_bare, item.choices))


def _unordered(item: Item) -> Hashable:
    text, choices = _content(item)
    return text, tuple(sorted(choices))


def _answer(item: Item) -> str:
    return "\n".join(sorted(_bare(item.choices[at]) for at in _golds(item))) or _bare(item.reference)


def _golds(item: Item) -> tuple[int, ...]:
    return item.golds if item.gold is None else (item.gold,)


def _answer_key(items: Sequence[Item]) -> AnswerKey | None:
    from scipy.special import chdtrc

    golds = Counter(item.gold for item in items if item.gold is not None)
    sizes = Counter(len(item.choices) for item in items if item.gold is not None)
    if not golds:
        return None
    expected = [sum(count / size for size, count in sizes.items() if at < size) for at in range(max(sizes))]
    statistic = sum((golds[at] - mean) ** 2 / mean for at, mean in enumerate(expected))
    p_value = float(chdtrc(len(expected) - 1, statistic))
    labels = max((item.labels for item in items if item.choices), key=len)
    labels = labels if len(labels) == len(expected) else LETTERS
    counts = {labels[at]: golds[at] for at in range(len(expected))}
    return AnswerKey(counts, dict(zip(labels, expected, strict=False)), p_value, p_value < SKEWED_BELOW)


def audit(benchmark: Benchmark, dataset: Dataset) -> Audit:
    """Looks for every kind of flaw. Whitespace is ignored throughout."""
    items = dataset.items
    same = grouped(items, _content)
    duplicates = [group for group in same.values() if len(group) > 1]
    reordered = [g for g in grouped(items, _unordered).values() if len(g) > 1 and len(set(map(_content, g))) > 1]
    examples = {example.id: example for pool in dataset.examples.values() for example in pool}
    leaks = [[example, *same[_content(example)]] for example in examples.values() if _content(example) in same]
    listed = [(item, [choice.strip() for choice in item.choices]) for item in items if item.choices and not item.inline]
    repeated = [(item, choices) for item, choices in listed if len(set(choices)) < len(choices)]
    return Audit(
        benchmark=benchmark.name,
        items=len(items),
        subjects=len({item.subject for item in items}),
        examples=len(examples),
        duplicates=_ids(duplicates),
        conflicting_answers=_ids(g for g in duplicates if len({(_golds(item), item.reference) for item in g}) > 1),
        reordered_duplicates=_ids(reordered),
        reordered_conflicts=_ids(group for group in reordered if len(set(map(_answer, group))) > 1),
        examples_in_test=_ids(leaks),
        examples_in_same_subject=_ids(
            group for group in leaks if any(group[0] in dataset.examples.get(item.subject, ()) for item in group[1:])
        ),
        repeated_options=[item.id for item, _ in repeated],
        repeated_answer=[
            item.id for item, choices in repeated if any(choices.count(choices[at]) > 1 for at in _golds(item))
        ],
        letter_options=[item.id for item, choices in listed if set(choices) & set(LETTERS[: len(choices)])],
        number_options=[
            item.id for item, choices in listed if any(str(n) in choices for n in range(1, len(choices) + 1))
        ],
        empty_text=[
            item.id for item in items if not all(map(str.strip, (item.passage + item.question, *item.choices)))
        ],
        not_nfc=[
            item.id
            for item in items
            if not unicodedata.is_normalized("NFC", " ".join((item.passage, item.question, *item.choices)))
        ],
        surplus_rows=len(items) - len(same),
        answer_key=_answer_key(items),
        bad_rows=list(dataset.skipped),
        remarks=[*map(str, dataset.warnings), *dataset.remarks],
    )


def _ids(groups: Iterable[Sequence[Item]]) -> list[list[str]]:
    return [[item.id for item in group] for group in groups]
