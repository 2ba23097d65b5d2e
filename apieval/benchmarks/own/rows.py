"""Read one row as a question. Which option its answer means is decided later, from the whole file."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from apieval.benchmarks.ko.haerae import EMPTY_NOTE
from apieval.benchmarks.own import answers, options, order
from apieval.benchmarks.own.answers import WrittenAnswer
from apieval.benchmarks.own.options import OptionList
from apieval.benchmarks.own.records import Record
from apieval.benchmarks.tables.cells import MAX_QUESTION, clean
from apieval.types import LETTERS, Item

WORKED_KEY = re.compile(r"(.*)\n#### *(.+)", re.S)  # GSM8K's layout: the working, then the key
SURROGATE = re.compile("[\ud800-\udfff]")
FEWEST_INSIDE = 4  # in a free-text file, a shorter list in a question is its conditions and not options


class FixableByOption(ValueError):
    """A flaw in a row that an option of the command, named in `advice`, may fix."""

    def __init__(self, cause: str, advice: str) -> None:
        super().__init__(cause)
        self.advice = advice


@dataclass(slots=True)
class DraftItem:
    """A question while it is being read, or a bad row."""

    place: str
    item: Item
    answer: str | tuple[str, ...] = ""
    listed: OptionList = field(default_factory=OptionList)
    headers: Sequence[str] = ()  # of the option columns
    keys: Sequence[WrittenAnswer] = ()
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


def fill(draft: DraftItem, record: Record) -> None:
    """Reads an exam's row into `draft`. A ValueError says what is wrong with the row."""
    row, columns = record

    def text(name: str) -> str:
        return "".join(_text(record, at) for at in columns.fields.get(name, ()))

    def text_or_list(name: str) -> str | tuple[str, ...]:
        return cell if isinstance(cell := record.value(name), tuple) else clean(cell)

    # A bad row keeps its subject and number, so that mending it later changes no other question's id.
    named = {name: row.cell(at) for name, (at,) in columns.fields.items()}
    id, subject = (clean(cell) if isinstance(cell := named.get(name), str) else "" for name in ("id", "subject"))
    draft.item = Item(id, subject, "")
    record.check()
    check_length(str(row.cell(at)) for at in columns.used)
    question = EMPTY_NOTE.sub("", text("question")).strip()
    box = text("box") and f"<보기>\n{text('box')}"
    passage = "\n\n".join(filter(None, (text("passage"), box)))
    answer = text_or_list("answer")
    draft.answer = answer if isinstance(answer, str) else tuple(filter(None, map(clean, answer)))
    draft.headers = [columns.headers[at] for _, at in columns.options]
    listed = text_or_list("options") or tuple(_text(record, at) for _, at in columns.options)
    draft.listed = options.read(listed, f"{passage}\n{question}")
    draft.item = Item(text("id"), text("subject"), f"{question}\n{draft.listed.rest}".strip(), passage=passage)
    check_unicode([draft.item.id, draft.item.subject, passage, question, *draft.listed.texts, *draft.answer])


def has_options(draft: DraftItem) -> bool:
    try:
        return len(draft.listed.texts or options.inside(draft.item.question).texts) > 1
    except ValueError:
        return True  # though their labels are out of order


def finish(draft: DraftItem, task: str, answer_format: str | None) -> None:
    """Give the question its options and keys. A ValueError says what is wrong with the row."""
    if not draft.item.question or not draft.answer:
        raise ValueError(f"it has no {'answer' if draft.item.question else 'question'}")
    # In a free-text task too, the key may be an option's label. What has to be written is then that option's text.
    if task in ("choice", "multi") or draft.listed.texts or _ends_in_options(draft):
        _choose(draft, answer_format)
    else:
        draft.item = _free_text(draft.item, draft.answer, task)
    if len(draft.keys) > 1 and task != "multi":
        advice = "Several answers can mean all of them or any one. If they mean all, pass --task multi."
        raise FixableByOption(f"the answer {_shown(draft)} names several options", advice)


def _ends_in_options(draft: DraftItem) -> bool:
    try:
        found = options.inside(draft.item.question, (options.LATEX, options.CIRCLES))
    except ValueError:
        return False
    return len(found.texts) >= FEWEST_INSIDE and not found.inline and bool(_keys(draft, found, None))


def _shown(draft: DraftItem) -> str:
    return repr((draft.answer if isinstance(draft.answer, str) else ", ".join(draft.answer))[:40])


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


def _choose(draft: DraftItem, answer_format: str | None) -> None:
    found = draft.listed if draft.listed.texts else options.inside(draft.item.question)
    question = draft.item.question if draft.listed.texts else found.rest
    choices = tuple(found.texts)
    if not choices:
        advice = "--column options=HEADER names the options. To ask without any, pass --task maths or --task short."
        raise FixableByOption("it has no options", advice)
    if not 2 <= len(choices) <= len(LETTERS):
        raise ValueError(f"it needs 2 to {len(LETTERS)} options and has {len(choices)}")
    if "" in choices:
        raise ValueError(f"option {choices.index('') + 1} is empty")
    if not question and not draft.item.passage:
        raise ValueError("it has no question")
    draft.listed, draft.keys = found, _keys(draft, found, answer_format)
    if not draft.keys:
        read_as = f" as {answers.FORMATS[answer_format]}" if answer_format else ""
        raise ValueError(f"the answer {_shown(draft)} does not name exactly one of its {len(choices)} options{read_as}")
    if found.inline:
        draft.item = replace(draft.item, choices=choices, labels=choices, inline=True)
    else:
        draft.item = replace(draft.item, question=question, choices=choices, fixed=order.matters(question, choices))


def _keys(draft: DraftItem, found: OptionList, answer_format: str | None) -> list[WrittenAnswer]:
    """The answer as one key or else as several, if each names an option."""

    def key(answer: str) -> WrittenAnswer:
        readings = answers.readings(answer, found.texts, draft.headers or found.labels)
        allowed = {kind: at for kind, at in readings.items() if answer_format in (None, kind)}
        return WrittenAnswer(
            draft.place, answer, allowed, found.labels.index(answer) if answer in found.labels else None
        )

    if isinstance(draft.answer, tuple):
        ways: Sequence[Sequence[str]] = [draft.answer]
    elif (whole := key(draft.answer)).readings:
        return [whole]
    else:
        ways = answers.splittings(draft.answer)
    # A repeat shows a word, such as "add", and not a list of labels.
    tried = ([key(part) for part in way] for way in ways if len(set(way)) == len(way) <= len(found.texts))
    # They must share a format: `② 가을` is one answer that contradicts itself.
    return next((keys for keys in tried if set(answers.FORMATS).intersection(*(key.readings for key in keys))), [])
