"""How long the model under test took to reply."""

from collections.abc import Iterable
from statistics import median

from apieval.grading.turns import spoken
from apieval.summary import Latency
from apieval.types import Score


def latency(scores: Iterable[Score]) -> Latency | None:
    """Over every turn whose reply was timed. A fallback is another server, so its replies are left out."""
    import numpy as np

    turns = (turn for score in scores for turn in spoken(score.completion))
    timings = [turn.timing for turn in turns if turn.timing and turn.reply and not turn.config.fallback]
    if not timings:
        return None
    p50, p95 = np.percentile([timing.whole for timing in timings], [50, 95])
    streamed = [timing.first_token for timing in timings if timing.first_token is not None]
    return Latency(float(p50), float(p95), median(streamed) if streamed else None, len(timings))
