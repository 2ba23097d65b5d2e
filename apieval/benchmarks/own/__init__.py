"""A user's own exam, from a spreadsheet or a data file."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from apieval.benchmarks.own import answers, headers, tables
from apieval.benchmarks.own.cells import MAX_QUESTION, Cell, Row, Table, Unreadable, blank, clean
from apieval.benchmarks.own.headers import Layout
from apieval.benchmarks.subjects import fold, select
from apieval.errors import UsageError
from apieval.types import LETTERS, Benchmark, Dataset, Item, Source

GENERAL = "General"  # the subject of questions that name none
TITLE_ROWS = 50
SHOWN = 10


class Sheet(NamedTuple):
    name: str
    layout: Layout
    rows: Iterator[Row]


class Draft(NamedTuple):
    """A question whose answer has yet to be settled by the rest of its file."""

    place: str
    item: Item
    answer: str
    readings: answers.Readings
    commas: bool  # its options were split at commas


def benchmark(path: Path) -> Benchmark:
    metrics = ("micro accuracy", "macro accuracy")
    return Benchmark(clean(path.name), partial(_load, path), metrics, title=clean(path.name), source=str(path))


def _load(path: Path, source: Source) -> Dataset:
    if source.answer_format not in (None, *answers.FORMATS):
        raise UsageError(
            f"--answer-format {source.answer_format} is unknown. Choose from: {', '.join(answers.FORMATS)}."
        )
    warnings: list[str] = []
    spellings: dict[str, str] = {}
    items, formats = _read(path, source, None, spellings, warnings)
    known = dict.fromkeys((item.subject for item in items), "")
    subjects = dict.fromkeys(select(source.subjects, known, path.name))
    examples: dict[str, tuple[Item, ...]] = {}
    if source.examples:
        read, _ = _read(source.examples, source, formats, spellings, warnings)
        pool = [replace(item, id=f"examples/{item.id}") for item in read]
        general = tuple(item for item in pool if item.subject == GENERAL or list(known) == [GENERAL])
        examples = {s: own for s in subjects if (own := tuple(item for item in pool if item.subject == s) or general)}
        if not examples:
            raise UsageError(
                f"{source.examples} has no examples for {_some(list(subjects))}. Give them that subject, or none."
            )
    return Dataset(tuple(item for item in items if item.subject in subjects), examples, warnings=tuple(warnings))


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:SHOWN]) + (f" and {len(names) - SHOWN:,} more" if len(names) > SHOWN else "")


def _header(ways: Sequence[Table], columns: Mapping[str, str]) -> Sheet:
    """The sheet from its header on or, if it has none, from the row that is most like one."""
    nearest = Sheet(ways[0].name, Layout([], {}, []), iter(()))
    for table in ways:
        for row in islice(table.rows, TITLE_ROWS):
            found = headers.layout(row.cells, columns)
            if not found.missing:
                # 보기 may span the columns that a second header row numbers.
                below = list(islice(table.rows, 1))
                if below and not (second := headers.layout(below[0].cells, columns)).missing:
                    found, below = second, []
                return Sheet(table.name, found, chain(below, table.rows))
            if (-len(found.missing), len(found.headers)) > (-len(nearest.layout.missing), len(nearest.layout.headers)):
                nearest = nearest._replace(layout=found)
    return nearest


def _sheets(path: Path, source: Source, strict: bool, warnings: list[str]) -> list[Sheet]:
    columns = headers.mapping(source.columns)
    filled = [s for ways in tables.sheets(path, source.encoding) if (s := _header(ways, columns)).layout.headers]
    if not filled:
        raise UsageError(f"{path} is empty. It needs a header and one question to a row.")
    sheets = [sheet for sheet in filled if not sheet.layout.missing]
    for sheet in sheets or [min(filled, key=lambda sheet: len(sheet.layout.missing))]:
        found, where = sheet.layout, f"{path}, sheet {sheet.name}" if sheet.name else str(path)
        seen = f"Its header seems to be: {_some([header[:30] for header in found.headers if header])}."
        for field, header in source.columns.items():
            if strict and header and fold(header) not in map(fold, found.headers):
                raise UsageError(f"{where} has no column {header!r} for --column {field}. {seen}")
        if found.missing:
            flags = " ".join(f"--column {field}=HEADER" for field in found.missing)
            several = " (or --column A=HEADER --column B=HEADER ...)" * ("options" in found.missing)
            raise UsageError(
                f"{where} has no column for the {' or '.join(found.missing)}. {seen} "
                f"Add a header row, or pass {flags}{several}."
            )
        headers.check(found, where)
        used = {*chain(*found.fields.values()), *(at for _, at in found.options)}
        if unused := [
            h for at, h in enumerate(found.headers) if h and at not in used and fold(h) not in headers.ASIDES
        ]:
            warnings.append(f"{where}: columns not used: {_some(unused)}. --column FIELD=HEADER maps one.")
    if skipped := [sheet.name for sheet in filled if sheet.layout.missing]:
        warnings.append(f"{path}: sheets not read, as they have no header of an exam: {_some(skipped)}.")
    if len(sheets) > 1:
        warnings.append(f"{path}: questions were read from several sheets: {_some([s.name for s in sheets])}.")
    return sheets


def _draft(row: Row, found: Layout, answer_format: str | None) -> Draft | None:
    """A row's question, or None if it has no part of one. A ValueError says what is wrong with it."""
    if row.problem:
        raise ValueError(row.problem)
    if not all(map(blank, row.cells[len(found.headers) :])):
        raise ValueError("it has more cells than the header. Put quotes around a cell that holds a comma")
    cells: list[Cell] = [*row.cells, *[""] * (len(found.headers) - len(row.cells))]
    used = [*chain(*found.fields.values()), *(at for _, at in found.options)]
    if sum(len(str(cells[at])) for at in used) > MAX_QUESTION:
        raise ValueError(f"it is over the limit of {MAX_QUESTION:,} characters")

    def text(at: int) -> str:
        if isinstance(cell := cells[at], str):
            return clean(cell)
        cause = cell.cause if isinstance(cell, Unreadable) else "is a list, not one value"
        raise ValueError(f"{found.headers[at]} {cause}")

    field = {name: text(at) for name, (at,) in found.fields.items() if name != "options"}
    listed: Sequence[str] = [text(at) for _, at in found.options]
    commas = False
    for at in found.fields.get("options", ()):
        listed, commas = (cell, False) if isinstance(cell := cells[at], tuple) else answers.split(text(at))
    options = [clean(option) for option in listed]
    while options and not options[-1]:
        options.pop()
    box = field.get("box") and f"<보기>\n{field['box']}"
    passage = "\n\n".join(filter(None, (field.get("passage"), box)))
    question, answer = field["question"], field["answer"]
    if not (question or answer or options or passage):
        return None
    if not question or not answer:
        raise ValueError(f"it has no {'answer' if question else 'question'}")
    if not 2 <= len(options) <= len(LETTERS):
        raise ValueError(f"it needs 2 to {len(LETTERS)} options and has {len(options)}")
    if "" in options:
        raise ValueError(f"option {options.index('') + 1} is empty")
    if re.search("[\ud800-\udfff]", "".join([*field.values(), *options])):
        raise ValueError("it holds half of a surrogate pair, which is not text")
    choices = answers.unlabelled(options)
    readings = answers.readings(answer, choices, [found.headers[at] for _, at in found.options])
    if answer_format:
        readings = {kind: at for kind, at in readings.items() if kind == answer_format}
    if not readings:
        read_as = f" as {answers.FORMATS[answer_format]}" if answer_format else ""
        raise ValueError(f"the answer {answer[:40]!r} does not name exactly one of its {len(choices)} options{read_as}")
    item = Item(field.get("id", ""), field.get("subject", ""), question, choices, passage=passage)
    return Draft(row.place, item, answer, readings, commas)


