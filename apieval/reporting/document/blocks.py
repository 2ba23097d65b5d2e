"""The blocks of a document. All of their text is plain, and each format escapes it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from apieval.notes import Note, Value

Fact = tuple[str, Value]  # a name and what is said of it. One with nothing to say is left out
TIED = "†"
_RANKS = "{best} marks the best, and {tied} a gap to it that could be chance (paired test, 5%, Holm's correction)."


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""  # in bold, before the text


class Postscript(Paragraph):
    """A line that the terminal puts right under the block before it."""


@dataclass(frozen=True)
class Alert:
    """A warning, which the terminal writes to standard error."""

    note: Note
    about: str = ""  # the runs that it concerns


@dataclass(frozen=True)
class Facts:
    """A list of named facts. The terminal never breaks a command, and breaks a tuple only between its parts."""

    items: Iterable[Fact]
    indent: int = 0  # lists with the same one line up in the terminal


@dataclass(frozen=True)
class Verbatim:
    text: str
    language: Literal["text", "bibtex"] = "text"


class Cell(NamedTuple):
    """A table's text with its marks, or a footnote with its letter."""

    text: str
    letters: Sequence[str] = ()  # of its footnotes
    best: bool = False
    tied: bool = False  # its gap to the best could be chance

    @property
    def raised(self) -> str:
        return (TIED if self.tied else "") + ",".join(self.letters)


Line = Sequence[Cell]


@dataclass(frozen=True)
class Footnotes:
    items: Line


@dataclass(frozen=True)
class Table:
    """A table, which is left out if it has no rows.

    `overflow` is what the terminal does if it is too wide: fold the words within their columns, stack the columns
    of words into one, or continue the figures in another table below.
    """

    head: Sequence[Cell | str]
    rows: Sequence[Sequence[Cell | str]]
    words: int = 1  # how many columns come before the figures
    caption: str = ""  # with one, it stands by itself, as a float does in LaTeX
    notes: Line = ()
    overflow: Literal["fold", "stack", "continue"] = "fold"
    together: int = 0  # how many of the last columns are never parted by that

    @property
    def lines(self) -> list[list[Cell]]:
        """The head, then the rows."""
        return [[Cell(each) if isinstance(each, str) else each for each in line] for line in (self.head, *self.rows)]

    def pieces(self, across: int) -> list[list[list[Cell]]]:
        """Splits its lines into tables of at most so many figures, each of which repeats the words."""
        starts = range(self.words, len(self.head), across)
        return [[line[: self.words] + line[start : start + across] for line in self.lines] for start in starts]

    def footnotes(self, best: str = "Bold", tied: str = TIED) -> Line:
        """Lists its notes, after one that explains the marks of rank, which each format draws in its own way."""
        is_ranked = any(cell.best for line in self.lines for cell in line)
        return [Cell(_RANKS.format(best=best, tied=tied)), *self.notes] if is_ranked else self.notes


Block = Heading | Paragraph | Alert | Facts | Verbatim | Footnotes | Table
MOST_ACROSS = 6  # figures in a table within the text of a page. More would shrink past reading
