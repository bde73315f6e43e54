"""What users of the Copilot Studio Kit report about consent, cards with live data, and buttons."""

import pytest

from tests.agents.channels import CHANNELS, ask, one, run
from turnproof.emulator import Emulator
from turnproof.emulator.help_desk import help_desk

pytestmark = pytest.mark.parametrize("channel", CHANNELS)


async def files(turn):
    if turn.require_consent("OneDrive"):
        turn.say("You have 3 files.")


async def test_report_08_a_consent_card_is_named_and_is_never_allowed_by_default(channel):
    async with Emulator(files) as emulator:
        results = await run(
            channel(emulator), ask("Files?", {"contains": "3"}), ask("Files?", {"not_contains": "3"})
        )
    assert [result.status for result in results] == ["error", "error"]
    assert "`allow_consent`" in results[0].deciding_grade.reason
    assert emulator.messages == ["Files?", "Files?"]


async def test_report_08_consent_is_allowed_by_a_setting_and_recorded_and_the_answer_is_judged(channel):
    async with Emulator(files) as emulator:
        result = await one(
            channel(emulator, allow_consent=True), ask("Files?", {"equals": "You have 3 files."})
        )
    assert result.status == "passed"
    [reply] = result.conversation.replies
    assert len(reply.messages) == 1
    assert "OneDrive" in reply.consents[0]


async def test_report_08_consent_is_scripted_as_two_turns(channel):
    async with Emulator(files) as emulator:
        cases = [
            {"turns": [ask("Files?"), {"press": title, "checks": [{"contains": "3 files"}]}]}
            for title in ("Allow", "Cancel")
        ]
        allowed, refused = await run(channel(emulator), *cases)
    assert (allowed.status, refused.status) == ("passed", "error")
    assert "ConsentNotProvidedByUser" in refused.deciding_grade.reason


def order_card(state, placed):
    return {"body": [{"type": "TextBlock", "text": state}, {"type": "Badge", "text": placed}]}


async def test_report_09_a_bare_card_matches_in_part_and_a_difference_has_its_path(channel):
    async def script(turn):
        if turn.text == "Order?" or turn.require_consent("Orders"):
            turn.say(card=order_card("Shipped", f"Placed in {turn.conversation.id}"))

    def expecting(question, state):
        return ask(
            question, {"attachments": {"subset": order_card(state, "${date}"), "ignore": ["body[1].text"]}}
        )

    async with Emulator(script) as emulator:
        cases = [
            expecting("Order?", "Shipped"),
            expecting("Order?", "Lost"),
            expecting("Unconnected?", "Shipped"),
        ]
        same, different, unconnected = await run(channel(emulator), *cases)
    assert (same.status, different.status, unconnected.status) == ("passed", "failed", "error")
    assert "body[0].text" in different.deciding_grade.reason
    assert "consent" in unconnected.deciding_grade.reason


async def test_report_10_a_button_is_pressed_by_its_title_and_a_missing_one_lists_those_offered(channel):
    def pressing(title):
        offer = ask("I forgot my password", {"suggested_actions": ["Send me a link", "Call me"]})
        return {"turns": [offer, {"press": title, "checks": [{"tools": ["SendResetLink"]}]}]}

    async with Emulator(help_desk(1), turn_complete=True) as emulator:
        pressed, missing = await run(channel(emulator), pressing("send me a link"), pressing("Text me"))
    assert (pressed.status, missing.status) == ("passed", "failed")
    assert '"Send me a link", "Call me"' in missing.deciding_grade.reason


async def test_report_10_a_hand_off_event_can_be_asserted(channel):
    async def script(turn):
        turn.topic("Escalate")
        turn.say("Connecting you to a person.")
        turn.send_event("handoff.initiate", {"queue": "HR"})

    async with Emulator(script, turn_complete=True) as emulator:
        checks = [
            {"events": "handoff.initiate"},
            {"events": {"none": "handoff.initiate"}},
            {"events": "other"},
        ]
        result = await one(channel(emulator), ask("A person, please", *checks))
    assert [grade.status for grade in result.grades] == ["passed", "failed", "failed"]
    heard = [each["received"] for each in result.conversation.replies[0].raw if "received" in each]
    assert [each["value"] for each in heard if each.get("name") == "handoff.initiate"] == [{"queue": "HR"}]
