"""Add costs up by model and by currency. No exchange rate is guessed, and no unknown cost passes for 0.

A cost is a `currency` and some figures: an estimate's amount and range, or a bill's amount, total and most.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from apieval.types import Json, ModelConfig

WON, DOLLARS = "KRW", "USD"


class Payee(NamedTuple):
    """A model as one line of a budget. A judge has its own line, even if it is also under test."""

    model: str
    label: str
    role: str
    provider: str
    endpoint: str
    currency: str | None

    @classmethod
    def of(cls, config: ModelConfig, label: str, cost: Json) -> "Payee":
        return cls(config.model, label, config.role, config.provider, config.endpoint, cost["currency"])


@dataclass(frozen=True)
class Conversion:
    """`--total-in` and `--krw-per-usd`."""

    total_in: str | None = None
    krw_per_usd: float | None = None

    def apply(self, cost: Json) -> Json:
        """The cost in the currency that was asked for or, without a rate, as it is."""
        rate = self._rate(cost)
        if rate is None:
            return cost
        converted = {name: figure and figure * rate for name, figure in _figures(cost).items()}
        return cost | converted | {"currency": self.total_in}

    def join(self, costs: Sequence[Json]) -> Json:
        """One run's costs, which are converted only if its model and its judge differ in currency."""
        own = add(costs)
        return own if own["currency"] else add([self.apply(cost) for cost in costs])

    def _rate(self, cost: Json) -> float | None:
        if not self.total_in:
            return None
        if cost["currency"] == self.total_in or is_free(cost):
            return 1
        if not self.krw_per_usd:
            return None
        rates = {(DOLLARS, WON): self.krw_per_usd, (WON, DOLLARS): 1 / self.krw_per_usd}
        return rates.get((cost["currency"], self.total_in))


def _figures(cost: Json) -> dict[str, float | None]:
    return {name: figure for name, figure in cost.items() if name != "currency"}


def is_free(cost: Json) -> bool:
    """Nothing is the same in every currency. A bill's `at_most` and an estimate's `high` bound the other figures."""
    return bool(cost.get("at_most", cost.get("high")) == 0)


def add(costs: Sequence[Json]) -> Json:
    """A figure is unknown if any of its parts is. Different currencies are not added."""
    currencies = {cost["currency"] for cost in costs if not is_free(cost)} or {costs[0]["currency"]}
    if len(currencies) > 1:
        return dict.fromkeys(costs[0])
    sums = {name: sum_if_known(cost[name] for cost in costs) for name in _figures(costs[0])}
    return costs[0] | sums | {"currency": currencies.pop()}


def sum_if_known(amounts: Iterable[float | None]) -> float | None:
    total = 0.0
    for amount in amounts:
        if amount is None:
            return None
        total += amount
    return total


def by_currency(costs: Iterable[Json]) -> dict[str, Json]:
    groups: dict[str, list[Json]] = {}
    for cost in costs:
        if cost["currency"] and not is_free(cost):
            groups.setdefault(cost["currency"], []).append(cost)
    return {currency: add(group) for currency, group in groups.items()}


class Total:
    """`own` is each model's cost in the currency of its prices."""

    def __init__(self, own: Mapping[Payee, Json], conversion: Conversion) -> None:
        self.own, self._conversion = own, conversion
        self.by_model = {payee: conversion.apply(cost) for payee, cost in own.items()}
        self.whole = add(list(self.by_model.values()))

    @property
    def rate(self) -> float | None:
        """The exchange rate, if anything was converted at it."""
        unchanged = by_currency(self.own.values()).keys() == by_currency(self.by_model.values()).keys()
        return None if unchanged else self._conversion.krw_per_usd

    @property
    def notes(self) -> list[str]:
        stated = (
            [f"Totals are in {self._conversion.total_in}, at {self.rate:,.10g} won to the dollar."] if self.rate else []
        )
        return stated + list(filter(None, [self._lacking()]))

    def _lacking(self) -> str:
        """What to give for one total in one currency."""
        asked = self._conversion.total_in
        currencies = set(by_currency(self.by_model.values())) | ({asked} if asked else set())
        if len(currencies) < 2:
            return ""
        if others := sorted(currencies - {WON, DOLLARS}):
            return f"There is no exchange rate for {others[0]}: apieval converts only between KRW and USD."
        if asked:
            return f"A total in {asked} needs the exchange rate. Add --krw-per-usd RATE."
        rate = "" if self._conversion.krw_per_usd else ", with --krw-per-usd RATE"
        return f"Won and dollars are not added. For one total, add --total-in KRW or --total-in USD{rate}."

    def as_json(self) -> Json:
        return self.whole | {
            "by_model": [
                {"model": payee.model, "label": payee.label, "role": payee.role, "provider": payee.provider, **cost}
                for payee, cost in self.by_model.items()
            ],
            "by_currency": by_currency(self.own.values()),
            "krw_per_usd": self.rate,
            "notes": self.notes,
        }
