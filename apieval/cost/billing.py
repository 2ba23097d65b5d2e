"""What a run has cost, the most that it may have cost, and what one command paid of that."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from typing import NamedTuple

from apieval.cost.totals import Conversion, Payee, Total, add, sum_if_known
from apieval.providers.formats import api_format
from apieval.providers.prices import Price
from apieval.providers.targets import Endpoint
from apieval.sending.budget.bounds import HEADROOM
from apieval.sending.tally import Tally
from apieval.settings import flag
from apieval.specs import CommandSpec
from apieval.store import bills, runs
from apieval.store.bills import Row, Subtotal
from apieval.store.database import Store
from apieval.store.replies import Charge
from apieval.types import ANSWER, Json, ModelConfig, Run, Usage
from apieval.words import plural

DIGITS = 10  # sums of floats are not exact


@dataclass(frozen=True)
class Cost:
    """None is unknown."""

    amount: float | None  # what this command paid
    total: float | None  # of every reply whose usage is known
    saved: float | None
    currency: str | None
    at_most: float | None  # with every attempt that may have been billed


@dataclass(frozen=True)
class Spending:
    input_tokens: int
    output_tokens: int
    cost: Cost
    notes: list[str]


def stored(db: Store, run: Run, role: str = ANSWER) -> Spending:
    """As it stands for a command that sent nothing."""
    return _spending(bills.subtotals(db, [run], role))


def _spending(parts: Sequence[Subtotal]) -> Spending:
    metered = _sort(parts, "metered")
    currencies = {part.currency for part in parts if part.currency}
    total = sum_if_known(part.cost for part in metered) if len(currencies) < 2 else None
    at_most = _at_most(total, parts)
    if _count(parts, "unmetered") > _count(parts, "metered"):
        total = None  # the known part would pass for the whole
    cost = Cost(None if total is None else 0.0, total, total, max(currencies, default="USD"), at_most)
    return Spending(
        input_tokens=sum(part.input_tokens for part in metered),
        output_tokens=sum(part.output_tokens for part in metered),
        cost=cost,
        notes=_notes(parts),
    )


def after_sending(db: Store, run: Run, endpoint: Endpoint, tally: Tally, role: str = ANSWER) -> Spending:
    _reprice(db, run, role, endpoint, everything=endpoint.given_price is not None)
    spending = stored(db, run, role)
    cost, notes = spending.cost, [*spending.notes, *tally.overruns.values()]
    currency = cost.currency if cost.at_most or cost.total else endpoint.currency
    if cost.total is not None and tally.paid is not None:
        saved = _saved(cost.total, tally.paid)
        return replace(spending, cost=replace(cost, amount=tally.paid, saved=saved, currency=currency), notes=notes)
    if endpoint.price is None:
        options = f"{flag('price_in', role)} and {flag('price_out', role)}"
        notes.append(f"Some of the cost is unknown. {options} set the price.")
    cost = replace(cost, amount=tally.paid or None, saved=None, currency=currency)
    return replace(spending, cost=cost, notes=notes)


def in_all(db: Store, summaries: Sequence[Json], conversion: Conversion | None = None) -> Total:
    """What several runs have cost. A reply that some of them share is counted once."""
    shares: dict[Payee, list[_Share]] = {}
    for summary in summaries:
        run = runs.find(db, summary["run"])
        for role, cost in _by_role(summary).items():
            payee = Payee.of(run.roles[role], summary["label"] if role == ANSWER else "", cost)
            shares.setdefault(payee, []).append(_Share(run, cost))
    by_payee = {}
    counted: dict[object, list[Run]] = {}  # by model, since a study can list one under two labels
    for payee in sorted(shares, key=lambda payee: payee.role):  # judges come last
        earlier = counted.setdefault((payee.model, payee.role), [])
        by_payee[payee] = _counted_once(db, shares[payee], payee.role, earlier)
        earlier += [share.run for share in shares[payee]]
    return Total(by_payee, conversion or Conversion())


def _by_role(summary: Json) -> Mapping[str, Json]:
    return dict(summary["judge"]["costs"]) if summary.get("judge") else {ANSWER: summary["cost"]}


class _Share(NamedTuple):
    run: Run
    cost: Json  # of one of its roles


def _counted_once(db: Store, shares: Sequence[_Share], role: str, counted: Sequence[Run]) -> Json:
    cost = add([share.cost for share in shares])
    if len(shares) == 1 and not counted:
        return cost
    once = asdict(_spending(bills.subtotals(db, [share.run for share in shares], role, counted)).cost)
    cost |= {name: once[name] for name in ("total", "at_most") if cost[name] is not None}
    if cost["saved"] is not None and cost["total"] is not None:
        cost["saved"] = _saved(cost["total"], cost["amount"])
    return cost


def output(db: Store, summaries: Sequence[Json], settings: CommandSpec, *, several: bool) -> Json:
    """What `--json` prints of a command's runs. The `cost` at the top is in the currency of `--total-in`."""
    conversion = Conversion(settings.total_in, settings.krw_per_usd)
    total = in_all(db, summaries, conversion)
    if several:
        joined = [summary | {"cost": conversion.join(list(_by_role(summary).values()))} for summary in summaries]
        return {"runs": joined, "cost": total.as_json()}
    (summary,) = summaries
    return summary | {"cost": total.whole, "notes": [*summary["notes"], *total.notes]}


