"""Other programs' files, our own exports, and an imported run among live ones."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from apieval.importing import inspect_logs, sources
from apieval.importing.inspect_logs import zipfile
from tests.conftest import oracle
from tests.importing import made
from tests.importing.made import anthropic_result, harness_row, inspect_sample, key, openai_result, prompt

TIME, LATER = "2026-03-01T09-00-00.000001", "2026-03-02T09-00-00.000001"
LAW = f"out/samples_kmmlu_direct_law_{TIME}.jsonl"


def test_a_harness_folder_is_one_run_with_its_prompts(cli, load, save, items):
    example = prompt(items[0])
    law = [harness_row(item, asked=made.chat(example, "A", prompt(item))) for item in items[30:]]
    save(LAW, law)
    save(f"out/samples_kmmlu_direct_biology_{LATER}.jsonl", [harness_row(item) for item in items[10:30]])
    settings = {"results": {}, "configs": {}, "model_name": "org/m", "config": {"model_args": "api_key=sk-hidden"}}
    results = save(f"out/results_{TIME}.json", [settings])
    result = load("out").json
    assert (result["counts"]["correct"], result["served_models"]) == (50, {"org/m": 30})
    (shown,) = cli("show", "--item", "Law/0", "--json").json["questions"]
    assert [message["text"] for message in shown["prompt"]] == [example, "A", prompt(items[30])]
    assert load(results).json["answered"] == 30
    assert b"sk-hidden" not in b"".join(path.read_bytes() for path in Path("cache").iterdir())


def test_two_evaluations_of_the_same_questions_are_two_runs(load, save, items):
    save(LAW, [harness_row(items[30], "B")])
    save(LAW.replace(TIME, LATER), [harness_row(items[30])])
    runs = load("out", "--name", "x").json["runs"]
    assert [(run["name"], run["score"]["value"]) for run in runs] == [("x:1", 0), ("x:2", 1)]


def test_examples_in_the_prompt_are_not_taken_for_the_question(load, save, items):
    asked = f"{prompt(items[31])} B\n\n{prompt(items[30], '1234')}"
    result = load(save(LAW, [harness_row(items[30], "1", asked=asked)])).json
    assert (result["counts"]["correct"], result["labels"][0]["label"]) == (1, "1")
    changed = replace(items[35], choices=("하나", "둘", "셋", "넷"))
    asked = f"{prompt(items[31])} B\n\n{prompt(changed)}"
    assert "Law/5, but not its options" in load(save(LAW, [harness_row(items[35], asked=asked)])).err


def test_several_filters_give_one_reply_and_repeats_give_samples(load, save, items):
    strict = {"filter": "strict", "filtered_resps": ["[invalid]"], "exact_match": 0}
    rows = [
        harness_row(item, *[key(item)] * 3, **more) for more in (strict, {"filter": "loose"}) for item in items[30:34]
    ]
    result = load(save(LAW, rows)).json
    assert (result["answered"], result["votes"]["samples"]) == (4, 3)
    assert [(kind["source_read"], kind["count"]) for kind in result["imported"]["verdicts"]["kinds"]] == [
        ("no answer", 4)
    ]
    assert "The source's verdicts are those of its first filter, strict." in result["notes"]


def test_an_early_harness_wrote_one_array(load, items):
    row = harness_row(items[0]) | {"arguments": [[prompt(items[0]), {"until": ["."]}]]}
    del row["metrics"], row["filter"]
    Path("model_kmmlu_direct_accounting.jsonl").write_text(json.dumps([row], indent=2))
    assert load("model_kmmlu_direct_accounting.jsonl").json["imported"]["verdicts"]["source"] == 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            {"arguments": {"gen_args_0": {"arg_0": "답:", "arg_1": " A"}}, "resps": [[["-1.5", "False"]]]},
            "log-likelihoods",
        ),
        ({"target": "D"}, "its correct answer is 'D', but that of Law/0"),
        ({"arguments": [["없는 문제는?", {}]]}, "has no question '없는 문제는?'"),
        ({"arguments": None}, "line 1 is not in the format"),
        ({"resps": [[{"a": 1}]]}, "line 1 is not in the format"),
    ],
)
def test_harness_rows_that_cannot_be_used(load, save, items, change, words):
    ran = load(save(LAW, [harness_row(items[30]) | change]))
    assert (ran.code, words in ran.err) == (2, True)


def test_a_harness_prompt_with_shuffled_options_is_refused(load, save, items):
    row = harness_row(items[30], asked=prompt(items[30], order=(0, 2, 1, 3)))
    assert "in another order, A C B D" in load(save(LAW, [row])).err


def archive(samples, method=zipfile.ZIP_ZSTANDARD, header="header.json"):
    with zipfile.ZipFile("log.eval", "w", method) as file:
        file.writestr(header, json.dumps(made.INSPECT_HEADER))
        for sample in samples:
            file.writestr(f"samples/{sample['id']}_epoch_{sample['epoch']}.json", json.dumps(sample))
    return "log.eval"


@pytest.mark.parametrize("form", ["zstandard", "deflate", "stopped", "json"])
def test_inspect_logs_with_epochs_and_shuffled_options(load, save, items, form):
    orders = [(0, 1, 2, 3), (3, 0, 1, 2), (1, 0, 3, 2)]
    samples = [inspect_sample(item, epoch=at + 1, order=order) for item in items[:6] for at, order in enumerate(orders)]
    path = {
        "zstandard": lambda: archive(samples),
        "deflate": lambda: archive(samples, zipfile.ZIP_DEFLATED),
        "stopped": lambda: archive(samples, header="_journal/start.json"),
        "json": lambda: save("log.json", [made.INSPECT_HEADER | {"samples": samples}]),
    }[form]()
    result = load(path).json
    assert (result["counts"]["correct"], result["votes"]["samples"], result["votes"]["unanimous"]) == (6, 3, 1)
    assert (result["samples"]["avg"]["value"], result["tokens"]) == (1, {"input": 540, "output": 72})


def test_the_vote_is_over_all_epochs_though_each_has_its_own_shuffle(load, items):
    samples = [
        inspect_sample(items[0], "ANSWER: B"),
        inspect_sample(items[0], epoch=2, order=(3, 0, 1, 2)),
        inspect_sample(items[0], epoch=3, order=(2, 3, 0, 1)),
    ]
    assert load(archive(samples)).json["counts"]["correct"] == 1


def test_inspect_errors_attachments_and_cut_off_replies(load, items):
    samples = [inspect_sample(item) for item in items[:3]]
    samples[0] |= {"error": {"message": "Incorrect key sk-hidden"}, "output": {"choices": []}, "scores": {}}
    samples[1]["attachments"] = {"f00": samples[1]["messages"][0]["content"]}
    samples[1]["messages"][0]["content"] = [{"type": "text", "text": "attachment://f00"}]
    thinking = [{"type": "reasoning", "reasoning": "우선"}]
    samples[2]["output"]["choices"] = [{"message": {"content": thinking}, "stop_reason": "max_tokens"}]
    ran = load(archive(samples))
    assert (ran.code, *(ran.json["counts"][name] for name in ("failed", "correct", "truncated"))) == (3, 1, 1, 1)


def test_limits_and_damage(load, save, items, monkeypatch):
    path = Path(archive([inspect_sample(items[0], metadata="가" * 10_000)]))
    monkeypatch.setattr(inspect_logs, "MAX_MEMBER", 10_000)
    assert "over a limit when unpacked" in load(path).err
    path.write_bytes(path.read_bytes()[:-30])
    assert "not a readable Inspect log" in load(path).err
    assert "does not compress in this way" in load(archive([], zipfile.ZIP_BZIP2)).err
    assert "There are no replies" in load(archive([])).err
    Path("deep.json").write_text("[" * 100_000)
    assert "nested too deeply" in load("deep.json").err
    Path("replies.pkl").write_bytes(b"\x80\x04N.")
    assert "Cannot tell the format" in load("replies.pkl").err
    assert "There is no file" in load("absent.csv").err
    monkeypatch.setattr(sources, "MAX_BYTES", 100)
    assert "over the limit" in load(save(LAW, [harness_row(items[30])])).err


@pytest.mark.parametrize("result", [openai_result, anthropic_result])
@pytest.mark.parametrize("first", [0, 1])
def test_batch_results_are_matched_by_number_in_any_order(load, save, items, result, first):
    path = save("out.jsonl", [result(f"request-{at + first}", key(item)) for at, item in enumerate(items[30:])][::-1])
    assert "Give one --subject" in load(path).err
    summary = load(path, "--subject", "Law").json
    assert (summary["counts"]["correct"], summary["imported"]["matched"]) == (30, {"id": 30})


@pytest.mark.parametrize(("result", "field"), [(openai_result, "body"), (anthropic_result, "params")])
def test_batch_results_with_opaque_ids_need_their_requests(load, save, items, result, field):
    ids = [f"{at * 2654435761 % 4096:x}z{at}" for at in range(len(items))]
    pairs = list(zip(ids, items, strict=True))
    output = save("out.jsonl", [result(id, key(item)) for id, item in pairs[::-1]])
    assert "file of requests" in load(output, "--subject", "Law").err
    requests = [
        {"custom_id": id, field: {"messages": [{"role": "user", "content": prompt(item)}]}} for id, item in pairs
    ]
    assert load(output, save("in.jsonl", requests)).json["counts"]["correct"] == 60
    assert "no request has this id" in load(output, save("in.jsonl", requests[1:])).err
    assert "There are no replies" in load("in.jsonl").err


def test_batch_errors_are_failures_until_a_retry_is_given(load, save, items):
    output = save("out.jsonl", [openai_result(item.id, key(item)) for item in items[3:10]])
    errors = [
        {"custom_id": "Accounting/0", "response": None, "error": {"code": "batch_expired", "message": "늦음"}},
        {"custom_id": "Accounting/1", "response": {"status_code": 500, "body": {"error": {"type": "server_error"}}}},
        {"custom_id": "Accounting/2", "result": {"type": "errored", "error": {"error": {"type": "overloaded_error"}}}},
    ]
    ran = load(output, save("errors.jsonl", errors))
    assert (ran.code, ran.json["counts"]["failed"], ran.json["counts"]["correct"]) == (3, 3, 7)
    retry = save("retry.jsonl", [openai_result(item.id, key(item)) for item in items[:3]])
    assert load(output, retry, "errors.jsonl").json["counts"]["correct"] == 10


@pytest.fixture
def live(cli, fake, kmmlu):
    def run(*arguments):
        where = ["--provider", "openai", "--base-url", fake.url + "/v1", "--price-in", "1", "--price-out", "1"]
        return cli("run", "--model", "m", *where, *kmmlu[:2], "--json", *arguments).json

    return run


@pytest.mark.parametrize("form", [["--format", "csv"], ["--format", "jsonl"], ["--json"]])
@pytest.mark.parametrize("options", [[], ["--rotate"], ["--samples", "2"]])
def test_our_exports_import_to_the_same_result(cli, fake, live, load, form, options):
    fake.answer = lambda asked: "- 정답: B" if "3번" in asked else "글쎄요" if "5번" in asked else oracle(asked)
    first = live("--limit", "12", *options)
    path = Path("export.csv" if "csv" in form else "export.json")
    path.write_text(cli("export", *form).out, encoding="utf-8", newline="")
    again = load(path).json
    names = ("score", "counts", "subjects", "rotation", "votes", "tokens", "rules")
    assert {name: again[name] for name in names} == {name: first[name] for name in names}
    assert again["imported"]["verdicts"]["disagreements"] == 0


def test_an_imported_run_answers_no_request_and_is_on_no_bill(cli, fake, live, load, save, items):
    fake.answer = oracle
    before = live("--dry-run")
    imported = load(save("out.jsonl", [openai_result(item.id, "A") for item in items])).json
    assert (imported["provider"], imported["cost"]["total"], imported["tokens"]["input"]) == ("imported", 0, 540_000)
    assert live("--dry-run") == before
    ran = live()
    assert ran["requests"]["sent"] == 60
    assert cli("table", "--json").json["cost"]["total"] == ran["cost"]["total"]
    assert cli("compare", ran["run"], imported["run"]).code == 0
    assert "| imported |" in cli("table", "--format", "markdown").out
    assert cli("report").code == 0
    assert "no imported marking" in cli("show", "--disagreements").err


def test_benchmarks_that_an_import_cannot_score(cli, save):
    path = save("r.csv", [{"reply": "A"}])
    assert "is a suite" in cli("import", path, "--benchmark", "korean", "--model", "m").err
    assert "running the model's code" in cli("import", path, "--benchmark", "jhumaneval", "--model", "m").err


def test_a_batchs_errors_show_where_its_numbers_start(load, save, items):
    output = save("out.jsonl", [openai_result(f"task_{at}", key(items[at])) for at in range(1, 10)])
    assert "from 0 or from 1" in load(output, "--subject", "Accounting").err
    errors = save("errors.jsonl", [{"custom_id": "task_0", "error": {"code": "batch_expired"}}])
    counts = load(output, errors, "--subject", "Accounting").json["counts"]
    assert (counts["correct"], counts["failed"]) == (9, 1)
