"""What can be known of a model without loading it: its revision, and whether it has a chat template."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from apieval.errors import UsageError
from apieval.options import flag
from apieval.roles import ANSWER

_DESCRIPTIONS = ["config.json", "tokenizer_config.json", "chat_template.*"]
_PARTS = {".safetensors", ".bin", ".pt", ".gguf", ".json", ".jinja", ".model", ".tiktoken", ".txt", ".py"}
_READ_WHOLE = 16 << 20


def snapshot(model: str, revision: str | None) -> Path | None:
    """The hub cache's folder for a model, named after its commit, or None if the hub cannot tell us.

    Only the few files that describe the model are fetched, and only if they are not there already.
    """
    from huggingface_hub import HfApi
    from huggingface_hub.utils.tqdm import disable_progress_bars

    hub = HfApi()
    for cached in (True, False):
        # The hub client raises its own errors and its transport's. None is fatal: a running server may have
        # the model, and one that we start gives its own account of why it cannot load it.
        with suppress(Exception), disable_progress_bars():
            if not cached:
                hub.model_info(model, revision=revision, timeout=10)  # the download has no time limit
            found = hub.snapshot_download(
                model, revision=revision, allow_patterns=_DESCRIPTIONS, local_files_only=cached
            )
            if not cached or Path(str(found), "tokenizer_config.json").is_file():
                return Path(str(found))
    return None


def fingerprint(path: Path, role: str = ANSWER) -> str:
    """A hash of a file, or of a folder's weights and settings, that does not read gigabytes."""
    digest = hashlib.sha256()
    try:
        files = [path] if path.is_file() else sorted(f for f in path.iterdir() if f.suffix in _PARTS)
        for file in filter(Path.is_file, files):
            stat = file.stat()
            digest.update(ascii((file.name, stat.st_size)).encode())
            if stat.st_size <= _READ_WHOLE:
                digest.update(file.read_bytes())
                continue
            # Samples can miss the few tensors that a fine-tune changed; the time of writing does not.
            digest.update(str(stat.st_mtime_ns).encode())
            with file.open("rb") as stream:
                for start in range(0, stat.st_size, stat.st_size // 16):
                    stream.seek(start)
                    digest.update(stream.read(4096))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None
    if not files:
        raise UsageError(f"{path} holds no model. Give {flag('model', role)} the folder that has config.json in it.")
    return digest.hexdigest()[:16]


def chats(folder: Path | None) -> bool:
    """False only for a model whose tokenizer is known to have no chat template."""
    if folder is None or any(folder.glob("chat_template.*")):
        return True
    try:
        return bool(json.loads((folder / "tokenizer_config.json").read_bytes()).get("chat_template"))
    except (OSError, ValueError, AttributeError):
        return True
