"""One table of model-written wordings that every kind of answer must read alike.

In each, R stands for one answer and W for another, and 「가」, 「는」 and 「를」 for a particle in its right form.
"""

import json
import random
import re
from collections import Counter, defaultdict
from contextlib import closing

import pytest

from apieval.grading.choice.parser import read_reply
from apieval.grading.extract.question import Question
from apieval.grading.extract.reader import extract
from apieval.grading.maths import marking
from apieval.grading.maths.algebra import Algebra
from apieval.grading.multi.options import SeveralOptions
from apieval.grading.short.keys import KEY
from apieval.grading.short.phrases import read_short
from apieval.types import Reply

ANIMALS = ("고래", "상어", "박쥐", "참새")


def choice(labels, right, wrong):
    def read(reply):
        return {1: "R", 3: "W", None: None}.get(read_reply(reply, ANIMALS, labels, "어류는?").index, "other")

    return right, wrong, read


def multi(reply):
    found = extract(reply, SeveralOptions(ANIMALS, "ABCD"), Question("포유류를 모두 고르시오.", ANIMALS))
    return {(0, 2): "R", (1, 3): "W", (): None}.get(tuple(found.values), "other")


def by_key(is_right, right, wrong):
    """A kind that knows one key is read twice, with each answer as that key."""

    def read(reply):
        return "".join(name for name, key in (("R", right), ("W", wrong)) if is_right(reply, key)) or None

    return right, wrong, read


def short(question):
    return lambda reply, key: list(read_short(reply, question, key.split("|")).values) == [KEY]


def maths(reply, key, question="연필은 몇 자루인가?", algebra=None):
    found = marking.read_maths(reply, question, key)
    if not found.values:
        return False
    marked = marking.mark(found.values[0], found.span, reply.text, question, [key])
    return marking.decide(marked.awaits, algebra).right if marked.awaits and algebra else marked.right


KINDS = {
    "letter": choice("ABCD", "B", "D"),
    "circled": choice("①②③④", "②", "④"),
    "digit": choice("1234", "2번", "4번"),
    "option's text": choice("ABCD", "상어", "참새"),
    "multi": ("A, C", "B, D", multi),
    "name": by_key(short("경상남도의 도청 소재지는?"), "창원", "진주"),
    "count": by_key(short("연필은 몇 자루인가?"), "12", "15"),
    "maths": by_key(maths, "12", "15"),
}

GIVES_R = [
    # Stated
    "R",
    "**R**",
    "R입니다.",
    "정답: R",
    "정답) R",
    "정답은 R입니다.",
    "정답은 R인 것 같습니다.",
    "정답은 아마 R일 것입니다.",
    "답은 R라고 생각해요.",
    "정답은 R야.",
    "R입니다. 비슷한 문제도 풀어 볼까요?",
    "R「가」 정답입니다.",
    "### 정답\n\n**R**",
    "The answer is R.",
    "It holds if and only if the rate is 1/s. The answer is R.",
    "答えはRです。",
    "하나씩 따져 보았습니다. 따라서 R입니다.",
    "정답: R\n\n해설: W「는」 조건에 맞지 않습니다.",
    "정답: R (W「와」 달리 조건에 맞음)",
    # In tags
    "<answer>R</answer>",
    "<plan>W부터 살핀다.</plan>\n<result>\nR\n</result>",
    '{"answer": "R"}',
    r"따라서 $\boxed{R}$입니다.",
    "<think>정답은 W인가?</think>R",
    # Corrected
    "답은 W예요. 잠깐만요, 다시 살펴보니 R예요.",
    "답은 W예요. 죄송해요, R예요.",
    "정답은 W입니다. 아니, R입니다.",
    "답은 W예요. 죄송해요. R예요.",
    "정답: W\n정정합니다. 정답: R",
    "정답은 W입니다. 아, 실수했네요. R입니다.",
    "W입니다. R로 정정합니다.",
    r"$\boxed{W}$" + "\n\n다시 계산해 보니 R입니다.",
    "The answer is W. Wait, no, it's R.",
    "答えはWです。いや、Rです。",
    "처음에는 W라고 생각했지만, 정답은 R입니다.",
    # Another is denied or set aside
    "정답은 W「가」 아니라 R입니다.",
    "W「가」 아닌 R입니다.",
    "정답은 W「가」 아닙니다. 정답은 R입니다.",
    "정답은 R입니다. W「는」 정답이 아닙니다.",
    "정답은 R입니다. 흔한 오답은 W입니다.",
    "정답은 R입니다. 만약 조건이 달랐다면 정답은 W입니다.",
    "정답은 R입니다. 참고로 지난 회차의 답은 W입니다.",
    "정답은 W일까요? 정답은 R입니다.",
    # Struck out
    "정답: ~~W~~ R",
    "~~정답: W~~\n정답: R",
    "정답: R\n~~정답: W~~",
    "정답: <del>W</del> R",
    # An invented question, and loops
    "정답: R\n\n질문: 다음은 무엇인가?\n정답: W",
    "R\n\n문제: 그다음은?\n풀이: 정답은 W입니다.",
    "정답: R<|im_end|>\n<|im_start|>user\n정답: W",
    "정답은 R입니다.\n" * 40 + "정답은",
    "조건을 봅니다.\n" + "정답은 R입니다.\n" * 40 + "정답은",
    "정답은 R입니다. " + "감사합니다. " * 2_000,
]
GIVES_NONE = [
    # Hedged
    "정답은 R 또는 W입니다.",
    "정답: W 혹은 R",
    "정답은 R일 수도 있고 W일 수도 있습니다.",
    "정답은 R입니다. 아니면 W입니다.",
    "정답은 R입니다. W도 정답입니다.",
    "정답: R (또는 W)",
    "The answer is R or W.",
    "R인지 W인지 모르겠습니다.",
    "정답은 R일까요?",
    # Denied or taken back
    "정답은 R「가」 아닙니다.",
    "The answer is not R.",
    "정답은 R라고 보기 어렵습니다.",
    "정답은 R입니다. 잠깐, R「는」 틀렸습니다.",
    "정답은 R입니다. 아, 계산이 틀렸네요.",
    r"$\boxed{R}$" + "\n\n이 답은 틀렸습니다.",
    r"$\boxed{R}$" + "은 정답이 아닙니다.",
    "정답은 R입니다. 다시 보니 R「가」 아닙니다.",
    "정답: R\n최종 정답: 없음",
    "정답: ~~R~~",
    "<think>정답은 R입니다.",
]
CUT_OFF = {
    "정답은 R입니다. 그 까닭은 먼": "R",
    "정답: R\n\n해설: 조건을 하나": "R",
    "정답은 R입니다. 잠깐, 다시 확인해": None,
    "조건을 살펴보면 R「가」": None,
    "먼저 조건을 봅니다. 따라서 R입니다. 이어서 다음 조": None,
    "정답은": None,
}
_PARTICLES = {"가": "이", "는": "은", "를": "을", "와": "과"}


