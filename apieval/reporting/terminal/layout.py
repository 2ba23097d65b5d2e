"""The blocks that every result is built from. Each starts with an empty line, or prints nothing."""

import json
from collections.abc import Iterable, Sequence

from rich.table import Table
from rich.text import Text

from apieval.reporting.console import out, safe, say, table
from apieval.types import Json

Fact = tuple[str, str]


def heading(text: str) -> None:
    out.print()
    out.print(safe(text), style="bold")


def grid(headers: Sequence[str], rows: Sequence[Sequence[str]], *, left: int = 1) -> None:
    if rows:
        figures = table(headers, rows, left=left)
        for column in figures.columns[left:]:
            column.no_wrap = out.width >= 80  # names fold first, but in a narrow window nothing may be cut
        out.print()
        out.print(figures)


def facts(pairs: Iterable[Fact]) -> None:
    """Names beside their values, leaving out the empty ones."""
    lines = Table.grid(padding=(0, 2))
    lines.add_column(no_wrap=True, style="dim")
    lines.add_column(overflow="fold")
    for name, text in pairs:
        if text:
            lines.add_row(name, Text(safe(text)))
    if lines.rows:
        out.print()
        out.print(lines)


def counted(counts: Json) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items() if count is not None)


def titled(metric: str) -> str:
    """A metric's name at the start of a cell. Identifiers such as char_f1 stay as they are."""
    return metric[0].upper() + metric[1:] if " " in metric or "-" in metric else metric


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def show_warnings(result: Json) -> None:
    for warning in result["warnings"]:
        say(f"Warning: {warning}")
