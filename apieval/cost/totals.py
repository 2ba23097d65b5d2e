"""Adds costs up by model and by currency. No exchange rate is guessed, and no unknown cost passes for 0."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from apieval.groups import grouped
from apieval.notes import Note, info
from apieval.roles import ANSWER
from apieval.serialise import Hidden, Sentence, inline
from apieval.summary import Cost
from apieval.types import Run

WON, DOLLARS = "KRW", "USD"


@dataclass(frozen=True)
class CostRange:
    """What requests are expected to cost, and the least and the most. None is unknown."""

    amount: float | None
    low: float | None
    high: float | None
    currency: str | None

    @property
    def is_free(self) -> bool:
        return self.high == 0


Money = TypeVar("Money", Cost, CostRange)  # each is a currency and some amounts in it


@dataclass(frozen=True)
class CostKey:
    """A model as one line of a bill. A judge has its own line, even if it is also under test."""

    model: str
    label: str
    role: str
    provider: str
    endpoint: Hidden[str]
    currency: Hidden[str | None]

    @classmethod
    def of(cls, run: Run, role: str, currency: str | None) -> "CostKey":
        config = run.roles[role]
        return cls(config.model, run.label if role == ANSWER else "", role, config.provider, config.endpoint, currency)


@dataclass(frozen=True)
class ModelCost(Generic[Money]):
    key: CostKey
    cost: Money  # in the currency that was asked for
    own: Hidden[Money]  # in the currency of its prices
    _json = inline("key", "cost")


@dataclass(frozen=True)
class Total(Generic[Money]):
    whole: Money
    by_model: list[ModelCost[Money]]
    by_currency: dict[str, Money]  # before any conversion
    krw_per_usd: float | None  # if anything was converted at it
    notes: list[Sentence]
    _json = inline("whole")


@dataclass(frozen=True)
class Conversion:
    """`--total-in` and `--krw-per-usd`."""

    total_in: str | None = None
    krw_per_usd: float | None = None

    def total(self, own: Mapping[CostKey, Money]) -> Total[Money]:
        """Adds up models' costs, each of which is in the currency of its prices."""
        by_model = [ModelCost(key, self.apply(cost), cost) for key, cost in own.items()]
        converted = [each.cost for each in by_model]
        before = by_currency(own.values())
        after: set[str] = set(by_currency(converted))
        rate = None if before.keys() == after else self.krw_per_usd
        notes: list[Note] = [info("rate_used", currency=self.total_in or "", rate=rate)] if rate else []
        return Total(add(converted), by_model, before, rate, [*notes, *self._lacking(after)])

    def apply(self, cost: Money) -> Money:
        """Converts a cost to the currency that was asked for. Without a rate, it stays as it is."""
        rate = self._rate(cost)
        if rate is None:
            return cost
        converted = {name: amount and amount * rate for name, amount in _amounts(cost).items()}
        return replace(cost, **converted, currency=self.total_in)

    def join(self, costs: Sequence[Money]) -> Money:
        """Adds one run's costs, which are converted only if its model and its judge differ in currency."""
        own = add(costs)
        return own if own.currency else add([self.apply(cost) for cost in costs])

    def _rate(self, cost: Money) -> float | None:
        if not self.total_in:
            return None
        if cost.currency == self.total_in or cost.is_free:
            return 1
        if not self.krw_per_usd:
            return None
        rates = {(DOLLARS, WON): self.krw_per_usd, (WON, DOLLARS): 1 / self.krw_per_usd}
        return rates.get((cost.currency or "", self.total_in))

    def _lacking(self, currencies: set[str]) -> Iterator[Note]:
        """Says what to give for one total, if these currencies are left after conversion."""
        currencies |= {self.total_in} if self.total_in else set()
        if len(currencies) < 2:
            return
        if others := sorted(currencies - {WON, DOLLARS}):
            yield info("rate_unknown", currency=others[0])
        elif self.total_in:
            yield info("rate_needed", currency=self.total_in)
        else:
            yield info("total_needs_currency" if self.krw_per_usd else "total_needs_rate")


def _amounts(cost: Money) -> dict[str, Any]:
    return {name: amount for name, amount in vars(cost).items() if name != "currency"}


def add(costs: Sequence[Money]) -> Money:
    """Adds costs. An amount is unknown if any of its parts is, or if they differ in currency."""
    first, *others = {cost.currency for cost in costs if not cost.is_free} or {costs[0].currency}
    sums = {name: None if others else sum_if_known(vars(cost)[name] for cost in costs) for name in _amounts(costs[0])}
    return type(costs[0])(**sums, currency=None if others else first)


def sum_if_known(amounts: Iterable[float | None]) -> float | None:
    total = 0.0
    for amount in amounts:
        if amount is None:
            return None
        total += amount
    return total


def by_currency(costs: Iterable[Money]) -> dict[str, Money]:
    paid = grouped((cost for cost in costs if not cost.is_free), lambda cost: cost.currency)
    return {currency: add(own) for currency, own in paid.items() if currency}
