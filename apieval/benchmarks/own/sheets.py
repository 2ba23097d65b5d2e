"""Find the sheets that hold an exam, with or without a header, and what their columns are."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import dropwhile
from pathlib import Path

from apieval.benchmarks.own import headers, records
from apieval.benchmarks.own.headers import Columns
from apieval.benchmarks.own.labels import ROUND
from apieval.benchmarks.own.records import Distance, Sheet, column
from apieval.benchmarks.subjects import fold
from apieval.benchmarks.tables.cells import Grid, Row, blank
from apieval.errors import UsageError
from apieval.types import LETTERS, Source
from apieval.words import some

LABEL = re.compile(rf"\(?(?:[A-Ja-j{ROUND}]|\d)[)번]?")
SERIAL = re.compile(r"[A-Za-z_.-]*[\d_.-]+|.{0,2}")  # an id or a code, not a question
# How like an exam a sheet is, the best first. Of a workbook, only the sheets of its best rank are read.
WITH_OPTIONS, WITHOUT_OPTIONS, WITHOUT_HEADER, NO_EXAM = range(4)


class _ExamSchema:
    """A question and its answer, and perhaps options, a passage, a subject and an id."""

    def __init__(self, source: Source) -> None:
        self.given: Mapping[str, str] = headers.mapping(source.columns)
        self._task = source.task

    def distance(self, row: Row) -> Distance:
        found = self._as_header(row)
        if not found.missing:
            return records.SURELY_HEADER
        # One cell alone is more often a line inside a question.
        return _rank(found), len(found.headers) == 1, len(found.missing), -len(found.headers)

    def sheet(self, table: Grid, at: int, splits: Sequence[Grid]) -> Sheet:
        nearest = self._as_header(table.first[at])
        if _rank(nearest) == NO_EXAM and not table.keyed:
            # The delimiter that gives the most cells in every row is the likeliest.
            splits = sorted((each for each in splits if each.first), key=_median_width, reverse=True)
            bare = filter(None, (_without_header(each, self.given, self._task) for each in splits))
            return next(bare, Sheet(table.name, nearest))
        header, *rows = table.rows(at)
        # 보기 may span the columns that a second header row numbers.
        if rows and not table.keyed and _rank(self._as_header(rows[0])) <= _rank(nearest):
            header, *rows = rows
        empty = records.empty_columns(rows, len(header.cells))
        found = headers.find_columns(header.cells, self.given, empty, positions=True)
        return Sheet(table.name, found, [row for row in rows if not records.repeats_header(row, found.headers)])

    def _as_header(self, row: Row) -> Columns:
        """Reads a row as a header. Positions would fit any row, so they count only beside a usual header."""
        usual = headers.find_columns(row.cells, {})
        if not self.given:
            return usual
        if {"question", "answer"} & usual.fields.keys():
            return headers.find_columns(row.cells, self.given, positions=True)
        # Nor is a question whose options are 1 and 6 the header that `question=1` and `answer=6` look for.
        if self.given.get("question", "").isdecimal() and not all(str(cell).isdecimal() for cell in row.cells):
            return usual
        return headers.find_columns(row.cells, self.given)


def _sheet_rank(sheet: Sheet) -> int:
    return _rank(sheet.columns) if sheet.has_header else WITHOUT_HEADER


def _rank(found: Columns) -> int:
    return {(): WITH_OPTIONS, ("options",): WITHOUT_OPTIONS}.get(tuple(found.missing), NO_EXAM)


def _mostly(flags: Iterable[object]) -> bool:
    votes = Counter(map(bool, flags))
    return votes[True] > votes[False]


def _width(row: Row) -> int:
    return max((at + 1 for at, cell in enumerate(row.cells) if not blank(cell)), default=0)


def _median_width(table: Grid) -> int:
    return sorted(map(_width, table.first))[len(table.first) // 2]


def _like_mmlu(rows: Sequence[Row], width: int) -> bool:
    """Whether the rows are a question, its options and a label, with no id or subject before them."""
    questions = list(column(rows, 0))
    return (
        2 <= width - 2 <= len(LETTERS)
        and any(map(LABEL.fullmatch, column(rows[:1], width - 1)))
        and _mostly(map(LABEL.fullmatch, column(rows, width - 1)))
        and not _mostly(map(SERIAL.fullmatch, questions))
        and 2 * len(set(questions)) > len(questions)
        and not _mostly(text.endswith(("?", "시오.")) for text in column(rows, 1))
    )


def _without_header(table: Grid, columns: Mapping[str, str], task: str | None) -> Sheet | None:
    """Reads a table with no header. By default its columns are the question, the options and the answer."""
    rows = list(dropwhile(lambda row: _width(row) <= 1, table.first))  # without any titles
    if not rows or not all(name.isdecimal() for name in columns.values() if name):
        return None
    ((width, _),) = Counter(map(_width, rows)).most_common(1)
    pairs = width == 2 and task is not None
    if width < 2 or not (any(columns.values()) or pairs or _like_mmlu(rows, width)):
        return None
    widest = max(len(row.cells) for row in rows) if any(columns.values()) else width
    names = [f"column {number}" for number in range(1, widest + 1)]
    given = {"question": "1", "answer": str(width), **columns}
    found = headers.find_columns(names, given, positions=True)
    if _rank(found) == NO_EXAM:
        return None
    if found.missing:
        between = range(found.fields["question"][0] + 1, found.fields["answer"][0])
        free = [at for at in between if at not in found.used]
        if len(free) == 1:
            found.fields["options"] = free
        else:
            found.options.extend(zip("abcdefghij", free, strict=False))
    return Sheet(table.name, found, list(table.rows(len(table.first) - len(rows))), has_header=False)


def _check(sheet: Sheet, where: str, asked: Mapping[str, str]) -> None:
    found = sheet.columns
    headers.require(asked, found.headers, where)
    if _sheet_rank(sheet) == NO_EXAM:
        missing = [field for field in found.missing if field != "options"]
        flags = " ".join(f"--column {field}=HEADER" for field in missing)
        if "options" in found.missing:
            flags += ", and for any options --column options=HEADER or --column A=HEADER --column B=HEADER and so on"
        raise UsageError(
            f"{where} has no column for the {' or '.join(missing)}. {headers.seen(found.headers)} Pass {flags}. "
            "In a file with no header, give each column's position, from 1. "
            "For questions that a judge grades, pass --task open."
        )
    headers.check(found, where)


def _warnings(sheet: Sheet, where: str) -> Iterable[str]:
    found = sheet.columns
    if not sheet.has_header:
        question, answer = (found.headers[found.fields[field][0]] for field in ("question", "answer"))
        yield (
            f"{where}: no header was found, so the questions start at {sheet.rows[0].place}, in {question}, "
            f"with the answers in {answer}. --column FIELD=POSITION changes that."
        )
    used = found.used
    unused = [name for at, name in enumerate(found.headers) if name and at not in used and any(column(sheet.rows, at))]
    if unused := [name for name in unused if fold(name) not in headers.NOT_WARNED_OF]:
        yield headers.unused(unused, where)


def read(path: Path, name: str, source: Source, *, strict: bool) -> tuple[list[Sheet], list[str]]:
    """A file's sheets of questions, and warnings. If `strict`, every column that the user named must be there."""
    every = records.read_records(path, _ExamSchema(source), source.encoding)
    filled = [sheet for sheet in every if sheet.columns.headers]
    if not filled:
        raise UsageError(f"{name} is empty. It needs one question to a row.")
    best = min(filled, key=lambda sheet: (_sheet_rank(sheet), len(sheet.columns.missing)))
    rank = _sheet_rank(best)
    sheets = [best] if rank == NO_EXAM else [sheet for sheet in filled if _sheet_rank(sheet) == rank]
    warnings: list[str] = []
    for sheet in sheets:
        where = f"{name}, sheet {sheet.name}" if sheet.name else name
        _check(sheet, where, source.columns if strict else {})
        warnings += _warnings(sheet, where)
    if skipped := [sheet.name for sheet in filled if _sheet_rank(sheet) != rank]:
        warnings.append(f"{name}: sheets not read, as they have no header of an exam with options: {some(skipped)}.")
    if len(sheets) > 1:
        warnings.append(f"{name}: questions were read from several sheets: {some([s.name for s in sheets])}.")
    return sheets, warnings
