"""Rows from the Hugging Face hub, through `datasets`."""

from collections.abc import Sequence
from typing import NamedTuple

from apieval.errors import UsageError
from apieval.types import Json


class Split(NamedTuple):
    """A split of a configuration that a repository's card declares."""

    config: str | None
    split: str


def fetch(repo: str, revision: str, parts: Sequence[str | Split]) -> tuple[list[list[Json]], str]:
    """The rows of each part, a file's path or a `Split`, and the commit that they were read at.

    An empty `revision` is the repository's latest.
    """
    import datasets

    try:
        return [
            datasets.load_dataset(repo, data_files=part, split="train", revision=revision).to_list()
            if isinstance(part, str)
            else datasets.load_dataset(
                repo, part.config, split=part.split, revision=revision or None
            ).to_list()
            for part in parts
        ], revision
    except OSError as error:
        raise UsageError(f"Cannot download {repo}: {error}. Pass a local copy with --data.") from error
