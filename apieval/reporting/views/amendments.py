"""Puts into words what a second opinion or a person did to one reply's score."""

from collections.abc import Iterator

from apieval.grading.labels import expected, given
from apieval.types import Amendment, Score


def part_name(score: Score, at: int) -> str:
    """Such as "turn 2", "politeness" or "instruction 3"."""
    part, item = score.every_part[at], score.completion.prompt.item
    if item.checks and at < len(score.parts):
        return f"instruction {at + 1} ({part.tag})"
    return ", ".join(filter(None, (part.criterion, part.tag if item.turns or not part.criterion else "")))


def earned_words(score: Score, part: int | None) -> str:
    """What a reply, or one part of it, has earned."""
    if part is None:
        return score.status
    value = next(iter(score.every_part[part].scores.values()), None)
    if isinstance(value, bool):
        return "correct" if value else "wrong"
    return "no grade" if value is None else f"{value:g}"


def amendment_words(amendment: Amendment, after: Score) -> str:
    source, before, why, by, *_ = amendment
    old, new = earned_words(before, amendment.part), earned_words(after, amendment.part)
    if source == "second opinion" and after.choice != before.choice:
        new += f" (read as {given(after)})"
    what = f"{old} → {new}" if old != new else f"{new}, as before"
    if source == "key":
        keys = ("|".join((expected(each), *each.completion.prompt.item.alternatives)) for each in (before, after))
        what = f"{' → '.join(keys)}; {what}"
    elif amendment.is_open:
        what = "none yet, so the rules' verdict stands"
    on = "" if amendment.part is None else f" on {part_name(before, amendment.part)}"
    name = "new key" if source == "key" else source
    return f"{name}{on}{f' by {by}' if by else ''}: {what}{f'. {why}' if why else ''}"


def history(score: Score) -> Iterator[tuple[Amendment, str]]:
    """Each amendment with its words, the earliest first."""
    if score.amendment:
        yield from history(score.amendment.before)
        yield score.amendment, amendment_words(score.amendment, score)
