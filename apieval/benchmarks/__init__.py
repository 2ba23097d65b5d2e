"""Every benchmark by name, and the checks that any loaded set of questions must pass."""

from collections import Counter
from dataclasses import replace

from apieval.benchmarks import kmmlu, sample
from apieval.benchmarks.subjects import fold, suggest
from apieval.errors import UsageError
from apieval.types import Benchmark, Dataset, Source

SUITES = ("korean", "japanese")
KOREAN = (kmmlu.KMMLU, kmmlu.HARD, sample.SAMPLE)


def expand(name: str) -> tuple[str, ...]:
    """The members of a suite, or the one benchmark that `name` is."""
    if fold(name) == "korean":
        return ("kmmlu",)
    if fold(name) == "japanese":
        from apieval.benchmarks import ja

        return ja.SUITE
    return (name,)


def catalogue() -> list[Benchmark]:
    from apieval.benchmarks import ja

    return [*KOREAN, *ja.BENCHMARKS.values()]


def find(name: str) -> Benchmark:
    """A benchmark by its name, or the user's own file by its path."""
    for benchmark in KOREAN:
        if fold(benchmark.name) == fold(name):
            return benchmark
    raise UsageError(f"There is no benchmark {name!r}. {suggest(name, [each.name for each in KOREAN])}")


def read(benchmark: Benchmark, source: Source) -> Dataset:
    """Load the questions that `source` asks for."""
    dataset = benchmark.load(source)
    count = len(dataset.items)
    if not count:
        raise UsageError(f"{source.data or benchmark.name} has no questions. Check that it is a whole copy.")
    if repeated := [id for id, times in Counter(item.id for item in dataset.items).items() if times > 1]:
        raise UsageError(
            f"{benchmark.name} has question {repeated[0]} twice. Check --data for a second copy."
        )
    if benchmark.size not in (None, count) and not source.subjects:
        warning = (
            f"This copy of {benchmark.name} has {count:,} questions and the published one has "
            f"{benchmark.size:,}, so its score is not comparable with published scores."
        )
        return replace(dataset, warnings=(*dataset.warnings, warning))
    return dataset
