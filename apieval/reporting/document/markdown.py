"""Writes blocks as Markdown, in which users' and models' text shows as it was written."""

import re
from collections.abc import Iterable, Iterator, Sequence

from apieval.notes import Value, render
from apieval.reporting.console import safe, single_line
from apieval.reporting.document.blocks import (
    MOST_ACROSS,
    Alert,
    Block,
    Cell,
    Facts,
    Footnotes,
    Heading,
    Line,
    Paragraph,
    Table,
    Verbatim,
)

_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {sign: f"\\{sign}" for sign in "\\`*_[]|~$"})


def write(blocks: Iterable[Block]) -> str:
    return "\n".join(f"{part}\n" for block in blocks for part in _parts(block) if part)


def _parts(block: Block) -> Iterator[str]:
    match block:
        case Heading(text, level):
            yield f"{'#' * (level + 1)} {_escaped(text)}"
        case Paragraph(text, lead):
            yield _run_in(lead, text)
        case Alert(note, about):
            yield _run_in(about, note)
        case Facts(items):
            yield "\n".join(f"- {_run_in(name, value)}" for name, value in items if value)
        case Verbatim(text, language):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            yield f"{fence}{language}\n{safe(text)}\n{fence}"
        case Footnotes(items):
            yield "\n".join(f"- {_raised(note)}{_escaped(note.text)}" for note in items)
        case Table() if block.rows:
            if block.caption:
                yield from _parts(Heading(block.caption))
            for lines in [block.lines] if block.caption else block.pieces(MOST_ACROSS):
                yield _table(lines, block.words)
            yield from _parts(Footnotes(block.footnotes()))


def _escaped(value: Value) -> str:
    return single_line(render(value)).translate(_ESCAPES)


def _run_in(lead: str, value: Value) -> str:
    return " ".join(filter(None, [lead and f"**{_escaped(lead)}**", _escaped(value)]))


def _table(lines: Sequence[Line], words: int) -> str:
    head, *rows = (f"| {' | '.join(map(_cell, line))} |" for line in lines)
    rule = "|" + "---|" * words + "--:|" * (len(lines[0]) - words)
    return "\n".join([head, rule, *rows])


def _cell(cell: Cell) -> str:
    text = _escaped(cell.text)
    return (f"**{text}**" if cell.best else text) + _raised(cell)


def _raised(cell: Cell) -> str:
    return f"<sup>{cell.raised}</sup>" if cell.raised else ""
