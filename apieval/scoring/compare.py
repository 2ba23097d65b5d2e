"""Two runs side by side, on the questions that both answered."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

from apieval.errors import UsageError
from apieval.grading.task import Metric
from apieval.groups import grouped
from apieval.scoring import judges, metrics, paired, statistics
from apieval.scoring.paired import LEVEL, Paired, are_twins
from apieval.scoring.remarks import MANY, unread_effect
from apieval.scoring.statistics import Estimate
from apieval.types import GRADED, JUDGE, Graded, ItemResult, Json, Run
from apieval.words import plural

Pair = tuple[ItemResult, ItemResult]
WITHOUT_RECEIPTS = ("0.1.0", "0.2.0", "")  # releases. An export does not name its own


def compare(first: Graded, second: Graded) -> Json:
    """Every difference is the first run minus the second."""
    pairs, edited = _pair(first, second)
    runs = (first.run, second.run)
    metric = _common_metric(*runs)
    rejudged = _rejudged(*runs, pairs)
    verdicts = metric.verdicts
    main = rows_of(first, second, metric)
    plain = rows_of(first, second, metrics.MICRO) if verdicts and metric != metrics.MICRO else main
    score = asdict(main.gap())
    micro = {} if not verdicts else score if plain is main else asdict(plain.gap())
    categories = {one.item.subject: one.item.category for one, _ in pairs}
    split = Counter((one.status == "correct", other.status == "correct") for one, other in pairs)
    sides = {"both": (True, True), "first": (True, False), "second": (False, True), "neither": (False, False)}
    names = _names(*runs)
    real = score["p_value"] < LEVEL
    gap = Estimate(score["difference"], score["low"], score["high"])
    needed = None if real else statistics.questions_needed(gap, len(pairs))
    population = max(sum(run.population.values()) for run in runs)  # 0 if both are from files
    return {
        **{side: _side(run, name) for side, run, name in zip(("first", "second"), runs, names, strict=True)},
        "benchmark": first.run.benchmark,
        "benchmark_label": first.run.benchmark_label,
        "items": len(pairs),
        **{key: micro.get(key) for key in ("difference", "low", "high", "p_value")},
        "accuracy": micro or None,
        "score": score,
        "correct": {name: split[key] for name, key in sides.items()} if verdicts else None,
        "language_gap": _language_gap(*runs, score),
        "agreement": _agreement(*runs, pairs) if rejudged else None,
        "real": real,
        "questions_needed": needed,
        "conclusion": _between_judges(names, score) if rejudged else _conclusion(names, score, needed, population),
        "categories": _categories(main, plain, categories),
        "subjects": _parts(plain, {subject: [subject] for subject in categories}),
        "settings": _settings(*runs),
        "warnings": list(_warnings(first, second, pairs, edited)),
    }


def _side(run: Run, name: str) -> Json:
    model = run.configs[0].model
    return {"run": run.id, "label": name, "model": model, "prompt": run.prompt, "model_label": run.label or model}


def _pair(first: Graded, second: Graded) -> tuple[list[Pair], int]:
    """The questions that both runs answered, and how many more share only their id."""
    ours, theirs = paired.sheet(first), paired.sheet(second)
    same_id = len(set(ours.ids).intersection(theirs.ids))
    ones, others = ({each.item.id: each for each in side.item_results} for side in (first, second))
    pairs = [(ones[ours.ids[at]], others[ours.ids[at]]) for at, _ in paired.shared(ours, theirs)]
    if pairs:
        return pairs, same_id - len(pairs)
    if first.run.benchmark != second.run.benchmark and not are_twins(first.run, second.run):
        cause = f"one is of {first.run.benchmark} and the other of {second.run.benchmark}"
    elif same_id:
        cause = "the data differs, so the same ids name other questions"
    else:
        cause = "they asked different questions, or one has no answers yet"
    raise UsageError(
        f"Runs {first.run.id} and {second.run.id} have no answered question in common: {cause}. "
        "Compare runs with the same --benchmark, --data, --subject and --seed."
    )


def _rejudged(first: Run, second: Run, pairs: Sequence[Pair]) -> bool:
    """Whether the runs are the same answers, judged in two ways."""
    if (first.roles.get(JUDGE), first.rubric_hash) == (second.roles.get(JUDGE), second.rubric_hash):
        return False
    if judges.same_answers([(one.score, other.score) for one, other in pairs]):
        return True
    require_one_judge(first, second)
    return False


def require_one_judge(first: Run, second: Run) -> None:
    if not judges.alike(first, second):
        raise UsageError(
            f"Runs {first.id} and {second.id} have different judges or judge's prompts, so their scores are "
            "not comparable. Run one again with the other's --judge and --judge-prompt: you pay only for the grades."
        )


def _agreement(first: Run, second: Run, pairs: Sequence[Pair]) -> Json | None:
    if len({run.rubric["highest"] for run in (first, second) if run.rubric}) > 1:
        raise UsageError(f"Runs {first.id} and {second.id} were graded on different scales, which are not comparable.")
    return judges.agreement([(one.score, other.score) for one, other in pairs])


def _between_judges(names: tuple[str, str], score: Json) -> str:
    chance = "" if score["p_value"] < LEVEL else ", which could be chance"
    return (
        f"The answers are the same, so any gap is the judges': {names[0]} minus {names[1]} is "
        f"{score['difference']:+z.3f}{chance} ({_p_words(score['p_value'])})."
    )


def _language_gap(first: Run, second: Run, score: Json) -> Json | None:
    """One model's score in the first run's language minus its score in the second's."""
    if not are_twins(first, second) or first.configs[0].model != second.configs[0].model:
        return None
    gap = {key: score[key] for key in ("difference", "low", "high", "p_value")}
    return {"first": first.language, "second": second.language, **gap}


