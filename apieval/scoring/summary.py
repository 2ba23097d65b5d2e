"""The one place where a run's result is built: the figures, what they rest on, and how they were obtained."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Literal, get_args

from apieval.grading.neural.scores import as_scored
from apieval.grading.outcomes import ballot, reading_advice
from apieval.grading.task import Metric, Row
from apieval.redaction import masked
from apieval.scoring import full_set, judges, metrics, remarks, robustness, tags
from apieval.scoring.humans import against_humans
from apieval.scoring.metrics import MACRO, MICRO, Rows
from apieval.scoring.samples import sampled
from apieval.scoring.statistics import Estimate, covering
from apieval.summary import Account, Backend, Bounds, Figure, Part, Skipped, Subject, Summary
from apieval.types import UNANSWERED, ItemResult, Json, Result, Run, Score, Status


class _Scores:
    """A run's metrics, in all and by subject.

    A value is of the questions that were measured. Its interval also allows for the worst and the best that the
    undetermined ones could have been.
    """

    def __init__(self, run: Run, item_results: Sequence[ItemResult]) -> None:
        self.run, self.headline = run, metrics.headline(run)
        scores = [item_result.score for item_result in item_results if item_result.status not in UNANSWERED]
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

    def bounds(self) -> Bounds | None:
        ends = [metrics.value(self.headline, rows, self.run.population) for rows in self._extremes[self.headline]]
        return Bounds(*ends) if ends else None


def _extremes(run: Run, metric: Metric, item_results: Sequence[ItemResult]) -> tuple[Rows, ...]:
    """Every asked question's rows, at worst and at best. Nothing if all were measured, or the metric has no bounds."""
    if not any(item_result.is_undetermined for item_result in item_results):
        return ()
    worst: dict[str, list[Row]] = {}
    best: dict[str, list[Row]] = {}
    for item_result in item_results:
        if item_result.status == "pending":
            continue
        ends = metrics.row_range(run, metric, item_result)
        if ends is None:
            return ()
        worst.setdefault(item_result.item.subject, []).append(ends[0])
        best.setdefault(item_result.item.subject, []).append(ends[1])
    return worst, best


def _only(rows: Rows, subjects: Container[str] | None) -> Rows:
    return rows if subjects is None else {subject: part for subject, part in rows.items() if subject in subjects}


def is_complete(item_results: Sequence[ItemResult]) -> bool:
    """Every question has its reply, and no more than a few turns lack their grade."""
    if any(item_result.status in UNANSWERED for item_result in item_results):
        return False
    ungraded = sum(item_result.score.unmarked for item_result in item_results)
    return not ungraded or ungraded <= remarks.MANY * sum(len(item_result.score.parts) for item_result in item_results)


def _subject(score: Score) -> str:
    return score.completion.prompt.item.subject


def _has_no_score(score: Score) -> bool:
    return bool(score.parts) and score.unmarked == len(score.parts)


def summarise(run: Run, item_results: list[ItemResult], account: Account | None = None) -> Result:
    run = as_scored(run, item_results)
    account = account or Account()
    answered = [item_result for item_result in item_results if item_result.status not in UNANSWERED]
    leading = [item_result.score for item_result in answered]
    every = [score for item_result in answered for score in item_result.scores]
    scores, config = _Scores(run, item_results), run.configs[0]
    verdicts = scores.headline.verdicts
    picks = robustness.picks(run, leading)
    every_pick = picks if len(every) == len(leading) else robustness.picks(run, every)
    chance, constant = robustness.baselines(run, picks)
    categories = {item_result.item.subject: item_result.item.category for item_result in item_results}
    subjects = sorted(categories, key=lambda subject: (categories[subject], subject))

    summary = Summary(
        run=run.id,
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
        undetermined=_tally(
            _why_undetermined(item_result) for item_result in item_results if item_result.is_undetermined
        ),
        metrics=[scores.figures[metric] for metric in (scores.figures if len(subjects) > 1 else scores.own)],
        accuracy={"macro": scores.figures[MACRO].value, "micro": scores.figures[MICRO].value} if verdicts else None,
        counts=_counts(item_results, verdicts=verdicts, judged=bool(run.rubric)),
        categories=_categories(scores, subjects, categories),
        subjects={name: Subject(**asdict(scores.part([name])), category=categories[name]) for name in subjects},
        all_subjects=len(run.population.keys() | subjects),
        tags=tags.by_tag(leading, percent=scores.headline.percent),
        chance=chance,
        constant=constant,
        cited=[asdict(each) for each in run.cited],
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
        stopped=account.stopped,
        pattern=account.pattern,
        changes=account.changes,
        imported=account.imported,
    )
    notes = [*run.notes, *full_set.notes(run), *remarks.notes(summary, answered), *account.notes]
    warnings = [*remarks.warnings(run, summary), *full_set.warnings(run, summary)]
    if shape := reading_advice(run, every):
        warnings.append(shape)
    return Result(run, item_results, replace(summary, notes=notes, warnings=warnings))


def _why_undetermined(item_result: ItemResult) -> str:
    findings = (each.finding for each in item_result.score.completion.thread if each.is_waiting)
    return next(
        (finding.cause for finding in findings if finding), "ungraded" if item_result.score.unmarked else "failed"
    )


def _counts(item_results: Iterable[ItemResult], *, verdicts: bool, judged: bool) -> dict[str, int | None]:
    statuses = Counter(item_result.status for item_result in item_results)
    counts: dict[str, int | None] = {status: statuses[status] for status in get_args(Status)}
    if not judged:
        del counts["ungraded"]
    if verdicts:
        del counts["scored"]
    else:
        counts.update(correct=None, wrong=None)
    return counts


def _categories(scores: _Scores, subjects: Sequence[str], categories: Mapping[str, str]) -> dict[str, Part]:
    return {
        category: scores.part([subject for subject in subjects if categories[subject] == category])
        for category in sorted(set(categories.values()) - {""})
    }


def _tally(names: Iterable[str | None]) -> dict[str, int]:
    return dict(Counter(filter(None, names)).most_common())


def _backends(scores: Sequence[Score]) -> list[Backend]:
    configs = (score.completion.config for score in scores if score.completion.reply)
    counts = Counter((config.fallback, config.provider, config.model, config.endpoint) for config in configs)
    return [
        Backend(provider, model, endpoint, fallback, replies)
        for (fallback, provider, model, endpoint), replies in sorted(counts.items())
    ]


def _record(run: Run) -> Json:
    """What someone needs to repeat the run, or to tell whether two runs are comparable."""
    config = run.configs[0]
    settings = ("shots", "cot", "rotate", "samples", "seed", "margin")
    origins = ("prompt_hash", "data_revision", "data_hash", "version")
    return {
        "endpoint": config.endpoint,
        "params": masked(config.params),
        **({"params_by_subject": config.by_subject} if config.by_subject else {}),
        "revision": config.revision,
        "greedy": config.greedy,
        **{name: getattr(run, name) for name in settings},
        "kind": run.task,
        "system": run.system,
        **{name: getattr(run, name) for name in origins},
    }
