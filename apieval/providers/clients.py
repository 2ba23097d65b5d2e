"""The one HTTP client. It makes one attempt, and hands back the response with our secrets taken out."""

import re
import ssl
from collections.abc import Callable, Iterable, Mapping
from contextlib import aclosing
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from apieval.errors import Fault
from apieval.providers import network
from apieval.providers.discretion import Discretion
from apieval.providers.formats import ApiFormat, api_format
from apieval.providers.streams import ERROR_BOUNDS, FILE_BOUNDS, Bounds, Reader, bounds_for
from apieval.providers.targets import Endpoint
from apieval.redaction import secrets_in
from apieval.types import ANSWER, ModelConfig

# The starts of the names of errors that come before anything is sent, by library. Those of the layers above say
# nothing: the SDKs give a refused connection and a dropped one the same name.
_UNSENT = {
    "aiohttp": ("ClientConnector", "ConnectionTimeout", "ClientProxyConnection", "ClientHttpProxy"),
    "httpcore": ("ConnectError", "ConnectTimeout", "ProxyError"),
    "socksio": ("ProtocolError",),
}


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]  # names in lower case
    text: str


class Client:
    """Callers set the deadline. `fixed` headers are the model config's, and `given` ones are from `--header`."""

    def __init__(
        self,
        speaks: ApiFormat,
        base_url: str,
        key: str | None,
        *,
        fixed: Mapping[str, str] | None = None,
        given: Mapping[str, str] | None = None,
        secrets: Iterable[str] = (),
        model: str = "",
        own_key: bool = False,
        role: str = ANSWER,
    ) -> None:
        self.api_format, self.base_url = speaks, base_url
        theirs = network.fill_headers(given or {}, role)
        self.discretion = Discretion(speaks, [key or "", *secrets], given or {}, model)
        ours = {"Content-Type": "application/json", **(speaks.credentials(key) if key else {}), **(fixed or {})}
        spelling = {name.lower(): name for name in (*ours, "Authorization")}
        self._headers = ours | {spelling.get(name.lower(), name): value for name, value in theirs.items()}
        self._transport = speaks.transport(base_url, own_key=own_key)

    async def ask(self, config: ModelConfig, content: bytes, *, stream: bool, heard: Callable[[], None]) -> Response:
        """Send one request for a reply. `heard` is called whenever a part of the response arrives."""
        headers = self._headers | self.api_format.stream_headers() if stream else self._headers
        url = self.base_url + config.path
        response = await self._attempt("POST", url, headers, bounds_for(config), heard, content=content)
        return response._replace(text=self.discretion.clean(response.status, response.text))

    async def post(self, path: str, content: bytes) -> Response:
        return await self._call("POST", path, self._headers, content=content)

    async def get(self, path: str) -> Response:
        return await self._call("GET", path, self._headers)

    async def upload(self, content: bytes) -> Response:
        headers = self._headers | {"Content-Type": "multipart/form-data"}
        files = [("file", ("batch.jsonl", content))]
        return await self._call("POST", "/files", headers, body={"purpose": "batch"}, files=files)

    def reaches(self, url: str) -> bool:
        """Whether a whole URL is on our endpoint's host, which alone may be sent the key."""
        return urlsplit(url)[:2] == urlsplit(self.base_url)[:2]

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def _call(self, method: str, path: str, headers: Mapping[str, str], **body: Any) -> Response:
        url = path if self.reaches(path) else self.base_url + path
        response = await self._attempt(method, url, headers, FILE_BOUNDS, None, **body)
        # A success holds ids and states, which must stay whole.
        redact = self.discretion.credentials if response.status == 200 else self.discretion.everything
        return response._replace(text=redact(response.text))

    async def _attempt(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        bounds: Bounds,
        heard: Callable[[], None] | None,
        **body: Any,
    ) -> Response:
        """With `heard`, the response is a model's reply and may be a stream."""
        status, broken = None, self._transport.broken
        try:
            status, response = await self._transport.send(method, url, headers, **body)
            async with aclosing(response), aclosing(response.aiter_bytes()) as chunks:
                if heard:
                    heard()
                reader = Reader(chunks, bounds if status == 200 else ERROR_BOUNDS, heard or (lambda: None))
                streamable = heard and status == 200
                text = await (reader.reply(self.api_format.assembly, broken) if streamable else reader.whole())
        except Fault as fault:
            raise Fault(fault.kind, self.discretion.everything(str(fault)), status) from None
        except broken as error:
            raise self._broken(error, status) from None
        names = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in response.headers.raw}
        return Response(status, names, text)

    def _broken(self, error: BaseException, status: int | None) -> Fault:
        causes = [error]
        while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
            causes.append(cause)
        words = next((str(cause) for cause in reversed(causes) if str(cause)), type(error).__name__)
        words = self.discretion.everything(words)
        if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
            return Fault(
                "certificate", words, reason="wrong_certificate" if re.search("mismatch|expired", words) else None
            )
        if status is None and any(map(_before_sending, causes)):
            if words.startswith("407"):  # a proxy's answer to the request for a tunnel
                return Fault("key", f"HTTP {words}", reason="proxy_password")
            is_plain_port = "WRONG_VERSION_NUMBER" in words
            return Fault("passing", f"cannot connect: {words}", reason="not_tls" if is_plain_port else "cannot_connect")
        return Fault("lost", f"no reply: {words}", status)


def _before_sending(error: BaseException) -> bool:
    kind = type(error)
    return any(kind.__module__.startswith(name) and kind.__name__.startswith(names) for name, names in _UNSENT.items())


def connect(endpoint: Endpoint, config: ModelConfig, url: str, key: str | None) -> Client:
    return Client(
        api_format(config.api_format),
        url,
        key,
        fixed=config.headers,
        given=endpoint.headers,
        secrets=secrets_in({"params": config.params, "path": url.split("/")}),
        model=config.model,
        own_key=endpoint.preset.is_own_account(endpoint.key_env, url),
    )