def worded(wording, right, wrong):
    """The wording with its answers, and each particle as the sound before it requires."""
    text = re.sub(r"(?<![A-Za-z])[RW](?![A-Za-z])", lambda name: right if name[0] == "R" else wrong, wording)

    def particle(found):
        is_closed = "가" <= found[1] <= "힣" and (ord(found[1]) - ord("가")) % 28
        return found[1] + (_PARTICLES[found[2]] if is_closed else found[2])

    return re.sub("(.)「(.)」", particle, text)


def reading(kind, wording, stop="end"):
    right, wrong, read = KINDS[kind]
    return read(Reply(worded(wording, right, wrong), stop))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_reads_the_same_answer(kind):
    assert [wording[:80] for wording in GIVES_R if reading(kind, wording) != "R"] == []


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_credits_neither_answer_where_none_stands(kind):
    assert [wording for wording in GIVES_NONE if reading(kind, wording)] == []


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_takes_only_a_finished_answer_from_a_reply_that_was_cut_off(kind):
    assert {wording: reading(kind, wording, "length") for wording in CUT_OFF} == CUT_OFF


@pytest.mark.parametrize("kind", KINDS)
def test_what_is_no_part_of_the_answer_never_changes_the_reading(kind):
    """Thought, working, struck-out text, an invented question and a stop token, in any mixture and at any length."""
    draw = random.Random(7)
    stated = [wording for wording in GIVES_R if wording.startswith("정답") and "<|" not in wording]
    for _ in range(60):
        other = draw.choice(GIVES_R[:15]).replace("R", "W")
        before = [f"<think>{other}</think>", "조건을 차례로 살핍니다.\n" * draw.choice((1, 2, 8)), "~~정답: W~~\n"]
        before.insert(
            2,
            "".join(
                f"{'가나다라마바사아자차'[n % 10]}항목을 {'꼭 ' * (n // 10)}봅니다.\n"
                for n in range(draw.choice((0, 20, 200)))
            ),
        )
        after = ["\n도움이 되었기를 바랍니다.", "\n\n질문: 그다음은?\n정답: W", "<|im_end|>정답: W"]
        pieces = [*(piece for piece in before if draw.getrandbits(1)), draw.choice(stated)]
        wording = "".join(pieces + [piece for piece in after if draw.getrandbits(1)])
        assert reading(kind, wording) == "R", wording[-300:]


def agreement(path):
    """Counts of a file's labelled replies by kind: all, those read as labelled, and those wrongly credited."""
    counts = defaultdict(Counter)
    with closing(Algebra()) as algebra:
        for row in map(json.loads, path.read_bytes().splitlines()):
            reply, question, key, label = Reply(row["reply"]), row["question"], row["key"], row["label"]
            if row["kind"] == "choice":
                index = read_reply(reply, row["options"], row["labels"], question).index
                is_credited, agrees = index == key, index == label
            else:
                is_maths = row["kind"] == "maths"
                is_credited = maths(reply, key, question, algebra) if is_maths else short(question)(reply, key)
                agrees = is_credited == bool(label)
            counts[row["kind"]].update(replies=1, agreed=int(agrees), wrongly_credited=int(is_credited and not agrees))
    return counts


def test_agreement_with_labelled_replies_of_every_kind(shared):
    counts = agreement(shared / "replies/labelled_kinds.jsonl")
    for kind, least in {"choice": 0.98, "maths": 0.98, "short": 0.95}.items():
        assert counts[kind]["agreed"] >= least * counts[kind]["replies"] > 0
        assert counts[kind]["wrongly_credited"] <= 0.01 * counts[kind]["replies"]
