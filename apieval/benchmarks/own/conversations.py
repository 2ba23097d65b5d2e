"""Open questions for a judge: one turn or more to a row, each with or without a reference."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from apieval.benchmarks.own import headers, nested, records, rows
from apieval.benchmarks.own.headers import Columns
from apieval.benchmarks.own.records import Distance, Record, Sheet
from apieval.benchmarks.own.rows import DraftItem
from apieval.benchmarks.subjects import fold
from apieval.benchmarks.tables.cells import Grid, Row, Unreadable, clean
from apieval.errors import UsageError
from apieval.types import Item, Source
from apieval.words import some

FIELDS = ("question", "answer", "subject", "passage", "id")
# Headers that only open questions have, by the field that they fill. They come before the usual ones.
NAMES = {
    "question": ("turns", "questions", "turn", "턴", "instruction"),
    "answer": ("reference", "references", "referenceanswer", "참고답안", "참고답변", "모범답변"),
    "id": ("questionid",),
}
NUMBERED = re.compile(r"(\D+?)(\d{1,2})")  # 질문2, turn_2, reference 2
# Under these headers, a cell's text may be a list. Elsewhere "[1, 2]" is a question or an answer.
LISTS = ("turns", "questions")


class _ConversationSchema:
    """A question, and perhaps a reference, a passage, a subject and an id. Each may have a column for every turn."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self.given = given

    def distance(self, row: Row) -> Distance:
        return records.SURELY_HEADER if self._columns("question", list(map(headers.title, row.cells))) else (1,)

    def sheet(self, table: Grid, at: int, splits: Sequence[Grid]) -> Sheet:
        header = table.first[at].cells
        titles = list(map(headers.title, header))
        columns = Columns(titles, {field: self._columns(field, titles) for field in FIELDS}, [])
        if not columns.fields["question"]:
            return Sheet(table.name, columns)
        # Joined files repeat the header, even one of a single cell.
        return Sheet(table.name, columns, [row for row in table.rows(at) if row.cells != header])

    def _columns(self, field: str, titles: Sequence[str]) -> list[int]:
        """Finds a field's columns, in the order of their turns."""
        stems = [_numbered(title)[0] for title in titles]
        names = [*NAMES.get(field, ()), *" ".join(headers.NAMES[field]).split()]
        if field in self.given:
            named = headers.columns_named(self.given[field], list(map(fold, titles)), positions=False)
            names = [stems[at] for at in named]
        stem = next((name for name in names if name in stems), None)
        return sorted((at for at, each in enumerate(stems) if each == stem), key=lambda at: _numbered(titles[at]))


@lru_cache
def _numbered(header: str) -> tuple[str, int]:
    """Splits a header into its folded name and the number of its turn."""
    match = NUMBERED.fullmatch(fold(header))
    return (match[1], int(match[2])) if match else (fold(header), 1)


def read(path: Path, name: str, source: Source) -> tuple[list[Sheet], list[str]]:
    """Gives a file's sheets of conversations, and warnings."""
    given = headers.mapping(source.columns)
    every = records.read_records(path, _ConversationSchema(given), source.encoding)
    sheets = [sheet for sheet in every if sheet.columns.fields.get("question")]
    if not sheets:
        raise UsageError(
            f"{name} has no column for the question. Head it `question`, and those of later turns `question 2` and "
            "so on, or pass --column question=HEADER."
        )
    warnings = []
    for columns in (sheet.columns for sheet in sheets):
        headers.require({field: given.get(field, "") for field in FIELDS}, columns.headers, name, positions=False)
        for field, found in columns.fields.items():
            titles = [columns.headers[at] for at in found]
            if len(set(map(_numbered, titles))) < len(titles):
                raise UsageError(f"{name} has two columns for one {field}: {some(titles)}.")
        if unused := [header for at, header in enumerate(columns.headers) if header and at not in columns.used]:
            warnings.append(headers.unused(unused, name))
    if skipped := [sheet.name for sheet in every if not sheet.columns.fields.get("question")]:
        warnings.append(f"{name}: sheets not read, as they have no column for the question: {some(skipped)}.")
    return sheets, warnings


def _turns(record: Record, field: str) -> list[str]:
    """Reads a field's text for each turn, up to the last that has any."""
    titles, fields, _ = record.columns
    may_be_list = field in ("question", "answer") and any(fold(titles[at]) in LISTS for at in fields["question"])
    found: list[str] = []
    for at in fields[field]:
        cell = record.row.cell(at)
        if may_be_list and isinstance(cell, str) and cell.startswith("["):
            cell = nested.cell(nested.decoded(cell))
        if isinstance(cell, Unreadable):
            raise ValueError(f"{titles[at]} {cell.cause}")
        found += [""] * (_numbered(titles[at])[1] - 1 - len(found))
        found += map(clean, [cell] if isinstance(cell, str) else cell)
    while found and not found[-1]:
        found.pop()
    return found


def fill(draft: DraftItem, record: Record) -> None:
    """Reads a conversation into `draft`. A ValueError says what is wrong with the row."""
    draft.item = Item(" ".join(_turns(record, "id")), " ".join(_turns(record, "subject")), "")
    record.check()
    questions, references = _turns(record, "question"), _turns(record, "answer")
    passage = "\n\n".join(_turns(record, "passage"))
    if not (questions and all(questions)):
        raise ValueError("it has no question" + (f" for turn {questions.index('') + 1}" if questions else ""))
    if len(references) > len(questions):
        raise ValueError("it has more references than turns")
    rows.check_length([passage, *questions, *references])
    rows.check_unicode([passage, *questions, *references])
    draft.item = replace(
        draft.item,
        question=questions[0],
        passage=passage,
        reference=references[0] if references else "",
        turns=tuple(questions[1:]),
        turn_references=tuple(references[1:]),
    )
