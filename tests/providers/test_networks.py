import json
import os
import shutil
from contextlib import ExitStack, closing

import pytest
from aiohttp import web

from apieval.errors import Fault, UsageError
from tests.conftest import CLOSED
from tests.fake import DROP, Said, error
from tests.providers.calls import KEY, ask, endpoint_for
from tests.providers.relays import Relay, self_signed

each_library = pytest.mark.parametrize("api_format", ["chat", "anthropic", "clova-v3"])
KEY_IN_PATH = "sk-gateway-4fT9xQ2mL7vB1nR8cZ"
TOKEN = "gw/7Hq2+made/up-91"
SAMPLE = ["--benchmark", "sample", "--limit", 2]


@pytest.fixture(autouse=True)
def plain_network(home):
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith("SSL_CERT_"):
            del os.environ[name]


@pytest.fixture
def relay(fake):
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(closing(Relay(fake, *arguments, **options)))


@pytest.fixture
def certificate(tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("no openssl to make a certificate with")
    return self_signed(tmp_path)


@each_library
@pytest.mark.parametrize(("variable", "scheme"), [("HTTP_PROXY", "http"), ("ALL_PROXY", "socks5")])
def test_a_proxy_carries_all_but_loopback(fake, relay, api_format, variable, scheme):
    proxy = relay(scheme.rstrip("5"))
    os.environ[variable] = f"{scheme}://127.0.0.1:{proxy.port}"
    for url in (fake.url, fake.url.replace("127.0.0.1", "LOCALHOST")):
        assert ask(url, api_format)[0].text == "A"
    assert proxy.asked == []
    assert ask("http://gateway.invalid", api_format, stream=True)[0].text == "A"
    assert "gateway.invalid" in proxy.asked[0]


@each_library
@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # how the SDKs hand a password to aiohttp
@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxy_that_is_down_costs_nothing_and_keeps_its_password(api_format, scheme):
    os.environ["ALL_PROXY"] = f"{scheme}://me:hush-hush@127.0.0.1:9"
    with pytest.raises(Fault) as raised:
        ask("https://gateway.invalid", api_format)
    assert (raised.value.kind, raised.value.status, "hush" in str(raised.value)) == ("passing", None, False)


@each_library
def test_a_proxy_of_an_unknown_kind_is_a_usage_error(api_format):
    os.environ["ALL_PROXY"] = "socks4://me:hush-hush@127.0.0.1:9"
    with pytest.raises(UsageError, match="socks5://host") as raised:
        ask("https://gateway.invalid", api_format)
    assert "hush" not in str(raised.value)


@each_library
def test_only_a_connection_that_was_never_made_is_free(fake, api_format):
    fake.script = lambda seen: DROP
    for url, kind in ((CLOSED, "passing"), (fake.url, "lost")):
        with pytest.raises(Fault) as raised:
            ask(url, api_format)
        assert (raised.value.kind, raised.value.status) == (kind, None)


@each_library
def test_a_private_authority_works_through_a_tunnel(relay, certificate, api_format):
    proxy = relay("http", to=relay("tls", certificate).port)
    os.environ["HTTPS_PROXY"] = f"http://127.0.0.1:{proxy.port}"
    with pytest.raises(Fault) as raised:
        ask("https://gateway.invalid", api_format)
    assert raised.value.kind == "certificate"
    os.environ["SSL_CERT_FILE"] = str(certificate)
    assert ask("https://gateway.invalid", api_format)[0].text == "A"


@pytest.mark.parametrize("provider", ["openai", "vllm"])
def test_an_untrusted_certificate_stops_the_run_and_the_advice_works(cli, relay, certificate, provider):
    url = f"https://127.0.0.1:{relay('tls', certificate).port}/v1"
    command = ["run", "--provider", provider, "--model", "test-model", "--base-url", url, *SAMPLE]
    ran = cli(*command)
    assert (ran.code, "SSL_CERT_FILE" in ran.err) == (2, True)
    os.environ["SSL_CERT_FILE"] = "missing.pem"
    ran = cli(*command)
    assert (ran.code, "Cannot read the certificates" in ran.err) == (2, True)
    os.environ["SSL_CERT_FILE"] = str(certificate)
    assert cli(*command).code == 0


@each_library
def test_no_setting_of_the_sdks_reaches_another_provider(fake, api_format):
    os.environ.update(OPENAI_ORG_ID="ambient", ANTHROPIC_AUTH_TOKEN="ambient")
    os.environ.update(OPENAI_CUSTOM_HEADERS="X-A: ambient", ANTHROPIC_CUSTOM_HEADERS="X-A: ambient")
    ask(fake.url, api_format, **{"provider": "compatible"} if api_format == "chat" else {})
    assert "ambient" not in str(fake.seen[0].headers)


@each_library
def test_headers_are_sent_and_may_replace_the_key(fake, api_format):
    os.environ["GATEWAY"] = TOKEN
    ask(fake.url, api_format, header=["X-Team: a=b", "authorization=Token ${GATEWAY}"])
    headers = fake.seen[0].headers
    assert (headers["x-team"], headers["authorization"]) == ("a=b", f"Token {TOKEN}")


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ("hush-hush", "takes NAME=VALUE"),
        ("X Y=hush", "takes NAME=VALUE"),
        ("X=hush\r\nY: z", "line break"),
        ("X=hush한", "outside ASCII"),
        ("X=", "single quotes"),
        ("X=hush${UNSET_ONE}", "UNSET_ONE, which is not set"),
        ("X=hush${1}", "write a variable"),
        ("Content-Length=7", "cannot set"),
        ("Anthropic-Version=hush", "changes replies"),
    ],
)
def test_a_bad_header_is_refused_without_being_repeated(fake, header, words):
    with pytest.raises(UsageError, match=words) as raised:
        ask(fake.url, "anthropic", header=header)
    assert ("hush" in str(raised.value), fake.seen) == (False, [])


