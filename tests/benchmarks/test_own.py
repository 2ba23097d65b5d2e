import contextlib
import json
import unicodedata
import zipfile
from datetime import datetime, time

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apieval import benchmarks
from apieval.benchmarks import own
from apieval.benchmarks.tables import cells, excel
from apieval.errors import UsageError
from apieval.types import Item, Source
from tests.benchmarks.published import lines, parquet, table

EXAM = (
    Item(
        "국어/1",
        "국어",
        '"소나기"의 작가는?',
        ("황순원", "이상, 김해경", "김유정", "윤동주"),
        0,
        passage="비가 왔다.\n똠방각하; 끝.",
    ),
    Item("국어/2", "국어", "밥의 높임말은?", ("연세", "진지", "성함", "생신"), 1),
    Item("수학/1", "수학", "3의 절반은?", ("007", "None", "1,000", "1.50"), 3),
)
KOREAN = ["과목", "지문", "문제", "보기1", "보기2", "보기3", "보기4", "정답"]
ENGLISH = ["Subject", "PASSAGE", "question", "option_a", "Option B", "choice-c", "D", " Answer "]
ANSWERS = {
    "B": lambda item: "ABCD"[item.gold],
    "b": lambda item: "abcd"[item.gold],
    "(B)": lambda item: f"({'ABCD'[item.gold]})",
    "2": lambda item: item.gold + 1,
    "2.0": lambda item: item.gold + 1.0,
    "from 0": lambda item: item.gold,
    "2번": lambda item: f"{item.gold + 1}번",
    "②": lambda item: "①②③④"[item.gold],
    "② text": lambda item: f"{'①②③④'[item.gold]} {item.choices[item.gold]}",
    "text": lambda item: item.choices[item.gold],
    "mixed": lambda item: ["a", "진지", "", "４"][item.gold],
}


def grid(header=KOREAN, answer="2"):
    return [header, *([i.subject, i.passage, i.question, *i.choices, ANSWERS[answer](i)] for i in EXAM)]


def records(options=list):
    return [
        {
            "subject": i.subject,
            "passage": i.passage,
            "question": i.question,
            "choices": options(i.choices),
            "answer": i.gold,
        }
        for i in EXAM
    ]


def listed(join):
    return table([["과목", "지문", "문제", "보기", "정답"], *(record.values() for record in records(join))])


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


