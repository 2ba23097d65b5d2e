"""Files from the Hugging Face hub, kept in the hub's own cache.

`datasets` finds and downloads them. They are parsed as a local copy is, because its Arrow loaders alter values:
`007` becomes 7, and `None` becomes null.
"""

import glob
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from apieval.benchmarks import hub_failures
from apieval.benchmarks.subjects import LISTED, fold
from apieval.errors import UsageError
from apieval.types import Json
from apieval.words import some

PROBE_SECONDS = 5
CARD = "README.md"
DATA = [".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx"]
SHARD = re.compile(r"-\d{5}-of-(\d{5})")
LEAVES_REPOSITORY = re.compile(r"^[/\\~]|\.\.[/\\]|:")


@dataclass(frozen=True)
class Split:
    """A split of one of a repository's configurations. Left out, they are the default one and `test`."""

    config: str | None
    split: str
    # Unless `exact`, a set's only split is taken, whether its card calls that "train", "raw" or "test".
    exact: bool = field(default=False, repr=False)


Part = str | Split  # a string is a path in the repository


def download(
    repo: str, revision: str, parts: Sequence[Part], instead: str = "pass a local copy with --data PATH"
) -> tuple[list[list[Path]], str]:
    """The local files of each part, and the commit they are from. `instead` is the advice if that fails.

    An empty `revision` is the latest at the first download. What is downloaded needs no network again.
    """
    from huggingface_hub.constants import HF_ASSETS_CACHE

    # The hub's cache does not say which files make up a split, nor which commit was the latest at first.
    record = Path(HF_ASSETS_CACHE, "apieval", repo, f"{revision or 'latest'}.json")
    try:
        commit, known = json.loads(record.read_bytes())
    except (OSError, ValueError):
        commit, known = revision, {}
    if commit and (snapshot := _snapshot(repo, commit)):
        known = {part: [snapshot / part] for part in parts if isinstance(part, str)} | known
    missing = [part for part in parts if not _present(known.get(str(part)))]

    def fetch() -> tuple[str, list[list[str]]]:
        """Downloads the missing parts or, if that fails, takes them from the cache where it has them all."""
        try:
            at, found = _online(repo, commit, missing)
        except UsageError:
            raise
        except Exception:
            if cached := _offline(repo, commit, missing):
                return cached
            raise
        with suppress(OSError):  # without a record, the hub is asked again
            record.parent.mkdir(parents=True, exist_ok=True)
            files = known | dict(zip(map(str, missing), found, strict=True))
            record.write_text(json.dumps([at, files], default=str), encoding="ascii")
        return at, found

    if missing:
        try:
            commit, found = hub_failures.with_retries(fetch)
        except UsageError:
            raise
        except Exception as error:  # the hub's libraries, their HTTP client and the disk share no base class
            raise UsageError(hub_failures.explain(repo, error, instead)) from error
        known.update(zip(map(str, missing), found, strict=True))
    return [[Path(path) for path in known[str(part)]] for part in parts], commit


def _present(paths: Iterable[str | Path] | None) -> bool:
    return paths is not None and all(Path(path).is_file() for path in paths)


def _snapshot(repo: str, commit: str) -> Path | None:
    """The folder in which any program has left files of a commit or, for "", of the latest one it fetched."""
    from huggingface_hub.constants import HF_HUB_CACHE
    from huggingface_hub.file_download import repo_folder_name

    folder = Path(HF_HUB_CACHE, repo_folder_name(repo_id=repo, repo_type="dataset"))
    with suppress(OSError):
        commit = commit or (folder / "refs/main").read_text("ascii").strip()
    return max(folder.glob(f"snapshots/{commit or '*'}"), key=lambda each: each.stat().st_mtime, default=None)


