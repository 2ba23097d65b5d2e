"""`apieval review`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from apieval.cli.common import AsJson, Cache, RunName, print_json, stored, warner
from apieval.cli.results import print_result
from apieval.errors import UsageError
from apieval.notes import Command, info, warning
from apieval.words import plural


def review(
    run: RunName = None,
    output: Annotated[Path | None, typer.Option(metavar="SHEET", help="Write a sheet: .xlsx or .csv.")] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="With --output: a random sample, to measure agreement on.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Picks that sample.")] = 0,
    apply: Annotated[Path | None, typer.Option(metavar="SHEET", help="Store what was filled in.")] = None,
    withdraw: Annotated[bool, typer.Option("--withdraw", help="Take back the corrections of this run.")] = False,
    item: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="With --withdraw: only this question's. Can be repeated.")
    ] = None,
    as_json: AsJson = False,
    cache: Cache = None,
) -> None:
    """Have a person check replies in a spreadsheet, and correct keys and verdicts."""
    from apieval.reporting.console import say
    from apieval.rescoring import score_cache
    from apieval.rescoring.stored import one
    from apieval.reviewing import command, reading

    if sum(map(bool, (output, apply, withdraw))) != 1:
        raise UsageError("Give one of --output SHEET, --apply SHEET and --withdraw.")
    if (limit and not output) or (item and not withdraw):
        raise UsageError("--limit goes with --output, and --item with --withdraw.")
    with stored(cache) as db:
        result = one(db, run, score_cache.score, warner(cache))
        if output:
            rows = command.write_sheet(db, result, output, limit, seed)
            return _print_written(result.run.id, output, rows, cache, is_sample=bool(limit), as_json=as_json)
        if apply:
            say(f"Stored {plural(command.apply_sheet(db, result, apply), 'new correction')}.")
            if blanks := reading.blanks_in_sample(apply):
                warner(cache)(warning("sample_has_blanks", rows=blanks))
        else:
            say(f"Withdrew {plural(command.withdraw(db, result, item or ()), 'correction')}, for every run.")
        result = one(db, run or result.run.id, score_cache.score, warner(cache))
    if result.run.second_opinion and not result.summary.complete:
        say(info("opinions_lacking"))
    return print_result(result.summary, cache, as_json=as_json)


def _print_written(
    run: str, output: Path, rows: list[dict[str, str]], cache: Path | None, *, is_sample: bool, as_json: bool
) -> None:
    import shlex

    from apieval.reporting.console import say

    chosen = Counter(row["chosen_as"] for row in rows if row["chosen_as"])
    if as_json:
        return print_json({"run": run, "output": str(output), "rows": len(rows), "chosen_as": chosen})
    apply_it = Command(f"review {run}", f"--apply {shlex.quote(str(output))}")
    reasons = "".join(f"\n  {count:,} {why}" for why, count in chosen.items())
    say(f"Wrote {plural(len(rows), 'row')} to {output}.{reasons}")
    return say(info("fill_sample" if is_sample else "fill_sheet", apply_it), cache=cache)
