"""A study's tables, multiplied out into a cell for each model, benchmark and prompt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from apieval import benchmarks
from apieval.errors import UsageError, within
from apieval.settings import Settings
from apieval.study import merging, pairing
from apieval.study.file import COMMAND_WIDE, Table

PER_MODEL = ("provider", "model", "base_url", "api_key_env", "price_in", "price_out")


@dataclass(frozen=True, eq=False)
class Cell:
    """One model, one benchmark or suite, and at most one prompt."""

    settings: Settings
    row: tuple[int, int] = (0, 0)  # its model's table, and its place among that table's models
    table: int = 0  # of its benchmark
    label: str = ""
    benchmark_label: str = ""
    judge_currency: str | None = None  # of its given prices; `settings.currency` is that of the model's
    shared: frozenset[str] = frozenset()  # the options that were given once for every model
    model_place: str = ""  # where in the file, for messages
    benchmark_place: str = ""
    is_trial: bool = False  # the command line chose fewer or other questions than the study's file does

    @property
    def place(self) -> str:
        return " with ".join(filter(None, (self.model_place, self.benchmark_place)))


@dataclass(frozen=True)
class Study:
    settings: Settings  # the options of the whole command
    cells: list[Cell]
    warnings: list[str] = field(default_factory=list)


def expand(top: Table, models: Sequence[Table], sets: Sequence[Table], *, is_trial: bool = False) -> Study:
    pairing.check_choices(sets, models, "model")
    pairing.check_choices(models, sets, "benchmark")
    with within(top.place):
        whole = Settings(**{name: top.options[name] for name in (*COMMAND_WIDE, "currency") if name in top.options})
    study = Study(whole, [])
    pairs = [
        (row, column, merging.of_cell(top, model, each))
        for (row, model), (column, each) in product(enumerate(models), enumerate(sets))
        if pairing.chooses(each, model, "model", models) and pairing.chooses(model, each, "benchmark", sets)
    ]
    used = {name for *_, options in pairs for name, value in options.items() if value}
    for row, column, options in pairs:
        model, each = models[row], sets[column]
        start = Cell(
            whole,
            table=column,
            label=model.label or top.label,
            benchmark_label=each.label,
            judge_currency=merging.currency_of("judge_price_in", top, model, each),
            model_place=model.place or top.place,
            benchmark_place=each.place,
            is_trial=is_trial,
        )
        with within(start.place):
            study.cells.extend(_cells(start, row, Settings(**merging.relevant(options, used)), model))
        study.warnings.extend(merging.contested(model, each))
    pairing.check_paired(models, {row for row, _, _ in pairs})
    pairing.check_paired(sets, {column for _, column, _ in pairs})
    _check_labels(study.cells)
    return study


def _cells(start: Cell, row: int, settings: Settings, model: Table) -> Iterator[Cell]:
    count = max(1, len(settings.model) or len(settings.provider))
    names = settings.benchmark or ["kmmlu"]
    shared = {name for name in PER_MODEL if len(getattr(settings, name)) == 1}
    shared = (shared | {"batch"}) - model.options.keys()
    if set(model.options.get("header", ())) != set(settings.header):
        shared.add("header")
    if not start.model_place:  # at the top of a study file, it is surely meant for all
        shared.add("param")
    prompts = [[each] for each in settings.prompt] or [[]]
    for at, name, prompt in product(range(count), names, prompts):
        own = {option: settings.per_model(option, at, count) for option in PER_MODEL}
        cell = replace(start, settings=replace(settings, benchmark=name, prompt=prompt, **own), row=(row, at))
        label = f"{start.label}: {own['model'] or own['provider']}" if start.label and count > 1 else start.label
        heading = start.benchmark_label
        if heading and len(names) > 1 and not benchmarks.suite(name):
            heading = f"{heading}: {Path(name).stem}"
        yield replace(cell, label=label, benchmark_label=heading, shared=frozenset(shared))


def _check_labels(cells: Sequence[Cell]) -> None:
    first: dict[str, Cell] = {}
    for cell in cells:
        other = first.setdefault(cell.label, cell)
        if cell.label and other.row != cell.row:
            raise UsageError(
                f"{other.model_place} and {cell.model_place} have the same label, {cell.label!r}. "
                "Give each model its own."
            )
