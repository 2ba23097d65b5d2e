"""Lays out leaderboards: a row for each run, for the terminal, a page or a spreadsheet."""

from collections.abc import Iterator, Mapping, Sequence

from apieval import naming
from apieval.notes import Note, render
from apieval.reporting.console import money
from apieval.reporting.document.blocks import Block, Cell, Footnotes, Heading, Postscript, Table
from apieval.reporting.figures import NONE, figure, interval, out_of, share
from apieval.scoring.footnotes import Footnote, footnotes
from apieval.scoring.leaderboards import Leaderboard, Standing, leaderboards
from apieval.summary import Summary
from apieval.types import Json

MOST_CATEGORIES = 6  # more do not fit a page
_LEGEND = Cell("Unread: unparsed, truncated, refused or rejected. Cost includes cached replies.")
_ABOUT = ("Benchmark", "Metric", "Model", "Prompt", "Questions")  # in the heading, if a table's runs share them


def _cells(board: Leaderboard, row: Standing) -> dict[str, str]:
    """Writes a run's row, by the heading of each column."""
    summary, score = row.summary, row.summary.score
    return {
        "Benchmark": board.title,
        "Metric": board.metric,
        "Model": row.label,
        "Prompt": render(naming.words(summary.protocol)),
        "Run": row.id,
        "Questions": f"{summary.answered:,}",
        "Score": figure(score.value, score.percent),
        "95% interval": interval(score, score.percent),
        "Unread": share(summary.unread),
        "Cost": money(*row.cost),
    }


def _notes(row: Standing, *, brief: bool = False) -> list[Note]:
    return [*row.flags, *(note for note in row.caveats if not brief or note.code == "margin")]


def _written(notes: Sequence[Footnote]) -> list[Cell]:
    return [Cell(str(note), [letter]) for letter, note in notes]


def runs_view(summaries: Sequence[Summary], *, brief: bool = False) -> Iterator[Block]:
    """Lays out, for the terminal, a ranking for each benchmark that has several runs, and then the rest.

    `brief` footnotes only explain the ranks and intervals, for where each run's notes are shown anyway.
    """
    boards = [[(board, row) for row in board.rows] for board in leaderboards(summaries)]
    alone = [board[0] for board in boards if len(board) == 1]
    tables = [rows for rows in (*(board for board in boards if len(board) > 1), alone) if rows]
    notes, letters = footnotes({row.id: _notes(row, brief=brief) for rows in tables for _, row in rows})
    for rows in tables:
        yield from _ranking(rows, letters)
    yield Footnotes([_LEGEND, *_written(notes)])


def _ranking(rows: Sequence[tuple[Leaderboard, Standing]], letters: Mapping[str, list[str]]) -> Iterator[Block]:
    lines = [_cells(board, row) | {"Note": ",".join(letters[row.id])} for board, row in rows]
    # What every run shares moves to the heading, which leaves room for long model names.
    shared = {key: lines[0][key] for key in _ABOUT if len({line[key] for line in lines}) == 1}
    yield Heading(", ".join(f"n = {cell}" if key == "Questions" else cell for key, cell in shared.items()) or "Runs")
    head = [key for key in lines[0] if key not in shared and any(line[key] for line in lines)]
    yield Table(head, [[line[key] for key in head] for line in lines], head.index("Run") + 1, overflow="stack")
    for _, row in rows:
        total, currency = row.cost
        at_most = row.summary.cost.at_most if row.summary.cost else None
        if at_most is not None and (total is None or at_most > total):
            yield Postscript(f"{row.id} may have cost up to {money(at_most, currency)}.")


def leaderboard_view(board: Leaderboard) -> Table:
    """Lays out one leaderboard for a page, which has room for categories and for finer figures."""
    categories = sorted({name for row in board.rows for name in row.categories})
    if not 1 < len(categories) <= MOST_CATEGORIES:  # one would repeat the score
        categories = []
    notes, letters = footnotes({row.id: _notes(row) for row in board.rows})

    def line(row: Standing) -> list[Cell | str]:
        cells, summary = _cells(board, row), row.summary
        parts = {name: figure(part.value, summary.score.percent) for name, part in row.categories.items()}
        return [
            Cell(row.label, letters[row.id]),
            *(cells[key] for key in ("Prompt", "Score", "95% interval")),
            *(parts.get(name, NONE) for name in categories),
            out_of(summary.answered, summary.population),
            NONE if summary.unread is None else f"{summary.unread:.2%}",
            cells["Cost"],
        ]

    head = ["Model", "Prompt", board.metric, "95% interval", *categories, "Questions", "Unread", "Cost"]
    return Table(head, list(map(line, board.rows)), words=2, caption=board.title, notes=_written(notes))


def leaderboard_records(board: Leaderboard) -> Iterator[Json]:
    """Yields the rows of the CSV, whose figures are not rounded."""
    for row in board.rows:
        summary, (cost, currency) = row.summary, row.cost
        yield {
            "benchmark": board.benchmark,
            "name": row.label,
            "run": row.id,
            "provider": summary.provider,
            "model": summary.model,
            "protocol": render(naming.words(summary.protocol)),
            "metric": board.metric,
            "value": summary.score.value,
            "low": summary.score.low,
            "high": summary.score.high,
            "answered": summary.answered,
            "items": summary.items,
            "population": summary.population,
            "unparsed": summary.counts.unparsed / summary.answered if summary.answered else None,
            "cost": cost,
            "currency": currency,
            "notes": "; ".join(map(str, row.marks)),
            "unread": summary.unread,
            "footnotes": " ".join(map(str, _notes(row))),
        }
