"""`apieval import`."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from apieval.cli.common import AsJson, Details, Yes
from apieval.cli.options import signature
from apieval.cli.run import carry_out
from apieval.options import OPTIONS
from apieval.specs import JUDGING, SendingSpec

if TYPE_CHECKING:
    from apieval.running.command import Invocation
    from apieval.running.events import Listener
    from apieval.study.grid import Study

# What grading by a judge or a scorer needs.
_AS_FOR_RUN = [
    *(name for name, each in OPTIONS.items() if each.option.section == JUDGING or each.spec is SendingSpec),
    *("dry_run", "max_cost", "currency", "krw_per_usd", "accept", "same_model", "cache"),
]


def import_(
    *,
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
    benchmark_column: Annotated[
        list[str] | None, typer.Option(metavar="FIELD=HEADER", help="Own questions: as --column for `run`.")
    ] = None,
    context: typer.Context,
    details: Details = False,
    as_json: AsJson = False,
    yes: Yes = False,
    **options: Any,
) -> None:
    """Score replies made by another tool, and store them as a run."""

    def start(asked: "Study", tell: "Listener") -> "AbstractContextManager[Invocation]":
        from apieval.importing.sources import ReplyFiles
        from apieval.running.imports import prepare_import
        from apieval.settings import pairs

        return prepare_import(asked, files, ReplyFiles(encoding, pairs("column", column or [])), tell)

    options |= {"benchmark": benchmark, "model": model, "data": data, "subject": subject, "name": name}
    options |= {"task": task, "answer_format": answer_format, "column": benchmark_column}
    carry_out(options, start, context, details=details, as_json=as_json, yes=yes)


import_.__signature__ = signature(import_, _AS_FOR_RUN)  # type: ignore[attr-defined]
