"""The grid that every format of a user's file is read into, and the limits on its size."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from apieval.errors import UsageError

MAX_BYTES = 50 << 20
MAX_UNPACKED = 200 << 20
MAX_ROWS = 200_000
MAX_COLUMNS = 200
MAX_CELLS = 5_000_000
MAX_QUESTION = 100_000  # characters, with its passage and options
TITLE_ROWS = 50  # the header must be among this many rows


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A cell whose text cannot be known. It is an error only in a column that is used."""

    cause: str
    value: Any = field(default="", repr=False, compare=False)  # the nearest text, or the JSON value


class Labelled(tuple[str, ...]):
    """Options whose file gives each a label in a field of its own."""

    labels: Sequence[str]

    def __new__(cls, texts: Iterable[str], labels: Sequence[str]) -> "Labelled":
        made = super().__new__(cls, texts)
        made.labels = labels
        return made


class Chat(tuple[str, ...]):
    """The texts of a list of messages."""

    roles: Sequence[str]

    def __new__(cls, texts: Iterable[str], roles: Sequence[str]) -> "Chat":
        made = super().__new__(cls, texts)
        made.roles = roles
        return made


Cell = str | tuple[str, ...] | Unreadable


class Row(NamedTuple):
    place: str
    cells: Sequence[Cell]
    problem: str = ""  # why it could not be split into cells

    def cell(self, at: int) -> Cell:
        """Gives a column's cell. A row may stop short of its last, empty ones."""
        return self.cells[at] if at < len(self.cells) else ""


class Grid:
    """A sheet's rows. The first are read at once, to look for the header, and the rest only on demand."""

    def __init__(self, rows: Iterable[Row], name: str = "", *, keyed: bool = False) -> None:
        self.name = name  # of the sheet, in a workbook
        self.keyed = keyed  # made from objects, so its first row is their keys
        self._rest = iter(rows)
        self.first = list(islice(self._rest, TITLE_ROWS + 1))

    def rows(self, start: int = 0) -> Iterator[Row]:
        """Reads on from one of the first rows. This can be done only once."""
        return chain(self.first[start:], self._rest)


def blank(cell: Cell) -> bool:
    return not (cell.strip() if isinstance(cell, str) else cell)


def clean(text: str) -> str:
    """One spelling for what differs only by the program or system that saved it."""
    for written, meant in (("\r\n", "\n"), ("\r", "\n"), ("\xa0", " "), ("\u200b", ""), ("\ufeff", "")):
        text = text.replace(written, meant)
    return unicodedata.normalize("NFC", text).strip()


def too_large(path: Path) -> UsageError:
    return UsageError(
        f"{path} is over a limit: {MAX_BYTES >> 20} MB ({MAX_UNPACKED >> 20} MB unpacked), "
        f"{MAX_ROWS:,} rows or {MAX_CELLS:,} cells, even empty ones. Split it into smaller files."
    )


def bounded(path: Path, rows: Iterable[Row]) -> Iterator[Row]:
    """The rows that are not empty, until they pass a limit."""
    cells = characters = 0
    for count, row in enumerate(rows):
        cells += len(row.cells)
        if count > MAX_ROWS or cells > MAX_CELLS:
            raise too_large(path)
        characters += sum(len(str(cell)) for cell in row.cells)
        if characters > MAX_UNPACKED:
            raise too_large(path)
        if row.problem or not all(map(blank, row.cells)):
            yield row
