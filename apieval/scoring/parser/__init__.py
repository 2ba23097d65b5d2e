"""Reads the option that a reply commits to."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from apieval.types import LETTERS, Reply

__all__ = ["Parsed", "is_refusal", "parse_choice", "read_reply", "visible"]


@dataclass(frozen=True, slots=True)
class Parsed:
    index: int | None
    rule: str
    span: tuple[int, int] | None = None


def visible(text: str) -> tuple[int, int]:
    """The part of a reply that is outside thinking tags."""
    closed = text.rfind("</think>")
    start = 0 if closed < 0 else closed + len("</think>")
    opened = text.find("<think>", start)
    return start, len(text) if opened < 0 else opened


def parse_choice(text: str, choices: Sequence[str], *, labels: Sequence[str] | None = None) -> Parsed:
    """The option that `text` commits to, and the rule that found it."""
    labels = list(labels or LETTERS[: len(choices)])
    start, end = visible(text)
    label = "(" + "|".join(map(re.escape, labels)) + ")(?![A-Za-z0-9])"
    for rule, pattern in (("stated", rf"정답[^\n]{{0,12}}?[ (]{label}"), ("opening", rf"\A\s*{label}")):
        if found := list(re.finditer(pattern, text[start:end])):
            last = found[-1]
            return Parsed(labels.index(last[1]), rule, (start + last.start(1), start + last.end(1)))
    return Parsed(None, "no-answer")


def read_reply(reply: Reply, choices: Sequence[str], labels: Sequence[str]) -> Parsed:
    return parse_choice(reply.text, choices, labels=labels)


def is_refusal(text: str) -> bool:
    return any(words in text for words in ("답변할 수 없", "I can't help", "お答えできません"))