def _common_metric(first: Run, second: Run) -> Metric:
    one, other = metrics.headline(first), metrics.headline(second)
    if one.name == other.name:
        return one
    if one.verdicts and other.verdicts:
        return metrics.MICRO
    if common := [name for name in first.metrics if name in second.metrics]:
        return metrics.find(first.task, common[0])
    raise UsageError(
        f"Run {first.id} is scored by {one.name} and run {second.id} by {other.name}. Compare runs of one benchmark."
    )


def rows_of(first: Graded, second: Graded, metric: Metric | None = None) -> Paired:
    """By default under the metric by which they are compared."""
    metric = metric or _common_metric(first.run, second.run)
    return paired.pair(paired.sheet(first, metric), paired.sheet(second, metric))


def _parts(rows: Paired, groups: Mapping[str, Sequence[str]]) -> dict[str, Json]:
    """The gap in each group of subjects, corrected for the number of groups. One group is no breakdown."""
    names = sorted(filter(None, groups))
    if len(names) < 2:
        return {}
    gaps = {name: asdict(rows.only(groups[name]).gap()) for name in names}
    adjusted = statistics.holm([gap["p_value"] for gap in gaps.values()])
    return {
        name: {**gap, "p_adjusted": p_value, "real": p_value < LEVEL}
        for (name, gap), p_value in zip(gaps.items(), adjusted, strict=True)
    }


def _categories(main: Paired, plain: Paired, categories: Mapping[str, str]) -> dict[str, Json]:
    """Laid out as the whole comparison is: micro accuracy where there is any, and the main metric under `score`."""
    groups = grouped(categories, categories.__getitem__)
    scores = _parts(main, groups)
    gaps = scores if plain is main else _parts(plain, groups)
    return {name: gap | {"score": scores[name]} for name, gap in gaps.items()}


def _names(first: Run, second: Run) -> tuple[str, str]:
    """The shortest names that tell the runs apart."""

    def candidates(run: Run) -> list[str]:
        config = run.configs[0]
        details: tuple[str, ...] = (run.prompt, config.provider, config.method, f"{run.shots}-shot", run.id)
        if run.rubric and (judge := run.roles.get(JUDGE)):
            details = (f"judged by {judge.model}", f"judged with {run.rubric['name']}", *details)
        if are_twins(first, second):
            details = (run.benchmark, *details)
        return [
            run.label or run.name or config.model,
            run.name or config.model,
            *(f"{config.model} ({detail})" for detail in details),
        ]

    distinct = (names for names in zip(candidates(first), candidates(second), strict=True) if names[0] != names[1])
    return next(distinct, ("the first", "the second"))


def p_text(p_value: float) -> str:
    """A p-value to three decimals, or two where that is not close to any level."""
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}" if p_value < 0.1 else f"{p_value:.2f}"


def _p_words(p_value: float) -> str:
    return f"p = {p_text(p_value)}".replace("= <", "< ")


def _conclusion(names: tuple[str, str], score: Json, needed: int | None, population: int) -> str:
    gap, metric = score["difference"], score["metric"]
    if abs(gap) < 1e-12:
        return (
            f"The runs have the same {metric} on the {plural(score['n'], 'question')} that both answered, "
            "so there is no gap."
        )
    ahead, behind = names if gap > 0 else names[::-1]
    size = f"{100 * abs(gap):.2f} points" if score["percent"] else f"{abs(gap):.3f}"
    p_value = _p_words(score["p_value"])
    lead = f"{ahead} is ahead of {behind} by {size} of {metric}"
    if score["p_value"] < LEVEL:
        return f"{lead}, and the gap is real ({p_value})."
    if needed is None:
        return f"{lead}, but that could be chance ({p_value}), and the questions are too few to say more."
    beyond = f", and there are only {population:,}" if needed > population > 0 else ""
    return f"{lead}, but that could be chance ({p_value}): about {needed:,} questions would show it{beyond}."


