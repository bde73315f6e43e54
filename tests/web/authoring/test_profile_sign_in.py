"""Signing a profile in from the web app, in a tenant that blocks device codes."""

import html
import re
from urllib.parse import parse_qsl, urlsplit

import pytest
import requests
from playwright.sync_api import expect

from tests.web.authoring.using import press
from tests.web.browsing import accessibility_faults
from turnproof.identity import sign_in
from turnproof.model.errors import NotFound
from turnproof.workspace.access import Actor
from turnproof.workspace.setup import profiles
from turnproof.workspace.setup.setups import add_setup


@pytest.fixture
def site(tenant, served):
    tenant.blocks_codes = True
    add_setup(served.workspace, "profiles", "ada", tenant.settings())
    return served


def answer_of_tenant(site):
    """The path and query with which the tenant sends the browser back."""
    page = site.client.post("/setups/profiles/sign-in", data={"name": "ada"}).text
    address = html.unescape(re.search(r'href="([^"]*/authorize[^"]*)"', page)[1])
    back = requests.get(address, allow_redirects=False, timeout=30).headers["Location"]
    return f"/?{urlsplit(back).query}"


def account(site):
    return profiles.list_profiles(site.workspace)[0].account


def test_a_blocked_code_leads_to_the_sign_in_that_works(browser, tenant, site):
    with browser.new_context(
        ignore_https_errors=True
    ) as context:  # the tenant's certificate is the test's own
        page = context.new_page()
        page.goto(f"{site.url}/settings")
        press(page, "Sign in")
        assert accessibility_faults(page) == []
        press(page, "Use a code instead")
        expect(page.locator("#sign-in")).to_contain_text("sign in without one")
        press(page, "Try again")
        page.get_by_role("link", name="Continue to Microsoft").click()
        expect(page.locator(".entries").first).to_contain_text("Signed in as ada@contoso.example")
    assert tenant.grants[-1] == "authorization_code"


@pytest.mark.parametrize(
    ("trouble", "said"), [("declined", "declined to consent"), ("slow", "took too long")]
)
def test_a_sign_in_that_fails_says_why_and_keeps_nothing(tenant, site, monkeypatch, trouble, said):
    tenant.declines = trouble == "declined"
    if trouble == "slow":
        monkeypatch.setattr(sign_in, "_BROWSER_SECONDS", -1)
    page = site.client.get(answer_of_tenant(site), follow_redirects=True).text
    assert said in page and "Try again" in page and account(site) is None


def test_an_answer_works_once_and_only_for_whoever_asked(site):
    back = answer_of_tenant(site)
    assert site.client.get(back.replace("state=", "state=x"), follow_redirects=True).status_code == 404
    query = dict(parse_qsl(urlsplit(back).query))
    with pytest.raises(NotFound, match="no such sign-in"):
        profiles.finish_redirect(site.workspace.acting_as(Actor("user:bob", "Bob")), query)
    with pytest.raises(NotFound, match="no such sign-in"):
        profiles.poll_device_code(site.workspace, query["state"])
    assert account(site) is None
    site.client.get(back, follow_redirects=True)
    assert account(site) == "ada@contoso.example"
    assert "already redeemed" in site.client.get(back, follow_redirects=True).text
