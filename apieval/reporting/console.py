"""Terminal output in which users' and models' text stays text: no markup, no control sequences, no secrets."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from apieval.notes import Command, Note, render
from apieval.redaction import hidden

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

# Controls but for tab and newline, bidirectional overrides, and surrogates, which no encoding can write.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_QUOTED = re.compile("`[^`]*`")
_GLUE = "\0"  # stands for a space at which no line may break; safe text has none


def safe(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], hidden(text))


def single_line(text: str) -> str:
    """Makes text safe, and one line. It is composed, since macOS names files in separate jamo, which kotex lacks."""
    return safe(" ".join(unicodedata.normalize("NFC", text).split()))


def say(message: Note | str, prefix: str = "", *, cache: Path | None = None) -> None:
    """Tells the user, on standard error. `cache` is the store that the user named, for suggested commands."""
    if isinstance(message, Note) and message.level == "warning" and not prefix:
        prefix = "Warning: "
    words = safe(prefix + render(message, cache=cache))
    if err.is_terminal:  # a log gets whole lines, and a terminal whole words
        command = safe(render(_closing_command(message), cache=cache))
        words = "\n".join(_wrapped(line, command) for line in words.split("\n"))
    err.print(words, soft_wrap=True)


def warn(message: Note | str, about: str = "", *, cache: Path | None = None) -> None:
    say(message, f"Warning ({about}): " if about else "Warning: ", cache=cache)


def _closing_command(message: Note | Command | str) -> Command | str:
    if isinstance(message, Note) and message.fix:
        return _closing_command(message.fix[-1])
    return message if isinstance(message, Command) else ""


def _wrapped(line: str, command: str) -> str:
    """Wraps a line, with any closing command on a line of its own. Paths and commands stay whole, to be copied."""
    if len(line) <= err.width:
        return line
    sentences = line.removesuffix(command)
    glued = _QUOTED.sub(lambda found: found[0].replace(" ", _GLUE), sentences)
    lines = textwrap.wrap(glued, err.width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
    return "\n".join(lines).replace(_GLUE, " ") + (f"\n    {command}" if sentences != line else "")


def table(headers: Sequence[str], rows: Iterable[Sequence[str]], *, left: int = 1) -> Table:
    """Makes a table whose first `left` columns are words and the rest figures. Long cells fold, and are never cut."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for at, header in enumerate(headers):
        grid.add_column(Text(safe(header)), justify="left" if at < left else "right", overflow="fold")
    for row in rows:
        grid.add_row(*(Text(safe(cell)) for cell in row))
    return grid


def money(amount: float | None, currency: str | None) -> str:
    if amount is None:
        return "unknown"
    digits = bare_money(amount, currency)
    return f"${digits}" if currency in ("USD", None) else f"{digits} {currency}"


def bare_money(amount: float, currency: str | None) -> str:
    """Writes an amount without naming its currency."""
    digits = 0 if currency == "KRW" and amount >= 100 else 4 if 0 < amount < 0.1 else 2
    return f"{amount:,.{digits}f}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes // 60}h {minutes % 60:02}m" if minutes >= 60 else f"{minutes}m {rest:02}s" if minutes else f"{rest}s"
    )
