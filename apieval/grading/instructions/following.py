"""Whether a reply follows an instruction, strictly and loosely."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from apieval.grading.instructions.checks import CHECKS
from apieval.notes import Note, info
from apieval.types import Json

# Composing a run of accents takes time in the square of its length, so a text is composed in pieces.
_PIECE = re.compile(r".{1,1000}(?:\s|\Z)|.{1000}", re.DOTALL)


@dataclass(frozen=True, slots=True)
class InstructionResult:
    type: str
    fault: Note | None  # what is wrong with the reply as it stands
    loose: bool

    @property
    def strict(self) -> bool:
        return not self.fault


def examine(text: str, instructions: Sequence[Json]) -> list[InstructionResult]:
    """A result for each instruction, which is its `type` beside its arguments."""
    text = "".join(unicodedata.normalize("NFC", piece) for piece in _PIECE.findall(text))
    if not text.strip():
        return [InstructionResult(instruction["type"], info("check_no_reply"), False) for instruction in instructions]
    forms = [form for form in dict.fromkeys(_loose_forms(text)) if form.strip() and form != text]
    results = []
    for instruction in instructions:
        arguments = dict(instruction)
        name = arguments.pop("type")
        check = CHECKS[name]
        fault = check(text, **arguments)
        loose = not fault or not all(check(form, **arguments) for form in forms)
        results.append(InstructionResult(name, fault, loose))
    return results


def _loose_forms(text: str) -> Iterator[str]:
    """The reply less its first line, its last or both, which may be pleasantries; and each less asterisks."""
    headless = text.partition("\n")[2]
    tailless = text.rpartition("\n")[0]
    middle = headless.rpartition("\n")[0]
    for form in (text, headless.strip(), tailless.strip(), middle.strip()):
        yield form
        yield form.replace("*", "")
