"""Who graded a run, and how far two judges agree."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from apieval.grading.scorers import main_scorer
from apieval.grading.turns import GRADE, UNPENALISED, said, spoken
from apieval.redaction import masked
from apieval.roles import JUDGE
from apieval.scoring.names import same_model
from apieval.summary import Cost, Judge
from apieval.types import PartScore, Run, Score


@dataclass(frozen=True)
class Agreement:
    """How far two judges' grades of the same turns agree."""

    turns: int
    exact: float
    within_one: float
    mean_absolute_difference: float
    pearson: float | None
    spearman: float | None


def describe(run: Run, scores: Sequence[Score], costs: Mapping[str, Cost]) -> Judge | None:
    config, rubric = run.roles.get(JUDGE), run.rubric
    if not (config and rubric):
        return None
    parts = [part for score in scores for part in score.parts]
    asked = [each for score in scores for each in score.completion.later if each.prompt.role == JUDGE]
    own = [each.reply for score in scores for each in spoken(score.completion) if each.reply]
    return Judge(
        provider=config.provider,
        model=config.model,
        endpoint=config.endpoint,
        params=masked(config.params),
        served_models=dict(Counter(each.reply.model for each in asked if each.reply and each.reply.model)),
        prompt=rubric["name"],
        prompt_hash=run.rubric_hash,
        scale=[rubric["lowest"], rubric["highest"]],
        turns=len(parts),
        ungraded=sum(not part.scores for part in parts),
        asked_again=sum(each.prompt.sample == 1 for each in asked),
        cut_off=sum(reply.stop == "length" and bool(said(reply).strip()) for reply in own),
        penalised=sum(part.scores[GRADE] != _given(part) for part in parts if part.scores),
        costs=dict(costs),
    )


def _given(part: PartScore) -> float:
    """The grade as the judge gave it."""
    return part.scores.get(UNPENALISED, part.scores[GRADE])


def settings(run: Run) -> dict[str, object]:
    """Lists what decides a run's grades."""
    config = run.roles.get(JUDGE)
    if not config:
        return {}
    params = {f"judge.params.{name}": value for name, value in config.params.items()}
    return {"judge": config.model, "judge.endpoint": config.endpoint, "judge.prompt_hash": run.rubric_hash, **params}


def yardstick(run: Run) -> str:
    """A hash of the rubric or the scorer that gives the run's main metric, if one does."""
    scorer = main_scorer(run)
    return scorer["digest"] if scorer else run.rubric_hash


def alike(first: Run, second: Run) -> bool:
    """Whether their scores are on one judge's scale, or one scorer's."""
    one, other = first.roles.get(JUDGE), second.roles.get(JUDGE)
    one_judge = same_model(one.model, other.model) if one and other else one is other
    return one_judge and yardstick(first) == yardstick(second)


def same_answers(pairs: Sequence[tuple[Score, Score]]) -> bool:
    def words(score: Score) -> list[str]:
        return [said(each.reply) for each in spoken(score.completion)]

    return all(words(one) == words(other) for one, other in pairs)


def agreement(pairs: Sequence[tuple[Score, Score]]) -> Agreement | None:
    """Compares two judges on the turns that both graded. A turn without an answer was shown to neither."""
    from scipy.stats import pearsonr, spearmanr

    grades = [
        (_given(ours), _given(theirs))
        for one, other in pairs
        for ours, theirs in zip(one.parts, other.parts, strict=False)
        if ours.detail  # the judge's reasons
    ]
    if not grades:
        return None
    first, second = zip(*grades, strict=True)
    gaps = [abs(one - other) for one, other in grades]
    varied = len(set(first)) > 1 and len(set(second)) > 1
    return Agreement(
        turns=len(grades),
        exact=fmean(gap == 0 for gap in gaps),
        within_one=fmean(gap <= 1 for gap in gaps),
        mean_absolute_difference=fmean(gaps),
        pearson=float(pearsonr(first, second).statistic) if varied else None,
        spearman=float(spearmanr(first, second).statistic) if varied else None,
    )
