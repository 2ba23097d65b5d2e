"""Turn the options that `specs.py` declares into the flags of `run` and `import`."""

import inspect
from collections.abc import Callable, Iterable
from types import GenericAlias
from typing import Annotated, Any

import typer

from apieval.options import OPTIONS, Declared, flag
from apieval.specs import Section


def signature(command: Callable[..., Any], names: Iterable[str] = OPTIONS) -> inspect.Signature:
    """The command's parameters, with a flag for each of these options in place of its `**options`."""
    argument, *own, _ = inspect.signature(command).parameters.values()
    ordered = sorted(names, key=lambda name: list(Section).index(OPTIONS[name].option.section))
    return inspect.Signature([argument, *(_parameter(name, OPTIONS[name]) for name in ordered), *own])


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
