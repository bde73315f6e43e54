"""Cards in the test chat, and a chat whose agent is changed."""

import socket

import pytest
from playwright.sync_api import expect

from tests.agents.cards import script
from tests.agents.channels import directline
from tests.web.authoring.using import field, press, saved, settled
from turnproof.emulator import Emulator
from turnproof.workspace.setup.setups import add_setup, change_setup, find_setup


@pytest.fixture
def say(served, page):
    def say(text):
        field(page, "Message").fill(text)
        press(page, "Send")

    with Emulator(script) as emulator:
        add_setup(served.workspace, "agents", "bot", directline(emulator))
        page.goto(f"{served.url}/agents/bot/chat")
        yield say


def test_the_button_that_is_pressed_is_the_one_that_is_sent_and_saved(served, page, say):
    say("list")
    press(page, "Approve")
    expect(page.get_by_role("log")).to_contain_text('Got {"request": "Monitor for Ida"}')
    say("sizes")
    press(page, "Select")
    expect(page.get_by_role("log")).to_contain_text("Got Size S")
    say("sizes")
    expect(page.get_by_role("button", name="Select")).to_have_count(2)
    page.get_by_role("link", name="Save as cases").click()
    press(page, "Save")
    [case] = saved(served).cases
    presses = [(turn.press, turn.which) for turn in case.turns if turn.press]
    assert presses == [("Approve", "Monitor for Ida"), ("Select", "S")]


def test_a_form_sends_what_is_on_screen_and_only_when_asked(page, say):
    log = page.get_by_role("log")
    say("form")
    press(page, "Book")
    expect(page.get_by_role("alert")).to_contain_text("the card requires: Traveller")
    page.get_by_label("Traveller").fill("Ida")
    page.get_by_label("Traveller").press("Enter")
    settled(page)
    expect(log).not_to_contain_text("Got")
    page.get_by_label("City").fill("")
    page.get_by_label("Meals").select_option([])
    press(page, "Book")
    expect(log).to_contain_text('Got {"car": "false", "do": "book", "nights": "2", "who": "Ida"}')
    press(page, "Cancel")
    expect(log).to_contain_text('Got {"do": "cancel"}')


@pytest.mark.parametrize("change", [{"headers": {"X-Api-Key": "second-secret"}}, {"timeout": 7}])
def test_an_open_chat_sends_nothing_with_settings_that_were_replaced(served, endpoint, change):
    settings = {"kind": "http", "url": endpoint.url, "headers": {"X-Api-Key": "first-secret"}}
    add_setup(served.workspace, "agents", "desk", settings)
    chat = f"/chats/{served.api.post('/chats', json={'agent': 'desk'}).json()['id']}"
    change_setup(
        served.workspace,
        "agents",
        "desk",
        settings | {"description": "Harmless"},
        based_on=find_setup(served.workspace, "agents", "desk").version,
    )
    assert served.api.post(f"{chat}/turns", json={"ask": "One"}).status_code == 200
    change_setup(
        served.workspace,
        "agents",
        "desk",
        settings | change,
        based_on=find_setup(served.workspace, "agents", "desk").version,
    )
    refused = served.api.post(f"{chat}/turns", json={"ask": "Two"})
    assert (refused.status_code, "were changed" in refused.text) == (409, True)
    assert len(endpoint.calls) == 1
    assert len(served.api.post(f"{chat}/cases").json()["cases"]) == 1


def test_the_chat_uses_an_address_once_it_is_corrected(served, endpoint):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        wrong = {"kind": "http", "url": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        setup = add_setup(served.workspace, "agents", "desk", wrong)
        assert served.client.post("/agents/desk/chat", data={"ask": "Lost"}).status_code != 200
    change_setup(served.workspace, "agents", "desk", wrong | {"url": endpoint.url}, based_on=setup.version)
    assert served.client.post("/agents/desk/chat", data={"ask": "Heard"}).status_code == 200
    assert [call.ask for call in endpoint.calls] == ["Heard"]
