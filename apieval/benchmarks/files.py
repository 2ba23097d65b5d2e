"""Find and read a local copy of a published benchmark, leaving every value as written."""

import csv
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from apieval.benchmarks.subjects import fold
from apieval.errors import UsageError
from apieval.types import Json

T = TypeVar("T")
SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".parquet")
DEPTH = 4


def locate(data: Path, folder: str, pattern: str, expected: str) -> list[tuple[re.Match[str], Path]]:
    """The data files at `--data` whose path, less its suffix, ends in the regular expression `pattern`.

    `data` is one such file, a folder with them, or the parent of a folder whose folded name matches
    `folder`. `expected` describes the files for the message given when there are none.
    """
    if not data.exists():
        raise UsageError(f"--data {data} does not exist. It should be a folder with {expected}.")
    root = data.absolute()
    root = next((p for p in sorted(root.glob("*/")) if re.fullmatch(folder, fold(p.name))), root)
    levels = [[root]] if root.is_file() else (root.glob("/".join("*" * n)) for n in range(1, DEPTH + 1))
    for paths in levels:
        found = [
            (match, path)
            for path in sorted(paths)
            if path.suffix.lower() in SUFFIXES
            and not any(part.startswith(".") for part in path.relative_to(root).parts)
            and (match := re.search(f"(?:{pattern})$", path.with_suffix("").as_posix(), re.IGNORECASE))
        ]
        if found:
            return found
    raise UsageError(f"--data {data} does not hold {expected}. Check the path, or omit --data to download.")


def rows(path: Path) -> list[Json]:
    """The records of a UTF-8 CSV, TSV, JSON or JSON Lines file, or of a Parquet file."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".parquet":
            import pyarrow.parquet

            return list(pyarrow.parquet.read_table(path).to_pylist())
        with path.open(encoding="utf-8-sig", newline="") as file:
            if suffix in (".csv", ".tsv"):
                return list(csv.DictReader(file, delimiter="," if suffix == ".csv" else "\t"))
            text = file.read()
        # Some published .jsonl files are one array.
        if text.lstrip().startswith("["):
            return list(json.loads(text))
        return [json.loads(line) for line in text.split("\n") if line.strip()]
    except (OSError, ValueError, csv.Error, RecursionError) as error:
        raise UsageError(f"Cannot read {path}: {error}. Use an unchanged copy of the file.") from error


def convert(records: Iterable[Json], make: Callable[[int, Json], T], origin: object) -> list[T]:
    """Apply `make` to each record and its 0-based position, naming the record that it cannot take."""
    made = []
    for at, record in enumerate(records):
        try:
            made.append(make(at, record))
        except (LookupError, ValueError, TypeError, AttributeError, SyntaxError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise UsageError(
                f"Record {at + 1} of {origin} is not in the published format: {cause}. "
                "Use an unchanged copy, or run a file of your own with --benchmark FILE."
            ) from error
    return made


def position(answer: object, labels: Iterable[str], count: int) -> int:
    """The index of a published answer among the first `count` labels."""
    allowed = list(labels)[:count]
    if (label := str(answer).strip()) not in allowed:
        raise ValueError(f"its answer {answer!r} is not one of {', '.join(allowed)}")
    return allowed.index(label)
