"""A conversation of one turn or more. Once it is over, a judge grades each turn."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from apieval.errors import UsageError
from apieval.grading.judged import rubrics
from apieval.grading.judged.language import is_foreign
from apieval.grading.judged.reading import Grade, read_grade
from apieval.grading.judged.rubrics import Turn
from apieval.grading.task import ROW, STANDS_FOR, Metric, Row, Rules, Task, pooled
from apieval.grading.turns import GRADE, UNPENALISED, said, spoken
from apieval.types import ANSWER, JUDGE, Completion, Message, PartScore, Prompt, Reply, Rubric, Score, Status

if TYPE_CHECKING:
    from apieval.grading.task import Table

ATTEMPTS = 3  # to get a grade for one turn
SILENCE = "(답변 없음)"  # stands for an empty answer in the history, where providers reject an empty message
_SENTENCE = "주어진 조건을 차례로 살펴보면 다음과 같은 결론을 얻을 수 있습니다. "
USUAL_SENTENCES = {ANSWER: 20, JUDGE: 8}


def _loss(completion: Completion) -> Status | None:
    """Why a turn has no answer to grade, which ends the conversation. An answer that is merely empty is graded."""
    reply = completion.reply
    if reply is None:
        return completion.problem
    if reply.stop == "refusal":
        return "refused"
    return "truncated" if reply.stop == "length" and not said(reply).strip() else None


class _Judging(NamedTuple):
    """One turn before the judge."""

    turns: Sequence[Turn]  # up to this one
    attempts: Sequence[Completion]
    rubric: Rubric

    @property
    def grade(self) -> Grade:
        """That of the last attempt, since a grade ends the attempts."""
        if not self.attempts:
            return Grade(None)
        last = self.attempts[-1]
        if last.reply is None:
            return Grade(None, f"nothing, as the request was {last.problem}")
        if last.reply.stop == "length":  # a 1 at its end may be half of a 10
            return Grade(None, "a reply that was cut off")
        shown = [text for turn in self.turns for text in (turn.question, turn.answer)]
        return read_grade(said(last.reply), shown, self.rubric["lowest"], self.rubric["highest"])

    @property
    def is_over(self) -> bool:
        turned_away = any(each.reply is None for each in self.attempts)
        return turned_away or len(self.attempts) >= ATTEMPTS or self.grade.value is not None

    def next_attempt(self, first: Prompt) -> Prompt:
        made = len(self.attempts)
        messages = rubrics.prompt(self.rubric, self.turns, again=made > 0)
        step = _step(len(self.turns)) + (f", attempt {made + 1}" if made else "")
        system = (Message("system", messages["system"]),)
        # The number of the sample gives each attempt a cache key of its own.
        return Prompt(first.item, system, "", messages["user"], sample=made, role=JUDGE, step=step)


def _step(number: int) -> str:
    return f"grade {number}"


def _judgings(completion: Completion, rules: Rules) -> Iterator[_Judging]:
    if rules.pattern:
        raise UsageError("A judge grades these answers whole, so there is none to read. Leave out --pattern.")
    assert rules.rubric
    item = completion.prompt.item
    questions = ("\n\n".join(filter(None, (item.passage, item.question))), *item.turns)
    references = dict(enumerate((item.reference, *item.turn_references)))
    turns: list[Turn] = []
    for at, own in enumerate(spoken(completion)):
        if _loss(own):
            return
        turns = [*turns, Turn(questions[at], references.get(at, ""), said(own.reply))]
        attempts = [each for each in completion.later if each.prompt.step.partition(",")[0] == _step(at + 1)]
        yield _Judging(turns, attempts, rules.rubric)


def _grades(name: str) -> Metric:
    return pooled(lambda score: [part.scores.get(name, part.scores[GRADE]) for part in graded(score)], percent=False)


def graded(score: Score) -> list[PartScore]:
    return [part for part in score.parts if part.scores]


def _by_turn(score: Score) -> Row:
    """For each turn, its grade and whether it has one."""
    return tuple(number for part in score.parts for number in (part.scores.get(GRADE, 0), bool(part.scores)))


def _mean_of_turns(table: "Table") -> float:
    totals = table[:, STANDS_FOR] @ table[:, ROW:]
    grades, counts = totals[0::2], totals[1::2]
    return float((grades[counts > 0] / counts[counts > 0]).mean())


METRICS = {
    "mean grade": _grades(GRADE),
    "mean grade without the penalty": _grades(UNPENALISED),
    "mean of turns": Metric(_by_turn, _mean_of_turns, percent=False),
}


class Judged(Task):
    templates = "bare"
    answer_tokens = 4096
    typical_tokens = 500
    metrics = METRICS
    follows = True
    roles = (JUDGE,)

    def follow(self, completion: Completion, rules: Rules) -> Sequence[Prompt]:
        *_, last = own = spoken(completion)
        coming = completion.prompt.item.turns[len(own) - 1 :]
        if coming and not _loss(last):
            answer = said(last.reply)
            history = (*last.prompt.messages, Message("assistant", answer if answer.strip() else SILENCE))
            return [replace(last.prompt, prefix=history, lead="", text=coming[0], step=f"turn {len(own) + 1}")]
        return [each.next_attempt(completion.prompt) for each in _judgings(completion, rules) if not each.is_over]

    def grade(self, completion: Completion, reply: Reply, rules: Rules) -> Score:
        assert rules.rubric
        item, own = completion.prompt.item, spoken(completion)
        parts = [_mark(each, turn) for each, turn in zip(_judgings(completion, rules), own, strict=False)]
        loss = _loss(own[-1])
        for number in range(len(parts) + 1, len(item.turns) + 2):
            scores = _scores(rules.rubric["lowest"], "", item.in_korean)
            parts.append(PartScore(f"turn {number}", scores, f"The lowest grade, as turn {len(own)} was {loss}."))
        status = loss or ("scored" if all(part.scores for part in parts) else "ungraded")
        grades = ", ".join(f"{part.scores[GRADE]:.3g}" if part.scores else "no grade" for part in parts)
        return Score(completion, status, prediction=grades, parts=tuple(parts))

    def understands(self, completion: Completion, reply: Reply, rules: Rules) -> bool:
        assert rules.rubric
        return completion.prompt.role == JUDGE and _Judging([], [completion], rules.rubric).grade.value is not None

    def ungraded(self, completion: Completion, rules: Rules) -> Sequence[Completion]:
        judgings = (each for each in _judgings(completion, rules) if not any(one.is_waiting for one in each.attempts))
        return [each.attempts[-1] for each in judgings if each.is_over and each.grade.value is None]

    def stand_in(self, prompt: Prompt) -> str:
        return _SENTENCE * USUAL_SENTENCES[prompt.role] + ("\n점수: 1" if prompt.role == JUDGE else "")

    def votable(self, metric: str) -> bool:
        return False


def _mark(judging: _Judging, turn: Completion) -> PartScore:
    tag, (value, fault), last = f"turn {len(judging.turns)}", judging.grade, judging.attempts[-1]
    reasons = said(last.reply).strip() or last.message
    if value is None:
        return PartScore(tag, {}, f"Left out: the judge gave {fault}.\n{reasons}".strip())
    scores = _scores(value, judging.turns[-1].answer, turn.prompt.item.in_korean)
    remarks = []
    if scores[GRADE] != value:
        remarks.append("The square root of the judge's grade, as the answer is not in Korean.")
    if turn.reply and turn.reply.stop == "length":
        remarks.append("The answer was cut off, and is graded as it stands.")
    return PartScore(tag, scores, "\n".join([*remarks, reasons]))


def _scores(grade: float, answer: str, in_korean: bool) -> dict[str, float]:
    if not in_korean:
        return {GRADE: grade}
    return {GRADE: min(grade, math.sqrt(grade)) if is_foreign(answer) else grade, UNPENALISED: grade}


TASK = Judged()