@each_library
@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_loses_secrets_and_keeps_ordinary_words(fake, api_format, stream):
    honest = "korea, South Korea and more text"
    fake.answer = lambda prompt: Said(f"{honest} {TOKEN} {KEY} made-up-password", reasoning=TOKEN)
    headers = ["X-Region=korea", "X-Land=South Korea and more", "X-Kind=text", f"X-Gateway={TOKEN}"]
    reply, stored = ask(
        fake.url, api_format, stream=stream, header=headers, param={"user": {"password": "made-up-password"}}
    )
    assert (reply.text, "7Hq2" in stored) == (f"{honest} [key] [key] [key]", False)


def test_a_value_echoed_beside_the_reply_is_blanked_even_if_the_reply_has_another(fake):
    body = {"choices": [{"message": {"content": "korea"}}], "echo": {"x-team": "blue", "x-region": "seoul"}}
    fake.script = lambda seen: web.json_response(body)
    reply, stored = ask(fake.url, header=["X-Team=blue", "X-Land=korea", "X-Region=seoul"])
    assert (reply.text, "blue" in stored, "seoul" in stored) == ("korea", False, False)


def test_the_models_name_in_a_header_is_no_secret(fake):
    assert ask(fake.url, model="gpt-4.1-mini", header="X-Deployment=gpt-4.1-mini")[0].model == "gpt-4.1-mini"


def test_a_header_does_not_change_what_an_error_means(fake):
    fake.script = lambda seen: error(400, "team blue: the context length is 8")
    with pytest.raises(Fault) as raised:
        ask(fake.url, header=["X-Mode=context", "X-Team=blue"])
    assert (raised.value.kind, "blue" in str(raised.value)) == ("rejected", False)


@pytest.mark.parametrize("batch", [[], ["--batch"]])
def test_no_secret_is_stored_or_shown(cli, fake, home, batch):
    secrets = [TOKEN, "team/blue", "pw/in-param", os.environ["OPENAI_API_KEY"]]
    quoted = json.dumps({"error": {"message": f"Flagged: {secrets}", "code": "content_filter"}}).replace("/", "\\/")
    fake.script = lambda seen: web.Response(status=400, text=quoted) if fake.billed else None
    os.environ["GATEWAY"] = TOKEN
    options = [
        "--header",
        "X-Auth=Bearer ${GATEWAY}",
        "--header",
        "X-Team=team/blue",
        "--param",
        'api_key="pw/in-param"',
    ]
    command = ["run", *fake.options(), *SAMPLE, *options, *batch]
    shown = [cli(*command, "--dry-run"), cli(*command, "--json"), cli("show"), cli("score"), cli("report")]
    assert shown[1].json["counts"]["refused"] == 1
    written = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).decode(errors="replace")
    for part in ("7Hq2", "team/blue", "team\\/blue", "in-param", "made-up-openai"):
        assert part not in written + "".join(ran.out + ran.err for ran in shown)


