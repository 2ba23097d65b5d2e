"""What other stages need to know of a conversation and its grades."""

from apieval.grading.thinking import answer_span
from apieval.types import ANSWER, Completion, Reply

GRADE, UNPENALISED = "grade", "unpenalised"  # the scores of a turn's mark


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
