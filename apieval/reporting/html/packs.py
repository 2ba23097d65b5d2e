"""Text, compressed in pieces so small that the page can unpack just the ones that a reader asks for."""

import base64
import codecs
import json
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from apieval.reporting.exports import one_line
from apieval.types import Json

PACK_CHARACTERS = 128_000  # larger packs compress no better, as the format looks back only 32 KB
# Hangul takes two bytes and not UTF-8's three, which leaves packs a tenth smaller. Browsers call it "euc-kr".
ENCODING = "cp949"
_AS_ESCAPES = "apieval.json"


def _as_escapes(error: UnicodeError) -> tuple[str, int]:
    """Writes a character that the encoding lacks as a JSON escape."""
    assert isinstance(error, UnicodeEncodeError)
    return json.dumps(error.object[error.start : error.end]).strip('"'), error.end


codecs.register_error(_AS_ESCAPES, _as_escapes)


class _Pack(NamedTuple):
    place: int  # on its shelf
    element: bytes


@dataclass
class Packs:
    """Every pack of a report: a JSON list, deflated, in base64."""

    _packs: list[_Pack] = field(default_factory=list)

    def shelve(self, entries: Iterable[object]) -> list[Json]:
        """Packs the entries in order. The shelf that it returns gives each pack's number and count of entries."""
        shelf = []
        for place, batch in enumerate(_batches(entries)):
            number = len(self._packs)
            text = f"[{','.join(batch)}]".encode(ENCODING, _AS_ESCAPES)
            # A browser reads an element's text faster than a comment or an attribute.
            element = b'<p id="%d">%b</p>\n' % (number, base64.b64encode(zlib.compress(text)))
            self._packs.append(_Pack(place, element))
            shelf.append({"pack": number, "count": len(batch)})
        return shelf

    def elements(self) -> list[bytes]:
        """Lists the packs, each shelf's first one first, so that some questions open while a large file still loads."""
        return [pack.element for pack in sorted(self._packs, key=lambda pack: pack.place)]


def _batches(entries: Iterable[object]) -> Iterator[list[str]]:
    batch: list[str] = []
    characters = 0
    for entry in entries:
        batch.append(one_line(entry))
        characters += len(batch[-1])
        if characters >= PACK_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
