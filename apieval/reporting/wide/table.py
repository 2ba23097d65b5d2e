"""The wide table's figures, ranks and footnotes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from apieval.benchmarks.suites import category
from apieval.groups import grouped
from apieval.reporting import naming
from apieval.reporting.caveats import remarked
from apieval.reporting.notes import Note, footnotes, letters, span
from apieval.reporting.standings import Standing
from apieval.reporting.wide import layout, ranking, weights
from apieval.scoring import average, leaders, paired
from apieval.scoring.leaders import Rank
from apieval.scoring.statistics import Estimate
from apieval.types import Json, Result
from apieval.words import some

# What a command prints after its runs says the rest in its own way.
_BRIEF = (
    *("incomplete", "stopped", "other_sample", "other_imported", "ungraded", *layout.INCOMPARABLE),
    *("no_average", "average_unranked", "not_averaged", "sample_column", "no_category", "not_comet", "left_out"),
    *("other_version", "average", "average_by_category", "rescaled", "repeated"),
)


@dataclass(frozen=True)
class Entrant:
    """All that the table needs of a run: about a megabyte for the largest."""

    summary: Json
    item_scores: paired.ItemScores


@dataclass(eq=False)
class _Cell:
    """A score or an average. A row, a column and the table have one too, for their notes."""

    notes: list[Note] = field(default_factory=list)
    score: Estimate = field(default_factory=Estimate)
    entrant: Entrant | None = None
    ranked: bool = False
    rank: Rank = field(default_factory=Rank)
    terms: list[average.Term] = field(default_factory=list)  # an average's
    letters: list[str] = field(default_factory=list)


_Line = list[_Cell | None]


def entrant(result: Result) -> Entrant:
    return Entrant(result.summary, paired.sheet(result))


def wide_table(entrants: Iterable[Entrant], *, brief: bool = False) -> Json:
    """docs/tables.md lists the keys. A `brief` table has only the notes that explain its ranks and its average."""
    by_id = {each.summary["run"]: each for each in entrants}
    laid = layout.arrange([each.summary for each in by_id.values()])
    cells = _cells(laid.cells, by_id)
    rows = [[cells.get((row, column)) for column in range(len(laid.columns))] for row in range(len(laid.rows))]
    columns = [list(filter(None, column)) for column in zip(*rows, strict=True)]
    for column in columns:
        _note_other_asking(column)
        _rank(column, lambda ahead, behind: leaders.lead(_sheet(ahead), _sheet(behind)))

    runs = [_runs(column) for column in columns]
    japanese = len(columns) > 1 and all(map(_is_japanese, by_id.values()))
    ranked = [_runs(cell for cell in column if _is_comparable(cell)) or _runs(column) for column in columns]
    weighing = weights.weigh(runs, [each[0] for each in ranked], len(rows), japanese=japanese)
    averages = _averages(rows, weighing.weights)

    whole = _Cell([*weighing.notes, _describe(laid.columns, columns)])
    if laid.left_out:
        whole.notes.append(Note("left_out", {"runs": some(laid.left_out)}))
    heads = [_Cell([weighing.excluded[at]] if at in weighing.excluded else []) for at in range(len(columns))]
    names = [_Cell(list(_varying_settings(_runs(row)))) for row in rows]
    lines = list(zip(names, rows, averages, strict=True))
    body = [cell for name, row, mean in lines for cell in (name, *row, mean) if cell]
    noted = {cell: [note for note in cell.notes if not brief or note.code in _BRIEF] for cell in (whole, *heads, *body)}
    found = footnotes(noted, general=lambda places: whole in places or all(cell in places for cell in cells.values()))
    lettered = letters(found)
    for cell in noted:
        cell.letters = list(lettered[cell])
    for heading, line in zip([*heads, *names], [*columns, *rows], strict=True):
        _lift_letters(lettered, heading, list(filter(None, line)))

    return {
        "columns": list(map(_column_json, laid.columns, heads, runs, weighing.weights)),
        "rows": [_row_json(label, *line) for label, line in zip(laid.rows, lines, strict=True)],
        "notes": [
            {"letter": each.letter, "code": each.note.code, "values": each.note.values, "text": each.note.text}
            for each in found
        ],
    }


def _runs(cells: Iterable[_Cell | None]) -> list[Json]:
    return [cell.entrant.summary for cell in cells if cell and cell.entrant]


def _sheet(cell: _Cell) -> paired.ItemScores:
    assert cell.entrant
    return cell.entrant.item_scores


def _is_japanese(each: Entrant) -> bool:
    return bool(category(each.summary["benchmark"])) or each.item_scores.run.language == "ja"


def _cells(standings: dict[tuple[int, int], Standing], by_id: dict[str, Entrant]) -> dict[tuple[int, int], _Cell]:
    asked = {run: each.item_scores.ids for run, each in by_id.items()}
    excuses: dict[str, dict[str, Note]] = {}
    for places in grouped(standings, lambda place: place[1]).values():
        excuses |= ranking.excused([standings[place] for place in places], asked)
    cells = {}
    for (row, column), standing in standings.items():
        excused = excuses[standing.summary["run"]]
        own = by_id[standing.summary["run"]]
        notes = [excused.get(note.code, note) for note in standing.notes] + remarked(own.item_scores.run.notes)
        score = Estimate(*(standing.summary["score"][key] for key in Estimate._fields))
        ranked = score.value is not None and len(excused) == len(standing.flags)
        cells[row, column] = _Cell(notes, score, own, ranked)
    return cells


def _how(run: Json) -> str:
    return ", ".join(word for key, word in naming.protocol(run).items() if word and key != "judge")


def _usual_asking(column: Sequence[_Cell]) -> tuple[str, str]:
    """The commonest way of asking, and its prompt's hash."""
    runs = _runs(column)
    ways = Counter((_how(run), layout.asking(run)["hash"]) for run in layout.live(runs) or runs)
    return ways.most_common(1)[0][0]


