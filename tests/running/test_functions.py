"""A user's own function as the model, from a file and as a callable."""

import asyncio
import json
import signal
import sqlite3
import subprocess
import sys
import threading
import time
import tomllib
from contextlib import closing
from functools import partial
from pathlib import Path
from textwrap import dedent

import pytest

import apieval
from apieval import functions, study
from apieval.planning.keys import request, requester
from apieval.providers.function_client import FunctionClient
from apieval.providers.targets import endpoint_for
from apieval.providers.traffic import body_for
from apieval.types import Item, Prompt

# Of 40 questions, those whose number divides by 4 have the answer A. Every call and import leaves a line in log.txt.
HEAD = """
import re

def log(line):
    with open("log.txt", "a", encoding="utf-8") as file:
        file.write(f"{line}\\n")

def number(question):
    log("call")
    return int(re.search(r"(\\d+)번 문제", question.text)[1])

log("import")
"""
RIGHT = "def answer(question):\n    return 'ABCD'[number(question) % 4]"
RUN = ("run", "--benchmark", "exam.csv", "--json")
RAG = ("--model", "python:rag.py:answer")


@pytest.fixture(autouse=True)
def exam(home, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    rows = [f"{at}번 문제는?,가,나,다,라,{'ABCD'[at % 4]}" for at in range(40)]
    write("exam.csv", "\n".join(["question,A,B,C,D,answer", *rows]))


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(dedent(text), encoding="utf-8")


def script(body=RIGHT, name="rag.py"):
    write(name, HEAD + dedent(body))


def logged(line):
    return Path("log.txt").read_text().split().count(line) if Path("log.txt").exists() else 0


def stored():
    with closing(sqlite3.connect("cache/apieval.sqlite")) as db:
        return "\n".join(db.iterdump())


def evaluate(model, **options):
    return apieval.evaluate(model=model, benchmark="exam.csv", **options)


def outcome(result):
    return round(result["score"]["value"], 6), result["requests"]["sent"]


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_function_is_scored_and_never_asked_twice(cli, kind):
    script(f"{kind} answer(question):\n    return 'A' if number(question) < 20 else 'B' * (number(question) % 4 == 1)")
    assert cli(*RUN, *RAG, "--dry-run").json["requests"]["to_send"] == 40
    assert not logged("import")
    first, calls = cli(*RUN, *RAG), logged("call")
    assert (first.code, outcome(first.json)) == (0, (0.25, 40))  # an empty text is an answer, and a wrong one
    assert (first.json["provider"], first.json["model"]) == ("python", "rag.py:answer")
    assert first.json["cost"]["total"] is None
    assert outcome(cli(*RUN, *RAG).json) == (0.25, 0)
    assert (logged("import"), logged("call")) == (1, calls)
    assert "def answer" not in stored()


def test_a_change_in_an_imported_module_asks_again(cli):
    script("from app.lib.pick import pick\ndef answer(question):\n    return pick(number(question))", "b/app/rag.py")
    write("b/app/lib/pick.py", "from . import letters\ndef pick(number):\n    return letters.ALL[number % 4]")
    write("b/app/lib/letters.py", "ALL = 'ABCD'")
    first = cli(*RUN, "--model", "python:b/app/rag.py:answer").json
    write("b/app/unrelated.py", "")
    again = cli(*RUN, "--model", f"python:{Path.cwd()}/b/app/rag.py:answer").json
    assert (outcome(first), outcome(again), again["run"]) == ((1, 40), (1, 0), first["run"])
    for letters, score in (("AAAA", 0.25), ("ABAA", 0.5)):
        write("b/app/lib/letters.py", f"ALL = '{letters}'")
        changed = cli(*RUN, "--model", "python:b/app/rag.py:answer")
        assert outcome(changed.json) == (score, 40)
        assert "has changed" in changed.err
    assert cli("table", "--format", "markdown").out.count("rag.py:answer (code:") >= 3


def test_two_checkouts_each_import_their_own_package(cli):
    for folder, letters in (("v1", "AAAA"), ("v2", "ABCD")):
        body = "from app.search import ALL\ndef answer(question):\n    return ALL[number(question) % 4]"
        script(body, f"{folder}/app/rag.py")
        write(f"{folder}/app/__init__.py", "")
        write(f"{folder}/app/search.py", f"ALL = '{letters}'")
    ran = cli(*RUN, "--model", "python:v1/app/rag.py:answer", "--model", "python:v2/app/rag.py:answer")
    assert list(map(outcome, ran.json["runs"])) == [(0.25, 40), (1, 40)]


def test_two_folders_each_import_their_own_neighbour(cli):
    for folder, letters in (("v1", "AAAA"), ("v2", "ABCD")):
        script(
            "def answer(question):\n    import setup\n    return setup.ALL[number(question) % 4]", f"{folder}/rag.py"
        )
        write(f"{folder}/setup.py", f"ALL = '{letters}'")
    ran = cli(*RUN, "--model", "python:v1/rag.py:answer", "--model", "python:v2/rag.py:answer")
    assert list(map(outcome, ran.json["runs"])) == [(0.25, 40), (1, 40)]


def test_two_copies_of_a_file_may_read_different_data(cli):
    for folder, letter in (("old", "모름"), ("new", "A")):
        body = "from pathlib import Path\ndef answer(question):\n    return Path(__file__ + '.txt').read_text('utf-8')"
        script(body, f"{folder}/rag.py")
        write(f"{folder}/rag.py.txt", letter)
    assert [outcome(evaluate(f"python:{folder}/rag.py:answer")) for folder in ("old", "new")] == [(0, 40), (0.25, 40)]


def test_no_column_gives_a_function_the_key():
    write("exam.csv", "question,A,B,answer,answer_idx,정답 해설,팀\n수도는?,서울,부산,서울,A,서울이다,지리")
    seen = []
    evaluate(lambda question: seen.append(list(question.columns)) or "A")
    assert seen == [["question", "A", "B", "팀"]]


def test_a_functions_price_does_not_overrule_a_known_one(cli, fake):
    script()
    runs = cli(*RUN, *RAG, *fake.options(), "--price-in", 0, "--price-out", 0, "--max-cost", 5).json["runs"]
    assert [bool(each["cost"]["total"]) for each in runs] == [False, True]


def test_a_new_revision_reads_the_data_of_a_file_again():
    script("""
        from pathlib import Path
        LETTER = Path("letter.txt").read_text(encoding="utf-8")
        def answer(question):
            return LETTER
        """)
    write("letter.txt", "A")
    assert outcome(evaluate("python:rag.py:answer")) == (0.25, 40)
    write("letter.txt", "모름")
    assert outcome(evaluate("python:rag.py:answer", revision="2")) == (0, 40)


def test_the_question_has_its_columns_and_they_are_in_the_cache_key():
    def meddle(question):
        seen = json.dumps(vars(question), ensure_ascii=False)
        question.messages.clear()
        question.columns["문서"].append("추가")
        return seen

    with functions.given(meddle) as name:
        (spec,) = study.read({"model": f"python:{name}"}).runs
        endpoint = endpoint_for(spec.model.endpoint)
    config = endpoint.config(spec.model, cot=False, answer_tokens=None, sampling=False)
    items = [Item("1", "s", "q", reference="비밀", columns={"문서": [each]}) for each in ("가", "나")]
    prompts = [Prompt(item, (), "", "수도는?") for item in items]
    requests = list(map(requester(config), prompts))
    assert [each.key for each in requests] == [request(config, prompt).key for prompt in prompts]
    assert requests[0].key != requests[1].key
    content = json.dumps(body_for(requests[0], endpoint, mark=False)).encode()
    client = FunctionClient(endpoint.function, endpoint.rules, print)
    response = asyncio.run(client.ask(config, content, stream=False, heard=lambda: None))
    assert json.loads(json.loads(response.text)["text"]) == {
        "text": "수도는?",
        "messages": [{"role": "user", "content": "수도는?"}],
        "columns": {"문서": ["가"]},
    }
    assert items[0].columns == {"문서": ["가"]}


def test_the_cache_key_of_a_function_is_pinned(monkeypatch):
    monkeypatch.setattr(Path, "resolve", lambda path: Path("/app"))
    write("app/rag.py", "def answer(question):\n    return 'A'\n")
    (spec,) = study.read({"model": "python:app/rag.py:answer"}).runs
    config = endpoint_for(spec.model.endpoint).config(spec.model, cot=False, answer_tokens=None, sampling=False)
    prompt = Prompt(Item("1", "s", "q", columns={"문서": "가"}), (), "", "수도는?")
    assert request(config, prompt).key[:16] == "6d2284c516b3af64"


def test_options_for_api_models_leave_a_function_alone(cli, fake):
    script()
    alone = cli(*RUN, *RAG).json
    mixed = cli(*RUN, *RAG, *fake.options(), "--param", "top_p=0.5", "--max-tokens", 9, "--batch", "--header", "A=b")
    assert (mixed.code, "Warning:" in mixed.err) == (0, False), mixed.err
    assert list(map(outcome, mixed.json["runs"])) == [(1, 0), (0.25, 40)]
    assert mixed.json["runs"][0]["run"] == alone["run"]
    paired = cli(*RUN, *fake.options(), *RAG, *fake.options("anthropic", "claude-haiku-5-5"), "--header", "A=b")
    assert [each["provider"] for each in paired.json["runs"]] == ["openai", "python", "anthropic"]
    assert "Not used, as a function is given only the question: --param" in cli(*RUN, *RAG, "--param", "k=3").err


@pytest.mark.parametrize(
    ("body", "model", "words"),
    [
        (RIGHT, "python:rag.py:other", "has no function other"),
        (RIGHT, "python:gone.py:answer", "cannot read gone.py"),
        (RIGHT, "python:rag.py", "FILE.py:FUNCTION"),
        (RIGHT, "rag.py:answer", "--model python:FILE.py:FUNCTION"),
        (RIGHT, "python:<answer 0123456789ab>", "was given to `evaluate`"),
        ("def answer(:", "python:rag.py:answer", "not valid Python"),
        ("import not_installed", "python:rag.py:answer", "No module named 'not_installed'"),
        ("raise SystemExit(0)", "python:rag.py:answer", "could not be loaded"),
    ],
)
def test_a_function_that_cannot_be_loaded_stops_the_command_before_it_pays(cli, fake, monkeypatch, body, model, words):
    script(body)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{fake.url}/v1")
    ran = cli(*RUN, "--model", "gpt-4.1", "--model", model)
    assert (ran.code, fake.seen) == (2, [])
    assert words in ran.err and "apieval/" not in ran.err.replace("cache/apieval", "")


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize(
    "failure", ["raise ValueError('hunter2 ' + os.environ['MY_TOKEN'])", "sys.exit(1)", "return 3"]
)
def test_an_error_fails_its_question_until_the_next_command(cli, monkeypatch, kind, failure):
    script(f"""
        import os, sys
        {kind} answer(question):
            at = number(question)
            if at % 4 and "MY_TOKEN" in os.environ:
                {failure}
            return "ABCD"[at % 4]
        """)
    monkeypatch.setenv("MY_TOKEN", "correct-horse")
    ran = cli(*RUN, *RAG)
    assert (ran.code, ran.json["answered"], ran.json["undetermined"], logged("call")) == (3, 10, {"failed": 30}, 40)
    assert ran.err.count("Traceback") == (failure != "return 3")
    assert "function_client" not in ran.err and "correct-horse" not in ran.err + ran.out
    assert "hunter2" not in stored()
    assert (cli(*RUN, *RAG).code, logged("call")) == (3, 70)  # all 30, though they now fail in a row
    monkeypatch.delenv("MY_TOKEN")
    assert outcome(cli(*RUN, *RAG).json) == (1, 30)


def test_a_function_that_always_fails_is_stopped_early(cli):
    script("def answer(question):\n    return {}[number(question)]")
    ran = cli(*RUN, *RAG)
    assert (ran.code, logged("call")) == (3, 20)
    assert "failed on one question after another: it raised KeyError at line 14 of rag.py" in ran.err


def test_a_fallback_sentence_is_measured(cli):
    script("""
        def answer(question):
            at = number(question)
            return "ABCD"[at % 4] if at < 10 else "요청하신 문서 검색에 실패했습니다. 나중에 다시 시도해 주세요."
        """)
    ran = cli(*RUN, *RAG)
    assert (ran.code, outcome(ran.json), logged("call")) == (0, (0.25, 40), 40)


def test_given_prices_apply_to_estimated_tokens(cli):
    script()
    refused = cli(*RUN, *RAG, "--max-cost", 1)
    assert (refused.code, logged("import")) == (2, 0)
    assert "--price-in and --price-out (0 if it is free)" in refused.err
    free = cli(*RUN, *RAG, "--limit", 4, "--max-cost", 0, "--price-in", 0, "--price-out", 0).json
    assert (free["cost"]["total"], outcome(free)) == (0, (1, 4))
    prices = ("--price-in", 1000, "--price-out", 0)
    capped = cli(*RUN, *RAG, *prices, "--max-cost", 1)
    assert capped.code == 3 and 0.5 < capped.json["cost"]["amount"] <= 1
    whole = cli(*RUN, *RAG, *prices).json
    assert whole["cost"]["total"] == pytest.approx(whole["tokens"]["input"] / 1000)
    assert logged("call") == 40 and "A function reports no tokens" in str(whole["notes"])


def test_a_plain_function_stays_on_the_thread_that_ran_its_file(cli):
    script("""
        import sqlite3
        db = sqlite3.connect(":memory:")
        def answer(question):
            return db.execute("SELECT substr('ABCD', ? % 4 + 1, 1)", [number(question)]).fetchone()[0]
        """)
    assert outcome(cli(*RUN, *RAG).json) == (1, 40)


@pytest.mark.parametrize(("concurrency", "most"), [(None, 1), (3, 3)])
def test_concurrency_and_latency(concurrency, most):
    running, seen = [], []

    def slow(question):
        running.append(1)
        seen.append(len(running))
        time.sleep(0.03)
        running.pop()
        return "A"

    latency = evaluate(slow, concurrency=concurrency, limit=16)["latency"]
    assert max(seen) == most
    assert latency["p95"] >= latency["p50"] >= 0.025 and "first_token" not in latency


def test_samples_and_turns_are_asked_of_a_function(cli, fake):
    script("def answer(question):\n    log('call')\n    return f'메시지 {len(question.messages)}개'")
    assert cli(*RUN, *RAG, "--samples", 3, "--limit", 4).json["requests"]["sent"] == logged("call") == 12
    write("talk.jsonl", json.dumps({"turns": ["안녕하세요?", "그다음은요?"]}))
    fake.answer = lambda prompt: "점수: 7"
    judge = ("--judge", "gpt-4.1", "--judge-base-url", f"{fake.url}/v1")
    ran = cli("run", "--benchmark", "talk.jsonl", "--task", "open", *RAG, *judge, "--json")
    assert ran.code == 0, ran.err
    assert (ran.json["score"]["value"], logged("call")) == (7, 14)
    assert "메시지 3개" in fake.seen[-1].prompt + fake.seen[-2].prompt


def test_prints_and_a_call_that_hangs_spoil_neither_the_json_nor_the_exit(spawn):
    script("""
        import os, time
        print("loading")
        def answer(question):
            os.write(1, b"from a library")
            at = number(question)
            while at == 7:
                print("still here")
                time.sleep(0.005)
            return "ABCD"[at % 4]
        """)
    process = spawn(*RUN, *RAG, "--timeout", 0.3)
    out, err = process.communicate(timeout=100)
    assert (process.returncode, json.loads(out)["answered"]) == (3, 39)
    assert "loading" in err and "from a library" in err and "--timeout 0.3" in err


def test_an_interrupted_run_keeps_the_call_in_flight(spawn, cli):
    script(
        "import time\ndef answer(question):\n    at = number(question)\n    time.sleep(0.05)\n    return 'ABCD'[at % 4]"
    )
    process = spawn(*RUN, *RAG)
    while logged("call") < 3 and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=100)
    assert process.returncode == 130
    assert (cli(*RUN, *RAG).json["score"]["value"], logged("call")) == (1, 40)


