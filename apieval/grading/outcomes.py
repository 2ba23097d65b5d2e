"""From stored replies to one verdict per question, for any kind of task."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from apieval.errors import UsageError
from apieval.grading.extract.reader import is_refusal
from apieval.grading.kind import Kind, Pattern, Rules, Verdict
from apieval.grading.kinds import kind_of
from apieval.grading.labels import given
from apieval.grading.neural import scores
from apieval.types import GRADED, UNANSWERED, Answer, Decision, Exchange, Json, Outcome, Reply, Run, Trial

TIE = "tie"  # the rule of a question whose samples split evenly


def read(run: Run, exchanges: Iterable[Exchange], pattern: Pattern | None = None) -> list[Answer]:
    """What each reply earned, short of any slow verdict."""
    kind, rules = kind_of(run.kind), _rules(run, pattern)
    answers = []
    for exchange in exchanges:
        answer = _read(kind, exchange, rules)
        if answer.status not in GRADED and answer.status not in UNANSWERED and not answer.marks:
            answer = replace(answer, marks=kind.forfeit(exchange.trial.item))
        answers.append(answer)
    return answers


def _read(kind: Kind, exchange: Exchange, rules: Rules) -> Answer:
    reply = exchange.reply
    if kind.follows:
        return _read_thread(kind, exchange, rules)
    if reply is None:
        return Answer(exchange, exchange.problem)
    if reply.stop == "refusal":
        return Answer(exchange, "refused")
    answer = kind.grade(exchange, reply, rules)
    if answer.status != "unparsed":
        return answer
    if reply.stop == "length":
        return replace(answer, status="truncated")
    return Answer(exchange, "refused") if is_refusal(reply.text) else answer


def _read_thread(kind: Kind, exchange: Exchange, rules: Rules) -> Answer:
    if waiting := _waiting(exchange):
        return Answer(exchange, waiting.problem)
    if _unasked(kind, exchange, rules):
        return Answer(exchange, "pending")
    return kind.grade(exchange, exchange.reply or Reply(""), rules)


def next_trials(run: Run, exchange: Exchange) -> list[Trial]:
    """What to ask next. Nothing, while a reply is missing or after a refusal."""
    if _waiting(exchange):
        return []
    return _unasked(kind_of(run.kind), exchange, _rules(run))


def is_understood(run: Run, exchange: Exchange) -> bool:
    alone = replace(exchange, later=()) if exchange.later else exchange
    return alone.reply is not None and kind_of(run.kind).understands(alone, alone.reply, _rules(run))


def ungraded(run: Run, exchanges: Iterable[Exchange]) -> list[Exchange]:
    """The judge's last attempt at each turn that it has failed to grade."""
    kind, rules = kind_of(run.kind), _rules(run)
    return [each for exchange in exchanges if exchange.later for each in kind.ungraded(exchange, rules)]


def _rules(run: Run, pattern: Pattern | None = None) -> Rules:
    return Rules(run.metrics[0], run.cot, pattern, run.rubric)


def _waiting(exchange: Exchange) -> Exchange | None:
    """What is missing: first of all what failed, which leaves the question undetermined."""
    missing = (each for each in exchange.thread if each.is_waiting)
    return min(missing, key=lambda each: UNANSWERED.index(each.problem), default=None)


def _unasked(kind: Kind, exchange: Exchange, rules: Rules) -> list[Trial]:
    if exchange.reply is None or exchange.reply.stop == "refusal":
        return []
    asked = {(each.trial.role, each.trial.step) for each in exchange.thread}
    return [trial for trial in kind.follow(exchange, rules) if (trial.role, trial.step) not in asked]


def digest(run: Run, awaited: str) -> str:
    """What a slow verdict is stored under. Those of programs have no version, as in release 0.1.0."""
    version = kind_of(run.kind).version
    grader = f"{run.kind}\0{version}\0" if version else ""
    return hashlib.sha256((grader + awaited).encode(errors="surrogatepass")).hexdigest()


def needs_verdicts(run: Run) -> bool:
    return kind_of(run.kind).decides or bool(scores.wanted(run))


