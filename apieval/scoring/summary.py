"""The one place where a run's result is built: the figures, what they rest on, and how they were obtained."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from operator import attrgetter
from typing import Literal, get_args

from apieval.grading.neural.scores import as_scored
from apieval.grading.outcomes import ballot
from apieval.grading.task import Metric, Row
from apieval.groups import grouped
from apieval.redaction import masked
from apieval.scoring import full_set, judges, metrics, robustness, tags
from apieval.scoring.diagnosis import MANY, diagnose
from apieval.scoring.humans import against_humans
from apieval.scoring.latency import latency
from apieval.scoring.metrics import MACRO, MICRO, Rows
from apieval.scoring.samples import sampled
from apieval.scoring.statistics import covering
from apieval.summary import (
    Account,
    Accuracy,
    Counts,
    Estimate,
    Extremes,
    Figure,
    Part,
    ReplySource,
    Result,
    RunRecord,
    Skipped,
    Subject,
    Summary,
)
from apieval.types import UNANSWERED, ItemResult, Run, Score, Status


class _Scores:
    """A run's metrics, in all and by subject.

    A value is of the questions that were measured. Its interval also allows for the worst and the best that the
    undetermined ones could have been.
    """

    def __init__(self, run: Run, item_results: Sequence[ItemResult]) -> None:
        self.run, self.headline = run, metrics.headline(run)
        scores = [each.score for each in item_results if each.status not in UNANSWERED]
        self.interval = self._interval(scores)
        # A question with no grade at all stands for no other, so those that have one keep their weights.
        self.population = Counter(run.population) - Counter(map(_subject, filter(_has_no_score, scores)))
        scores = [score for score in scores if not _has_no_score(score)]
        self.own = [metrics.find(run.task, name) for name in run.metrics]
        self.rows = {metric: metrics.rows(metric, scores) for metric in self.own if metric not in (MACRO, MICRO)}
        if self.headline.verdicts:
            self.rows[MACRO] = self.rows[MICRO] = metrics.rows(MICRO, scores)
        self._extremes = {metric: _extremes(run, metric, item_results) for metric in self.rows}
        self.finite = self.interval == "margin"
        self.figures = {metric: self._figure(metric) for metric in dict.fromkeys([*self.own, *self.rows])}

    def _interval(self, scores: Sequence[Score]) -> Literal["full", "sample", "margin"]:
        # A margin speaks for the full set only once every subject has an answer.
        if self.run.margin is not None and set(map(_subject, scores)) >= self.run.population.keys():
            return "margin"
        return "full" if len(scores) >= sum(self.run.population.values()) else "sample"

    def _estimate(self, metric: Metric, rows: Rows, population: Mapping[str, int]) -> Estimate:
        if self.finite:
            return full_set.estimate(metric, rows, population, self.run.rubric)
        return metrics.estimate(metric, rows, population)

    def _widened(self, metric: Metric, subjects: Container[str] | None = None) -> Estimate:
        found = self._estimate(metric, _only(self.rows[metric], subjects), self.population)
        if found.value is None or not self._extremes[metric]:
            return found
        ends = [self._estimate(metric, _only(rows, subjects), self.run.population) for rows in self._extremes[metric]]
        return covering(found, *ends)

    def _figure(self, metric: Metric) -> Figure:
        found = self._widened(metric)
        return Figure(metric.name, found.value, found.low, found.high, metric.percent)

    def part(self, subjects: Sequence[str]) -> Part:
        scored, right = _only(self.rows[self.headline], subjects), _only(self.rows.get(MICRO, {}), subjects)
        whole = len(scored) == len(self.rows[self.headline])  # no need to resample the same questions again
        found = self.figures[self.headline] if whole else self._widened(self.headline, subjects)
        accuracy = metrics.value(MICRO, right, self.population) if right else None
        return Part(sum(map(len, scored.values())), found.value, found.low, found.high, accuracy)

    def bounds(self) -> Extremes | None:
        ends = [metrics.value(self.headline, rows, self.run.population) for rows in self._extremes[self.headline]]
        return Extremes(*ends) if ends else None


def _extremes(run: Run, metric: Metric, item_results: Sequence[ItemResult]) -> tuple[Rows, ...]:
    """Gives every asked question's rows at worst and at best, unless all were measured or there are no bounds."""
    if not any(each.is_undetermined for each in item_results):
        return ()
    worst: dict[str, list[Row]] = {}
    best: dict[str, list[Row]] = {}
    for each in item_results:
        if each.status == "pending":
            continue
        ends = metrics.row_range(run, metric, each)
        if ends is None:
            return ()
        worst.setdefault(each.item.subject, []).append(ends[0])
        best.setdefault(each.item.subject, []).append(ends[1])
    return worst, best


def _only(rows: Rows, subjects: Container[str] | None) -> Rows:
    return rows if subjects is None else {subject: part for subject, part in rows.items() if subject in subjects}


def is_complete(item_results: Sequence[ItemResult]) -> bool:
    """Whether every question has its reply, and no more than a few turns lack their grade."""
    if any(each.status in UNANSWERED for each in item_results):
        return False
    ungraded = sum(each.score.unmarked for each in item_results)
    return not ungraded or ungraded <= MANY * sum(len(each.score.parts) for each in item_results)


def _subject(score: Score) -> str:
    return score.completion.prompt.item.subject


