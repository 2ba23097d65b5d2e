"""The Open Japanese LLM Leaderboard's tasks, under llm-jp-eval's ids."""

from apieval.benchmarks.ja.preprocessed import jaster
from apieval.benchmarks.ja.tasks import BENCHMARKS

SUITE = tuple(BENCHMARKS)
__all__ = ["BENCHMARKS", "SUITE", "jaster"]