def _drafts(path: Path, sheets: Sequence[Sheet], answer_format: str | None, warnings: list[str]) -> list[Draft]:
    drafts, bad, skipped = [], [], []
    for sheet in sheets:
        for row in list(sheet.rows):  # reach any limit before the slower work
            # Joined files and printed pages repeat the header.
            if (
                all(
                    isinstance(c, str) and clean(c[:200]) == h
                    for c, h in zip(row.cells, sheet.layout.headers, strict=False)
                )
                and len(row.cells) > 2
            ):
                continue
            try:
                draft = _draft(row, sheet.layout, answer_format)
            except ValueError as error:
                bad.append(f"{row.place}: {error}.")
                continue
            if not draft:
                skipped.append(row.place)
            elif len(sheets) > 1 and not draft.item.subject:
                drafts.append(draft._replace(item=replace(draft.item, subject=clean(sheet.name))))
            else:
                drafts.append(draft)
    # A comma inside an option shows only as one option too many.
    if len(counts := Counter(len(draft.item.choices) for draft in drafts if draft.commas)) > 1:
        odd = (d for d in drafts if d.commas and len(d.item.choices) != counts.most_common(1)[0][0])
        cause = "its commas give more or fewer options than other rows have. Put | between the options"
        bad += [f"{draft.place}: {cause}." for draft in odd]
    if bad:
        more = [f"and {len(bad) - SHOWN:,} more."] * (len(bad) > SHOWN)
        raise UsageError("\n  ".join([f"Correct or remove these rows of {path}:", *bad[:SHOWN], *more]))
    if not drafts:
        raise UsageError(f"{path} has a header but no questions. Add one to a row below it.")
    if skipped:
        warnings.append(f"{path}: skipped, as they hold no part of a question: {_some(skipped)}.")
    return drafts


