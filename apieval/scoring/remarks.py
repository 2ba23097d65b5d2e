"""What a reader should know before quoting a score. No remark quotes a question or a reply."""

import re
from collections.abc import Iterator, Sequence

from apieval.types import Json, Outcome, Run

MANY = 0.02  # of the answered questions: enough to move a score by more than a full run's interval


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def notes(summary: Json, answered: Sequence[Outcome]) -> Iterator[str]:
    if answered and summary["interval"] != "full" and len(answered) < summary["population"]:
        weighted = ", with subjects weighted as in the full set" if len(summary["subjects"]) > 1 else ""
        yield f"An estimate from {len(answered):,} of {summary['population']:,} questions{weighted}."
    if twins := sum(map(_chose_twin, answered)):
        yield (
            f"In {plural(twins, 'question')} the option chosen has the same text as the key. "
            "Only the key's own option counts as correct."
        )


def _chose_twin(outcome: Outcome) -> bool:
    item, choice = outcome.item, outcome.answer.choice
    if choice is None or item.gold is None or choice == item.gold:
        return False
    return item.choices[choice].strip() == item.choices[item.gold].strip()


def warnings(run: Run, summary: Json) -> Iterator[str]:
    if len(served := summary["served_models"]) > 1:
        mix = some([f"{model} ({count:,})" for model, count in served.items()])
        yield (
            f"The replies name more than one model: {mix}. For one model's score, give a dated model id, "
            "or ask again under a new --revision."
        )
    asked = [route.model for route in run.routes]
    if strangers := [name for name in served if not any(_alike(name, model) for model in asked)]:
        yield (
            f"{asked[0]} was asked for, and the server answered as {some(strangers)}. "
            "Some servers answer for any name: check that this is the model you mean."
        )
    if standins := sum(backend["replies"] for backend in summary["backends"] if backend["fallback"]):
        total = sum(backend["replies"] for backend in summary["backends"])
        yield f"{standins:,} of {total:,} replies came from the fallback server."
    if misfiled := summary["rules"].get("reasoning-field"):
        yield (
            f"For {plural(misfiled, 'request')} the reply was empty and the answer was read from its "
            "reasoning field. Check the server's reasoning parser."
        )
    if not run.routes[0].greedy and run.samples == 1:
        yield "Decoding was not greedy, so asking again may give other answers."
    if summary["answered"]:
        yield from _coverage(run, summary)
        yield from _missing_answers(run, summary)
        yield from _suspect_answers(run, summary)


def _alike(served: str, asked: str) -> bool:
    """Servers add a date, an owner or a file's ending to the name that was asked for."""
    first, second = (re.sub(r"\W|_|latest$", "", name.lower().rpartition("/")[2]) for name in (served, asked))
    return first in second or second in first


def _coverage(run: Run, summary: Json) -> Iterator[str]:
    subjects = summary["subjects"]
    if absent := sorted(name for name in run.population if not subjects.get(name, {}).get("n")):
        advice = f" A --limit of {len(run.population)} or more covers them all." if summary["complete"] else ""
        yield (
            f"The score leaves out {len(absent)} of {len(run.population)} subjects, which have no answered "
            f"question: {some(absent)}.{advice}"
        )
    if run.margin is not None and not summary["complete"]:
        yield f"The sample is incomplete, so the interval may be wider than ±{run.margin:g}."


def _missing_answers(run: Run, summary: Json) -> Iterator[str]:
    ties = summary["votes"]["ties"] if summary["votes"] else 0
    counts = {**summary["counts"], "unparsed": summary["counts"]["unparsed"] - ties, "tied": ties}
    look = f"See them with: apieval show {run.id} --status"
    thinking = ", or lower --reasoning-effort" if run.routes[0].thinks else ""
    for status, what, advice in (
        ("unparsed", "had no answer that could be read", f"{look} unparsed"),
        ("truncated", "were cut off before an answer", f"Raise --max-tokens or use --retry-truncated{thinking}."),
        ("refused", "were refused", f"{look} refused"),
        ("rejected", "could not be taken by the endpoint", f"{look} rejected"),
        ("tied", "ended in a tied vote", "More --samples, in an odd number, tie less often."),
    ):
        if (share := counts[status] / summary["answered"]) >= MANY:
            yield (
                f"{counts[status]:,} of {summary['answered']:,} questions ({share:.1%}) {what}, "
                f"which counts against the score. {advice}"
            )


def _suspect_answers(run: Run, summary: Json) -> Iterator[str]:
    score, chance = summary["score"], summary["chance"]
    # Sets built from other models' mistakes score somewhat below chance, so only half of it is suspect.
    if chance and score["high"] < chance and score["value"] < chance / 2:
        yield (
            f"The score is far below chance ({chance:.1%}), which points to the prompt, the answer key or "
            f"the reading of replies. See some with: apieval show {run.id}"
        )
    chosen = sum(label["chosen"] for label in summary["labels"])
    for label in summary["labels"]:
        if chosen >= 20 and label["chosen"] >= 0.9 * chosen and label["gold"] < 0.75 * summary["answered"]:
            yield (
                f"{label['chosen'] / chosen:.0%} of the answers are {label['label']}, so the score may "
                "say more about the answer key than about the model."
            )
