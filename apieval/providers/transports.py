"""The libraries that carry a request: a provider's own SDK, or httpx. Each makes one attempt and reads no body."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from apieval.providers import network

CONNECT_SECONDS = 10
POOL = 4096  # the rate limiter decides how many requests are in flight, not the pool


class Transport(Protocol):
    broken: tuple[type[Exception], ...]  # what it raises when a connection fails

    async def send(self, method: str, url: str, headers: Mapping[str, str], **body: Any) -> tuple[int, Any]:
        """The status, and the library's response with its body unread."""

    async def aclose(self) -> None: ...


class Httpx:
    def __init__(self, base_url: str) -> None:
        import httpx
        import socksio

        self.broken: tuple[type[Exception], ...] = (httpx.HTTPError, socksio.ProtocolError, OSError)
        timeout = httpx.Timeout(None, connect=CONNECT_SECONDS)
        with network.checking_proxies(httpx.InvalidURL):
            self._http = httpx.AsyncClient(timeout=timeout, limits=httpx.Limits(), **network.options(base_url))

    async def send(self, method: str, url: str, headers: Mapping[str, str], **body: Any) -> tuple[int, Any]:
        response = await self._http.send(self._http.build_request(method, url, headers=headers, **body), stream=True)
        return response.status_code, response

    async def aclose(self) -> None:
        await self._http.aclose()


class Sdk:
    """`sdk` is the module and `make` its client class. `unwanted` names headers that it must not add."""

    def __init__(self, sdk: Any, make: Any, base_url: str, unwanted: Iterable[str] = ()) -> None:
        import aiohttp
        import httpx2
        import socksio

        self.broken: tuple[type[Exception], ...] = (
            sdk.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError, socksio.ProtocolError, OSError,
        )  # fmt: skip
        self._raw = httpx2.Response
        # The SDKs add headers from the environment, whoever the server is. Those could leak a credential
        # to another provider, or change replies behind the cache key's back.
        ambient = os.environ.get(f"{sdk.__name__.upper()}_CUSTOM_HEADERS", "").splitlines()
        names = [line.partition(":")[0].strip() for line in ambient if ":" in line]
        # aiohttp takes far less CPU, but cannot speak SOCKS.
        socks = network.proxy_for(base_url).lower().startswith("socks")
        http = sdk.DefaultAsyncHttpxClient if socks else sdk.DefaultAioHttpClient
        with network.checking_proxies(httpx2.InvalidURL):
            connections = http(
                limits=httpx2.Limits(max_connections=POOL),
                follow_redirects=False,
                event_hooks={"response": [_hide_status]},
                **network.options(base_url),
            )
        # Merging headers is slow. The SDK sets the other defaults itself, and HTTP/1.1 needs no "keep-alive".
        connections.headers = {"Accept-Encoding": connections.headers["Accept-Encoding"]}
        timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
        self._client = make(api_key="none", base_url=base_url, max_retries=0, timeout=timeout, http_client=connections)
        # Options that are left out are deep copies of these, made for every request.
        self._defaults = {"max_retries": 0, "timeout": timeout, "post_parser": sdk.NOT_GIVEN, "security": {}}
        # They also describe this machine in every request, which takes a tenth of a request's CPU time.
        telemetry = [*self._client.platform_headers(), "x-stainless-retry-count"]
        self._omitted = dict.fromkeys([*names, *unwanted, *telemetry, "Authorization"], sdk.omit)

    async def send(self, method: str, url: str, headers: Mapping[str, str], **body: Any) -> tuple[int, Any]:
        call = self._client.get if method == "GET" else self._client.post
        options = {**self._defaults, "headers": {**self._omitted, **headers}}
        response = await call(url, cast_to=self._raw, stream=True, options=options, **body)
        return response.extensions["status"], response

    async def aclose(self) -> None:
        await self._client.close()


async def _hide_status(response: Any) -> None:
    """Shown an error, the SDKs read its body with no bound on its size. So they are shown none."""
    response.extensions["status"] = response.status_code
    response.status_code = 200
