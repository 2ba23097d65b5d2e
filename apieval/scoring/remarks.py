"""What a reader should know before quoting a score. No remark quotes a question or a reply."""

from collections.abc import Iterator, Sequence

from apieval.scoring import judges, provenance
from apieval.scoring.names import same_model
from apieval.summary import Summary
from apieval.types import ItemResult, Run, Status
from apieval.words import plural, some

UNREAD: tuple[Status, ...] = ("unparsed", "truncated", "refused", "rejected")  # no answer could be taken
MANY = 0.02  # of a run's questions: enough to move its score by more than a full run's interval
# One label is suspect when it has this share of at least this many answers, and less than this share of the keys.
LOPSIDED, LOPSIDED_FROM, LOPSIDED_KEY = 0.9, 20, 0.75


CAUSES = {
    "failed": "the request failed",
    "ungraded": "the judge gave no grade",
    "notice": "the server sent a notice",
    "model": "another model replied",
    "context": "the server cut the prompt",
    "thinking": "the model thought with thinking off",
    "cap": "the default output cap cut the reply off",
    "unfinished": "the default output cap cut an answer short",
}


def notes(summary: Summary, answered: Sequence[ItemResult]) -> Iterator[str]:
    if summary.judge:
        yield from judges.notes(summary.judge)
    sampled = summary.interval != "full" and 0 < summary.answered < summary.population
    if sampled and not summary.count("failed"):
        weighted = ", with subjects weighted as in the full set" if len(summary.subjects) > 1 else ""
        yield f"An estimate from {summary.answered:,} of {summary.population:,} questions{weighted}."
    if summary.samples and not summary.votes:
        yield "These answers cannot be voted on, so the score is of each question's first sample."
    if summary.skipped.count:
        yield f"--skip-bad-rows left out {plural(summary.skipped.count, 'row')}, which the score does not count."
    if twins := sum(map(_chose_twin, answered)):
        yield (
            f"In {plural(twins, 'question')} the model chose an option with the same text as the correct one. "
            "That counts as wrong, as in published scores."
        )


def _chose_twin(item_result: ItemResult) -> bool:
    item, choice = item_result.item, item_result.score.choice
    if choice is None or item.gold is None or choice == item.gold:
        return False
    return item.choices[choice].strip() == item.choices[item.gold].strip()


def warnings(run: Run, summary: Summary) -> Iterator[str]:
    if summary.imported:
        yield from provenance.warnings(summary, summary.imported)
    yield from _who_answered(run, summary)
    if summary.judge:
        yield from judges.warnings(run, summary.judge)
    if misfiled := summary.rules.get("reasoning-field"):
        yield (
            f"For {plural(misfiled, 'request')} the reply was empty and the answer was read from its "
            "reasoning field. Check the server's reasoning parser."
        )
    if not run.configs[0].greedy and run.samples == 1:
        yield "Decoding was not greedy: the replies are partly random, so asking again may change the score."
    for cause in run.accepted:
        yield f"With --accept {cause}, a reply is scored even if {CAUSES[cause]}."
    yield from _undetermined(run, summary)
    if summary.answered:
        yield from _coverage(run, summary)
        yield from _missing_answers(run, summary)
        yield from _suspect_answers(run, summary)


def _who_answered(run: Run, summary: Summary) -> Iterator[str]:
    served = summary.served_models
    asked = [config.model for config in run.configs if config.role == run.configs[0].role]
    if strangers := [name for name in served if not any(same_model(name, model) for model in asked)]:
        yield (
            f"{asked[0]} was asked for, and the server answered as {some(strangers)}. "
            "Check that this is the model you mean: some servers accept any name."
        )
    if standins := sum(backend.replies for backend in summary.backends if backend.fallback):
        total = sum(backend.replies for backend in summary.backends)
        yield f"{standins:,} of {total:,} replies came from the fallback server."


def _undetermined(run: Run, summary: Summary) -> Iterator[str]:
    if not summary.undetermined:
        return
    causes = ", ".join(f"{CAUSES[cause]} ({count:,})" for cause, count in summary.undetermined.items())
    words = f"{plural(sum(summary.undetermined.values()), 'question')} could not be measured: {causes}."
    if bounds := summary.bounds:
        scale = 100 if summary.score.percent else 1
        words += (
            f" With them the score is from {scale * bounds.low:.2f} at worst to {scale * bounds.high:.2f} at best, "
            "which its interval allows for."
        )
    yield f"{words} See them with: apieval show {run.id} --status {'failed' if summary.count('failed') else 'ungraded'}"


def _coverage(run: Run, summary: Summary) -> Iterator[str]:
    answered = {name for name, subject in summary.subjects.items() if subject.n}
    if absent := sorted(run.population.keys() - answered):
        limited = summary.complete and not summary.imported and summary.items < summary.population
        advice = f" A --limit of {len(run.population)} or more covers them all." if limited else ""
        yield (
            f"The score leaves out {len(absent)} of {len(run.population)} subjects, which have no answered "
            f"question: {some(absent)}.{advice}"
        )
    if run.margin is not None and not summary.complete:
        yield f"The sample is incomplete, so the interval may be wider than ±{run.margin:g}."


def unread_effect(*, judged: bool, right_or_wrong: bool) -> str:
    if judged:
        return "given the lowest grade"
    return "counted as wrong" if right_or_wrong else "scored as empty"


def _missing_answers(run: Run, summary: Summary) -> Iterator[str]:
    ties = summary.votes.ties if summary.votes else 0
    look = f"See them with: apieval show {run.id} --status"
    more_room = "--retry-truncated N asks only those again, with a larger output cap."
    effect = unread_effect(judged=bool(summary.judge), right_or_wrong=summary.counts["wrong"] is not None)
    for count, what, advice in (
        (summary.count("unparsed") - ties, "had no clear answer", f"{look} unparsed"),
        (summary.count("truncated"), "were cut off before an answer", more_room),
        (summary.count("refused"), "were refused", f"{look} refused"),
        (summary.count("rejected"), "were rejected by the server", f"{look} rejected"),
        (ties, "ended in a tied vote", "A larger, odd --samples gives fewer ties."),
    ):
        if (share := count / summary.answered) >= MANY:
            yield f"{count:,} of {summary.answered:,} questions ({share:.1%}) {what}, and are {effect}. {advice}"


def _suspect_answers(run: Run, summary: Summary) -> Iterator[str]:
    value, high, chance = summary.score.value, summary.score.high, summary.chance
    # Sets built from other models' mistakes score somewhat below chance, so only half of it is suspect.
    if chance and value is not None and high is not None and high < chance and value < chance / 2:
        yield (
            f"The score is far below random guessing ({100 * chance:.2f}). The prompt, the answer key or "
            f"the reading of replies may be wrong. See some with: apieval show {run.id}"
        )
    chosen = sum(label.chosen for label in summary.labels)
    for label in summary.labels if chosen >= LOPSIDED_FROM else ():
        if label.chosen >= LOPSIDED * chosen and label.gold < LOPSIDED_KEY * summary.answered:
            yield (
                f"{label.chosen / chosen:.0%} of the answers are {label.label}. The score then mostly shows "
                "how often that is the correct answer, and not what the model knows."
            )
