"""The test chat, in a browser."""

import socket
import threading

from playwright.sync_api import expect

from tests.web.authoring.using import asks, field, make_set, press, saved
from turnproof.emulator import Emulator
from turnproof.workspace.setup.setups import add_setup

FORM = {
    "type": "AdaptiveCard",
    "body": [{"type": "Input.Text", "id": "city", "label": "City"}],
    "actions": [{"type": "Action.Submit", "title": "Book", "data": {"do": "book"}}],
}


def say(page, text):
    field(page, "Message").fill(text)
    press(page, "Send")


def test_a_chat_with_a_button_becomes_a_conversation_with_the_chosen_checks(site, page):
    page.goto(f"{site.url}/agents/bot/chat")
    page.keyboard.type("I forgot my password\n")
    press(page, "Send me a link")
    expect(page.get_by_role("log")).to_contain_text("Tool: SendResetLink")
    expect(page.get_by_role("button", name="Call me")).to_have_count(0)
    page.reload()
    page.get_by_role("link", name="Save as cases").click()
    for box in page.get_by_label("Meaning").all():
        box.uncheck()
    press(page, "Save")
    [case] = saved(site).cases
    assert [turn.said for turn in case.turns] == ["I forgot my password", "[press] Send me a link"]
    assert {"tools": ["SendResetLink"]} in case.turns[1].checks
    assert "meaning" not in case.turns[1].checks


def test_replies_to_keep_are_drawn_as_in_the_chat(site, page):
    page.goto(f"{site.url}/agents/bot/chat")
    say(page, "How many days of leave do I get?")
    page.get_by_role("link", name="Save as cases").click()
    expect(page.locator("#new-set strong")).to_have_text("25 days")


def test_chosen_questions_join_a_set_that_exists(site, page):
    stored = make_set(site, ["First"])
    page.goto(f"{site.url}/agents/bot/chat")
    for text in ("Hello", "How long is parental leave?"):
        say(page, text)
    page.goto(f"{site.url}/agents/bot/sets/new?way=chat")
    field(page, "Make").select_option("questions")
    page.get_by_label("Keep question 1").uncheck()
    field(page, "Save as").select_option(stored.id)
    press(page, "Save")
    assert asks(site) == ["First", "How long is parental leave?"]


def test_a_chat_is_evaluated_at_once(site, page):
    launched = []
    site.workspace.launcher = launched.append
    page.goto(f"{site.url}/agents/bot/chat")
    press(page, "Hello")
    page.get_by_role("button", name="Evaluate").click()
    page.wait_for_url("**/runs/*")
    assert [run.set_name for run in launched] == ["Chat: Hello"]


def test_a_cards_inputs_are_sent_and_a_late_message_arrives_as_text(served, page):
    looked = threading.Event()

    async def script(turn):
        if turn.activity.get("value"):
            turn.say(f"Booked {turn.activity['value']}")
        else:
            turn.say(
                "Where to?",
                attachments=[{"contentType": "application/vnd.microsoft.card.adaptive", "content": FORM}],
            )
            while not looked.is_set():
                await turn.pause(0.02)
            turn.say("Late <img src=x onerror=alert(1)> [here](javascript:alert(1))")
        turn.complete()

    with Emulator(script) as emulator:
        settings = {"kind": "directline", "token_endpoint": emulator.token_endpoint, "url": emulator.url}
        add_setup(served.workspace, "agents", "bot", settings | {"pause": 0.1, "patience": 60})
        page.goto(f"{served.url}/agents/bot/chat")
        say(page, "A trip")
        expect(page.get_by_label("City")).to_be_visible()
        page.get_by_label("City").fill("Oslo")
        looked.set()
        expect(page.get_by_role("log")).to_contain_text("Late <img")
        expect(page.locator("#turns :is(img, a[href])")).to_have_count(0)
        press(page, "Book")
        expect(page.get_by_role("log")).to_contain_text("Booked {'do': 'book', 'city': 'Oslo'}")
        press(page, "New chat")
        expect(page.get_by_role("log")).to_contain_text("Say something")


def test_a_message_that_was_not_delivered_stays_in_the_box(served, page):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        add_setup(served.workspace, "agents", "bot", {"kind": "http", "url": address})
        page.goto(f"{served.url}/agents/bot/chat")
        say(page, "Anyone there?")
    expect(page.get_by_role("alert")).to_contain_text("127.0.0.1")
    expect(field(page, "Message")).to_have_value("Anyone there?")
