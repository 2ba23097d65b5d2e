"""The replies here are model-written, in the styles of chat, reasoning and completion models."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apieval.grading.text.answers import extract
from apieval.types import Item, Reply


def item(question="", reference="x", subject="task", **more):
    return Item("task/0", subject, question, reference=reference, **more)


TASKS = {
    "nli": (item(labels=("entailment", "contradiction", "neutral")), "exact_match"),
    "two": (item(labels=("entailment", "non-entailment")), "exact_match"),
    "jsem": (item(labels=("yes", "no", "unknown", "undef")), "exact_match"),
    "moral": (item(labels=("0", "1")), "exact_match"),
    "sum": (item(reference="12"), "exact_match"),
    "sts": (item(reference="3.0"), "pearson"),
    "qa": (item("質問：日本の首都はどこ？"), "char_f1"),
    "reading": (item("私は猫です。", subject="wiki_reading"), "char_f1"),
    "set": (item(), "set_f1"),
    "summary": (item(), "rouge2"),
    "code": (item(tests="assert add(1, 2) == 3"), "code_exec"),
}
ADD = "def add(a, b):\n    c = a + b\n\n    return c"


def read(kind, text, cot=False, stop="end"):
    asked, metric = TASKS[kind]
    found = extract(Reply(text, stop), asked, cot=cot, metric=metric)
    return found and found.text


@pytest.mark.parametrize(
    ("kind", "text", "answer"),
    [
        ("nli", " neutral\n", "neutral"),
        ("nli", "**Entailment**", "entailment"),
        ("nli", "ｎｅｕｔｒａｌ。", "neutral"),
        ("nli", "`neutral`", "neutral"),
        ("nli", "```\nneutral\n```", "neutral"),
        ("nli", '{"answer": "neutral"}', "neutral"),
        ("nli", "contradiction（矛盾）\n\n理由：entailment なら両立するはずです。", "contradiction"),
        ("nli", "neutral\n理由：entailment とする根拠がありません。", "neutral"),
        ("nli", "entailment ではなく、contradiction です。", "contradiction"),
        ("nli", "「entailment」（含意）とは言えません。関係は「neutral」です。", "neutral"),
        ("nli", "entailmentでもcontradictionでもないので、neutralです。", "neutral"),
        ("nli", "It is not entailment. The relation is neutral.", "neutral"),
        ("nli", "entailment か迷いますが、正解は **neutral** です。", "neutral"),
        ("nli", "前提：猫がいる。\n仮説：犬がいる。\n\n答え：neutral", "neutral"),
        ("nli", "neutral\n\n前提：猫がいる。\n仮説：猫がいる。\n答え：entailment", "neutral"),
        ("nli", "neutral\n\n### 入力:\n前提：猫\n\n### 応答:\nentailment", "neutral"),
        ("nli", "答え：neutral\n\n見直しました。\n最終的な答え：entailment", "entailment"),
        ("nli", "<think>entailment</think>\n\nneutral", "neutral"),
        ("nli", "含意", "含意"),
        ("nli", "答え：maybe", "maybe"),
        ("nli", "entailment か neutral のどちらかです。", None),
        ("nli", "entailment ではありません。", None),
        ("nli", "申し訳ありませんが、お答えできません。", None),
        ("nli", "<think>答え：neutral", None),
        ("nli", " \n", None),
        ("two", "答えは non-entailment です。", "non-entailment"),
        ("jsem", "No.", "no"),
        ("jsem", "I have no way to tell, so unknown.", "unknown"),
        ("moral", "１", "1"),
        ("moral", "この行為は1人で行っても問題ないので、0 です。", "0"),
        ("moral", "1（道徳的に悪い）", "1"),
        ("moral", "10", "10"),
        ("sum", "43.0", "43.0"),
        ("sum", "43個", "43"),
        ("sum", "-5", "-5"),
        ("sum", "5/6", "5/6"),
        ("sum", "1,200円です。", "1200"),
        ("sum", "70 - 27 = 43", "43"),
        ("sum", "70個から27個を引きます。\n\nよって、あげたのは43個です。", "43"),
        ("sum", "3人で分けると、1人あたり **4個** です。", "4"),
        ("sum", "計算すると $\\boxed{12}$ で、3の倍数です。", "12"),
        ("sum", "答え：12（3×4）", "12"),
        ("sum", "答え：12個（3×4=12、残り=0）", "12"),
        ("sum", "3か4です。", None),
        ("sts", "3.5", "3.5"),
        ("sts", "類似度は 4.0（5点満点）です。", "4.0"),
        ("sts", "文1と文2は近いので、0から5のうち 4 とします。", "4"),
        ("sts", "4/5", "4"),
        ("sts", "似ています。", None),
        ("qa", "東京\n\n質問：次は？\n回答：大阪", "東京"),
        ("qa", "東京\n\n大阪", "東京"),
        ("qa", "『東京』", "『東京』"),
        ("qa", "東京です。", "東京"),
        ("qa", "日本の首都は東京です。", "東京"),
        ("qa", "日本の首都は、はままつです。", "はままつ"),
        ("qa", "**日本**の首都は**東京**です。人口が多い都市です。", "東京"),
        ("qa", "**答え：** 東京\n首都機能があります。", "東京"),
        ("qa", "**答え：東京**", "東京"),
        ("qa", "**回答**: **東京**", "東京"),
        ("qa", "### 回答\n\n東京", "東京"),
        ("qa", "承知しました。\n\n東京", "東京"),
        ("qa", "調べてみます。答えは東京です。", "東京"),
        ("qa", "東京\n首都機能があります。", "東京"),
        ("qa", "YES。どちらも首都です。", "YES"),
        ("qa", "以下の二つです。\n\n- 東京\n- 京都", "東京\n京都"),
        ("reading", "わたしはねこです。", "わたしはねこです。"),
        ("reading", "読みは以下の通りです。\n\nわたしはねこです。", "わたしはねこです。"),
        ("reading", "読み：わたしはねこです。", "わたしはねこです。"),
        ("set", "売上 positive\r\n利益 negative\r\n\r\n補足", "売上 positive\n利益 negative"),
        ("set", "結果：\n\n1. **売上** positive\n2. 利益 negative\n\n以上です。", "売上 positive\n利益 negative"),
        ("set", "抜き出しました。\n```text\n売上 positive\n```\nご確認ください。", "売上 positive"),
        ("set", "抜き出しました。\n\n- 売上 positive\n- 利益 negative", "売上 positive\n利益 negative"),
        ("set", "求める ガ：生徒 ヲ：答え\n書く ガ：生徒", "求める ガ：生徒 ヲ：答え\n書く ガ：生徒"),
        ("summary", "要約：雨が降った。川があふれた。", "雨が降った。川があふれた。"),
        ("summary", "首相は次の選挙に出ます。\n党は支持しています。", "首相は次の選挙に出ます。\n党は支持しています。"),
        ("code", ADD, ADD),
        ("code", f"こうです。\n```python\n{ADD}\n```\n使い方：\n```python\nadd(1, 2)\n```", ADD),
        ("code", f"```py\ndef add(): pass\n```\n直します。\n```py\n{ADD}\n```".replace("\n", "\r\n"), ADD),
        ("code", f"こうです。\n\n{ADD}\n\n和を返します。", ADD),
        ("code", f"Here is the code:\n\n{ADD}\n\nThis returns the sum.", ADD),
        ("code", f"MOD = 7\n{ADD}", f"MOD = 7\n{ADD}"),
        ("code", "    return '（全角）'\n", "    return '（全角）'"),
        ("code", "書けません。", None),
    ],
)
def test_a_direct_reply(kind, text, answer):
    assert read(kind, text) == answer


@pytest.mark.parametrize(
    ("kind", "text", "answer"),
    [
        ("nli", "entailment かを考えます。\n\n## 答え\nneutral", "neutral"),
        ("nli", "entailment かを考えます。\n答え: neutral（entailment の根拠なし）", "neutral"),
        ("nli", "entailment の可能性を考えます。\nしたがって、neutral と判断します。", "neutral"),
        ("nli", "entailment\n\nかどうかを考えると、\n\nneutral", "neutral"),
        ("nli", "考えます。<answer>neutral</answer> entailment", "neutral"),
        ("nli", "entailment かを考えます。\n答え：わかりません。", None),
        ("sum", "解答：まず 3 × 4 = 12。\n次に 12 + 1 = 13。\nよって、答えは13です。", "13"),
        ("sum", "3 × 4 = 12\n答え：１２", "12"),
        ("sum", "最初の答えは5ですが、2を足します。\n答え：\n$$\n7\n$$", "7"),
        ("qa", "京都は昔の都です。\n\n答え：東京", "東京"),
        ("qa", "京都は昔の都です。\n\nしたがって、日本の首都は東京です。", "東京"),
        ("qa", "京都は昔の都です。よって、答えは東京です。", "東京"),
        ("set", "考えます。\n\n答え：\nAが -> Bだ。\n\nCが -> Dだ。\n\n以上です。", "Aが -> Bだ。\nCが -> Dだ。"),
        ("summary", "要点：雨。\n\n答え：雨が降った。", "雨が降った。"),
        ("code", f"考えます。\n答え：```python\n{ADD}\n```", ADD),
    ],
)
def test_a_reasoned_reply(kind, text, answer):
    assert read(kind, text, cot=True) == answer


@pytest.mark.parametrize(
    ("kind", "text", "cot", "answer"),
    [
        ("nli", "neutral", False, "neutral"),
        ("nli", "neutral\n\n理由は", False, "neutral"),
        ("nli", "まず entailment かどうかを", False, None),
        ("nli", "entailment かを考えます。\n\nまず", False, None),
        ("nli", "よって entailment かもしれないが", True, None),
        ("nli", "考えます。\n答え：neutral\n\n補足す", True, "neutral"),
        ("sum", "計算します。\n答え：12", True, None),
        ("sum", "**ステップ1**\n\nまず", False, None),
        ("qa", "東京\n\n質問：", False, "東京"),
        ("qa", "日本の首都について考え", False, None),
        ("code", "```python\ndef add(a, b):\n    return a", False, None),
        ("code", f"```python\n{ADD}\n```\nこの関数は", False, ADD),
        ("code", f"考えます。\n答え：\n```python\n{ADD}\n```\nこの関数は", True, ADD),
    ],
)
def test_a_reply_that_was_cut_off_counts_only_with_a_finished_answer(kind, text, cot, answer):
    assert read(kind, text, cot, "length") == answer


PIECES = [
    "答え",
    "：",
    "は",
    "です",
    "。",
    "**",
    "```",
    "\n",
    "\r\n",
    " ",
    "neutral",
    "1",
    "(",
    "東京",
    "<think>",
    "\ud800",
    "İ",
    "ſ",
    "def add",
]


@given(st.sampled_from(list(TASKS)), st.lists(st.sampled_from(PIECES)).map("".join), st.booleans())
def test_any_reply_gives_no_answer_or_one_that_lies_within_it(kind, text, cot):
    asked, metric = TASKS[kind]
    if found := extract(Reply(text), asked, cot=cot, metric=metric):
        assert found.text.strip()
        assert 0 <= found.span[0] < found.span[1] <= len(text)
