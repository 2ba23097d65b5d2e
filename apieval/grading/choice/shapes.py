"""Finds a wording that many unread replies share, and the `--pattern` that would read them."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from apieval.grading.labels import shown
from apieval.grading.thinking import answer_span
from apieval.notes import Command, Note, info, warning
from apieval.types import Score

LEAST_REPLIES, LEAST_SHARE = 5, 0.3  # of the unread replies
REACH = 24  # the most characters on each side of the label


class _Shape(NamedTuple):
    before: str
    after: str
    is_last: bool  # on a reply's last line, or else on its first


def pattern_advice(scores: Sequence[Score], run_id: str) -> Note | None:
    """A warning that names the commonest shape of the unread replies, if it is common, and how to read them."""
    unread = [score for score in scores if score.status == "unparsed" and score.rule == "no-answer"]
    counts: Counter[_Shape] = Counter()
    names: dict[_Shape, set[str]] = {}
    for score in unread:
        prompt, reply = score.completion.prompt, score.completion.reply
        if reply and prompt.item.choices and prompt.item.gold is not None:
            known = _names(tuple(shown(prompt).labels))
            for shape in _shapes(reply.text, known):
                counts[shape] += 1
                names.setdefault(shape, set()).update(known)
    if not counts:
        return None
    shape, count = counts.most_common(1)[0]
    if count < max(LEAST_REPLIES, LEAST_SHARE * len(unread)):
        return None
    read = sum(score.status in ("correct", "wrong") for score in scores)
    cost = [info("pattern_replaces_rules", read=read)] if read else []
    command = Command(f"score {run_id}", f"--pattern {shlex.quote(_pattern(shape, sorted(names[shape])))}")
    code = "unread_end_alike" if shape.is_last else "unread_begin_alike"
    return warning(code, *cost, info("try_pattern"), command, count=count, wording=f"{shape.before}X{shape.after}")


@cache
def _names(labels: tuple[str, ...]) -> tuple[str, ...]:
    """What a pattern may capture: the labels, and the options' numbers."""
    numbers = [] if labels[0].isdecimal() else [str(at + 1) for at in range(len(labels))]
    return (*labels, *numbers)


def _label(names: Sequence[str]) -> str:
    if all(len(name) == 1 for name in names):
        group = f"([{''.join(map(re.escape, names))}])"
    else:
        group = f"({'|'.join(map(re.escape, sorted(names, key=len, reverse=True)))})"
    return group


@cache
def _finder(names: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z\d]){_label(names)}(?![A-Za-z\d])")


def _shapes(text: str, names: tuple[str, ...]) -> Iterator[_Shape]:
    """The words around a label that is the only one near the end of a reply, and near its start."""
    start, end = answer_span(text) or (0, 0)
    said = text[start:end].strip()
    last = said[-2 * REACH :].rpartition("\n")[2]
    first = said[: 2 * REACH].partition("\n")[0]
    for line, is_last in ((last, True), (first, False)):
        found = list(_finder(names).finditer(line))
        if len(found) != 1:
            continue
        before, after = line[: found[0].start()], line[found[0].end() :]
        # Further into the reply, the words differ from one reply to the next.
        if is_last:
            before = re.split(r"[.!?。] ", before)[-1]
            before = before if len(before) <= REACH else before[-REACH:].partition(" ")[2]
        else:
            after = re.split(r"(?<=\S) ", after)[0]
        wording = before + after
        if wording and wording.isprintable() and max(len(before), len(after)) <= REACH:
            yield _Shape(before, after, is_last)


def _pattern(shape: _Shape, names: Sequence[str]) -> str:
    # A pattern's first match is taken, so this one runs to the end and looks back, past any thought.
    # Without its anchor it would do so from every character of a reply that does not match.
    lead = r"(?s)\A.*" if shape.is_last else r"(?s)\A(?:.*[>\]]|)\s*"
    before = _literal(shape.before) or r"(?<!\w)"
    after = _literal(shape.after) or r"(?!\w)"
    return lead + before + _label(names) + after


def _literal(text: str) -> str:
    """Escaped, with no space in it, so that a command wrapped by a terminal is still one argument."""
    return re.escape(text).replace("\\ ", r"\s")
