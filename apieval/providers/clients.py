"""The one HTTP client. It makes one attempt, and hands back the response with our secrets taken out."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import aclosing
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from apieval.errors import Fault
from apieval.providers import network, transports
from apieval.providers.formats import ApiFormat, api_format
from apieval.providers.redacting import ResponseRedactor
from apieval.providers.streams import ERROR_LIMITS, FILE_LIMITS, Reader, SizeLimits, limits_for
from apieval.providers.targets import Endpoint
from apieval.redaction import secrets_in
from apieval.roles import ANSWER
from apieval.types import Json, ModelConfig, Timing


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]  # names in lower case
    text: str
    timing: Timing | None = None


class Client:
    """Callers set the deadline. `fixed` headers are the model config's, and `given` ones are from `--header`.

    `own_key`: the key is for an account with the maker of the format's SDK, whose account settings then apply.
    """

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
        self.redactor = ResponseRedactor(speaks, [key or "", *secrets], given or {}, model)
        ours = {"Content-Type": "application/json", **(speaks.credentials(key) if key else {}), **(fixed or {})}
        spelling = {name.lower(): name for name in (*ours, "Authorization")}
        self._headers = ours | {spelling.get(name.lower(), name): value for name, value in theirs.items()}
        self._transport = transports.open_for(speaks.sdk, base_url, own_key=own_key)

    async def ask(self, config: ModelConfig, content: bytes, *, stream: bool, heard: Callable[[], None]) -> Response:
        """Send one request for a reply. `heard` is called whenever a part of the response arrives."""
        headers = self._headers | self.api_format.stream_headers() if stream else self._headers
        url = self.base_url + config.path
        response = await self._attempt("POST", url, headers, limits_for(config), heard, content=content)
        return response._replace(text=self.redactor.clean(response.status, response.text))

    async def post(self, path: str, content: bytes) -> Response:
        return await self._call("POST", path, self._headers, content=content)

    async def get(self, path: str) -> Response:
        return await self._call("GET", path, self._headers)

    async def upload(self, path: str, fields: Json, content: bytes) -> Response:
        headers = self._headers | {"Content-Type": "multipart/form-data"}
        files = [("file", ("batch.jsonl", content))]
        return await self._call("POST", path, headers, body=fields, files=files)

    def reaches(self, url: str) -> bool:
        """Whether a whole URL is on our endpoint's host, which alone may be sent the key."""
        return urlsplit(url)[:2] == urlsplit(self.base_url)[:2]

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def _call(self, method: str, path: str, headers: Mapping[str, str], **body: Any) -> Response:
        url = path if self.reaches(path) else self.base_url + path
        response = await self._attempt(method, url, headers, FILE_LIMITS, None, **body)
        # A success holds ids and states, which must stay whole.
        redact = self.redactor.credentials if response.status == 200 else self.redactor.everything
        return response._replace(text=redact(response.text))

    async def _attempt(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        limits: SizeLimits,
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
                reader = Reader(chunks, limits if status == 200 else ERROR_LIMITS, heard or (lambda: None))
                assembly = self.api_format.assembly if heard and status == 200 else None
                text = await (reader.reply(assembly, broken) if assembly else reader.whole())
        except Fault as fault:
            raise Fault(fault.kind, self.redactor.everything(str(fault)), status) from None
        except broken as error:
            raise transports.fault_for(error, status, self.redactor.everything) from None
        names = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in response.headers.raw}
        return Response(status, names, text, reader.timing(transports.sent_at(response)))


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
