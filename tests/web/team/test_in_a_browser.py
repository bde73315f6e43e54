"""A team's pages, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.team.people import COOKIE, PASSWORD
from tests.team.provider import CLIENT, provider_for
from tests.team.world import REPLY, furnished
from tests.web.browsing import accessibility_faults, in_thread, scrolls_sideways
from turnproof.api.dependencies import Team
from turnproof.identity.oidc import OidcSettings, Provider

PAGES = [
    ("nobody", "/sign-in"),
    ("nobody", "/sign-in/welcome?invitation={invitation}"),
    ("starter", "/accounts/me"),
    ("starter", "/runs/{run_id}"),
    ("owner", "/agents/hr/sharing"),
    *(("admin", f"/admin/{part}") for part in ("people", "applications", "hosts", "audit")),
]


@pytest.fixture(scope="module")
def made(tmp_path_factory, node):
    holder = furnished(tmp_path_factory.mktemp("team"))
    world = in_thread(holder.__enter__)
    with provider_for(node, world.served.url) as issuer:
        world.served.app.state.team = Team(world.served.url, Provider(OidcSettings(issuer, **CLIENT)))
        yield world
    holder.__exit__(None, None, None)


@pytest.fixture
def visit(made, page):
    def go(who, path):
        page.context.clear_cookies()
        if cookie := made.sessions[who].get("Cookie"):
            page.context.add_cookies(
                [{"name": COOKIE, "value": cookie.partition("=")[2], "url": made.served.url}]
            )
        page.goto(made.served.url + path.format_map(made.names))

    yield go
    made.put_back()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 390)])
def test_the_pages_are_accessible_and_fit_the_screen(page, visit, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 900})
    for who, path in PAGES:
        visit(who, path)
        assert (path, accessibility_faults(page), scrolls_sideways(page)) == (path, [], False)


def test_someone_signs_in_at_the_provider_and_gets_what_is_shared_with_their_group(page, visit):
    visit("owner", "/agents/hr")
    page.get_by_role("link", name="Share").click()
    press(page, "Add a group")
    page.get_by_role("combobox", name="Group").fill("qa")
    assert accessibility_faults(page) == []
    press(page, "Share")
    expect(page.get_by_role("status")).to_contain_text("qa has the role Viewer")
    visit("nobody", "/runs/{run_id}")
    page.get_by_role("link", name="Sign in with your work account").click()
    page.get_by_role("textbox").fill("ada,ada@example.com,qa")
    press(page, "Go on")
    expect(page.get_by_text("Only whoever started it sees")).to_be_visible()
    page.get_by_label("Account menu of ADA").click()
    press(page, "Sign out")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_an_invited_person_chooses_a_password_and_makes_a_token(made, page, visit):
    visit("admin", "/admin/people")
    press(page, "Invite a person")
    page.get_by_label("User name").fill("cy")
    press(page, "Make an invitation")
    visit("nobody", page.locator(".secret").inner_text().removeprefix(made.served.url))
    for label in ("New password", "New password again"):
        page.get_by_label(label, exact=True).fill(PASSWORD)
    press(page, "Set the password and sign in")
    page.get_by_label("Account menu of cy").click()
    page.get_by_role("link", name="cy", exact=True).click()
    press(page, "New token")
    page.get_by_label("What it is for").fill("Nightly")
    press(page, "Make token")
    token = {"Authorization": f"Bearer {page.locator('.secret').inner_text()}"}
    assert made.served.api.get("/accounts/me", headers=token).json()["login"] == "cy"
    press(page, "Revoke")
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("No API tokens")).to_be_visible()
    assert made.served.api.get("/accounts/me", headers=token).status_code == 401


def test_the_starter_shares_a_run_from_its_page(page, visit):
    visit("starter", "/runs/{run_id}")
    press(page, "Share")
    page.get_by_role("dialog").get_by_role("button", name="Share").click()
    expect(page.get_by_role("button", name="Make private")).to_be_visible()
    visit("viewer", "/runs/{run_id}")
    expect(page.get_by_text(REPLY).first).to_be_visible()
