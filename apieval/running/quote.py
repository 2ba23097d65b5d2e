"""What a whole command would cost: each run's forecast, subtotals by model, one total, and whether the cap holds it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from apieval.cost.totals import Conversion, Payee, Total, add
from apieval.errors import UsageError
from apieval.running.dry_run import Forecaster, Step
from apieval.running.job import Job
from apieval.sending.budget import budget_for
from apieval.specs import CommandSpec
from apieval.types import Json

ASK_ABOVE = {"KRW": 1400}  # about a dollar
ASK_ABOVE_UNPRICED = 1000  # requests


class Cap(NamedTuple):
    """`--max-cost`, beside the estimate in the same currency."""

    amount: float
    currency: str | None = None
    expected: float | None = None
    high: float | None = None
    refusal: str = ""  # why a real run would not start

    def holds(self, cost: float | None) -> bool | None:
        return None if cost is None else cost <= self.amount

    def as_json(self) -> Json:
        fits = {"fits": self.holds(self.expected), "high_fits": self.holds(self.high)}
        return {"amount": self.amount, "currency": self.currency, **fits}


class Quote:
    def __init__(self, jobs: Sequence[Job], settings: CommandSpec, *, exact: bool = True) -> None:
        """`settings` are the whole command's. Without `exact`, input is estimated from its length, which is quick."""
        forecaster = Forecaster(jobs[0].db, exact=exact)
        self.forecasts = [forecaster.forecast(job) for job in jobs]
        self.steps = [step for forecast in self.forecasts for step in forecast.steps]
        self.by_payee: dict[Payee, list[Step]] = {}
        for step in sorted(self.steps, key=lambda step: step.config.role):  # judges come last
            self.by_payee.setdefault(step.payee, []).append(step)
        self._conversion = conversion = Conversion(settings.total_in, settings.krw_per_usd)
        groups = self.by_payee.items()
        self.cost = Total({payee: add([step.cost for step in steps]) for payee, steps in groups}, conversion)
        self.batch_cost = None
        if any(forecast.has_batches for forecast in self.forecasts):
            batched = {payee: add([step.batch_cost or step.cost for step in steps]) for payee, steps in groups}
            self.batch_cost = Total(batched, conversion)
        self.cap = _cap(jobs, settings, self.cost.own.values())

    @property
    def requests(self) -> int:
        return sum(step.requests for step in self.steps)

    @property
    def is_worth_asking(self) -> bool:
        """Whether the command may pay enough that a person should confirm it."""
        if self.cap and _in_thresholds(self.cap.amount, self.cap.currency) <= 1:
            return False
        expected = 0.0
        for step in self.steps:
            if step.cost["amount"] is None:
                expected += step.requests / ASK_ABOVE_UNPRICED
            else:
                expected += _in_thresholds(step.cost["amount"], step.cost["currency"])
        return expected > 1

    def as_json(self) -> Json:
        """What `--dry-run --json` prints. The `cost` at the top is the command's, in the currency of `--total-in`."""
        runs = [forecast.as_json(self._conversion) for forecast in self.forecasts]
        cap = {"max_cost": self.cap.as_json()} if self.cap else {}
        if len(runs) > 1:
            batch_cost = self.batch_cost and self.batch_cost.as_json()
            return {"runs": runs, "cost": self.cost.as_json(), "batch_cost": batch_cost, **cap}
        costs = {"cost": self.cost.whole, "batch_cost": self.batch_cost and self.batch_cost.whole}
        return runs[0] | costs | {"notes": [*runs[0]["notes"], *self.cost.notes], **cap}


def _in_thresholds(amount: float, currency: str | None) -> float:
    return amount / ASK_ABOVE.get(currency or "", 1)


def _cap(jobs: Sequence[Job], settings: CommandSpec, costs: Iterable[Json]) -> Cap | None:
    if settings.max_cost is None:
        return None
    costs = list(costs)
    if any(cost["amount"] is None for cost in costs):
        return Cap(settings.max_cost, refusal="--max-cost needs every price.")
    try:
        budget = budget_for(settings, [(job.plan.endpoint_of(config), config) for job in jobs for config in job.paying])
    except UsageError as error:
        return Cap(settings.max_cost, refusal=str(error))
    expected, high = (
        sum(budget.convert(cost[name], cost["currency"]) for cost in costs) for name in ("amount", "high")
    )
    return Cap(budget.cap, budget.currency, expected, high)
