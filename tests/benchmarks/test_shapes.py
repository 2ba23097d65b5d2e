"""Exams as people keep them. Every question here is model-written."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apieval import benchmarks
from apieval.benchmarks.own import options
from apieval.errors import UsageError
from apieval.types import Item, Source
from tests.benchmarks.published import lines, parquet, table

EXAM = (
    Item("General/1", "General", "가장 긴 강은?", ("섬진강", "금강", "낙동강", "영산강"), 2),
    Item("General/2", "General", "다리가 없는 동물은?", ("닭", "개", "게", "뱀"), 3),
    Item("General/3", "General", "3의 세 배는?", ("9", "6", "33", "007"), 0),
)


def labelled(item, form, labels="①②③④", joint=" "):
    return joint.join(map(form.format, labels, item.choices))


def each(make):
    return [make(item) for item in EXAM]


def plain(item):
    return {"question": item.question, "choices": item.choices, "answer": item.gold + 1}


def inside(text):
    return lines(*each(lambda i: {"problem": i.question + text(i), "answer": i.gold + 1}))


def latex(item, joint):
    listed = labelled(item, r"\item[{}] {}", "1234", joint)
    return joint.join(["", r"\begin{itemize}", listed, r"\end{itemize}"])


def arc(item, labels):
    choices = [{"text": text, "label": label} for label, text in zip(labels, item.choices, strict=True)]
    return {"question": {"stem": item.question, "choices": choices[::-1]}, "answerKey": labels[item.gold]}


def tight(form):
    def make(item):
        listed = list(map(form.format, "ABCD", item.choices))
        return {"question": item.question, "options": listed, "answer": None, "label": "ABCD"[item.gold]}

    return lines(*each(make))


def parallel(item):
    return plain(item) | {"choices": {"label": list("ABCD"), "text": item.choices}, "answer": "ABCD"[item.gold]}


def cells(listed):
    return table([["문제", "보기", "정답"], *each(lambda i: [i.question, listed(i), "ABCD"[i.gold]])])


def mixed(item, labels):
    return {"question": f"{item.question} {labelled(item, '({}) {}', labels)}", "answer": labels[item.gold]}


BARE = each(lambda i: [i.question, *i.choices, "ABCD"[i.gold]])
SHAPES = {
    "circled.jsonl": inside(lambda i: "\n" + labelled(i, "{} {}")),
    "one line.jsonl": inside(lambda i: " " + labelled(i, "{}{}")),
    "dingbats.jsonl": inside(lambda i: "\n" + labelled(i, "{} {}", "➀➁➂➃", "\n")),
    "numbered.jsonl": inside(lambda i: "\n" + labelled(i, "{}) {}", "1234", "\n")),
    "lettered.jsonl": inside(lambda i: " " + labelled(i, "({}) {}", "ABCD")),
    "counted.jsonl": inside(lambda i: "\n" + labelled(i, "{}번 - {}", "1234", "\n")),
    "colons.jsonl": inside(lambda i: "\n" + labelled(i, "{}: {}", "ABCD", "\n") + "\n\n정답:"),
    "objects in cells.csv": table([["problems"], *each(lambda i: [repr(plain(i) | {"choices": list(i.choices)})])]),
    "python objects.csv": cells(lambda i: repr(dict(zip("ABCD", i.choices, strict=True)))),
    "numpy lists.csv": cells(lambda i: f"[{' '.join(map(repr, i.choices))}]"),
    "numpy arrays.csv": cells(lambda i: f"{{'text': array({list(i.choices)}, dtype=object)}}"),
    "mixed labels.jsonl": lines(*map(mixed, EXAM, ["ABCD", "1234", "1234"])),
    "syllables.csv": table(
        [["문제", "보기", "정답"], *each(lambda i: [i.question, labelled(i, "{}. {}", "가나다라"), "가나다라"[i.gold]])]
    ),
    "latex.jsonl": inside(lambda i: latex(i, "\n  ")),
    "latex with written breaks.jsonl": inside(lambda i: latex(i, "\\n")),
    "tight.jsonl": tight("({}){}"),
    "tight stops.jsonl": tight("{}.{}"),
    "stems.jsonl": lines(*map(arc, EXAM, ["ABCD", "1234", "1234"])),
    "parallel.parquet": parquet(*each(parallel)),
    "listed answers.jsonl": lines(*each(lambda i: plain(i) | {"answer": ["abcd"[i.gold]]})),
    "listed answers.csv": table([["문제", *"ABCD", "정답"], *([*row[:5], repr(row[5:])] for row in BARE)]),
    "groups.json": json.dumps([{"id": "x", "items": each(plain)[:2]}, {"id": "y", "items": each(plain)[2:]}]),
    "deep.json": json.dumps({"subject": "상식", "exam": {"parts": [{"sets": [{"items": each(plain)}]}]}}),
    "by id.json": json.dumps({str(number): plain(item) for number, item in enumerate(EXAM, 1)}),
    "asides.jsonl": lines(*each(lambda i: plain(i) | {"meta": {"subject": "x", "id": 9}, "see": [{"question": "y"}]})),
    "bare.csv": table(BARE),
    "bare, with a title.csv": table([["쪽지 시험"], *([*row, ""] for row in BARE)], ";"),
}


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_gives_the_same_exam(read, name):
    dataset = read(SHAPES[name], name)
    assert (dataset.items, dataset.task) == (EXAM, "choice")


@pytest.mark.parametrize("key", ["paragraph", "article", "question"])
def test_a_question_gets_its_groups_passage_and_its_own_box(read, key):
    first, second, third = each(plain)
    groups = [{key: "첫 글", "problems": [first, second | {"question_plus": "덧붙임"}]}, {key: "", "problems": [third]}]
    passages = [item.passage for item in read(json.dumps(groups), "a.json").items]
    assert passages == ["첫 글", "첫 글\n\n<보기>\n덧붙임", ""]
    assert read(json.dumps(groups[0]), "a.json", answer_format="number").items[0].passage == "첫 글"


def test_a_bad_question_in_a_group_is_found_by_its_place(read):
    groups = [{"passage": "글", "problems": [plain(EXAM[1]), plain(EXAM[0]) | {"answer": 9}]}]
    with pytest.raises(UsageError, match="record 1, question 2: the answer '9'"):
        read(json.dumps(groups), "a.json")


def test_columns_may_be_paths_or_positions(read):
    nested = lines(*each(lambda i: {"a": {"b": i.question, "c": {"d": i.choices}}, "e": {"f": i.gold}}))
    with pytest.raises(UsageError, match=r"a\.b, a\.c\.d, e\.f"):
        read(nested, "a.jsonl")
    assert read(nested, "a.jsonl", columns={"question": "a.b", "options": "a.c.d", "answer": "e.f"}).items == EXAM
    numbered = table([[number, *row] for number, row in enumerate(BARE, 1)])
    with pytest.raises(UsageError, match="position"):
        read(numbered)
    assert read(numbered, columns={"question": "2"}).items == EXAM
    positions = dict(zip(["answer", *"DCBA", "question"], "123456", strict=True))
    assert read(table([row[::-1] for row in BARE]), columns=positions).items == EXAM
    assert read(table([["물음", *"ABCD", "정답"], *BARE]), columns={"question": "1"}).items == EXAM


def test_a_question_with_numbers_for_options_is_not_taken_for_the_header(read):
    content = table([["가장 작은 수는?", 1, 2, 3, 6, "A"], *BARE])
    assert (
        len(read(content, columns={"question": "1", "A": "2", "B": "3", "C": "4", "D": "5", "answer": "6"}).items) == 4
    )


@pytest.mark.parametrize(("header", "named"), [("question,값", ("answer", "값")), ("낱말,정답", ("question", "낱말"))])
def test_a_header_of_two_columns_is_not_asked_where_only_one_name_is_usual(read, header, named):
    rows = "금을 영어로?,gold\n은을 영어로?,silver\n"
    with pytest.raises(UsageError, match=f"--column {named[0]}=HEADER"):
        read(f"{header}\n{rows}", task="short")
    items = read(f"{header}\n{rows}", task="short", columns=dict([named])).items
    assert [item.reference for item in items] == ["gold", "silver"]
    assert [item.reference for item in read(rows, task="short").items] == ["gold", "silver"]


def test_a_subject_is_not_taken_for_the_question_of_a_file_with_no_header(read):
    with pytest.raises(UsageError, match="position"):
        read(table([[f"과목 {'가나다'[at]}", *row] for at, row in enumerate(BARE)]))


@pytest.mark.parametrize(
    ("cell", "texts"),
    [
        ("① 민법 제5조 ②항\n② 형법\n③ 상법 ④항", ["민법 제5조 ②항", "형법", "상법 ④항"]),
        ("① 민법 제5조 ②항 ② 형법 ③ 상법", ["민법 제5조 ②항", "형법", "상법"]),
        ("① 콩 ② 팥\n③ 조 ④ 쌀", ["콩", "팥", "조", "쌀"]),
        ("①이 ②가 ③은 ④항구", ["이", "가", "은", "항구"]),
        ("① 두 줄에\n걸친 말\n② 순서는 ① 씻기 ② 썰기\n③ 끝", ["두 줄에\n걸친 말", "순서는 ① 씻기 ② 썰기", "끝"]),
        ("① 콩 ② 팥 ③ ①, ② ④ 조", ["① 콩", "② 팥", "③ ①, ②", "④ 조"]),
        ("①, ②\n②, ③\n①, ③", ["①, ②", "②, ③", "①, ③"]),
        ("1. 1919. 3. 1.\n2. 1945. 8. 15.", ["1919. 3. 1.", "1945. 8. 15."]),
        ("A. tea B. milk C. both A. and B.", ["tea", "milk", "both A. and B."]),
        ('["(A)①②", "(B)①③"]', ["①②", "①③"]),
        ('["(a)는 주어다", "(b)는 부사다"]', ["(a)는 주어다", "(b)는 부사다"]),
        ("(A)는 (B)보다 크다 | (B)는 작다 | 둘은 같다", ["(A)는 (B)보다 크다", "(B)는 작다", "둘은 같다"]),
        ('["(1) only", "(2) only"]', ["(1) only", "(2) only"]),
        ('["(1) and (2)", "(2) and (3)"]', ["(1) and (2)", "(2) and (3)"]),
        ('["(A) - (B)", "(B) - (A)"]', ["(A) - (B)", "(B) - (A)"]),
        ('["(A): 주어", "(B): 부사"]', ["(A): 주어", "(B): 부사"]),
        ('["A. -1", "B. -2"]', ["-1", "-2"]),
        ("1.5 | 2.5", ["1.5", "2.5"]),
        ("A.D. 30 | B.C. 30", ["A.D. 30", "B.C. 30"]),
        ('["(a) 주어", "(a) 목적어", "(b) 주어"]', ["(a) 주어", "(a) 목적어", "(b) 주어"]),
        ("ㄱ. 콩 ㄴ. 팥\n① ㄱ\n② ㄴ", ["ㄱ", "ㄴ"]),
    ],
)
def test_options_are_cut_only_at_their_labels(cell, texts):
    assert list(options.split(cell, "").texts) == texts


@pytest.mark.parametrize(
    "cell",
    [
        "① 콩\n② 팥\n② 조\n④ 쌀",
        "① 콩\n② 팥\n④ 쌀",
        "① 콩 ② 팥 ④ 쌀",
        "① 콩\n② 팥 ② 조\n③ 쌀",
        "① 콩 ① 팥 ② 조",
        "① 콩\n③ 팥\n② 조",
        "② 콩\n③ 팥\n④ 조",
        "A. 콩\nB. 팥\nD. 쌀",
        '["(A)콩", "(B)팥", "(B)조", "(D)쌀"]',
    ],
)
def test_labels_that_repeat_or_skip_are_a_bad_row(read, cell):
    with pytest.raises(UsageError, match="line 2: its options' labels repeat or skip"):
        read(table([["문제", "보기", "정답"], ["곡식은?", cell, "A"]]))


@pytest.mark.parametrize(
    "listed", ["① 콩\n① 팥\n② 조", "① 콩 ② 팥 ④ 쌀", "\\item[1] 콩\n\\item[2] 팥 \\item[2] 조\n\\item[3] 쌀"]
)
def test_the_same_holds_inside_a_question(read, listed):
    with pytest.raises(UsageError, match="line 2: its options' labels repeat or skip"):
        read(table([["문제", "정답"], [f"곡식은?\n{listed}", "A"]]))


@given(st.lists(st.integers(0, 4), min_size=2, max_size=6), st.sampled_from([" ", "\n"]))
def test_options_never_merge(ranks, joint):
    cell = joint.join(f"{'①②③④⑤'[rank]} 낱말{at}" for at, rank in enumerate([0, *ranks]))
    try:
        texts = options.split(cell, "").texts
    except ValueError:
        assert ranks != list(range(1, len(ranks) + 1))
    else:
        assert list(texts) == [f"낱말{at}" for at in range(len(ranks) + 1)]


def test_labels_that_belong_to_the_question_stay_in_it(read):
    woven = "빠진 문장이 들어갈 곳은?\n해가 떴다. ( ① ) 닭이 울었다. ( ② ) 날이 밝았다. ( ③ )"
    statements = "옳은 것은?\n(A) 콩은 둥글다.\n(B) 팥은 붉다."
    records = [
        {"question": woven, "answer": 3},
        {"question": f"{statements}\n① (A) 맞음 ② (B) 맞음", "answer": 2},
        {"question": statements, "options": ["(A)는 참이다", "(B)는 참이다"], "answer": 1},
        {"question": "짝은?\nA: (A) 콩, (B) 팥\nB: (A) 조, (B) 팥\nC: (A) 쌀, (B) 밀", "answer": "C"},
        {"question": "Ice is a (A) gas (B) solid (C) liquid", "answer": "B"},
    ]
    first, second, third, pairs, fourth = read(lines(*records), "a.jsonl").items
    assert (first.question, first.inline, first.labels, first.gold) == (woven, True, tuple("①②③"), 2)
    assert (second.question, second.choices) == (statements, ("(A) 맞음", "(B) 맞음"))
    assert third.choices == ("(A)는 참이다", "(B)는 참이다")
    assert pairs.choices[2] == "(A) 쌀, (B) 밀"
    assert (fourth.inline, fourth.labels, fourth.gold) == (True, tuple("ABC"), 1)


@pytest.mark.parametrize(
    ("last", "fixed"),
    [
        *((text, True) for text in ("②와 ③", "1번과 2번", "A, B 모두", "Both a and b", "None of the above")),
        *((text, True) for text in ("위의 것 모두", "모두 옳다", "정답 없음", "上記のすべて")),
        *((text, False) for text in ("제2조 ①항", "비타민 A", "ㄱ, ㄴ", "1, 2", "모두가 웃었다", "3번 버스")),
    ],
)
def test_options_that_refer_to_others_keep_their_order(read, last, fixed):
    (item,) = read(table([["문제", *"ABCD", "정답"], ["고르면?", "콩", "팥", "조", last, "D"]])).items
    assert item.fixed == fixed


def test_options_whose_labels_stay_in_the_question_keep_their_order(read):
    records = [
        {"question": "①나는 ②밥을 먹는다. 맞는 설명은?", "options": ["①은 주어이다", "②는 부사이다"], "answer": "A"},
        {"question": "해가 떴다. ① 닭이 울었다. ② 날이 밝았다.", "options": ["①", "②"], "answer": "A"},
        {"question": "곡식은?\n(A) 콩\n(B) 돌\n정답:", "options": ["콩", "돌"], "answer": "A"},
    ]
    items = read(lines(*records), "a.jsonl").items
    assert [(list(item.choices), item.fixed) for item in items] == [(each["options"], True) for each in records]


@pytest.mark.parametrize("after", ["\n<보기>\n콩은 둥글다.", "\n* 조: 곡식의 하나", "\n\n하나만 고르시오."])
def test_what_follows_the_options_goes_back_to_the_question(read, after):
    (item,) = read(lines({"question": f"곡식은?\n① 조\n② 돌{after}", "answer": 1}), "a.jsonl").items
    assert (item.question, item.choices) == (f"곡식은?\n{after.strip()}", ("조", "돌"))


@pytest.mark.parametrize("question", ["무게를 구하라. 답: 약 ①.② kg", "어색한 곳은?\nA: 안녕?\nB: 잘 가."])
@pytest.mark.parametrize("listed", [[], "nan"])
def test_boxes_for_digits_and_speakers_are_not_options(read, question, listed):
    with pytest.raises(UsageError, match="line 2: it has no options"):
        read(lines(plain(EXAM[1]), {"question": question, "choices": listed, "answer": 2}), "a.jsonl")


def test_an_unreadable_list_is_not_split_at_its_commas(read):
    with pytest.raises(UsageError, match=r"line 2: .* repeat, skip one"):
        read(cells(lambda i: '{"A": "콩", "B": "팥", "D": "조"}'))


def test_a_question_that_lacks_its_passage_is_named(read):
    (warning,) = read(lines(plain(EXAM[1]), plain(EXAM[0]) | {"question": "윗글의 제목은?"}), "a.jsonl").warnings
    assert "speak of a passage and have none: General/2." in warning


@pytest.mark.parametrize("key", ["2-Jan", "01월 02일"])
def test_a_fraction_that_became_a_date_is_named(read, key):
    (warning,) = read(table([["문제", "정답"], ["둘은?", "2"], ["절반은?", key]]), task="maths").warnings
    assert "made a date" in warning and "General/2." in warning


FLAWED = table([["문제", *"ABCD", "정답"], BARE[0], [*BARE[1][:5], "②, ④"], BARE[2]])


def test_skipping_a_row_changes_no_other_id(read):
    with pytest.raises(UsageError, match=r"(?s)line 3: .*several.*--skip-bad-rows.*--task multi"):
        read(FLAWED)
    dataset = read(FLAWED, skip_bad_rows=True)
    assert dataset.items == EXAM[::2]
    assert dataset.skipped == ("line 3: the answer '②, ④' names several options.",)


def test_the_audit_lists_every_bad_row(cli, tmp_path):
    (path := tmp_path / "a.csv").write_bytes(table([["문제", *"ABCD", "정답"], *BARE, *[BARE[0][:5]] * 12]))
    assert cli("audit", str(path)).err.count("it has no answer") == 12
    assert cli("audit", str(path), "--skip-bad-rows").out.count("it has no answer") == 12
    found = cli("audit", str(path), "--skip-bad-rows", "--task", "multi", "--json").json
    assert (found["items"], len(found["bad_rows"])) == (3, 12)


@pytest.mark.parametrize("answer", ["②, ④", "④②", "BD", "b d", "2/4", "2번과 4번", "개, 뱀", '["B", "D"]', [2, 4]])
def test_multi_takes_all_right_options(read, answer):
    records = [plain(EXAM[0]), plain(EXAM[1]) | {"answer": answer}]
    dataset = read(lines(*records, plain(EXAM[1])), "a.jsonl", task="multi")
    assert dataset.task == "multi"
    assert [(item.gold, item.golds) for item in dataset.items] == [(None, (2,)), (None, (1, 3)), (None, (3,))]


def test_either_of_two_answers_is_not_both(read):
    with pytest.raises(UsageError, match="line 1"):
        read(lines(plain(EXAM[0]) | {"answer": "② 또는 ④"}), "a.jsonl", task="multi")


@pytest.mark.parametrize("answer", ["남한산성 | 남한산, 성", '["남한산성", "남한산, 성"]', ["남한산성", "남한산, 성"]])
def test_a_file_with_answers_in_words_is_short_answers(read, answer):
    dataset = read(lines({"문제": "인조가 피란한 곳은?", "정답": answer}), "a.jsonl")
    (item,) = dataset.items
    assert (dataset.task, item.reference, item.alternatives) == ("short", "남한산성", ("남한산, 성",))


def test_numbers_with_no_options_need_a_task_and_stay_text(read):
    keys = ["007", "1.50", "|x|", "[1, 2]", r"\frac{1}{2}"]
    content = table(
        [["문제", "정답"], *(["값은? 1) x는 양수 2) y는 음수"[: 3 + 20 * (key == "007")], key] for key in keys)]
    )
    with pytest.raises(UsageError, match="--task maths or --task short"):
        read(content)
    assert [item.reference for item in read(content, task="maths").items] == keys
    with pytest.raises(UsageError, match="--column A=HEADER"):
        read(table([["문제", *"갑을병정", "정답"], *BARE]))


def test_an_exam_that_mixes_options_and_free_answers_can_be_run_either_way(read):
    content = SHAPES["latex.jsonl"] + lines({"problem": "2의 다섯 배를 구하시오.", "answer": 10})
    with pytest.raises(UsageError, match=r"(?s)line 4: it has no options.*--task maths"):
        read(content, "a.jsonl")
    assert read(content, "a.jsonl", skip_bad_rows=True).items == EXAM
    *converted, free = read(content, "a.jsonl", task="maths").items
    assert converted == [replace(i, choices=(), gold=None, reference=i.choices[i.gold]) for i in EXAM]
    assert free.reference == "10"


def test_a_korean_file_in_llm_jp_evals_format_is_short_answers(tmp_path):
    for question, language, kind in (("무슨 색입니까?", "ko", "short"), ("何色ですか", "ja", "text")):
        document = {"instruction": question, "metrics": ["char_f1"], "samples": [{"input": question, "output": "x"}]}
        (path := tmp_path / "colours.json").write_text(json.dumps(document))
        found = benchmarks.find(str(path))
        assert (found.language, found.task, len(found.load(Source()).items)) == (language, kind, 1)


@pytest.mark.parametrize(
    ("name", "count", "skipped", "keys"),
    [
        ("agieval_aqua-rat.jsonl", 254, 0, [1, 5, 1, 2, 2]),
        ("csat_2025_korean.jsonl", 45, 0, [3, 4, 5, 4, 5]),
        ("kice_2023.json", 45, 0, [4, 5, 1, 4, 5]),
        ("jmmlu_abstract_algebra.csv", 99, 0, [3, 4, 2, 2, 1]),
        ("igakuqa_116A.jsonl", 62, 13, [3, 3, 1, 4, 3]),
        ("cppg2.xlsx", 275, 29, [3, 1, 5, 1, 2]),
    ],
)
def test_real_exams(shared, name, count, skipped, keys):
    found = benchmarks.find(str(shared / "cases/exams/real" / name))
    dataset = benchmarks.read(found, Source(skip_bad_rows=True))
    assert (len(dataset.items), len(dataset.skipped)) == (count, skipped)
    assert [item.gold + 1 for item in dataset.items[:5]] == keys
