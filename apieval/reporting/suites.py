"""A suite's means in the terminal."""

from apieval.reporting.console import out, safe, table
from apieval.scoring.text_metrics import METRICS
from apieval.types import Json


def _figure(value: float | None, metric: str = "") -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if metric in METRICS and not METRICS[metric].percent else f"{100 * value:.2f}"


def show_suite(summary: Json) -> None:
    categories = summary["categories"]
    category_of = {task: name for name, mean in categories.items() for task in mean["members"]}
    rows = [
        [
            member["benchmark"] + ("" if member["complete"] else " (incomplete)"),
            *([category_of.get(member["benchmark"], "in no mean")] if categories else []),
            member["metric"],
            _figure(member["value"], member["metric"]),
            " to ".join(
                _figure(member[end], member["metric"]) for end in ("low", "high") if member[end] is not None
            ),
        ]
        for member in summary["members"]
    ]
    headers = ["Benchmark", *(["Category"] if categories else []), "Metric", "Score", "95% interval"]
    out.print(safe(f"\nSuite {summary['suite']}: {summary['model']}, {summary['prompt']}\n"))
    out.print(table(headers, rows, left=len(headers) - 2))
    if categories:
        means = (
            [name, ", ".join(mean["missing"]), _figure(mean["value"])] for name, mean in categories.items()
        )
        out.print()
        out.print(table(["Category", "Lacks", "Mean"], means, left=2))
    count = sum(part["value"] is not None for part in categories.values() or summary["members"])
    label = "Overall (partial)" if summary["partial"] else "Overall"
    parts = f"{count} of {len(categories)} categories" if categories else f"{count} benchmarks"
    out.print(f"\n{label}: {_figure(summary['value'])}, the unweighted mean of {parts}", style="bold")
    for reason in summary["reasons"]:
        out.print(safe(f"  {reason}"))
