"""What a command asks for, from its options and its study file."""

from dataclasses import replace
from pathlib import Path

from apieval.errors import within
from apieval.providers.catalog import find_preset
from apieval.settings import check_names, checked
from apieval.study import file, merging, pairing
from apieval.study.cells import Cell, Study, expand
from apieval.study.file import Table
from apieval.types import Json
from apieval.words import some


def read(options: Json) -> Study:
    """`options` holds only those that the user gave. Without `study`, they are a study with no tables."""
    check_names(options, also=("study",))
    path = checked("study", options.get("study"), Path | None)
    flags = {name: checked(name, value) for name, value in options.items() if name != "study" and value is not None}
    if path is None:
        return expand(Table(flags), [Table({})], [Table({})])
    written = file.read(path)
    top = replace(written.top, options=merging.over({"name": path.stem} | written.top.options, flags))
    models = [merging.limited(table, flags.get("limit")) for table in written.models]
    sets = [merging.limited(table, flags.get("limit")) for table in written.benchmarks]
    pairing.check_overruled(top, models, "model")
    pairing.check_overruled(top, sets, "benchmark")
    pairing.check_named(top, sets)
    pairing.check_fallback(top, models)
    is_trial = not flags.keys().isdisjoint(("limit", "margin", "subject"))
    study = expand(top, models or [Table({})], sets or [Table({})], is_trial=is_trial)
    tables = [*models, *sets]
    study.warnings.extend(merging.unheeded(flags, tables))
    study.warnings.extend(warning for table in tables for warning in merging.doubts(top, table))
    return _batched_where_possible(study)


def _batched_where_possible(study: Study) -> Study:
    """`batch` for the whole study means what the dry run's batch price does: other models are asked as usual."""
    batched = [cell for cell in study.cells if cell.settings.batch]
    live = [cell for cell in batched if "batch" in cell.shared and not _has_batch_api(cell)]
    if len(live) in (0, len(batched)):
        return study
    names = dict.fromkeys(cell.label or (cell.settings.model or cell.settings.provider)[0] for cell in live)
    cells = [
        replace(cell, settings=replace(cell.settings, batch=False, no_wait=False)) if cell in live else cell
        for cell in study.cells
    ]
    warning = f"Asked at the usual price, as there is no Batch API for them: {some(list(names))}."
    return Study(study.settings, cells, [*study.warnings, warning])


def _has_batch_api(cell: Cell) -> bool:
    provider, model, base_url = (cell.settings.per_model(name, 0, 1) for name in ("provider", "model", "base_url"))
    with within(cell.model_place):
        return find_preset(provider, model, base_url).batch
