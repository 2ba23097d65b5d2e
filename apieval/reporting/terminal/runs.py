"""The stored runs with their scores."""

from collections.abc import Mapping, Sequence

from apieval.reporting import naming
from apieval.reporting.console import out, say, table, warn
from apieval.reporting.figures import figure
from apieval.rescoring.listing import Entry, entries
from apieval.rescoring.score_cache import Brief
from apieval.store import studies
from apieval.store.database import Store
from apieval.types import JUDGE, Json, Run
from apieval.words import plural

NARROW, ID_WIDTH = 80, 12  # in a narrower window an id could be broken, and so could not be copied
NOT_GRADED = "?"
MARKS = {
    "*": "Incomplete: the score is of the questions answered so far.",
    "!": "Has warnings. The `score` command prints them.",
}


def show_runs(db: Store, names: Sequence[str] | None) -> None:
    """The latest first, or those that some names stand for."""
    rows = entries(db, names, warn)
    named = _names(db)
    cells = [_cells(row, named.get(row.run.id) or [row.run.name]) for row in rows]
    lines = table(["Run\nName", "Model\nBenchmark, prompt", "Score\nMetric", "Questions\nLast ran"], cells, left=2)
    if out.width < NARROW:
        lines.columns[0].width = ID_WIDTH
    out.print(lines)
    marks = {_mark(row.brief) for row in rows if row.brief}
    for mark in filter(marks.__contains__, MARKS):
        out.print(f"{mark} {MARKS[mark]}")
    if waiting := [row.run for row in rows if not (row.brief or row.is_unreadable)]:
        example = f"apieval score {waiting[0].id}"
        say(f"{NOT_GRADED} marks {plural(len(waiting), 'large run')} not scored yet. Score one with: {example}")


def _names(db: Store) -> Mapping[str, list[str]]:
    """By run, the studies and other names that stand for it."""
    named: dict[str, list[str]] = {}
    for name, members in studies.listing(db).items():
        for run_id in dict.fromkeys(member.run for member in members):
            named.setdefault(run_id, []).append(name)
    return named


def _mark(brief: Brief) -> str:
    if brief.answered < brief.items:
        return "*"
    return "!" if brief.warnings else ""


def _protocol(run: Run) -> list[str]:
    """In a result's words. Only grading shows whether samples were voted on, so here they are just counted."""
    record = {"shots": run.shots, "rotate": run.rotate, "samples": run.samples, "system": run.system}
    asked: Json = {"prompt": run.prompt, "method": run.configs[0].method, "record": record, "samples": None}
    if judge := run.roles.get(JUDGE):
        asked["judge"] = {"model": judge.model}
    words = naming.protocol(asked) | {"samples": f"{run.samples} samples" if run.samples > 1 else ""}
    return list(filter(None, words.values()))


def _cells(row: Entry, names: Sequence[str]) -> list[str]:
    run, brief, config = row.run, row.brief, row.run.configs[0]
    how = ", ".join([naming.marked(run.benchmark_label or run.benchmark, run.edited), *_protocol(run)])
    score, questions = ("unreadable", "") if row.is_unreadable else (NOT_GRADED, NOT_GRADED)
    if brief:
        score = f"{_mark(brief)} {figure(brief.score.value, brief.score.percent)}\n{brief.score.metric}".lstrip()
        questions = f"{brief.answered:,}" + (f" of {brief.population:,}" if brief.answered < brief.population else "")
    when = row.updated.strftime("%Y-%m-%d %H:%M")
    return [f"{run.id}\n{', '.join(names)}", f"{run.label or config.model}\n{how}", score, f"{questions}\n{when}"]
