"""Carry a request with a provider's own SDK, or with httpx. Each makes one attempt and reads no body.

Every workaround for those libraries is in this file.
"""

import importlib
import os
import re
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol

from apieval.errors import Fault, UsageError
from apieval.providers import network
from apieval.providers.formats.base import Sdk

CONNECT_SECONDS = 10
POOL = 4096  # the rate limiter decides how many requests are in flight, not the pool
# The starts of the names of errors that come before anything is sent, by library. Those of the layers above say
# nothing: the SDKs give a refused connection and a dropped one the same name.
_UNSENT = {
    "aiohttp": ("ClientConnector", "ConnectionTimeout", "ClientProxyConnection", "ClientHttpProxy"),
    "httpcore": ("ConnectError", "ConnectTimeout", "ProxyError"),
    "socksio": ("ProtocolError",),
}


class Transport(Protocol):
    broken: tuple[type[Exception], ...]  # what it raises when a connection fails

    async def send(self, method: str, url: str, headers: Mapping[str, str], **body: Any) -> tuple[int, Any]:
        """The status, and the library's response with its body unread."""

    async def aclose(self) -> None: ...


def open_for(sdk: Sdk | None, base_url: str, *, own_key: bool) -> Transport:
    return _SdkTransport(sdk, base_url, own_key=own_key) if sdk else _HttpxTransport(base_url)


def preload(sdk: Sdk | None) -> None:
    """Importing an SDK takes up to a second, which would be added to the time of every reply on its way."""
    if sdk:
        importlib.import_module(sdk.module)


class _HttpxTransport:
    def __init__(self, base_url: str) -> None:
        import httpx
        import socksio

        self.broken: tuple[type[Exception], ...] = (httpx.HTTPError, socksio.ProtocolError, OSError)
        timeout = httpx.Timeout(None, connect=CONNECT_SECONDS)
        with _checking_proxies(httpx.InvalidURL):
            self._http = httpx.AsyncClient(
                timeout=timeout, limits=httpx.Limits(), event_hooks={"request": [_start_clock]}, **_options(base_url)
            )

    async def send(self, method: str, url: str, headers: Mapping[str, str], **body: Any) -> tuple[int, Any]:
        response = await self._http.send(self._http.build_request(method, url, headers=headers, **body), stream=True)
        return response.status_code, response

    async def aclose(self) -> None:
        await self._http.aclose()


class _SdkTransport:
    def __init__(self, spec: Sdk, base_url: str, *, own_key: bool) -> None:
        import aiohttp
        import httpx2
        import socksio

        sdk = importlib.import_module(spec.module)
        self.broken: tuple[type[Exception], ...] = (
            sdk.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError, socksio.ProtocolError, OSError,
        )  # fmt: skip
        self._raw = httpx2.Response
        # The SDKs add headers from the environment, whoever the server is. Those could leak a credential
        # to another provider, or change replies behind the cache key's back.
        ambient = os.environ.get(f"{spec.module.upper()}_CUSTOM_HEADERS", "").splitlines()
        names = [line.partition(":")[0].strip() for line in ambient if ":" in line]
        # aiohttp takes far less CPU, but cannot speak SOCKS.
        socks = network.proxy_for(base_url).lower().startswith("socks")
        http = sdk.DefaultAsyncHttpxClient if socks else sdk.DefaultAioHttpClient
        with _checking_proxies(httpx2.InvalidURL):
            connections = http(
                limits=httpx2.Limits(max_connections=POOL),
                follow_redirects=False,
                event_hooks={"request": [_start_clock], "response": [_hide_status]},
                **_options(base_url),
            )
        # Merging headers is slow. The SDK sets the other defaults itself, and HTTP/1.1 needs no "keep-alive".
        connections.headers = {"Accept-Encoding": connections.headers["Accept-Encoding"]}
        timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
        make = getattr(sdk, spec.client)
        self._client = make(api_key="none", base_url=base_url, max_retries=0, timeout=timeout, http_client=connections)
        # Options that are left out are deep copies of these, made for every request.
        self._defaults = {"max_retries": 0, "timeout": timeout, "post_parser": sdk.NOT_GIVEN, "security": {}}
        # They also describe this machine in every request, which takes a tenth of a request's CPU time.
        telemetry = [*self._client.platform_headers(), "x-stainless-retry-count"]
        unwanted = () if own_key else spec.account_headers
        self._omitted = dict.fromkeys([*names, *unwanted, *telemetry, "Authorization"], sdk.omit)

    async def send(self, method: str, url: str, headers: Mapping[str, str], **body: Any) -> tuple[int, Any]:
        call = self._client.get if method == "GET" else self._client.post
        options = {**self._defaults, "headers": {**self._omitted, **headers}}
        response = await call(url, cast_to=self._raw, stream=True, options=options, **body)
        return response.extensions["status"], response

    async def aclose(self) -> None:
        await self._client.close()


async def _start_clock(request: Any) -> None:
    """Called when the library has built the request, which takes it much longer the first time."""
    request.extensions["sent_at"] = time.monotonic()
    has_connection = False

    async def restart(step: str, details: object) -> None:
        """httpx's pool can keep a request waiting. It reports the first step once the request has a connection."""
        nonlocal has_connection
        if not has_connection:
            has_connection = True
            request.extensions["sent_at"] = time.monotonic()

    request.extensions["trace"] = restart


def sent_at(response: Any) -> float:
    """When a response's request left, by `time.monotonic`."""
    return float(response.request.extensions["sent_at"])


async def _hide_status(response: Any) -> None:
    """Shown an error, the SDKs read its body with no bound on its size. So they are shown none."""
    response.extensions["status"] = response.status_code
    response.status_code = 200


def _options(url: str) -> dict[str, Any]:
    """For an httpx client. It takes its proxies from the environment, unless the endpoint is on this machine."""
    import httpx2

    try:
        authorities = httpx2.create_ssl_context()
    except OSError as error:
        raise UsageError(
            f"Cannot read the certificates in SSL_CERT_FILE ({error.strerror}). Point it at a PEM file, or unset it."
        ) from None
    return {"verify": authorities, "trust_env": not network.is_loopback(url)}


@contextmanager
def _checking_proxies(invalid_url: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (ValueError, invalid_url):  # its text may hold the proxy's password
        raise UsageError(
            "HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or NO_PROXY (or one in lower case) cannot be read. "
            "A proxy looks like http://host:8080 or socks5://host:1080."
        ) from None


def fault_for(error: BaseException, status: int | None, redact: Callable[[str], str]) -> Fault:
    """Classify one of a transport's `broken` errors. `status` is the response's, if one had begun."""
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    words = redact(next((str(cause) for cause in reversed(causes) if str(cause)), type(error).__name__))
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
        return Fault("certificate", words, reason="wrong_certificate" if re.search("mismatch|expired", words) else None)
    if status is not None or not any(map(_before_sending, causes)):
        return Fault("lost", f"no reply: {words}", status)
    if words.startswith("407"):  # a proxy's answer to the request for a tunnel
        return Fault("key", f"HTTP {words}", reason="proxy_password")
    is_plain_port = "WRONG_VERSION_NUMBER" in words
    return Fault("passing", f"cannot connect: {words}", reason="not_tls" if is_plain_port else "cannot_connect")


def _before_sending(error: BaseException) -> bool:
    kind = type(error)
    return any(kind.__module__.startswith(name) and kind.__name__.startswith(names) for name, names in _UNSENT.items())
