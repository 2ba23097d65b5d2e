"""Render a question, and make sure that all of it reaches the model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from apieval.errors import UsageError
from apieval.planning.templates import Template
from apieval.types import LETTERS, Item, Json

_LABELS = [LETTERS[:size] for size in range(len(LETTERS) + 1)]
# Put at both ends of a text to see whether a filter keeps it. A filter may rewrite digits or letters, but not both.
_TRACERS = (("70391", "84627"), ("qzxjv", "wkqxz"))
_ADDRESS = re.compile(r"<[^<>\n]{1,200} at 0x[0-9a-fA-F]{6,}>")  # how Python prints a method or a generator
_CLOZE, _PASSAGE, _QUESTION, _FIRST_OPTION = range(4)  # places in what `_texts` returns


def labels_of(item: Item) -> tuple[str, ...]:
    return item.labels or _LABELS[len(item.choices)]


def variables(item: Item, order: Sequence[int], cloze: bool) -> Json:
    """What a template is told about a question whose options are shown in `order`."""
    labels = labels_of(item)
    return {
        **item.columns,  # our own names come after these, and win
        "columns": item.columns,
        "question": item.question,
        "passage": item.passage,
        "instruction": item.instruction,
        "subject": item.subject,
        "labels": labels,
        "options": [] if item.inline else [(labels[at], item.choices[i]) for at, i in enumerate(order)],
        "cloze": item.cloze if cloze else "",
    }


class Renderer:
    """Renders questions that have the same subject, instruction, labels and examples."""

    def __init__(self, template: Template, shared: Json, *, cloze: bool) -> None:
        self._template = template
        self._shared = shared
        self._cloze = cloze
        self._probed: set[tuple[object, ...]] = set()

    def render(self, item: Item, order: tuple[int, ...]) -> str:
        shape = (not item.passage, not item.cloze, item.inline, order)  # all that a built-in's conditions ask
        prompt = self._by_jinja(item, order)
        is_new = shape not in self._probed
        if is_new or not self._template.builtin:
            self._check(item, order, prompt, probe=is_new)
        self._probed.add(shape)
        return prompt

    def _by_jinja(self, item: Item, order: tuple[int, ...]) -> str:
        return self._template.render("question", variables(item, order, self._cloze) | self._shared)

    def _check(self, item: Item, order: tuple[int, ...], prompt: str, *, probe: bool) -> None:
        """Refuse a prompt that lacks a part of its question. `probe` adds the checks that render it again."""
        name = self._template.name
        if probe:
            refuse_addresses(name, prompt, _texts(item))
        # A published context for log-likelihood stands for the question and its options.
        if self._cloze and item.cloze and self._shows(item, order, prompt, _CLOZE, probe):
            return
        for at in _required(item):
            if not self._shows(item, order, prompt, at, probe):
                raise UsageError(f"Template {name} {_omission(at, item.id)}")

    def _shows(self, item: Item, order: tuple[int, ...], prompt: str, at: int, probe: bool) -> bool:
        """Whether the text at this place is in the prompt, whole, though perhaps through a filter."""
        texts = _texts(item)
        text = texts[at].strip()

        def instead(other: str) -> str:
            return self._by_jinja(_with_texts(item, [*texts[:at], other, *texts[at + 1 :]]), order)

        if text in prompt:
            # An option such as "O" may be there by chance, among the template's own words.
            return not probe or not text or instead(text + _TRACERS[0][0]) != prompt
        for opening, closing in _TRACERS:
            traced = _squeeze(instead(opening + text + closing))
            if opening in traced and closing in traced:
                # A condition that the tracers satisfy and the real text does not leaves the real prompt shorter.
                lost = len(traced.replace(opening, "").replace(closing, "")) - len(_squeeze(prompt))
                return lost < len(_squeeze(text))
        return False


def refuse_addresses(name: str, prompt: str, data: Sequence[str]) -> None:
    """A place in memory differs from run to run, and so would every cache key."""
    for found in _ADDRESS.findall(prompt):
        if not any(found in text for text in data):
            raise UsageError(
                f"Template {name} prints {found}, which differs on every run. "
                "Add () after a method, or |join after map or select."
            )


def _texts(item: Item) -> list[str]:
    return [item.cloze, item.passage, item.question, *item.choices]


def _with_texts(item: Item, texts: Sequence[str]) -> Item:
    cloze, passage, question, *choices = texts
    return replace(item, cloze=cloze, passage=passage, question=question, choices=tuple(choices))


def _required(item: Item) -> Iterator[int]:
    yield _QUESTION
    if item.passage:
        yield _PASSAGE
    if not item.inline:
        yield from range(_FIRST_OPTION, _FIRST_OPTION + len(item.choices))


def _omission(at: int, item_id: str) -> str:
    if at == _QUESTION:
        part, remedy = "the question", "Put {{ question }} in it"
    elif at == _PASSAGE:
        part, remedy = "the passage", "Put {{ passage }} in it"
    else:
        part, remedy = "the options", "Loop over all of `options` in it"
    return f"never shows {part} of {item_id} in full. {remedy}, under no condition or filter that cuts the text."


def _squeeze(text: str) -> str:
    return "".join(text.split()).lower()
