"""A plain table with a column of replies, in any format that a user's own questions may have."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from apieval.benchmarks.own import grids, headers, options, sheets
from apieval.benchmarks.own.headers import Layout
from apieval.benchmarks.subjects import fold
from apieval.benchmarks.tables.cells import Cell, Row, Table, Unreadable, blank, clean
from apieval.errors import UsageError
from apieval.importing import exports
from apieval.importing.records import Log, Record, conversation, verdict
from apieval.providers.formats import MALFORMED
from apieval.providers.usage import believed
from apieval.types import Message, Reply
from apieval.words import plural

FORMAT = "a table"
# The fields that an exam does not have: each one's usual headers, then those that count only without these.
NAMES = {
    "reply": (
        "reply response completion modelresponse modeloutput modelreply rawresponse rawoutput 응답 모델응답 모델출력",
        "output generation generated generatedtext replies responses 답변 모델답변 출력",
        "solution modelanswer prediction pred predicted 예측",
    ),
    "read": ("pred prediction predicted extracted extractedanswer parsed parsedanswer modelanswer 예측",),
    "verdict": ("iscorrect correct check verdict exactmatch score 정오 정답여부 채점",),
    "prompt": ("prompt messages 프롬프트", "input"),
    "sample": ("sample epoch",),
    "finish": ("finishreason stopreason",),
    "input_tokens": ("inputtokens prompttokens",),
    "output_tokens": ("outputtokens completiontokens",),
}
_PANDAS_INDEX = "unnamed:0"
# Headers that tables of results use for an exam's fields, and exams do not.
_LAST_RESORTS = {
    "id": ("item", "itemid", "questionid", "qid", "customid", "docid", "index", "idx", _PANDAS_INDEX),
    "answer": ("reference", "groundtruth", "gt", "goldanswer", "trueanswer", "expected"),
    "subject": ("subset",),
}
_CUT_OFF = ("length", "max_tokens")


class NoReplies(UsageError):
    """The file has no column of replies."""


def read(path: Path, encoding: str | None, columns: Mapping[str, str]) -> Iterator[Record]:
    ours = {fold(field): header for field, header in columns.items()}
    own = {field: fold(clean(ours[fold(field)])) for field in NAMES if fold(field) in ours}
    try:
        exam = headers.mapping({field: name for field, name in columns.items() if fold(field) not in map(fold, NAMES)})
    except UsageError as error:
        raise UsageError(f"{str(error).removesuffix('.')}, {', '.join(NAMES)}.") from None
    found = [_Sheet(path, ways, own, exam) for ways in grids.read(path, encoding, exam)]
    if not any(sheet.header for sheet in found):
        raise NoReplies(f"{path} is empty. It needs a header, and a reply to a row.")
    if not any("reply" in sheet.fields for sheet in found):
        seen = sheets.seen(Layout(max((sheet.header for sheet in found), key=len), {}, []))
        raise NoReplies(f"{path} has no column of replies. {seen} Pass --column reply=HEADER.")
    for sheet in found:
        if "reply" in sheet.fields:
            yield from sheet.records()


class _Sheet:
    def __init__(self, path: Path, ways: Sequence[Table], own: Mapping[str, str], exam: Mapping[str, str]) -> None:
        self.path, self.own, self.exam = path, own, exam
        name = ways[0].name
        self.log = Log(FORMAT, str(path), (name, path.stem), is_table=True)
        self.fields: dict[str, int] = {}
        self.options: list[tuple[str, int]] = []
        self.header, self.rows = self._split(ways)
        self.names = [fold(header) for header in self.header]
        if self._named("reply", self.names):
            self._lay_out()

    def _named(self, field: str, names: Sequence[str]) -> list[int]:
        if field in self.own:
            return headers.columns_named(self.own[field], names, positions=False)
        last = [name.rpartition(".")[2] for name in names]
        tiers = ([at for at, name in enumerate(last) if name in tier.split()] for tier in NAMES[field])
        return next(filter(None, tiers), [])

    def _split(self, ways: Sequence[Table]) -> tuple[list[str], list[Row]]:
        """The first row that names a reply, under the delimiter that gives it the most cells, and the rows below."""
        starts = [(table, list(islice(table.rows, 1 if table.keyed else sheets.TITLE_ROWS))) for table in ways]
        found = []
        for table, first in starts:
            for at, header in enumerate(map(_header, first)):
                if self._named("reply", list(map(fold, header))):
                    found.append((header, first[at + 1 :], table))
                    break
        if not found:
            return max((_header(row) for _, first in starts for row in first[:1]), key=len, default=[]), []
        header, below, table = max(found, key=lambda each: len(each[0]))
        # Joined files repeat the header.
        return header, [row for row in (*below, *table.rows) if len(header) == 1 or not _repeats(row, header)]

    def _column(self, at: int) -> list[Cell]:
        return [row.cells[at] for row in self.rows if at < len(row.cells) and not blank(row.cells[at])]

    def _lay_out(self) -> None:
        for field, name in {**self.own, **self.exam}.items():
            if name and not headers.columns_named(name, self.names):
                seen = sheets.seen(Layout(self.header, {}, []))
                raise UsageError(f"{self.path} has no column {name!r} for --column {field}. {seen}")
        free = ["" if name in self.exam.values() else name for name in self.names]
        for field in NAMES:
            found = self._named(field, self.names if field in self.own else free)
            if field == "verdict":  # `correct` may as well be the key, and `score` a grade
                found = [at for at in found if all(verdict(cell) is not None for cell in self._column(at))][:1]
            headers.check(Layout(self.header, {field: found}, []), f"{self.path} (see --column {field}=HEADER)")
            if found:
                self.fields[field], free[found[0]] = found[0], ""
        rest = ["" if at in self.fields.values() else header for at, header in enumerate(self.header)]
        empty = {at for at in range(len(rest)) if not self._column(at)}
        layout = headers.layout(rest, self.exam, empty, positions=True)
        headers.check(layout, str(self.path))
        self.fields |= {field: at for field, (at,) in layout.fields.items()}
        self.options = layout.options
        if not self.header[0] and all(str(cell).isdecimal() for cell in self._column(0)):
            free[0] = _PANDAS_INDEX
        for field, names in _LAST_RESORTS.items():
            found = [free.index(name) for name in names if name in free]
            if found and field not in self.exam:
                self.fields.setdefault(field, found[0])

    def records(self) -> Iterator[Record]:
        for row in self.rows:
            if row.problem or not all(map(blank, row.cells[len(self.header) :])):
                cause = row.problem or "it has more cells than the header"
                raise UsageError(f"{self.path}, {row.place}: {cause}. Put each reply in quotation marks.")
        if exports.has_fields(self.header):
            keyed = ((row.place, dict(zip(self.header, row.cells, strict=False))) for row in self.rows)
            yield from exports.read(self.path, keyed, cells=True)
            return
        at = self.fields["reply"]
        self.log.import_notes.append(f"The replies are those of the column {self.header[at]}.")
        if empty := len(self.rows) - len(self._column(at)):
            self.log.notes.append(f"An empty reply counts as wrong. {self.path.name} has {plural(empty, 'such row')}.")
        yield from map(self._record, self.rows)

    def _cell(self, row: Row, at: int | None) -> str | tuple[str, ...]:
        if at is None or at >= len(row.cells):
            return ""
        cell = row.cells[at]
        if isinstance(cell, Unreadable):
            raise UsageError(f"{self.path}, {row.place}: the cell under {self.header[at]!r} {cell.cause}.")
        return cell

    def _record(self, row: Row) -> Record:
        def text(field: str) -> str:
            cell = self._cell(row, self.fields.get(field))
            if isinstance(cell, str):
                return cell
            if field == "reply" and len(cell) > 1:
                raise UsageError(
                    f"{self.path}, {row.place} has several replies. Give each a row and a `sample` number."
                )
            return ", ".join(cell)

        reply = Reply(text("reply"), "length" if text("finish") in _CUT_OFF else "end")
        if "input_tokens" in self.fields:
            usage = believed(text("input_tokens"), text("output_tokens"), length=len(reply.text))
            reply = Reply(reply.text, reply.stop, usage=usage)
        record = Record(
            self.log,
            row.place,
            reply,
            messages=self._prompt(row),
            question=text("question").strip(),
            passage=text("passage").strip(),
            options=self._options(row),
            key=text("answer").strip(),
            id=text("id").strip(),
            subject=text("subject").strip(),
            sample=text("sample").strip(),
            correct=verdict(text("verdict")),
        )
        if "read" in self.fields:
            record.answer = text("read").strip()
            if "verdict" not in self.fields and record.key:
                record.correct = record.answer.removesuffix(".0").casefold() == record.key.removesuffix(".0").casefold()
        return record

    def _prompt(self, row: Row) -> tuple[Message, ...]:
        """Text, or messages as JSON. The reader of tables keeps no roles, so a list of messages gives its last."""
        cell = self._cell(row, self.fields.get("prompt"))
        if isinstance(cell, tuple):
            texts = [text for text in cell if text != self._cell(row, self.fields["reply"])]
            return conversation("".join(texts[-1:]))
        if cell.startswith("[{"):
            with suppress(*MALFORMED):
                return conversation(json.loads(cell))
        return conversation(cell)

    def _options(self, row: Row) -> tuple[str, ...]:
        if self.options:
            texts = [str(self._cell(row, at)) for _, at in self.options]
            while texts and not texts[-1].strip():
                texts.pop()
            return tuple(texts)
        cell = self._cell(row, self.fields.get("options"))
        if isinstance(cell, tuple):
            return tuple(cell)
        if not cell.strip():
            return ()
        try:
            return tuple(options.split(cell, "").texts)
        except ValueError as error:
            raise UsageError(f"{self.path}, {row.place}: {error}, or ignore them with --column options=") from None


def _header(row: Row) -> list[str]:
    return [clean(cell[: headers.LONGEST]) if isinstance(cell, str) else "" for cell in row.cells]


def _repeats(row: Row, header: Sequence[str]) -> bool:
    return len(row.cells) == len(header) and header[-1] in str(row.cells[-1]) and _header(row) == header
