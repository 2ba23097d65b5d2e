"""Plan a run: its questions, their prompts, and the requests that can answer each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from apieval.errors import UsageError
from apieval.grading.judged import rubrics
from apieval.grading.tasks import task_of
from apieval.planning.identity import run_id
from apieval.planning.keys import requester
from apieval.planning.loading import Loaded
from apieval.planning.prompt_sets import PAPER_OPTIONS, PromptSet, build_prompt_set
from apieval.planning.prompting import NAMES, Template
from apieval.planning.templates import FOLDER, read_text
from apieval.providers.formats import api_format
from apieval.providers.parameters import CAPS, DEEP_THINKING_TOKENS, THINKING_TOKENS, lengthen
from apieval.providers.targets import Endpoint
from apieval.settings import Settings
from apieval.types import JUDGE, Benchmark, CapOrigin, Item, ModelConfig, RequestGroup, Rubric, Run
from apieval.version import __version__


class Role(NamedTuple):
    """A model that takes part beside the one under test, such as a judge. Its model config names the role."""

    endpoint: Endpoint
    config: ModelConfig


@dataclass
class Plan:
    run: Run
    endpoints: tuple[Endpoint, ...]  # one for each of the run's model configs
    request_groups: list[RequestGroup]
    settings: Settings  # with one model, one benchmark and at most one prompt

    @property
    def endpoint(self) -> Endpoint:
        """The model under test."""
        return self.endpoints[0]

    def endpoint_of(self, config: ModelConfig) -> Endpoint:
        return self.endpoints[self.run.configs.index(config)]


class Planner:
    """Models that are asked the same questions in the same words share them."""

    def __init__(self) -> None:
        self._prompt_sets: dict[object, PromptSet] = {}

    def plan(self, settings: Settings, loaded: Loaded, endpoints: tuple[Endpoint, ...], roles: Sequence[Role]) -> Plan:
        """`targets` are the model and its fallback, if any."""
        bare = settings.method == "loglikelihood" or not endpoints[0].chats
        way = (id(loaded), bare, settings.fingerprint(PAPER_OPTIONS))
        if way not in self._prompt_sets:
            self._prompt_sets[way] = build_prompt_set(settings, loaded, bare=bare)
        return _plan(settings, loaded, self._prompt_sets[way], endpoints, roles)


def _plan(
    settings: Settings, loaded: Loaded, prompt_set: PromptSet, endpoints: tuple[Endpoint, ...], roles: Sequence[Role]
) -> Plan:
    benchmark, dataset, endpoint = loaded.benchmark, loaded.dataset, endpoints[0]
    task, template, shots = task_of(benchmark.task), prompt_set.template, prompt_set.shots
    room = benchmark.answer_tokens or task.answer_tokens or (None if template.cot else endpoint.rules.answer_tokens)
    configs = [each.config(settings, cot=template.cot, answer_tokens=room) for each in endpoints]
    if task.typical_tokens and "stop" not in settings.params:
        configs = [_without_stop(config) for config in configs]
    if benchmark.temperatures and "temperature" not in settings.params:
        configs = [_tempered(*each, benchmark.temperatures) for each in zip(configs, endpoints, strict=True)]
    origin: CapOrigin = "benchmark" if benchmark.own_cap else "default"
    configs = [described(config, each, settings, origin) for config, each in zip(configs, endpoints, strict=True)]
    requesters = [requester(config) for config in configs]
    request_groups = [RequestGroup(tuple([request(prompt) for request in requesters])) for prompt in prompt_set.prompts]
    if settings.retry_truncated:
        configs += [replace(lengthen(config, settings.retry_truncated), cap_origin="chosen") for config in configs]
        endpoints += endpoints
    for role in _roles(benchmark, roles):
        configs.append(role.config)
        endpoints += (role.endpoint,)
    retried = {config.role for config in configs if config.longer}
    for config, each in list(zip(configs, endpoints, strict=True)):
        if config.cap_origin != "chosen" and config.role not in retried:
            configs.append(lengthen(config, larger_cap(config, each)))
            endpoints += (each,)
    direct = NAMES.get(template.name) == "direct"
    run = Run(
        id="",
        benchmark=benchmark.name,
        metrics=benchmark.metrics,
        population=prompt_set.population,
        configs=tuple(configs),
        prompt=f"{shots or 'zero'}-shot" if direct else Path(template.name).name,
        language=benchmark.language,
        group=benchmark.group,
        data_revision=dataset.revision,
        data_hash=loaded.hash,
        prompt_hash=template.hash,
        shots=shots,
        cot=template.cot,
        rotate=settings.rotate,
        samples=settings.samples,
        seed=settings.seed,
        margin=settings.margin,
        task=benchmark.task,
        twin=benchmark.twin,
        system=settings.system or "",
        accepted=tuple(sorted(set(settings.accept))),
        rubric=_rubric(settings, loaded) if JUDGE in task.roles else None,
    )
    held_out = len(dataset.items) - sum(run.population.values())
    run = replace(
        run,
        id=run_id(run, (group.requests[0].key for group in request_groups)),
        version=__version__,
        cited=() if dataset.edited else benchmark.cited,
        edited=dataset.edited,
        notes=tuple(_notes(settings, loaded, template, held_out, prompt_set.items)),
        skipped=dataset.skipped,
    )
    return Plan(run, endpoints, request_groups, settings)


def described(
    config: ModelConfig, endpoint: Endpoint, settings: Settings, origin: CapOrigin = "default"
) -> ModelConfig:
    """The model config, with who set its cap and whether it was asked not to think."""
    is_chosen = settings.max_tokens is not None or any(name in settings.params for name in CAPS)
    can_grow = config.cap is not None and config.cap < endpoint.rules.max_cap
    switches = [*(endpoint.rules.off or ()), *(endpoint.rules.on or ())]
    is_asked = settings.reasoning_effort == "none" or any(settings.params.get(name) for name in switches)
    is_switched = is_asked or any(name in config.params for name in switches)
    is_off = is_switched and not config.thinks and api_format(config.api_format).chats
    return replace(
        config,
        cap_origin=origin if can_grow and not is_chosen else "chosen",
        thinking_off=("chosen" if is_asked else "default") if is_off else "",
    )


def larger_cap(config: ModelConfig, endpoint: Endpoint) -> int:
    """Room for a thought that was not expected, or for a much longer one."""
    cap = config.cap or 0
    return min(cap + (DEEP_THINKING_TOKENS if config.thinks else THINKING_TOKENS), endpoint.rules.max_cap)


def _without_stop(config: ModelConfig) -> ModelConfig:
    """A base model is stopped at a blank line, which would end a long reply at its first paragraph."""
    return replace(config, params={name: value for name, value in config.params.items() if name != "stop"})


def _tempered(config: ModelConfig, endpoint: Endpoint, temperatures: Mapping[str, float]) -> ModelConfig:
    """A model that takes no temperature is sent none."""
    if "temperature" not in config.params:
        return config
    ungreedy = {name: None for name in endpoint.rules.greedy if name not in endpoint.given}  # such as CLOVA's topK
    changes = {subject: ungreedy | {"temperature": each} for subject, each in temperatures.items()}
    return replace(config, by_subject=changes, greedy=False)


def _rubric(settings: Settings, loaded: Loaded) -> Rubric:
    benchmark, own = loaded.benchmark, settings.judge_prompt
    if loaded.dataset.rubric and not own:
        return loaded.dataset.rubric
    path = own or FOLDER / benchmark.language / "judge" / f"{benchmark.rubric}.txt"
    text = read_text(path, "--judge-prompt {}. Give a text file that holds your rubric.")
    return rubrics.parse(own.name if own else benchmark.rubric, text)


def _roles(benchmark: Benchmark, offered: Sequence[Role]) -> Iterator[Role]:
    by_name = {role.config.role: role for role in offered}
    for name in task_of(benchmark.task).roles:
        if name not in by_name:
            raise UsageError(f"{benchmark.name} needs a {name}. Name its model with --{name} MODEL.")
        yield by_name[name]


def _notes(
    settings: Settings, loaded: Loaded, template: Template, held_out: int, items: Sequence[Item]
) -> Iterator[str]:
    benchmark = loaded.benchmark
    yield from benchmark.notes
    yield from loaded.warnings(settings)
    own_words = template.builtin or benchmark.language == "ko"
    if benchmark.generated_note and settings.method != "loglikelihood" and own_words:
        yield benchmark.generated_note
    if settings.subject and benchmark.cited and not loaded.dataset.edited:
        yield "Only the subjects asked for were run. Published overall figures are for the whole benchmark."
    if held_out:
        yield f"{held_out} questions are used as examples (seed {settings.seed}), so they are not scored."
    if settings.rotate and (fixed := sum(item.inline or item.fixed or not item.choices for item in items)):
        yield f"{fixed:,} questions have no options that can be moved, and were asked in one order only."
