"""Work out which column holds which field."""

import re
from collections.abc import Container, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from apieval.benchmarks.own.labels import RANKS, in_order
from apieval.benchmarks.subjects import LISTED, fold
from apieval.benchmarks.tables.cells import MAX_COLUMNS, Cell, clean
from apieval.errors import UsageError
from apieval.words import some

# Each field's usual headers, then those that count only where no earlier one is present.
# A new name for an optional field would change the ids or prompts of files that are read today.
NAMES = {
    "question": (
        "question 문제 질문 문제내용 문항내용",
        "문항 발문 query prompt stem questiontext q",
        "problem problemtext questionstem 질문내용 問題 問題文",
    ),
    "answer": (
        "answer 정답 정답번호 correctanswer",
        "답 답안 answerkey answerindex correct gold label solution target",
        "answers correctoption correctchoice correctindex answeridx answernumber 모범답안 正解 正答",
    ),
    "options": ("options choices 선택지 선지 답지", "보기", "answerchoices answeroptions 選択肢"),
    "subject": ("subject 과목 과목명", "category topic 분야 영역 분류 단원"),
    "passage": ("passage 지문 제시문", "context paragraph 본문"),
    "id": ("id 문항번호 문제번호", "번호 no no. # 연번 순번"),
}
NEEDED = ("question", "options", "answer")
BOXES = ("보기", "<보기>", "[보기]", "questionplus")
NOT_WARNED_OF = {
    *("해설", "풀이", "배점", "난이도", "비고", "출처"),
    *("explanation", "difficulty", "source", "note", "notes", "score", "points"),
}
WORD = "(?:보기|선택지?|선지|답지|옵션|option|choice|選択肢)"
OPTION = re.compile(rf"{WORD}?[(#]?([a-j]|[0-9]|10|[가나다라마])[).번]?{WORD}?")
HINT = re.compile(r"(?<=.)\(.{2,}\)$|[*:]$")  # 정답(1~4), 문제*
FIELDS = "question, answer, options, A to J, subject, passage, id"
LONGEST = 200  # characters of a cell that are read as a header


class Columns(NamedTuple):
    """A sheet's headers, and the columns of each field."""

    headers: Sequence[str]
    fields: dict[str, list[int]]  # only a conversation may have several columns for one field
    options: list[tuple[str, int]]  # each option's label in its header, and its column

    @property
    def missing(self) -> list[str]:
        found = {*self.fields, *["options"] * bool(self.options)}
        return [field for field in NEEDED if field not in found]

    @property
    def used(self) -> list[int]:
        return [*chain(*self.fields.values()), *(at for _, at in self.options)]


def title(cell: Cell) -> str:
    """Reads a cell as a header."""
    return clean(cell[:LONGEST]) if isinstance(cell, str) else ""


def mapping(columns: Mapping[str, str], other_fields: Sequence[str] = ()) -> dict[str, str]:
    """Gives `--column` as folded headers by field or option label. The error also offers `other_fields`."""
    checked = {}
    for field, header in columns.items():
        option = OPTION.fullmatch(fold(field))
        named = next((name for name, tiers in NAMES.items() if fold(field) in tiers[0].split()), None)
        if not (key := named or (option and option[1])):
            known = ", ".join([FIELDS, *other_fields])
            raise UsageError(f"--column {field}={header}: there is no such field. Choose from: {known}.")
        checked[key] = fold(clean(header))
    return checked


def columns_named(name: str, names: Sequence[str], *, positions: bool = True) -> list[int]:
    """The columns that a folded `--column` value means: a header, a path to a field, or a position from 1."""
    path = name
    while path:
        if found := [at for at, each in enumerate(names) if each == path]:
            return found
        # A question's fields do not keep the name of the list that it was in.
        path = path.partition(".")[2]
    if positions and re.fullmatch("[0-9]{1,3}", name) and 0 < int(name) <= len(names):
        return [int(name) - 1]
    return []


def _usual(field: str, free: Mapping[int, str], empty: Container[int]) -> list[int]:
    """The columns whose headers are the likeliest for a field."""
    tiers = [[at for at, name in free.items() if name in tier.split()] for tier in NAMES[field]]
    if field in NEEDED:
        inner = {at: {name.replace(".", ""), name.rpartition(".")[2]} for at, name in free.items() if "." in name}
        tiers += [[at for at, names in inner.items() if names & set(tier.split())] for tier in NAMES[field]]
    # An empty column yields to a filled one, unless that would change the questions' ids.
    filled = [] if field in ("subject", "id") else [[at for at in tier if at not in empty] for tier in tiers]
    return next(filter(None, filled + tiers), [])


def find_columns(
    cells: Sequence[Cell], columns: Mapping[str, str], empty: Container[int] = (), *, positions: bool = False
) -> Columns:
    """What a row would mean as the header of columns of which some are `empty`."""
    headers = list(map(title, cells[:MAX_COLUMNS]))
    names = [fold(header) for header in headers]
    given = {key: found for key, name in columns.items() if (found := columns_named(name, names, positions=positions))}
    spoken_for = set(chain(*given.values()))
    free = {at: HINT.sub("", name) for at, name in enumerate(names) if at not in spoken_for}
    options = [(key, at) for key, found in given.items() if key not in NAMES for at in found]
    if "options" not in given:
        taken = {RANKS[label] for label, _ in options}
        labelled = [(match[1], at) for at, name in free.items() if (match := OPTION.fullmatch(name))]
        options += [(label, at) for label, at in labelled if RANKS[label] not in taken]
    fields = {}
    for field in NAMES:
        if columns.get(field) != "" and (found := given.get(field) or _usual(field, free, empty)):
            fields[field] = found
    if len(options) > 1:
        fields.pop("options", None)
    else:
        options = []
    # Beside other options, 보기 is the box of statements that Korean exams print under a question.
    if boxes := [at for at, name in free.items() if name in BOXES and at not in fields.get("options", ())]:
        fields["box"] = boxes
    return Columns(headers, fields, sorted(options, key=lambda option: RANKS[option[0]]))


def seen(headers: Sequence[str]) -> str:
    return f"Its header seems to be: {some([header[:30] for header in headers if header], LISTED)}."


def unused(headers: Sequence[str], where: str) -> str:
    return f"{where}: columns not used: {some(headers, LISTED)}. --column FIELD=HEADER maps one."


def require(asked: Mapping[str, str], headers: Sequence[str], where: str, *, positions: bool = True) -> None:
    """Refuses a `--column` that names no column."""
    names = list(map(fold, headers))
    for field, header in asked.items():
        if header and not columns_named(fold(clean(header)), names, positions=positions):
            raise UsageError(f"{where} has no column {header!r} for --column {field}. {seen(headers)}")


def check(found: Columns, where: str) -> None:
    """Refuse a header that could mean two things."""
    for field, columns in found.fields.items():
        if len(columns) > 1:
            both = " and ".join(repr(found.headers[at]) for at in columns[:2])
            flag = f", or pass --column {field}=HEADER" if field in NAMES else ""
            raise UsageError(f"{where}: both {both} could be the {field}. Rename one{flag}.")
    if not in_order([label for label, _ in found.options]):
        shown = ", ".join(found.headers[at] for _, at in found.options)
        raise UsageError(
            f"{where}: the option columns ({shown}) repeat or skip one. "
            "Rename them, or pass --column A=HEADER and so on."
        )
