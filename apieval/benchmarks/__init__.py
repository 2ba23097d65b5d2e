"""Every benchmark by name, and the checks that any loaded set of questions must pass."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from apieval.benchmarks import editions, ko, tables
from apieval.benchmarks.subjects import fold, suggest
from apieval.benchmarks.suites import SUITES, suite
from apieval.errors import UsageError
from apieval.notes import info, listed
from apieval.types import Benchmark, Dataset, Source

__all__ = ["SUITES", "catalogue", "expand", "find", "read", "suite"]


def expand(name: str) -> tuple[str, ...]:
    """The members of a suite, or the one benchmark that `name` is."""
    if suite(name) == "korean":
        return tuple(benchmark.name for benchmark in ko.SUITE)
    if suite(name) == "japanese":
        from apieval.benchmarks import ja

        return ja.SUITE
    return (name,)


def catalogue() -> list[Benchmark]:
    from apieval.benchmarks import ja

    return [*ko.BENCHMARKS, *ja.BENCHMARKS.values()]


def find(name: str) -> Benchmark:
    """A benchmark by its name, the user's own file by its path, or a data set on the hub."""
    for benchmark in ko.BENCHMARKS:
        if fold(benchmark.name) == fold(name):
            return benchmark
    from apieval.benchmarks import ja, own

    if name[:3].lower() == "hf:":
        return own.on_hub(name)
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib's raises on a name such as ~$exam.xlsx)
    if os.path.isfile(path) and path.suffix:  # noqa: PTH113 (pathlib's raises on a name that is too long)
        return (path.suffix.lower() == ".json" and ja.jaster(path)) or own.benchmark(path)
    for benchmark in ja.BENCHMARKS.values():
        if fold(benchmark.name) == fold(name):
            return benchmark
    if os.path.isdir(path) and name:  # noqa: PTH112
        raise UsageError(f"{name} is a folder. Name a file in it, or pass --benchmark NAME --data {name}.")
    if path.suffix[1:].isalpha() or len(path.parts) > 1:
        near = [str(file) for file in Path().glob("*") if file.suffix in tables.SUFFIXES]
        hint = suggest(name, near) if near else "Check the path."
        raise UsageError(f"There is no file {name} with questions (.xlsx, .csv, .json and so on). {hint}")
    raise UsageError(f"There is no benchmark {name!r}. {suggest(name, [*(b.name for b in catalogue()), *SUITES])}")


def read(benchmark: Benchmark, source: Source) -> Dataset:
    """Load the questions that `source` asks for."""
    if source.data and not os.path.exists(source.data):  # noqa: PTH110 (pathlib's raises on a name that is too long)
        raise UsageError(f"--data {source.data} does not exist. Give the folder or file of a local copy.")
    dataset = benchmark.load(source)
    count = len(dataset.items)
    if not count:
        raise UsageError(f"{source.data or benchmark.name} has no questions. Check that it is a whole copy.")
    if repeated := [id for id, times in Counter(item.id for item in dataset.items).items() if times > 1]:
        raise UsageError(f"{benchmark.name} has question {repeated[0]} twice. Check --data for a second copy.")
    warnings = list(dataset.warnings)
    if edited := editions.edited(benchmark, dataset):
        warnings.append(info("copy_edited", name=benchmark.name, subjects=listed(edited)))
    if benchmark.size not in (None, count) and not source.subjects:
        warnings.append(info("copy_resized", name=benchmark.name, questions=count, published=benchmark.size or 0))
    if source.examples and benchmark in ko.BENCHMARKS:
        warnings.append(f"--examples is for your own files, so {benchmark.name} does not use it.")
    if source.task and source.task != (dataset.task or benchmark.task):
        warnings.append(f"{benchmark.name} has its own kind of task, so it does not use --task.")
    return replace(dataset, warnings=tuple(warnings), edited=edited)
