"""Find a published benchmark's files, on the hub or in a local copy, and read them, leaving every value as written."""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

from apieval.benchmarks import hub, tables
from apieval.benchmarks.subjects import fold
from apieval.errors import UsageError
from apieval.types import Item, Json, Source

T = TypeVar("T")
SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".parquet")
DEPTH = 4
# A search never enters another benchmark's folder: KMMLU, HAE-RAE and CLIcK all have a history file.
FOLDERS = re.compile(r"kmmlu.*|kobest.*|kobalt.*|click|haerae(bench)?(1.*)?")


class HubDataset(NamedTuple):
    """A data set on the hub, and how to recognise its files in a local copy.

    Each method gives paths and the commit that they are from, which is empty for a local copy.
    """

    repo: str
    revision: str
    folder: str  # a regular expression for the folded name of a copy's folder
    pattern: str  # and one for the end of a file's path, less its suffix. Its first group, if any, is the subject
    expected: str  # describes the files, for the message given when there are none

    def whole(self, data: Path | None, part: hub.Part) -> tuple[list[Path], str]:
        """Finds a set that is not split by subject. `data` may be its one file, of any name."""
        if data:
            return [data] if data.is_file() else [path for _, path in self._locate(data)], ""
        (paths,), commit = hub.download(self.repo, self.revision, [part])
        return paths, commit

    def by_subject(
        self, source: Source, parts: Mapping[str, hub.Part], aliases: Mapping[str, str] | None = None
    ) -> tuple[dict[str, list[Path]], str]:
        """Finds the files of each subject in `parts`. `aliases` maps other folded names to subjects."""
        if not source.data:
            local, commit = hub.download(self.repo, self.revision, list(parts.values()))
            return dict(zip(parts, local, strict=True)), commit
        found: dict[str, list[Path]] = {}
        for match, path in self._locate(source.data):
            found.setdefault(fold((aliases or {}).get(fold(match[1]), match[1])), []).append(path)
        return _pick(found, parts, source), ""

    def with_examples(
        self, source: Source, parts: Mapping[str, Sequence[str]], stem: str
    ) -> tuple[dict[str, tuple[Path, Path]], str]:
        """Finds each subject's tests and examples. In a copy, the examples may be missing, and are named `stem`."""
        if not source.data:
            local, commit = hub.download(self.repo, self.revision, list(chain(*parts.values())))
            paths = chain(*local)
            return {subject: (next(paths), next(paths)) for subject in parts}, commit
        found = self._locate(source.data)
        pairs = {fold(match[1]): (path, path.with_stem(stem.format(subject=match[1]))) for match, path in found}
        return _pick(pairs, parts, source), ""

    def _locate(self, data: Path) -> list[tuple[re.Match[str], Path]]:
        """Searches `--data`, which is one of the files, a folder with them, or that folder's parent."""
        root = data.absolute()
        root = next((p for p in sorted(root.glob("*/")) if re.fullmatch(self.folder, fold(p.name))), root)
        levels = [[root]] if root.is_file() else (root.glob("/".join("*" * n)) for n in range(1, DEPTH + 1))
        for paths in levels:
            found = [
                (match, path)
                for path in sorted(paths)
                if path.suffix.lower() in SUFFIXES
                and not any(_foreign(part, self.folder) for part in path.relative_to(root).parts[:-1])
                and not path.name.startswith(".")
                and (match := re.search(f"(?:{self.pattern})$", path.with_suffix("").as_posix(), re.IGNORECASE))
            ]
            if found:
                return found
        raise UsageError(f"--data {data} does not hold {self.expected}. Check the path, or omit --data to download.")


def _foreign(name: str, folder: str) -> bool:
    return name.startswith(".") or bool(FOLDERS.fullmatch(fold(name)) and not re.fullmatch(folder, fold(name)))


def _pick(folded: Mapping[str, T], subjects: Collection[str], source: Source) -> dict[str, T]:
    """Takes what a local copy has of `subjects`. It may lack some, unless the user named them."""
    if source.subjects and (absent := [subject for subject in subjects if fold(subject) not in folded]):
        raise UsageError(f"--data {source.data} has no test file for {absent[0]}. Add it, or omit --data.")
    return {subject: folded[fold(subject)] for subject in subjects if fold(subject) in folded}


def rows(path: Path) -> list[Json]:
    """The records of a published file."""
    try:
        return tables.records(path)
    except tables.ERRORS as error:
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


def items(paths: Sequence[Path], make: Callable[[int, Json], Item]) -> list[Item]:
    """The questions of a file, or of the shards of one."""
    if len({path.suffix for path in paths}) > 1:
        raise UsageError(f"{paths[0]} and {paths[-1]} look like copies. Keep one of them under --data.")

    def checked(at: int, record: Json) -> Item:
        item = make(at, record)
        if not all(
            isinstance(text, str) for text in (item.id, item.subject, item.question, item.passage, *item.choices)
        ):
            raise ValueError("one of its texts is missing or is not a string")
        return item

    return convert((row for path in paths for row in rows(path)), checked, paths[0])


def strings(value: str | list[str]) -> tuple[str, ...]:
    """A list of options, which some sets publish as the text of a Python list. Empty if it is neither."""
    if isinstance(value, str):
        return tuple(map(str, ast.literal_eval(value))) if re.fullmatch(r"\[[^|]*\]|\[['\"].*\]", value, re.S) else ()
    return tuple(value)


def position(answer: object, labels: Iterable[str], count: int) -> int:
    """The index of a published answer among the first `count` labels."""
    allowed = list(labels)[:count]
    if (label := str(answer).strip()) not in allowed:
        raise ValueError(f"its answer {answer!r} is not one of {', '.join(allowed)}")
    return allowed.index(label)
