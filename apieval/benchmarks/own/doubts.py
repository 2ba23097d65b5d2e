"""Stop at a column that may decide the score, where its header does not say what it holds.

`--column FIELD=HEADER` or `--column FIELD=` settles any doubt about that field.
"""

import re
import shlex
from collections.abc import Container, Iterator

from apieval.benchmarks.own import chats, names
from apieval.benchmarks.own.records import Sheet, column
from apieval.benchmarks.subjects import fold
from apieval.benchmarks.tables.cells import Chat
from apieval.errors import UsageError

MEANINGS = {
    "question": "the questions",
    "answer": "the right answers",
    "input": "a part of the question",
    "passage": "a passage that the model should see",
    "system": "a system message",
    "history": "earlier messages",
    "criteria": "criteria for the judge",
}
PLAINLY_RIGHT = f"{names.TRUTH} {names.MODEL_ANSWER} {names.REFERENCE} 정답 correctanswer 모범답안"
TEXTS = "document documents doc docs article text content dialogue evidence knowledge 문서 자료 참고자료 원문 대화"
LIKE_ANSWER = re.compile("answer|reference|truth|expected|gold|ideal|output|response|completion|chosen|답|출력")
NOT_ANSWER = re.compile("actual|predict|generated|context|type$|format$|lang|실제|생성|유형|형식")
LIKE_PASSAGE = re.compile("context|passage|chunk|문맥|지문")
LIKE_SYSTEM = re.compile("system.*(?:prompt|message|msg)|sysprompt|persona$|시스템.*(?:프롬프트|지시)|페르소나")
LIKE_CRITERIA = re.compile("criteri|rubric|checklist|(?:평가|채점).*(?:기준|항목|요소|포인트)|체크리스트")
WORDS = re.compile(r"[^\W\d_]{2}|[가-힣]")
PROSE = re.compile(r"(?:\S\s+\S+){3}|(?:\s\S*[.?!다요]|[다요][.?!])['\"\]),]*$")  # four words, or a shorter sentence


class _Columns:
    """Looks through a sheet's columns by their headers and what they hold."""

    def __init__(self, sheet: Sheet, given: Container[str]) -> None:
        self.given = given
        self.rows, self.fields = sheet.rows, sheet.columns.fields
        self.names = list(map(fold, sheet.columns.headers))
        used = sheet.columns.used
        self.unused = [at for at in range(len(self.names)) if at not in used and any(column(self.rows, at))]

    def is_named(self, at: int, listed: str) -> bool:
        """Whether a column, or the object that it is in, has one of these names, with or without a number."""
        return any(names.numbered(part)[0] in listed.split() for part in self.names[at].split("."))

    def taken(self, field: str, listed: str) -> list[int]:
        return [at for at in self.fields.get(field, ()) if self.is_named(at, listed)]

    def left(self, listed: str) -> list[int]:
        return [at for at in self.unused if self.is_named(at, listed)]

    def left_like(self, pattern: re.Pattern[str]) -> list[int]:
        return [at for at in self.unused if pattern.search(self.names[at]) and self.holds(at, WORDS)]

    def holds(self, at: int, pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.search, column(self.rows, at)))

    def has(self, field: str) -> bool:
        return any(any(column(self.rows, at)) for at in self.fields.get(field, ()))

    def repeats_question(self, at: int) -> bool:
        """Whether it is the question laid out as a whole prompt, or a part of such a question."""
        pairs = ((str(row.cell(at)), str(row.cell(self.fields["question"][0]))) for row in self.rows)
        return all(text in question or question in text for text, question in pairs)


def check(sheet: Sheet, given: Container[str], task: str | None, where: str) -> None:
    header = sheet.columns.headers
    for field, doubted in _doubts(_Columns(sheet, given), task, has_options="options" not in sheet.columns.missing):
        if doubted and field not in given:
            taken = [header[at] for at in sheet.columns.fields.get(field, ()) if at != doubted[0]]
            use, leave = (shlex.quote(f"{field}={name}") for name in (header[doubted[0]], "".join(taken[:1])))
            raise UsageError(
                f"{where}: the column {header[doubted[0]]!r} may or may not hold {MEANINGS[field]}. "
                f"If it does, pass --column {use}. If not, pass --column {leave}, or rename the column."
            )


def _doubts(found: _Columns, task: str | None, *, has_options: bool) -> Iterator[tuple[str, list[int]]]:
    """Yields a field with the columns that may or may not hold it."""
    yield "question", [at for at in found.unused if isinstance(chats.decoded(found.rows[0].cell(at)), Chat)]
    if not has_options:
        yield from (("answer", doubted) for doubted in _answers(found, task))
    # Beside `input.question`, a short field such as `input.type` only describes the question.
    is_wrapped = bool(found.taken("question", names.INPUT))
    more = [at for at in found.left(names.INPUT) if not is_wrapped or found.holds(at, PROSE)]
    if "question" not in found.given and not found.taken("question", " ".join(names.QUESTION)):
        more += found.left(" ".join([*names.QUESTION, names.USER_INPUT]))
    yield "input", [at for at in more if found.holds(at, WORDS) and not found.repeats_question(at)]
    instructions = found.left(f"{names.INSTRUCTION} instructions") + found.left_like(LIKE_SYSTEM)
    yield "system", [at for at in instructions if not found.repeats_question(at)]
    # These headers are also given to the name of a product, or the title of a document.
    yield "system", [at for at in found.taken("system", "system 시스템") if not found.holds(at, PROSE)]
    yield "passage", [at for at in found.taken("passage", names.DOCUMENT) if not found.holds(at, PROSE)]
    texts = found.left(" ".join([*names.PASSAGE, names.CONTEXTS]))
    if not found.has("passage"):
        texts += found.left(TEXTS) + found.left_like(LIKE_PASSAGE)
    yield "passage", [at for at in texts if found.holds(at, PROSE) and not found.repeats_question(at)]
    if task == "open" and not found.has("criteria"):
        yield "criteria", found.left_like(LIKE_CRITERIA)


def _answers(found: _Columns, task: str | None) -> Iterator[list[int]]:
    asked, taken = found.fields["question"], found.fields.get("answer", [])
    in_messages = any(chats.has_references(row.cell(asked[0])) for row in found.rows)
    if in_messages and taken != asked:
        yield asked
    yield [at for at in found.unused if found.names[at].rpartition(".")[2] in PLAINLY_RIGHT.split()]
    # A sheet of a RAG system's results has that system's replies as its `answer`.
    if found.taken("passage", names.RETRIEVED) or found.left("faithfulness answerrelevancy"):
        yield found.taken("answer", "answer response output 답변 응답")
    alike = [at for at in found.left_like(LIKE_ANSWER) if not NOT_ANSWER.search(found.names[at])]
    labels = found.taken("answer", "label correct")
    classes = [at for at in labels if not found.holds(at, WORDS)]
    if task == "open":
        has_none = not in_messages if taken == asked else not found.has("answer")
        yield alike + classes if labels or has_none else []
    elif task == "short" and classes:
        yield alike
