"""Which engine serves which weights with which options: a local server's identity in the cache key."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from apieval.errors import UsageError
from apieval.options import flag
from apieval.providers import network
from apieval.providers.local import weights
from apieval.roles import ANSWER

# Options that decide where and how fast a model runs. Any other is taken to change its replies.
_NEUTRAL = re.compile(
    r"-(tp|pp|dp)|--((tensor|pipeline|data)-parallel-.*|distributed-executor-backend|api-server-count"
    r"|gpu-memory-utilization|cpu-offload-gb|max-num-(seqs|batched-tokens)|enforce-eager|download-dir"
    r"|trust-remote-code|device|(.*-)?log-(level|requests|stats))"
)
_RESERVED = {
    **dict.fromkeys(("--host", "--port", "--uds"), "To choose the address, start it yourself and give --base-url."),
    **dict.fromkeys(("--model", "--served-model-name"), "Use apieval's own --model and --name."),
    "--revision": "Use apieval's own --revision.",
    "--api-key": "The server listens on loopback only, and needs no key.",
    "--hf-token": "Set HF_TOKEN, which stays out of the store.",
}


@dataclass(frozen=True, slots=True)
class Backend:
    engine: str  # "vllm" or "transformers"
    model: str  # the name to send
    endpoint: str
    revision: str
    chat: bool
    url: str | None = None  # of a server that the user runs
    commit: str = ""  # on the hub, where the model comes from there
    pinned: bool = False  # the user asked for that commit
    arguments: tuple[str, ...] = ()


def executable(engine: str) -> str | None:
    """Our own environment counts even if it is not activated, and comes first for the extra's engine."""
    ours, any_ = shutil.which(engine, path=sysconfig.get_path("scripts")), shutil.which(engine)
    return (ours or any_) if engine == "transformers" else (any_ or ours)


def identify(
    provider: str,
    model: str,
    *,
    base_url: str | None,
    server_args: Sequence[str],
    revision: str | None,
    role: str = ANSWER,
) -> Backend:
    """Starts no server, asks none, and downloads no weights."""
    path = Path(os.path.expanduser(model))  # noqa: PTH111 - Path's own raises on an unknown ~user
    on_disk = os.path.exists(path)  # noqa: PTH110 - and this one on an overlong name
    if base_url:
        if server_args:
            raise UsageError("--server-args is for a server that apieval starts. Leave it out, or the URL.")
        url = normalise(base_url, role)
        # Which weights that server loaded is unknown, so only the user's label can stand for them.
        folder = path if on_disk else weights.snapshot(model, None) if "/" in model else None
        return Backend("vllm", model, url, revision or "", weights.chats(folder), url)
    engine = "vllm" if provider == "vllm" or executable("vllm") else "transformers"
    if engine == "transformers" and "--dtype" not in _options(server_args) and not _has_gpu():
        # Most weights are bfloat16, which most CPUs emulate, several times slower.
        server_args = ("--dtype", "float32", *server_args)
    options = _options(server_args)
    commit = ""
    if on_disk:
        folder, model = path, str(path.resolve())
        version = " ".join(filter(None, (weights.fingerprint(path, role), revision)))
    elif path.is_absolute() or model.startswith((".", "~")) or model.count("/") > 1:
        option = flag("model", role)
        raise UsageError(f"There is no folder {model}. Give {option} a folder, or a hub id like Qwen/Qwen3-8B.")
    else:
        folder = weights.snapshot(model, revision)
        commit = folder.name if folder else revision or ""
        version = commit
    if engine == "transformers" and commit and revision:
        model = f"{model}@{commit}"  # its only way to name a revision
    deciding = [word for name in sorted(options) if not _NEUTRAL.fullmatch(name) for word in options[name]]
    # An option such as --chat-template names a file whose content is what counts.
    deciding = [weights.fingerprint(Path(w), role) if os.path.isfile(w) else w for w in deciding]  # noqa: PTH113
    chat = weights.chats(folder) or bool({"--chat-template", "--tokenizer", "--tokenizer-mode"} & set(options))
    endpoint = f"{engine}:{shlex.join([model, *deciding])}"
    return Backend(engine, model, endpoint, version, chat, None, commit, bool(revision), tuple(server_args))


def normalise(url: str, role: str) -> str:
    return network.base_url(url, role, bare="/v1", tails=["/chat/completions"])


def _has_gpu() -> bool:
    return sys.platform == "darwin" or any(map(shutil.which, ("nvidia-smi", "rocm-smi")))


def _options(arguments: Sequence[str]) -> dict[str, list[str]]:
    """The words of each option, by its name, in one spelling."""
    options: dict[str, list[str]] = {}
    name = ""
    for word in arguments:
        if re.match(r"--?[A-Za-z]", word):
            name, equals, value = word.partition("=")
            name = name.replace("_", "-")
            if name in _RESERVED:
                raise UsageError(f"--server-args cannot hold {name}. {_RESERVED[name]}")
            options.setdefault(name, []).extend([name, value] if equals else [name])
        else:
            options.setdefault(name, []).append(word)
    return options
