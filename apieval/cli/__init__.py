"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from apieval.cli import (
    catalog,
    compare,
    helping,
    importing,
    methods,
    report,
    results,
    review,
    run,
    strays,
    table,
    upkeep,
)
from apieval.errors import UsageError
from apieval.version import __version__

app = typer.Typer(
    cls=strays.Root, add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)


def _version(asked: bool) -> None:
    if asked:
        print(f"apieval {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Measure how well a language model knows Korean, through its API."""


_COMMANDS: dict[str, Sequence[Callable[..., object]]] = {
    "Measure": [run.run, importing.import_],
    "Read results": [catalog.runs, results.score, results.show, review.review, compare.compare],
    "Share results": [table.table, methods.methods, report.report, results.export],
    "Before you run": [catalog.benchmarks, catalog.providers, catalog.audit],
}
for purpose, commands in _COMMANDS.items():
    for command in commands:
        app.command(command.__name__.rstrip("_"), cls=helping.GroupedCommand, rich_help_panel=purpose)(command)
app.add_typer(upkeep.cache_app, name="cache", rich_help_panel="Manage the store")
app.add_typer(upkeep.batches_app, name="batches", rich_help_panel="Manage the store")


def main() -> None:
    gc.set_threshold(50_000)  # a run holds many small objects, which the default would scan again and again
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # SIGTERM is Ctrl-C by another name, also in a background job, whose shell ignores SIGINT for it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    named: dict[str, Path | None] = {}  # see `name_store`
    try:
        app(prog_name="apieval", obj=named)
    except (UsageError, OSError) as error:
        from apieval.reporting.console import say

        say(error.note if isinstance(error, UsageError) else str(error), "Error: ", cache=named.get("cache"))
        if isinstance(error, OSError):  # standard output may be what failed, and exit would flush it again
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(2)
