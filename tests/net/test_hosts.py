"""The decision is tested without any socket. Whatever may connect is given loopback addresses alone."""

import asyncio
from ipaddress import ip_address

import pytest
import requests
from aiohttp import web
from yarl import URL

from tests.identity.tenant import SCOPE, tenant  # noqa: F401
from turnproof.identity.profiles import Profile
from turnproof.identity.tokens import token_source
from turnproof.model.conversation import CallError
from turnproof.net.blocking import Transport
from turnproof.net.hosts import Guard, HostPolicy, canonical_rule, resolve
from turnproof.net.http import Http
from turnproof.net.pinning import Pins
from turnproof.net.secrets import Secrets

LOOPBACK = ip_address("127.0.0.1")
LINK_LOCAL = [
    *(
        "169.254.169.254",
        "169.254.169.254.",
        "2852039166",
        "0xa9fea9fe",
        "0251.0376.0251.0376",
        "169.254.43518",
    ),
    *("fe80::1", "[FE80::1%25eth0]", "::ffff:169.254.169.254", "::ffff:a9fe:a9fe", "::169.254.169.254"),
    *("64:ff9b::a9fe:a9fe", "2002:a9fe:a9fe::", "2001:0:1:1:0:0:5601:5601"),
    *("fd00:ec2::254", "168.63.129.16", "100.100.100.200"),
]


@pytest.mark.parametrize("rules", [["*"], ["0.0.0.0/0", "::/0"], ["*.example.com"]])
def test_link_local_addresses_are_refused_in_every_spelling_and_behind_any_name(rules):
    policy = HostPolicy(rules)
    assert [
        host for host in LINK_LOCAL if "link-local" not in (policy.refusal(host, vouched=True) or "")
    ] == []
    both = [ip_address("93.184.216.34"), ip_address("169.254.169.254")]
    assert "link-local" in policy.refusal("agent.example.com", both)


@pytest.mark.parametrize(
    ("rules", "host", "address", "allowed"),
    [
        (["*"], "agent.example.com", "93.184.216.34", True),
        (["*", "10.0.0.0/8"], "agent.example.com", "10.0.0.1", True),
        (["example.com"], "EXAMPLE.com.", "10.0.0.1", True),
        (["example.com"], "a.example.com", "10.0.0.1", False),
        (["*.example.com"], "a.b.example.com", "10.0.0.1", True),
        (["*.example.com"], "example.com", "10.0.0.1", False),
        (["*.example.com"], "notexample.com", "10.0.0.1", False),
        (["*.example.com"], "a.example.com", "127.0.0.1", False),
        (["*.example.com"], "a.example.org", None, False),
        (["10.0.0.0/8"], "any.name", "::ffff:10.1.2.3", True),
        (["10.0.0.0/8"], "any.name", "192.0.2.1", False),
        (["10.0.0.0/8"], "any.name", None, False),
        *((["*"], host, None, False) for host in ("127.1", "2130706433", "0", "::", "::1", "::ffff:7f00:1")),
        (["localhost"], "localhost", "::1", True),
        (["169.254.7.7"], "169.254.7.7", None, True),
        (["169.254.7.7"], "169.254.169.254", None, False),
    ],
)
def test_the_list_allows_what_it_names_and_no_more(rules, host, address, allowed):
    assert (HostPolicy(rules).refusal(host, [ip_address(address)] if address else []) is None) == allowed


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "::1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1", "fd12::1", "64:ff9b::a00:1"],
)
def test_a_private_address_is_for_what_an_administrator_set_up_unless_a_list_leaves_it_out(address):
    public_too = [ip_address("93.184.216.34"), ip_address(address)]
    assert HostPolicy(["*"]).refusal(address)
    assert HostPolicy(["*"]).refusal("agent.example.com", public_too)
    assert HostPolicy(["*"]).refusal("agent.example.com", public_too, vouched=True) is None
    assert HostPolicy(["*.example.org"]).refusal(address, vouched=True)


def test_entries_are_stored_in_one_spelling_or_refused():
    given = ["Example.COM.", "*.Bücher.de", "10.1.2.3/8", "[::1]", "*"]
    assert list(map(canonical_rule, given)) == ["example.com", "*.xn--bcher-kva.de", "10.0.0.0/8", "::1", "*"]
    for wrong in ("https://example.com", "example.com:443", "a*.example.com", "10.0.0.256", "a..b", "a/b"):
        with pytest.raises(ValueError, match="is not a host"):
            canonical_rule(wrong)


def guard(rules, resolver=lambda host: [LOOPBACK]):
    return Guard(lambda: HostPolicy(rules), resolver)


