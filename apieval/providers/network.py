"""Read the way to an endpoint: its URL, the user's headers and any proxy."""

import ipaddress
import os
import re
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from apieval.errors import UsageError
from apieval.options import flag
from apieval.redaction import MASK
from apieval.roles import ANSWER

_HEADER = re.compile(r"\s*([\w!#%&'*+.^`|~-]+)\s*[=:](.*)", re.ASCII | re.DOTALL)
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}", re.ASCII)
_FRAMING = ("content-length", "content-type", "content-encoding", "transfer-encoding", "connection")


def base_url(url: str, role: str, *, bare: str = "", tails: Sequence[str] = ()) -> str:
    """One spelling per endpoint, since it is part of the cache key.

    `bare` is the path of a URL that has none. The first of `tails` that ends the path is dropped.
    """
    url = url.strip()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    # The URL is stored and shown, so it must hold no secret, and the message does not repeat it.
    if not valid or "@" in parts.netloc or parts.query or parts.fragment or re.search(r"[^!-~]", url):
        fix = f"For an API key, use {flag('api_key_env', role)}."
        raise UsageError(f"A base URL looks like https://host/v1, with no password or query. {fix}")
    if MASK in url:
        raise UsageError(f"The base URL holds {MASK}, which stands for a secret. Write the secret in its place.")
    path = parts.path.rstrip("/") or bare
    tail = next((tail for tail in tails if path.endswith(tail)), "")
    return f"{parts.scheme}://{parts.netloc.lower()}{path.removesuffix(tail)}"


def is_loopback(url: str) -> bool:
    host = (urlsplit(url).hostname or "").rstrip(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified  # servers print 0.0.0.0 as their address


def proxy_for(url: str) -> str:
    """The proxy that the environment names, if any, which NO_PROXY may yet overrule. It may hold a password."""
    from urllib.request import getproxies

    if is_loopback(url):
        return ""
    proxies = getproxies()
    return proxies.get(urlsplit(url).scheme) or proxies.get("all", "")


def parse_headers(given: Sequence[str], role: str = ANSWER) -> dict[str, str]:
    """Read `--header` options, with their variables not yet filled in. No message repeats a value."""
    headers, option = {}, flag("header", role)
    for text in given:
        found = _HEADER.fullmatch(text)
        if not found:
            raise UsageError(f"{option} takes NAME=VALUE, such as 'X-Team=${{TEAM}}'.")
        name, value = found[1], found[2].strip()
        if name.lower() in _FRAMING:
            raise UsageError(f"{option} cannot set {name}, which describes the request itself. Leave it out.")
        if "${" in _VARIABLE.sub("", value):
            raise UsageError(f"{option} {name}: write a variable as ${{NAME}}, with letters, digits and _ only.")
        headers[name] = _sendable(name, value, option)
    return headers


def fill_headers(headers: Mapping[str, str], role: str = ANSWER) -> dict[str, str]:
    """Take each `${VARIABLE}` from the environment."""
    option = flag("header", role)

    def filled(found: re.Match[str]) -> str:
        if value := _variable(found[1]):
            return value
        raise UsageError(f"{option} needs {found[1]}, which is not set. Export it, or put it in a .env file here.")

    return {name: _sendable(name, _VARIABLE.sub(filled, value), option) for name, value in headers.items()}


def variables_in(value: str) -> list[str]:
    """The values of the variables that a header's value names."""
    return [_variable(name) for name in _VARIABLE.findall(value)]


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _sendable(name: str, value: str, option: str) -> str:
    if not value:
        raise UsageError(f"{option} {name} is empty. Put single quotes round it, so that the shell leaves $ alone.")
    if not (value.isascii() and value.isprintable()):
        raise UsageError(f"{option} {name} holds a line break or a character outside ASCII. Percent-encode it.")
    return value
