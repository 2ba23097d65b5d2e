"""The options of a run, declared once for both `apieval run` and `apieval.evaluate`."""

import json
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_origin

from apieval.errors import UnknownOption, UsageError
from apieval.redaction import masked_url
from apieval.types import ANSWER, OF_THE_SERVER, Json, Method

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_POSITIVE = ("limit", "margin", "samples", "max_tokens", "concurrency", "rpm", "tpm", "timeout",
             "retry_truncated", "krw_per_usd", "judge_max_tokens")  # fmt: skip
_NOT_NEGATIVE = ("shots", "max_cost", "price_in", "price_out", "patience", "judge_price_in", "judge_price_out")
PAIRED = ("header", "param", "column", "judge_header", "judge_param")  # these take NAME=VALUE
# The judge has its own of each, as --judge-NAME, and never takes the model's.
JUDGES_OWN = ("provider", "base_url", "api_key_env", "header", "param", "max_tokens", "reasoning_effort",
              "price_in", "price_out")  # fmt: skip
_TOO_LARGE = 2**63  # for the store and for TOML
_IN_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", Path: "a path"}


@dataclass(kw_only=True)
class Settings:
    """Each field carries its placeholder and help. A sequence is an option that repeats."""

    provider: Annotated[Sequence[str], "NAME", "See `apieval providers`. Default: from the model's name."] = ()
    model: Annotated[
        Sequence[str], "NAME", "Such as gpt-6-luna or HCX-007; or a Hugging Face id, or a folder. Can be repeated."
    ] = ()
    base_url: Annotated[
        Sequence[str], "URL", "The server's address. It ends in /v1, except for Anthropic and CLOVA."
    ] = ()
    api_key_env: Annotated[Sequence[str], "NAME", "The environment variable that holds the API key."] = ()
    header: Annotated[Sequence[str], "NAME=VALUE", "An HTTP header; ${VARIABLE} is from the environment."] = ()
    revision: Annotated[str | None, "LABEL", "Ask again under a new label, as when the model has changed."] = None
    same_model: Annotated[bool, "", "Use the stored replies, though a header or the weights' path changed."] = False

    benchmark: Annotated[
        Sequence[str], "NAME|FILE", "See `apieval benchmarks`, or hf:ORG/NAME. Can be repeated. Default: kmmlu."
    ] = ()
    data: Annotated[Path | None, "PATH", "A local copy of the benchmark, instead of downloading it."] = None
    subject: Annotated[Sequence[str], "NAME", "Only this subject or category. Can be repeated."] = ()
    limit: Annotated[int | None, "N", "This many questions in all, spread evenly over subjects."] = None
    margin: Annotated[float | None, "POINTS", "Just enough questions for a 95% interval of ±POINTS."] = None
    seed: Annotated[int, "N", "Picks the sample. It is not sent to the model."] = 0
    examples: Annotated[Path | None, "FILE", "A file of examples."] = None
    encoding: Annotated[str | None, "NAME", "The file's encoding, such as cp949."] = None
    column: Annotated[Sequence[str], "FIELD=HEADER", "Which column is which. Can be repeated."] = ()
    answer_format: Annotated[str | None, "KIND", "How the file writes its correct answers."] = None
    task: Annotated[str | None, "KIND", "choice, multi, short, maths or open."] = None
    skip_bad_rows: Annotated[bool, "", "Go on without the rows that cannot be read."] = False

    prompt: Annotated[Sequence[str], "NAME|FILE", "zero-shot, 5-shot, cot, paper or a template. Can be repeated."] = ()
    system: Annotated[str | None, "TEXT", "A system message, which goes before the prompt's own."] = None
    shots: Annotated[int | None, "N", "The number of examples."] = None
    method: Annotated[str, "NAME", "generate, or on open models loglikelihood or constrained."] = "generate"
    rotate: Annotated[bool, "", "Ask each question with its options in every position."] = False
    samples: Annotated[int, "N", "Ask this many times, and take the most common answer."] = 1
    max_tokens: Annotated[int | None, "N", "The output cap: the most tokens in a reply, with thinking."] = None
    reasoning_effort: Annotated[str | None, "E", "none (thinking off), low, medium, high, ..."] = None
    param: Annotated[Sequence[str], "KEY=JSON", "Set a request field; null leaves it out. Can be repeated."] = ()
    run_code: Annotated[bool, "", "Run model-written code in a sandbox, for code tasks."] = False
    name: Annotated[str | None, "NAME", "A name for the runs, to use in place of their ids."] = None

    judge: Annotated[str | None, "MODEL", "The model that grades open answers."] = None
    judge_prompt: Annotated[Path | None, "FILE", "Your own rubric for the judge."] = None
    judge_provider: Annotated[str | None, "NAME", "Default: from the judge's name."] = None
    judge_base_url: Annotated[str | None, "URL", "As --base-url, for the judge."] = None
    judge_api_key_env: Annotated[str | None, "NAME", "As --api-key-env, for the judge."] = None
    judge_header: Annotated[Sequence[str], "NAME=VALUE", "As --header, for the judge."] = ()
    judge_param: Annotated[Sequence[str], "KEY=JSON", "As --param, for the judge."] = ()
    judge_max_tokens: Annotated[int | None, "N", "As --max-tokens, for the judge."] = None
    judge_reasoning_effort: Annotated[str | None, "E", "As --reasoning-effort, for the judge."] = None
    judge_price_in: Annotated[float | None, "X", "As --price-in, for the judge."] = None
    judge_price_out: Annotated[float | None, "X", "As --price-out, for the judge."] = None

    dry_run: Annotated[bool, "", "Estimate the cost and show the first request. Sends nothing."] = False
    max_cost: Annotated[float | None, "X", "The cost cap: the most that this command may pay."] = None
    price_in: Annotated[Sequence[float], "X", "Price per million input tokens."] = ()
    price_out: Annotated[Sequence[float], "X", "Price per million output tokens."] = ()
    currency: Annotated[str | None, "CODE", "Of the cost cap and given prices. Default: the provider's."] = None
    krw_per_usd: Annotated[float | None, "X", "The exchange rate, where won and dollars are added up."] = None
    total_in: Annotated[str | None, "CODE", "Show totals in this currency, at --krw-per-usd."] = None
    batch: Annotated[bool, "", "Use the provider's Batch API, at half price."] = False
    no_wait: Annotated[bool, "", "With --batch: submit, and collect on a later run."] = False

    concurrency: Annotated[int | None, "N", "The most requests at one time."] = None
    rpm: Annotated[float | None, "N", "The most requests per minute."] = None
    tpm: Annotated[float | None, "N", "The most tokens per minute."] = None
    timeout: Annotated[float | None, "SECONDS", "How long to wait for a reply, or a stream's next piece."] = None
    patience: Annotated[float, "SECONDS", "How long to wait for a server that went down. Default: 1800."] = 1800
    stream: Annotated[bool | None, "", "Receive replies in pieces. Default: when they may be long."] = None
    retry_truncated: Annotated[int | None, "N", "Ask again, with this output cap, what was cut off."] = None
    retry_rejected: Annotated[bool, "", "Ask again what was refused, too long or answered with nothing."] = False
    accept: Annotated[
        Sequence[str], "CAUSE", "Score replies that are spoilt in this way: notice, model, context or thinking."
    ] = ()

    fallback_url: Annotated[str | None, "URL", "Finish on this server, which has the same open model."] = None
    fallback: Annotated[str | None, "local", "Finish on a local server that apieval starts."] = None
    fallback_model: Annotated[str | None, "NAME", "The model's local name, where it differs."] = None
    server_args: Annotated[str, "TEXT", "Options for a server that apieval starts."] = ""
    cache: Annotated[Path | None, "FILE", "The store. Default: $APIEVAL_CACHE or cache/apieval.sqlite."] = None

    def __post_init__(self) -> None:
        for name in TYPES:
            setattr(self, name, checked(name, getattr(self, name)))
        for name in (*_POSITIVE, *_NOT_NEGATIVE):
            given = getattr(self, name)
            for value in given if isinstance(given, list) else [given]:
                if value is not None and not (0 <= value < math.inf and (value or name in _NOT_NEGATIVE)):
                    raise UsageError(f"{flag(name)} must be {'above 0' if name in _POSITIVE else '0 or more'}.")
        falls_back = bool(self.fallback or self.fallback_url)
        for wrong, message in (
            (self.method not in get_args(Method), f"--method is one of {', '.join(get_args(Method))}."),
            (set(self.accept) - set(OF_THE_SERVER), f"--accept is one of {', '.join(OF_THE_SERVER)}."),
            (self.limit and self.margin, "Give --limit or --margin, not both."),
            (self.samples > 100, "--samples is at most 100."),
            (
                self.samples > 1 and self.method == "loglikelihood",
                "--method loglikelihood has no random replies. Leave out --samples.",
            ),
            (len(self.price_in) != len(self.price_out), "Give --price-in and --price-out together."),
            (self.no_wait and not self.batch, "--no-wait goes with --batch."),
            (self.fallback not in (None, "local"), "--fallback takes `local`; a URL goes in --fallback-url."),
            (self.fallback and self.fallback_url, "Give --fallback or --fallback-url, not both."),
            (self.fallback_model and not falls_back, "--fallback-model needs --fallback or --fallback-url."),
            (falls_back and len(self.model) > 1, "A fallback serves one model: give one --model."),
        ):
            if wrong:
                raise UsageError(message)
        for name in ("prompt", *JUDGES_OWN) if not self.judge else ():
            if getattr(self, f"judge_{name}") not in (None, []):
                raise UsageError(f"{flag(f'judge_{name}')} goes with --judge MODEL.")
        self.currency = self.currency and self.currency.upper()
        self.total_in = self.total_in and self.total_in.upper()

    def per_model(self, name: str, at: int, models: int) -> Any:
        """An option given once applies to every model; given for each, it pairs with them in order."""
        values = getattr(self, name)
        if len(values) not in (0, 1, models):
            raise UsageError(f"Give {flag(name)} once, or once for each of the {models} models.")
        return values[at % len(values)] if values else None

    def fingerprint(self, names: Iterable[str]) -> str:
        """Equal for settings that agree in these options. It may hold secrets."""
        return repr([getattr(self, name) for name in names])

    @property
    def params(self) -> Json:
        return {key: _value(key, text) for key, text in pairs("param", self.param).items()}


