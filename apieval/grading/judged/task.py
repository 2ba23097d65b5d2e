"""A conversation of one turn or more. Once it is over, a judge grades each turn."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from apieval.errors import UsageError
from apieval.grading import turns
from apieval.grading.judged import prompts
from apieval.grading.judged.language import is_foreign
from apieval.grading.judged.reading import NO_GRADE, Grade, read_grade
from apieval.grading.task import ROW, STANDS_FOR, Ask, Metric, Role, Row, Rules, Task, TaskInfo, pooled
from apieval.grading.turns import GRADE, UNPENALISED, said, spoken
from apieval.notes import info, text
from apieval.roles import ANSWER, JUDGE
from apieval.types import Completion, Message, PartScore, Prompt, Reply, Rubric, Score, Status

if TYPE_CHECKING:
    from apieval.grading.task import Table

SILENCE = "(답변 없음)"  # stands for an empty answer in the history, where providers reject an empty message
_SENTENCE = "주어진 조건을 차례로 살펴보면 다음과 같은 결론을 얻을 수 있습니다. "


def step(completion: Completion, reply: Reply, rules: Rules) -> Score | Ask:
    if rules.pattern:
        raise UsageError("A judge grades these answers whole, so there is none to read. Leave out --pattern.")
    assert rules.rubric
    item, own = completion.prompt.item, spoken(completion)
    loss, coming = _loss(own[-1]), item.turns[len(own) - 1 :]
    if coming and not loss:
        return Ask([_next_turn(own[-1], coming[0], len(own) + 1)])
    answered = own[:-1] if loss else own
    made = turns.attempts(completion)
    if due := list(_grading_prompts(answered, made, rules.rubric)):
        return Ask(due)
    parts = [_part(number, turn, made[f"grade {number}"][-1], rules.rubric) for number, turn in enumerate(answered, 1)]
    for number in range(len(parts) + 1, len(item.turns) + 2):
        scores = _scores(rules.rubric["lowest"], "", item.in_korean)
        why = info("turn_lost", number=len(own), status=text(str(loss)))
        parts.append(PartScore(f"turn {number}", scores, remarks=(why,)))
    status = loss or ("scored" if all(part.scores for part in parts) else "ungraded")
    grades = ", ".join(f"{part.scores[GRADE]:.3g}" if part.scores else "no grade" for part in parts)
    return Score(completion, status, prediction=grades, parts=tuple(parts))


def _loss(completion: Completion) -> Status | None:
    """Why a turn has no answer to grade, which ends the conversation. An answer that is merely empty is graded."""
    reply = completion.reply
    if reply is None:
        return completion.problem
    if reply.stop == "refusal":
        return "refused"
    return "truncated" if reply.stop == "length" and not said(reply).strip() else None


def _next_turn(last: Completion, question: str, number: int) -> Prompt:
    answer = said(last.reply)
    history = (*last.prompt.messages, Message("assistant", answer if answer.strip() else SILENCE))
    return replace(last.prompt, prefix=history, lead="", text=question, step=f"turn {number}")


def _grading_prompts(
    answered: Sequence[Completion], made: dict[str, list[Completion]], rubric: Rubric
) -> Iterator[Prompt]:
    """For each turn that has no grade yet, and can still get one."""
    for number, turn in enumerate(answered, 1):
        name = f"grade {number}"
        so_far = made.get(name, [])
        if not so_far or not (turns.is_exhausted(so_far) or _grade(so_far[-1], rubric).value is not None):
            conversation = prompts.conversation(answered[:number], rubric)
            messages = prompts.prompt(rubric, conversation, again=bool(so_far))
            system = (Message("system", messages["system"]),)
            yield turns.attempt(Prompt(turn.prompt.item, system, "", messages["user"], role=JUDGE, step=name), so_far)


def _grade(attempt: Completion, rubric: Rubric) -> Grade:
    if attempt.reply is None:
        return Grade(None, f"nothing, as the request was {attempt.problem}")
    if attempt.reply.stop == "length":  # a 1 at its end may be half of a 10
        return Grade(None, "a reply that was cut off")
    read = partial(read_grade, prompt=attempt.prompt.text, lowest=rubric["lowest"], highest=rubric["highest"])
    grade = read(said(attempt.reply))
    if grade.fault == NO_GRADE and not attempt.reply.text.lstrip().startswith("<"):
        # A judge that quotes <think> or a stop token has not begun to think, nor stopped.
        return read(attempt.reply.text.rstrip().rpartition("\n")[2])
    return grade


def _gives_a_grade(attempt: Completion, rules: Rules) -> bool:
    assert rules.rubric
    return _grade(attempt, rules.rubric).value is not None


def _part(number: int, turn: Completion, attempt: Completion, rubric: Rubric) -> PartScore:
    tag, (value, fault) = f"turn {number}", _grade(attempt, rubric)
    reasons = said(attempt.reply).strip() or attempt.message
    if value is None:
        return PartScore(tag, {}, reasons, (info("turn_left_out", fault=fault),))
    scores = _scores(value, said(turn.reply), turn.prompt.item.in_korean)
    remarks = []
    if scores[GRADE] != value:
        remarks.append(info("turn_penalised"))
    if turn.reply and turn.reply.stop == "length":
        remarks.append(info("turn_cut_off"))
    return PartScore(tag, scores, reasons, tuple(remarks))


def _scores(grade: float, answer: str, in_korean: bool) -> dict[str, float]:
    if not in_korean:
        return {GRADE: grade}
    return {GRADE: min(grade, math.sqrt(grade)) if is_foreign(answer) else grade, UNPENALISED: grade}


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


_DESCRIPTION = (
    "A judge grades each turn. It is asked up to three times, and a turn with no grade by then is left out. "
    "A turn that the model refused, or had no room to answer, gets the lowest grade."
)
_ROLES = {ANSWER: Role(_SENTENCE * 20), JUDGE: Role(_SENTENCE * 8 + "\n점수: 1", _gives_a_grade)}
TASK = Task(
    step,
    TaskInfo(description=_DESCRIPTION, templates="bare", answer_tokens=4096, typical_tokens=500, roles=_ROLES),
    METRICS,
)
