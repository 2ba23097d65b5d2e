"""How long the model under test took to reply."""

from collections.abc import Iterable
from statistics import median, quantiles

from apieval.grading.turns import spoken
from apieval.summary import Latency
from apieval.types import Score


def latency(scores: Iterable[Score]) -> Latency | None:
    """Over every turn whose reply was timed. A fallback is another server, so its replies are left out."""
    turns = (turn for score in scores for turn in spoken(score.completion))
    timings = [turn.timing for turn in turns if turn.timing and turn.reply and not turn.config.fallback]
    if not timings:
        return None
    whole = [timing.whole for timing in timings]
    p95 = quantiles(whole, n=20, method="inclusive")[-1] if len(whole) > 1 else whole[0]
    streamed = [timing.first_token for timing in timings if timing.first_token is not None]
    return Latency(median(whole), p95, median(streamed) if streamed else None, len(timings))