def _settings(first: Run, second: Run) -> list[Json]:
    """Whatever else differs between the runs, any of which may account for the gap."""

    def settings(run: Run) -> Json:
        config = run.configs[0]
        plain = (
            "benchmark",
            "data_hash",
            "prompt",
            "prompt_hash",
            "shots",
            "samples",
            "rotate",
            "seed",
            "version",
            "system",
        )
        return {
            **{
                name: getattr(config, name)
                for name in ("model", "provider", "endpoint", "revision", "method", "greedy")
            },
            **{name: getattr(run, name) for name in plain},
            **{f"params.{name}": value for name, value in config.params.items()},
            **judges.settings(run),
        }

    ours, theirs = settings(first), settings(second)
    return [
        {"setting": name, "first": ours.get(name), "second": theirs.get(name)}
        for name in ours | theirs
        if ours.get(name) != theirs.get(name)
    ]


def shared_replies(first: Graded, second: Graded) -> int:
    """How many questions rest on the very same stored reply in both runs, and so cannot differ."""
    theirs = {each.item.id: each for each in second.item_results}
    pairs = [(each, theirs[each.item.id]) for each in first.item_results if each.item.id in theirs]
    receipts = [(one.receipt, other.receipt) for one, other in pairs if one.receipt and other.receipt]
    if receipts:
        return sum(one == other for one, other in receipts)
    # Exports of earlier releases have no receipts. The same run with the same verdicts is taken to be a copy, unless
    # it was first stored after them.
    if any(side.run.version not in WITHOUT_RECEIPTS for side in (first, second)):
        return 0
    alike = sum(_earned(one) == _earned(other) for one, other in pairs)
    return len(pairs) if first.run.id == second.run.id and alike >= (1 - MANY) * len(pairs) else 0


def _earned(item_result: ItemResult) -> tuple[object, ...]:
    return item_result.status, [part.scores for part in item_result.score.parts]


def _warnings(first: Graded, second: Graded, pairs: Sequence[Pair], edited: int) -> Iterator[str]:
    one, other = first.run, second.run
    if one.id == other.id and shared_replies(first, second) >= len(pairs):
        yield "A and B are the same run. If the model changed and kept its name, give the new one a --revision."
    if one.metrics[0] != other.metrics[0]:
        used = _common_metric(one, other).name
        yield f"The runs' main metrics are {one.metrics[0]} and {other.metrics[0]}, so they are compared by {used}."
    unlike = sum(paired.key_parts(ours.item) != paired.key_parts(theirs.item) for ours, theirs in pairs)
    if unlike > len(pairs) / 2:
        yield f"{unlike:,} of the questions paired by id have other correct answers in each run. Check --data."
    if edited:
        yield f"Left out: {plural(edited, 'question')} whose text or correct answer is not the same in both runs' data."
    if len(pairs) + edited < max(len(first.item_results), len(second.item_results)):
        yield (
            f"The runs have {len(first.item_results):,} and {len(second.item_results):,} questions. Only the "
            f"{len(pairs):,} that both answered{' and had graded' if one.rubric else ''} are compared."
        )
    if undetermined := sum(each.is_undetermined for side in (first, second) for each in side.item_results):
        yield f"The interval and the test allow for any answer to {plural(undetermined, 'undetermined question')}."
    asked = [(run.prompt_hash, run.shots, run.configs[0].method, run.samples) for run in (one, other)]
    if are_twins(one, other) and one.configs[0].model != other.configs[0].model:
        yield "The runs differ in both the model and the language, so the gap may be due to either."
    elif asked[0] != asked[1] and one.configs[0].model != other.configs[0].model:
        yield "The runs differ in both the model and how it was asked, so the gap may be due to either."
    effect = unread_effect(judged=bool(one.rubric), right_or_wrong=_common_metric(one, other).verdicts)
    for name, side in zip("AB", zip(*pairs, strict=True), strict=True):
        lost = sum(outcome.status not in GRADED for outcome in side)
        if lost >= MANY * len(pairs):
            yield (
                f"{name} gave no readable answer to {lost:,} of these questions ({lost / len(pairs):.1%}), "
                f"which are {effect}."
            )
