"""Say why a run stopped, and what to do next."""

import re
from datetime import date

from apieval.providers.faults import is_firewall, says
from apieval.providers.formats import api_format
from apieval.providers.network import proxy_for
from apieval.providers.targets import Endpoint
from apieval.running.remedies import by_responses, remedy
from apieval.sending.tally import Stop
from apieval.types import ModelConfig

# Causes that running again would not fix.
USAGE = ("key", "model", "parameter", "streaming", "certificate", "setup")
RESUME = "Run the same command again to resume: no stored reply is paid for twice."


def explain(stop: Stop, endpoint: Endpoint, config: ModelConfig) -> str:
    who, words = f"{config.provider} ({config.model})", stop.message.rstrip(".")
    if is_firewall(words):
        return _blocked(who, words, stop)
    match stop.cause:
        case "key":
            return _refused(who, words, endpoint)
        case "model":
            return _not_found(who, words, endpoint, config)
        case "parameter" | "streaming":
            return f"{who} rejected the request: {words}. {remedy(words, endpoint, config)}".rstrip()
        case "certificate":
            return _untrusted(words, config)
        case "credit":
            return f"{who} has no credit or quota left: {words}. Add credit or wait for the quota. {RESUME}"
        case "down":
            return f"{who} is down at {config.endpoint}: {words}. {_unreachable(words, config)}"
        case "cap":
            return (
                f"Stopped at the cost cap: {words}. Run the same command again to go on: it may pay as much again. "
                "If it sends nothing, raise --max-cost or lower --max-tokens."
            )
        case "batch":
            return f"Not finished: {words}. Run the same command again to collect them. `apieval batches` lists them."
        case "interrupted":
            return f"Interrupted. {RESUME}"
        case "failed":
            return f"Some requests still failed after their retries: {words}. {RESUME}"
    return stop.message


def _blocked(who: str, words: str, stop: Stop) -> str:
    if stop.cause == "failed":
        return f"Some questions never reached {who}: {words}. To have them answered, get the firewall's rule lifted."
    return (
        f"Requests do not reach {who}: {words}. Ask whoever runs the firewall to let them through. "
        "A gateway may also need a --header, another API key or another network."
    )


def _unreachable(words: str, config: ModelConfig) -> str:
    if "WRONG_VERSION_NUMBER" in words:
        return "That port does not speak TLS. Begin --base-url, or the proxy's URL, with http://."
    if "cannot connect" in words and config.endpoint.startswith("http") and proxy_for(config.endpoint):
        return f"A proxy is set, and may be at fault: check HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY. {RESUME}"
    return f"{RESUME} --patience SECONDS sets how long to wait for an endpoint that has answered."


def _refused(who: str, words: str, endpoint: Endpoint) -> str:
    if says("account", words):
        return f"{who} has blocked the account: {words}. Contact the provider. {RESUME}"
    if words.startswith("HTTP 407"):
        return f"The proxy wants a password: {words}. Put it in the proxy's URL, as in http://user:password@host:8080."
    fix = f"Check {endpoint.key_env}" if endpoint.key_env else "Name the API key's variable with --api-key-env"
    gateway = "Check --header too." if endpoint.headers else "A gateway may need a --header."
    return f"{who} refused the credentials: {words}. {fix}. {gateway}"


def _not_found(who: str, words: str, endpoint: Endpoint, config: ModelConfig) -> str:
    if says("only_responses", words):
        return f"{who} is not served there: {words}. {by_responses(endpoint)}"
    if "data policy" in words:
        return f"{who} has no host that you allow: {words}. Change the account's privacy settings, or the --model."
    if words.startswith("HTTP 3"):
        return f"{who} answered with a redirect: {words}. Give the final URL, often with https, in --base-url."
    retired = endpoint.rules.retired
    gone = f" Its shutdown was announced for {retired}." if retired and retired <= str(date.today()) else ""
    default = endpoint.preset.model
    such = f", such as {default}" if default not in ("", config.model) else ""
    hint = api_format(config.api_format).url_hint
    url = f"--base-url ({hint})" if hint else "--base-url"
    return f"{who} was not found: {words}.{gone} Give another --model{such}, or check {url}."


def _untrusted(words: str, config: ModelConfig) -> str:
    fix = "Set SSL_CERT_FILE to a PEM file that holds your network's certificate authority."
    if re.search("mismatch|expired", words):
        fix = "SSL_CERT_FILE cannot fix that. Check the host's name in --base-url, and this machine's clock."
    return f"The certificate of {config.endpoint} is not trusted: {words}. {fix}"
