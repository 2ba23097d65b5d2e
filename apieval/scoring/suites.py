"""Averages one model's results on the members of a suite. Whatever an average lacks is named."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from apieval.benchmarks.suites import CATEGORIES, COMET, TRANSLATION, category
from apieval.notes import merge
from apieval.summary import Summary


@dataclass(frozen=True)
class SuiteMember:
    benchmark: str
    run: str
    complete: bool
    metric: str
    value: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class SuiteCategory:
    value: float | None
    members: list[str]
    missing: list[str]
    partial: bool


@dataclass(frozen=True)
class Suite:
    suite: str
    model: str | None
    prompt: str
    value: float | None
    partial: bool
    reasons: list[str]  # why it is partial
    notes: list[str]
    categories: dict[str, SuiteCategory]
    members: list[SuiteMember]


def category_of(benchmark: str, metric: str) -> str:
    """The Japanese category that a score enters, or "". No other metric or model can stand in for COMET."""
    name = category(benchmark)
    return "" if name == TRANSLATION and metric != COMET else name


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def summarise_suite(name: str, runs: Sequence[Summary], expected: Sequence[str] = ()) -> Suite:
    members = list(map(_member, runs))
    scored = {member.benchmark: member for member in members if member.value is not None}
    counted = scored
    categories: dict[str, SuiteCategory] = {}
    if name == "japanese":
        expected = [task for tasks in CATEGORIES.values() for task in tasks]
        counted = {task: member for task, member in scored.items() if category_of(task, member.metric)}
        categories = {key: _category(tasks, counted) for key, tasks in CATEGORIES.items()}
    gaps = {
        "no score for": [task for task in expected if task not in scored],
        "incomplete:": [task for task, member in counted.items() if not member.complete],
        f"not scored by the leaderboard's COMET ({COMET}), so left out:": [
            task for task in expected if task in scored and task not in counted
        ],
        "edited copies, not the published benchmarks:": [each.benchmark for each in runs if each.edited],
        "categories left out:": [key for key, mean in categories.items() if mean.value is None],
    }
    reasons = [f"{gap} {', '.join(names)}" for gap, names in gaps.items() if names]
    return Suite(
        suite=name,
        model=runs[0].model if runs else None,
        prompt=", ".join(dict.fromkeys(each.prompt for each in runs)),
        value=_mean(part.value for part in (categories or counted).values()),
        partial=bool(reasons),
        reasons=reasons,
        notes=_notes(runs),
        categories=categories,
        members=members,
    )


def _member(summary: Summary) -> SuiteMember:
    score = summary.score
    return SuiteMember(
        summary.benchmark, summary.run.id, summary.complete, score.metric, score.value, score.low, score.high
    )


def _category(tasks: Sequence[str], counted: Mapping[str, SuiteMember]) -> SuiteCategory:
    present = [task for task in tasks if task in counted]
    missing = [task for task in tasks if task not in counted]
    partial = bool(missing) or not all(counted[task].complete for task in present)
    return SuiteCategory(_mean(counted[task].value for task in present), present, missing, partial)


def _notes(runs: Sequence[Summary]) -> list[str]:
    """Gives each stored note once, after the benchmarks that have it unless all do."""
    return [
        str(each.note) if len(each.places) == len(runs) > 1 else f"{', '.join(each.places)}: {each.note}"
        for each in merge({summary.benchmark: summary.run.notes for summary in runs})
    ]
