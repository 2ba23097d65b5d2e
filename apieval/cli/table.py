"""`apieval table`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from apieval.cli.common import AsJson, Cache, RunNames, print_json, stored, write
from apieval.types import Json


def table(
    runs: RunNames = None,
    wide: Annotated[
        bool, typer.Option("--wide", help="One row per model and one column per benchmark, with the average.")
    ] = False,
    format: Annotated[
        Literal["markdown", "latex", "csv"] | None, typer.Option(help="Default: for the terminal.")
    ] = None,
    as_json: AsJson = False,
    cache: Cache = None,
) -> None:
    """Print several runs' scores as one table."""
    from apieval.reporting import tables
    from apieval.reporting.console import warn
    from apieval.reporting.terminal.tables import show_table, show_wide
    from apieval.reporting.wide import entrant, wide_table
    from apieval.rescoring.stored import results

    summaries, remarks, entrants = [], {}, []
    for result in results(cache, runs, warn):
        summaries.append(result.summary)
        remarks[result.run.id] = result.run.notes
        if wide:
            entrants.append(entrant(result))
        del result  # or it would stay in memory while the next one is read
    if as_json:
        output = {"runs": summaries, "cost": _cost(cache, summaries)}
        print_json(output | {"wide": wide_table(entrants)} if wide else output)
    elif wide and format:
        _write(tables.wide_text(wide_table(entrants), format))
    elif wide:
        show_wide(wide_table(entrants))
    elif format:
        _write(tables.leaderboard(summaries, format, remarks))
    else:
        show_table(summaries, remarks)


def _cost(cache: Path | None, summaries: list[Json]) -> Json:
    from apieval.cost import billing

    with stored(cache) as db:
        return billing.in_all(db, summaries).as_json()


def _write(text: str) -> None:
    from apieval.reporting.console import safe

    write(safe(text.replace("\r\n", "\n")) if sys.stdout.isatty() else text)
