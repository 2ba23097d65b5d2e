"""The replies of one question: the model's turns, and each step's attempts."""

from collections.abc import Sequence
from dataclasses import replace

from apieval.grading.thinking import answer_span
from apieval.groups import grouped
from apieval.roles import ANSWER
from apieval.types import Completion, Prompt, Reply

GRADE, UNPENALISED = "grade", "unpenalised"  # the scores of a turn
ATTEMPTS = 3  # to get a usable reply for one step
USUAL_SENTENCE = "주어진 조건을 차례로 살펴보면 다음과 같은 결론을 얻을 수 있습니다. "


def turn_tag(number: int) -> str:
    return f"turn {number}"


def said(reply: Reply | None) -> str:
    """A reply less its thinking."""
    if reply is None:
        return ""
    start, end = answer_span(reply.text) or (0, 0)
    text = reply.text[start:end]
    return text.lstrip() if start or reply.reasoning else text


def spoken(completion: Completion) -> list[Completion]:
    """The model's own turns."""
    return [each for each in (completion, *completion.later) if each.prompt.role == ANSWER]


def step_of(completion: Completion) -> str:
    """The name of its step, whichever attempt it is."""
    return completion.prompt.step.partition(",")[0]


def attempts(completion: Completion) -> dict[str, list[Completion]]:
    """What followed a reply, by step. A step has several where a reply was not in the form that its prompt demands."""
    return grouped(completion.later, step_of)


def is_exhausted(made: Sequence[Completion]) -> bool:
    """Whether a step is asked no more, whatever its replies say."""
    if any(each.is_waiting for each in made):
        return False
    return len(made) >= ATTEMPTS or any(each.reply is None for each in made)


def attempt(prompt: Prompt, made: Sequence[Completion]) -> Prompt:
    """Numbers a step's next attempt. The number of the sample gives it a cache key of its own."""
    return replace(prompt, step=f"{prompt.step}, attempt {len(made) + 1}", sample=len(made)) if made else prompt
