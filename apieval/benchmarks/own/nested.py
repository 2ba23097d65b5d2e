"""Bring JSON of any shape to flat records, one to a question."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from apieval.benchmarks.own import headers
from apieval.benchmarks.own.labels import RANKS, in_order
from apieval.benchmarks.subjects import fold
from apieval.benchmarks.tables.cells import Cell, Labelled, Unreadable
from apieval.types import Json

MAX_DEPTH = 6
MOST_NODES = 200  # in a Python literal; finding how each was written takes a pass over the text
QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
NUMPY_LIST = re.compile(rf"\[{QUOTED}(?:\s+{QUOTED})+\]")  # with no commas, which Python would read as one text
# The keys of an option that is an object.
TEXTS = ("text", "content", "value", "option", "choice", "내용")
LABELS = ("label", "key", "letter", "number", "no", "번호")
# Above a list of questions these can only be their passage, though beside a question they could be anything.
PASSAGES = ("article", "text", "content", "story", "passagetext", "글", "내용")


def _object(pairs: list[tuple[str, Any]]) -> Json:
    record: Json = {}
    for key, value in pairs:
        record[key] = Unreadable("is given twice") if key in record else value
    return record


# Numbers stay as written: 1.50 is not 1.5.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, object_pairs_hook=_object)


def _python(node: ast.expr | None, text: str) -> Any:
    match node:
        case ast.Constant(str(value)):
            return value
        case ast.List(members) | ast.Call(ast.Name("array"), [ast.List(members)]):
            return [_python(member, text) for member in members]
        case ast.Dict(keys, values):
            return _object([(str(_python(k, text)), _python(v, text)) for k, v in zip(keys, values, strict=True)])
    return node and ast.get_source_segment(text, node)


def decoded(text: str) -> Any:
    """The list or object in a cell, as JSON, Python or NumPy writes it, or else the text. Numbers stay as written."""
    if not text.startswith(("[", "{")):
        return text
    with suppress(ValueError, RecursionError):
        return DECODER.decode(text)
    if NUMPY_LIST.fullmatch(text):
        text = f"[{', '.join(re.findall(QUOTED, text))}]"
    with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
        tree = ast.parse(text, mode="eval").body
        if len(list(ast.walk(tree))) <= MOST_NODES:
            return _python(tree, text)
    return text


def _scalar(value: object) -> str | Unreadable:
    if isinstance(value, Unreadable):
        return value
    if isinstance(value, dict | list | bytes):
        return Unreadable("is nested more deeply than a list of texts")
    if isinstance(value, bool):
        return str(value).lower()
    # pandas stores whole numbers as floats in a column with gaps, and a gap as NaN.
    if isinstance(value, float):
        return "" if value != value else repr(value).removesuffix(".0")
    return "" if value is None else str(value)


def _objects(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(each, dict) for each in value)


def _first(record: Json, keys: Iterable[str]) -> Any:
    return next((record[key] for key in keys if key in record), None)


def _labelled(labels: list[Any], texts: list[Any]) -> Cell:
    names = [str(label).strip("(). ") for label in labels]
    order = sorted(range(len(names)), key=lambda at: RANKS.get(names[at], 0))
    if len(names) != len(texts) or not in_order([names[at] for at in order]):
        return Unreadable("has labels that repeat, skip one, or are not A, B, ... or 1, 2, ...")
    listed = cell([texts[at] for at in order])
    return Labelled(listed, [names[at] for at in order]) if isinstance(listed, tuple) else listed


def cell(value: Any) -> Cell:
    """A JSON value as text or a list of texts. Options that carry their labels become a list in that order."""
    if _objects(value) and all(each.keys() & TEXTS for each in value):
        value = {"text": [_first(each, TEXTS) for each in value], "label": [_first(each, LABELS) for each in value]}
    if isinstance(value, dict):
        texts, labels = _first(value, TEXTS), _first(value, LABELS)
        if not isinstance(texts, list):
            return _labelled(list(value), list(value.values()))
        if isinstance(labels, list) and any(label is not None for label in labels):
            return _labelled(labels, texts)
        value = texts
    if not isinstance(value, list):
        return _scalar(value)
    scalars = [_scalar(each) for each in value]
    return next((each for each in scalars if isinstance(each, Unreadable)), tuple(map(str, scalars)))


class _Flattener:
    """Tells a question from a group of them, by the names of their fields."""

    def __init__(self, columns: Mapping[str, str]) -> None:
        self.named = set(columns.values())
        self.dotted = any("." in header for header in columns.values())
        self.columns = lru_cache(lambda keys: headers.find_columns(keys, columns))

    def fields(self, record: Json) -> set[str]:
        return set(self.columns(tuple(record)).fields)

    def is_question(self, record: Json) -> bool:
        return {"question", "answer"} <= self.fields(record)

    def means(self, key: str, field: str) -> bool:
        return field in self.columns((key,)).fields

    def spread(self, record: Json, depth: int = 0) -> Json:
        """The record with the fields of its inner objects under dotted names, such as `question.stem`."""
        spread: Json = {}
        for key, value in record.items():
            whole = not isinstance(value, dict) or self.means(key, "options") or isinstance(cell(value), tuple)
            if whole or depth == MAX_DEPTH:
                spread[key] = value
            else:
                spread |= {f"{key}.{name}": inner for name, inner in self.spread(value, depth + 1).items()}
        return spread

    def asks(self, value: Any, depth: int) -> bool:
        """Whether `value` is a list of questions, or of groups of them."""
        if depth > MAX_DEPTH or not _objects(value):
            return False
        record = self.spread(value[0])
        return "question" in self.fields(record) or any(self.asks(each, depth + 1) for each in record.values())

    def questions(self, place: str, record: Any, above: Json, depth: int = 0) -> Iterator[tuple[str, Json]]:
        """The record if it is a question, or else those under it, each with the fields of its groups."""
        if not isinstance(record, dict):
            raise ValueError(f"{place}: expected an object with a question and an answer")
        plain = {key: value for key, value in record.items() if not isinstance(value, dict)}
        if self.dotted or self.columns(tuple(plain)).missing:
            record = self.spread(record)
        groups = [] if self.is_question(record) else [key for key, value in record.items() if self.asks(value, depth)]
        if not groups:
            yield place, self.inherit(above, record)
            return
        shared = self.inherit(above, self.shared(record, groups))
        members = chain.from_iterable(record[key] for key in groups)
        for number, member in enumerate(members, 1):
            yield from self.questions(f"{place}, question {number}", member, shared, depth + 1)

    def shared(self, group: Json, lists: list[str]) -> Json:
        shared = {key: value for key, value in group.items() if key not in lists}
        texts = [key for key in shared if fold(key) in PASSAGES or self.means(key, "question")]
        if texts and "passage" not in self.fields(shared):
            shared["passage"] = _joined(shared.pop(key) for key in texts)
        return shared

    def inherit(self, above: Json, record: Json) -> Json:
        """A question's own field overrules its group's, but their passages add up."""
        if not above:
            return record
        merged = above | {key: value for key, value in record.items() if value is not None or key not in above}
        passages = [key for key in merged if self.means(key, "passage")]
        if passages:
            text = _joined(each[key] for each in (above, record) for key in passages if key in each)
            merged = {key: value for key, value in merged.items() if key not in passages} | {passages[0]: text}
        return merged

    def unwrapped(self, place: str, whole: Json) -> Iterator[tuple[str, Json]]:
        """The questions of a file that is one object: a question, questions by their ids, or lists of them."""
        members = list(whole.values())
        if _objects(members) and self.is_question(self.spread(members[0])) and "question" not in self.fields(whole):
            for key, record in whole.items():
                yield from self.questions(f"record {key}", record, {"id": key})
            return
        spread = self.spread(whole)
        lists = [key for key, value in spread.items() if _objects(value) and not self.means(key, "options")]
        if not lists or self.is_question(spread):
            yield from self.questions(place, whole, {})
            return
        lists = [key for key in lists if self.asks(spread[key], 0)] or lists[:1]
        # Its other fields describe the file, so they pass to the questions only if the user names them.
        shared = self.shared(spread, lists)
        above = {key: value for key, value in shared.items() if self.means(key, "passage") or fold(key) in self.named}
        for key in lists:
            name, subject = (f"{key}, ", {"subject": key}) if len(lists) > 1 else ("", {})
            for number, record in enumerate(spread[key], 1):
                yield from self.questions(f"{name}record {number}", record, subject | above)


def _joined(parts: Iterable[Any]) -> Cell:
    """A passage from its parts, each a text or a list of paragraphs."""
    texts: list[str] = []
    for part in map(cell, parts):
        if isinstance(part, Unreadable):
            return part
        texts += [part] if isinstance(part, str) else part
    return "\n\n".join(filter(None, map(str.strip, texts)))


def flat(values: Iterable[tuple[str, Any]], columns: Mapping[str, str]) -> Iterator[tuple[str, Json]]:
    """The place and fields of each question among a file's values."""
    shapes, values = _Flattener(columns), iter(values)
    start = list(islice(values, 2))
    if len(start) == 1 and start[0][0].startswith("line") and isinstance(start[0][1], dict):
        yield from shapes.unwrapped(*start[0])
        return
    for place, value in chain(start, values):
        yield from shapes.questions(place, value, {})
