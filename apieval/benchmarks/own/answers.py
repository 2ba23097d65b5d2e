"""Read options and answer keys as people write them, and refuse to guess where they can mean two things."""

import ast
import re
import unicodedata
from collections.abc import Sequence

from apieval.benchmarks.own.cells import clean
from apieval.benchmarks.own.tables import DECODER, cell
from apieval.errors import UsageError
from apieval.types import LETTERS

FORMATS = {"letter": "a letter", "number": "a number from 1", "index": "a number from 0", "text": "an option's text"}
CIRCLED = "①②③④⑤⑥⑦⑧⑨⑩"
# The ways to label options inside their text, as a pattern for each position.
STYLES = [
    [re.compile(label) for label in CIRCLED],
    *(
        [re.compile(rf"(?<!\S){form.format(label)}(?=\s)") for label in labels]
        for labels in (LETTERS, "abcdefghij", range(1, 11))
        for form in (r"{}\.", r"\(?{}\)")
    ),
]
ANSWER = re.compile(r"(?:보기|선택지)?\s*[(\[]?([a-j]|\d\d?)(?:\.0+)?\s*(?:번\.?|[)\].:])?(?:\s+(.+))?", re.S)
Readings = dict[str, int]  # the option that an answer means, under each format that can read it


def _literal(text: str) -> tuple[str, ...]:
    """A JSON or Python list, with its numbers as written. Empty if `text` is neither."""
    try:
        return listed if isinstance(listed := cell(DECODER.decode(text)), tuple) else ()
    except (ValueError, RecursionError):
        pass
    try:
        tree = ast.parse(text, mode="eval").body
    except (ValueError, SyntaxError, RecursionError, MemoryError):
        return ()
    return tuple(
        node.value
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        else ast.get_source_segment(text, node) or ""
        for node in (tree.elts[: len(LETTERS) + 1] if isinstance(tree, ast.List) else ())
    )


def split(text: str) -> tuple[Sequence[str], bool]:
    """The options in one cell, and whether they were split at commas, which an option may also hold."""
    if text[:1] in "[{" and (listed := _literal(text)):
        return listed, False
    for style in (style for style in STYLES if style[0].match(text)):
        starts: list[int] = []
        for label in style:
            if not (found := label.search(text, starts[-1] + 1 if starts else 0)):
                break
            starts.append(found.start())
        if len(starts) > 1:
            return [
                text[a:b].strip().rstrip(",;|").removesuffix(" /")
                for a, b in zip(starts, [*starts[1:], None], strict=True)
            ], False
    if "\n" in text:
        return [line for line in text.split("\n") if line.strip()], False
    separator = next((mark for mark in ("|", ";", " / ") if mark in text), ",")
    if separator == "," and re.search(r"\d,\d{3}", text):
        raise ValueError("its commas may separate options or thousands. Put | between the options")
    return text.split(separator), separator == ","


def unlabelled(options: Sequence[str]) -> tuple[str, ...]:
    """The options without the labels that they all start with, since a prompt gives them its own."""
    for style in (style for style in STYLES if style[0].match(options[0])):
        labels = [label.match(option) for label, option in zip(style, options, strict=False)]
        if all(labels):
            bare = tuple(clean(option[label.end() :]) for label, option in zip(labels, options, strict=False) if label)
            if all(text and not set(text) & set(CIRCLED) for text in bare):
                return bare
    return tuple(options)


def _loose(text: str) -> str:
    return "".join(text.split()).casefold()


def readings(answer: str, choices: Sequence[str], headers: Sequence[str]) -> Readings:
    """What `answer` may mean. `headers` are those of the option columns, which also serve as letters."""
    same = [at for at, choice in enumerate(choices) if choice == answer] or [
        at for at, choice in enumerate(choices) if _loose(choice) == _loose(answer)
    ]
    found = {"text": same[0]} if len(same) == 1 else {}
    spaced = f"{answer[0]} {answer[1:]}" if answer[0] in CIRCLED and answer[1:] != "번" else answer
    if not (label := ANSWER.fullmatch(unicodedata.normalize("NFKC", spaced).strip().lower())):
        if _loose(answer) in (names := [_loose(header) for header in headers]):
            found["letter"] = names.index(_loose(answer))
    elif label[1].isalpha():
        found["letter"] = LETTERS.index(label[1].upper())
    else:
        found["number"] = int(label[1]) - 1
        if re.fullmatch(r"[\d.]+", answer):  # ② and 2번 always count from 1
            found["index"] = int(label[1])
    found = {kind: at for kind, at in found.items() if 0 <= at < len(choices)}
    if label and label[2]:  # a label, then text, which has to be that option's
        said = _loose(label[2])
        return {
            kind: at
            for kind, at in found.items()
            if kind == "text" or _loose(unicodedata.normalize("NFKC", choices[at])) == said
        }
    return found


def settle(keys: Sequence[tuple[str, str, Readings]], start: str | None) -> tuple[list[int], set[str]]:
    """The option that each (place, answer, readings) means, and the formats that read them all.

    `start` is "number" or "index" where something outside the answers tells how options are numbered.
    """
    alone = {next(iter(found)): (place, answer) for place, answer, found in reversed(keys) if len(found) == 1}
    if {"number", "index"} <= alone.keys():
        raise UsageError(
            "{}: the answer {} counts from 0, but at {} the answer {} counts from 1. Correct one of them.".format(
                *alone["index"], *alone["number"]
            )
        )
    start = next((kind for kind in ("number", "index") if kind in alone), start)
    possible = set(FORMATS) - ({"number", "index"} - {start} if start else set())
    # One format that reads every answer settles those that could be read in another.
    formats = possible.intersection(*(found for *_, found in keys))
    golds = []
    for place, answer, found in keys:
        meant = {kind: at for kind, at in found.items() if kind in (formats or possible)} or found
        if len(set(meant.values())) > 1:
            ways = " or ".join(f"{FORMATS[kind]} (option {LETTERS[at]})" for kind, at in meant.items())
            flags = " or ".join(f"--answer-format {kind}" for kind in meant)
            raise UsageError(f"{place}: the answer {answer!r} could be {ways}. Say which with {flags}.")
        golds.append(next(iter(meant.values())))
    return golds, formats
