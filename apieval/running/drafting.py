"""From a study's cells to its plans. Cells that reach a model in the same way share it, and share their questions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import urlsplit

from apieval.errors import within
from apieval.planning import judges
from apieval.planning.loading import Loader
from apieval.planning.plan import Plan, Planner, Role
from apieval.providers.cautions import cautions
from apieval.providers.targets import Endpoint, fallback_for, read_key, targets
from apieval.running.revisions import Revisions
from apieval.settings import JUDGES_OWN
from apieval.study.cells import PER_MODEL, Cell, Study
from apieval.types import Json, ModelConfig
from apieval.words import some

# What a Target and its Connection are made from.
_SENDING = ("currency", "batch", "no_wait", "concurrency", "rpm", "tpm", "timeout", "patience", "stream",
            "retry_rejected")  # fmt: skip
_MODEL = (*PER_MODEL, *_SENDING, "header", "param", "revision", "method", "server_args", "fallback", "fallback_url",
          "fallback_model")  # fmt: skip
_JUDGE = (*_SENDING, "judge", *(f"judge_{name}" for name in JUDGES_OWN))


class Draft(NamedTuple):
    cell: Cell
    plan: Plan


class Drafter:
    def __init__(self, study: Study, revisions: Revisions, say: Callable[[str], None]) -> None:
        self._revisions = revisions
        self._study = study
        self._say = say
        self._loader = Loader(say)
        self._planner = Planner()
        self._models: dict[Cell, tuple[Endpoint, ...]] = {}  # the model, then its fallback
        self._judges: dict[Cell, list[Role]] = {}
        models: dict[str, tuple[Endpoint, ...]] = {}
        appointed: dict[str, list[Role]] = {}
        for cell in study.cells:
            settings = cell.settings
            with within(cell.model_place):
                if (way := settings.fingerprint(_MODEL)) not in models:
                    (endpoint,) = map(revisions.current, targets(settings))
                    models[way] = tuple(filter(None, (endpoint, fallback_for(endpoint, settings))))
                self._models[cell] = models[way]
            judging = replace(settings, currency=cell.judge_currency)
            if (way := judging.fingerprint(_JUDGE)) not in appointed:
                appointed[way] = judges.appoint(judging, revisions.current)
            self._judges[cell] = appointed[way]

    def require_keys(self) -> None:
        for cell, (endpoint, *_) in self._models.items():
            with within(cell.model_place):
                read_key(endpoint.key_env)

    def drafts(self) -> list[Draft]:
        """One for each model, benchmark and prompt. Several may be the same run."""
        capped = self._study.settings.max_cost is not None
        early = [*self._study.warnings, *cautions(self._sharing, capped=capped), *self._travelling_keys()]
        for warning in dict.fromkeys(early):
            self._say(f"Warning: {warning}")
        made = [draft for cell in self._study.cells for draft in self._drafts(cell)]
        self._loader.require_some()
        for warning in dict.fromkeys(self._warnings(made)):
            self._say(f"Warning: {warning}")
        return _named(_in_order(made), self._study.settings.name)

    def as_base_model(self, drafts: Sequence[Draft], endpoint: Endpoint) -> list[Draft]:
        """The same, with the target sent completions."""
        assert endpoint.backend
        base = replace(endpoint, backend=replace(endpoint.backend, chat=False))
        for cell, (model, *fallback) in self._models.items():
            if model is endpoint:
                self._models[cell] = (base, *fallback)
        made = [each for cell in self._study.cells for each in self._anew(cell, drafts, endpoint)]
        return _named(_in_order(made), self._study.settings.name)

    def _anew(self, cell: Cell, drafts: Sequence[Draft], endpoint: Endpoint) -> list[Draft]:
        own = [draft for draft in drafts if draft.cell is cell]
        return list(self._drafts(cell)) if own and own[0].plan.endpoint is endpoint else own

    def _sharing(self, option: str) -> list[Endpoint]:
        """The models that have an option because it was given once for all."""
        by_row = {cell.row: models[0] for cell, models in self._models.items() if option in cell.shared}
        return list(by_row.values())

    def _travelling_keys(self) -> Iterator[str]:
        """A name such as gpt-mine implies OpenAI's key, wherever its server is."""
        hosts: dict[str, dict[str, None]] = {}
        for cell, (model, *_) in self._models.items():
            for endpoint in (model, *(judge.endpoint for judge in self._judges[cell])):
                if cell.model_place and endpoint.key_env and endpoint.key_env == endpoint.preset.key_env:
                    hosts.setdefault(endpoint.key_env, {})[urlsplit(endpoint.base_url).netloc] = None
        for variable, own in hosts.items():
            if len(own) > 1:
                yield (
                    f"{variable} goes to more than one host: {some(list(own))}. For a server with another API key, "
                    'give `api_key_env`; for one with none, provider = "compatible".'
                )

    def _drafts(self, cell: Cell) -> Iterator[Draft]:
        with within(cell.benchmark_place):
            loaded = self._loader.load(cell.settings)
        for each in loaded:
            with within(cell.place):
                settings = replace(cell.settings, benchmark=[each.asked])
                plan = self._planner.plan(settings, each, self._models[cell], self._judges[cell])
                servers = {role: self._record(plan, config) for role, config in plan.run.roles.items()}
            heading = cell.benchmark_label
            if heading and each.asked not in cell.settings.benchmark:  # a member of a suite
                heading = f"{heading}: {each.benchmark.name}"
            plan.run = replace(plan.run, label=cell.label, benchmark_label=heading, servers=servers)
            yield Draft(cell, plan)

    def _record(self, plan: Plan, config: ModelConfig) -> Json:
        with judges.wording(config.role):
            return self._revisions.record(plan.endpoint_of(config), config)

    def _warnings(self, made: Sequence[Draft]) -> Iterator[str]:
        if any(self._judges.values()) and not any(plan.run.rubric for _, plan in made):
            yield "--judge is not used, as these questions have answers. For open questions, add --task open."
        first: dict[str, Cell] = {}
        for cell, plan in made:
            other = first.setdefault(plan.run.id, cell)
            if other.row != cell.row and other.model_place != cell.model_place:
                yield (
                    f"{some([other.model_place, cell.model_place])} send the same requests, so they make one row. "
                    "If they are different models, give each its own `revision`."
                )
            elif other.row == cell.row and other.benchmark_label != cell.benchmark_label:
                yield f"{some([other.benchmark_place, cell.benchmark_place])} ask the same, so they make one column."


