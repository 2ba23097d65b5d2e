import json

from apieval import benchmarks
from apieval.benchmarks import audit
from apieval.reporting.views.audit import findings, show_audit
from apieval.serialise import to_json
from apieval.types import Dataset, Item, Source

SAMPLE = benchmarks.find("sample")
SEASONS = ("봄", "여름", "가을")


def test_each_flaw_is_found_and_named(capsys):
    items = (
        Item("a\x1b[0m", "s", "더운 철은?", SEASONS, 1),
        Item("b", "s", "더운철은? ", SEASONS, 0),
        Item("c", "t", "더운 철은?", SEASONS[::-1], 1),
        Item("d", "t", "더운 철은?", SEASONS, 1, passage="다른 지문"),
        Item("e", "t", "둘은?", ("2", "2", "A"), 0),
        Item("f", "t", "\u1100\u1161", ("", "봄"), 1),
    )
    found = audit.audit(SAMPLE, Dataset(items, {"t": (Item("x", "t", "더운 철은?", SEASONS, 1),)}))
    assert found.duplicates == found.conflicting_answers == [["a\x1b[0m", "b"]]
    assert found.reordered_duplicates == [["a\x1b[0m", "b", "c"]]
    assert (found.examples_in_test, found.examples_in_same_subject) == ([["x", "a\x1b[0m", "b"]], [])
    assert found.repeated_options == found.repeated_answer == ["e"]
    assert found.letter_options == found.number_options == ["e"]
    assert found.empty_text == found.not_nfc == ["f"]
    assert json.loads(json.dumps(to_json(found))) == to_json(found)
    show_audit(found)
    shown = capsys.readouterr().out
    assert "whose answers conflict" in shown and "\x1b" not in shown


def test_the_sample_is_clean():
    found = audit.audit(SAMPLE, benchmarks.read(SAMPLE, Source()))
    assert not any(ids for _, ids in findings(found)) and not found.answer_key.skewed


def test_skew_allows_for_the_number_of_options():
    even = [Item(f"{size}/{n}", "s", f"{n}", SEASONS[:size], n % size) for size in (2, 3) for n in range(300)]
    assert audit.audit(SAMPLE, Dataset(tuple(even))).answer_key.p_value == 1
    assert audit.audit(SAMPLE, Dataset(tuple(item for item in even if item.gold))).answer_key.skewed


def test_free_text_has_no_answer_key(capsys):
    found = audit.audit(SAMPLE, Dataset(tuple(Item(answer, "s", "수도는?", reference=answer) for answer in "가나")))
    assert (found.answer_key, found.conflicting_answers) == (None, [["가", "나"]])
    show_audit(found)
    assert "Answer key" not in capsys.readouterr().out


def test_kmmlu_has_its_known_quirks(shared):
    kmmlu = benchmarks.find("kmmlu")
    found = audit.audit(kmmlu, benchmarks.read(kmmlu, Source(shared / "data/ko")))
    known = {
        "duplicates": 212,
        "conflicting_answers": 5,
        "repeated_options": 34,
        "repeated_answer": 22,
        "examples_in_test": 2,
        "letter_options": 36,
        "number_options": 572,
        "not_nfc": 155,
        "empty_text": 0,
    }
    assert {name: len(getattr(found, name)) for name in known} == known and found.surplus_rows == 214
    assert found.examples_in_same_subject == [["Korean-History/dev/4", "Korean-History/7"]]
    assert found.answer_key.counts == {"A": 3_458, "B": 10_418, "C": 10_477, "D": 10_677}
    assert found.answer_key.skewed
    order, blank, zero = found.remarks
    assert "Math" in order and "100 rows" in blank and "Korean-History" in blank and "1,126 rows" in zero