def _read(
    path: Path, source: Source, exam_formats: set[str] | None, spellings: dict[str, str], warnings: list[str]
) -> tuple[list[Item], set[str]]:
    """The questions of an exam or, given the formats of its answers, of its examples."""
    sheets = _sheets(path, source, exam_formats is None, warnings)
    drafts = _drafts(path, sheets, source.answer_format, warnings)
    first = {sheet.layout.options[0][0] if sheet.layout.options else "" for sheet in sheets}
    hints = [kind for kind, label in (("number", "1"), ("index", "0")) if first == {label}]
    hints += numbered if len(numbered := {"number", "index"} & (exam_formats or set())) == 1 else ()
    keys = [(f"{path}, {draft.place}", draft.answer, draft.readings) for draft in drafts]
    golds, formats = answers.settle(keys, hints[0] if hints else None)
    if first == {"1"} and "number" not in formats and "index" in formats and not source.answer_format:
        warnings.append(f"{path}: an answer is 0, so answers are read as counting from 0, unlike the headers.")
    if not formats:
        warnings.append(f"{path}: the answers mix formats. --answer-format lists those that are not in one.")
    unnamed = [draft.place for draft in drafts if not draft.item.subject]
    if 0 < len(unnamed) < len(drafts):
        warnings.append(f"{path}: no subject is given, so it is {GENERAL}, at {_some(unnamed)}.")
    names = (draft.item.subject or GENERAL for draft in drafts)
    subjects = [spellings.setdefault("".join(name.split()).casefold(), name) for name in names]
    # The file's own numbers let users find a question again, if they tell the questions apart.
    ids = [f"{subject}/{draft.item.id}" for subject, draft in zip(subjects, drafts, strict=True)]
    if len(set(ids)) < len(ids) or not all(draft.item.id for draft in drafts):
        seen: Counter[str] = Counter()
        for at, subject in enumerate(subjects):
            seen[subject] += 1
            ids[at] = f"{subject}/{seen[subject]}"
    parts = zip(drafts, ids, subjects, golds, strict=True)
    return [replace(draft.item, id=id, subject=subject, gold=gold) for draft, id, subject, gold in parts], formats