def test_a_study_finds_its_functions_and_methods_repeats_it(cli, home):
    script(name="project/rag.py")
    write("project/checks.py", "def short(question, reply):\n    return True")
    write("project/study.toml", 'benchmark = "../exam.csv"\nmodel = "python:rag.py:answer"\nscorer = "checks.py:short"')
    first = cli("run", "project/study.toml", "--json").json
    write("elsewhere/again.toml", text := cli("methods", "--format", "toml").out)
    assert tomllib.loads(text)["models"] == [{"model": f"python:{home}/project/rag.py:answer"}]
    assert tomllib.loads(text)["scorer"] == f"{home}/project/checks.py:short"
    again = cli("run", "elsewhere/again.toml", "--json").json
    assert (again["run"], outcome(again)) == (first["run"], (1, 0))


def test_reading_a_store_or_an_export_runs_nothing(cli, spawn):
    script(RIGHT + "\ndef other(question):\n    return 'A'")
    a, b = (each["run"] for each in cli(*RUN, *RAG, "--model", "python:rag.py:other").json["runs"])
    write("a.jsonl", cli("export", a).out)
    Path("log.txt").unlink()
    commands = [
        ["score", a], ["show", a], ["runs"], ["table"], ["report"], ["compare", a, b], ["compare", "a.jsonl", b],
        ["methods"], ["methods", "--format", "toml"], ["export", a],
        ["cache", "merge", "cache/apieval.sqlite", "--cache", "other.sqlite"], ["score", a, "--cache", "other.sqlite"],
    ]  # fmt: skip
    functions.scripts.forget()
    assert [cli(*command).code for command in commands] == [0] * len(commands)
    assert not Path("log.txt").exists()