def undecided(run: Run, answers: Iterable[Answer], decisions: Mapping[str, Decision]) -> list[str]:
    """The inputs of the slow verdicts that are still missing, each once."""
    awaited = dict.fromkeys(answer.awaits for answer in answers if answer.awaits)
    return [each for each in awaited if digest(run, each) not in decisions]


def conclude(run: Run, answers: Iterable[Answer], decisions: Mapping[str, Decision]) -> list[Outcome]:
    """One outcome per question. Its trials are adjacent, and those in the original option order lead."""
    kind = kind_of(run.kind)
    votes = kind.votable(run.metrics[0])

    def settle(answer: Answer) -> Answer:
        decision = decisions.get(digest(run, answer.awaits))
        if decision is None:
            return answer
        return kind.settle(answer, Verdict(answer.awaits, decision.passed, decision.detail))

    outcomes = []
    for _, trials in groupby(scores.marked(run, answers, decisions), key=lambda answer: answer.exchange.trial.item.id):
        own = tuple([settle(answer) if answer.awaits else answer for answer in trials])
        answer = own[0]
        if len(own) > 1:
            missing = (each for status in UNANSWERED for each in own if each.status == status)
            answer = next(missing, None) or (vote(by_rotation(own)[0]) if votes else answer)
        outcomes.append(Outcome(answer.exchange.trial.item, answer, own, answer.status))
    return outcomes


def judge(
    run: Run, exchanges: Iterable[Exchange], decisions: Mapping[str, Decision] = {}, pattern: Pattern | None = None
) -> list[Outcome]:
    """`read` and `conclude` at once."""
    return conclude(run, read(run, exchanges, pattern), decisions)


def by_rotation(answers: Iterable[Answer]) -> list[list[Answer]]:
    """A question's samples for each rotation, the original first. Imported samples may each have their own order."""
    rotations: dict[int, list[Answer]] = {}
    seen: Counter[int] = Counter()
    for answer in answers:
        sample = answer.exchange.trial.sample
        rotations.setdefault(seen[sample], []).append(answer)
        seen[sample] += 1
    return list(rotations.values())


def ballot(answer: Answer) -> int | str | None:
    """What an answer votes for, if anything."""
    if answer.status not in GRADED:
        return None
    if answer.choice is not None:
        return answer.choice
    return answer.ballot or answer.prediction


def vote(samples: Sequence[Answer]) -> Answer:
    """The first sample that gave the commonest answer. A tie is no answer."""
    if len(samples) == 1:
        return samples[0]
    ranked = Counter(cast for sample in samples if (cast := ballot(sample)) is not None).most_common(2)
    if not ranked:
        commonest = Counter(sample.status for sample in samples).most_common(1)[0][0]
        return next(sample for sample in samples if sample.status == commonest)
    if len(ranked) == 2 and ranked[0][1] == ranked[1][1]:
        return Answer(samples[0].exchange, "unparsed", rule=TIE)
    return next(sample for sample in samples if ballot(sample) == ranked[0][0])


def compile_pattern(text: str) -> Pattern:
    try:
        if text:
            return re.compile(text)
        cause = "it is empty"
    except (re.error, OverflowError, RecursionError) as error:
        cause = str(error)
    raise UsageError(
        f"--pattern is not a usable regular expression: {cause}. Put the answer in a group, as in '정답은 ([A-D])'."
    )


def changes(before: list[Outcome], after: list[Outcome]) -> Json:
    """The questions whose status or answer differs between two readings of the same replies."""
    items: list[Json] = [
        {
            "item": old.item.id,
            "subject": old.item.subject,
            "before": {"status": old.status, "answer": given(old.answer)},
            "after": {"status": new.status, "answer": given(new.answer)},
        }
        for old, new in zip(before, after, strict=True)
        if (old.status, ballot(old.answer)) != (new.status, ballot(new.answer))
    ]
    moves = Counter((item["before"]["status"], item["after"]["status"]) for item in items)
    return {
        "changed": len(items),
        "transitions": [{"before": old, "after": new, "count": n} for (old, new), n in moves.most_common()],
        "items": items,
    }
