"""Turn the options that `specs.py` declares into the flags of `apieval run`."""

import inspect
from collections.abc import Callable
from types import GenericAlias
from typing import Annotated, Any

import typer

from apieval.options import OPTIONS, Declared, flag
from apieval.specs import Section


def signature(command: Callable[..., Any]) -> inspect.Signature:
    """The command's parameters, with a flag for each option in place of its `**options`."""
    study, *own, _ = inspect.signature(command).parameters.values()
    ordered = sorted(OPTIONS.items(), key=lambda pair: list(Section).index(pair[1].option.section))
    return inspect.Signature([study, *(_parameter(*each) for each in ordered), *own])


def _parameter(name: str, declared: Declared) -> inspect.Parameter:
    kind = GenericAlias(list, declared.plain) if declared.is_list else declared.plain
    is_three_way = kind is bool and declared.default is None
    option = typer.Option(
        f"{flag(name)}/{flag(f'no_{name}')}" if is_three_way else flag(name),
        metavar=declared.option.metavar or None,
        help=declared.option.help,
        show_default=False,
        rich_help_panel=declared.option.section,
    )
    annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
