"""Finds the runs that the wide table ranks although a leaderboard flags them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from apieval.notes import Note, caveat
from apieval.scoring.leaderboards import SMALL, Standing, ungraded
from apieval.summary import Summary

# One failed request, or one turn with no grade, must not hand the bold type to the second best.
FEW_MISSING = 0.01
FEW_IN_NUMBER, MOST_MISSING = 2, 0.05  # in a small set, so many pass as well, up to that share
_OTHER_SAMPLE = ("other_sample", "other_imported")  # its questions may be the very same, however they were chosen


def waived(column: Sequence[Standing], asked: Mapping[str, Sequence[str]]) -> list[dict[str, Note]]:
    """Gives each run's flags that do not count, by code, with what is said in their place.

    `asked` has the ids of each run's answered questions.
    """
    usual = {tuple(asked[each.id]) for each in column if not each.flags}
    stopped_together = _were_stopped_together(column)

    def replacements(standing: Standing) -> Iterator[tuple[str, Note]]:
        summary = standing.summary
        for flag in standing.flags:
            missing, whole = _missing(summary, flag.code)
            if _are_few(missing, whole):
                yield flag.code, caveat("few_missing", percent=float(f"{100 * missing / whole:.2g}"))
            elif flag.code == "incomplete" and stopped_together:
                yield flag.code, replace(flag, code="stopped")
            elif flag.code in _OTHER_SAMPLE and tuple(asked[standing.id]) in usual:
                yield flag.code, caveat("sample", items=summary.items, population=summary.population)

    return [dict(replacements(each)) for each in column]


def _missing(summary: Summary, flag: str) -> tuple[int, int]:
    """Counts what a flagged run lacks, and out of how many. Any other flag is about all of its questions."""
    if flag == "incomplete":
        return summary.items - summary.answered, summary.items
    if flag == "ungraded":
        return ungraded(summary)
    if flag == "other_imported":
        return summary.population - summary.items, summary.population
    return 1, 1


def _are_few(missing: int, whole: int) -> bool:
    return missing <= whole * (MOST_MISSING if missing <= FEW_IN_NUMBER else FEW_MISSING)


def _were_stopped_together(column: Sequence[Standing]) -> bool:
    """Whether most runs stopped early, as at a cost cap. Questions come in a seeded order, so that is a fair sample."""
    unfinished = [each for each in column if not each.summary.complete]
    return 2 * len(unfinished) > len(column) and all(map(_is_fair_sample, unfinished))


def _is_fair_sample(standing: Standing) -> bool:
    """Whether what a run reached is a fair sample. Failures are not random: long replies fail more often."""
    summary = standing.summary
    is_large = summary.answered >= SMALL or not standing.small
    return is_large and not summary.subjects_missing and _are_few(summary.counts.failed, summary.answered)
