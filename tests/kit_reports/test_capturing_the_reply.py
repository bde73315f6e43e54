"""What users of the Copilot Studio Kit report about replies that are missed, cut or mistimed."""

import pytest

from tests.agents.channels import CHANNELS, ask, directline, one, run
from turnproof.emulator import Emulator

both_channels = pytest.mark.parametrize("channel", CHANNELS)


@both_channels
async def test_report_01_all_parts_of_a_reply_are_judged_or_the_one_that_is_picked(channel):
    async def script(turn):
        for part in ("Here is what I found.", "You get 25 days.", "Anything else?"):
            turn.say(part)
            await turn.pause(0.05)

    async with Emulator(script, turn_complete=True) as emulator:
        picks = [{"equals": {"text": "You get 25 days.", "message": place}} for place in (1, 0)]
        result = await one(
            channel(emulator), ask("Leave?", {"contains": "25 days"}, {"not_contains": "else"}, *picks)
        )
    assert [grade.status for grade in result.grades] == ["passed", "failed", "passed", "failed"]


@both_channels
async def test_report_02_a_slow_answer_after_please_wait_is_awaited_and_a_result_is_always_written(channel):
    async def script(turn):
        turn.say("Please wait.")
        await turn.pause(1.2 if turn.text == "slow" else 60)
        turn.say("Order 7 has shipped.")

    async with Emulator(script, turn_complete=True) as emulator:
        second = {"equals": {"text": "Order 7 has shipped.", "message": 1}}
        waits = {"patience": 1.5} if channel is directline else {}
        slow, stuck = await run(
            channel(emulator, timeout=2.5, **waits), ask("slow", second), ask("stuck", second)
        )
    assert (slow.status, stuck.status) == ("passed", "error")
    assert ("`wait`" if channel is directline else "timed out") in stuck.deciding_grade.reason


@both_channels
async def test_report_03_no_response_has_its_cause_and_its_traffic_and_passing_faults_are_retried(channel):
    async def script(turn):
        await turn.pause(60 if turn.text == "silent" else 0)
        turn.say("Hello.")

    async with Emulator(script, turn_complete=True, retry_after=None) as emulator:
        agent = channel(emulator, timeout=1)
        silent = await one(agent, ask("silent", "not_empty"))
        emulator.faults.next("disconnect")
        broken = await one(agent, ask("broken", "not_empty"))
        emulator.faults.next("too_many_requests")
        emulator.faults.next("throttle")
        retried = await one(agent, ask("retried", "not_empty"))
    assert [result.status for result in (silent, broken, retried)] == ["error", "error", "passed"]
    assert [result.conversation.replies[0].fault.cause for result in (silent, broken)] == [
        "timeout",
        "channel",
    ]
    assert "silent" in str(silent.conversation.replies[0].raw)
    assert "Hello." in str(retried.conversation.replies[0].raw)


@both_channels
@pytest.mark.parametrize("greet", [False, True], ids=["at the question", "at the greeting"])
async def test_report_04_a_request_to_sign_in_is_named_with_what_to_change(channel, greet):
    async def script(turn):
        turn.say("To help you, I need to know who you are.")
        turn.require_sign_in()

    async with Emulator(script, greeting=script) as emulator:
        result = await one(channel(emulator), ask("Payslip?", {"not_contains": "salary"}, greet=greet))
    assert result.status == "error"
    for words in ("sign in", "turnproof login", "https://login.example.com/sign-in"):
        assert words in result.deciding_grade.reason


@both_channels
async def test_report_05_an_answer_about_signing_in_is_an_answer(channel):
    answer = "Please sign in to continue: I need you to sign in at the portal, then log in to access the VPN."
    async with Emulator(turn_complete=True) as emulator:
        result = await one(channel(emulator), ask(answer, {"equals": answer}))
    assert result.status == "passed"


@both_channels
async def test_report_06_quotes_line_breaks_emoji_and_long_questions_arrive_unchanged(channel):
    questions = [
        'Say "hi" in C:\\new\\table',
        "two\nlines\u2028and 🎉 {{ask}} ${HOME}",
        "long " * 19_999 + "end",
    ]
    async with Emulator(turn_complete=True) as emulator:
        results = await run(
            channel(emulator), *(ask(question, {"equals": question}) for question in questions)
        )
    assert sorted(emulator.messages) == sorted(questions)
    assert [result.status for result in results] == ["passed"] * 3


@both_channels
async def test_report_07_the_greeting_is_finished_first_and_each_turn_has_its_own_latency(channel):
    async def greeting(turn):
        await turn.pause(0.4)
        turn.say("Welcome.")

    async def script(turn):
        await turn.pause(float(turn.text))
        turn.say("Done.")

    async with Emulator(script, greeting=greeting, turn_complete=True) as emulator:
        turns = [ask(seconds, {"equals": "Done."}) for seconds in ("0.6", "0")]
        waits = {"patience": 5} if channel is directline else {}
        result = await one(channel(emulator, **waits), {"greet": True, "turns": turns})
    assert result.status == "passed"
    said = [each.activity.get("text") for each in emulator.conversations[result.conversation.id].log]
    assert said.index("Welcome.") < said.index("0.6")
    first, second = result.latencies
    assert 0 <= second < 600 <= first
