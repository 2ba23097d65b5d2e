"""One model's results on the members of a suite, as means. Whatever a mean lacks is named."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from apieval.benchmarks.suites import CATEGORIES, COMET, TRANSLATION, category
from apieval.types import Json, Result


def category_of(benchmark: str, metric: str) -> str:
    """The Japanese category that a score enters, or "". No other metric or model can stand in for COMET."""
    name = category(benchmark)
    return "" if name == TRANSLATION and metric != COMET else name


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def summarise_suite(name: str, results: Sequence[Result], expected: Sequence[str] = ()) -> Json:
    members = [
        {"benchmark": result.run.benchmark, "run": result.run.id, "complete": result.summary["complete"]}
        | {key: result.summary["score"][key] for key in ("metric", "value", "low", "high")}
        for result in results
    ]
    scored = {member["benchmark"]: member for member in members if member["value"] is not None}
    counted = scored
    categories: dict[str, Json] = {}
    if name == "japanese":
        expected = [task for tasks in CATEGORIES.values() for task in tasks]
        counted = {task: member for task, member in scored.items() if category_of(task, member["metric"])}
        categories = {key: _category(tasks, counted) for key, tasks in CATEGORIES.items()}
    gaps = {
        "no score for": [task for task in expected if task not in scored],
        "incomplete:": [task for task, member in counted.items() if not member["complete"]],
        f"not scored by the leaderboard's COMET ({COMET}), so left out:": [
            task for task in expected if task in scored and task not in counted
        ],
        "edited copies, not the published benchmarks:": [each.run.benchmark for each in results if each.run.edited],
        "categories left out:": [key for key, mean in categories.items() if mean["value"] is None],
    }
    reasons = [f"{gap} {', '.join(names)}" for gap, names in gaps.items() if names]
    return {
        "suite": name,
        "model": results[0].run.configs[0].model if results else None,
        "prompt": ", ".join(dict.fromkeys(result.run.prompt for result in results)),
        "value": _mean(part["value"] for part in (categories or counted).values()),
        "partial": bool(reasons),
        "reasons": reasons,
        "notes": _notes(results),
        "categories": categories,
        "members": members,
    }


def _category(tasks: Sequence[str], counted: dict[str, Json]) -> Json:
    present = [task for task in tasks if task in counted]
    missing = [task for task in tasks if task not in counted]
    return {
        "value": _mean(counted[task]["value"] for task in present),
        "members": present,
        "missing": missing,
        "partial": bool(missing) or not all(counted[task]["complete"] for task in present),
    }


def _notes(results: Sequence[Result]) -> list[str]:
    """Each note once, after the benchmarks that have it unless all do."""
    noted: dict[str, list[str]] = {}
    for result in results:
        for note in result.run.notes:
            noted.setdefault(note, []).append(result.run.benchmark)
    return [note if len(on) == len(results) > 1 else f"{', '.join(on)}: {note}" for note, on in noted.items()]
