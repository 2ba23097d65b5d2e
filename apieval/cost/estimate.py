"""Estimate the tokens, cost and time of requests to one model that have not been sent."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

from apieval.cost.lengths import Alike, Guess, Range, Seen, prompt_sizes
from apieval.cost.totals import CostRange
from apieval.providers import tokens
from apieval.providers.limits import toward_limit
from apieval.providers.prices import TIER_STEP, Price, Rates
from apieval.providers.targets import Endpoint
from apieval.serialise import Sentence
from apieval.types import Message, Request

AUTOMATIC_CACHE_MIN = 1024  # tokens that a prefix needs before a provider caches it unasked
REPEATS_TO_CACHE = 3  # a prefix sent this often would have been read from the cache, if it ever is


@dataclass(frozen=True)
class TokenEstimate:
    input: int
    output: int
    input_range: list[int]  # the least and the most
    output_range: list[int]


@dataclass(frozen=True)
class Basis:
    """What an estimate rests on."""

    input: Sentence
    output: Sentence
    price: str | None


@dataclass(frozen=True)
class UsageEstimate:
    """What some requests to one model will take."""

    tokens: TokenEstimate
    cost: CostRange
    batch_cost: CostRange | None  # None if there is no Batch API
    seconds: float | None
    limits: dict[str, float]  # requests and tokens a minute
    basis: Basis

    def with_high_end_raised(self, extra: "UsageEstimate", times: float) -> "UsageEstimate":
        """Adds to the high end, so many times, that of some more requests."""

        def wider(own: list[int], more: list[int]) -> list[int]:
            return [own[0], own[1] + round(times * more[1])]

        def dearer(own: CostRange, more: CostRange) -> CostRange:
            return replace(own, high=None if own.high is None else own.high + times * (more.high or 0))

        tokens = replace(
            self.tokens,
            input_range=wider(self.tokens.input_range, extra.tokens.input_range),
            output_range=wider(self.tokens.output_range, extra.tokens.output_range),
        )
        batch_cost = self.batch_cost and extra.batch_cost and dearer(self.batch_cost, extra.batch_cost)
        return replace(self, tokens=tokens, cost=dearer(self.cost, extra.cost), batch_cost=batch_cost)


def estimate(
    endpoint: Endpoint,
    requests: Sequence[Request],
    reply: Guess,
    *,
    seen: Seen,
    limits: Mapping[str, float],
    batch: bool,
    counter: tokens.ExactCounter | None,
) -> UsageEstimate:
    """Estimates requests. `reply` is a reply's mean length. `seen`, the earlier replies, corrects the input's count."""
    groups, scale = prompt_sizes(endpoint, requests, seen, counter)
    counted = sum(sum(group.sizes) for group in groups)
    inputs = Range(*(counted * factor for factor in scale.range))
    outputs = Range(*(sum(len(group.sizes) * group.reply(length) for group in groups) for length in reply.range))
    bill = _Bill(endpoint, groups, scale.range, reply.range, seen)
    cost = bill.priced(batch=batch)
    batch_cost = None
    if endpoint.preset.batch:
        batch_cost = cost if batch else bill.priced(batch=True)
    ranges = ([round(each.low), round(each.high)] for each in (inputs, outputs))
    return UsageEstimate(
        tokens=TokenEstimate(round(inputs.expected), round(outputs.expected), *ranges),
        cost=cost,
        batch_cost=batch_cost,
        seconds=_seconds(endpoint, groups, scale.range.expected, reply.range.expected, limits),
        limits=dict(limits),
        basis=Basis(scale.basis, reply.basis, endpoint.price.source if endpoint.price else None),
    )


def _seconds(
    endpoint: Endpoint, groups: Sequence[Alike], factor: float, length: float, limits: Mapping[str, float]
) -> float | None:
    """The tightest per-minute limit sets the time."""
    minutes = []
    for name, limit in limits.items():
        load = 0.0
        for group in groups:
            cap = group.first.config.cap or 0
            for size, count in Counter(group.sizes).items():
                load += count * toward_limit(name, endpoint.preset.counts, size * factor, min(length, cap), cap)
        minutes.append(load / limit)
    return 60 * max(minutes) if minutes else None


def _cache_works(marked: Collection[tuple[Message, ...]], seen: Seen) -> bool:
    """Whether to expect cache hits. Examples that were sent again and again with none will get none now either."""
    repeats = Counter(prompt.prefix for prompt, _ in seen) if marked else Counter()
    tried = any(repeats[prefix] >= REPEATS_TO_CACHE for prefix in marked)
    return not tried or any(usage.cache_read for _, usage in seen)


class _Bill:
    """Marked prefixes are expected to be read from the provider's cache; at worst each is written anew."""

    def __init__(self, endpoint: Endpoint, groups: Sequence[Alike], scale: Range, length: Range, seen: Seen) -> None:
        self._endpoint, self._groups, self._scale, self._length = endpoint, groups, scale, length
        uses = Counter[tuple[Message, ...]]()
        for group in groups:
            uses[group.prefix] += len(group.sizes)
        self._marked = tokens.worth_marking(uses, endpoint.rules)
        self._hits = _cache_works(self._marked, seen)

    def priced(self, *, batch: bool) -> CostRange:
        price, currency = self._endpoint.price, self._endpoint.currency
        if price is None:
            known = None if self._groups else 0
            return CostRange(known, known, known, currency)
        cost = self._cost(price, batch)
        return CostRange(cost.expected, cost.low, cost.high, currency)

    def _cost(self, price: Price, batch: bool) -> Range:
        written = set()
        totals = [0.0, 0.0, 0.0]
        for group in self._groups:
            prefix_tokens = tokens.prefix_tokens(group.prefix, self._endpoint.rules)
            firsts = 0 if group.prefix in written else 1
            written.add(group.prefix)
            for sizes, again in ((group.sizes[:firsts], False), (group.sizes[firsts:], True)):
                for case, use in enumerate(self._uses(group, prefix_tokens, again=again)):
                    factor = self._scale[case]
                    for tier in _tiers(sizes, factor):
                        size = fmean(tier)
                        rates = price.rates(tier[0] * factor, batch=batch)
                        shared = min(size, prefix_tokens)
                        for_input = (shared * use.rate(rates) + (size - shared) * rates.input) * factor
                        for_reply = group.reply(self._length[case]) * rates.output
                        totals[case] += len(tier) * (for_input + for_reply)
        return Range(*totals)

    def _uses(self, group: Alike, prefix_tokens: float, *, again: bool) -> Sequence["_PrefixUse"]:
        """Gives the cache's use at best, as expected, and at worst. `again` is whether the prefix was sent before."""
        marked = group.prefix in self._marked
        automatic = self._endpoint.rules.cache_min is None and prefix_tokens >= AUTOMATIC_CACHE_MIN
        best = _PrefixUse(read=again and (marked or automatic), write=marked)
        usual = _PrefixUse(read=again and marked and self._hits, write=marked and self._hits)
        worst = _PrefixUse(read=False, write=marked)
        return best, usual, worst


def _tiers(sizes: Sequence[float], factor: float) -> Iterator[Sequence[float]]:
    """Splits ascending sizes into stretches that each have one price per token."""

    def step(size: float) -> int:
        return math.ceil(size * factor / TIER_STEP)

    start = 0
    while start < len(sizes):
        end = bisect_right(sizes, step(sizes[start]), key=step)
        yield sizes[start:end]
        start = end


class _PrefixUse(NamedTuple):
    """What one request does with the provider's cache."""

    read: bool
    write: bool

    def rate(self, rates: Rates) -> float:
        if self.read:
            return rates.cache_read
        if self.write:
            return rates.cache_write
        return rates.input
