"""From a run's trials and the store to its result. Nothing here needs a dataset, a key or a network."""

import json
from collections.abc import Callable, Iterator, Sequence
from re import Pattern

from apieval.providers import wire
from apieval.scoring.outcomes import judge
from apieval.scoring.summary import summarise
from apieval.store import replies, runs
from apieval.store.database import Store
from apieval.store.replies import Charge
from apieval.store.runs import Group
from apieval.types import Exchange, Json, Result, Run

CHUNK = 1000  # trials whose raw bodies are in memory at once


def current(group: Group) -> Group:
    """Once a trial is asked again with a larger cap, the reply that was cut off no longer counts."""
    return group[len(group) // 2 :] if group[-1].route.longer else group


def exchanges(db: Store, groups: Sequence[Group], charges: dict[str, Charge] | None = None) -> Iterator[Exchange]:
    """Per trial: the first reply, else a lasting rejection, else a failure. Fills in `charges` by key."""
    problems = replies.problems(db)
    for start in range(0, len(groups), CHUNK):
        chunk = groups[start : start + CHUNK]
        stored = replies.get(db, [request.key for group in chunk for request in group])
        if charges is not None:
            charges.update({key: charge for key, (_, charge) in stored.items()})
        for group in map(current, chunk):
            for request in group:
                if request.key in stored:
                    reply = wire(request.route.wire).decode(json.loads(stored[request.key][0]))
                    yield Exchange(request.trial, request.route, reply)
                    break
            else:
                known = [Exchange(r.trial, r.route, None, *problems[r.key]) for r in group if r.key in problems]
                pending = Exchange(group[0].trial, group[0].route)
                yield min(known, key=lambda each: each.problem == "failed", default=pending)


def score(
    db: Store,
    run: Run,
    groups: Sequence[Group] | None = None,
    *,
    pattern: Pattern[str] | None = None,
    reprice: Callable[[dict[str, Charge]], None] | None = None,
) -> Result:
    """As it stands for a command that sent nothing. `reprice` may fill in costs that were unknown."""
    groups = runs.load(db, run) if groups is None else groups
    charges: dict[str, Charge] = {}
    outcomes = judge(run, exchanges(db, groups, charges), replies.verdicts(db), pattern)
    if reprice:
        reprice(charges)
    summary = summarise(run, outcomes)
    others = replies.attempts(db)
    extra = [c for key in {r.key for g in groups for r in g} & others.keys() for c in others[key]] if others else []
    billed = [*charges.values(), *(charge for charge in extra if charge.input_tokens is not None)]
    if unconfirmed := sum(charge.input_tokens is None for charge in extra):
        summary["notes"].append(f"{unconfirmed:,} attempts got no whole reply. If billed, they are not in the cost.")
    answers = (answer.exchange for outcome in outcomes for answer in outcome.answers)
    cached = sum(each.reply is not None or each.problem in ("refused", "rejected") for each in answers)
    summary["requests"] = {"sent": 0, "cached": cached, "retries": 0}
    summary["tokens"] = {
        "input": sum(charge.input_tokens or 0 for charge in billed),
        "output": sum(charge.output_tokens or 0 for charge in billed),
    }
    summary["cost"] = _cost(billed)
    return Result(run, outcomes, summary)


def _cost(charges: Sequence[Charge]) -> Json:
    currencies = {charge.currency for charge in charges} - {None}
    costs = [charge.cost for charge in charges if charge.cost is not None]
    total = sum(costs, 0.0) if len(costs) == len(charges) and len(currencies) < 2 else None
    currency = currencies.pop() if len(currencies) == 1 else "USD"
    return {"amount": None if total is None else 0.0, "total": total, "saved": total, "currency": currency}
