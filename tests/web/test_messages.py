"""A maker does things wrong. Each page names fields by their labels, and links to where they are mended."""

import re
import socket

import pytest
from playwright.sync_api import expect

from tests.web.authoring.using import fill, make_set, press
from turnproof.workspace.setup.setups import add_setup

FOR_A_TERMINAL = re.compile(r"turnproof [a-z]|turnproof\.yaml|(?<!\w)--[a-z]|`|\b[a-z]+_[a-z]+\b")
SIGNS_IN = {"kind": "user", "tenant_id": "a-tenant", "client_id": "an-app", "scope": "api://bot/.default"}


@pytest.fixture
def site(project, endpoint, serve):
    """A server that runs sets, with the endpoint as an agent that was entered in the browser."""
    project.write("turnproof.yaml", "")
    served = serve(jobs=True)
    add_setup(served.workspace, "agents", "bot", {"kind": "http", "url": endpoint.url})
    return served


@pytest.fixture
def closed_port():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}"


def evaluate(site, page, check="not_empty", cases=1, **settings):
    turns = [{"ask": "Hello", "checks": [check]}]
    stored = make_set(site, [{"name": f"Case {n}", "turns": turns} for n in range(cases)], **settings)
    page.goto(f"{site.url}/sets/{stored.id}/runs")
    press(page, "Evaluate")
    if run := re.search(r"/runs/(\w+)", page.url):
        site.api.get(f"/runs/{run[1]}/events")
        page.reload()
        assert not FOR_A_TERMINAL.search(page.get_by_role("main").inner_text())
        return run[1]
    return None


def assert_advises(page, words, address):
    message = page.locator(":has(> a.advice)", has_text=words).last
    expect(message.locator("a.advice")).to_have_attribute("href", address)
    assert not FOR_A_TERMINAL.search(message.inner_text())


def test_a_wrong_setting_is_named_by_its_label_and_exports_keep_its_key(site, page, endpoint):
    endpoint.answer = lambda _: {"other": "Hi"}
    run = evaluate(site, page)
    page.goto(f"{site.url}/runs/{run}/cases/1")
    assert_advises(page, "Check “Where the reply is”.", "/agents/bot/settings")
    [grade] = site.api.get(f"/runs/{run}/results/0").json()["grades"]
    assert grade["reason"].endswith("Check `reply`.")
    assert grade["advice"] == [{"text": "Check `reply`.", "command": None, "page": "agent"}]


def test_what_an_agent_said_is_never_reworded(site, page, endpoint):
    said = "Unknown option (--region eu). Check `reply`."
    endpoint.answer = lambda _: {said: 1}
    stored = make_set(site, [{"turns": [{"ask": "Hello", "checks": ["not_empty"]}]}])
    address = site.client.post(f"/sets/{stored.id}/runs").headers["location"]
    site.api.get(f"{address}/events")
    page.goto(f"{site.url}{address}/cases/1")
    expect(page.locator("#grade-1")).to_contain_text(f"(it has: {said}). Check “Where the reply is”.")


def test_an_aborted_run_links_to_the_agent_that_refused(site, page, endpoint):
    endpoint.answer = lambda _: (401, "No", {})
    evaluate(site, page, cases=6)
    assert_advises(page, "The agent refuses our credentials.", "/agents/bot/settings")


def test_testing_a_throttled_agent_points_to_its_rate(site, page, endpoint):
    endpoint.answer = lambda _: (429, "Slow down", {})
    page.goto(f"{site.url}/agents")
    press(page, "Test connection: bot")
    assert_advises(page, "lower its “Rate”.", "/agents/bot/settings")


def test_missing_evidence_names_the_sources_as_the_form_does(site, page):
    run = evaluate(site, page, {"topic": "Leave"})
    page.goto(f"{site.url}/runs/{run}/cases/1")
    assert_advises(
        page, "“Application Insights” under the agent's “Evidence sources”", "/agents/bot/settings"
    )


def test_no_judge_and_then_a_wrong_judge_address(site, page, closed_port):
    run = evaluate(site, page, {"judge": "It is polite."})
    page.goto(f"{site.url}/runs/{run}/cases/1")
    assert_advises(page, "A judge is needed. Set up a judge.", "/settings#judge")
    page.get_by_role("link", name="Open the judge's settings").click()
    page.get_by_role("link", name="Set up a judge").click()
    fill(page, Address=closed_port, Model="a-model")
    press(page, "Test connection")
    assert_advises(page, "Check the judge's “Address”", "/settings#judge")


def test_a_run_that_needs_a_sign_in_links_to_it(site, page, endpoint):
    add_setup(site.workspace, "profiles", "ada", SIGNS_IN)
    assert evaluate(site, page, profile="ada") is None
    assert_advises(page, "nobody is signed in. Sign in first.", "/settings#profiles")


def test_a_form_that_lacks_its_secret_names_the_fields_by_their_labels(served, page):
    page.goto(f"{served.url}/connect?kind=directline")
    fill(page, Name="hr")
    press(page, "Save")
    expect(page.get_by_role("main")).to_contain_text("Give “Token endpoint” or “Secret”.")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "Start from a blank one."),
        (b"Question,Answer,Reference\na,b,c\n", "Choose the column."),
        (b'{"summary": 1, "results": [], "snapshot": 1}', "or regrade the run itself."),
    ],
)
def test_a_bad_file_names_no_command(served, endpoint, content, words):
    name = "cases.json" if content.startswith(b"{") else "cases.csv"
    shown = served.client.post("/agents/bot/sets/new/file", files={"file": (name, content)}).text
    assert words in shown and not re.search(r"turnproof [a-z]|\(--", shown)


def test_an_error_page_names_no_command_but_the_api_does(served):
    page = served.client.get("/runs/last").text
    assert "Run a test set first." in page and "turnproof run" not in page
    assert "(`turnproof run SET`)" in served.api.get("/runs/last").json()["message"]
