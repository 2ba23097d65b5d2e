import csv
import io
import json
from dataclasses import replace
from unittest.mock import ANY

from hypothesis import given
from hypothesis import strategies as st

from apieval.reporting import exports
from apieval.types import Item, Reply
from tests.reporting.results import questions, result

AWKWARD = "\r\n\t\0\x0b\x1c\x85\u2028\u2029\ud83d =+-@＝\"',가"
any_text = st.text(st.sampled_from(AWKWARD) | st.characters(codec="utf-8"))


def written(write, records):
    stream = io.BytesIO()
    write(records, stream)
    return stream.getvalue()  # raises if the writer closed the stream


def read_csv(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def test_a_record_holds_the_question_the_reply_and_its_reading():
    replies = ["정답은 B입니다.", Reply("A", reasoning="음"), "글쎄요", ("rejected", "too long")]
    right, wrong, unparsed, rejected = exports.records(result("m", questions(), replies))
    assert right.pop("rule")
    assert {key: value for key, value in right.items() if value is not None} == {
        "run": "run-m",
        "benchmark": "quiz",
        "item": "지리/0",
        "subject": "지리",
        "category": "인문",
        "gold": "B",
        "choice": "B",
        "status": "correct",
        "reply": "정답은 B입니다.",
        "order": ["A", "B", "C", "D"],
        "model": "m",
        "backend": "openai",
        "input_tokens": 10,
        "output_tokens": 2,
        "question": "지리 0번: 한국의 수도는?",
        "options": {"A": "부산", "B": "서울", "C": "대구", "D": "광주"},
        "weight": 1,
        "subject_size": 4,
        "model_label": "m",
        "prompt_name": "zero-shot",
        "setup": {"model": "m", "kind": "choice", "metrics": ANY, "data_hash": "d0", "questions": 4},
    }
    assert (wrong["choice"], wrong["reasoning"], wrong["input_tokens"]) == ("A", "음", None)
    assert (unparsed["choice"], unparsed["status"], unparsed["reply"]) == (None, "unparsed", "글쎄요")
    assert (rejected["status"], rejected["reply"], rejected["message"]) == ("rejected", None, "too long")
    assert list(wrong) == list(unparsed) == list(rejected)


def test_rotations_are_given_in_the_original_labels_and_their_tokens_add_up():
    (record,) = exports.records(result("m", questions(1), [["B", "A", "A", "C"]], rotate=True))
    prompts = [(prompt["reply"], prompt["choice"], prompt["order"][0]) for prompt in record["trials"]]
    assert prompts == [("B", "B", "A"), ("A", "B", "B"), ("A", "C", "C"), ("C", "B", "D")]
    assert (record["choice"], record["input_tokens"]) == ("B", 40)


def test_a_benchmarks_own_labels_are_kept():
    items = [replace(questions(1)[0], labels=("1", "2", "3", "4"))]
    (record,) = exports.records(result("m", items, ["3"]))
    assert (record["gold"], record["choice"]) == ("2", "3")


def test_free_text_gives_the_reference_and_the_prediction():
    items = [Item("q/0", "q", "首都は?", reference="東京都")]
    (record,) = exports.records(result("m", items, [" 東京\n"], metrics=("char_f1",), language="ja"))
    assert [record[key] for key in ("gold", "choice", "status", "options")] == ["東京都", "東京", "scored", None]


def test_an_impossible_option_is_still_valid_json():
    reply = Reply("", loglikelihoods=(-2.0, -1.0, float("-inf"), -3.0))
    records = exports.records(result("m", questions(1), [reply], config={"method": "loglikelihood"}))
    line = json.loads(written(exports.write_jsonl, records))
    assert line["loglikelihoods"] == {"A": -2, "B": -1, "C": None, "D": -3}


@given(st.lists(any_text, max_size=3))
def test_json_lines_survive_any_line_splitter(texts):
    records = [{"reply": text} for text in texts]
    lines = written(exports.write_jsonl, records).decode().splitlines()
    assert [json.loads(line) for line in lines] == records


def test_hangul_is_readable_and_csv_is_marked_as_utf8():
    assert written(exports.write_jsonl, [{"reply": "정답"}]) == '{"reply":"정답"}\n'.encode()
    data = written(exports.write_csv, [{"reply": '가,"나"\r\n다', "n": -1, "none": None, "of": {"A": "라"}}])
    assert data.startswith(b"\xef\xbb\xbfreply,")
    assert read_csv(data) == [{"reply": '가,"나"\r\n다', "n": "-1", "none": "", "of": '{"A":"라"}'}]


@given(any_text)
def test_no_csv_cell_is_a_formula_and_none_loses_text(text):
    (row,) = read_csv(written(exports.write_csv, [{"reply": text, "after": "x"}]))
    assert not row["reply"].lstrip().startswith(tuple("=+-@＝"))
    assert not row["reply"].startswith(("\t", "\r"))
    kept = text.replace("\ud83d", r"\ud83d").replace("\0", r"\x00")
    assert row["reply"] in (kept, f"'{kept}")
    assert row["after"] == "x"


def test_a_cell_is_cut_before_excel_would_spill_it():
    (row,) = read_csv(written(exports.write_csv, [{"reply": "=" + "😀" * 20_000 + ",=1+1"}]))
    assert len(row["reply"].encode("utf-16-le")) // 2 <= 32_767
    assert "😀 [cut" in row["reply"]
