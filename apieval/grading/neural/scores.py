"""Stored neural scores: their keys, how they reach an answer, and which of a run's metrics they complete."""

import hashlib
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from apieval.benchmarks.suites import COMET, NEURAL
from apieval.grading.task import Metric, Row
from apieval.grading.text_metrics import as_compared
from apieval.notes import Note, info, text
from apieval.types import UNANSWERED, CheckResult, ItemResult, PartScore, Run, Score

SCORE = "score"  # its name within a mark
_EMPTY = "As on the leaderboard, COMET scores an unread reply as an empty translation, which can get more than 0."


class Scorer(NamedTuple):
    """What gave a score. Only the leaderboard's model gets the leaderboard's name for the metric."""

    metric: str
    origin: str  # the model, a hash of its weights, and the packages' versions

    def key(self, segment: str) -> str:
        return _digest("score", self.origin, segment)

    def stored(self) -> CheckResult:
        return CheckResult(True, json.dumps(self))


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(("neural", *parts)).encode(errors="surrogatepass")).hexdigest()


def scorer_key(run: Run, metric: str) -> str:
    """Where the store says which scorer a run's metric is from, since scoring asks no package."""
    return _digest("scorer", run.id, metric)


def wanted(run: Run) -> list[str]:
    return [metric for metric in run.metrics if metric in NEURAL]


def family(metric: str) -> str:
    """The start of the metric's name, which it keeps under any model."""
    return metric.rpartition("_")[0]


def is_neural(name: str) -> bool:
    return name.startswith(tuple(map(family, NEURAL)))


def title(metric: str) -> str:
    return "COMET" if metric == COMET else "BERTScore"


def segment(score: Score) -> str:
    """A scorer's input, as one line of ASCII: the source, the answer and the reference. No answer is an empty one."""
    item = score.completion.prompt.item
    source = item.question.encode(errors="replace").decode()
    return json.dumps([source, *as_compared(score.prediction, item.reference)])


def answered(scores: Iterable[Score]) -> list[Score]:
    return [score for score in scores if score.status not in UNANSWERED]


def marked(run: Run, scores: Iterable[Score], decisions: Mapping[str, CheckResult]) -> Iterable[Score]:
    """The answers, each with a mark for every score that the store has for it."""
    chosen = (decisions.get(scorer_key(run, metric)) for metric in wanted(run))
    scorers = [Scorer(*json.loads(each.detail)) for each in chosen if each]

    def mark(score: Score) -> Score:
        scored = segment(score)
        found = {scorer: decisions.get(scorer.key(scored)) for scorer in scorers}
        parts = [PartScore(by.metric, {SCORE: float(kept.detail)}, by.origin) for by, kept in found.items() if kept]
        return replace(score, parts=(*score.parts, *parts))

    if not scorers:
        return scores
    return [score if score.status in UNANSWERED else mark(score) for score in scores]


@cache
def metric(name: str) -> Metric:
    def row(score: Score) -> Row:
        # Not 0, so that a score that was never computed cannot pass for a low one.
        return (next((part.scores[SCORE] for part in score.parts if part.tag == name), math.nan),)

    other_comet = name.startswith(family(COMET)) and name != COMET  # many are not on a scale of 0 to 1
    return Metric(row, percent=not other_comet)


def as_scored(run: Run, item_results: Sequence[ItemResult]) -> Run:
    """The run with those of its metrics that every answer has a score for, and a note on each neural one."""
    if not wanted(run):
        return run
    scores = answered(score for item_result in item_results for score in item_result.scores)
    if not scores:
        return run
    metrics, notes = [], []
    for metric in run.metrics:
        if metric not in NEURAL:
            metrics.append(metric)
            continue
        parts = [part for score in scores for part in score.parts if part.tag.startswith(family(metric))]
        if len(parts) == len(scores):
            metrics.append(parts[0].tag)
            notes.append(text(_origin_note(metric, parts[0])))
            if metric == COMET and not all(score.prediction for score in scores):
                notes.append(text(_EMPTY))
        else:
            notes.append(_missing_note(metric, len(parts), len(scores), is_main=metric == run.metrics[0]))
    return replace(run, metrics=tuple(metrics), notes=(*run.notes, *(note for note in notes if note not in run.notes)))


def _origin_note(metric: str, part: PartScore) -> str:
    note = f"{title(metric)} is from {part.detail}."
    if part.tag == metric:
        return note
    return f"{note} The leaderboard computes {metric} another way, so the two are not comparable."


def _missing_note(metric: str, scored: int, replies: int, *, is_main: bool) -> Note:
    name = title(metric)
    effect, remedy = info("scorer_was_main") if is_main else "", info("scorer_remedy", name=name)
    if scored:
        return info("scorer_partial", name=name, scored=scored, replies=replies, effect=effect, remedy=remedy)
    return info("scorer_missing", name=name, effect=effect, remedy=remedy)
