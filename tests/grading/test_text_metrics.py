import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apieval.errors import UsageError
from apieval.grading import text_metrics
from apieval.grading.text_metrics import METRICS


def score(name, *pairs):
    rows = np.array([METRICS[name].row(*pair) for pair in pairs], dtype=float)
    return METRICS[name].combine(rows) if METRICS[name].combine else rows[:, 0].mean()


@pytest.mark.parametrize(
    ("name", "prediction", "reference", "value"),
    [
        ("exact_match", " ４３\n\n続き", "43", 1),
        ("exact_match", "43.0", "43", 0),
        ("exact_match", "Yes", "yes", 0),
        ("char_f1", "京都府", "京都", 0.8),
        ("char_f1", "no", "NO", 1),
        ("char_f1", "犬、猫", "猫,犬", 1),
        ("char_f1", "café", "caf", 1),
        ("char_f1", "", "！", 1),
        ("char_f1", "", "京都", 0),
        ("set_f1", "a\n a\nc", "a\nb\nd", 0.4),
        ("set_f1", "a\na\nb", "a\na\nb", 0.8),
        ("set_f1", "", "a", 0),
        ("rouge1", "猫が走る", "犬が走る", 2 / 3),
        ("rouge2", "猫が走る", "犬が走る", 1 / 2),
        ("rougeLsum", "鳥が飛ぶ\n猫が走る", "猫が走る\n鳥が飛ぶ", 1),
    ],
)
def test_one_pair(name, prediction, reference, value):
    assert score(name, (prediction, reference)) == pytest.approx(value)


@given(st.text("あいう", max_size=80), st.text("あいう", max_size=80))
def test_char_f1_agrees_with_the_table_of_common_subsequences(first, second):
    row = [0] * (len(second) + 1)
    for character in first:
        above, row = row, [0]
        for at, other in enumerate(second):
            row.append(above[at] + 1 if character == other else max(row[-1], above[at + 1]))
    length = len(first) + len(second)
    expected = round(100 * (1 - (length - 2 * row[-1]) / length)) / 100 if length else 1
    assert score("char_f1", (first, second)) == expected


def test_correlations_count_an_unreadable_prediction_as_minus_two():
    from scipy import stats

    pairs = [("4点", "5.0"), ("1.5", "1.0"), ("不明", "0.0"), ("1.2.3", "3.0"), ("4", "3.0"), ("9" * 400, "1.0")]
    read, gold = [4, 1.5, -2, -2, 4, -2], [5, 1, 0, 3, 3, 1]
    assert score("pearson", *pairs) == pytest.approx(stats.pearsonr(read, gold)[0])
    assert score("spearman", *pairs) == pytest.approx(stats.spearmanr(read, gold)[0])
    assert score("pearson", ("0.1", "1"), ("0.1", "2"), ("0.1", "3")) == 0


@pytest.mark.parametrize("name", ["bleu_ja", "bleu_en", "chrf"])
def test_corpus_metrics_are_sacrebleus(name):
    import sacrebleu

    predictions = ["今日は朝から雨が降っている。", "the cat sat on a mat by the door", ""]
    references = ["今日は昼から雨が降っている。", "the cat sat on the mat by the door", "猫 cat"]
    library = {"bleu_ja": sacrebleu.BLEU(tokenize="ja-mecab"), "bleu_en": sacrebleu.BLEU(), "chrf": sacrebleu.CHRF()}
    expected = library[name].corpus_score(predictions, [references]).score / 100
    assert 0 < score(name, *zip(predictions, references, strict=True)) == pytest.approx(expected)


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("prediction", ["", "\ud800\0猫"])
def test_a_missing_or_broken_prediction_scores_nothing(name, prediction):
    assert score(name, (prediction, "1")) == 0


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sacrebleu", None)
    with pytest.raises(UsageError, match="ja extra"):
        text_metrics.extra("sacrebleu")
