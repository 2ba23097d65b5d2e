"""The commands that read results from the store."""

import sys
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from apieval.cli.common import INCOMPLETE, AsJson, Cache, Details, RunName, print_json, stored, warner
from apieval.words import plural

if TYPE_CHECKING:
    from apieval.store.database import Store
    from apieval.summary import Result, Summary
    from apieval.types import Run


def score(
    run: RunName = None,
    pattern: Annotated[
        str | None, typer.Option(metavar="REGEX", help="Read answers with this pattern; its group is the answer.")
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Also by each value of this column. Can be repeated.")
    ] = None,
    details: Details = False,
    as_json: AsJson = False,
    cache: Cache = None,
) -> None:
    """Print a stored run's result again, at no cost."""
    from apieval.grading.outcomes import compile_pattern
    from apieval.rescoring import results, score_cache
    from apieval.rescoring.stored import one
    from apieval.scoring.slices import by_columns

    def scored(db: "Store", found: "Run") -> "Result":
        return score_cache.score(db, found) if pattern is None else results.score(db, found, compile_pattern(pattern))

    with stored(cache) as db:
        result = one(db, run, scored, warner(cache))
    summary = replace(result.summary, by=by_columns(result, by)) if by else result.summary
    print_result(summary, cache, as_json=as_json, details=details)
    raise typer.Exit(0 if summary.complete else INCOMPLETE)


def print_result(summary: "Summary", cache: Path | None, *, as_json: bool, details: bool = False) -> None:
    from apieval.reporting.document import terminal
    from apieval.reporting.document.blocks import Alert
    from apieval.reporting.views.result import result_view

    if as_json:
        terminal.show(map(Alert, summary.warnings), cache)
        print_json(summary)
    else:
        terminal.show(result_view(summary, details=details), cache)


def show(
    run: RunName = None,
    status: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Such as wrong, unread or changed. Can be repeated.")
    ] = None,
    subject: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A subject or category. Can be repeated.")
    ] = None,
    item: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A question, such as Law/17. Can be repeated.")
    ] = None,
    rule: Annotated[list[str] | None, typer.Option(metavar="NAME", help="The rule that read the answer.")] = None,
    disagreements: Annotated[
        bool, typer.Option("--disagreements", help="Imported replies that their source marked differently.")
    ] = False,
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="Show at most this many.")] = 5,
    details: Annotated[bool, typer.Option("--details", help="Show examples and long replies in full.")] = False,
    as_json: AsJson = False,
    cache: Cache = None,
) -> None:
    """Print questions, their replies, and how each was read."""
    from apieval.reporting import browsing
    from apieval.reporting.console import say
    from apieval.reporting.views.replies import show_item_result
    from apieval.rescoring.stored import one

    wanted = browsing.Wanted(status or (), subject or (), item or (), rule or (), disagreements)
    with stored(cache) as db:
        chosen, found = one(db, run, lambda db, each: (each, browsing.find(db, each, wanted, limit)), warner(cache))
    if as_json:
        return print_json({"matching": found.matching, "questions": browsing.records(chosen, found)})
    for item_result in found.item_results:
        show_item_result(item_result, found.origins, details=details)
    more = " --limit N shows more." if found.matching > limit else ""
    return say(f"\nShowing {len(found.item_results):,} of {plural(found.matching, 'matching question')}.{more}")


def export(
    run: Annotated[str | None, typer.Argument(help="A run's id, or a name. Default: the latest run.")] = None,
    format: Annotated[Literal["jsonl", "csv"], typer.Option(help="CSV opens in Korean Excel.")] = "jsonl",
    as_json: AsJson = False,
    cache: Cache = None,
) -> None:
    """Write one line per question, as JSON Lines or CSV."""
    from apieval.reporting import exports
    from apieval.rescoring import stored as store

    results = [store.result(cache, None, warner(cache))] if run is None else store.results(cache, [run], warner(cache))
    if as_json:
        each = [{"run": result.run.id, "questions": list(exports.records(result))} for result in results]
        return print_json({"runs": each} if each[1:] else each[0])
    write = exports.write_csv if format == "csv" else exports.write_jsonl
    return write(chain.from_iterable(map(exports.records, results)), sys.stdout.buffer)
