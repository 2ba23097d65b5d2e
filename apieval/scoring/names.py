"""Whether the model that a server names is the one that was asked for, and which family it is of."""

import re

_OWNER = re.compile(r".*[/\\]|^([a-z]+\.)+(?=[a-z]+-)")  # "openai/", a folder, "us.anthropic."
# How a model is served, which does not make it another.
_SERVING = re.compile(
    r"""
    @.* | \.(gguf|bin|safetensors)$                       # a revision, or a file's ending
    | [-_:.](latest|free|hf|v1:0|0$)(?![a-z\d])           # an alias or a tier
    | [-_:.](i?q\d(_[a-z\d]{1,3})* | b?f16 | fp\d+ | f32 | int\d | awq | gptq | gguf)(?![a-z\d])  # its precision
    """,
    re.VERBOSE,
)
# One of the models that a bare name can stand for: a date, a build, or the size in an Ollama tag.
_EDITION = re.compile(r"-(20\d\d-?\d\d-?\d\d|\d\d-20\d\d|\d\d-\d\d$|\d{6}|\d{4}|0\d\d)(?![a-z\d])|:\d[\d.]*b\b.*")
_FAMILIES = (r"gpt|^o\d", "claude", "gemini|gemma", "hcx|hyperclova", "llama", "qwen|qwq", "exaone", "solar",
             "m[ia][a-z]+tral", "deepseek")  # fmt: skip


def same_model(served: str, asked: str) -> bool:
    """Whether two names are of one model, as `gpt-4.1-2025-04-14` and `gpt-4.1` are, and `gpt-4.1-nano` is not."""
    first, second = (_SERVING.sub("", _OWNER.sub("", name.lower().rstrip("/"))) for name in (served, asked))
    # Where both name an edition, it must be the same one.
    return _letters(second) in _forms(first) or _letters(first) in _forms(second)


def _forms(name: str) -> set[str]:
    return {_letters(name), _letters(_EDITION.sub("", name))}


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name)


def family(model: str) -> set[str]:
    """The lines of models that a name points to: its first word, and any base that a tuned model names."""
    name = _OWNER.sub("", model.lower().rstrip("/").removeprefix("ft:"))
    known = {line for line in _FAMILIES if re.search(line, name)}
    return known or set(re.findall(r"^[a-z]{3,}", name))
