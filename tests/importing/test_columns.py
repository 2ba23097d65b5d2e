"""Which column of a table of results holds what. Every row here is model-written."""

import json

import pytest

EXAM = [{"problem": "7의 두 배는?", "answer": "14"}, {"problem": "9의 세 배는?", "answer": "27"}]
WORKED = ["차근차근 곱해 보면 \\boxed{14}", "차근차근 곱해 보면 \\boxed{27}"]
REPLIES = ["제 생각에 답은 \\boxed{14}", "제 생각에 답은 \\boxed{21}"]


@pytest.fixture
def maths(cli, save):
    def run(columns, *options):
        rows = [row | {name: cells[at] for name, cells in columns.items()} for at, row in enumerate(EXAM)]
        exam = ["--benchmark", save("exam.csv", EXAM), "--task", "maths"]
        return cli("import", save("r.csv", rows), *exam, "--model", "m", "--json", *options)

    return run


@pytest.mark.parametrize("columns", [{"solution": REPLIES}, {"solution": WORKED, "llm_response": REPLIES}])
def test_a_solution_is_the_reply_only_where_no_other_column_is(maths, columns):
    assert maths(columns).json["score"]["value"] == 0.5


@pytest.mark.parametrize(
    ("own", "other"),
    [
        ("solution", "tuned-7b"),
        ("output", "prediction"),
        ("output", "my_answer"),
        ("response", "generated_text"),
        ("completion", "GPT-4o"),
    ],
)
def test_two_columns_that_could_be_the_replies_stop_the_import(maths, own, other):
    columns = {own: WORKED, other: REPLIES}
    assert f"--column reply={other} or --column reply={own}" in " ".join(maths(columns).err.split())
    assert maths(columns, "--column", f"reply={other}").json["score"]["value"] == 0.5


@pytest.mark.parametrize("mark", ["", "N/A", "-", "nan"])
def test_a_row_that_the_source_did_not_mark_leaves_the_others_marked(maths, mark):
    verdicts = maths({"response": REPLIES, "score": ["0", mark]}).json["imported"]["verdicts"]
    assert (verdicts["replies"], verdicts["disagreements"]) == (1, 1)


def test_grades_are_read_as_marks_only_if_the_user_says_so(maths):
    columns = {"response": REPLIES, "score": ["1", "0.5"]}
    ran = maths(columns)
    assert (ran.json["imported"]["verdicts"], "--column verdict=" in ran.out) == (None, True)
    assert maths(columns, "--column", "verdict=score").json["imported"]["verdicts"]["replies"] == 1


@pytest.mark.parametrize(
    "asked",
    [
        lambda text: {"instruction": "반대말을 쓰세요.", "input": text},
        lambda text: {"user_input": text},
        lambda text: {
            "messages": [{"role": "system", "content": "반대말을 쓰세요."}, {"role": "user", "content": text}]
        },
    ],
)
def test_results_are_matched_by_the_text_of_a_products_file(cli, save, asked):
    pairs = [("낮", "밤"), ("위", "아래")]
    exam = save("exam.jsonl", [asked(text) | {"ideal": key} for text, key in pairs])
    results = save("r.jsonl", [asked(text) | {"actual_output": key} for text, key in pairs[::-1]])
    found = cli("import", results, "--benchmark", exam, "--model", "m", "--json").json
    assert (found["score"]["value"], found["imported"]["matched"]) == (1, {"text": 2})


def test_the_key_tells_apart_questions_with_one_id(cli, save, home):
    choices = ["하나", "둘", "셋", "넷"]
    questions = [
        {"id": "Kedu_1_1", "paragraph": "", "question": ask, "choices": choices, "answer": key}
        for ask, key in (("눈은 몇 개?", "둘"), ("코는 몇 개?", "하나"))
    ]
    (home / "Grammar_Kedu.json").write_text(json.dumps(questions))
    options = ["--benchmark", "click", "--data", "Grammar_Kedu.json", "--model", "m", "--json"]
    rows = [{"id": "Kedu_1_1", "answer": key, "response": key} for key in "AB"]
    assert cli("import", save("r.csv", rows), *options).json["counts"]["correct"] == 2
    unkeyed = save("r.csv", [{"id": "Kedu_1_1", "response": "A"}])
    assert "its id could be Kedu_1_1-" in cli("import", unkeyed, *options).err


@pytest.mark.parametrize(("header", "options"), [("response", []), ("answer", ["--column", "reply=answer"])])
def test_one_table_may_hold_the_questions_and_the_replies(cli, fake, save, header, options):
    table = save("both.csv", [{"물음": "환불은 되나요?", header: "아마 될 겁니다."}])
    fake.answer = lambda prompt: "점수: 4"
    judge = ["--judge", "gpt-4.1", "--judge-base-url", f"{fake.url}/v1", "--column", "question=물음"]
    ran = cli("import", table, "--benchmark", table, "--task", "open", "--model", "m", *judge, *options, "--json")
    assert ran.json["score"]["value"] == 4
    assert fake.seen[0].prompt.count("아마 될 겁니다.") == 1  # and not again as the reference


def test_an_inner_field_of_the_reference_is_no_reply(maths):
    columns = {"outputs.text": REPLIES, "reference.output": WORKED}
    assert "no column of replies" in maths(columns).err
    assert maths(columns, "--column", "reply=outputs.text").json["score"]["value"] == 0.5


def test_the_name_of_the_questions_file_may_start_with_a_tilde(cli, save):
    replies = save("r.csv", [row | {"response": reply} for row, reply in zip(EXAM, REPLIES, strict=True)])
    ran = cli("import", replies, "--benchmark", save("~기말.csv", EXAM), "--task", "maths", "--model", "m", "--json")
    assert ran.json["score"]["value"] == 0.5


def test_the_questions_file_has_its_own_option_for_columns(cli, save):
    exam = save("exam.csv", [{"problem": row["problem"], "값": row["answer"]} for row in EXAM])
    replies = save(
        "r.csv", [{"problem": row["problem"], "response": text} for row, text in zip(EXAM, REPLIES, strict=True)]
    )
    command = ["import", replies, "--benchmark", exam, "--task", "maths", "--model", "m", "--json"]
    assert "takes --column as --benchmark-column" in " ".join(cli(*command).err.split())
    assert cli(*command, "--benchmark-column", "answer=값").json["score"]["value"] == 0.5
