"""What a browser shows when a page is reloaded, or when rights change under it."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.team.people import COOKIE, PASSWORD
from tests.team.world import furnished
from tests.web.browsing import accessibility_faults, in_thread
from turnproof.model.base import now
from turnproof.store.server_tables import credentials
from turnproof.workspace.access import Role
from turnproof.workspace.authoring.editing import create_set
from turnproof.workspace.team.accounts import find_account
from turnproof.workspace.team.hosts import allowed_hosts
from turnproof.workspace.team.sharing import share_agent


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    holder = furnished(tmp_path_factory.mktemp("team"))
    yield in_thread(holder.__enter__)
    holder.__exit__(None, None, None)


@pytest.fixture
def visit(world, page):
    def go(who, path):
        secret = world.sessions[who]["Cookie"].partition("=")[2]
        page.context.add_cookies([{"name": COOKIE, "value": secret, "url": world.served.url}])
        page.goto(world.served.url + path.format_map(world.names))

    yield go
    world.put_back()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def expire(world, purpose):
    theirs = credentials.update().where(credentials.c.purpose == purpose)
    with world.served.workspace.store.database.writing() as connection:
        connection.execute(theirs.values(expires_at=now() - timedelta(seconds=1)))


def test_reloading_makes_no_second_token(page, visit):
    visit("maker", "/accounts/me")
    press(page, "New token")
    page.get_by_label("What it is for").fill("Nightly")
    press(page, "Make token")
    expect(page.locator(".secret")).to_contain_text("tp_")
    page.reload()
    expect(page.get_by_role("rowheader", name="Nightly")).to_have_count(1)
    expect(page.locator(".secret")).to_have_count(0)


def test_reloading_leaves_an_invitation_good_and_people_shows_how_it_stands(world, page, visit):
    visit("admin", "/accounts/{new}")
    press(page, "New invitation")
    link = page.locator(".secret").inner_text()
    page.reload()
    expect(page.locator(".secret")).to_have_count(0)
    assert "Welcome, New" in world.served.client.get(link).text
    visit("admin", "/admin/people")
    expect(page.get_by_role("row").filter(has_text="Invited")).to_contain_text("New")
    expire(world, "invitation")
    page.reload()
    expect(page.get_by_role("row", name="New")).to_contain_text("Needs an invitation")


def test_reloading_adds_no_second_webhook(world, page, visit):
    visit("owner", "/agents/hr/schedules")
    press(page, "New webhook")
    page.get_by_role("dialog").get_by_label("Address").fill(world.endpoint.url)
    page.keyboard.press("Enter")
    assert page.get_by_label("Signing secret").input_value().startswith("whsec_")
    page.reload()
    listed = world.served.api.get("/agents/hr/webhooks", headers=world.tokens["owner"]).json()["items"]
    assert len(listed) == 2


def test_a_new_secret_is_shown_to_nobody_else_who_uses_the_browser(world):
    client, address = world.served.client, f"/accounts/{world.names['account_id']}"
    made = client.post(f"{address}/tokens", data={"name": "CI", "days": 1}, headers=world.sessions["starter"])
    cookie = made.headers["set-cookie"].partition(";")[0]
    pages = [
        client.get(address, headers={"Cookie": f"{world.sessions[who]['Cookie']}; {cookie}"}).text
        for who in ("admin", "starter")
    ]
    assert ["Copy the token now" in each for each in pages] == [False, True]
    world.put_back()


def test_an_empty_list_of_hosts_is_not_taken_for_every_host(world, page, visit):
    visit("admin", "/admin/hosts")
    page.get_by_label("Hosts that may be called").fill(" ,\n")
    press(page, "Save")
    expect(page.get_by_text("Nothing was saved. List at least one host")).to_be_visible()
    assert allowed_hosts(world.served.workspace) == ["127.0.0.1"]
    page.get_by_label("Hosts that may be called").fill("*")
    press(page, "Save")
    expect(page.get_by_role("main")).to_contain_text("Every public host may be called")


def test_an_expired_sign_in_keeps_what_was_typed(world, page, visit):
    visit("maker", "/sets/{set_id}?case={case_id}")
    question = page.locator("#edited textarea").first
    question.fill("Typed at length")
    expire(world, "session")
    page.locator("#save").click()
    expect(page.get_by_role("alert")).to_contain_text("You are no longer signed in.")
    with page.context.expect_page() as opened:
        page.get_by_role("alert").get_by_role("link", name="Sign in").click()
    sign_in(opened.value, "maker")
    page.locator("#save").click()
    expect(page.get_by_role("status")).to_contain_text("Saved as version 2")
    expect(question).to_have_value("Typed at length")


def sign_in(page, login):
    page.get_by_label("User name").fill(login)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    expect(page.get_by_label("Account menu of")).to_be_visible()


def export(page, label):
    page.locator("summary", has_text="Export").click()
    page.get_by_role("link", name=label, exact=True).click()


@pytest.mark.parametrize("does", ["export", "post"])
def test_after_an_expired_sign_in_one_is_told_and_comes_back_to_the_page(world, page, visit, does):
    visit("maker", "/sets/{set_id}" if does == "export" else "/accounts/me")
    address = page.url
    expire(world, "session")
    export(page, "CSV") if does == "export" else press(page, "Sign out everywhere")
    expect(page.get_by_role("status")).to_contain_text("that was not done")
    sign_in(page, "maker")
    assert page.url == address


@pytest.mark.parametrize("path", ["/sets/{set_id}?case={case_id}", "/sets/{set_id}/settings"])
def test_a_demoted_maker_is_told_why_in_a_sentence(world, page, visit, path):
    root = world.served.workspace
    visit("maker", path)
    share_agent(root, "hr", find_account(root, "maker").id, Role.VIEWER)
    page.locator("#save").click()
    expect(page.get_by_role("alert")).to_have_text(
        "You may not change this agent's test sets. Ask one of its owners."
    )


def test_a_refused_export_is_a_page_with_the_account_menu_and_another_is_a_file(world, page, visit):
    stored = create_set(world.served.workspace, "hr", {"name": "Long"}, [{"ask": "Why? " * 400}])
    visit("viewer", f"/sets/{stored.id}")
    with page.expect_download() as saved:
        export(page, "CSV")
    assert saved.value.suggested_filename == "Long.csv"
    export(page, "CSV for Copilot Studio")
    expect(page.get_by_role("heading", name="That could not be done")).to_be_visible()
    expect(page.get_by_role("main")).to_contain_text("1,000 characters")
    expect(page.get_by_label("Account menu of Viewer")).to_be_visible()


@pytest.mark.parametrize("path", ["/nowhere", "/admin/people", "/runs/none", "/runs?page=x"])
def test_error_pages_have_the_account_menu(world, path):
    answer = world.served.client.get(path, headers=world.sessions["viewer"])
    assert answer.is_client_error and "Account menu of Viewer" in answer.text


def test_an_owner_renames_an_agent_chats_with_it_and_deletes_it(page, visit):
    name = "HR & IT/Pay (test)"
    visit("owner", "/agents/hr/settings")
    press(page, "Rename")
    page.get_by_label("New name").fill("other")
    press(page, "Rename")
    expect(page.get_by_role("dialog")).to_contain_text("is in use")
    assert accessibility_faults(page) == []
    page.get_by_label("New name").fill(name)
    press(page, "Rename")
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    page.get_by_role("link", name="Test chat").click()
    page.get_by_role("textbox").first.fill("Hi")
    page.keyboard.press("Enter")
    expect(page.locator(".bubble.agent")).to_contain_text("Hello")
    page.reload()
    expect(page.locator(".bubble.agent")).to_have_count(1)
    page.get_by_role("link", name=name).click()
    page.get_by_role("main").get_by_role("link", name="Settings").click()
    page.get_by_role("button", name="Delete").first.click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    page.get_by_role("link", name="Home").click()
    page.get_by_role("heading").get_by_role("link", name=f"{name} (deleted").click()
    expect(page.get_by_role("link", name="Set", exact=True).first).to_be_visible()
