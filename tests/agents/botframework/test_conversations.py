"""What holds on both Copilot Studio channels."""

import pytest

from tests.agents.channels import CHANNELS, ask, one, run, run_in
from turnproof.emulator import Emulator, Source

pytestmark = pytest.mark.parametrize("channel", CHANNELS)


@pytest.mark.parametrize("runtime", ["standard", "new"])
async def test_a_streamed_reply_comes_with_its_evidence(channel, runtime):
    async def script(turn):
        turn.tool("GetBalance", {"year": 2027})
        await turn.stream("You have 11 days.")
        turn.say("See the policy [1].", cite=[Source("Leave policy", "https://example.com/leave")])

    async with Emulator(script, runtime=runtime) as emulator:
        checks = [{"equals": "You have 11 days.\n\nSee the policy."}, {"tools": ["GetBalance"]}, "citations"]
        result = await one(channel(emulator), ask("Balance?", *checks))
    assert [grade.status for grade in result.grades] == ["passed"] * 3


async def test_variables_come_before_the_greeting_which_stands_apart_from_the_answer(channel):
    async def greeting(turn):
        turn.say(f"Bonjour ({turn.variables['Language']})")

    async with Emulator(greeting=greeting) as emulator:
        case = ask("Hi", {"equals": "Hi"}, greet=True, variables={"Language": "fr"})
        result = await one(channel(emulator), case)
    assert result.status == "passed"
    assert [message.text for message in result.conversation.replies[0].greeting] == ["Bonjour (fr)"]


async def test_a_first_turn_can_press_a_button_of_the_greeting(channel):
    async def greeting(turn):
        turn.say("What for?", suggest=["Leave"])

    async with Emulator(greeting=greeting) as emulator:
        cases = [
            {"greet": True, "turns": [{"press": title, "checks": ["not_empty"]}]}
            for title in ("Leave", "Pay")
        ]
        offered, missing = await run(channel(emulator), *cases)
    assert (offered.status, missing.status, emulator.messages) == ("passed", "failed", ["Leave"])


async def test_a_turn_that_is_turned_away_is_sent_again_without_a_second_greeting(channel):
    async with Emulator(retry_after=None) as emulator:
        emulator.faults.next("too_many_requests", after=2)
        result = await one(channel(emulator), ask("Hi", {"equals": "Hi"}, greet=True, variables={"a": 1}))
    assert (result.status, emulator.faults.struck["too_many_requests"]) == ("passed", 1)
    assert [each.activity.get("name") for each in emulator.received] == [
        "pvaSetContext",
        "startConversation",
        None,
    ]


async def order_form(turn):
    inputs = [{"type": "Input.Text", "id": "model"}, {"type": "Input.Text", "id": "colour", "value": "grey"}]
    order = {"type": "Action.Submit", "title": "Order", "data": {"action": "order"}}
    turn.say("Choose.", card={"body": inputs, "actions": [order]}, suggest=["Help"])


async def test_a_card_is_submitted_with_its_inputs(channel):
    async with Emulator(order_form, turn_complete=True) as emulator:
        order = {"press": "Order", "submit": {"model": "16"}, "checks": ["not_empty"]}
        await one(channel(emulator), {"turns": [ask("I need a laptop"), order]})
    sent = emulator.received[-1].activity
    assert (sent["value"], sent.get("text")) == ({"action": "order", "model": "16", "colour": "grey"}, None)


async def test_inputs_that_a_button_cannot_carry_are_not_dropped_in_silence(channel):
    async with Emulator(order_form, turn_complete=True) as emulator:
        order = {"press": "Help", "submit": {"model": "16"}, "checks": ["not_empty"]}
        result = await one(channel(emulator), {"turns": [ask("I need a laptop"), order]})
    assert (result.status, emulator.messages) == ("error", ["I need a laptop"])
    assert "cannot carry values" in result.deciding_grade.reason


