"""The five analysis tasks that llm-jp-eval derives from the Wikipedia Annotated Corpus."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, takewhile
from typing import TYPE_CHECKING

from apieval.benchmarks.ja.splits import Splits, sample
from apieval.benchmarks.repositories import Files
from apieval.extras import extra
from apieval.types import Item

if TYPE_CHECKING:
    from rhoknp import BasePhrase, Document, Morpheme, Sentence

POOL = 16  # examples to read: each document is a download of its own
ENTITIES = {
    "ORGANIZATION": "組織名", "PERSON": "人名", "LOCATION": "地名", "ARTIFACT": "固有物名",
    "DATE": "日付表現", "TIME": "時刻表現", "MONEY": "金額表現", "PERCENT": "割合表現",
}  # fmt: skip
CASES = ("ガ", "デ", "ト", "ニ", "ヘ", "ヲ", "カラ", "ガ２", "マデ", "ヨリ")
_LETTERS = (
    "えー びー しー でぃー いー えふ じー えいち あい じぇー けー える えむ "
    "えぬ おー ぴー きゅー あーる えす てぃー ゆー ぶい だぶりゅー えっくす わい ぜっと"
)
_SPELLED = dict(enumerate(_LETTERS.split(), ord("A")))


def _main(document: Document) -> list[Sentence]:
    """The corpus moves what stood in brackets to sentences of their own."""
    return [sentence for sentence in document.sentences if "括弧始" not in sentence.misc_comment]


def _with_brackets(document: Document) -> str:
    """As upstream, only a sentence's first brackets go back in place; the text of later ones trails it."""
    texts: list[str] = []
    previous = ""
    for sentence in document.sentences:
        moved = re.search(r"括弧始:(\S+) 括弧終:(\S+) 括弧位置:(\d+)", sentence.misc_comment)
        if moved and "括弧削除" in previous:
            at = int(moved[3])
            texts[-1] = texts[-1][:at] + moved[1] + sentence.text + moved[2] + texts[-1][at:]
        else:
            texts.append(sentence.text)
        previous = sentence.misc_comment
    return "".join(texts)


def _trimmed(morphemes: Sequence[Morpheme], *, keep_copula: bool = False) -> str:
    content = [at for at, each in enumerate(morphemes) if each.pos not in ("助詞", "特殊", "判定詞")]
    ends = [at for at, each in enumerate(morphemes) if at in content or (keep_copula and each.pos == "判定詞")]
    return "".join(each.text for each in (morphemes[content[0] : ends[-1] + 1] if content else morphemes))


def _mention(head: BasePhrase) -> str:
    """A base phrase with the run of its descendants that stand beside it in the same phrase."""
    family = [head]
    for member in family:
        family += member.children
    kin = {member.index for member in family}
    row = head.phrase.base_phrases
    at = head.index - row[0].index
    before, after = (list(takewhile(lambda each: each.index in kin, side)) for side in (row[:at][::-1], row[at:]))
    return _trimmed([morpheme for each in before[::-1] + after for morpheme in each.morphemes])


def _reading(document: Document) -> Iterator[str]:
    for sentence in _main(document):
        for morpheme in sentence.morphemes:
            reading = morpheme.reading.split("/")[0]
            if reading.strip() or not morpheme.text.strip():
                yield reading.translate(_SPELLED) if re.fullmatch("[A-Z]+", reading) else reading


def _entities(document: Document) -> Iterator[str]:
    for entity in document.named_entities:
        if entity.category.value in ENTITIES:
            yield f"{entity.text}（{ENTITIES[entity.category.value]}）"


def _dependencies(document: Document) -> Iterator[str]:
    for sentence in _main(document):
        yield from (f"{phrase.text} -> {phrase.parent.text}" for phrase in sentence.phrases if phrase.parent)


def _predicates(document: Document) -> Iterator[str]:
    from rhoknp.cohesion import EndophoraArgument

    for base in document.base_phrases:
        arguments = [
            f"{case.removesuffix('２')}：{_mention(argument.base_phrase)}"
            for case in CASES
            for argument in base.pas.get_arguments(case, relax=False)
            if isinstance(argument, EndophoraArgument) and argument.phrase != base.phrase
        ]
        if arguments:
            yield " ".join([_trimmed(base.phrase.morphemes, keep_copula=True), *arguments])


def _coreferences(document: Document) -> Iterator[str]:
    groups: dict[frozenset[int], list[str]] = {}
    # Analysed again without the bracketed sentences, so that no chain passes through one.
    for base in document.from_sentences(_main(document)).base_phrases:
        if base.entities:
            groups.setdefault(frozenset(entity.eid for entity in base.entities), []).append(_mention(base))
    yield from (" ".join(mentions) for mentions in groups.values() if len(mentions) > 1)


# Per task: the parts of its answer, what joins them, and whether its input keeps the text in brackets.
_TASKS: dict[str, tuple[Callable[[Document], Iterator[str]], str, bool]] = {
    "wiki_reading": (_reading, "", False),
    "wiki_ner": (_entities, " ", True),
    "wiki_dependency": (_dependencies, "\n", False),
    "wiki_pas": (_predicates, "\n", True),
    "wiki_coreference": (_coreferences, "\n", False),
}


def read(task: str, files: Files) -> Splits:
    parts, joint, brackets = _TASKS[task]
    rhoknp = extra("rhoknp")
    logging.getLogger("rhoknp").setLevel(logging.ERROR)  # it remarks on annotations that no user can mend

    def samples(split: str) -> Iterator[Item]:
        for name in files.text(f"id/{split}.id").split():
            path = f"knp/{name[:8]}/{name}.knp"
            if split == "train" and not files.find(path):
                return  # only the first few are needed, so a copy may stop short
            document = rhoknp.Document.from_knp(files.text(path))
            text = _with_brackets(document) if brackets else "".join(each.text for each in _main(document))
            if answer := joint.join(parts(document)):
                yield sample(text, answer)

    return list(islice(samples("train"), POOL)), list(samples("test"))