async def test_through_a_proxy_plain_http_goes_to_the_checked_address_unless_the_name_is_listed():
    known = {"a.test": [ip_address("93.184.216.34")], "bad.test": [ip_address("169.254.169.254")]}
    route = {"proxy": "http://127.0.0.1:1"}

    async def way(url, *rules):
        address, headers = await Pins(guard(["*", *rules], lambda host: known.get(host, []))).admit(
            URL(url), None, route
        )
        return str(address), headers

    assert await way("http://a.test:81/x") == ("http://93.184.216.34:81/x", {"Host": "a.test:81"})
    assert await way("http://a.test/x", "a.test") == ("http://a.test/x", None)
    assert await way("https://outside.test/x") == ("https://outside.test/x", None)
    for url in ("http://bad.test", "https://bad.test", "wss://bad.test", "http://outside.test"):
        with pytest.raises(CallError, match="was not called"):
            await way(url)


@pytest.fixture
async def site(monkeypatch):
    """The port of a server on loopback, and the requests that it has had."""
    monkeypatch.setenv("no_proxy", "*")
    seen = []

    async def answer(request):
        seen.append((request.headers["Host"].partition(":")[0], request.raw_path))
        return (
            web.Response(status=307, headers={"Location": "/on"})
            if request.path == "/away"
            else web.Response()
        )

    runner = web.ServerRunner(web.Server(answer))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    yield runner.addresses[0][1], seen
    await runner.cleanup()


async def test_no_kind_of_call_reaches_a_host_that_is_forbidden(site):
    port, seen = site
    with guard(["*"], resolve).on_duty():
        async with Http() as http:
            for host in ("127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]", "①②⑦.0.0.1"):
                url = f"http://{host}:{port}/"
                for call in (
                    http.call("GET", url),
                    http.stream("GET", url).__aenter__(),
                    http.websocket(url),
                ):
                    with pytest.raises(CallError, match="server's own machine"):
                        await call
    assert seen == []


async def test_a_call_goes_to_the_address_that_was_checked_without_a_second_look_up(site):
    (port, seen), asked = site, []
    checking = guard(["127.0.0.1"], lambda host: asked.append(host) or [LOOPBACK])
    url = f"http://agent.localhost:{port}"
    with checking.on_duty():
        async with Http() as http:
            await http.call("GET", f"{url}/async")
    with Transport(guard=checking).serve(requests.Session(), "http") as session:
        await asyncio.to_thread(session.get, f"{url}/blocking")
    assert seen == [("agent.localhost", "/async"), ("agent.localhost", "/blocking")]
    assert asked == ["agent.localhost"] * 2
    with pytest.raises(OSError, match="not checked"):
        await Pins(checking).resolve("agent.localhost")


async def test_a_proxy_is_given_the_address_that_was_checked(site, monkeypatch):
    port, seen = site
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", f"http://localhost:{port}")
    with guard(["127.0.0.2"], lambda host: [ip_address("127.0.0.2")]).on_duty():
        async with Http() as http:
            await http.call("GET", "http://agent.localhost/x")
    assert seen == [("agent.localhost", "http://127.0.0.2/x")]


async def test_a_host_in_use_is_refused_soon_after_it_leaves_the_list(site, monkeypatch):
    monkeypatch.setattr("turnproof.net.pinning._SECONDS_FRESH", 0)
    rules, url = ["127.0.0.1"], f"http://127.0.0.1:{site[0]}/"
    with guard(rules).on_duty():
        async with Http() as http, asyncio.timeout(30):
            await http.call("GET", url)
            rules[:] = ["*"]
            with pytest.raises(CallError, match="was not called"):
                while True:
                    await http.call("GET", url)


async def test_no_redirect_is_followed(site):
    port, seen = site
    url = f"http://127.0.0.1:{port}/away"
    async with Http() as http:
        for call in (http.call("GET", url), http.websocket(url)):
            with pytest.raises(CallError, match="not followed"):
                await call
    with Transport().serve(requests.Session(), "http") as session, pytest.raises(requests.TooManyRedirects):
        await asyncio.to_thread(session.get, url)
    assert {path for _, path in seen} == {"/away"}


async def test_a_profiles_sign_in_service_is_held_to_the_list(tenant):  # noqa: F811
    profile = Profile(**tenant.settings("application"))
    with guard(["*"], resolve).on_duty(), pytest.raises(CallError, match="server's own machine"):
        await token_source("app", profile, Secrets())(SCOPE)
    assert tenant.grants == []
    with guard(["127.0.0.1"], resolve).on_duty():
        assert await token_source("app", profile, Secrets())(SCOPE)