async def two_connectors(turn):
    if turn.require_consent("OneDrive") and turn.require_consent("Outlook"):
        turn.say("You have 3 files.")


@pytest.mark.parametrize("runtime", ["standard", "new"])
async def test_consents_in_a_row_are_given_once_each_even_when_one_is_turned_away(channel, runtime):
    async with Emulator(two_connectors, runtime=runtime, retry_after=None) as emulator:
        emulator.faults.next("too_many_requests", after=1)
        result = await one(
            channel(emulator, allow_consent=True), ask("Files?", {"equals": "You have 3 files."})
        )
    assert result.status == "passed"
    assert emulator.messages == ["Files?", "", ""]
    assert ["OneDrive" in consent for consent in result.conversation.replies[0].consents] == [True, False]


async def test_a_consent_card_that_the_script_ignores_is_no_answer(channel):
    async with Emulator(two_connectors) as emulator:
        result = await one(channel(emulator), {"turns": [ask("Files?", {"not_contains": "x"}), ask("Well?")]})
    assert result.grades[0].status == "error"


async def test_an_authors_own_allow_button_is_never_pressed(channel):
    async def script(turn):
        button = {"type": "Action.Submit", "title": "Allow", "data": {"action": "Allow"}}
        turn.say("Delete everything?", card={"actions": [button]})

    async with Emulator(script) as emulator:
        await one(channel(emulator, allow_consent=True), ask("Tidy up", "not_empty"))
    assert emulator.messages == ["Tidy up"]


async def test_a_connection_manager_card_is_an_error_with_its_link(channel):
    async def script(turn):
        turn.connection_manager()

    async with Emulator(script) as emulator:
        result = await one(channel(emulator, allow_consent=True), ask("Files?", {"not_contains": "x"}))
    assert result.status == "error"
    assert "https://copilotstudio.example.com/user-connections" in result.deciding_grade.reason


async def test_an_oversized_reply_is_an_error_that_spares_other_cases(channel):
    async with Emulator(turn_complete=True) as emulator:
        emulator.faults.next("oversized")
        results = await run(
            channel(emulator, concurrency=1), *(ask(word, {"not_contains": "y"}) for word in "ab")
        )
    assert [result.status for result in results] == ["error", "passed"]
    assert "larger than the limit" in results[0].deciding_grade.reason


async def test_a_throttled_later_turn_replays_nothing_unless_that_is_safe(channel):
    case = {"turns": [ask("Pay", "not_empty"), ask("Thanks", "not_empty")]}
    for safe, status, messages in (
        (False, "error", ["Pay", "Thanks"]),
        (True, "passed", ["Pay", "Thanks"] * 2),
    ):
        async with Emulator(turn_complete=True) as emulator:
            emulator.faults.next("throttle", after=1)
            result = await one(channel(emulator, safe_to_repeat=safe), case)
        assert (result.status, emulator.messages) == (status, messages)


async def test_spent_capacity_stops_the_run(channel, tmp_path):
    async with Emulator(capacity=2, turn_complete=True) as emulator:
        cases = [ask(str(number), "not_empty") for number in range(50)]
        held, results = await run_in(tmp_path, channel(emulator, concurrency=1), *cases)
    assert held.status == "aborted"
    assert "capacity is spent" in held.message
    assert [result.status for result in results[:3]] == ["passed", "passed", "error"]
    assert len(emulator.messages) < 10


async def test_a_case_that_is_always_throttled_while_others_are_answered_is_given_up(channel):
    async def script(turn):
        if turn.text == "heavy":
            turn.error("OpenAIRateLimitReached")
        else:
            turn.say("Done.")

    async with Emulator(script) as emulator:
        talk = {"turns": [ask("light", "not_empty"), ask("heavy", "not_empty")]}
        [result] = await run(channel(emulator, safe_to_repeat=True), talk)
    assert result.status == "error"
    assert emulator.messages.count("heavy") == 9