def _note_other_asking(column: Sequence[_Cell]) -> None:
    usual, usual_hash = _usual_asking(column)
    for cell in column:
        for run in layout.live(_runs([cell])):
            how, own_hash = _how(run), layout.asking(run)["hash"]
            if (how, own_hash) != (usual, usual_hash):
                cell.notes.append(Note("asked_otherwise", {"how": how if how != usual else own_hash}))


def _varying_settings(runs: Sequence[Json]) -> Iterator[Note]:
    def is_plain(run: Json) -> bool:
        """Otherwise the method, the sampling or the benchmark has set its decoding."""
        record = run["record"]
        return run["method"] == "generate" and record["samples"] == 1 and "params_by_subject" not in record

    keys = layout.differing([list(filter(is_plain, layout.live(runs)))], layout.settings)
    if chosen := [key for key in keys if key not in layout.FITTED]:
        yield Note("settings_vary", {"settings": ", ".join(chosen)})


def _describe(labels: Sequence[str], columns: Sequence[Sequence[_Cell]]) -> Note:
    parts = []
    for label, column in zip(labels, columns, strict=True):
        runs = _runs(cell for cell in column if cell.ranked) or _runs(column)
        how, _ = _usual_asking(column)
        parts.append(f"{label}: {runs[0]['score']['metric']}, {how}, {span([run['answered'] for run in runs])}")
    return Note("metrics", {"metrics": "; ".join(parts)})


def _rank(cells: Sequence[_Cell], test: Callable[[_Cell, _Cell], float]) -> None:
    rivals = [cell for cell in cells if cell.ranked]
    values = [cell.score.value or 0.0 for cell in rivals]
    ranks = leaders.ranks(values, lambda ahead, behind: test(rivals[ahead], rivals[behind]))
    for cell, rank in zip(rivals, ranks, strict=True):
        cell.rank = rank


def _averages(rows: Sequence[_Line], all_weights: Sequence[float]) -> _Line:
    counted = [weight for weight in all_weights if weight]
    if not counted:
        return [None for _ in rows]
    parts = [[cell for cell, weight in zip(row, all_weights, strict=True) if weight] for row in rows]
    averages = [_average(cells, counted) for cells in parts]
    if len(counted) > 1:
        _rank(averages, lambda ahead, behind: average.lead(ahead.terms, behind.terms, counted))
    else:  # it is that column over again, and must agree with it
        for mean, (cell,) in zip(averages, parts, strict=True):
            mean.rank = cell.rank if cell else Rank()
    return [*averages]


def _average(line: _Line, counted: Sequence[float]) -> _Cell:
    cells = [cell for cell in line if cell and _is_comparable(cell)]
    if len(cells) < len(line):
        return _Cell([Note("no_average")])
    terms = [
        average.term(_sheet(cell), cell.score, weights.highest(run) or 1)
        for cell, run in zip(cells, _runs(cells), strict=True)
    ]
    ranked = all(cell.ranked for cell in cells)
    notes = [] if ranked else [Note("average_unranked")]
    return _Cell(notes, average.average(terms, counted), ranked=ranked, terms=terms)


def _is_comparable(cell: _Cell) -> bool:
    return cell.score.value is not None and not any(note.code in layout.INCOMPARABLE for note in cell.notes)


def _lift_letters(lettered: Mapping[_Cell, list[str]], heading: _Cell, cells: Sequence[_Cell]) -> None:
    """A letter that every score of a column or a row has moves to its heading."""
    for letter in lettered[cells[0]] if len(cells) > 1 else ():
        bearers = [cell for cell in cells if letter in cell.letters]
        if bearers and all(letter in lettered[cell] for cell in cells):
            heading.letters.append(letter)
            for cell in bearers:
                cell.letters.remove(letter)


def _column_json(label: str, head: _Cell, runs: Sequence[Json], weight: float) -> Json:
    score = runs[0]["score"]
    return {
        "label": label,
        "benchmark": runs[0]["benchmark"],
        "metric": score["metric"],
        "percent": score["percent"],
        "weight": weight,
        "notes": head.letters,
    }


def _row_json(label: str, name: _Cell, cells: _Line, mean: _Cell | None) -> Json:
    return {
        "label": label,
        "model": _runs(cells)[0]["model"],
        "notes": name.letters,
        "cells": list(map(_cell_json, cells)),
        "average": _cell_json(mean),
    }


def _cell_json(cell: _Cell | None) -> Json | None:
    if cell is None:
        return None
    run = {"run": cell.entrant.summary["run"]} if cell.entrant else {}
    return {**run, **cell.score._asdict(), "ranked": cell.ranked, **cell.rank._asdict(), "notes": cell.letters}
