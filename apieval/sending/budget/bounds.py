"""Work out the most that a request can cost: by the rules, and by what this server has shown that it does."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

from apieval.jsontext import dump, utf8
from apieval.providers import tokens
from apieval.providers.formats import api_format
from apieval.providers.parameters import max_tokens_only_cuts, with_max_tokens
from apieval.providers.prices import Price
from apieval.providers.targets import Endpoint
from apieval.store.replies import Charge
from apieval.types import LETTERS, ModelConfig, Prompt, Reply, Request, Usage

HEADROOM = 2  # over the worst seen, once a server has broken a bound: the next reply may be worse still
MOST_OUTPUT_TOKENS = 131_072  # no model writes more in one reply
FUNCTION_TOKENS = 2048  # set aside for the reply of a user's function, which has no output cap, until one is longer
MOST_CHARACTERS_PER_TOKEN = 7  # over a whole reply; English has about four, and Korean under two
MARKUP_HEADROOM = 1.25  # input and output need not be marked up alike
ROUNDING = 1.001  # a stated cost may be rounded up
# To fit the budget, max_tokens is never lowered below these, nor below the headroom over the longest reply.
LEAST_TOKENS = 1024
LEAST_TOKENS_UNSEEN = 4096  # before any reply has been seen
# Over an exact count of the input, for what the provider's own format adds.
COUNT_MARGIN = 1.02
COUNT_SLACK_TOKENS = 16


class CostBounds:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self.seen_reply = False
        self.unbounded = False  # it was taken to be free, and has stated a cost
        self._longest = 0  # reply so far, in tokens
        self._least_output = 0  # for a server that ignores max_tokens
        self._extra_input = 0  # for one that adds to the prompt
        self._tier = ""  # for one that serves a dearer tier than was asked for
        self._markup = 1.0  # for one that charges more than the price that we know

    def most(self, request: Request, *, batch: bool = False, input_tokens: int | None = None) -> Charge:
        """`input_tokens` is an exact count, where there is one."""
        sent = _most_input(request, input_tokens) + self._extra_input
        received = max(_most_output(request.config), self._least_output)
        price = self._endpoint.price
        if price is None:
            return Charge(batch, sent, received)
        cost = price.bound(sent, received, batch=batch, tier=self._tier) * self._markup
        return Charge(batch, sent, received, cost, price.currency)

    def most_in_batch(self, request: Request) -> Charge:
        """Counts the input where it can: a bound by bytes would let a third as much into each batch."""
        counted = self._count and int(self._count(request.prompt) * COUNT_MARGIN) + COUNT_SLACK_TOKENS
        return self.most(request, batch=True, input_tokens=counted)

    @cached_property
    def _count(self) -> Callable[[Prompt], int] | None:
        vocabulary = self._endpoint.rules.vocabulary
        return tokens.exact_counter(vocabulary) if vocabulary else None

    def shortened(self, request: Request, fits: Callable[[Charge], bool]) -> Request | None:
        """The request with the largest max_tokens that fits, if its reply is very likely to end within that."""
        config = request.config
        if not (config.cap and max_tokens_only_cuts(config)):
            return None

        def lowered(max_tokens: int) -> Request:
            return replace(request, config=with_max_tokens(config, max_tokens))

        least = max(HEADROOM * self._longest, LEAST_TOKENS if self._longest else LEAST_TOKENS_UNSEEN)
        choices = range(least, config.cap)
        fitting = bisect_left(choices, True, key=lambda each: not fits(self.most(lowered(each))))
        return lowered(choices[fitting - 1]) if fitting else None

    def recall(self, config: ModelConfig, longest: int) -> None:
        """Take in the longest reply that an earlier command got."""
        self.seen_reply = True
        self._widen_output(config, longest)

    def learn_from_text(self, request: Request, reply: Reply) -> dict[str, str]:
        """As `learn`, for a reply with no usage. Its length may still show that max_tokens was ignored."""
        text, allowed = reply.text + reply.reasoning, _most_output(request.config)
        most_tokens = len(utf8(text))
        if len(text) > allowed * MOST_CHARACTERS_PER_TOKEN and self._widen_output(request.config, most_tokens):
            return {"output": f"The server wrote {len(text):,} characters, past the output cap of {allowed:,} tokens."}
        return {}

    def _widen_output(self, config: ModelConfig, written: int) -> bool:
        self._longest = max(self._longest, written)
        if written <= _most_output(config) or HEADROOM * written <= self._least_output:
            return False
        self._least_output = HEADROOM * written
        return True

    def learn(self, request: Request, usage: Usage, charge: Charge, reserved: Charge) -> dict[str, str]:
        """Widen the bounds that a reply broke. Returns the news in words, by bound."""
        news = {}
        self.unbounded |= self._endpoint.is_free and bool(charge.cost)
        if self._widen_output(request.config, usage.output) and not self._endpoint.function:
            allowed = _most_output(request.config)
            news["output"] = f"The server wrote up to {usage.output:,} tokens, past the output cap of {allowed:,}."
        added = usage.input - ((reserved.input_tokens or 0) - self._extra_input)
        if HEADROOM * added > self._extra_input:
            self._extra_input = HEADROOM * added
            news["input"] = f"The server billed {usage.input:,} input tokens, more than the prompt can hold."
        if price := self._endpoint.price:
            news |= self._learn_price(price, usage, charge)
        return news

    def _learn_price(self, price: Price, usage: Usage, charge: Charge) -> dict[str, str]:
        news = {}
        bound = partial(price.bound, usage.input, usage.output, batch=charge.batch)
        expected = bound(tier=self._tier)
        if usage.tier != self._tier and (dearer := bound(tier=usage.tier)) > expected:
            expected = dearer
            self._tier = usage.tier
            news["tier"] = f"The server answered in its {usage.tier} tier, which costs more than the usual one."
        if expected and (charge.cost or 0) > expected * self._markup * ROUNDING:
            self._markup = (charge.cost or 0) / expected * MARKUP_HEADROOM
            news["price"] = "The server charged more than the price that is listed for this model."
        return news


def _most_input(request: Request, counted: int | None) -> int:
    sent = counted or tokens.at_most(request.prompt)
    if request.config.method != "loglikelihood":
        return sent
    return sent * len(request.prompt.labels) + len(dump(request.prompt.item.endings))


def _most_output(config: ModelConfig) -> int:
    if config.method == "loglikelihood":
        return len(LETTERS)  # some servers count a token for each option
    if not api_format(config.api_format).remote:
        return FUNCTION_TOKENS
    replies = config.params.get("n")
    return (config.cap or MOST_OUTPUT_TOKENS) * (replies if isinstance(replies, int) else 1)
