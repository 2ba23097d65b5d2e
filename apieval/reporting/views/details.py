"""Lays out what `--details` adds to a result: every subject and metric, and the record of how it was run."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

from apieval.reporting.document.blocks import Block, Fact, Facts, Table
from apieval.reporting.figures import as_json, counted, interval, share, spent, titled
from apieval.roles import ANSWER, JUDGE
from apieval.scoring.metrics import MACRO
from apieval.summary import Estimate, Figure, Imported, Judge, LabelCount, Part, Slice, Subject, Summary
from apieval.types import criterion_of
from apieval.words import NONE, figure, plural

_INTERVALS = {
    "full": "They treat the questions as a sample of all that could be asked.",
    "sample": "They treat the answered questions as a sample of all that could be asked.",
    "margin": "They are for the score on the full set of {population:,} questions (--margin).",
}
_MOST_SKIPPED = 10
_MOST_DISAGREEMENTS = 5
_LONGEST_SYSTEM = 200  # characters


def details_view(summary: Summary) -> Iterator[Block]:
    if summary.answered:
        yield from _parts(summary, "Subject", summary.subjects)
        yield from _parts(summary, "Category", summary.categories)
        yield from (table(summary) for table in (_tags, _labels, _human_bands, _cited, _disagreements, _metrics))
    yield Facts(_facts(summary))


def _parts(summary: Summary, kind: str, parts: Mapping[str, Part]) -> Iterator[Table]:
    """Lays out subjects or categories, beside their accuracy and a published figure where those add anything."""
    if len(parts) < 2:
        return
    parts = {name: part for name, part in parts.items() if part.n}
    metric, percent = summary.score.metric, summary.score.percent
    beside: dict[str, Mapping[str, float | None]] = {}
    if any(part.accuracy is not None and abs(part.accuracy - (part.value or 0)) > 1e-9 for part in parts.values()):
        beside["Micro" if metric == MACRO.name else "Accuracy"] = {name: part.accuracy for name, part in parts.items()}
    for cited in [each for each in summary.cited if each.parts.keys() & parts.keys()][:1]:
        beside[cited.name] = cited.parts

    rows: list[list[str]] = []
    category, has_groups = "", 1 < len(summary.categories) < len(summary.subjects)
    for name, part in parts.items():
        if has_groups and isinstance(part, Subject) and part.category != category:
            rows.append([category := part.category])
        others = (figure(values.get(name), percent) for values in beside.values())
        rows.append([f"  {name}" if category else name, *part_cells(part, percent), *others])
    score = "Accuracy" if metric == MACRO.name and kind == "Subject" else titled(metric)
    yield Table([kind, "Questions", score, "95% interval", *beside], rows)


def part_cells(part: Part | Slice, percent: bool) -> list[str]:
    """Writes a subject's or a category's questions, score and interval."""
    return [f"{part.n:,}", figure(part.value, percent), interval(part, percent)]


def _tags(summary: Summary) -> Table:
    names = list(dict.fromkeys(name for tag in summary.tags.values() for name in tag.scores))
    rows = [
        [name, f"{tag.n:,}", *(figure(tag.scores.get(way, Estimate()).value, summary.score.percent) for way in names)]
        for name, tag in summary.tags.items()
    ]
    return Table(["Part", "Count", *map(str.capitalize, names)], rows)


def _labels(summary: Summary) -> Table:
    def chosen(labels: Sequence[LabelCount]) -> list[str]:
        return [share(each.chosen, sum(label.gold for label in labels)) for each in labels]

    labels = summary.labels
    columns = {
        "Label": [each.label for each in labels],
        "Chosen": chosen(labels),
        "Answer key": [share(each.gold, sum(label.gold for label in labels)) for each in labels],
    }
    if summary.rotation:
        columns["Chosen, all rotations"] = chosen(summary.rotation.labels)
    return Table(list(columns), list(zip(*columns.values(), strict=False)))


def _human_bands(summary: Summary) -> Table:
    rows = [
        (f"{band.low:.0%} to {band.high:.0%}", f"{band.means.n:,}", figure(band.means.human), figure(band.means.model))
        for band in (summary.human_accuracy.bands if summary.human_accuracy else ())
    ]
    return Table(("Human accuracy", "Questions", "Humans", "Model"), rows)


def _cited(summary: Summary) -> Table:
    """Lays out each published score for the whole benchmark, or for the run's only subject where there is one."""
    only, *others = summary.subjects
    rows = []
    for each in summary.cited:
        own = not others and only in each.parts
        value = figure(each.parts[only] if own else each.value, summary.score.percent)
        rows.append((f"{each.name}, {only}" if own else each.name, each.source, value))
    return Table(("Published", "Source", "Score"), rows, words=2)


def _disagreements(summary: Summary) -> Table:
    """Lays out the commonest ways in which an imported file's marking differs from ours."""
    kinds = summary.imported.verdicts.kinds if summary.imported and summary.imported.verdicts else []
    rows = [(each.source, each.source_read, each.ours, each.rule or NONE, f"{each.count:,}") for each in kinds]
    return Table(("Source", "What it read", "Ours", "Our rule", "Replies"), rows[:_MOST_DISAGREEMENTS], words=4)


def own_metrics(summary: Summary) -> list[Figure]:
    """Its metrics without its further criteria, and without the second name that a user's only rubric has."""
    others = {each.score.metric for each in summary.criteria} | {criterion_of(each) for each in summary.run.rubrics}
    return [each for each in summary.metrics if each == summary.score or each.metric not in others]


