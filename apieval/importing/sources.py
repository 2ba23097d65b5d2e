"""Tell each file's format by its content, and read it into records. Nothing in a file is ever run."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from apieval.benchmarks import tables as formats
from apieval.errors import UsageError
from apieval.importing import batches, exports, harness, inspect_logs, tables
from apieval.importing.records import LogRecord
from apieval.types import Json

MAX_BYTES = 500 << 20  # of a log; a table has the limits of a user's own questions
MAX_RECORDS = 1_000_000
SUFFIXES = (".eval", *formats.SUFFIXES)
_IN_FOLDERS = set(SUFFIXES) - {".txt"}


class ReplyFiles:
    def __init__(self, encoding: str | None, columns: Mapping[str, str]) -> None:
        self.encoding, self.columns = encoding, columns
        self._batches = batches.BatchFiles()
        self._seen: set[Path] = set()
        self.passed_over: list[str] = []  # files in a folder that hold no replies

    def read(self, paths: Sequence[Path]) -> list[LogRecord]:
        records: list[LogRecord] = []
        for record in chain(*map(self._given, paths), self._batches.records()):
            records.append(record)
            if len(records) > MAX_RECORDS:
                raise UsageError(f"There are over {MAX_RECORDS:,} replies. Import fewer files at once.")
        if not records:
            raise UsageError(
                f"There are no replies in {', '.join(map(str, paths))}. lm-evaluation-harness keeps them only with "
                "--log_samples, and a batch has them in its output file."
            )
        return records

    def _given(self, path: Path) -> Iterator[LogRecord]:
        if not path.is_dir():
            yield from self._file(path)
            return
        for file in sorted(path.rglob("*")):
            hidden = any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
            if formats.suffix(file) in _IN_FOLDERS and not hidden:
                try:
                    yield from self._file(file)
                except tables.NoReplies:
                    self.passed_over.append(file.name)

    def _file(self, path: Path) -> Iterator[LogRecord]:
        if not path.is_file():
            raise UsageError(f"There is no file {path}. Check the path.")
        if formats.suffix(path) not in SUFFIXES:
            raise UsageError(f"Cannot tell the format of {path}. Save its replies as one of {', '.join(SUFFIXES)}.")
        if path.resolve() in self._seen:
            return
        self._seen.add(path.resolve())
        if formats.suffix(path) == ".eval":
            _check_size(path, path.stat().st_size)
            yield from inspect_logs.read_archive(path)
        elif formats.suffix(path) in formats.JSON:
            yield from self._json(path)
        else:
            yield from tables.read(path, self.encoding, self.columns)

    def _json(self, path: Path) -> Iterator[LogRecord]:
        values = _values(path)
        place = ""
        first: Any = None
        with suppress(_NotUtf8, StopIteration):  # no program's log, though perhaps a table
            place, first = next(values)
        rows = chain([(place, first)], values)
        if not isinstance(first, dict):
            first = {}
        if harness.is_sample(first):
            yield from harness.read(path, rows, _settings(harness.results_of(path)))
        elif harness.is_results(first):
            for samples in harness.samples_of(path):
                yield from self._file(samples)
        elif inspect_logs.is_log(first):
            yield from inspect_logs.read_json(path, first)
        elif batches.is_line(first):
            self._batches.add(path, rows)
        elif exports.has_fields(first):
            yield from exports.read(path, rows)
        elif exports.is_whole(first):
            yield from exports.read(path, ((f"record {at}", row) for at, row in enumerate(first["questions"], 1)))
        else:
            yield from tables.read(path, self.encoding, self.columns)


class _NotUtf8(UsageError):
    pass


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise UsageError(f"{path} is over the limit of {MAX_BYTES >> 20} MB. Split it, and import the parts together.")


def _values(path: Path) -> Iterator[tuple[str, Any]]:
    try:
        _check_size(path, path.stat().st_size)
        data = formats.content(path, MAX_BYTES + 1)
        _check_size(path, len(data))
        yield from formats.values(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise _NotUtf8(f"{path} is not in UTF-8. Use an unchanged copy.") from None
    except formats.ERRORS as error:
        raise UsageError(f"Cannot read {path}: {error}. Correct the file, or use an unchanged copy.") from error


def _settings(results: Path | None) -> Json:
    found = next(_values(results), ("", None))[1] if results and results.is_file() else None
    return found if isinstance(found, dict) else {}
