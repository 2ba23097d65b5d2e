"""Says once what many runs say."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from apieval.naming import Name, which
from apieval.notes import Note, info, merge


def said_once(notes: Mapping[Name, Sequence[Note]], *, exact: bool = False) -> Iterator[tuple[Note, str]]:
    """Yields each merged note, and words for the runs that it is about. `notes` has all of a command's runs."""
    among = list(notes)
    for each in merge(notes, exact=exact):
        worst = [info("worst_run", run=which([each.worst], among))] if each.worst else []
        yield replace(each.note, fix=(*worst, *each.note.fix)), which(each.places, among)


def about(runs: str, note: Note) -> Note:
    """Puts the runs that a note concerns before it."""
    return info("about_runs", note, runs=runs)