def overall_figures(summary: Summary) -> list[Figure]:
    """Lists every figure of the whole run, the main metric first."""
    shares: dict[str, Estimate] = {}
    if rotation := summary.rotation:
        average = rotation.metric.split()[0]
        shares[f"mean over rotations ({average})"] = rotation.mean
        shares[f"correct in every rotation ({average})"] = rotation.strict
        shares[f"same option in every rotation ({average})"] = rotation.consistent
    if samples := summary.samples:
        shares[f"avg@{samples.samples}"] = samples.avg
        shares |= {f"pass@{each.k}": each.estimate for each in samples.passes[1:]}  # pass@1 is the average
    own = [*own_metrics(summary), *(each.score for each in summary.criteria)]
    found = [*own, *(Figure(name, each.value, each.low, each.high, True) for name, each in shares.items())]
    if summary.votes and not samples:
        found.append(Figure("one sample, without the vote", summary.votes.single, None, None, summary.score.percent))
    return found


def _metrics(summary: Summary) -> Table:
    rows = [
        [titled(each.metric), figure(each.value, each.percent), interval(each, each.percent)]
        for each in overall_figures(summary)
    ]
    return Table(("Metric", "Score", "95% interval"), rows if len(rows) > 1 else [])


def _facts(summary: Summary) -> Iterator[Fact]:
    if summary.answered:
        meaning = _INTERVALS[summary.interval].format(population=summary.population)
        yield "Intervals", meaning + (" Each conversation counts once." if summary.judge else "")
    yield from _source(summary, summary.imported) if summary.imported else _record(summary)
    if summary.judge:
        yield from _judge(summary.judge)
    for each in summary.criteria:
        if each.judge:
            yield "Further rubric", f"{each.judge.prompt}, hash {each.judge.prompt_hash}"
    yield "Scorers", ", ".join(f"{each['name']}, hash {each['digest']}" for each in summary.run.scorers)
    yield from _replies(summary)
    if not summary.imported:
        yield "Requests", counted(asdict(summary.requests))
    if summary.tokens.input or not summary.imported:
        yield "Tokens", counted(asdict(summary.tokens))
    yield from costs_by_role(summary)


def _params(summary: Summary) -> list[str]:
    return [f"{name}={as_json(value)}" for name, value in summary.record.params.items()]


def _source(summary: Summary, imported: Imported) -> Iterator[Fact]:
    yield "Run", f"{summary.run.id}, apieval {summary.record.version}"
    yield "Imported", f"from {imported.format}"
    yield "Matched", ", ".join(f"{count:,} by {way}" for way, count in imported.matched.items())
    yield "Also checked", counted(imported.checked)
    yield "No reply", f"{imported.no_reply:,} of {summary.population:,} questions"
    yield "Served as", counted(summary.served_models)
    yield "Decoding", ", ".join(_params(summary))
    yield "Data", f"hash {summary.record.data_hash[:12]}"


def _record(summary: Summary) -> Iterator[Fact]:
    record, served = summary.record, summary.served_models
    yield "Run", f"{summary.run.id}, apieval {record.version}, seed {record.seed}"
    yield "Endpoint", f"{summary.provider}, {record.endpoint}"
    yield "Served as", counted(served) if len(served) > 1 else "".join(served)
    yield "Revision", record.revision
    if any(backend.fallback for backend in summary.backends):
        for each in summary.backends:
            yield "Fallback" if each.fallback else "Primary", f"replies {each.replies:,}, {each.model}, {each.endpoint}"
    yield "Decoding", ", ".join([summary.method, "greedy" if record.greedy else "not greedy", *_params(summary)])
    by_subject = (record.params_by_subject or {}).items()
    yield "Temperatures", ", ".join(f"{name} {params['temperature']}" for name, params in by_subject)
    yield "Prompt", f"{summary.prompt}, {plural(record.shots, 'example')}, hash {record.prompt_hash[:12]}"
    yield "System", textwrap.shorten(record.system, _LONGEST_SYSTEM, placeholder="…")
    revision = f"revision {record.data_revision[:12]}, " if record.data_revision else ""
    yield "Data", f"{revision}hash {record.data_hash[:12]}"


def _judge(judge: Judge) -> Iterator[Fact]:
    yield "Judge", f"{judge.model}, {judge.provider}, {judge.endpoint}"
    yield "Judge's prompt", f"{judge.prompt}, hash {judge.prompt_hash}"
    graded = f"ungraded {judge.ungraded:,}, asked again {judge.asked_again:,}"
    yield "Turns", f"{judge.turns:,}: {graded}, cut off {judge.cut_off:,}, penalised {judge.penalised:,}"


def _replies(summary: Summary) -> Iterator[Fact]:
    rows = summary.skipped.rows
    rest = [f"and {len(rows) - _MOST_SKIPPED:,} more, which --json lists"] if len(rows) > _MOST_SKIPPED else []
    yield "Statuses", counted(asdict(summary.counts))
    yield "Left out", "\n".join(rows[:_MOST_SKIPPED] + rest)
    yield "Read by rule", counted(summary.rules)
    yield "Why unread", counted(summary.abstentions)
    if summary.out_of_choice:
        yield "Replies", f"{share(summary.out_of_choice)} gave none of the allowed answers"
    if votes := summary.votes:
        yield "Vote", f"{votes.samples} samples, {share(votes.unanimous)} unanimous, {votes.ties:,} tied"


def costs_by_role(summary: Summary) -> Iterator[tuple[str, str]]:
    if JUDGE in (costs := summary.costs):
        yield "Answers", "paid elsewhere" if summary.imported else spent(costs[ANSWER])
        yield "Grades", spent(costs[JUDGE], JUDGE)