# Callables


LETTER = "A"


def by_global(question):
    return "".join(LETTER for _ in range(1))


def say(question, letter="A"):
    return letter


def factory(letter):
    return lambda question: letter


class System:
    def __init__(self, letter):
        self.settings, self.lock, self.calls = {"letter": letter}, threading.Lock(), 0

    def answer(self, question):
        self.calls += 1
        return self.settings["letter"]

    async def __call__(self, question):
        return self.answer(question)


@pytest.mark.parametrize(
    "make",
    [
        factory,
        System,
        lambda letter: System(letter).answer,
        lambda letter: partial(say, letter=letter),
        lambda letter: lambda question, system=System(letter): system(question),  # noqa: B008
    ],
)
def test_callables_share_replies_only_if_they_are_alike(make):
    first = make("A")
    assert outcome(evaluate(first)) == (0.25, 40)
    assert outcome(evaluate(make("모름"))) == (0, 40)
    assert outcome(evaluate(first)) == outcome(evaluate(make("A"))) == (0.25, 0)


def test_a_changed_global_asks_again(monkeypatch, cli):
    assert outcome(evaluate(by_global)) == (0.25, 40)
    monkeypatch.setitem(globals(), "LETTER", "모름")
    assert outcome(evaluate(by_global)) == (0, 40)
    written = cli("methods", "--format", "toml").out
    assert "Missing: the function <by_global " in written and tomllib.loads(written)["max_cost"] == 0