TEXT = table(grid()).decode()
FORMS = {
    "cp949.csv": TEXT.encode("cp949"),
    "bom.csv": TEXT.encode("utf-8-sig"),
    "utf16.txt": table(grid(), "\t").decode().encode("utf-16"),
    "tabs.TSV": table(grid(), "\t"),
    "decomposed.csv": unicodedata.normalize("NFD", TEXT),
    "semicolons.csv": table(grid(), ";"),
    "semicolons, passage first.csv": table([row[1:] + row[:1] for row in grid()], ";"),
    "reversed.csv": table([row[::-1] for row in grid(ENGLISH)]),
    "titles.csv": table([["1학기 기말고사"], [], ["이름:", ""], *grid()[:2], [""] * 8, [], KOREAN, *grid()[2:]]),
    "crlf.csv": TEXT.replace("왔다.\n", "왔다.\r\n"),
    "hints.csv": table(grid([*KOREAN[:2], "문제*", *"①②③④", "정답(1~4)"])),
    "labelled.csv": table([KOREAN, *([*r[:3], *map("{} {}".format, "①②③④", r[3:7]), r[7]] for r in grid()[1:])]),
    "json list.csv": listed(json.dumps),
    "python list.csv": listed(lambda choices: repr(list(choices))),
    "lines.csv": listed("\n".join),
    "pipes.csv": listed(" | ".join),
    "circled.csv": listed(lambda choices: " ".join(map("{}{}".format, "①②③④", choices))),
    "lettered.csv": listed(lambda choices: "\n".join(map("{}. {}".format, "ABCD", choices))),
    "array.json": json.dumps(records(), indent=1),
    "numbers.json": json.dumps(records()).replace('"1.50"', "1.50"),
    "wrapped.json": json.dumps({"title": "시험", "questions": records()}),
    "keyed.jsonl": lines(*records(lambda choices: dict(reversed(list(zip("ABCD", choices, strict=True)))))),
    "rows.parquet": parquet(*records()),
    "sheet.xlsx": workbook([["기말고사"], [], *grid()]),
    **{f"answers {name}.csv": table(grid(ENGLISH, name)) for name in ANSWERS},
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_exam(read, name):
    dataset = read(FORMS[name], name)
    assert dataset.items == EXAM and bool(dataset.warnings) == (name in ("answers mixed.csv", "circled.csv"))


def test_a_typed_quotation_keeps_its_marks(read):
    (item,) = read('문제\tA\tB\t정답\n"소나기"의 작가는?\t황순원\t이상\tA\n', "typed.txt").items
    assert item.question == EXAM[0].question


def test_options_overrule_the_headers_and_the_encoding(read):
    content = table(grid(["반", "글", "물음", "갑", "을", "병", "정", "열쇠"])).decode().encode("utf-16-le")
    columns = dict(
        zip(
            ["subject", "passage", "question", *"ABCD", "answer"],
            ["반", "글", "물음", "갑", "을", "병", "정", "열쇠"],
            strict=True,
        )
    )
    assert read(content, columns=columns, encoding="utf-16-le").items == EXAM
    for options, cause in [
        ({}, "--encoding"),
        ({"encoding": "klingon"}, "as klingon"),
        ({"encoding": "utf-16-le"}, "물음.*--column question=HEADER"),
        ({"encoding": "utf-16-le", "columns": columns | {"id": "순서"}}, "no column '순서'"),
        ({"columns": {"gold": "열쇠"}}, "no such field"),
        ({"answer_format": "roman"}, "letter, number, index, text"),
    ]:
        with pytest.raises(UsageError, match=cause):
            read(content, **options)


@pytest.mark.parametrize(
    ("content", "golds"),
    [
        ("문제,A,B,C,D,정답\n가,봄,여름,가을,겨울,2\n", {"number": [1], "index": [2]}),
        ("문제,보기1,보기2,보기3,보기4,정답\n가,2,4,6,8,4\n", {"number": [3], "text": [1]}),
        ("문제,A,B,정답\n가,B,A,A\n", {"letter": [0], "text": [1]}),
        ("문제,A,B,C,정답\n가,3,1,2,3\n나,봄,여름,가을,봄\n다,봄,여름,가을,3\n", {}),
    ],
)
def test_an_answer_with_two_meanings_names_the_option_that_settles_it(read, content, golds):
    with pytest.raises(UsageError, match=r"line 2: .* could be .*--answer-format") as refusal:
        read(content)
    for kind, expected in golds.items():
        assert f"--answer-format {kind}" in str(refusal.value)
        assert [item.gold for item in read(content, answer_format=kind).items] == expected


@pytest.mark.parametrize(
    ("content", "golds"),
    [
        ("문제,보기1,보기2,보기3,정답\n가,봄,여름,가을,2\n", [1]),
        ("문제,A,B,C,정답\n가,2,4,6,2\n나,봄,여름,가을,3\n", [1, 2]),
        ("문제,A,B,C,정답\n가,2,4,6,2\n나,봄,여름,가을,가을\n", [0, 2]),
        ("문제,가,나,다,정답\n가,봄,여름,가을,나\n", [1]),
    ],
)
def test_the_rest_of_the_file_settles_an_answer(read, content, golds):
    assert [item.gold for item in read(content).items] == golds


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",봄,여름,가을,A", "no question"),
        ("나,봄,여름,가을,", "no answer"),
        ("나,봄,여름,가을,D", "'D' does not name"),
        ('나,봄,여름,가을,"1,3"', "names several options"),
        ("나,봄,봄,가을,봄", "does not name exactly one"),
        ("나,봄,여름,가을,② 가을", "does not name"),
        ("나,봄,,가을,A", "option 2 is empty"),
        ("나,봄,,,A", "2 to 10 options"),
        ("나, 그리고,봄,여름,가을,A", "more cells"),
        ('"나,봄,여름,가을,A', "not closed"),
        ("나,봄,여름,가을,0", "counts from 0"),
        pytest.param(f"{'나' * 100_001},봄,여름,가을,A", "100,000 characters", id="long"),
        pytest.param(f"{'나' * 200_000},봄,여름,가을,A", "100,000 characters", id="longer"),
    ],
)
def test_a_bad_row_is_reported_with_its_line(read, row, cause):
    with pytest.raises(UsageError, match=f"line 5: .*{cause}"):
        read(f'문제,A,B,C,정답\n"두\n줄",봄,여름,가을,3\n\n{row}\n다,봄,여름,가을,3\n')


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "문제,A,B,정답\n", "no questions"),
        ("a.csv", "문제,질문,A,B,정답\n", "both '문제' and '질문'"),
        ("a.csv", "문제,A,B,D,정답\n", "repeat or skip"),
        ("a.csv", '문제,보기,정답\n가,"봄, 여름",A\n나,"봄, 가을",A\n다,"아, 봄, 여름",B\n', "line 4: its commas"),
        ("a.csv", '문제,보기,정답\n가,"1,000, 2,000",A\n', "thousands"),
        ("a.xls", "x", "Save it as"),
        ("a.xlsx", "x", "not a readable Excel"),
        ("a.parquet", "x", "not a readable Parquet"),
        ("a.jsonl", '{"question": "가"}\n\n{oops}\n', "line 3: not valid JSON"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", "[1]", "record 1: expected an object"),
        ("a.json", '{"question":"가","options":[["봄"],"여름"],"answer":"A"}', "nested more deeply"),
        ("a.json", '{"question":"가","options":["봄","여름"],"answer":"A","answer":"B"}', "given twice"),
        ("a.json", '{"question":"\\ud800","options":["봄","여름"],"answer":"A"}', "surrogate"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_bad_file_is_refused_with_its_cause(read, name, content, cause):
    with pytest.raises(UsageError, match=cause):
        read(content, name)


@pytest.mark.parametrize(
    ("module", "limit"),
    [(own.records, "MAX_BYTES"), (excel, "MAX_UNPACKED"), (cells, "MAX_ROWS"), (cells, "MAX_CELLS")],
)
def test_a_file_past_a_limit_is_refused(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(UsageError, match="Split it"):
        read(workbook(grid()))


def test_what_is_left_out_is_said(read):
    dataset = read(
        "번호,과목,문제,<보기>,A,B,그림,해설,정답\n7,국어,가,ㄱ. 봄,봄,여름,x,y,A\n9,,나,,봄,여름,,,B\n10,,,,,,,,\n"
    )
    assert [(item.id, item.passage) for item in dataset.items] == [("국어/7", "<보기>\nㄱ. 봄"), ("General/9", "")]
    skipped, unnamed = dataset.warnings
    assert "line 4" in skipped and "line 3" in unnamed


def test_examples_go_to_their_subject_or_to_all(read, tmp_path):
    (examples := tmp_path / "examples.csv").write_bytes(
        "과목,문제,A,B,C,정답\n수학,가,봄,여름,가을,2\n,나,봄,여름,가을,1\n".encode()
    )
    found = read(TEXT, examples=examples).examples
    assert {subject: [(e.question, e.gold) for e in pool] for subject, pool in found.items()} == {
        "국어": [("나", 0)],
        "수학": [("가", 1)],
    }
    assert read(TEXT, subjects=(unicodedata.normalize("NFD", "수학"),)).items == EXAM[2:]
    with pytest.raises(UsageError, match="Cannot read"):
        read(TEXT, examples=tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("value", "form", "shown"),
    [
        (3, "General", "3"),
        (0.1 + 0.2, "General", "0.3"),
        (100, "@", "100"),
        (1.5, "0.00", "1.50"),
        (2.5, "0_ ", "3"),
        (7, "000", "007"),
        (0.125, "0.0%", "12.5%"),
        (-1200, '#,##0"원"', "-1,200원"),
        (-1200, r"#,##0_);[Red]\(#,##0\)", "(1,200)"),
        (1200, "[$₩-412]#,##0", "₩1,200"),
        (1200, r'_-* #,##0_-;\-* #,##0_-;_-* "-"_-;_-@_-', "1,200"),
        (True, "General", "TRUE"),
        ("#N/A", "General", "#N/A"),
        ("가_x000D_\n나", "General", "가\n나"),
        (datetime(1945, 8, 15), "mm-dd-yy", "1945-08-15"),
        (datetime(1945, 8, 15), "yyyy-mm-dd h:mm:ss", "1945-08-15"),
        (datetime(1945, 8, 15), r'yyyy"년"\ m"월"\ d"일";@', "1945년 8월 15일"),
        (datetime(2026, 3, 4), r'mm"월"\ dd"일"', None),
        (time(1, 2), "h:mm", None),
        (0.75, "# ?/?", None),
        (1e5, "0.00E+00", None),
        ("=1+1", "General", None),
    ],
)
def test_a_cell_reads_as_excel_shows_it_or_is_refused(read, value, form, shown):
    book = workbook([["문제", "A", "B", "정답", "비고"], ["가", "봄", value, "A", "=NOW()"]])
    book.active["C2"].number_format = form
    if shown:
        assert read(book).items[0].choices == ("봄", shown)
    else:
        with pytest.raises(UsageError, match=r"row 2: B .* as text"):
            read(book)


def test_a_formula_reads_as_its_saved_result(read, tmp_path):
    workbook([["문제", "A", "B", "정답"], ["가", "봄", "=1+1", "A"]]).save(tmp_path / "unsaved.xlsx")
    with zipfile.ZipFile(tmp_path / "unsaved.xlsx") as old, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</f><v />", b"</f><v>2</v>").replace(b"<v></v>", b"<v>2</v>"))
    assert read((tmp_path / "saved.xlsx").read_bytes(), "exam.xlsx").items[0].choices == ("봄", "2")


def test_merged_cells_fill_the_rows_they_span(read):
    book = workbook([["시험"], [*KOREAN[:3], "보기", "", "", "", "정답"], ["", "", "", 1, 2, 3, 4], *grid()[1:]])
    for span in ("A1:H1", "A2:A3", "B2:B3", "C2:C3", "D2:G2", "H2:H3", "A4:A5"):
        book.active.merge_cells(span)
    assert read(book).items == EXAM


def test_sheets_are_subjects(read):
    book = workbook([["안내문"]])
    for name in ("국어", "수학", "숨김"):
        sheet = book.create_sheet(name)
        for row in grid():
            if row[0] in ("과목", name) or name == "숨김":
                sheet.append(row[1:])
    book["숨김"].sheet_state = "hidden"
    dataset = read(book)
    assert dataset.items == EXAM and "not read" in dataset.warnings[0]


WORDS = st.text("가힣똠 ,;\"'\t\n|07.", min_size=1, max_size=8).map(lambda text: f"말{text}끝")


@given(
    st.lists(st.tuples(WORDS, st.lists(WORDS, min_size=3, max_size=3), st.integers(0, 2)), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp949"]),
)
def test_any_exam_survives_being_saved(tmp_path_factory, questions, delimiter, encoding):
    rows = [["문제", *"ABC", "정답"], *([text, *choices, "ABC"[gold]] for text, choices, gold in questions)]
    (path := tmp_path_factory.getbasetemp() / "saved.csv").write_bytes(table(rows, delimiter).decode().encode(encoding))
    items = benchmarks.read(benchmarks.find(str(path)), Source()).items
    assert [(item.question, list(item.choices), item.gold) for item in items] == questions


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers(0, 3) | st.text("AB12①[]',|. 번", max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("AB1"), inner),
    max_leaves=5,
)


@given(st.fixed_dictionaries({"question": st.just("가") | JSON, "options": JSON, "answer": st.just("A") | JSON}))
def test_any_record_is_a_question_or_a_clear_error(tmp_path_factory, record):
    (path := tmp_path_factory.getbasetemp() / "any.jsonl").write_bytes(lines(record))
    with contextlib.suppress(UsageError):
        (item,) = benchmarks.read(benchmarks.find(str(path)), Source()).items
        assert item.question and all(item.choices)
        assert 0 <= item.gold < len(item.choices) if item.choices else item.reference
