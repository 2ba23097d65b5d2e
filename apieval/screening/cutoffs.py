"""Replies that an output cap cut off. One that the user or the benchmark chose is the protocol, and ours is not."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from apieval.grading.outcomes import read
from apieval.grading.tasks import task_of
from apieval.grading.thinking import answer_span, opening_was_in_prompt
from apieval.providers.formats import api_format
from apieval.providers.traffic import shows_thinking
from apieval.types import Completion, Finding, Run, Score

ENOUGH_TRIES = 4  # replies that ran on to the larger cap too, which shows that the model does so at any cap

_NEXT_QUESTION = re.compile(
    r"\n[#*>\[ ]*(?:\d+\. )?(?:다음 |Next )?(?:질문|문제|지문|Question|Problem|Q|質問|問題|Human|User) ?\d*[*\]]*[:：.]"
)


def find(run: Run, completions: Sequence[Completion], known: Sequence[Finding]) -> Iterator[tuple[Completion, Finding]]:
    """Those that are to be asked again, once, with a larger cap."""
    tried = [each.reply for each in completions if each.config.longer and each.reply]
    runs_on = len(tried) >= ENOUGH_TRIES and all(reply.stop == "length" for reply in tried)
    users_retry = any(config.longer and config.cap_origin == "chosen" for config in run.configs)
    for each in completions:
        reply, config = each.reply, each.config
        if not reply or reply.stop != "length" or config.longer:
            continue
        # A benchmark's cap is for the answer. The room for a thought is ours to give.
        is_ours = config.cap_origin == "default" or (config.cap_origin == "benchmark" and shows_thinking(reply))
        if not (is_ours or (users_retry and config.role == run.configs[0].role)):
            continue
        # A judge reads the whole of an answer, and its own grade comes last.
        score = None if each.prompt.step or task_of(run.task).follows_up else read(run, [each])[0]
        if score is None or score.status == "truncated":
            yield each, Finding("cap", str(config.cap))
        elif is_ours and not (runs_on or _was_final(score)):
            yield each, Finding("unfinished", str(config.cap))


def _was_final(score: Score) -> bool:
    """Whether the model had finished answering, and only ran on, as a base model does."""
    completion = score.completion
    assert completion.reply
    text = completion.reply.text
    start, end = answer_span(text) or (0, 0)
    if end < len(text):  # its turn ended on a stop token that the server ignored
        return True
    if score.span is None:
        return False
    if _NEXT_QUESTION.search(text, score.span[1]):
        return True
    if score.choice is None:
        return False
    # The prompt asks for a label alone. No thought begins with one on a line of its own, or without a chat template.
    first_line, line_ends, _ = text[start:].strip().partition("\n")
    is_label = bool(line_ends) and first_line.strip("*()[].:번 ") in completion.prompt.labels
    return is_label or not api_format(completion.config.api_format).chats


def with_true_stop(completion: Completion) -> Completion:
    """Some servers report a normal stop for a reply that they cut off. Its tokens are then exactly the cap."""
    reply, config = completion.reply, completion.config
    if reply and reply.usage and (reply.stop, reply.usage.output, config.cap_origin) == ("end", config.cap, "default"):
        return replace(completion, reply=replace(reply, stop="length"))
    return completion


def with_thoughts_apart(completions: Sequence[Completion]) -> Sequence[Completion]:
    """Where a chat template holds the opening <think>, a reply that was cut off before </think> is only a thought.

    Nothing in that reply shows it, but the run's finished replies do.
    """
    cut = {at for at, each in enumerate(completions) if each.reply and each.reply.stop == "length"}
    if not cut:
        return completions
    ended = [each.reply for each in completions if each.reply and each.reply.stop == "end"]
    if sum(opening_was_in_prompt(reply.text) for reply in ended) <= len(ended) / 2:
        return completions
    return [_as_thought(each) if at in cut else each for at, each in enumerate(completions)]


def _as_thought(completion: Completion) -> Completion:
    reply = completion.reply
    assert reply
    if reply.reasoning or opening_was_in_prompt(reply.text):
        return completion
    return replace(completion, reply=replace(reply, text="", reasoning=reply.text))
