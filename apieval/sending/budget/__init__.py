"""Keep what one command pays within its budget, which is --max-cost."""

import asyncio
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from apieval.errors import UsageError
from apieval.options import flag
from apieval.providers.targets import Endpoint
from apieval.sending.tally import Stop
from apieval.specs import CommandSpec
from apieval.types import ModelConfig

ROUNDING = 1e-12  # sums of floats are not exact


@dataclass(eq=False, slots=True)
class Hold:
    """A part of the budget that is set aside, in its currency."""

    amount: float
    settled: bool = False


class Budget:
    """A request reserves the most that it can cost, and settles for what it did cost."""

    def __init__(self, cap: float = math.inf, currency: str = "USD", worth: Mapping[str, float] | None = None):
        self.cap = cap
        self.currency = currency
        self._worth = worth or {}  # of one unit of each currency, in the budget's
        self._spent = 0.0
        self._held = 0.0
        self._open = 0
        self._settled = asyncio.Event()

    @property
    def limited(self) -> bool:
        return self.cap < math.inf

    @property
    def room(self) -> float:
        return self.cap + ROUNDING - self._spent - self._held

    def convert(self, amount: float, currency: str | None) -> float:
        return amount * self._worth.get(currency or "", 0)

    def hold(self, amount: float) -> Hold:
        self._held += amount
        self._open += 1
        return Hold(amount)

    def enlarge(self, hold: Hold, amount: float) -> None:
        """For a hold that is open, or that was settled in full because its cost is unknown."""
        more = max(0.0, amount - hold.amount)
        hold.amount += more
        if hold.settled:
            self._spent += more
        else:
            self._held += more

    def settle(self, hold: Hold, paid: float) -> None:
        hold.settled = True
        self._open -= 1
        self._held -= hold.amount
        self._spent += paid
        self._settled.set()

    async def settlement(self) -> bool:
        """Wait for any hold to be settled. False if there is none."""
        if not self._open:
            return False
        self._settled.clear()
        return await self._settled.wait()

    def exhausted(self) -> Stop:
        return Stop("cap", f"one more request could take the cost over --max-cost {self.cap:g} {self.currency}")

    def overrun(self) -> str | None:
        excess = self._spent - self.cap
        if excess <= ROUNDING:
            return None
        return f"This command may have overrun --max-cost {self.cap:g} {self.currency}, by up to {excess:.4g}."


def needs_price(endpoint: Endpoint) -> str:
    if endpoint.fallback:
        return "--max-cost cannot cover a fallback that charges. Leave out one of --fallback-url and --max-cost."
    own = "" if endpoint.preset.base_url or endpoint.is_free else " (0 for a server of your own)"
    if endpoint.function:
        own = " (0 if it is free)"
    options = f"{flag('price_in', endpoint.spec.role)} and {flag('price_out', endpoint.spec.role)}"
    return f"--max-cost needs the price of {endpoint.model}. Give {options}{own}."


def budget_for(settings: CommandSpec, asked: Sequence[tuple[Endpoint, ModelConfig]]) -> Budget:
    """Refuses a budget that could not be kept."""
    if settings.max_cost is None:
        return Budget()
    currencies = set()
    for endpoint, config in asked:
        if endpoint.price is None:
            raise UsageError(needs_price(endpoint))
        if endpoint.price.currency and any(endpoint.price.rates(1)):  # a price of 0 is the same in any currency
            currencies.add(endpoint.price.currency)
            if config.cap is None and config.method != "loglikelihood" and not endpoint.function:
                param, max_tokens = flag("param", config.role), flag("max_tokens", config.role)
                raise UsageError(f"--max-cost needs an output cap, and {param} removed it. Give {max_tokens}.")
    own = settings.currency
    if not own:
        own = min(currencies) if len(currencies) == 1 else "USD"
    worth = {own: 1.0}
    if settings.krw_per_usd and own == "USD":
        worth["KRW"] = 1 / settings.krw_per_usd
    if settings.krw_per_usd and own == "KRW":
        worth["USD"] = settings.krw_per_usd
    if foreign := sorted(currencies - worth.keys()):
        raise UsageError(f"--max-cost is in {own} and some prices are in {foreign[0]}. Give --krw-per-usd.")
    return Budget(settings.max_cost, own, worth)