TYPES: dict[str, Any] = {spec.name: get_args(spec.type)[0] for spec in fields(Settings)}


def checked(name: str, value: Any, kind: Any = None) -> Any:
    """An option's value as its declared type, or as `kind`. Nothing is guessed: "false" and "5" are text.

    One value stands for a list, a dict for pairs, and text for a path. No message repeats a value: it may be a secret.
    """
    kind = kind or TYPES[name]
    if name in PAIRED and isinstance(value, Mapping):
        return [f"{key}={_paired(name, key, each)}" for key, each in value.items()]
    if get_origin(kind) is Sequence:
        return [checked(name, each, plain(kind)) for each in listed(value)]
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, str) and plain(kind) is Path:
        if "\0" in value:
            raise UsageError(f"`{name}` holds a character that no path has.")
        value = Path(os.path.expanduser(value))  # noqa: PTH111 - Path's raises on an unknown user
    if isinstance(value, int) and abs(value) >= _TOO_LARGE:
        raise UsageError(f"`{name}` is too large a number.")
    try:
        return _validator(kind).validate_python(value, strict=True)
    except ValueError:
        quoting = (
            ", without quotation marks" if isinstance(value, str) else " in quotation marks" * (plain(kind) is str)
        )
        raise UsageError(f"`{name}` takes {_IN_WORDS[plain(kind)]}{quoting}.") from None


