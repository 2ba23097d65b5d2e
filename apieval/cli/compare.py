"""`apieval compare`."""

from typing import Annotated

import typer

from apieval.cli.common import INCOMPLETE, MISUSED, AsJson, Cache, print_json
from apieval.errors import UsageError

WORSE = 4  # an exit status


def compare(
    first: Annotated[str, typer.Argument(metavar="A", help="A run's id or name, a study's name, or an exported file.")],
    second: Annotated[str, typer.Argument(metavar="B", help="The same, to subtract: the baseline.")],
    fail_if_worse: Annotated[
        bool, typer.Option("--fail-if-worse", help="Exit with status 4 if A is really worse than B.")
    ] = False,
    tolerance: Annotated[
        float | None,
        typer.Option(metavar="POINTS", help="The drop to allow. A point is a hundredth of the score's scale."),
    ] = None,
    as_json: AsJson = False,
    cache: Cache = None,
) -> None:
    """Compare two runs, or two studies, on the questions that both answered."""
    from apieval.comparing.command import compare_sides
    from apieval.reporting.document import terminal
    from apieval.reporting.views.comparison import comparison_view
    from apieval.scoring import gate

    if tolerance is not None and not fail_if_worse:
        raise UsageError("--tolerance does nothing alone. Add --fail-if-worse.")
    if tolerance is not None and not 0 <= tolerance < gate.POINTS:
        raise UsageError(f"--tolerance is the drop to allow, from 0 to under {gate.POINTS} points, such as 1.5.")
    found = compare_sides(first, second, cache, (tolerance or 0.0) if fail_if_worse else None)
    if as_json:
        print_json(found)
    else:
        terminal.show(comparison_view(found), cache)
    if found.gate:
        statuses = {gate.PASSED: 0, gate.NOT_COMPARABLE: MISUSED, gate.INCOMPLETE: INCOMPLETE, gate.WORSE: WORSE}
        raise typer.Exit(statuses[found.gate.result])
