"""Work out which column holds which field."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from apieval.benchmarks.own.cells import MAX_COLUMNS, Cell, clean
from apieval.benchmarks.subjects import fold
from apieval.errors import UsageError
from apieval.types import LETTERS

# Each field's usual headers, then those that count only where none of the usual ones is present.
NAMES = {
    "question": ("question 문제 질문 문제내용 문항내용", "문항 발문 query prompt stem questiontext q"),
    "answer": (
        "answer 정답 정답번호 correctanswer",
        "답 답안 answerkey answerindex correct gold label solution target",
    ),
    "options": ("options choices 선택지 선지 답지", "보기"),
    "subject": ("subject 과목 과목명", "category topic 분야 영역 분류 단원"),
    "passage": ("passage 지문 제시문", "context paragraph 본문"),
    "id": ("id 문항번호 문제번호", "번호 no no. # 연번 순번"),
}
ASIDES = {"해설", "풀이", "배점", "난이도", "비고", "출처", "explanation", "difficulty", "source", "note", "notes"}
WORD = "(?:보기|선택지|선지|답지|option|choice)"
OPTION = re.compile(rf"{WORD}?\(?([a-j]|\d|10|[가나다라마])[).번]?{WORD}?")
HINT = re.compile(r"(?<=.)\(.{2,}\)$|[*:]$")  # 정답(1~4), 문제*
FIELDS = "question, answer, options, A to J, subject, passage, id"


class Layout(NamedTuple):
    headers: Sequence[str]
    fields: dict[str, list[int]]  # more than one column is a conflict
    options: list[tuple[str, int]]  # each option's label in its header, and its column

    @property
    def missing(self) -> list[str]:
        found = {*self.fields, *["options"] * bool(self.options)}
        return [field for field in ("question", "options", "answer") if field not in found]


def mapping(columns: Mapping[str, str]) -> dict[str, str]:
    """`--column`, as folded headers by field or option label."""
    checked = {}
    for field, header in columns.items():
        option = OPTION.fullmatch(fold(field))
        named = next((name for name, (usual, _) in NAMES.items() if fold(field) in usual.split()), None)
        if not (key := named or (option and option[1])):
            raise UsageError(f"--column {field}={header}: there is no such field. Choose from: {FIELDS}.")
        checked[key] = fold(clean(header))
    return checked


def layout(cells: Sequence[Cell], columns: Mapping[str, str]) -> Layout:
    """What a row would mean as the header."""
    headers = [clean(cell[:200]) if isinstance(cell, str) else "" for cell in cells[:MAX_COLUMNS]]
    names = [fold(header) for header in headers]
    given = {
        key: found for key, name in columns.items() if (found := [at for at, n in enumerate(names) if n and n == name])
    }
    free = {at: HINT.sub("", name) for at, name in enumerate(names) if name not in columns.values()}
    options = [(key, at) for key, found in given.items() if key not in NAMES for at in found]
    if "options" not in given:
        taken = {rank(label) for label, _ in options}
        labelled = [(match[1], at) for at, name in free.items() if (match := OPTION.fullmatch(name))]
        options += [(label, at) for label, at in labelled if rank(label) not in taken]
    fields = {}
    for field, tiers in NAMES.items():
        usual, other = ([at for at, name in free.items() if name in tier.split()] for tier in tiers)
        if found_at := given.get(field) or ([] if columns.get(field) == "" else usual or other):
            fields[field] = found_at
    # Beside other options, 보기 is the box of statements that Korean exams print under a question.
    boxes = [at for at, name in free.items() if name in ("보기", "<보기>", "[보기]")]
    if len(options) > 1:
        fields.pop("options", None)
    else:
        options = []
    if boxes and boxes != fields.get("options"):
        fields["box"] = boxes
    return Layout(headers, fields, sorted(options, key=lambda option: rank(option[0])))


def rank(label: str) -> int:
    if label.isdecimal():
        return int(label)
    return 1 + (LETTERS.index(label.upper()) if label.isascii() else "가나다라마".index(label))


def check(found: Layout, where: str) -> None:
    """Refuse a header that could mean two things."""
    for field, columns in found.fields.items():
        if len(columns) > 1:
            both = " and ".join(repr(found.headers[at]) for at in columns[:2])
            raise UsageError(f"{where}: both {both} could be the {field}. Rename one, or pass --column {field}=HEADER.")
    ranks = [rank(label) for label, _ in found.options]
    if ranks and ranks not in (list(range(len(ranks))), list(range(1, len(ranks) + 1))):
        shown = ", ".join(found.headers[at] for _, at in found.options)
        raise UsageError(
            f"{where}: the option columns ({shown}) repeat or skip one. "
            "Rename them, or pass --column A=HEADER and so on."
        )