def behind_a_gateway(url):
    return ["run", "--model", "gpt-4.1", "--base-url", f"{url}/{KEY_IN_PATH}", *SAMPLE]


@pytest.mark.parametrize("batch", [[], ["--batch"]])
def test_a_key_in_the_urls_path_is_sent_and_never_stored_or_shown(cli, fake, home, batch):
    quoted = json.dumps({"error": {"message": f"Flagged at /{KEY_IN_PATH}", "code": "content_filter"}})
    fake.script = lambda seen: web.Response(status=400, text=quoted) if fake.billed else None
    command = [*behind_a_gateway(fake.url), *batch]
    shown = [cli(*command, "--dry-run"), cli(*command, "--json"), cli(*behind_a_gateway(CLOSED), "--json")]
    shown += [cli("score", "--json"), cli("methods"), cli("methods", "--format", "toml"), cli("batches", "--json")]
    assert shown[1].json["counts"]["refused"] == 1
    assert shown[1].json["record"]["endpoint"] == f"{fake.url}/[key]"
    assert batch or {seen.path for seen in fake.seen} == {f"/{KEY_IN_PATH}/chat/completions"}
    written = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).decode(errors="replace")
    assert KEY_IN_PATH not in written + "".join(ran.out + ran.err for ran in shown)


def test_a_key_in_the_urls_path_is_hashed_as_release_0_1_0_did(cli):
    assert cli(*behind_a_gateway(CLOSED), "--json").json["run"] == "d91f19272096"


def test_a_batch_behind_a_key_in_the_path_is_not_cancelled_at_a_wrong_address(cli, fake):
    fake.batch_ready = False
    cli(*behind_a_gateway(fake.url), "--batch", "--no-wait")
    assert "provider's console" in " ".join(cli("batches", "cancel").err.split())
    assert not fake.batches["batch-0"].get("cancelled")


def test_a_header_is_not_in_the_cache_key(cli, fake):
    command = ["run", *fake.options(), *SAMPLE, "--json"]
    first, second = cli(*command).json, cli(*command, "--header", "X-Team=blue", "--same-model").json
    assert (second["run"], second["requests"]["sent"]) == (first["run"], 0)


def test_a_local_servers_probes_carry_headers(cli, fake):
    assert cli("run", *fake.options("vllm"), *SAMPLE, "--header", "X-Team=blue").code == 0
    assert {headers.get("x-team") for headers in fake.model_headers} == {"blue"}


def test_a_fallback_gets_no_header(cli, fake):
    hosted = ["--provider", "compatible", "--model", "test-model", "--base-url", f"{CLOSED}/v1"]
    assert cli("run", *hosted, "--fallback-url", fake.url, *SAMPLE, "--header", "X-Team=blue").code == 0
    assert not any("x-team" in headers for headers in [*fake.model_headers, *(seen.headers for seen in fake.seen)])


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_batches_and_their_cancelling_carry_headers(cli, fake, provider):
    fake.batch_ready = False
    cli("run", *fake.options(provider), *SAMPLE, "--batch", "--no-wait", "--header", "X-Team=blue")
    assert cli("batches", "cancel", "--header", "X-Team=blue").code == 0
    assert fake.batches["batch-0"]["cancelled"]
    assert {headers.get("x-team") for headers in fake.batch_headers} == {"blue"}


def test_results_that_are_said_to_be_on_another_host_are_fetched_from_ours(cli, fake):
    options, fake.url = fake.options("anthropic"), CLOSED
    assert cli("run", *options, *SAMPLE, "--batch").code == 0


@pytest.mark.parametrize("tail", ["", "/", "/v1", "/v1/openai", "/v1/openai/"])
def test_clovas_variable_may_name_its_openai_style_endpoint(tail):
    os.environ["CLOVASTUDIO_API_BASE_URL"] = CLOSED + tail
    assert endpoint_for("clova-v3", base_url=None)[0].base_url == CLOSED
