"""The model-written questions of the recorded scenario, and what its fake models reply."""

import csv
import json
import re
import zlib

from tests.benchmarks import conversations, published
from tests.fake import Said, error

SKILL = {"hanul-8b": 0.85, "gpt-6-sol": 0.7, "HCX-005": 0.35, "gpt-6-luna": 0.5}  # the share of right answers
STUDY = """\
krw_per_usd = 1400
total_in = "USD"

[[models]]
label = "Hanul 8B"
model = "hanul-8b"
base_url = "{url}/v1"
price_in = 0.2
price_out = 0.6

[[models]]
model = "gpt-6-sol"
base_url = "{url}/v1"

[[models]]
model = "HCX-005"
base_url = "{url}"

[[benchmarks]]
benchmark = "kmmlu"
data = "kmmlu"
subject = ["Accounting", "Biology", "Law"]

[[benchmarks]]
label = "사내 시험 50% & more"
benchmark = "exam.csv"

[[benchmarks]]
benchmark = "sums.csv"
task = "maths"
"""


def _table(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def _options(*right):
    return [f"{'맞는' if at in right else '틀린'} 보기 {at}" for at in range(4)]


def write(home, url):
    for at, subject in enumerate(("Accounting", "Biology", "Law")):
        for split, size in (("dev", 5), ("test", 10 * (at + 1))):
            rows = [
                [f"{subject} {split} {n}번 문제는?", n % 4 + 1, *_options(n % 4), subject, n % 5 / 5]
                for n in range(size)
            ]
            header = ["question", "answer", *"ABCD", "Category", "Human Accuracy"]
            _table(home / f"kmmlu/data/{subject}-{split}.csv", header, rows)
    exam = [[("국어", "역사")[n % 2], f"시험 {n}번 문제는?", *_options(n % 4), "ABCD"[n % 4]] for n in range(12)]
    header = ["subject", "question", *"ABCD", "answer"]
    _table(home / "exam.csv", header, exam)
    _table(home / "flawed.csv", header, [*exam[:3], exam[0], [*exam[1][:-1], "A"]])
    _table(
        home / "multi.csv",
        header,
        [["국어", f"{n}번 모두 고르면?", *_options(n % 3, 3), f"{'ABC'[n % 3]}D"] for n in range(6)],
    )
    _table(home / "short.csv", ["question", "answer"], [[f"{n}번 나라의 수도는?", "서울"] for n in range(6)])
    _table(home / "sums.csv", ["question", "answer"], [[f"{n} 더하기 7은?", n + 7] for n in range(8)])
    _table(home / "open.csv", ["question", "reference"], [[f"{n}번 물음", "참고"] for n in range(4)])
    theirs = [[row[1], f"정답: {'ABCD'[n % 3]}", int(n % 4 == 0)] for n, row in enumerate(exam)]
    _table(home / "theirs.csv", ["question", "response", "correct"], theirs)

    checks = [{"punctuation:no_comma": {}}, {"startend:quotation": {}, "punctuation:no_comma": {}}]
    instructions = [
        {"key": n, "prompt": f"{n}번 글을 쓰세요.", "instruction_id_list": list(asked), "kwargs": list(asked.values())}
        for n, asked in enumerate(checks * 3)
    ]
    (home / "train.jsonl").write_text("\n".join(map(json.dumps, instructions)))
    for task, metrics in (("niilc", ["char_f1", "exact_match"]), ("jemhopqa", ["char_f1"])):
        samples = [{"input": f"{task} {n}番の山は？", "output": "富士山"} for n in range(6)]
        content = {"instruction": "答えてください。", "metrics": metrics, "few_shots": [], "samples": samples}
        (home / f"{task}.json").write_text(json.dumps(content))
    published.write(home / "published")
    conversations.write(home / "talks", count=4)
    (home / "spring.toml").write_text(STUDY.format(url=url), encoding="utf-8")


def _model(seen):
    return seen.body.get("model") or seen.path.rpartition("/")[2]


def _trouble(seen):
    """The number of the question, if the model that is asked is the one that has trouble."""
    number = re.search(r"(\d+)번 문제", seen.prompt)
    return int(number[1]) if number and _model(seen) == "troubled" else None


def script(seen):
    """An HTTP error in place of a reply, or None."""
    if _trouble(seen) == 9:
        return error(400, "The request could not be processed.")
    if _trouble(seen) == 7:
        return error(400, "This model's maximum context length is 8 tokens.", "context_length_exceeded")
    return None


def reply(seen):
    """A reply that depends only on the request."""
    prompt, model = seen.prompt, _model(seen)
    luck = zlib.crc32(f"{model} {prompt}".encode()) % 1000 / 1000
    right = luck < SKILL.get(model, 0.6)
    match _trouble(seen):
        case 3 | 4:
            return "글쎄요."
        case 5:
            return Said("먼저 문제를", stop="length")
        case 6:
            return Said("", stop="refusal")
        case 8:
            return Said("정답: A", model="another-model")
    if "<채점할 답변>" in prompt:
        return f"조리가 있다.\n점수: {3 + int(luck * 8)}"
    if "물음" in prompt or "다시" in prompt:
        return f"{prompt}에 대한 <b>답</b>입니다."
    if "글을 쓰세요" in prompt:
        return '"봄이 왔다."' if right else "봄, 여름"
    if "番の山" in prompt:
        return "富士山" if right else "高尾山"
    if "수도는" in prompt:
        return "정답: 서울" if right else "정답: 부산"
    if number := re.search(r"(\d+) 더하기 7", prompt):
        return f"정답: {int(number[1]) + 6 + right}"
    keys = re.findall(r"^([A-D])\. 맞는 보기", prompt, re.MULTILINE)
    if keys and right:
        return f"정답: {', '.join(keys) if '모두 고르면' in prompt else keys[-1]}"
    return f"정답: {'AB'[int(luck * 1000) % 2]}"
