"""A tiny RAG system that needs no model. Put your own pipeline, or a call to your service, in `answer`."""

from pathlib import Path

MANUALS = Path(__file__).with_name("manuals.txt").read_text(encoding="utf-8").splitlines()


def shared(query, text):
    """How many pairs of characters the two have in common."""
    return sum(query[at : at + 2] in text for at in range(len(query) - 1))


def answer(question):
    # `question.text` holds the row's passage too. This system has to find its own.
    query = question.columns["질문"]
    manual = max(MANUALS, key=lambda text: shared(query, text.partition("의 ")[0]))
    sentences = manual.partition("의 ")[2].split(". ")
    best = max(sentences, key=lambda sentence: shared(query, sentence))
    return f"문의하신 내용을 안내해 드립니다. {best.rstrip('.')}."
