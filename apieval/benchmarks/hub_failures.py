"""When the Hugging Face hub fails: whether to wait and ask again, and what to tell the user if not."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from httpx2 import Response
    from huggingface_hub.errors import HfHubHTTPError
    from tenacity import RetryCallState

T = TypeVar("T")
ATTEMPTS = 6
FIRST_WAIT = 1.0  # seconds. It doubles, unless the hub names a wait
LONGEST_TOTAL = 360  # seconds in all. The hub counts requests over five minutes
LONGEST_REASON = 300  # characters


def with_retries(download: Callable[[], T]) -> T:
    """Tries again while the hub is busy. Its libraries retry a file's download, but not every request before it."""
    import tenacity

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(_is_transient),
        wait=_wait,
        stop=tenacity.stop_after_attempt(ATTEMPTS) | tenacity.stop_before_delay(LONGEST_TOTAL),
        before_sleep=_announce,
        reraise=True,
    )(download)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _http_error(error: BaseException | None) -> HfHubHTTPError | None:
    """Finds the hub's own answer, which its libraries may have wrapped in an error about a missing file."""
    from huggingface_hub.errors import HfHubHTTPError

    return next((cause for cause in _causes(error) if isinstance(cause, HfHubHTTPError)), None)


def _is_transient(error: BaseException) -> bool:
    """Whether waiting may help. An unreachable hub is not waited for, so a machine with no network fails at once."""
    import httpx2

    if answer := _http_error(error):
        return answer.response.status_code in (408, 429) or answer.response.is_server_error
    dropped = (httpx2.ReadTimeout, httpx2.ReadError, httpx2.RemoteProtocolError)
    return any(isinstance(cause, dropped) for cause in _causes(error))


def _named_wait(response: Response) -> int:
    """Reads how many seconds the hub asks us to wait, or 0."""
    from huggingface_hub.utils import parse_ratelimit_headers  # type: ignore[attr-defined]

    if (limit := parse_ratelimit_headers(response.headers)) and not limit.remaining:
        return limit.reset_in_seconds
    after = response.headers.get("Retry-After", "")
    return int(after) if after.isdecimal() else 0


def _wait(state: RetryCallState) -> float:
    answer = _http_error(state.outcome.exception() if state.outcome else None)
    return max(FIRST_WAIT * 2.0 ** (state.attempt_number - 1), _named_wait(answer.response) if answer else 0)


def _announce(state: RetryCallState) -> None:
    logging.getLogger(__name__).warning("The Hugging Face hub is busy. Asking again in %.0f s.", state.upcoming_sleep)


def explain(repo: str, error: BaseException, instead: str) -> str:
    """Words a failed download for the user. `instead` is the advice that needs no hub."""
    from huggingface_hub.errors import OfflineModeIsEnabled

    if any(isinstance(cause, OfflineModeIsEnabled) for cause in _causes(error)):
        return f"HF_HUB_OFFLINE is set, and the hub's cache lacks files of {repo}. Unset it, or {instead}."
    if not (answer := _http_error(error)):
        words = _brief(str(error)) or type(error).__name__
        return f"Cannot download {repo} from the Hugging Face hub ({words}). Check the connection, or {instead}."
    response = answer.response
    token = response.request.headers.get("Authorization", "").removeprefix("Bearer ")
    said = answer.server_message or response.reason_phrase
    reason = _brief(said.replace(token, "***") if token else said).rstrip(".")
    advice = _advice(repo, answer, has_token=bool(token))
    return f"Cannot download {repo}: the hub answered {response.status_code} ({reason}). {advice} Or {instead}."


def _brief(text: str) -> str:
    return " ".join(text.split())[:LONGEST_REASON]


def _advice(repo: str, answer: HfHubHTTPError, *, has_token: bool) -> str:
    from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

    status = answer.response.status_code
    if status == 401 and has_token:
        return (
            "Your token is wrong or has expired. Set HF_TOKEN to a new one, or unset it and run `hf auth login`. "
            "A public data set needs none: unset HF_TOKEN and run `hf auth logout`."
        )
    if isinstance(answer, GatedRepoError):
        return (
            f"It is gated. Sign in at https://huggingface.co/datasets/{repo} and accept its terms, then set "
            "HF_TOKEN to a token of that account that may read gated repositories, or run `hf auth login`."
        )
    if status == 403 and has_token:
        return (
            "Your token may not read it. At https://huggingface.co/settings/tokens, let the token read gated "
            "repositories, or set HF_TOKEN to one of the type Read."
        )
    if isinstance(answer, RepositoryNotFoundError):
        return f"It has no data set {repo} that you may read. Check the name, and set HF_TOKEN if it is private."
    if _is_transient(answer):
        wait = _named_wait(answer.response)
        later = f"Run the same command again {f'in {wait:,} s' if wait else 'later'}."
        return f"{later} With HF_TOKEN set, the hub allows more requests." if status == 429 and not has_token else later
    return "Check HF_ENDPOINT and any proxy."
