"""What the appendix keeps of each run, and how it names runs and leaves out what is private."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from operator import attrgetter

from apieval.groups import grouped
from apieval.reporting import naming
from apieval.reporting.naming import without_folder
from apieval.scoring.provenance import is_imported
from apieval.types import Json, Prompt, Result, Run

CANDIDATES = 50  # the first questions of a run, of which the shortest is shown
_MODEL_IDENTITY = attrgetter("endpoint", "provider", "model", "revision")
_FOLDERS = re.compile(r"(?<![^\s\"'(=])(~|\.\.?|[A-Za-z]:)?[/\\]([^\s/\\]+[/\\])+")


@dataclass(frozen=True, eq=False)
class Measured:
    run: Run
    summary: Json
    period: tuple[int, int] | None  # when its first and last replies were stored
    shown: Prompt  # the question that stands for its prompt
    instructions: Sequence[str]  # every wording of the task, where subjects have their own
    scorers: Sequence[str]  # the neural models that scored its replies
    model: str = ""  # what the appendix calls its model
    benchmark: str = ""  # and its benchmark
    column: str = ""  # the benchmark, with the way that it was asked if there are several

    @property
    def imported(self) -> bool:
        return is_imported(self.run)


def measured(result: Result, period: tuple[int, int] | None) -> Measured:
    prompts = [item_result.scores[0].completion.prompt for item_result in result.item_results[:CANDIDATES]]
    shown = min(prompts, key=lambda prompt: len(prompt.text))
    instructions = dict.fromkeys(item_result.item.instruction for item_result in result.item_results)
    parts = (
        part
        for item_result in result.item_results
        for part in item_result.score.parts
        if part.tag in result.run.metrics
    )
    scorers = dict.fromkeys(f"{part.tag}: {part.detail}" for part in parts if part.detail)
    return Measured(result.run, result.summary, period, shown, list(filter(None, instructions)), list(scorers))


def named(runs: Sequence[Measured]) -> list[Measured]:
    """With names that tell every two runs apart."""
    runs = list({each.run.id: each for each in runs}.values())
    models = _names(runs, _model, lambda each: _MODEL_IDENTITY(each.run.configs[0]))
    benchmarks = _names(runs, _benchmark, lambda each: each.run.data_hash)
    columns = naming.qualified(benchmarks, [[naming.protocol(each.summary)] for each in runs])
    cells = list(zip(models, columns, strict=True))
    # What is left are runs of one model that differ in their parameters or their sample.
    models = [
        name if cells.count(cell) == 1 else f"{name} (run {each.run.id})"
        for each, name, cell in zip(runs, models, cells, strict=True)
    ]
    names = zip(runs, models, benchmarks, columns, strict=True)
    return [replace(each, model=model, benchmark=benchmark, column=column) for each, model, benchmark, column in names]


def _model(each: Measured) -> str:
    return each.run.label or without_folder(each.run.configs[0].model)


def _benchmark(each: Measured) -> str:
    return naming.marked(each.run.benchmark_label or each.run.benchmark, each.run.edited)


def _names(
    runs: Sequence[Measured], name: Callable[[Measured], str], identity: Callable[[Measured], object]
) -> list[str]:
    """A name that stands for several things is numbered."""
    kinds = {
        shared: list(dict.fromkeys(repr(identity(each)) for each in own)) for shared, own in grouped(runs, name).items()
    }
    names = []
    for each in runs:
        known = kinds[name(each)]
        names.append(name(each) if len(known) == 1 else f"{name(each)} ({known.index(repr(identity(each))) + 1})")
    return names


def scope(some: Sequence[Measured], among: Sequence[Measured]) -> str:
    """The fewest words for some runs. Empty if they are all."""
    left, words = list(some), []
    if len(left) == len(among):
        return ""
    for attribute in ("benchmark", "column", "model"):
        for name, own in grouped(among, attrgetter(attribute)).items():
            if all(each in some for each in own) and any(each in left for each in own):
                words.append(name)
                left = [each for each in left if each not in own]
    for model, own in grouped(left, attrgetter("model")).items():
        words.append(f"{model} on {' and '.join(each.column for each in own)}")
    return ", ".join(words)


def variants(runs: Sequence[Measured], describe: Callable[[Measured], str]) -> str:
    """Each different description once, with the runs that it is of unless it is of all."""
    sentences = []
    for text, own in grouped(runs, describe).items():
        where = scope(own, runs)
        if text:
            sentences.append(f"{text} (for {where})." if where else f"{text}.")
    return " ".join(sentences)


def days(runs: Iterable[Measured]) -> str:
    times = [time for each in runs if not each.imported for time in each.period or ()]
    dates = sorted({datetime.fromtimestamp(time, UTC).date().isoformat() for time in times})
    if not dates:
        return ""
    return f"on {dates[0]}" if len(dates) == 1 else f"from {dates[0]} to {dates[-1]}"


def without_folders(sentence: str) -> str:
    return _FOLDERS.sub("", sentence)