def _online(repo: str, revision: str, parts: Sequence[Part]) -> tuple[str, list[list[str]]]:
    from huggingface_hub import HfApi
    from huggingface_hub.errors import RemoteEntryNotFoundError

    # One short request first: the download calls retry an unreachable hub for minutes.
    info = HfApi().dataset_info(repo, revision=revision or None, timeout=PROBE_SECONDS)
    commit = info.sha or revision

    import datasets

    base, manager = f"hf://datasets/{repo}@{commit}", datasets.DownloadManager()
    card = None
    if any(isinstance(part, Split) for part in parts):
        try:
            card = Path(manager.download(f"{base}/{CARD}"))
        except FileNotFoundError as error:  # `datasets` raises this for a file that was refused, too
            if not isinstance(error.__cause__, RemoteEntryNotFoundError):
                raise
    urls = [_files(repo, base, card, part) for part in parts]
    local = iter(manager.download([url for part in urls for url in part]))
    return commit, [[str(next(local)) for _ in part] for part in urls]


def _offline(repo: str, commit: str, parts: Sequence[Part]) -> tuple[str, list[list[str]]] | None:
    """As `_online`, from what is in the cache. None unless all of it is there."""
    if not (snapshot := _snapshot(repo, commit)):
        return None
    card = snapshot / CARD
    found = [_files(repo, snapshot.as_posix(), card if card.is_file() else None, part, strict=False) for part in parts]
    return (snapshot.name, found) if all(paths and _present(paths) and _whole(paths) for paths in found) else None


def _whole(paths: Sequence[str]) -> bool:
    return all(int(shard[1]) <= len(paths) for path in paths if (shard := SHARD.search(Path(path).name)))


def _files(repo: str, base: str, card: Path | None, part: Part, *, strict: bool = True) -> list[str]:
    """The paths of a part under `base`, which is on the hub or in its cache. Unless `strict`, there may be none."""
    if isinstance(part, str):
        return [f"{base}/{part}"]
    from datasets.data_files import get_data_patterns, resolve_pattern, sanitize_patterns
    from huggingface_hub import HfFileSystem

    name, config = _config(repo, card, part.config)
    try:
        folder = f"{base}/{config['data_dir']}" if config.get("data_dir") else base
        splits = sanitize_patterns(config.get("data_files") or get_data_patterns(folder))
        patterns = splits[_split(f"hf:{repo}:{name}", list(splits), part)]
    except FileNotFoundError:
        patterns = []
    # A card is a stranger's text, and `datasets` would follow it to any file or address.
    if any(LEAVES_REPOSITORY.search(str(each)) for each in (*patterns, config.get("data_dir") or "")):
        raise UsageError(f"The card of {repo} names files outside its repository, which are not read.")
    found = []
    for pattern in patterns:
        if strict and not glob.has_magic(pattern):
            with suppress(FileNotFoundError):  # `resolve_pattern` would take a failed request for a missing file
                HfFileSystem().info(f"{folder}/{pattern}")
        try:
            found += resolve_pattern(pattern, folder, DATA)
        except FileNotFoundError:
            if not strict and config.get("data_files"):
                return []  # the card names a file that was never downloaded
    if strict and not found:
        raise UsageError(
            f"{repo} has no files for this split in a format that apieval reads ({', '.join(DATA)}). "
            "Save its questions as one of those, and pass that file with --benchmark FILE."
        )
    return list(dict.fromkeys(found))


def _config(repo: str, card: Path | None, asked: str | None) -> tuple[str, Json]:
    from datasets.utils.metadata import MetadataConfigs
    from huggingface_hub import DatasetCard

    configs = MetadataConfigs.from_dataset_card_data(DatasetCard.load(card).data) if card else None
    configs = configs or MetadataConfigs({"default": {}})
    name = asked or configs.get_default_config_name()
    if name := name and _named(name, configs):
        return name, configs[name]
    cause = f"has no configuration {asked!r}" if asked else "has several configurations"
    raise UsageError(f"{repo} {cause}. Name one as hf:{repo}:CONFIG, from: {some(list(configs), LISTED)}.")


def _split(whole: str, splits: Sequence[str], part: Split) -> str:
    if len(splits) == 1 and not (part.exact and part.split):
        return splits[0]
    if name := _named(part.split or "test", splits):
        return name
    raise UsageError(
        f"{whole} has no split {part.split or 'test'!r}. Name one as {whole}:SPLIT, from: {some(splits, LISTED)}."
    )


def _named(asked: str, names: Iterable[str]) -> str | None:
    return max((name for name in names if fold(str(name)) == fold(asked)), key=lambda name: name == asked, default=None)