def _has_no_score(score: Score) -> bool:
    return bool(score.parts) and score.unmarked == len(score.parts)


def summarise(run: Run, item_results: list[ItemResult], account: Account | None = None) -> Result:
    run = as_scored(run, item_results)
    account = account or Account()
    answered = [each for each in item_results if each.status not in UNANSWERED]
    leading = [each.score for each in answered]
    every = [score for each in answered for score in each.scores]
    scores, config = _Scores(run, item_results), run.configs[0]
    verdicts = scores.headline.verdicts
    picks = robustness.picks(run, leading)
    every_pick = picks if len(every) == len(leading) else robustness.picks(run, every)
    chance, constant = robustness.baselines(run, picks)
    categories = {each.item.subject: each.item.category for each in item_results}
    subjects = sorted(categories, key=lambda subject: (categories[subject], subject))

    summary = Summary(
        run=run,
        name=run.name,
        provider=config.provider,
        model=config.model,
        label=run.label,
        benchmark=run.benchmark,
        benchmark_label=run.benchmark_label,
        edited=list(run.edited),
        group=run.group,
        prompt=run.prompt,
        method=config.method,
        items=len(item_results),
        answered=len(answered),
        population=sum(run.population.values()),
        complete=is_complete(item_results),
        skipped=Skipped(len(run.skipped), list(run.skipped)),
        score=scores.figures[scores.headline],
        interval=scores.interval,
        bounds=scores.bounds(),
        undetermined=_tally(_why_undetermined(each) for each in item_results if each.is_undetermined),
        metrics=[scores.figures[metric] for metric in (scores.figures if len(subjects) > 1 else scores.own)],
        accuracy=Accuracy(scores.figures[MACRO].value, scores.figures[MICRO].value) if verdicts else None,
        counts=_counts(item_results, verdicts=verdicts, judged=bool(run.rubric)),
        categories=_categories(scores, subjects, categories),
        subjects={name: Subject(**asdict(scores.part([name])), category=categories[name]) for name in subjects},
        all_subjects=len(run.population.keys() | subjects),
        tags=tags.by_tag(leading, percent=scores.headline.percent),
        chance=chance,
        constant=constant,
        cited=list(run.cited),
        human_accuracy=against_humans(answered),
        labels=robustness.label_counts(picks),
        out_of_choice=robustness.out_of_choice(every_pick),
        rules=_tally(score.rule for score in every if ballot(score) is not None),
        abstentions=_tally(score.rule for score in every if ballot(score) is None),
        rotation=robustness.rotation(run, answered, finite=scores.finite),
        votes=robustness.votes(run, answered),
        samples=sampled(run, answered, finite=scores.finite),
        reasoning=robustness.reasoning(run, every),
        served_models=_tally(score.completion.reply.model for score in every if score.completion.reply),
        backends=_backends(every),
        judge=judges.describe(run, leading, account.costs),
        record=_record(run),
        requests=account.requests,
        tokens=account.tokens,
        cost=account.cost,
        latency=latency(every),
        stopped=account.stopped,
        pattern=account.pattern,
        changes=account.changes,
        imported=account.imported,
    )
    found = grouped(diagnose(summary, answered), attrgetter("level"))
    notes = [*found.get("info", []), *account.notes]
    summary = replace(summary, notes=notes, warnings=found.get("warning", []), caveats=found.get("caveat", []))
    return Result(run, item_results, summary)


def _why_undetermined(result: ItemResult) -> str:
    findings = (each.finding for each in result.score.completion.thread if each.is_waiting)
    return next((finding.cause for finding in findings if finding), "ungraded" if result.score.unmarked else "failed")


def _counts(item_results: Iterable[ItemResult], *, verdicts: bool, judged: bool) -> Counts:
    statuses = Counter(each.status for each in item_results)
    counts = Counts(**{status: statuses[status] for status in get_args(Status)})
    counts = replace(counts, scored=None) if verdicts else replace(counts, correct=None, wrong=None)
    return counts if judged else replace(counts, ungraded=None)


def _categories(scores: _Scores, subjects: Sequence[str], categories: Mapping[str, str]) -> dict[str, Part]:
    return {
        category: scores.part([subject for subject in subjects if categories[subject] == category])
        for category in sorted(set(categories.values()) - {""})
    }


def _tally(names: Iterable[str | None]) -> dict[str, int]:
    return dict(Counter(filter(None, names)).most_common())


def _backends(scores: Sequence[Score]) -> list[ReplySource]:
    configs = (score.completion.config for score in scores if score.completion.reply)
    counts = Counter((config.fallback, config.provider, config.model, config.endpoint) for config in configs)
    return [
        ReplySource(provider, model, endpoint, fallback, replies)
        for (fallback, provider, model, endpoint), replies in sorted(counts.items())
    ]


def _record(run: Run) -> RunRecord:
    config = run.configs[0]
    return RunRecord(
        endpoint=config.endpoint,
        params=masked(config.params),
        params_by_subject=config.by_subject or None,
        revision=config.revision,
        greedy=config.greedy,
        shots=run.shots,
        cot=run.cot,
        rotate=run.rotate,
        samples=run.samples,
        seed=run.seed,
        margin=run.margin,
        kind=run.task,
        system=run.system,
        prompt_hash=run.prompt_hash,
        data_revision=run.data_revision,
        data_hash=run.data_hash,
        version=run.version,
    )
