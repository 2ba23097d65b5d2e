"""A run's criteria: its rubrics and scorers. Each can be taken apart, as a run that has no other."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from apieval.grading.outcomes import decided
from apieval.grading.scorers import by_parts, is_share, main_scorer, scorer_of
from apieval.roles import ANSWER
from apieval.types import UNANSWERED, Graded, ItemResult, PartScore, Run, Score, criterion_of


def as_scored(run: Run, item_results: Sequence[ItemResult]) -> Run:
    """Only a scorer's results show what its main metric is called, and whether that is a share."""
    if not main_scorer(run):
        return run
    parts = [part for each in item_results for part in each.score.parts]
    return replace(run, metrics=(parts[0].criterion,) if parts else run.metrics, is_share=is_share(parts))


def further(graded: Graded) -> list[Graded]:
    """The run by each criterion but the main one."""
    run = graded.run
    if not (run.further_rubrics or run.scorers):
        return []
    found = [part.criterion for part in _others(graded)]
    known = [scorer_of(run, name) for name in (run.metrics[0], *dict.fromkeys(found))]
    silent = [scorer["name"] for scorer in run.scorers if scorer not in known]
    names = dict.fromkeys([*map(criterion_of, run.further_rubrics), *found, *silent])
    return [_alone(graded, name) for name in names]


def _others(graded: Graded) -> Iterator[PartScore]:
    return (part for each in graded.item_results for score in each.scores for part in score.others)


def _alone(graded: Graded, name: str) -> Graded:
    run = graded.run
    rubric = next((each for each in run.further_rubrics if criterion_of(each) == name), None)
    scorer = None if rubric else scorer_of(run, name)
    are_truths = is_share(part for part in _others(graded) if part.criterion == name)
    alone = replace(
        run,
        metrics=(name,),
        is_share=are_truths,
        rubric=rubric,
        further_rubrics=(),
        scorers=(scorer,) if scorer else (),
        second_opinion=False,
        configs=tuple(config for config in run.configs if rubric or config.role == ANSWER),
        cited=(),
        rotate=False,
        samples=1,
    )
    return Graded(
        alone, [decided(alone, tuple(_scores(each.scores, name, are_truths))) for each in graded.item_results]
    )


def _scores(scores: Iterable[Score], name: str, are_truths: bool) -> Iterable[Score]:
    def alone(score: Score) -> Score:
        if score.status in UNANSWERED:
            return Score(score.completion, score.status)
        # Whether the main metric could read an answer says nothing of this criterion.
        reply = score.completion.reply
        start = Score(score.completion, "scored" if reply and reply.stop != "refusal" else score.status)
        own = {at: part for at, part in enumerate(score.every_part) if part.criterion == name}
        found = by_parts(start, list(own.values()), are_truths=are_truths)
        for verdict in score.amendments:
            if verdict.part in own:
                place = list(own).index(verdict.part)
                return replace(found, amendment=verdict._replace(before=alone(verdict.before), part=place))
        return found

    return map(alone, scores)