def distinct(drafts: Sequence[Draft]) -> list[Draft]:
    by_id: dict[str, Draft] = {}
    for draft in drafts:
        by_id.setdefault(draft.plan.run.id, draft)
    return list(by_id.values())


def _in_order(drafts: Sequence[Draft]) -> list[Draft]:
    """By model, then by benchmark, then by prompt."""
    places: dict[tuple[int, str], int] = {}

    def place(draft: Draft) -> tuple[object, ...]:
        cell, (benchmark,) = draft.cell, draft.plan.settings.benchmark
        return cell.row, cell.table, places.setdefault((cell.table, benchmark), len(places))

    return sorted(drafts, key=place)


def _named(drafts: list[Draft], name: str | None) -> list[Draft]:
    """Each run's name is the command's, with the parts in which the runs differ."""
    kept = distinct(drafts) if name else []
    rows: dict[str, set[object]] = {}
    for cell, plan in kept:
        rows.setdefault(plan.endpoint.model, set()).add(cell.row)

    def parts(cell: Cell, plan: Plan) -> tuple[str, ...]:
        model = plan.endpoint.model
        return cell.label if cell.label and len(rows[model]) > 1 else model, plan.run.benchmark, plan.run.prompt

    every = [parts(*draft) for draft in kept]
    varying = [at for at, column in enumerate(zip(*every, strict=True)) if len(set(column)) > 1]
    for (_, plan), own in zip(kept, every, strict=True):
        plan.run = replace(plan.run, name=":".join([name or "", *(own[at] for at in varying)]))
    return drafts