def plain(kind: Any) -> Any:
    """The type of one value, such as int for `int | None` or for `Sequence[int]`."""
    return (*get_args(kind), kind)[0]


@cache
def _validator(kind: Any) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter  # it takes as long to import as all of `--help`

    return TypeAdapter(kind)


def _paired(name: str, key: str, value: Any) -> str:
    if not name.endswith("param"):
        return str(value if type(value) is int else checked(f"{name}.{key}", value, str))
    try:
        return json.dumps(value, default=str)
    except (TypeError, ValueError, RecursionError):
        raise UsageError(f"`{name}.{key}` takes a value that JSON can hold.") from None


def listed(value: Any) -> list[Any]:
    """The values of an option that repeats."""
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value is None else [value]


def check_names(given: Iterable[str], also: Sequence[str] = ()) -> None:
    known = [*TYPES, *also]
    for name in given:
        if name not in known:
            near = get_close_matches(name.lower().strip("-").replace("-", "_"), known, n=1)
            hint = f"Did you mean {near[0]}?" if near else "They are those of `apieval run --help`, with underscores."
            raise UnknownOption(f"There is no option {name!r}. {hint}")


def flag(name: str, role: str = ANSWER) -> str:
    """An option as it is typed. The judge has its own of those that say how a model is reached and asked."""
    if role != ANSWER and name in ("model", *JUDGES_OWN):
        name = role if name == "model" else f"{role}_{name}"
    return "--" + name.replace("_", "-")


def pairs(name: str, given: Sequence[str]) -> dict[str, str]:
    split = [text.partition("=") for text in given]
    for key, equals, _ in split:
        if not (key.strip() and equals):
            start = re.split(r"[^\w.-]", key.strip())[0]  # the rest may be a secret
            raise UsageError(f"{flag(name)} takes NAME=VALUE, and got no = after {start!r}.")
    return {key.strip(): value for key, _, value in split}


def _value(key: str, text: str) -> object:
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        # Shells eat quotes, so a bare word is a string, unless it is Python's spelling of a JSON constant.
        if text.replace("-", "_").isidentifier() and text not in ("True", "False", "None", "NaN", "Infinity"):
            return text
        raise UsageError(f'--param {key}: the value must be JSON, such as 0.7, true, null or "text".') from None
    return value


def load_env() -> None:
    """Read `.env` in the working folder. Variables that are already set win."""
    from dotenv import load_dotenv

    try:
        load_dotenv(Path(".env"), encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read .env ({type(error).__name__}). Save it as UTF-8.") from None
    # A server that is found at this address is recorded by its model, so nothing else would learn the secret in it.
    masked_url(os.environ.get("VLLM_BASE_URL", ""))
