import unicodedata
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apieval.errors import UsageError
from apieval.planning.prompting import Template, build_prompts
from apieval.planning.templates import FOLDER
from apieval.types import Item

ITEM = Item("s/0", "s", "하늘의 색은?", ("빨강", "파랑"), 1)
EXAMPLES = [Item(f"e/{at}", "s", f"{at} 더하기 1은?", ("0", str(at + 1)), 1, rationale="더한다.") for at in range(6)]
TEMPLATES = {name: Template(name, "ko") for name in ("zero-shot", "cot", "paper")}
OWN = "문제: {{ question }}\n{% for label, text in options %}\n({{ label }}) {{ text }}\n{% endfor %}\n답:\n"


def prompts(template, item=ITEM, pool=EXAMPLES, **options):
    template = TEMPLATES.get(template) or Template(str(template), "ko")
    return list(build_prompts(template, [item], {"s": pool}, **{"shots": 1} | options))


def test_examples_are_chat_turns_in_the_form_that_is_asked_for():
    (direct,), (cot,) = prompts("zero-shot"), prompts("cot")
    assert direct.messages[1:] == (
        ("user", "질문: 0 더하기 1은?\nA. 0\nB. 1\n정답:"),
        ("assistant", "B"),
        ("user", "질문: 하늘의 색은?\nA. 빨강\nB. 파랑\n정답:"),
    )
    assert cot.messages[2] == ("assistant", "더한다.\n정답: B")


def test_the_paper_layout_is_one_message_whose_examples_are_shared():
    (prompt,) = prompts("paper")
    assert (prompt.prefix, prompt.lead) == ((), "0 더하기 1은?\nA. 0\nB. 1\n정답： B\n\n")
    assert prompt.text == "하늘의 색은?\nA. 빨강\nB. 파랑\n정답："


def test_log_likelihood_uses_the_cloze_form():
    item = replace(ITEM, cloze="하늘은", endings=("빨갛다", "파랗다"))
    (prompt,) = prompts("paper", item, [replace(item, question="바다?", cloze="바다는")], cloze=True)
    assert prompt.messages == (("user", "바다는 파랗다\n\n하늘은"),)


def test_a_question_is_never_its_own_example():
    twin = replace(ITEM, id="dev/0", question="하늘의  색은 ?", choices=("파랑", "빨강"), gold=0)
    (prompt,) = prompts("zero-shot", pool=[twin, *EXAMPLES[:4]], shots=5)
    assert len(prompt.prefix) == 1 + 2 * 4
    assert not any("하늘" in message.text for message in prompt.prefix)


@given(st.sampled_from(list(TEMPLATES)), st.lists(st.text("{%}#가 <&", min_size=1), min_size=2, max_size=10))
def test_every_option_takes_every_place_as_written(name, texts):
    item = replace(ITEM, choices=tuple(texts))
    made = prompts(name, item, rotate=True, samples=2)
    assert sorted(prompt.order.index(1) for prompt in made if prompt.sample) == list(range(len(texts)))
    for prompt in made:
        lines = "".join(f"\n{label}. {texts[at]}" for label, at in zip(prompt.labels, prompt.order, strict=True))
        assert lines in prompt.messages[-1].text


