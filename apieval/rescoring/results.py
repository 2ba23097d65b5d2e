"""From a run's prompts and the store to its result. Nothing here needs a dataset, a key or a network."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from apieval.cost import billing, totals
from apieval.grading.outcomes import changes, conclude, read
from apieval.grading.task import Pattern
from apieval.notes import info
from apieval.rescoring import corrections, deciding, following, origins
from apieval.scoring.summary import summarise
from apieval.store import runs
from apieval.store.database import Store
from apieval.summary import Account, Requests, Result, Tokens
from apieval.types import Completion, ItemResult, Run


def grade(db: Store, run: Run, completions: Iterable[Completion], pattern: Pattern | None = None) -> list[ItemResult]:
    scores = read(run, completions, pattern)
    return corrections.applied(db, run, conclude(run, scores, deciding.checked(db, run, scores)), pattern)


def account(bills: Mapping[str, billing.Spending], requests: Requests) -> Account:
    """`bills` has one for each role."""
    parts = bills.values()
    return Account(
        requests,
        Tokens(sum(part.input_tokens for part in parts), sum(part.output_tokens for part in parts)),
        totals.add([part.cost for part in parts]),
        [replace(note, role=role) for role, part in bills.items() for note in part.notes],
        {role: part.cost for role, part in bills.items()},
    )


def score(db: Store, run: Run, pattern: Pattern | None = None) -> Result:
    """As it stands for a command that sent nothing."""
    request_groups = runs.load(db, run)
    completions = following.catch_up(db, run, request_groups)
    item_results = grade(db, run, completions)
    cached = sum(not each.is_waiting for each in every_completion(item_results))
    spent = account({role: billing.stored(db, run, role) for role in run.roles}, Requests(cached=cached))
    theirs = item_results if pattern is None else grade(db, run, completions, pattern)
    spent = replace(spent, imported=origins.describe(db, run, request_groups, theirs))
    if pattern is None:
        del request_groups  # scoring is the peak of memory
        return summarise(run, item_results, spent)
    notes = [*spent.notes, info("read_by_pattern", pattern=pattern.pattern)]
    return summarise(
        run, theirs, replace(spent, notes=notes, pattern=pattern.pattern, changes=changes(item_results, theirs))
    )


def every_completion(item_results: Sequence[ItemResult]) -> Iterator[Completion]:
    for item_result in item_results:
        for score in item_result.scores:
            yield from score.completion.thread
