"""Several runs in one table, and two runs question by question."""

from collections.abc import Sequence

from apieval.reporting.console import money, out
from apieval.reporting.figures import NONE, figure, interval, share
from apieval.reporting.terminal.layout import as_json, counted, facts, grid, heading, show_warnings, titled
from apieval.scoring.compare import p_text
from apieval.scoring.remarks import plural
from apieval.types import Json

_GAP = ("A", "B", "A - B", "95% interval", "p")


def show_table(summaries: Sequence[Json]) -> None:
    """The closing table of several runs: one for each benchmark, best first."""
    for benchmark in dict.fromkeys(summary["benchmark"] for summary in summaries):
        runs = [summary for summary in summaries if summary["benchmark"] == benchmark]
        runs.sort(key=lambda run: (run["score"]["value"] is None, -(run["score"]["value"] or 0)))
        rows = [_run_row(run) for run in runs]
        # What every run shares moves to the heading, which leaves room for long model names.
        shared = {
            key: rows[0][key] for key in ("Model", "Prompt", "n") if len({row[key] for row in rows}) == 1
        }
        about = [f"n = {value}" if key == "n" else value for key, value in shared.items()]
        heading(f"{benchmark}, {runs[0]['score']['metric']}: {', '.join(about)}".removesuffix(": "))
        headers = [key for key in rows[0] if key not in shared]
        grid(headers, [[row[key] for key in headers] for row in rows], left=headers.index("Run") + 1)
    out.print("\nUnread: unparsed, truncated, refused or rejected. Cost includes cached replies.")
    if not all(summary["complete"] for summary in summaries):
        out.print("* Incomplete: scored on the questions answered so far.")


def _run_row(run: Json) -> dict[str, str]:
    score, cost = run["score"], run.get("cost") or {}
    unread = sum(run["counts"][status] for status in ("unparsed", "truncated", "refused", "rejected"))
    return {
        "Model": run["name"] or run["model"],
        "Prompt": run["prompt"],
        "Run": run["run"],
        "n": f"{run['answered']:,}",
        "Score": ("" if run["complete"] else "*") + figure(score["value"], score["percent"]),
        "95% interval": interval(score, score["percent"]),
        "Unread": share(unread, run["answered"]),
        "Cost": money(cost.get("total"), cost.get("currency")),
    }


def show_comparison(comparison: Json) -> None:
    heading(f"{comparison['benchmark']}: {plural(comparison['items'], 'question')} that both runs answered")
    sides = {"A": comparison["first"], "B": comparison["second"]}
    facts((side, f"{run['label']}, run {run['run']}") for side, run in sides.items())
    settings = [
        (each["setting"], _setting(each["first"]), _setting(each["second"]))
        for each in comparison["settings"]
    ]
    grid(("Differs in", "A", "B"), settings, left=3)
    _show_parts("Subject", "Subjects", comparison["subjects"])
    _show_parts("Category", "Categories", comparison["categories"])

    gaps = {gap["metric"]: gap for gap in (comparison["score"], comparison["accuracy"]) if gap}
    grid(("Overall", *_GAP), [_gap_row(titled(name), gap, gap["p_value"]) for name, gap in gaps.items()])
    right = (comparison["correct"] or {}).values()
    facts(
        [
            ("Correct in", counted(dict(zip(("both", "A only", "B only", "neither"), right, strict=False)))),
            ("Test", "\n".join(f"{gap['test']} for {name}" for name, gap in gaps.items())),
        ]
    )
    heading(comparison["conclusion"])
    show_warnings(comparison)


def _setting(value: object) -> str:
    if value is None or value == "":
        return NONE
    return value if isinstance(value, str) else as_json(value)


def _show_parts(kind: str, kinds: str, parts: Json) -> None:
    if not parts:
        return
    real = [(name, gap) for name, gap in parts.items() if gap["real"]]
    real.sort(key=lambda named: -named[1]["difference"])
    metric = next(iter(parts.values()))["metric"]
    heading(
        f"{kinds} that differ in {metric}: {len(real)} of {len(parts)} (p corrected for {len(parts)} tests)"
    )
    grid((kind, *_GAP), [_gap_row(name, gap, gap["p_adjusted"]) for name, gap in real])


def _gap_row(name: str, gap: Json, p_value: float) -> list[str]:
    percent = gap["percent"]
    return [
        name,
        figure(gap["first"], percent),
        figure(gap["second"], percent),
        figure(gap["difference"], percent, signed=True),
        interval(gap, percent, signed=True),
        p_text(p_value),
    ]
