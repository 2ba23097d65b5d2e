"""Files from the Hugging Face hub, found and downloaded through `datasets`.

They are parsed as a local copy is, because the Arrow loaders alter values: `007` becomes 7, `None` null.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from apieval.benchmarks import files
from apieval.errors import UsageError
from apieval.types import Json

PROBE_SECONDS = 5


class Split(NamedTuple):
    """A split of a configuration that a repository's card declares."""

    config: str | None
    split: str


def fetch(repo: str, revision: str, parts: Sequence[str | Split]) -> tuple[list[list[Json]], str]:
    """As `download`, with each part's rows in place of its files."""
    found, commit = download(repo, revision, parts)
    return [[row for path in paths for row in files.rows(path)] for paths in found], commit


def download(repo: str, revision: str, parts: Sequence[str | Split]) -> tuple[list[list[Path]], str]:
    """The local files of each part, a path in the repository or a `Split`, and the commit they are from.

    An empty `revision` is the latest at the first download. What is downloaded needs no network again.
    """
    from huggingface_hub.constants import HF_ASSETS_CACHE

    record = Path(HF_ASSETS_CACHE, "apieval", repo, f"{revision or 'latest'}.json")
    try:
        commit, known = json.loads(record.read_bytes())
    except (OSError, ValueError):
        commit, known = revision, {}
    missing = [p for p in parts if str(p) not in known or not all(Path(f).is_file() for f in known[str(p)])]
    if missing:
        try:
            commit, paths = _download(repo, commit, missing)
            known.update(zip(map(str, missing), paths, strict=True))
            record.parent.mkdir(parents=True, exist_ok=True)
            record.write_text(json.dumps([commit, known]), encoding="ascii")
        except Exception as error:  # the hub's libraries, their HTTP client and the disk share no base class
            raise UsageError(_explain(repo, error)) from error
    return [[Path(path) for path in known[str(part)]] for part in parts], commit


def _download(repo: str, revision: str, parts: Sequence[str | Split]) -> tuple[str, list[list[str]]]:
    from huggingface_hub import HfApi

    # One short attempt first: the download calls retry an unreachable hub for minutes.
    commit = HfApi().dataset_info(repo, revision=revision or None, timeout=PROBE_SECONDS).sha or revision

    import datasets

    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    urls = []
    for part in parts:
        if isinstance(part, str):
            urls.append([f"hf://datasets/{repo}@{commit}/{part}"])
        else:
            builder = datasets.load_dataset_builder(f"hf://datasets/{repo}", part.config, revision=commit)
            splits = builder.config.data_files
            # A set with one split is the same whether its card calls that "train", "raw" or "test".
            urls.append(list(splits[next(iter(splits)) if len(splits) == 1 else part.split]))
    local = iter(datasets.DownloadManager().download([url for part in urls for url in part]))
    return commit, [[str(next(local)) for _ in part] for part in urls]


def _explain(repo: str, error: BaseException) -> str:
    from huggingface_hub.errors import GatedRepoError

    cause: BaseException | None = error
    while cause:
        if isinstance(cause, GatedRepoError):
            return (
                f"{repo} is gated. Sign in at https://huggingface.co/datasets/{repo} and accept its terms, "
                "then set HF_TOKEN to a token of that account that may read gated repositories, "
                "or run `hf auth login`. If you have the files, pass them with --data PATH."
            )
        cause = cause.__cause__
    words = " ".join(str(error).split())[:300] or type(error).__name__
    return (
        f"Cannot download {repo} from the Hugging Face hub ({words}). "
        "Check the connection, or pass a local copy with --data PATH."
    )