def test_a_template_saved_on_windows_or_a_mac_gives_the_same_prompt(tmp_path):
    (tmp_path / "clean").write_text(OWN, encoding="utf-8")
    (tmp_path / "saved").write_text(
        unicodedata.normalize("NFD", OWN).replace("\n", " \n") + "\n\n", encoding="utf-8-sig", newline="\r\n"
    )
    assert prompts(tmp_path / "clean") == prompts(tmp_path / "saved")
    assert prompts(tmp_path / "clean")[0].text == "문제: 하늘의 색은?\n(A) 빨강\n(B) 파랑\n답:"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (b"{question}", "never shows the question"),
        (b"{{ question }}", "never shows the options"),
        (b"x\n{% for %}", "line 2"),
        (OWN.encode() + b"{{ answer }}", "'answer' is undefined"),
        (OWN.encode() + b"{{ question.__class__.__mro__ }}", "unsafe"),
        (OWN.encode() + b"{% block system %}x{% endblock %}", "block question"),
        (OWN.encode("cp949"), "Save it as UTF-8"),
        (b"{{ " + b"(" * 5000, "Template"),
        (b" " * 1_000_001, "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_template_is_explained(tmp_path, source, words):
    (tmp_path / "t").write_bytes(source)
    with pytest.raises(UsageError, match=words):
        prompts(tmp_path / "t")


OPTIONS = "{% for label, text in options %}{{ label }}. {{ text }}\n{% endfor %}"
LONG = Item(
    "s/1", "s", "다음 중 <보기>의\n설명으로 옳은 것은? (2점)", ("O", "Ice & 1"), 0, passage="물은 0도에서 언다."
)


def own(tmp_path, source, item=LONG, **options):
    (tmp_path / "t").write_text(source, encoding="utf-8")
    return prompts(tmp_path / "t", item, **{"shots": 0} | options)


@pytest.mark.parametrize(
    ("source", "part"),
    [
        ("{% if not passage %}{{ question }}{% endif %}{{ passage }}" + OPTIONS, "the question"),
        ("{{ passage }}{{ question | length }}" + OPTIONS, "the question"),
        ("{{ passage }}{{ question | truncate(15, leeway=0) }}" + OPTIONS, "the question"),
        ("{{ passage }}{{ question.split('\\n')[-1] }}" + OPTIONS, "the question"),
        ("{{ passage }}{% set question = '문제' %}{{ question }}" + OPTIONS, "the question"),
        ("{{ passage }}{% if not question.endswith(')') %}{{ question }}{% endif %}" + OPTIONS, "the question"),
        ("{{ question }}{% if passage %}지문 참고{% endif %}" + OPTIONS, "the passage"),
        ("{{ passage }}{{ question }}{% for label, _ in options %}{{ label }}{% endfor %}", "the options"),
        ("{{ passage }}{{ question }}{{ options[0][1] }}", "the options"),
        ("{{ passage }}{{ question }} OK? {{ options[1][1] }}", "the options"),
    ],
)
def test_a_template_that_loses_part_of_a_question_is_refused(tmp_path, source, part):
    with pytest.raises(UsageError, match=f"never shows {part} of s/1"):
        own(tmp_path, source)


def test_every_question_is_checked_and_so_is_every_example(tmp_path):
    (tmp_path / "t").write_text("{% if '하늘' in question %}{{ question }}{% endif %}" + OPTIONS, encoding="utf-8")
    template = Template(str(tmp_path / "t"), "ko")
    with pytest.raises(UsageError, match="the question of s/9"):
        list(build_prompts(template, [ITEM, replace(ITEM, id="s/9", question="바다?")], {"s": ()}, shots=0))
    with pytest.raises(UsageError, match="the question of e/0"):
        prompts(tmp_path / "t")


def test_examples_that_are_counted_must_be_shown(tmp_path):
    source = "{% for example in examples[:2] %}{{ example.question }}{% endfor %}" + OWN
    assert own(tmp_path, source, ITEM, shots=2)[0].lead.startswith("0 더하기 1은?1 더하기 1은?")
    with pytest.raises(UsageError, match=r"leaves out example 3 of 5.*--shots 2"):
        own(tmp_path, source, ITEM, shots=5)


@pytest.mark.parametrize(
    "honest",
    ["trim", "upper", "e", "tojson", "indent(4)", "wordwrap(3)", "replace('다음', '아래')", "replace('1', '하나')"],
)
def test_a_filter_that_keeps_the_text_passes(tmp_path, honest):
    source = "{{ passage|F }} {{ question|F }} {% for label, text in options %}{{ text|F }} {% endfor %}끝"
    (prompt,) = own(tmp_path, source.replace("F", honest))
    assert prompt.text.endswith(" 끝")


@pytest.mark.parametrize(
    ("setting", "cot"),
    [
        ("{% set cot = true %}", True),
        ("{% set cot = false %}", False),
        ("{% set cot = 'false' %}", False),
        ("{% set cot = true %}{% set cot = false %}", False),
        ("{% set think = false %}{% if think %}{% set cot = true %}{% endif %}", False),
        ("{% set think = true %}{% set cot = think %}", True),
        ("{% block system %}{% set cot = true %}{% endblock %}{% block question %}{% endblock %}", True),
        ("{# set cot = true #}", False),
    ],
)
def test_cot_is_the_value_that_the_template_sets(tmp_path, setting, cot):
    (tmp_path / "t").write_text(setting + OWN, encoding="utf-8")
    assert Template(str(tmp_path / "t"), "ko").cot is cot


@pytest.mark.parametrize(
    "chance",
    ["['가', '나'] | random", "[[1, 2]] | map('random') | join", "lipsum()", "question.strip", "labels | map('lower')"],
)
def test_a_template_that_differs_on_every_run_is_refused(tmp_path, chance):
    with pytest.raises(UsageError, match="every run"):
        own(tmp_path, "{{ " + chance + " }}" + OWN, ITEM)


def test_the_users_system_text_goes_first_and_is_not_a_template():
    text = "너는 {{ 교사 }}다. {% raw"
    (plain,), (told,), (paper,) = prompts("zero-shot"), prompts("zero-shot", system=text), prompts("paper", system=text)
    assert told.messages == (("system", f"{text}\n\n{plain.prefix[0].text}"), *plain.messages[1:])
    assert paper.prefix == (("system", text),)
    assert prompts("zero-shot", system=" ") == [plain]


def test_options_that_refer_to_each_other_are_listed_and_never_moved():
    item = replace(ITEM, choices=("빨강", "파랑", "①과 ② 모두"), labels=("①", "②", "③"), fixed=True)
    (prompt,) = prompts("zero-shot", item, rotate=True)
    assert "\n① 빨강\n② 파랑\n③ ①과 ② 모두\n" in prompt.text.replace(". ", " ")


BUILT_IN = sorted(path.relative_to(FOLDER) for path in FOLDER.rglob("*.jinja"))
TEXT = st.text("{0}가 \n%", max_size=4)


@pytest.mark.parametrize("path", BUILT_IN, ids=str)
@settings(max_examples=15)
@given(TEXT, TEXT, st.lists(TEXT, max_size=3), TEXT)
def test_a_built_in_template_is_filled_in_as_jinja_would_render_it(path, question, passage, choices, instruction):
    language, *folder = path.parts[:-1]
    template = Template(path.stem, language, *folder)
    source = (FOLDER / path).read_text(encoding="utf-8")
    item = Item("s/0", "s", f"문{question}", instruction=instruction, passage=passage * ("{{ passage }}" in source))
    item = replace(item, choices=tuple(choices) * ("in options %}" in source))
    filled = list(build_prompts(template, [item], {"s": ()}, shots=0, rotate=True))
    template.builtin = False
    assert filled == list(build_prompts(template, [item], {"s": ()}, shots=0, rotate=True))


def test_without_a_dev_split_examples_are_held_out_and_never_scored(cli, fake, home):
    rows = "".join(f"{at}번째 문제,가,나,A\n" for at in range(10))
    (home / "exam.csv").write_text(f"question,A,B,answer\n{rows}", encoding="utf-8")
    result = cli("run", *fake.options(), "--benchmark", "exam.csv", "--shots", 3, "--json").json
    examples = {message["content"] for message in fake.seen[0].body["messages"][1:-1:2]}
    assert (result["items"], len(examples)) == (7, 3)
    assert examples.isdisjoint(seen.prompt for seen in fake.seen)
    assert any("3 questions are used as examples" in note for note in result["notes"])
