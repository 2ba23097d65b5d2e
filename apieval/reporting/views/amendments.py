"""Puts into words what a second opinion or a person did to one reply's score."""

from collections.abc import Iterator
from typing import NamedTuple

from apieval.grading.labels import expected_forms, given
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


class Change(NamedTuple):
    """One amendment, in the pieces that any language needs."""

    source: str  # "second opinion", "new key" or "verdict"
    part: str  # empty if it is of the whole reply
    old: str  # what it had earned
    new: str  # empty while the judge's opinion is lacking
    read_as: str  # the option that the judge read from it
    keys: tuple[str, ...]  # the old key and the new
    by: str
    why: str

    def __str__(self) -> str:
        new = f"{self.new} (read as {self.read_as})" if self.read_as else self.new
        what = f"{self.old} → {new}" if self.old != new else f"{new}, as before"
        if not new:
            what = "none yet, so the rules' verdict stands"
        if self.keys:
            what = f"{' → '.join(self.keys)}; {what}"
        who = " ".join(filter(None, [self.source, self.part and f"on {self.part}", self.by and f"by {self.by}"]))
        return f"{who}: {what}. {self.why}" if self.why else f"{who}: {what}"


def _change(amendment: Amendment, after: Score) -> Change:
    source, before, part = amendment.source, amendment.before, amendment.part
    return Change(
        source="new key" if source == "key" else source,
        part="" if part is None else part_name(before, part),
        old=earned_words(before, part),
        new="" if amendment.is_open else earned_words(after, part),
        read_as=(given(after) or "") if source == "second opinion" and after.choice != before.choice else "",
        keys=(expected_forms(before), expected_forms(after)) if source == "key" else (),
        by=amendment.by,
        why=amendment.why,
    )


def history(score: Score) -> Iterator[Change]:
    """Its amendments, the earliest first."""
    if score.amendment:
        yield from history(score.amendment.before)
        yield _change(score.amendment, score)
