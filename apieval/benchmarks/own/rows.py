"""From one row to one question, whose answer the rest of its file has yet to settle."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from apieval.benchmarks.ko.haerae import EMPTY_NOTE
from apieval.benchmarks.own import answers, options, order
from apieval.benchmarks.own.answers import Key
from apieval.benchmarks.own.options import Options
from apieval.benchmarks.own.records import Record
from apieval.benchmarks.tables.cells import MAX_QUESTION, clean
from apieval.types import LETTERS, Item

WORKED_KEY = re.compile(r"(.*)\n#### *(.+)", re.S)  # GSM8K's layout: the working, then the key
SURROGATE = re.compile("[\ud800-\udfff]")
FEWEST_INSIDE = 4  # in a free-text file, a shorter list in a question is its conditions and not options


class Mendable(ValueError):
    """A flaw in a row that an option of the command may mend."""

    def __init__(self, cause: str, advice: str) -> None:
        super().__init__(cause)
        self.advice = advice


@dataclass(slots=True)
class Draft:
    place: str
    item: Item
    answer: str | tuple[str, ...] = ""
    listed: Options = field(default_factory=Options)
    headers: Sequence[str] = ()  # of the option columns
    keys: Sequence[Key] = ()
    problem: ValueError | None = None  # why it is a bad row


def check_length(texts: Iterable[str]) -> None:
    if sum(map(len, texts)) > MAX_QUESTION:
        raise ValueError(f"it is over the limit of {MAX_QUESTION:,} characters")


def check_unicode(texts: Iterable[str]) -> None:
    if SURROGATE.search("".join(texts)):
        raise ValueError("it holds half of a surrogate pair, which is not text")


def _text(record: Record, at: int) -> str:
    if isinstance(cell := record.cell(at), str):
        return clean(cell)
    raise ValueError(f"{record.columns.headers[at]} is a list, not one value")


def fill(made: Draft, record: Record) -> None:
    """Reads an exam's row into `made`. A ValueError says what is wrong with the row."""
    row, columns = record

    def text(name: str) -> str:
        return "".join(_text(record, at) for at in columns.fields.get(name, ()))

    def text_or_list(name: str) -> str | tuple[str, ...]:
        return cell if isinstance(cell := record.value(name), tuple) else clean(cell)

    # A bad row keeps its subject and number, so that mending it later changes no other question's id.
    named = {name: row.cell(at) for name, (at,) in columns.fields.items()}
    id, subject = (clean(cell) if isinstance(cell := named.get(name), str) else "" for name in ("id", "subject"))
    made.item = Item(id, subject, "")
    record.check()
    check_length(str(row.cell(at)) for at in columns.used)
    question = EMPTY_NOTE.sub("", text("question")).strip()
    box = text("box") and f"<보기>\n{text('box')}"
    passage = "\n\n".join(filter(None, (text("passage"), box)))
    answer = text_or_list("answer")
    made.answer = answer if isinstance(answer, str) else tuple(filter(None, map(clean, answer)))
    made.headers = [columns.headers[at] for _, at in columns.options]
    listed = text_or_list("options") or tuple(_text(record, at) for _, at in columns.options)
    made.listed = options.read(listed, f"{passage}\n{question}")
    made.item = Item(text("id"), text("subject"), f"{question}\n{made.listed.rest}".strip(), passage=passage)
    check_unicode([made.item.id, made.item.subject, passage, question, *made.listed.texts, *made.answer])


def has_options(made: Draft) -> bool:
    try:
        return len(made.listed.texts or options.inside(made.item.question).texts) > 1
    except ValueError:
        return True  # though their labels are out of order


def finish(made: Draft, task: str, answer_format: str | None) -> None:
    """Give the question its options and keys. A ValueError says what is wrong with the row."""
    if not made.item.question or not made.answer:
        raise ValueError(f"it has no {'answer' if made.item.question else 'question'}")
    # In a free-text task too, the key may be an option's label. What has to be written is then that option's text.
    if task in ("choice", "multi") or made.listed.texts or _ends_in_options(made):
        _choose(made, answer_format)
    else:
        made.item = _free_text(made.item, made.answer, task)
    if len(made.keys) > 1 and task != "multi":
        advice = "Several answers can mean all of them or any one. If they mean all, pass --task multi."
        raise Mendable(f"the answer {_shown(made)} names several options", advice)


def _ends_in_options(made: Draft) -> bool:
    try:
        found = options.inside(made.item.question, (options.LATEX, options.CIRCLES))
    except ValueError:
        return False
    return len(found.texts) >= FEWEST_INSIDE and not found.woven and bool(_keys(made, found, None))


def _shown(made: Draft) -> str:
    return repr((made.answer if isinstance(made.answer, str) else ", ".join(made.answer))[:40])


def _free_text(item: Item, answer: str | tuple[str, ...], task: str) -> Item:
    if task == "short":
        listed = answers.alternatives(answer) if isinstance(answer, str) else answer
        forms = list(dict.fromkeys(filter(None, map(clean, listed))))
        if not forms:
            raise ValueError("it has no answer")
        return replace(item, reference=forms[0], alternatives=tuple(forms[1:]))
    key, *others = [answer] if isinstance(answer, str) else answer
    if others:
        raise ValueError("its answer is a list. Write a maths key as one text")
    if worked := WORKED_KEY.fullmatch(key):
        return replace(item, reference=worked[2], rationale=worked[1])
    return replace(item, reference=key)


def _choose(made: Draft, answer_format: str | None) -> None:
    found = made.listed if made.listed.texts else options.inside(made.item.question)
    question = made.item.question if made.listed.texts else found.rest
    choices = tuple(found.texts)
    if not choices:
        advice = "--column options=HEADER names the options. To ask without any, pass --task maths or --task short."
        raise Mendable("it has no options", advice)
    if not 2 <= len(choices) <= len(LETTERS):
        raise ValueError(f"it needs 2 to {len(LETTERS)} options and has {len(choices)}")
    if "" in choices:
        raise ValueError(f"option {choices.index('') + 1} is empty")
    if not question and not made.item.passage:
        raise ValueError("it has no question")
    made.listed, made.keys = found, _keys(made, found, answer_format)
    if not made.keys:
        read_as = f" as {answers.FORMATS[answer_format]}" if answer_format else ""
        raise ValueError(f"the answer {_shown(made)} does not name exactly one of its {len(choices)} options{read_as}")
    if found.woven:
        made.item = replace(made.item, choices=choices, labels=choices, inline=True)
    else:
        made.item = replace(made.item, question=question, choices=choices, fixed=order.matters(question, choices))


def _keys(made: Draft, found: Options, answer_format: str | None) -> list[Key]:
    """The answer as one key or else as several, if each names an option."""

    def key(answer: str) -> Key:
        readings = answers.readings(answer, found.texts, made.headers or found.labels)
        allowed = {kind: at for kind, at in readings.items() if answer_format in (None, kind)}
        return Key(made.place, answer, allowed, found.labels.index(answer) if answer in found.labels else None)

    if isinstance(made.answer, tuple):
        ways: Sequence[Sequence[str]] = [made.answer]
    elif (whole := key(made.answer)).readings:
        return [whole]
    else:
        ways = answers.partings(made.answer)
    # A repeat shows a word, such as "add", and not a list of labels.
    tried = ([key(part) for part in way] for way in ways if len(set(way)) == len(way) <= len(found.texts))
    # They must share a format: `② 가을` is one answer that contradicts itself.
    return next((keys for keys in tried if set(answers.FORMATS).intersection(*(key.readings for key in keys))), [])