def test_a_callable_that_cannot_be_read_is_always_asked(capsys):
    with closing(sqlite3.connect(":memory:")) as db:
        model = partial(lambda question, db, password: "A", db=db, password="hunter2")
        assert outcome(evaluate(model)) == outcome(evaluate(model)) == (0.25, 40)
    assert "uses a sqlite3.Connection" in capsys.readouterr().err
    assert "hunter2" not in stored()


NOTEBOOK = """
import dataclasses, enum, functools, logging, re, sys
import httpx, numpy, openai, pydantic
import settings
from apieval import functions

class Mode(enum.Enum):
    FAST = 1

class Query(pydantic.BaseModel):
    k: int = {field}

@dataclasses.dataclass
class Rag:
    words: frozenset
    def __call__(self, question):
        import late
        return helper(self.words), settings.K, late.K, Query(), Mode.FAST, PATTERN, log, INDEX, client, http

@functools.cache
def helper(words):
    return {helper}

PATTERN, log, INDEX = re.compile("{pattern}"), logging.getLogger("rag"), numpy.arange({index})
client, http = openai.OpenAI(api_key="made-up", base_url="http://127.0.0.1:9/{path}"), httpx.Client()
with functions.given(Rag(frozenset("가나다라마바사"))) as name:
    print(name, functions.find(name, "--model").doubt)
"""


def test_a_callable_has_one_digest_in_every_process():
    def digest(k=1, late=1, **changes):
        write("settings.py", f"K = {k}")
        write("late.py", f"K = {late}")
        write(
            "notebook.py",
            NOTEBOOK.format(**dict.fromkeys(("field", "helper", "pattern", "index", "path"), 1) | changes),
        )
        return subprocess.check_output([sys.executable, "-B", "notebook.py"], text=True)

    first = digest()
    assert functions.is_given(first.strip()) and digest() == first
    others = [digest(**{name: 2}) for name in ("k", "late", "field", "helper", "pattern", "index", "path")]
    assert len({first, *others}) == 8


def test_a_scorer_may_be_a_callable_too():
    def is_letter(question, reply, letter="A"):
        return reply.text == letter

    for scorer, share in ((is_letter, 1), (partial(is_letter, letter="B"), 0)):
        figure = evaluate(say, scorer=scorer)["metrics"][-1]
        assert (figure["metric"], figure["value"]) == ("is_letter", share)
