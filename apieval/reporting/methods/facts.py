"""What the appendix keeps of each run, and how it names runs and leaves out what is private."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from operator import attrgetter

from apieval import naming
from apieval.groups import grouped
from apieval.naming import without_folder
from apieval.scoring.provenance import is_imported
from apieval.summary import Result, Summary
from apieval.types import Prompt, Run

CANDIDATES = 50  # the first questions of a run, of which the shortest is shown
_MODEL_IDENTITY = attrgetter("endpoint", "provider", "model", "revision")
_FOLDERS = re.compile(r"(?<![^\s\"'(=])(~|\.\.?|[A-Za-z]:)?[/\\]([^\s/\\]+[/\\])+")


@dataclass(frozen=True, eq=False)
class Measured:
    run: Run
    summary: Summary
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
    """Gives the runs names that tell every two apart."""
    runs = list({each.run.id: each for each in runs}.values())
    models = [each.run.label or without_folder(each.summary.model) for each in runs]
    models = _numbered(models, [_MODEL_IDENTITY(each.run.configs[0]) for each in runs])
    benchmarks = _numbered([naming.benchmark_of(each.run) for each in runs], [each.run.data_hash for each in runs])
    columns = naming.qualified(benchmarks, [[each.summary.protocol] for each in runs])
    cells = Counter(zip(models, columns, strict=True))
    # What is left are runs of one model that differ in their parameters or their sample.
    return [
        replace(
            each,
            model=model if cells[model, column] == 1 else f"{model} (run {each.run.id})",
            benchmark=benchmark,
            column=column,
        )
        for each, model, benchmark, column in zip(runs, models, benchmarks, columns, strict=True)
    ]


def _numbered(names: Sequence[str], identities: Sequence[Hashable]) -> list[str]:
    """Numbers a name that stands for several things."""
    things = list(zip(names, identities, strict=True))
    labels: dict[Hashable, str] = {}
    for name, namesakes in grouped(dict.fromkeys(things), lambda thing: thing[0]).items():
        numbered = [f"{name} ({number})" for number, _ in enumerate(namesakes, 1)]
        labels.update(zip(namesakes, naming.labels([name] * len(namesakes), numbered), strict=True))
    return [labels[thing] for thing in things]


def scope(some: Sequence[Measured], among: Sequence[Measured]) -> str:
    """Names some runs in the fewest words, or in none if they are all."""
    if len(some) == len(among):
        return ""
    whole, left = naming.whole_groups(some, among, map(attrgetter, ("benchmark", "column", "model")))
    words = [name for names in whole for name in names]
    for model, own in grouped(left, attrgetter("model")).items():
        words.append(f"{model} on {' and '.join(each.column for each in own)}")
    return ", ".join(words)


def variants(runs: Sequence[Measured], describe: Callable[[Measured], str]) -> str:
    """Writes each different description once, with the runs that it is of unless it is of all."""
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
