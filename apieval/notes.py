"""Messages to the user, kept as a code and values until they are printed, so that they can be merged and translated.

`messages/en.toml` and `messages/ko.toml` have a sentence for each code. A sentence can hold:

    {rows}                  a value. A number gets thousands separators, and a tuple commas between its parts
    {share:.1%}             a number, in one of Python's formats
    {parts:; }              a tuple, with other signs between its parts
    {rows:row|rows}         the first word if the number is 1, and otherwise the second
    {--price-in}            an option. In a note about the judge it is the judge's own, if there is one
    {apieval runs}          a command, which gets the user's --cache
"""

from __future__ import annotations

import shlex
import tomllib
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Any, Generic, Literal, TypeVar

from apieval.options import flag
from apieval.roles import ANSWER

Language = Literal["en", "ko"]
Level = Literal["info", "warning", "caveat"]  # a caveat is a footnote to a score in a table
Place = TypeVar("Place", bound=Hashable)


@dataclass(frozen=True)
class Command:
    """A command to suggest. In one of ours, the user's --cache goes between its parts, so that it works as printed."""

    start: str  # such as "show 0123456789ab"
    rest: str = ""  # such as "--status failed", quoted for a shell
    program: str = "apieval"


@dataclass(frozen=True)
class Span:
    """The least and the most that a number is in several notes."""

    least: float
    most: float

    def __format__(self, spec: str) -> str:
        return "–".join(dict.fromkeys(format(end, spec or ",") for end in (self.least, self.most)))


@dataclass(frozen=True)
class Note:
    """One message. `info`, `warning`, `caveat` and `text` are the short ways to make one."""

    code: str
    values: Mapping[str, Value] = field(default_factory=dict, hash=False)
    level: Level = "info"
    fix: tuple[Note | Command, ...] = ()  # what follows its sentence: advice, and last any command
    role: str = ANSWER  # whose options it names
    severity: int = 0  # notes that differ in this are never merged

    def __str__(self) -> str:
        return render(self)


Value = str | float | Span | Note | Command | tuple["Value", ...]
Say = Callable[[Note | str], None]  # tells the user


def info(code: str, /, *fix: Note | Command, **values: Value) -> Note:
    return Note(code, values, "info", fix)


def warning(code: str, /, *fix: Note | Command, **values: Value) -> Note:
    return Note(code, values, "warning", fix)


def caveat(code: str, /, **values: Value) -> Note:
    return Note(code, values, "caveat")


def text(sentence: str | Note, level: Level = "info") -> Note:
    """Wraps a finished sentence, such as a server's or one that was stored with a run. A note stays as it is."""
    return sentence if isinstance(sentence, Note) else Note("text", {"text": sentence}, level)


def listed(names: Sequence[str], most: int = 5) -> Value:
    """Makes a value of the first few names, with a count of the rest."""
    first = tuple(names[:most])
    return info("and_more", names=first, more=len(names) - most) if len(names) > most else first


@cache
def messages(language: Language) -> dict[str, str]:
    """Reads a language's sentences, by code."""
    return tomllib.loads((Path(__file__).parent / "messages" / f"{language}.toml").read_text("utf-8"))


def render(value: Value, language: Language = "en", cache: Path | None = None) -> str:
    """Writes a note or a value in words. `cache` is the store that the user named, if any."""
    return NoteWriter(language, cache).format_field(value, "")


@dataclass
class NoteWriter(Formatter):
    """Fills in sentences, by the rules at the top of this file."""

    language: Language = "en"
    cache: Path | None = None
    role: str = ANSWER

    def note(self, note: Note) -> str:
        sentences = messages(self.language)
        if note.role not in (ANSWER, self.role):
            return replace(self, role=note.role).format(sentences[f"about_{note.role}"], note=note)
        parts = [self.vformat(sentences[note.code], (), note.values), *(self.format_field(each) for each in note.fix)]
        return " ".join(parts)

    def get_value(self, key: int | str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        name = str(key)
        if name.startswith("--"):
            return flag(name[2:].replace("-", "_"), self.role)
        program, _, command = name.partition(" ")
        return Command(command) if program == "apieval" else kwargs[name]

    def format_field(self, value: Value, format_spec: str = "") -> str:
        one, is_choice, several = format_spec.partition("|")
        if is_choice:
            return one if value == 1 else several
        match value:
            case Note():
                return self.note(value)
            case Command(start, rest, program):
                store = f"--cache {shlex.quote(str(self.cache))}" if self.cache and program == "apieval" else ""
                return " ".join(filter(None, [program, start, store, rest]))
            case tuple():
                return (format_spec or ", ").join(map(self.format_field, value))
            case str():
                return value
        return format(value, format_spec or ",")


@dataclass(frozen=True)
class Merged(Generic[Place]):
    """A note that stands for similar notes of several places, such as runs."""

    note: Note
    places: list[Place]
    worst: Place | None  # the one with the highest `share`, if the notes have one and differ in it


def merge(notes: Mapping[Place, Sequence[Note]], *, exact: bool = False) -> list[Merged[Place]]:
    """Joins notes that differ only in their numbers, which become ranges. With `exact`, joins only equal ones.

    A joined note suggests the command of its worst place.
    """
    groups: dict[Hashable, dict[Place, Note]] = {}
    for place, own in notes.items():
        for note in own:
            groups.setdefault(str(note) if exact else _shape(note), {})[place] = note
    merged = []
    for group in groups.values():
        shares = {place: _share(note) for place, note in group.items()}
        worst = max(group, key=shares.__getitem__)
        note = _joined([group[worst], *group.values()])
        merged.append(Merged(note, list(group), worst if len(set(shares.values())) > 1 else None))
    return merged


def _share(note: Note) -> float:
    share = note.values.get("share")
    return share if isinstance(share, float) else 0


def _shape(value: Value) -> Hashable:
    """What is left of a value without its numbers, and without the run that its command is for."""
    match value:
        case Note():
            return value.code, value.role, value.severity, _shape((*value.values.values(), *value.fix))
        case tuple():
            return tuple(map(_shape, value))
        case Command():
            return value.rest
    return value if isinstance(value, str) else None


def _joined(alike: Sequence[Any]) -> Any:
    """Joins values of one shape. All but the numbers are taken from the first."""
    match first := alike[0]:
        case Note():
            values = {name: _joined([each.values[name] for each in alike]) for name in first.values}
            return replace(first, values=values, fix=_joined([each.fix for each in alike]))
        case tuple():
            return tuple(map(_joined, zip(*alike, strict=True)))
        case int() | float() if min(alike) < max(alike):
            return Span(min(alike), max(alike))
    return first
