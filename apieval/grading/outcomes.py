"""From stored replies to one verdict per question, for any kind of task."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from apieval.errors import UsageError
from apieval.grading.extract.reader import is_refusal
from apieval.grading.labels import given
from apieval.grading.neural import scores as neural
from apieval.grading.task import Pattern, Rules, Task, Verdict
from apieval.grading.tasks import task_of
from apieval.types import GRADED, UNANSWERED, Completion, Decision, ItemResult, Json, Prompt, Reply, Run, Score

TIE = "tie"  # the rule of a question whose samples split evenly


def read(run: Run, completions: Iterable[Completion], pattern: Pattern | None = None) -> list[Score]:
    """What each reply earned, short of any slow verdict."""
    task, rules = task_of(run.task), _rules(run, pattern)
    scores = []
    for completion in completions:
        score = _read(task, completion, rules)
        if score.status not in GRADED and score.status not in UNANSWERED and not score.parts:
            score = replace(score, parts=task.forfeit(completion.prompt.item))
        scores.append(score)
    return scores


def _read(task: Task, completion: Completion, rules: Rules) -> Score:
    reply = completion.reply
    if task.follows:
        return _read_thread(task, completion, rules)
    if reply is None:
        return Score(completion, completion.problem)
    if reply.stop == "refusal":
        return Score(completion, "refused")
    score = task.grade(completion, reply, rules)
    if score.status != "unparsed":
        return score
    if reply.stop == "length":
        return replace(score, status="truncated")
    return Score(completion, "refused") if is_refusal(reply.text) else score


def _read_thread(task: Task, completion: Completion, rules: Rules) -> Score:
    if waiting := _waiting(completion):
        return Score(completion, waiting.problem)
    if _unasked(task, completion, rules):
        return Score(completion, "pending")
    return task.grade(completion, completion.reply or Reply(""), rules)


def next_prompts(run: Run, completion: Completion) -> list[Prompt]:
    """What to ask next. Nothing, while a reply is missing or after a refusal."""
    if _waiting(completion):
        return []
    return _unasked(task_of(run.task), completion, _rules(run))


def is_understood(run: Run, completion: Completion) -> bool:
    alone = replace(completion, later=()) if completion.later else completion
    return alone.reply is not None and task_of(run.task).understands(alone, alone.reply, _rules(run))


def ungraded(run: Run, completions: Iterable[Completion]) -> list[Completion]:
    """The judge's last attempt at each turn that it has failed to grade."""
    task, rules = task_of(run.task), _rules(run)
    return [each for completion in completions if completion.later for each in task.ungraded(completion, rules)]


def _rules(run: Run, pattern: Pattern | None = None) -> Rules:
    return Rules(run.metrics[0], run.cot, pattern, run.rubric)


def _waiting(completion: Completion) -> Completion | None:
    """What is missing: first of all what failed, which leaves the question undetermined."""
    missing = (each for each in completion.thread if each.is_waiting)
    return min(missing, key=lambda each: UNANSWERED.index(each.problem), default=None)


def _unasked(task: Task, completion: Completion, rules: Rules) -> list[Prompt]:
    if completion.reply is None or completion.reply.stop == "refusal":
        return []
    asked = {(each.prompt.role, each.prompt.step) for each in completion.thread}
    return [prompt for prompt in task.follow(completion, rules) if (prompt.role, prompt.step) not in asked]


def digest(run: Run, awaited: str) -> str:
    """What a slow verdict is stored under. Those of programs have no version, as in release 0.1.0."""
    version = task_of(run.task).version
    grader = f"{run.task}\0{version}\0" if version else ""
    return hashlib.sha256((grader + awaited).encode(errors="surrogatepass")).hexdigest()


def needs_verdicts(run: Run) -> bool:
    return task_of(run.task).decides or bool(neural.wanted(run))


def undecided(run: Run, scores: Iterable[Score], decisions: Mapping[str, Decision]) -> list[str]:
    """The inputs of the slow verdicts that are still missing, each once."""
    awaited = dict.fromkeys(score.awaits for score in scores if score.awaits)
    return [each for each in awaited if digest(run, each) not in decisions]


def conclude(run: Run, scores: Iterable[Score], decisions: Mapping[str, Decision]) -> list[ItemResult]:
    """One outcome per question. Its prompts are adjacent, and those in the original option order lead."""
    task = task_of(run.task)
    votes = task.votable(run.metrics[0])

    def settle(score: Score) -> Score:
        decision = decisions.get(digest(run, score.awaits))
        if decision is None:
            return score
        return task.settle(score, Verdict(score.awaits, decision.passed, decision.detail))

    item_results = []
    for _, prompts in groupby(neural.marked(run, scores, decisions), key=lambda score: score.completion.prompt.item.id):
        own = tuple([settle(score) if score.awaits else score for score in prompts])
        score = own[0]
        if len(own) > 1:
            missing = (each for status in UNANSWERED for each in own if each.status == status)
            score = next(missing, None) or (vote(by_rotation(own)[0]) if votes else score)
        item_results.append(ItemResult(score.completion.prompt.item, score, own, score.status))
    return item_results


def judge(
    run: Run, completions: Iterable[Completion], decisions: Mapping[str, Decision] = {}, pattern: Pattern | None = None
) -> list[ItemResult]:
    """`read` and `conclude` at once."""
    return conclude(run, read(run, completions, pattern), decisions)


def by_rotation(scores: Iterable[Score]) -> list[list[Score]]:
    """A question's samples for each rotation, the original first. Imported samples may each have their own order."""
    rotations: dict[int, list[Score]] = {}
    seen: Counter[int] = Counter()
    for score in scores:
        sample = score.completion.prompt.sample
        rotations.setdefault(seen[sample], []).append(score)
        seen[sample] += 1
    return list(rotations.values())


def ballot(score: Score) -> int | str | None:
    """What an answer votes for, if anything."""
    if score.status not in GRADED:
        return None
    if score.choice is not None:
        return score.choice
    return score.ballot or score.prediction


def vote(samples: Sequence[Score]) -> Score:
    """The first sample that gave the commonest answer. A tie is no answer."""
    if len(samples) == 1:
        return samples[0]
    ranked = Counter(cast for sample in samples if (cast := ballot(sample)) is not None).most_common(2)
    if not ranked:
        commonest = Counter(sample.status for sample in samples).most_common(1)[0][0]
        return next(sample for sample in samples if sample.status == commonest)
    if len(ranked) == 2 and ranked[0][1] == ranked[1][1]:
        return Score(samples[0].completion, "unparsed", rule=TIE)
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


def changes(before: list[ItemResult], after: list[ItemResult]) -> Json:
    """The questions whose status or answer differs between two readings of the same replies."""
    items: list[Json] = [
        {
            "item": old.item.id,
            "subject": old.item.subject,
            "before": {"status": old.status, "answer": given(old.score)},
            "after": {"status": new.status, "answer": given(new.score)},
        }
        for old, new in zip(before, after, strict=True)
        if (old.status, ballot(old.score)) != (new.status, ballot(new.score))
    ]
    moves = Counter((item["before"]["status"], item["after"]["status"]) for item in items)
    return {
        "changed": len(items),
        "transitions": [{"before": old, "after": new, "count": n} for (old, new), n in moves.most_common()],
        "items": items,
    }
