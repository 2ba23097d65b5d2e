"""What a kind of task is: what to ask next, and what a reply earned. Both are pure functions."""

from __future__ import annotations

import re
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, NamedTuple

from apieval.types import Completion, Item, PartScore, Prompt, Reply, Rubric, Score

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Table = NDArray[np.float64]

Pattern = re.Pattern[str]
Span = tuple[int, int]
Row = tuple[float, ...]
# A table has a line per question: its subject's number, how many questions it stands for, then its row.
SUBJECT, STANDS_FOR, ROW = 0, 1, 2


class Rules(NamedTuple):
    """What grading knows of the run."""

    metric: str  # the headline
    cot: bool = False
    pattern: Pattern | None = None  # the user's extractor, in place of ours
    rubric: Rubric | None = None


class Verdict(NamedTuple):
    """The slow decision on an answer's `awaits`."""

    input: str
    passed: bool
    detail: str = ""


@dataclass(frozen=True)
class Metric:
    """A metric as a row of numbers per question, so that a bootstrap resamples numbers and not text."""

    row: Callable[[Score], Row]
    statistic: Callable[[Table], float] | None = None  # None: the mean of each row's first number
    binary: bool = False  # that number is 0 or 1
    verdicts: bool = False  # as the headline, it makes answers right or wrong
    percent: bool = True  # a fraction that is shown times 100; otherwise shown as it is
    weighs: Literal["questions", "subjects", "points"] = "questions"  # equally; points are a row's second number
    name: str = ""


def passing(passes: Callable[[Score], bool]) -> Metric:
    """The share of questions that pass."""
    return Metric(lambda score: (float(passes(score)),), binary=True, verdicts=True)


def pooled(scores: Callable[[Score], Sequence[float]], *, percent: bool = True) -> Metric:
    """The mean over every part of every question. A question is one observation, as its parts go together."""

    def row(score: Score) -> Row:
        return pooled_row(scores(score))

    def statistic(table: Table) -> float:
        weights = table[:, STANDS_FOR] * table[:, ROW + 1]
        return float(weights @ table[:, ROW] / weights.sum()) if weights.any() else 0.0

    return Metric(row, statistic, percent=percent, weighs="points")


def pooled_row(parts: Sequence[float]) -> Row:
    return (sum(parts) / len(parts), len(parts)) if parts else (0.0, 0)


class Task:
    """Only `grade` must be written. docs/development.md has a worked example."""

    templates = ""  # which of a language's built-in prompts ask it
    answer_tokens: int | None = None  # room for a reply, unless the benchmark states its own
    typical_tokens: int | None = None  # a dry run's first guess of a reply, where it is far longer than the key
    metrics: Mapping[str, Metric] = {}  # its own metrics; the accuracies come with every kind
    version = ""  # of `decide`: a new one sets stored verdicts aside
    decides_offline = False  # `decide` is safe and quick enough for `apieval score` to call
    runs_code = False  # `decide` runs what the model wrote, which the user must allow
    follows = False  # `follow` asks for more
    roles: tuple[str, ...] = ()  # the other models that `follow` asks, such as "judge"

    def grade(self, completion: Completion, reply: Reply, rules: Rules) -> Score:
        """What a reply earned. An "unparsed" one is then told apart from those cut off or refused.

        An answer that needs a slow verdict is "pending", with the input for `decide` in `awaits`.
        A kind that `follows` also grades what was refused or rejected, for which `reply` is empty.
        """
        raise NotImplementedError

    def follow(self, completion: Completion, rules: Rules) -> Sequence[Prompt]:
        """What to ask next, given a reply and those in its `later`. `grade` is called once nothing is new.

        Each prompt has a `role` and a `step`, and no such pair is asked twice.
        """
        return ()

    def understands(self, completion: Completion, reply: Reply, rules: Rules) -> bool:
        """Whether one reply, taken alone, surely responds to its prompt. A server's notice does not."""
        score = self.grade(completion, reply, rules)
        return score.status == "correct" or score.choice is not None

    def ungraded(self, completion: Completion, rules: Rules) -> Sequence[Completion]:
        """For each part that another model has failed to grade, its last attempt."""
        return ()

    def stand_in(self, prompt: Prompt) -> str:
        """A reply of the usual length and form, from which a dry run foresees what will follow."""
        return "가" * (self.typical_tokens or 1)

    def forfeit(self, item: Item) -> tuple[PartScore, ...]:
        """The marks of a question that was refused, rejected, cut off or not understood."""
        return ()

    def allowed(self, prompt: Prompt) -> Sequence[str]:
        """Every possible answer, where there is a short list. It gives label counts and baselines."""
        return ()

    def picks_one(self, item: Item) -> bool:
        """Whether one option is the whole answer, as log-likelihood and constrained decoding need."""
        return False

    def votable(self, metric: str) -> bool:
        """Whether answers are short enough for samples to agree on one. If not, the first sample stands."""
        return True

    def advice(self, scores: Sequence[Score], run_id: str) -> str | None:
        """A warning on how replies that were not understood could be read."""
        return None

    def require(self) -> None:
        """Raise UsageError now, before anything is paid, if replies could not be graded."""

    def decide(self, inputs: Sequence[str]) -> Generator[Verdict]:
        """Slow verdicts, in any order. It runs in a worker thread, and must bound its own time."""
        raise NotImplementedError

    def settle(self, score: Score, verdict: Verdict) -> Score:
        """An answer once the verdict that it awaited is in."""
        return replace(score, status="correct" if verdict.passed else "wrong", detail=verdict.detail)

    @property
    def decides(self) -> bool:
        return type(self).decide is not Task.decide
