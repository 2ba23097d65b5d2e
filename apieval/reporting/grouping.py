"""What many runs say, said once, with the runs that it concerns named in few words."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from apieval.reporting import hints, naming
from apieval.types import Json, Run

_NUMBER = re.compile(r"(?<![\w.:/-])\d+(?:,\d{3})*(?:\.\d+)?%?(?![\w/-]|\.\d)")  # but none within a name
_COUNTED_NOUN = re.compile(r"(# \w+?)s\b")
LONGEST_LIST = 60  # characters. Past that it is quicker to read which runs are not meant


class Name(NamedTuple):
    run: str
    model: str
    benchmark: str
    prompt: str

    @classmethod
    def of_run(cls, run: Run) -> "Name":
        benchmark = naming.marked(run.benchmark_label or run.benchmark, run.edited)
        return cls(run.id, run.label or run.configs[0].model, benchmark, run.prompt)

    @classmethod
    def of_summary(cls, summary: Json) -> "Name":
        benchmark = naming.marked(summary["benchmark_label"] or summary["benchmark"], summary["edited"])
        return cls(summary["run"], summary["label"] or summary["model"], benchmark, summary["prompt"])


class Remark(NamedTuple):
    about: str  # the runs that say it
    text: str


def which(chosen: Iterable[Name], among: Sequence[Name]) -> str:
    """A model or a benchmark stands for all of its runs."""
    chosen = set(chosen)
    if len(among) > 1 and chosen >= set(among):
        return "both runs" if len(among) == 2 else f"all {len(among)} runs"
    named, others = _named(chosen, among), _named(set(among) - chosen, among)
    return f"all runs except {others}" if others and len(named) > LONGEST_LIST + len(others) else named


def _named(chosen: set[Name], among: Sequence[Name]) -> str:
    left = [name for name in among if name in chosen]
    said = []
    for field in ("model", "benchmark", "prompt"):
        whole = []
        for value in dict.fromkeys(getattr(name, field) for name in left):
            own = [name for name in among if getattr(name, field) == value]
            if chosen.issuperset(own) and sum(name in left for name in own) > 1:
                whole.append(value)
        left = [name for name in left if getattr(name, field) not in whole]
        if whole:
            said.append(", ".join(whole))
    for model in dict.fromkeys(name.model for name in left):
        said.append(f"{model} on {', '.join(_task(name, among) for name in left if name.model == model)}")
    return "; ".join(said)


def _task(name: Name, among: Sequence[Name]) -> str:
    """Its benchmark, and whatever else tells it from its model's other runs."""
    prompts = Counter(other.prompt for other in among if (other.model, other.benchmark) == (name.model, name.benchmark))
    if prompts[name.prompt] > 1:
        return f"{name.benchmark} in run {name.run}"
    return f"{name.benchmark} {name.prompt}" if len(prompts) > 1 else name.benchmark


def remarks(said: Iterable[tuple[Name, str]], among: Sequence[Name], *, exact: bool = False) -> list[Remark]:
    """Unless `exact`, sentences that differ only in their numbers are one, which gives the range of each."""
    groups: dict[object, list[tuple[Name, str]]] = {}
    for name, text in said:
        sentences, command = hints.split(text)
        shape = _COUNTED_NOUN.sub(r"\1", _NUMBER.sub("#", sentences))
        groups.setdefault(text if exact else (shape, command.replace(name.run, "")), []).append((name, text))
    return [Remark(which((name for name, _ in group), among), _merged(group, among)) for group in groups.values()]


def _merged(group: Sequence[tuple[Name, str]], among: Sequence[Name]) -> str:
    """In the words of the run with the highest share, whose command is then the one suggested."""

    def numbers(text: str) -> list[str]:
        return _NUMBER.findall(hints.split(text)[0])

    def highest_share(text: str) -> float:
        return max((_value(number) for number in numbers(text) if number.endswith("%")), default=0)

    worst, text = max(group, key=lambda member: (highest_share(member[1]), len(member[1])))
    ranges = map(_range, zip(*(numbers(text) for _, text in group), strict=True))
    sentences, command = hints.split(text)
    sentences = _NUMBER.sub(lambda _: next(ranges), sentences)
    if len({highest_share(text) for _, text in group}) > 1:
        first, stop, rest = sentences.partition(". ")
        sentences = f"{first.rstrip('.')}. The worst is {which([worst], among)}{stop or '.'}{rest}"
    return f"{sentences} {command}".rstrip()


def _value(number: str) -> float:
    return float(number.rstrip("%").replace(",", ""))


def _range(numbers: Sequence[str]) -> str:
    low, high = min(numbers, key=_value), max(numbers, key=_value)
    return low if low == high else f"{low}–{high}"
