"""Free-text metrics under llm-jp-eval's names. Scores are fractions, or correlations."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from apieval.extras import extra
from apieval.types import TextMetric

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Row = Callable[[str, str], tuple[float, ...]]
NOT_A_NUMBER = -2.0  # what upstream correlates in place of a prediction that it cannot read


def normalise(text: str) -> str:
    # MeCab takes C strings, so it can read neither NUL nor a lone surrogate.
    return unicodedata.normalize("NFKC", re.sub("[\0\ud800-\udfff]", "\ufffd", text)).strip()


def as_compared(prediction: str, reference: str) -> tuple[str, str]:
    """The two texts as every metric takes them."""
    return normalise(prediction).split("\n\n")[0].strip(), normalise(reference)


def _normalised(row: Row) -> Row:
    return lambda prediction, reference: row(*as_compared(prediction, reference))


def _exact_match(prediction: str, reference: str) -> tuple[float]:
    return (float(prediction == reference),)


def _char_f1(prediction: str, reference: str) -> tuple[float]:
    """Despite its name, fuzzywuzzy's token-sort ratio, with its Levenshtein backend."""
    from rapidfuzz.distance import Indel

    first, second = (
        " ".join(sorted(re.sub(r"\W", " ", re.sub("[\x80-\xff]", "", text)).lower().split()))
        for text in (prediction, reference)
    )
    if first == second:
        return (1.0,)
    # In this order of operations, as another sometimes rounds the other way.
    similarity = 1 - Indel.distance(first, second) / (len(first) + len(second))
    return (round(100 * similarity) / 100,)


def _set_f1(prediction: str, reference: str) -> tuple[float]:
    predicted = {line.strip() for line in prediction.split("\n")}
    gold = [line.strip() for line in reference.split("\n")]  # duplicates stay, and lower recall
    return (2 * len(predicted.intersection(gold)) / (len(predicted) + len(gold)),)


def _numbers(prediction: str, reference: str) -> tuple[float, float]:
    digits = re.sub("[^0-9.]", "", prediction)
    # The bound on digits keeps a runaway reply from overflowing the correlation.
    readable = re.fullmatch(r"\d{1,100}(\.\d*)?|\.\d+", digits)
    return float(digits) if readable else NOT_A_NUMBER, float(reference or 0)


def _pearson(rows: NDArray[np.float64]) -> float:
    import numpy as np

    if len(rows) < 2 or not np.ptp(rows, axis=0).all():
        return 0.0  # undefined, which upstream reports as 0
    return float(np.corrcoef(rows[:, 0], rows[:, 1])[0, 1])


def _spearman(rows: NDArray[np.float64]) -> float:
    from scipy.stats import rankdata

    return _pearson(rankdata(rows, axis=0))


@cache
def _sacrebleu(name: str) -> Any:
    library = extra("sacrebleu")
    if name == "bleu_ja":
        extra("MeCab"), extra("ipadic")
        return library.BLEU(tokenize="ja-mecab")
    return library.BLEU() if name == "bleu_en" else library.CHRF()


def _corpus_metric(name: str) -> TextMetric:
    """Rows are n-gram counts, summed over the corpus, as in sacreBLEU's own significance tests."""
    return TextMetric(
        _normalised(lambda text, gold: tuple(_sacrebleu(name)._extract_corpus_statistics([text], [[gold]])[0])),
        lambda rows: float(_sacrebleu(name)._compute_score_from_stats(rows.sum(axis=0).tolist()).score) / 100,
    )


@cache
def _rouge_scorer(name: str) -> Any:
    segment = _sacrebleu("bleu_ja").tokenizer
    tokenizer = SimpleNamespace(tokenize=lambda text: segment(text).split())
    return extra("rouge_score.rouge_scorer").RougeScorer([name], tokenizer=tokenizer)


def _rouge(name: str, prediction: str, reference: str) -> tuple[float]:
    return (float(_rouge_scorer(name).score(reference, prediction)[name].fmeasure),)


METRICS: dict[str, TextMetric] = {
    "exact_match": TextMetric(_normalised(_exact_match), binary=True),
    "char_f1": TextMetric(_normalised(_char_f1)),
    "set_f1": TextMetric(_normalised(_set_f1)),
    "pearson": TextMetric(_normalised(_numbers), _pearson, percent=False),
    "spearman": TextMetric(_normalised(_numbers), _spearman, percent=False),
    **{name: TextMetric(_normalised(partial(_rouge, name))) for name in ("rouge1", "rouge2", "rougeLsum")},
    **{name: _corpus_metric(name) for name in ("bleu_ja", "bleu_en", "chrf")},
}


def require(names: Iterable[str]) -> None:
    """Fail for want of the `ja` extra before the replies are paid for, not after."""
    for name in METRICS.keys() & names:
        METRICS[name].row("", "")
