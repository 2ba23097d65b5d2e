"""`apieval run`."""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from apieval.cli.common import INCOMPLETE, INTERRUPTED, MISUSED, AsJson, Details, Yes, confirm, on_terminal, print_json
from apieval.cli.options import signature
from apieval.reporting import hints

if TYPE_CHECKING:
    from apieval.running.command import Command
    from apieval.types import Json, Result

Study = Annotated[
    Path | None,
    typer.Argument(metavar="STUDY.toml", help="A study file. Options given here replace its top-level ones."),
]


def run(
    *, study: Study = None, details: Details = False, as_json: AsJson = False, yes: Yes = False, **options: Any
) -> None:
    """Evaluate a model, or with --dry-run only estimate the cost."""
    with ExitStack() as stack:
        with _without_collecting():
            from apieval.cli.interrupts import run_interruptibly
            from apieval.reporting.console import say
            from apieval.reporting.progress import Progress
            from apieval.reporting.quotes import show_quote
            from apieval.running.command import misused, prepare
            from apieval.study import read

            progress = Progress()
            asked = read({"study": study, **options})
            hints.use_store(asked.command.cache)
            command = stack.enter_context(prepare(asked, progress.hear))
        if command.settings.dry_run:
            return print_json(command.dry_run()) if as_json else show_quote(command.quote())
        if not yes and on_terminal() and any(job.missing for job in command.jobs):
            _confirm_spend(command)
        interrupts = run_interruptibly(lambda: progress.during(command.fill()))
        command.interrupted = interrupts > 0
        if interrupts > 1 and not as_json:
            say("Interrupted. Requests that had been sent got no reply, and may still be billed.")
            raise typer.Exit(INTERRUPTED)
        made = command.results()
        output = command.output(made)
    _show(made, output, progress.warnings, as_json=as_json, details=details)
    if command.interrupted:
        raise typer.Exit(INTERRUPTED)
    if any(map(misused, made)):
        raise typer.Exit(MISUSED)
    raise typer.Exit(INCOMPLETE if any(result.figures.stopped for result in made) else 0)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Modules and a plan last until the end, so searching them for garbage only delays the first request."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _show(made: "list[Result]", output: "Json", said: list[str], *, as_json: bool, details: bool) -> None:
    from apieval.reporting.terminal import closing

    if as_json:
        closing.show_all_warnings([result.summary for result in made])
        print_json(output)
    else:
        closing.show_results(made, output, details=details, said=said)
    closing.show_stops(made)


def _confirm_spend(command: "Command") -> None:
    from apieval.reporting.quotes import question

    quote = command.quote(exact=False)
    if quote.is_worth_asking:
        confirm(question(quote))


run.__signature__ = signature(run)  # type: ignore[attr-defined]
