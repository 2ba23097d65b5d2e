"""Read the benchmarks that a command names, once it is sure that their replies can be graded."""

import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from apieval import benchmarks
from apieval.benchmarks.suites import NoFiles
from apieval.errors import UsageError
from apieval.grading.tasks import task_of
from apieval.grading.text.metrics import require
from apieval.settings import Settings, pairs
from apieval.store.runs import items_json
from apieval.types import Benchmark, Dataset, Source

HASH_LENGTH = 12
_CHUNK = 200  # questions encoded at once
_READING = ("data", "subject", "examples", "encoding", "column", "answer_format", "task", "skip_bad_rows", "run_code")


class Loaded(NamedTuple):
    benchmark: Benchmark
    dataset: Dataset
    hash: str
    asked: str  # the name or path that finds it

    def warnings(self, settings: Settings) -> Iterator[str]:
        """For a run's notes. Those go into reports, which should not show where the user keeps files."""
        folders = [str(Path(path).parent) + os.sep for path in (self.asked, settings.examples or "")]
        for warning in self.dataset.warnings:
            yield next((warning.removeprefix(each) for each in folders if warning.startswith(each)), warning)


class Loader:
    """Reads each benchmark once, however many models and prompts take it."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._read: dict[tuple[str, str], Loaded | None] = {}
        self._warned: set[str] = set()

    def load(self, settings: Settings) -> list[Loaded]:
        """The one benchmark of `settings`, or a suite's members."""
        (asked,) = settings.benchmark
        way = settings.fingerprint(_READING)
        skipped: dict[str, UsageError] = {}
        for name in benchmarks.expand(asked):
            # One that its suite skipped is an error if it is asked for by name.
            if (name, way) in self._read and (self._read[name, way] or name != asked):
                continue
            try:
                self._read[name, way] = self._with_warnings(_load(name, settings))
            except UsageError as error:
                if benchmarks.suite(asked) != "japanese":  # which has many sources, so it goes on without some
                    raise
                self._read[name, way], skipped[name] = None, error
        for line in _skipping(skipped):
            self._say(line)
        return list(filter(None, (self._read[name, way] for name in benchmarks.expand(asked))))

    def require_some(self) -> None:
        if not any(self._read.values()):
            raise UsageError("None of the suite's tasks can run. The reasons are above.")

    def _with_warnings(self, loaded: Loaded) -> Loaded:
        for warning in loaded.dataset.warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                self._say(f"Warning: {warning}")
        return loaded


def _skipping(skipped: dict[str, UsageError]) -> Iterator[str]:
    """One line for all the tasks that have the same trouble."""
    alike: dict[str, list[str]] = {}
    for name, error in skipped.items():
        alike.setdefault("" if isinstance(error, NoFiles) else str(error), []).append(name)
    for reason, names in alike.items():
        example = "" if reason or len(names) == 1 else "their files are missing. For example: "
        yield f"Skipping {', '.join(names)}: {example}{skipped[names[0]]}"


def _source(settings: Settings) -> Source:
    return Source(
        data=settings.data,
        subjects=tuple(settings.subject),
        examples=settings.examples,
        encoding=settings.encoding,
        columns=pairs("column", settings.column),
        answer_format=settings.answer_format,
        task=settings.task,
        skip_bad_rows=settings.skip_bad_rows,
    )


def _load(name: str, settings: Settings) -> Loaded:
    source, benchmark = _source(settings), benchmarks.find(name)
    _check_gradable(benchmark, settings)  # before what may be a long download
    dataset = benchmarks.read(benchmark, source)
    if dataset.task not in ("", benchmark.task):
        benchmark = replace(benchmark, task=dataset.task, metrics=dataset.metrics or benchmark.metrics)
        _check_gradable(benchmark, settings)
    return Loaded(benchmark, dataset, _hash(dataset), name)


def _check_gradable(benchmark: Benchmark, settings: Settings) -> None:
    """Fail now, and not after the replies are paid for."""
    require(benchmark.metrics)
    if settings.dry_run:
        return
    task = task_of(benchmark.task)
    if task.runs_code and not settings.run_code:
        raise UsageError(f"{benchmark.name} runs code that the model writes, in a sandbox. Add --run-code.")
    task.require()


def _hash(dataset: Dataset) -> str:
    # `fixed` is our reading of the options and not part of the data, whose hash is in a run's id.
    items = [replace(item, fixed=False) if item.fixed else item for item in dataset.items]
    items.sort(key=attrgetter("id"))
    content = hashlib.sha256()
    for start in range(0, len(items), _CHUNK):
        content.update(items_json(items[start : start + _CHUNK]))
    return content.hexdigest()[:HASH_LENGTH]