def _saved(total: float, paid: float) -> float:
    return max(0.0, round(total - paid, DIGITS))


def _sort(parts: Iterable[Subtotal], sort: str) -> list[Subtotal]:
    return [part for part in parts if part.sort.startswith(sort)]


def _count(parts: Iterable[Subtotal], sort: str) -> int:
    return sum(part.requests for part in _sort(parts, sort))


def _at_most(total: float | None, parts: Sequence[Subtotal]) -> float | None:
    # Release 0.1.0 kept no reservations, so nothing bounds what it lost.
    if _count(parts, "unbounded") or _count(parts, "unmetered") > _count(parts, "reserved unmetered"):
        return None
    return sum_if_known([total, *(part.cost for part in _sort(parts, "reserved"))])


def _notes(parts: Sequence[Subtotal]) -> list[str]:
    unmetered = max(_count(parts, "unmetered"), _count(parts, "reserved unmetered"))
    counts = {
        ("attempt", "got no whole reply"): _count(parts, "reserved lost") + _count(parts, "unbounded"),
        ("request", "went into a batch, or into a command that was killed"): _count(parts, "reserved sent"),
        ("answer", "came with no usable token counts"): unmetered,
    }
    said = [f"{plural(count, noun)} {what}" for (noun, what), count in counts.items() if count]
    return [f"{each}. What that may cost is not in the total." for each in said]


def _reprice(db: Store, run: Run, role: str, endpoint: Endpoint, *, everything: bool) -> None:
    """A price may have become known since the replies were stored. One that the user gives replaces any other."""
    # Earlier releases stored 0 for an open model at any URL, whoever ran it and whatever it charged.
    may_be_false_zeros = bool(endpoint.backend and endpoint.base_url)
    price = None if endpoint.is_free else endpoint.price
    if not (price or may_be_false_zeros):
        return
    config = run.roles[role]
    longest = cache(partial(bills.longest, db, run, role))
    # A fallback can have the model's name and provider, but never has its price.
    own = replace(run, configs=tuple(replace(each, role="") if each.fallback else each for each in run.configs))
    for rows in bills.rows(db, own, role, unpriced_only=not (everything or may_be_false_zeros)):
        changes = []
        for row in rows:
            charge = row.charge
            if row.table == "reservations":
                charge = _bound(charge, price, longest(), anew=everything) if price else charge
            elif everything or charge.cost is None or charge.currency is None:
                charge = _charge(row, config, endpoint)
            if charge != row.charge:
                changes.append((row, charge))
        bills.correct(db, changes)


def _bound(old: Charge, price: Price, longest: int, *, anew: bool) -> Charge:
    """A reply that ran past its output cap shows that those that were lost may have, too."""
    received = old.output_tokens or 0
    if longest > received:
        received = HEADROOM * longest
    elif old.cost is not None and not anew:
        return old
    most = price.bound(old.input_tokens or 0, received, batch=old.batch)
    return old._replace(output_tokens=received, cost=most, currency=price.currency)


def _charge(row: Row, config: ModelConfig, endpoint: Endpoint) -> Charge:
    old = row.charge
    sent, received = old.input_tokens or 0, old.output_tokens or 0
    usage = api_format(config.api_format).decode(json.loads(row.body)).usage if row.body else None
    if row.table == "attempts":
        if not sent:
            return old
        # Only its two counts were kept. The reply to the same prompt shows how much of that was cached.
        usage = replace(usage or Usage(), input=sent, output=received, cost=None)
    cost, currency = endpoint.cost_of(usage, batch=old.batch)
    if usage is None:
        return Charge(old.batch, None, None, cost, currency)
    return Charge(old.batch, usage.input, usage.output, cost, currency)
