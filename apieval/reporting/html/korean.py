"""Gathers the Korean for the words that come with a report's results. The page only looks them up."""

import copy
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from importlib.resources import files

from apieval.notes import Note, NoteWriter, Value, render

_FIELD = re.compile(r"\{(\w+)\}")
_BETWEEN_SENTENCES = re.compile(r"(?<=\.) (?=[A-Za-z]|--)")
_WORDY_FIELDS = ("things", "status", "how")  # they hold our words, where others hold names or figures


@cache
def _phrasebook() -> dict[str, dict[str, str]]:
    return tomllib.loads((files("apieval.reporting") / "assets" / "korean.toml").read_text("utf-8"))


@cache
def _patterns(table: str) -> Sequence[tuple[re.Pattern[str], str]]:
    """Makes a pattern of each English sentence in a table, in which a {field} matches anything."""

    def pattern(english: str) -> re.Pattern[str]:
        pieces = enumerate(_FIELD.split(english))
        return re.compile("".join(f"(?P<{piece}>.+?)" if at % 2 else re.escape(piece) for at, piece in pieces))

    return [(pattern(english), korean) for english, korean in _phrasebook()[table].items()]


@lru_cache(maxsize=4096)
def _translated(english: str, table: str) -> str:
    """Translates text that has no code, because it was stored as a sentence or is a grader's. The rest stays."""

    def value(found: re.Match[str], name: str) -> str:
        words = found[name]
        return ", ".join(_translated(each, "results") for each in words.split(", ")) if name in _WORDY_FIELDS else words

    def sentence(text: str) -> str:
        for pattern, korean in _patterns(table):
            if found := pattern.fullmatch(text):
                return _FIELD.sub(lambda name: value(found, name[1]), korean)
        return text

    return " ".join(map(sentence, _BETWEEN_SENTENCES.split(english)))


class _InKorean(NoteWriter):
    def note(self, note: Note) -> str:
        if "text" in note.values:
            note = replace(note, values={"text": _translated(render(note.values["text"]), "results")})
        return super().note(note)


@dataclass
class Glossary:
    """The Korean for each piece of English that was added, by the table that the page looks it up in."""

    tables: dict[str, dict[str, str]] = field(default_factory=lambda: copy.deepcopy(_phrasebook()))

    def note(self, value: Value) -> str:
        """Adds a note, or a list of them, and returns its English."""
        english = render(value)
        self.tables["results"][english] = _InKorean("ko").format_field(value)
        return english

    def text(self, english: str, table: str = "results") -> None:
        """Adds text that has no code, if the phrasebook knows it."""
        if (korean := _translated(english, table)) != english:
            self.tables[table][english] = korean
