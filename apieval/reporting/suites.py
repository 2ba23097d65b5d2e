"""A suite's means in the terminal, under the table of its members' scores."""

from apieval.reporting.console import out, safe, table
from apieval.reporting.figures import figure
from apieval.types import Json


def show_suite(summary: Json) -> None:
    out.print(safe(f"\nSuite {summary['suite']}: {summary['model']}, {summary['prompt']}"), style="bold")
    if categories := summary["categories"]:
        rows = [
            [name, ", ".join(mean["members"]), figure(mean["value"]), "partial" * mean["partial"]]
            for name, mean in categories.items()
            if mean["value"] is not None
        ]
        out.print("", table(["Category", "Tasks", "Mean", ""], rows, left=2), "")
        parts = f"{len(rows)} of {len(categories)} categories"
    else:
        parts = ", ".join(member["benchmark"] for member in summary["members"] if member["value"] is not None)
    label = "Overall (partial)" if summary["partial"] else "Overall"
    mean = "no score" if summary["value"] is None else f"{figure(summary['value'])}, the unweighted mean of {parts}"
    out.print(safe(f"{label}: {mean}"))
    for reason in summary["reasons"]:
        out.print(safe(f"  {reason}"))
    for note in summary["notes"]:
        out.print(safe(f"Note: {note}"))
