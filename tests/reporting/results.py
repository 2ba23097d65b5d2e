"""Results made from replies by the real scoring, for the tests of reports and exports."""

from collections import Counter

from apieval.grading.outcomes import grade_items
from apieval.scoring.summary import summarise
from apieval.summary import Account, Cost
from apieval.types import LETTERS, Completion, Item, ModelConfig, Prompt, Reply, Run, Usage
from tests.scoring.made import task_for

CITIES = ("부산", "서울", "대구", "광주")


def questions(count=4, subjects=("지리",)):
    return [
        Item(f"{subject}/{at}", subject, f"{subject} {at}번: 한국의 수도는?", CITIES, 1, category="인문")
        for subject in subjects
        for at in range(count)
    ]


def result(model, items, replies, *, cost=1.0, currency="USD", config=None, **settings):
    """Each of `replies` is a text, a Reply, a (problem, message) pair, or a list of one per prompt."""
    config = ModelConfig(
        **{"provider": "openai", "model": model, "api_format": "openai", "endpoint": "http://127.0.0.1:9/v1"}
        | {"path": "/chat/completions", "params": {"temperature": 0}}
        | (config or {})
    )
    run = Run(
        **{"id": f"run-{model}", "benchmark": "quiz", "metrics": ("macro accuracy",), "prompt": "zero-shot"}
        | {"population": Counter(item.subject for item in items), "data_hash": "d0", "version": "1.0"}
        | settings
        | {"task": task_for(**settings)},
        configs=(config,),
    )

    def completion(item, at, reply):
        size = len(item.choices)
        order = tuple((place + at * run.rotate) % size for place in range(size))
        prompt = Prompt(item, (), "", item.question, item.labels or LETTERS[:size], order, at * (not run.rotate))
        if isinstance(reply, tuple):
            return Completion(prompt, config, None, *reply)
        return Completion(
            prompt, config, Reply(reply, model=model, usage=Usage(10, 2)) if isinstance(reply, str) else reply
        )

    outcomes = grade_items(
        run,
        [
            completion(item, at, reply)
            for item, prompts in zip(items, replies, strict=True)
            for at, reply in enumerate(prompts if isinstance(prompts, list) else [prompts])
        ],
    )
    bill = Cost(0, cost, None, currency, cost)
    return summarise(run, outcomes, Account(cost=bill))
