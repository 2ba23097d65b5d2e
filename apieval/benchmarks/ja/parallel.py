"""The two parallel corpora behind the four translation tasks."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from apieval.benchmarks.ja.splits import EXAMPLES, Splits, cut, sample
from apieval.benchmarks.repositories import Files
from apieval.types import Item

LONGEST_PAIR = 499  # characters, of both languages together
ALT_ARCHIVE = "ALT-Parallel-Corpus-20191206.zip"
WIKICORPUS_ARCHIVE = "wiki_corpus_2.01.tar.gz"
_ARTICLE = "[A-Z]" * 3 + "[0-9]" * 5 + ".xml"
_BARE_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)")
_OWN_SPLIT = (
    "llm-jp-eval's split of WikiCorpus differs from machine to machine, so these are not the leaderboard's articles. "
    "To use the split of your own llm-jp-eval, give --data its preprocessed files."
)

Language = Literal["ja", "en"]


class Pair(NamedTuple):
    english: str
    japanese: str


def _samples(pairs: Iterable[Pair], into: Language) -> list[Item]:
    return [
        sample(english, japanese) if into == "ja" else sample(japanese, english)
        for english, japanese in pairs
        if english and japanese and len(english) + len(japanese) <= LONGEST_PAIR
    ]


def alt(into: Language, files: Files) -> Splits:
    """A sentence's id is SNT.article.number, and each split is a list of articles."""
    english, japanese = (_sentences(files, f"data_{language}.txt") for language in ("en", "ja"))

    def read(split: str) -> list[Item]:
        articles = set(re.findall(r"(?m)^\w+\.(\d+)", files.text(f"URL-{split}.txt")))
        ids = [id for id in english if id.split(".")[1] in articles]
        return _samples((Pair(english[id], japanese.get(id, "")) for id in ids), into)

    return read("train")[:EXAMPLES], read("test")


def _sentences(files: Files, name: str) -> dict[str, str]:
    texts = files.members(ALT_ARCHIVE, name)
    if not texts:
        raise files.missing(name)
    found = {}
    for number, line in enumerate(next(iter(texts.values())).split("\n"), 1):
        id, *cells = map(str.strip, line.split("\t"))
        if re.fullmatch(r"SNT\.\d+\.\S+", id):
            found[id] = cells[0] if cells else ""  # a few ids have no text
        elif id:
            raise ValueError(f"line {number} of {name} is not an id, a tab and a sentence")
    return found


def wikicorpus(into: Language, files: Files) -> Splits:
    """Upstream shuffles the articles in the order that its disk lists them. Here they are sorted first."""
    train: list[str] = []
    test: list[str] = []

    def choose(names: list[str]) -> list[str]:
        train[:], test[:] = cut(names)
        del train[EXAMPLES:]  # there are thousands, of hundreds of megabytes
        return train + test

    articles = files.members(WIKICORPUS_ARCHIVE, _ARTICLE, choose)
    if not articles:
        raise files.missing("the articles' XML files")

    files.warnings.append(_OWN_SPLIT)

    def read(names: list[str]) -> list[Item]:
        pairs: list[Pair] = []
        for name in names:
            try:
                pairs += _paragraphs(ElementTree.fromstring(_BARE_AMPERSAND.sub("&amp;", articles[name])))
            except ElementTree.ParseError as error:
                files.warnings.append(f"The article {name} is left out, as its XML is broken: {error}.")
        return _samples(pairs, into)

    return read(train), read(test)


def _paragraphs(article: ElementTree.Element) -> Iterator[Pair]:
    """Those before the first section. Each sentence has two drafts, and then the checked translation."""
    for paragraph in article.findall("par"):
        sentences = [
            Pair(each.findtext("e[@type='check']", "").strip(), each.findtext("j", "").strip())
            for each in paragraph.findall("sen")
        ]
        whole = [pair for pair in sentences if pair.english and pair.japanese]
        yield Pair(" ".join(pair.english for pair in whole), " ".join(pair.japanese for pair in whole))
