"""What an imported run's result says of its source: how replies were matched, and where verdicts differ."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from apieval.grading.labels import given
from apieval.summary import Disagreement, Imported, SourceMarking
from apieval.types import UNANSWERED, ItemResult, Prompt, Run, Score

IMPORTED = "imported"  # as a run's provider and prompt. No live run has this provider.


class Origin(NamedTuple):
    """What is kept beside an imported reply."""

    matched: str  # "text", "id" or "row order"
    checked: Sequence[str]  # what else the file had, all of which agreed
    correct: bool | None = None  # the source's verdict
    answer: str | None = None  # what the source read; empty if it read nothing, None if it does not say

    @property
    def unconfirmed(self) -> bool:
        return self.matched != "text" and not {"key", "options", "id"} & set(self.checked)


Origins = Mapping[Prompt, Origin]


def is_imported(run: Run) -> bool:
    return run.configs[0].provider == IMPORTED


def _judged_by_both(item_results: Iterable[ItemResult], origins: Origins) -> Iterator[tuple[Score, Origin]]:
    for item_result in item_results:
        for score in item_result.scores:
            origin = origins.get(score.unamended.completion.prompt)
            if origin and origin.correct is not None and score.status not in (*UNANSWERED, "scored"):
                yield score, origin


def _differs(score: Score, origin: Origin) -> bool:
    return origin.correct != (score.status == "correct")


def disputed(item_results: Iterable[ItemResult], origins: Origins) -> list[ItemResult]:
    """The questions with a reply that only one side counts as correct."""
    return [each for each in item_results if any(_differs(*pair) for pair in _judged_by_both([each], origins))]


def _cause(score: Score, origin: Origin) -> str:
    if origin.answer is None:
        return "not recorded"
    if not origin.answer:
        return "no answer"
    return "the same answer" if origin.answer.casefold() == (given(score) or "").casefold() else "another answer"


def _verdicts(item_results: Sequence[ItemResult], origins: Origins) -> SourceMarking | None:
    """Compares the source's marking with ours, over the replies that both marked."""
    pairs = list(_judged_by_both(item_results, origins))
    if not pairs:
        return None
    kinds = Counter(
        ("correct" if origin.correct else "wrong", _cause(score, origin), score.status, score.rule)
        for score, origin in pairs
        if _differs(score, origin)
    )
    return SourceMarking(
        replies=len(pairs),
        source=sum(bool(origin.correct) for _, origin in pairs) / len(pairs),
        ours=sum(score.status == "correct" for score, _ in pairs) / len(pairs),
        disagreements=kinds.total(),
        kinds=[Disagreement(*kind, count) for kind, count in kinds.most_common()],
    )


def describe(run: Run, item_results: Sequence[ItemResult], origins: Origins) -> Imported:
    replied = sum(each.status not in UNANSWERED for each in item_results)
    return Imported(
        format=run.configs[0].endpoint,
        matched=dict(Counter(origin.matched for origin in origins.values()).most_common()),
        checked=dict(Counter(name for origin in origins.values() for name in origin.checked).most_common()),
        unconfirmed=sum(origin.unconfirmed for origin in origins.values()),
        no_reply=sum(run.population.values()) - replied,
        verdicts=_verdicts(item_results, origins),
    )
