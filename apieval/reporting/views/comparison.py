"""Lays out a comparison of two runs, or of two studies."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, replace

from apieval.comparing.command import Compared
from apieval.groups import grouped
from apieval.naming import Name
from apieval.reporting.document.blocks import Alert, Block, Facts, Heading, Paragraph, Table
from apieval.reporting.figures import as_json, counted, interval, language_name, share, titled
from apieval.reporting.views.shared_notes import said_once
from apieval.scoring.compare import Comparison, LanguageGap, PartGap, Setting, p_text
from apieval.scoring.judges import Agreement
from apieval.scoring.paired import LEVEL, Gap
from apieval.scoring.studies import StudyComparison
from apieval.words import NONE, figure, plural

_FIGURES = ("A", "B", "A - B", "95% interval")
_REAL = "*"
MOST_SUBJECTS = 5


def comparison_view(compared: Compared) -> Iterator[Block]:
    """Lays out a comparison, with the answer on its last line."""
    found = compared.found
    yield from _studies(found) if isinstance(found, StudyComparison) else _runs(found)
    yield Heading(found.conclusion)
    if gate := compared.gate:
        yield Facts(("Problem", problem) for problem in gate.problems)
        yield Heading(gate.conclusion)


def _studies(found: StudyComparison) -> Iterator[Block]:
    yield Facts([("A", found.first.name), ("B", found.second.name)])
    by_models = grouped(found.comparisons, lambda each: (each.first.model_label, each.second.model_label))
    for (ours, theirs), own in by_models.items():
        yield Heading(ours if ours == theirs else f"{ours} (A) against {theirs} (B)")
        rows = [_row(_row_name(each, own), each.score, each.p_adjusted) for each in own]
        yield Table(("Benchmark", *_FIGURES, "p"), rows)
    yield Paragraph(f"{_REAL} marks a real gap. p is corrected for {plural(len(found.comparisons), 'comparison')}.")
    yield from map(Alert, found.warnings)
    for note, about in said_once({_name(each): each.warnings for each in found.comparisons}):
        yield Alert(note, about)


def _name(pair: Comparison) -> Name:
    """Names a pair after its run in A."""
    return Name(pair.first.run.id, pair.first.model_label, _benchmark(pair), pair.first.prompt)


def _benchmark(pair: Comparison) -> str:
    return pair.benchmark_label or pair.benchmark


def _row_name(pair: Comparison, others: Sequence[Comparison]) -> str:
    """Names the benchmark, with the prompt where that tells rows or sides apart."""
    name = _benchmark(pair)
    prompts = list(dict.fromkeys(filter(None, (pair.first.prompt, pair.second.prompt))))
    is_repeated = sum(_benchmark(each) == name for each in others) > 1
    return f"{name} ({' against '.join(prompts)})" if len(prompts) > 1 or (prompts and is_repeated) else name


def _runs(pair: Comparison) -> Iterator[Block]:
    yield Heading(f"{_benchmark(pair)}: {plural(pair.items, 'question')} that both runs answered")
    yield Facts((name, f"{side.label}, run {side.run.id}") for name, side in (("A", pair.first), ("B", pair.second)))
    yield _settings(pair.settings)
    yield from _subjects(pair.subjects)

    score, accuracy = pair.score, pair.accuracy
    categories = {name: part.score or part for name, part in pair.categories.items()}
    gaps = [(titled(score.metric), score, score.p_value)]
    gaps += [(f"  {name}", part.gap, part.p_adjusted) for name, part in categories.items()]
    # A task's own name for the share of right answers needs no second row.
    if accuracy and replace(accuracy, metric=score.metric) != score:
        gaps.append((titled(accuracy.metric), accuracy, accuracy.p_value))
    gaps += [(name, gap, gap.p_value) for name, gap in (pair.criteria or {}).items()]
    yield Table(("", *_FIGURES, "p"), [_row(*each) for each in gaps])
    right = astuple(pair.correct) if pair.correct else ()
    corrected = f"; a category's p is corrected for {len(categories)} tests" if categories else ""
    yield Facts(
        [
            (_REAL, f"a real gap{corrected}" if any(p_value < LEVEL for *_, p_value in gaps) else ""),
            ("Correct in", counted(dict(zip(("both", "A only", "B only", "neither"), right, strict=False)))),
            ("Language gap", _language_gap(pair.language_gap) if pair.language_gap else ""),
            ("Agreement", _agreement(pair.agreement) if pair.agreement else ""),
            ("Test", f"{score.test}, on these questions alone"),
        ]
    )
    yield from map(Alert, pair.warnings)


def _settings(settings: Sequence[Setting]) -> Table:
    def in_words(value: object) -> str:
        return NONE if value in (None, "") else value if isinstance(value, str) else as_json(value)

    rows = {each.setting: (each.setting, in_words(each.first), in_words(each.second)) for each in settings}
    if "prompt" in rows:  # another prompt has another text, which needs no saying
        rows.pop("prompt_hash", None)
    return Table(("Differs in", "A", "B"), list(rows.values()), words=3)


def _language_gap(gap: LanguageGap) -> str:
    sides = f"{language_name(gap.first)} minus {language_name(gap.second)}"
    return f"{sides}: {figure(gap.difference, signed=True)} points ({interval(gap, signed=True)})"


def _agreement(found: Agreement) -> str:
    return (
        f"on {plural(found.turns, 'turn')}: the same grade in {share(found.exact)}, "
        f"within 1 in {share(found.within_one)}, {found.mean_absolute_difference:.2f} apart on average\n"
        f"correlation: Pearson {figure(found.pearson, False)}, Spearman {figure(found.spearman, False)}"
    )


def _subjects(subjects: Mapping[str, PartGap]) -> Iterator[Block]:
    """Lays out the largest real gaps."""
    if not subjects:
        return
    real = [(name, part.gap) for name, part in subjects.items() if part.real]
    largest = sorted(real, key=lambda named: -abs(named[1].difference))[:MOST_SUBJECTS]
    largest.sort(key=lambda named: -named[1].difference)
    rest = f" (the {len(largest)} largest; --json has all)" if len(largest) < len(real) else ""
    yield Heading(f"Subjects with a real gap: {len(real)} of {len(subjects)}{rest}")
    yield Table(("Subject", *_FIGURES), [[name, *_figures(gap)] for name, gap in largest])


def _row(name: str, gap: Gap, p_value: float) -> list[str]:
    return [name, *_figures(gap), f"{_REAL} {p_text(p_value)}" if p_value < LEVEL else p_text(p_value)]


def _figures(gap: Gap) -> list[str]:
    scores = [figure(gap.first, gap.percent), figure(gap.second, gap.percent)]
    return [*scores, figure(gap.difference, gap.percent, signed=True), interval(gap, gap.percent, signed=True)]
