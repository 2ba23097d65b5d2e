"""`apieval import`."""

from pathlib import Path
from typing import Annotated

import typer

from apieval.cli.common import INCOMPLETE, AsJson, Cache, Details, print_json, stored


def import_(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Logs, batch files, tables or folders.")],
    benchmark: Annotated[str, typer.Option(metavar="NAME|FILE", help="The questions that the replies answer.")],
    model: Annotated[str, typer.Option(metavar="NAME", help="The model that wrote them.")],
    data: Annotated[Path | None, typer.Option(metavar="PATH", help="A local copy of the benchmark.")] = None,
    subject: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this subject or category. Can be repeated.")
    ] = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="A name for the run.")] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="FIELD=HEADER", help="A table: which column is which. Can be repeated.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="A table: its encoding, such as cp949.")] = None,
    task: Annotated[str | None, typer.Option(metavar="KIND", help="Own questions: as for `run`.")] = None,
    answer_format: Annotated[str | None, typer.Option(metavar="KIND", help="Own questions: as for `run`.")] = None,
    details: Details = False,
    as_json: AsJson = False,
    cache: Cache = None,
) -> None:
    """Score replies made by another tool, and store them as a run."""
    import asyncio

    from apieval.cost import billing
    from apieval.cost.totals import Conversion
    from apieval.importing import command, storing
    from apieval.importing.sources import ReplyFiles
    from apieval.reporting.console import say
    from apieval.reporting.document import terminal
    from apieval.reporting.views import closing
    from apieval.rescoring import score_cache
    from apieval.rescoring.neural import Scorers
    from apieval.settings import checked, load_env, pairs
    from apieval.specs import DataSpec
    from apieval.store import runs, studies

    load_env()
    spec = DataSpec(data=checked("data", data), subject=tuple(subject or ()), task=task, answer_format=answer_format)
    sources = ReplyFiles(encoding, pairs("column", column or []))
    imported = command.prepare(files, sources, say, model=model, benchmark=benchmark, spec=spec, name=name)
    scorers = Scorers((each.run for each in imported), say)
    with stored(cache, "create") as db:
        with db.atomic():
            for each in imported:
                storing.save(db, *each)
            if name:
                studies.record(db, name, [each.run for each in imported])
        failures = asyncio.run(scorers.fill(db, [each.run for each in imported]))
        results = [score_cache.score(db, runs.find(db, each.run.id)) for each in imported]
        summaries = [result.summary for result in results]
        output = billing.output(db, summaries, Conversion())
    if as_json:
        terminal.show(closing.warnings_view(summaries), cache)
        print_json(output)
    else:
        terminal.show(closing.closing_view(results, output, details=details), cache)
    for message in set(failures.values()):
        say(message)
    raise typer.Exit(0 if all(summary.complete for summary in summaries) and not failures else INCOMPLETE)
