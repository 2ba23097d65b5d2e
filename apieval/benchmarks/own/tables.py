"""Turn a user's file into rows of text, each with the place where the user will find it."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from apieval.benchmarks.own.cells import (
    MAX_BYTES,
    MAX_CELLS,
    MAX_COLUMNS,
    MAX_QUESTION,
    MAX_UNPACKED,
    Cell,
    Row,
    Table,
    Unreadable,
    bounded,
    too_large,
)
from apieval.errors import UsageError

TEXT, JSON, EXCEL = (".csv", ".tsv", ".txt"), (".json", ".jsonl", ".ndjson"), (".xlsx", ".xlsm")
SUFFIXES = (*TEXT, *JSON, *EXCEL, ".parquet")
ENCODINGS = ["utf_8", "utf_16", "cp949"]
CONTENT = re.compile(r"[^\s\ufeff]")


def sheets(path: Path, encoding: str | None) -> list[list[Table]]:
    """For each sheet, the ways to split it into cells. Only its header can tell which is right."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise UsageError(f"Cannot tell the format of {path}. Save it as one of {', '.join(SUFFIXES)}.")
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(data) > MAX_BYTES:
        raise too_large(path)
    if suffix in EXCEL:
        from apieval.benchmarks.own import excel

        return [[table] for table in excel.sheets(path, data)]
    if suffix == ".parquet":
        return [[_table(path, _parquet(path, data))]]
    text = _decode(path, data, encoding)
    # Counting is far quicker than parsing.
    if max(map(text.count, "\n\r,;\t|")) > MAX_CELLS:
        raise too_large(path)
    if suffix in JSON:
        return [[_table(path, _json(path, text))]]
    delimiters = ",;\t|" if suffix == ".csv" else "\t,;|"
    return [[Table("", bounded(path, _delimited(text, delimiter))) for delimiter in delimiters]]


def _decode(path: Path, data: bytes, encoding: str | None) -> str:
    from charset_normalizer import from_bytes

    advice = "Save it as UTF-8, or name its encoding with --encoding."
    if encoding:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (LookupError, ValueError) as error:
            raise UsageError(f"Cannot read {path} as {encoding}: {error}. {advice}") from error
    # No threshold on how odd the text may look: exams are full of symbols.
    best = from_bytes(data, cp_isolation=ENCODINGS, threshold=float("inf"), preemptive_behaviour=False).best()
    if best is None or "\0" in (text := str(best)):
        raise UsageError(f"{path} is not text in UTF-8, CP949 or UTF-16 with a byte-order mark. {advice}")
    return text.removeprefix("\ufeff")


def _delimited(text: str, delimiter: str) -> Iterator[Row]:
    lines = io.StringIO(text, newline=None).readlines()
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=delimiter != "\t")
    while (start := reader.line_num) < len(lines):
        place = f"line {start + 1}"
        try:
            yield Row(place, next(reader))
        except csv.Error as error:
            if "limit" in str(error):
                yield Row(place, [], f"it has an open quotation mark, or over {MAX_QUESTION:,} characters")
            elif reader.line_num > start + 1 or "expected after" not in str(error):
                yield Row(place, [], "a quotation mark is not closed, or one inside a cell is not doubled")
            else:  # a typed cell that merely starts with a quotation: "소나기"의 작가는?
                yield Row(place, lines[start].rstrip("\n").split(delimiter))


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for key, value in pairs:
        record[key] = Unreadable("is given twice") if key in record else value
    return record


# Numbers stay as written: 1.50 is not 1.5.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, object_pairs_hook=_object)


def _json(path: Path, text: str) -> Iterator[tuple[str, object]]:
    """The records of an array, of an object around one array, or of a sequence of objects."""
    end, line, counted = 0, 1, 0
    while found := CONTENT.search(text, end):
        line, counted, first = line + text.count("\n", counted, found.start()), found.start(), not end
        try:
            value, end = DECODER.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            raise UsageError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Fix it.") from error
        except RecursionError as error:
            raise UsageError(f"{path}, line {line}: nested too deeply. Use a list of objects.") from error
        if isinstance(value, dict) and first and not CONTENT.search(text, end):
            lists = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
            value = lists[0] if len(lists) == 1 else value
        if isinstance(value, list):
            yield from ((f"record {n}", record) for n, record in enumerate(value, 1))
        else:
            yield f"line {line}", value


def _parquet(path: Path, data: bytes) -> Iterator[tuple[str, object]]:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if sum(group.total_byte_size for group in groups) > MAX_UNPACKED:
            raise too_large(path)
        records = (record for batch in file.iter_batches(batch_size=16) for record in batch.to_pylist())
        yield from ((f"row {n}", record) for n, record in enumerate(records, 1))
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise UsageError(f"{path} is not a readable Parquet file ({error}). Save it again.") from error


def _scalar(value: object) -> str | Unreadable:
    if isinstance(value, Unreadable):
        return value
    if isinstance(value, dict | list | bytes):
        return Unreadable("is nested more deeply than a list of texts")
    if isinstance(value, bool):
        return str(value).lower()
    # pandas stores whole numbers as floats in a column with gaps, and a gap as NaN.
    if isinstance(value, float):
        return "" if value != value else repr(value).removesuffix(".0")
    return "" if value is None else str(value)


def cell(value: object) -> Cell:
    """A JSON value as text or a list of texts. Options keyed by their labels become a list."""
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: (len(key), key))
        if not any(
            "".join(keys).upper() == run[: len(keys)] for run in ("ABCDEFGHIJ", "123456789", "①②③④⑤⑥⑦⑧⑨⑩", "가나다라마")
        ):
            return Unreadable("is an object whose keys are not A, B, ... or 1, 2, ...")
        value = [value[key] for key in keys]
    if not isinstance(value, list):
        return _scalar(value)
    texts = [_scalar(each) for each in value]
    return next((text for text in texts if isinstance(text, Unreadable)), tuple(map(str, texts)))


def _table(path: Path, records: Iterable[tuple[str, object]]) -> Table:
    """Records as a grid under a header of all their keys."""
    columns: dict[str, None] = {}

    def rows() -> Iterator[Row]:
        for place, record in records:
            if not isinstance(record, dict):
                raise UsageError(f"{path}, {place}: expected an object with a question, options and an answer.")
            columns.update(dict.fromkeys(record))
            if len(columns) > MAX_COLUMNS:
                raise UsageError(f"{path} has over {MAX_COLUMNS} fields. Use a list of objects, one a question.")
            yield Row(place, [cell(record.get(name)) for name in columns])

    body = list(bounded(path, rows()))
    return Table("", iter([Row("the field names", list(columns)), *body]))
