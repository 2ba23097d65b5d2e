"""Writes blocks as LaTeX for a paper to include."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from apieval.notes import Value, render
from apieval.reporting.console import safe
from apieval.reporting.document.blocks import (
    MOST_ACROSS,
    TIED,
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
from apieval.reporting.document.latex_text import FONTS, breakable, escaped, literal, plain, with_fonts

MOST_IN_FLOAT = 12  # figures on a line. More would shrink past reading
GAP_POINTS, MARK_POINTS = 6, 3  # between two columns, and for each character of a mark
_TEXT_NEEDS = r"% For \input. Needs \usepackage{kotex,booktabs,graphicx}. For Japanese text, use xelatex."
_FLOAT_NEEDS = r"% Needs \usepackage{booktabs,graphicx}, and \usepackage{kotex} if a name is not plain English."
_SECTIONS = {1: "section", 2: "subsection*", 3: "subsubsection*"}
_DAGGER = r"$\dagger$"  # \dag may come from a bitmap font, which publishers refuse


def write(blocks: Iterable[Block]) -> str:
    """Writes a section of text or, if all of the blocks are tables with captions, floats that each stand alone."""
    blocks = list(blocks)
    parts = [part for block in blocks for part in _parts(block)]
    if not all(isinstance(block, Table) and block.caption for block in blocks):
        parts = [_TEXT_NEEDS, FONTS, r"\begingroup\sloppy", *parts, r"\endgroup"]
    return "\n".join(f"{part}\n" for part in parts)


def _parts(block: Block) -> Iterator[str]:
    match block:
        case Heading(text, level):
            yield rf"\{_SECTIONS[level]}{{{breakable(text)}}}"
        case Paragraph(text, lead):
            yield r"\noindent " + _run_in(lead, text)
        case Alert(note, about):
            yield r"\noindent " + _run_in(about, note)
        case Facts(items):
            if lines := [rf"\item {_run_in(name, value)}" for name, value in items if value]:
                yield _environment("itemize", r"\setlength{\itemsep}{0pt}", lines)
        case Verbatim(text, "bibtex"):
            yield "\n".join(f"% {line}".rstrip() for line in ["For your .bib file:", *text.split("\n")])
        case Verbatim(text):
            # No verbatim environment is used: a prompt could end one, and its lines would not wrap.
            lines = [rf"\mbox{{}}{literal(line)}\par" for line in safe(text).split("\n")]
            yield _environment("quote", r"\ttfamily\footnotesize\raggedright\setlength{\parskip}{0pt}", lines)
        case Footnotes(items) if items:
            lines = [_raised(note) + with_fonts(escaped(note.text).replace(TIED, _DAGGER)) for note in items]
            yield _environment("minipage", r"{\linewidth}\footnotesize", lines)
        case Table() if block.rows and block.caption:
            yield _float(block)
        case Table() if block.rows:
            for piece in block.pieces(MOST_ACROSS):
                yield _environment("center", r"\small", [_tabular(piece, block.words, breakable)])
            yield from _parts(Footnotes(block.footnotes()))


def _environment(name: str, opening: str, lines: Iterable[str]) -> str:
    return "\n".join([rf"\begin{{{name}}}{opening}", *lines, rf"\end{{{name}}}"])


def _run_in(lead: str, value: Value) -> str:
    return (rf"\textbf{{{breakable(lead)}}} " if lead else "") + breakable(render(value))


def _float(table: Table) -> str:
    figures = len(table.head) - table.words
    across = math.ceil(figures / math.ceil(figures / MOST_IN_FLOAT))  # so that the pieces are equally wide
    lines = [r"\centering\small\setlength{\tabcolsep}{4pt}", rf"\caption{{Results on {plain(table.caption)}.}}"]
    tabulars = [_tabular(piece, table.words, plain) for piece in table.pieces(across)]
    for part in (*tabulars, *_parts(Footnotes(table.footnotes()))):
        lines += [r"\par\smallskip", part]
    fonts = [FONTS] if any(r"\apievalchar" in line for line in lines) else []
    return "\n".join([_FLOAT_NEEDS, *fonts, _environment("table*", "", lines)])


def _tabular(lines: Sequence[Line], words: int, escape: Callable[[str], str]) -> str:
    """Writes a table that shrinks to the width of the text."""

    def written(at: int, cell: Cell) -> str:
        text, raised = escape(cell.text), _raised(cell)
        if raised and at >= words:
            raised = rf"\rlap{{{raised}}}"
        return (rf"\textbf{{{text}}}" if cell.best else text) + raised

    columns = "l" * words + "".join(map(_figure_column, list(zip(*lines, strict=True))[words:]))
    head, *rows = (" & ".join(written(at, cell) for at, cell in enumerate(line)) + r" \\" for line in lines)
    tabular = _environment("tabular", f"{{{columns}}}", [r"\toprule", head, r"\midrule", *rows, r"\bottomrule"])
    return r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%" + f"\n{tabular}}}"


def _figure_column(column: Line) -> str:
    """Widens the gap after a column for its marks, which hang to the right so that decimal points stay in line."""
    longest = max(len(cell.raised) for cell in column)
    return rf"r@{{\hspace{{{GAP_POINTS + MARK_POINTS * longest}pt}}}}" if longest else "r"


def _raised(cell: Cell) -> str:
    raised = cell.raised.replace(TIED, _DAGGER)
    return rf"\textsuperscript{{{raised}}}" if raised else ""
