"""Gathers the Korean for the words that come with a report's results. The page only looks them up."""

import copy
import tomllib
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files

from apieval.notes import Note, NoteWriter, Value, render


@cache
def _phrasebook() -> dict[str, dict[str, str]]:
    return tomllib.loads((files("apieval.reporting") / "assets" / "korean.toml").read_text("utf-8"))


class _InKorean(NoteWriter):
    def note(self, note: Note) -> str:
        """A fixed text, such as a benchmark's own note, has its Korean in the phrasebook."""
        if isinstance(fixed := note.values.get("text"), str):
            note = replace(note, values={"text": _phrasebook()["results"].get(fixed, fixed)})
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
