"""The paper that a run sets: its questions and their prompts, whichever model sits it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from apieval.errors import UsageError
from apieval.grading.tasks import task_of
from apieval.planning import sampling
from apieval.planning.loading import Loaded
from apieval.planning.prompting import Template, build_prompts
from apieval.scoring import metrics
from apieval.settings import Settings
from apieval.types import Benchmark, Dataset, Item, Prompt

SHOTS = {"zero-shot": 0, "5-shot": 5}
PAPER_OPTIONS = (
    "prompt",
    "system",
    "shots",
    "method",
    "rotate",
    "samples",
    "seed",
    "limit",
    "margin",
)  # all that it reads


class PromptSet(NamedTuple):
    template: Template
    shots: int
    population: Mapping[str, int]
    items: Sequence[Item]
    prompts: Sequence[Prompt]


def build_prompt_set(settings: Settings, loaded: Loaded, *, bare: bool) -> PromptSet:
    """`bare`: the model is sent plain text, and no chat."""
    benchmark, dataset = loaded.benchmark, loaded.dataset
    task = task_of(benchmark.task)
    (prompt,) = settings.prompt or [""]
    template = Template(prompt or ("paper" if bare else benchmark.prompt), benchmark.language, task.templates)
    headline = metrics.find(benchmark.task, benchmark.metrics[0])
    if settings.method != "generate":
        _check_method(settings.method, loaded, template)
    if settings.samples > 1 and not (task.votable(headline.name) or headline.verdicts):
        raise UsageError(f"Answers to {benchmark.name} are too long to vote on. Leave out --samples.")
    shots = _shots(settings, benchmark, dataset, prompt, template)
    if shots and task.follows:
        raise UsageError(f"{benchmark.name} is asked without examples. Give --shots 0.")
    ordered = sampling.order(dataset.items, settings.seed)
    pools = {subject: dataset.examples.get(subject) or _hold_out(ordered, subject, shots) for subject in ordered}
    _check_examples(benchmark, pools, shots, worked=template.cot and benchmark.worked)
    items = sampling.select(ordered, limit=settings.limit, margin=settings.margin, metric=headline)
    prompts = build_prompts(
        template,
        items,
        pools,
        shots=shots,
        rotate=settings.rotate,
        samples=settings.samples,
        cloze=settings.method == "loglikelihood",
        system=settings.system or "",
    )
    population = {subject: len(queue) for subject, queue in ordered.items()}
    return PromptSet(template, shots, population, items, list(prompts))


def _check_method(method: str, loaded: Loaded, template: Template) -> None:
    if template.cot:
        raise UsageError(f"--method {method} leaves no room to reason. Use it with a direct prompt.")
    if not all(map(task_of(loaded.benchmark.task).picks_one, loaded.dataset.items)):
        raise UsageError(f"{loaded.benchmark.name} has no options to choose one from. Use --method generate.")


def _shots(settings: Settings, benchmark: Benchmark, dataset: Dataset, prompt: str, template: Template) -> int:
    if settings.shots is not None:
        return settings.shots
    if prompt in SHOTS:
        return SHOTS[prompt]
    if template.cot and not benchmark.worked:
        return 0
    if settings.examples and benchmark.size is None and dataset.examples:
        return min([5, *map(len, dataset.examples.values())])
    return SHOTS.get(benchmark.prompt, 0) if benchmark.shots is None else benchmark.shots


def _hold_out(ordered: dict[str, list[Item]], subject: str, shots: int) -> Sequence[Item]:
    """Take examples from the end of a subject's order, which a sample reaches last."""
    queue = ordered[subject]
    if len(queue) <= shots:
        raise UsageError(f"{subject} has no examples, and only {len(queue)} questions. Lower --shots {shots}.")
    ordered[subject] = queue[: len(queue) - shots]
    return queue[len(queue) - shots :][::-1]


def _check_examples(benchmark: Benchmark, pools: Mapping[str, Sequence[Item]], shots: int, *, worked: bool) -> None:
    for subject, pool in pools.items():
        if len(pool) < shots:
            raise UsageError(f"{subject} has {len(pool)} examples, not {shots}. Give --shots {len(pool)} or fewer.")
        if worked and not all(example.rationale for example in pool[:shots]):
            raise UsageError(
                f"This copy of {benchmark.name} lacks the worked examples that its CoT protocol needs. "
                "For zero-shot CoT, add --shots 0."
            )
