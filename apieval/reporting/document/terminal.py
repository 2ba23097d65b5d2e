"""Prints blocks in the terminal. Every layout fits 80 columns, and none depends on colour."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from textwrap import TextWrapper

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.table import Table as RichTable
from rich.text import Text

from apieval.notes import Command, Value, render
from apieval.reporting import console
from apieval.reporting.console import out, safe
from apieval.reporting.document.blocks import (
    Alert,
    Block,
    Cell,
    Fact,
    Facts,
    Footnotes,
    Heading,
    Line,
    Paragraph,
    Postscript,
    Table,
    Verbatim,
)

Column = list[Text]  # a heading, then its figures

GAP = 2  # between columns
NARROWEST = 20  # that words are squeezed to
LONGEST_HEADING = 20
BEST, TIED = "*", "="  # plain signs, for a terminal with no bold type


def show(blocks: Iterable[Block], cache: Path | None = None) -> None:
    """Prints each block after an empty line. `cache` is the store that the user named, for suggested commands."""
    for block in blocks:
        match block:
            case Heading(text):
                out.print()
                out.print(safe(text), style="bold")
            case Postscript(text):
                out.print(safe(text))
            case Paragraph(text, lead):
                out.print("\n" + safe(f"{lead} {text}".lstrip()))
            case Alert(note, about):
                console.warn(note, about, cache=cache)
            case Facts(items, indent):
                _facts([(name, value) for name, value in items if value], indent, cache)
            case Verbatim(text):
                out.print(safe(text), soft_wrap=True)
            case Footnotes(items):
                _footnotes(items)
            case Table() if block.rows:
                (_continued if block.overflow == "continue" else _folded)(block)
                show([Footnotes(notes)] if (notes := block.footnotes(BEST, TIED)) else [])


def _facts(facts: Sequence[Fact], indent: int, cache: Path | None) -> None:
    indent = max([indent, *(cell_len(name) + GAP for name, _ in facts)])
    if facts:
        out.print()
    for name, value in facts:
        for at, line in enumerate(_wrapped(value, out.width - indent, cache)):
            out.print(Text.assemble((set_cell_size("" if at else name, indent), "dim"), line), soft_wrap=True)


def _wrapped(value: Value, width: int, cache: Path | None) -> list[str]:
    text = safe(_packed(map(render, value), width) if isinstance(value, tuple) else render(value, cache=cache))
    if isinstance(value, Command):
        return [text]  # whole, so that it can be copied
    return [line.plain.rstrip() for line in Text(text).wrap(out, max(width, NARROWEST), overflow="fold")]


def _packed(entries: Iterable[str], width: int) -> str:
    """Joins a list with commas, and breaks its lines between entries."""
    lines: list[str] = []
    for entry in entries:
        if lines and cell_len(f"{lines[-1]}, {entry},") <= width:
            lines[-1] += f", {entry}"
        else:
            lines.append(entry)
    return ",\n".join(lines)


def _footnotes(notes: Line) -> None:
    """Prints each sentence, indented under its letter if it has one."""
    out.print()
    for note in notes:
        line = RichTable.grid(padding=(0, 1))
        if note.raised:
            line.add_column(no_wrap=True)
        line.add_column(overflow="fold")
        line.add_row(*(Text(safe(words)) for words in (note.raised, note.text) if words))
        out.print(line)


def _noted(cell: Cell) -> str:
    return f"{cell.text} [{cell.raised}]" if cell.raised else cell.text


def _folded(table: Table) -> None:
    lines = [list(map(_noted, line)) for line in table.lines]
    (_stacked if table.overflow == "stack" else _print_lines)(lines, table.words)


def _stacked(lines: Sequence[list[str]], words: int) -> None:
    """A second line reads better than a broken name. Figures that still do not fit go on below."""
    widths = [max(map(cell_len, column)) + GAP for column in zip(*lines, strict=True)]
    if sum(widths) - GAP <= out.width:
        return _print_lines(lines, words)
    ends = range(words + 1, len(widths) + 1)
    end = max((end for end in ends if NARROWEST + sum(widths[words:end]) <= out.width), default=ends[0])
    room = max(NARROWEST, out.width - sum(widths[words:end]))
    fold = TextWrapper(room, "  ", "  ", break_long_words=False, break_on_hyphens=False).fill
    _print_lines([[f"{line[0]}\n{fold(', '.join(line[1:words]))}".rstrip(), *line[words:end]] for line in lines], 1)
    if end < len(widths):
        _stacked([[*line[:words], *line[end:]] for line in lines], words)
    return None


def _print_lines(lines: Sequence[list[str]], words: int) -> None:
    grid = console.table(lines[0], lines[1:], left=words)
    for column in grid.columns[words:]:
        column.no_wrap = out.width >= 80  # names fold first, but in a narrow window nothing may be cut
    out.print()
    out.print(grid)


def _continued(table: Table) -> None:
    """Prints as many columns as fit the window, and the rest below, with the first column again."""
    first, *others = zip(*table.lines, strict=True)
    names = [Text(safe(_noted(cell))) for cell in first]
    longest_name = max(name.cell_len for name in names)
    columns = list(map(_figures, others))
    apart = len(columns) - table.together
    groups = [*([column] for column in columns[:apart]), columns[apart:]]
    for piece in _pieces(groups, out.width - min(longest_name, out.width // 3)):
        grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
        grid.add_column(names[0], overflow="fold", width=min(longest_name, out.width - _span(piece)))
        for column in piece:
            grid.add_column(column[0], justify="right", overflow="fold", width=_width(column))
        for row in list(zip(names, *piece, strict=True))[1:]:
            grid.add_row(*row)
        out.print("", grid)


def _figures(column: Line) -> Column:
    """Pads the marks after a column's figures, so that their decimal points stay in line."""
    head, *cells = column
    marks = [BEST * cell.best + TIED * cell.tied + ",".join(cell.letters) for cell in cells]
    room = max(map(len, marks))
    texts = [Text(safe(_noted(head)))]
    for cell, mark in zip(cells, marks, strict=True):
        # Rich strips the spaces that end a cell on the right, so the cell is padded here and set on the left.
        texts.append(Text(cell.text + mark.ljust(room), style="bold" if cell.best else "", justify="left"))
    width = _width(texts)
    for text in texts[1:]:
        text.pad_left(width - text.cell_len)
    return texts


def _width(column: Column) -> int:
    """Finds a column's width, given that its heading may break between words."""
    head, *figures = column
    longest_word = max(map(cell_len, head.plain.split()), default=0)
    return max(min(longest_word, LONGEST_HEADING) + 1, *(len(text.plain.lstrip()) + 1 for text in figures))


def _span(columns: Sequence[Column]) -> int:
    return sum(_width(column) + 1 for column in columns)


def _pieces(groups: Iterable[list[Column]], room: int) -> list[list[Column]]:
    pieces: list[list[Column]] = [[]]
    for group in groups:
        if pieces[-1] and group and _span(pieces[-1] + group) > room:
            pieces.append([])
        pieces[-1] += group
    return pieces
