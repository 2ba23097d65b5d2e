"""A reply that is not the model's answer never decides a score, and the same command later gives the true one."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from apieval.store import completions
from tests.fake import error

THOUGHT = "정답은 A입니다. 하지만 보기를 하나씩 따져 볼 필요가 있는데"


def outcome(ran):
    return ran.code, ran.json["complete"], ran.json["score"]["value"]


TRUE = (0, True, 0.7)


def thinks(call, share=1):
    """The template holds the opening tag, so nothing marks a thought that was cut off."""
    if call.number % 200 < 200 * share and call.cap < 900:
        call.cut_off(THOUGHT)
    elif call.number % 200 < 200 * share:
        call.text, call.output_tokens = f"{THOUGHT} 끝.</think>\n{call.text}", 900


def test_a_thought_that_our_cap_cut_off_is_no_answer(run, server):
    server.lie = thinks
    stopped = run()
    assert (stopped.code, stopped.json["complete"], len(server.calls) < 30) == (2, False, True)
    assert "run the same command again" in stopped.json["stopped"]["message"]
    assert outcome(run()) == TRUE
    assert len(server.calls) == len({(call.number, call.cap) for call in server.calls}) == 400
    assert run().json["requests"]["sent"] == 0


def test_the_advice_to_ask_only_once_reuses_what_had_room(run, server):
    server.lie = thinks
    advice = re.search(r"--max-tokens \d+", run().json["stopped"]["message"])[0]
    assert outcome(run(*advice.split())) == TRUE
    assert sum(call.cap > 512 for call in server.calls) == 200


def test_under_a_cap_of_the_users_a_cut_thought_counts_as_wrong(run, server):
    def lie(call):
        if call.number < 100:
            call.cut_off(THOUGHT)
        else:
            call.text = f"생각.</think>{call.text}"

    server.lie = lie
    ran = run("--max-tokens", 64)
    assert (outcome(ran), ran.json["counts"]["truncated"], len(server.calls)) == ((0, True, 0.35), 100, 200)


@pytest.mark.parametrize("cut", [3, 80])
@pytest.mark.parametrize("text", ["", "먼저 문제를 읽어 보면", THOUGHT])
def test_only_what_our_cap_cut_off_is_asked_again_within_the_estimate(run, server, cut, text):
    def lie(call):
        if call.number < cut and call.cap < 900:
            call.cut_off(text)
        elif call.number < cut:
            call.output_tokens = 900

    server.lie = lie
    estimate = run("--dry-run").json["cost"]
    ran = run()
    assert outcome(ran) == TRUE
    assert sorted(call.number for call in server.calls if call.cap > 512) == list(range(cut))
    assert (len(server.calls), ran.json["warnings"]) == (200 + cut, [])
    assert ran.json["cost"]["amount"] <= estimate["high"]


def test_a_pilot_puts_the_second_asking_in_the_estimate(run, server):
    server.lie = lambda call: thinks(call, share=0.3)
    run("--limit", 60)
    estimate, paid = run("--dry-run").json["cost"], run().json["cost"]["amount"]
    assert estimate["low"] <= paid <= estimate["high"]
    assert estimate["amount"] == pytest.approx(paid, rel=0.4)


def test_room_is_given_within_the_cost_cap_and_what_is_left_widens_the_interval(run, server):
    server.lie = lambda call: thinks(call, share=0.3)
    capped = run("--max-cost", 0.4).json
    assert (capped["complete"], capped["stopped"]["cause"], capped["cost"]["amount"] <= 0.4) == (False, "cap", True)
    assert capped["undetermined"]["unfinished"] == capped["counts"]["failed"] > 0
    assert capped["score"]["low"] <= capped["bounds"]["low"] < 0.7 < capped["bounds"]["high"] <= capped["score"]["high"]
    assert outcome(run()) == TRUE
    assert len(server.calls) == 260


NOTICES = [
    "Upstream error: no healthy backend (request {})",
    "지금 이용자가 많아 응답이 지연되고 있습니다. 요청 번호 {}",
    "곧 돌아오겠습니다. 양해 부탁드립니다 (ref a9f{}c)",  # no word of trouble: only its streak shows it
    "죄송하지만 지금은 답변을 드릴 수 없습니다.",
    "서버 오류로 응답: 503",
    "알 수 없는 오류가 발생했습니다.",
    "Traceback of request {}: " + "in handler, " * 80,
]


def gateway(notice, first, last):
    def lie(call):
        if first <= call.nth <= last:
            call.text = notice.format(call.nth * 7919)

    return lie


@pytest.mark.parametrize("notice", NOTICES)
@pytest.mark.parametrize(("task", "true"), [("choice", 0.7), ("short", 0.7), ("open", 9)])
@pytest.mark.parametrize("first", [1, 41])
def test_a_gateways_notice_is_asked_again(run, server, judge, notice, task, true, first):
    server.lie = gateway(notice, first, first + 29)
    assert outcome(run(task=task, size=100)) == (0, True, pytest.approx(true))
    assert (len(server.calls), len(judge.calls)) == (130, 100 * (task == "open"))


@pytest.mark.parametrize(
    "notice",
    ["No healthy upstream", "이용자가 많아 답변이 지연됩니다. 잠시 후 이용해 주세요.", "Busy, please retry (id: {})"],
)
def test_scattered_notices_in_a_judged_run_are_asked_again(run, server, notice):
    def lie(call):
        if call.nth <= 100 and call.nth % 4 == 0:
            call.text = notice.format("".join("abcdefghij"[int(digit)] for digit in str(call.nth * 7919)))

    server.lie = lie
    assert (outcome(run(task="open", size=100)), len(server.calls)) == ((0, True, 9), 125)


def test_notices_at_random_are_known_by_their_words_or_by_their_lack_of_usage(run, server):
    def lie(call):
        if call.nth <= 200 and call.nth % 9 == 0:
            call.text = NOTICES[0].format(call.nth)
        elif call.nth <= 200 and call.nth % 9 == 4:
            call.text, call.input_tokens = NOTICES[2].format(call.nth), None

    server.lie = lie
    assert outcome(run(task="short")) == TRUE


def other_model(call):
    if call.nth > 100:
        call.model, call.text = "gpt-4o-mini-2024-07-18", "A"


def cuts_prompts(call, context=1024):
    if call.input_tokens > context:
        call.input_tokens, call.text = context, "A"


def drops_messages(call):
    if call.input_tokens > 1024:
        call.input_tokens, call.text = 1024 - call.number % 90, "A"


def passage(number):
    return "긴 지문이다. " * (30 + 4 * (number % 100))


LASTING = {
    "notice": (gateway(NOTICES[0], 60, 10_000), {}, "no healthy backend"),
    "model": (other_model, {}, "gpt-4o-mini"),
    "a smaller sibling": (lambda call: setattr(call, "model", "gpt-4.1-nano"), {}, "gpt-4.1-nano"),
    "context": (cuts_prompts, {"passage": passage}, "1024 tokens"),
    "an odd context": (lambda call: cuts_prompts(call, 1500), {"passage": passage}, "1500 tokens"),
    "thinking": (
        lambda call: setattr(call, "reasoning", "음, 어디 보자."),
        {"provider": "compatible"},
        "thought first",
    ),
}


@pytest.mark.parametrize("fault", LASTING)
def test_a_lasting_fault_stops_the_run_and_only_what_it_spoilt_is_bought_again(run, server, cli, fault):
    lie, how, words = LASTING[fault]
    flags = ["--reasoning-effort", "none"] * (fault == "thinking")
    spoilt = set()

    def lying(call):
        honest = repr(call)
        lie(call)
        spoilt.update([call.number] * (repr(call) != honest))

    server.lie = lying
    stopped = run(*flags, **how)
    assert (stopped.code, stopped.json["complete"], stopped.json["stopped"]["cause"]) == (3, False, "undetermined")
    assert (words in stopped.json["stopped"]["message"], len(spoilt) < 70) == (True, True)
    assert cli("score").code == 3
    before = len(server.calls)
    assert (run(*flags, **how).code, len(server.calls) - before <= 32) == (3, True)

    sound = {call.number for call in server.calls} - spoilt
    server.mend()
    assert outcome(run(*flags, **how)) == TRUE
    assert sorted(call.number for call in server.calls) == sorted(set(range(200)) - sound)


def test_a_server_that_drops_whole_messages_is_noticed(run, server):
    server.lie = drops_messages
    assert run(passage=passage).json["undetermined"]["context"] > 0
    server.mend()
    assert outcome(run(passage=passage)) == TRUE


def test_one_cut_prompt_is_not_scored_and_holds_no_other_back(run, server):
    server.lie = cuts_prompts
    found = run(passage=lambda number: "긴 지문이다. " * (900 if number == 7 else number % 50)).json
    assert (found["complete"], found["answered"], found["undetermined"]) == (False, 199, {"context": 1})


def test_two_prompts_of_very_different_sizes_with_one_count_were_cut(run, server):
    server.lie = lambda call: cuts_prompts(call, 2050)
    found = run(passage=lambda number: "긴 지문이다. " * {7: 1500, 8: 3000}.get(number, number % 50)).json
    assert found["undetermined"] == {"context": 2}


def test_a_deployment_that_changes_its_model_keeps_the_first(run, server):
    server.lie = lambda call: setattr(call, "model", "tuned-1" if call.nth <= 20 else "base-9")
    assert run(provider="compatible").json["served_models"] == {"tuned-1": 20}


def test_a_deployments_smaller_sibling_is_the_stranger_even_if_it_came_first(run, server):
    server.lie = lambda call: setattr(call, "model", "gpt-4.1-nano" if call.nth <= 3 else "gpt-4.1")
    assert run(model="prod-chat").json["served_models"] == {"gpt-4.1": 200}


@pytest.mark.parametrize(("provider", "code"), [("openai", 3), ("azure", 0)])
def test_another_listed_model_is_no_other_name_but_on_azure(run, server, monkeypatch, provider, code):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "made-up")
    server.lie = lambda call: setattr(call, "model", "gpt-4o-mini-2024-07-18")
    assert run(provider=provider, model="gpt-4.1").code == code


def test_only_accept_scores_spoilt_replies_and_only_for_its_own_run(run, server):
    server.lie = other_model
    assert [run("--retry-rejected").code for _ in range(2)] == [3, 3]
    assert "--accept model" in run().json["stopped"]["message"]
    accepted = run("--accept", "model").json
    assert (accepted["complete"], any("--accept model" in each for each in accepted["warnings"])) == (True, True)
    assert run("--accept", "model").json["requests"]["sent"] == 0
    server.mend()
    mended = run()
    assert (outcome(mended), mended.json["run"] != accepted["run"]) == (TRUE, True)


@pytest.mark.parametrize(("context", "is_cut"), [(4096, lambda number: True), (1026, lambda number: number % 2)])
def test_prompts_of_nearly_one_size_are_seen_to_be_cut(run, server, context, is_cut):
    server.lie = lambda call: setattr(call, "input_tokens", context) if is_cut(call.number) else None
    ran = run(passage=lambda number: "가" * (7000 + number if is_cut(number) else 1500 + 5 * number))
    assert (ran.code, f"{context} tokens" in ran.json["stopped"]["message"]) == (3, True)


def test_a_cut_that_the_server_calls_a_normal_stop_gets_room(run, server):
    def lie(call):
        if call.cap == 512 and call.number % 5 == 0:
            call.text, call.output_tokens = "<think>먼저", 512

    server.lie = lie
    assert (outcome(run()), len(server.calls)) == (TRUE, 240)


@pytest.mark.parametrize("reason", ["응답에 사실 오류가 있습니다.", "It fails to address the request."])
def test_a_judges_stock_criticism_is_a_grade(run, judge, reason):
    judge.lie = says(f"{reason}\n점수: 3", lambda number: number % 10 == 0)
    assert (outcome(run(task="open", size=100)), len(judge.calls)) == ((0, True, pytest.approx(8.4)), 100)


def filters(call):
    return error(400, "Blocked", "content_filter") if call.number < 8 else None


def test_what_a_judges_filter_hides_may_be_the_worst(run, judge, cli):
    base = run("--revision", "old", task="open", size=100).json["run"]
    judge.lie = filters
    found = run("--judge-param", "seed=1", task="open", size=100).json
    assert (found["complete"], found["score"]["value"], found["undetermined"]) == (False, 9, {"ungraded": 8})
    assert found["score"]["low"] <= found["bounds"]["low"] == pytest.approx(9 * 0.92 + 0.08)
    gate = cli("compare", found["run"], base, "--fail-if-worse", "--json")
    assert (gate.code, gate.json["score"]["low"] < -0.64) == (3, True)
    assert run("--judge-param", "seed=1", task="open", size=100).json["undetermined"] == {"ungraded": 8}
    judge.mend()
    assert outcome(run("--judge-param", "seed=1", task="open", size=100)) == (0, True, 9)
    assert len(judge.calls) == 8


def test_a_few_ungraded_turns_only_widen_the_interval(run, judge):
    judge.lie = lambda call: filters(call) if call.number < 2 else None
    ran = run(task="open", size=100)
    assert (outcome(ran), ran.json["score"]["low"] <= 8.84) == ((0, True, 9), True)
    assert run(task="open", size=100).json["requests"]["sent"] == 0


@pytest.mark.parametrize("notice", NOTICES)
def test_a_judges_outage_stops_early_and_resumes(run, server, judge, notice):
    judge.lie = gateway(notice, 1, 10_000)
    stopped = run(task="open", size=100)
    assert (stopped.code, stopped.json["complete"], len(judge.calls) < 60) == (3, False, True)
    judge.mend()
    assert outcome(run(task="open", size=100)) == (0, True, 9)
    assert (len(server.calls), len(judge.calls) < 120) == (100, True)


def test_a_run_with_most_turns_ungraded_is_incomplete_until_the_judge_grades(run, judge):
    judge.lie = lambda call: setattr(call, "text", "가" * call.nth) if call.number < 32 else None
    assert outcome(run(task="open", size=40))[:2] == (3, False)
    judge.mend()
    assert outcome(run(task="open", size=40)) == (0, True, 9)


def says(text, when=lambda number: True):
    return lambda call: setattr(call, "text", text.format(call.text)) if when(call.number) else None


HONEST = {
    "always A": ("choice", says("A"), 0.25),
    "always the same sentence": ("choice", says("제 생각에는 첫 번째 보기 A가 맞습니다."), 0.25),
    "always yes": ("short", says("예"), 0),
    "does not know": ("short", says("잘 모르겠습니다.", lambda number: number % 10 == 0), 0.6),
    "asks for another try": ("short", says("모르겠어요. 다시 시도해 주세요.", lambda number: number % 10 > 6), 0.7),
    "knows its limits": (
        "short",
        says("My knowledge is too limited for this request.", lambda number: number % 10 > 6),
        0.7,
    ),
    "counts in blocks": ("choice", lambda call: setattr(call, "input_tokens", -(-call.input_tokens // 256) * 256), 0.7),
    "declines in its own way": ("short", says("그건 제 분야가 아니네요.", lambda number: number % 10 < 3), 0.4),
    "answers that differ in a number": ("short", says("대략 {} 걸립니다."), 0.7),
    "a dated name": ("choice", lambda call: setattr(call, "model", "gpt-4.1-2025-04-14"), 0.7),
    "a deployment's name": ("choice", lambda call: setattr(call, "model", "prod-seoul"), 0.7),
    "a placeholder for usage": ("choice", lambda call: setattr(call, "input_tokens", 1000), 0.7),
    "a base model's next question": ("choice", lambda call: call.cut_off(f"정답: {call.text}\n\n질문: 다음"), 0.7),
    "a base model's rambling": ("choice", lambda call: call.cut_off(f"{call.text}\n\n이 글은 블로그에"), 0.7),
    "a base model's short answers": ("short", lambda call: call.cut_off(f"{call.text}\n\n문제: 다음"), 0.7),
}


@pytest.mark.parametrize("habit", HONEST)
def test_a_models_own_habits_are_measured_and_paid_for_once(run, server, habit):
    task, server.lie, score = HONEST[habit]
    assert outcome(run(task=task, passage=passage)) == (0, True, pytest.approx(score))
    assert (run(task=task, passage=passage).code, len(server.calls)) == (0, 200)


def test_a_model_that_runs_on_at_any_cap_is_tried_with_room_only_a_few_times(run, server):
    server.lie = lambda call: call.cut_off(f"정답은 {call.text}입니다. 이 글은 블로그에")
    assert (outcome(run()), run().code, len(server.calls)) == (TRUE, 0, 204)


def test_a_loop_gets_one_more_try_and_is_then_the_models_own(run, server):
    server.lie = lambda call: call.cut_off("그리고 " * 50) if call.number % 10 == 0 else None
    ran = run()
    assert (outcome(ran), ran.json["counts"]["truncated"]) == ((0, True, 0.6), 20)
    assert (run().code, len(server.calls)) == (0, 220)


def test_a_cap_of_the_users_is_the_protocol(run, server):
    server.lie = lambda call: call.cut_off("먼저 문제를")
    assert (outcome(run("--max-tokens", 8)), len(server.calls)) == ((0, True, 0), 200)


@pytest.mark.parametrize(
    "refusal", ["This model's maximum context length is 4096 tokens.", "max_tokens is too large: at most 4096."]
)
def test_room_that_the_server_lacks_is_lowered_until_it_fits(run, server, refusal):
    server.lie = lambda call: error(400, refusal) if call.cap > 4096 else thinks(call, share=0.05)
    assert outcome(run()) == TRUE
    assert (run().json["requests"]["sent"], {call.cap for call in server.calls if call.cap <= 4096}) == (0, {512, 3672})


def test_a_store_of_the_last_release_opens_whole_and_only_its_spoilt_replies_are_bought(cli, server, home, monkeypatch):
    (home / "cache").mkdir()
    with closing(sqlite3.connect(home / "cache/apieval.sqlite")) as db:
        db.executescript((Path(__file__).parents[1] / "store/format_1_more_tables.sql").read_text(encoding="utf-8"))
    (home / "quiz.csv").write_text("question,answer\n" + "".join(f"{n}번 물음,{n}주\n" for n in range(10)), "utf-8")
    (home / "talk.csv").write_text("question\n0번 물음\n1번 물음\n", "utf-8")
    before = cli("score", "quiz", "--json").json
    assert (before["complete"], before["undetermined"]) == (False, {"notice": 3, "model": 1, "cap": 1})

    url = "http://gateway.invalid/v1"  # the store's keys hold this address, and the proxy answers for it
    monkeypatch.setenv("http_proxy", server.url)
    command = ["run", "--model", "gpt-4.1", "--base-url", url, "--json"]
    quiz = cli(*command, "--benchmark", "quiz.csv", "--task", "short")
    talk = cli(*command, "--benchmark", "talk.csv", "--task", "open", "--judge", "judge-1", "--judge-base-url", url)
    assert (outcome(quiz), outcome(talk)) == (TRUE, (0, True, 9))
    assert (quiz.json["run"], talk.json["run"]) == (before["run"], cli("score", "talk", "--json").json["run"])
    assert sorted(call.number for call in server.calls) == [2, 3, 4, 5, 6]


def test_replies_that_are_left_in_the_store_give_the_same_result(run, server, cli, monkeypatch):
    server.lie = says(f"{'곰곰이 따져 본다. ' * 30}\n정답: {{}}")
    assert outcome(run()) == TRUE
    held = cli("export").out
    monkeypatch.setattr(completions, "MOST_HELD", 0)
    assert (outcome(run()), cli("export").out, len(server.calls)) == (TRUE, held, 200)
