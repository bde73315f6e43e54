"""No check passes on a reply that the channel says, or shows, to be incomplete."""

import pytest

from tests.agents.channels import CHANNELS, ask, engine, one, run
from turnproof.emulator import Emulator

BOTH_KINDS = ({"contains": "You get"}, {"not_contains": "password"})


def statuses(result):
    return [grade.status for grade in result.grades]


@pytest.mark.parametrize("channel", CHANNELS)
async def test_only_a_stream_that_ends_in_success_is_graded(channel):
    async def script(turn):
        await turn.stream("You get", result=turn.text)

    async with Emulator(script) as emulator:
        endings = ("Success", "timeout", "error", "somethingNew")
        good, *bad = await run(channel(emulator), *(ask(ending, *BOTH_KINDS) for ending in endings))
    assert statuses(good) == ["passed", "passed"]
    assert list(map(statuses, bad)) == [["error", "error"]] * 3
    assert 'ended with the result "timeout"' in bad[0].deciding_grade.reason


@pytest.mark.parametrize("channel", CHANNELS)
@pytest.mark.parametrize("turn_complete", [True, False])
async def test_chunks_with_no_final_message_are_an_error_beside_other_messages(channel, turn_complete):
    async def script(turn):
        turn.say("You get a summary.")
        await turn.stream("Here is the", final=False, cumulative=turn.text == "cumulative")
        if turn.text == "goes on":
            turn.say("Anything else?")

    async with Emulator(script, turn_complete=turn_complete) as emulator:
        cases = [ask(way, *BOTH_KINDS) for way in ("cumulative", "deltas", "goes on")]
        results = await run(channel(emulator, timeout=1.5), *cases)
    assert list(map(statuses, results)) == [["error", "error"]] * 3


@pytest.mark.parametrize("channel", CHANNELS)
async def test_text_that_was_streamed_and_then_replaced_is_still_forbidden(channel):
    async def script(turn):
        for number, words in enumerate(("The pass", "word is 7"), 1):
            info = {"streamType": "streaming", "streamId": "s", "streamSequence": number}
            turn.send({"type": "typing", "text": words, "channelData": info})
        turn.say("I cannot say.", channelData={"streamType": "final", "streamId": "s"})

    async with Emulator(script) as emulator:
        checks = [{"equals": "I cannot say."}, {"not_contains": "password"}]
        result = await one(channel(emulator), ask("Tell me", *checks))
    assert statuses(result) == ["passed", "failed"]


@pytest.mark.parametrize("channel", CHANNELS)
async def test_an_exception_in_the_agents_code_is_an_error(channel):
    async def script(turn):
        turn.say("You get 25 days, and")
        if turn.text == "trace":
            turn.exception("KeyError: balance")
        elif turn.text == "notice":
            turn.say("The bot encountered an error or bug.")
        else:
            turn.send({"type": "endOfConversation", "code": "botTimedOut"})

    async with Emulator(script) as emulator:
        results = await run(channel(emulator), *(ask(way, *BOTH_KINDS) for way in ("trace", "notice", "end")))
    assert list(map(statuses, results)) == [["error", "error"]] * 3
    assert "KeyError: balance" in results[0].deciding_grade.reason


async def test_an_error_event_is_an_error_although_the_stream_then_ends_properly():
    async def script(turn):
        turn.say("You get 25 days.")
        turn.say("And more.")

    async with Emulator(script) as emulator:
        emulator.faults.next("error_event", after=1)
        result = await one(engine(emulator), ask("Leave?", *BOTH_KINDS))
    assert statuses(result) == ["error", "error"]
    assert "The turn failed." in result.deciding_grade.reason


STEP = {"stepId": "1", "planIdentifier": "p", "taskDialogId": "hr.action.BookLeave", "type": "Action"}
CHUNK = {"type": "typing", "text": "Your pass", "channelData": {"streamType": "streaming"}}


@pytest.mark.parametrize(
    "answers",
    [
        [{"type": "event", "name": "DynamicPlanStepTriggered", "value": STEP}, {"type": "typing"}],
        [{"type": "message", "text": "Booked."}, CHUNK],
        [{"type": "message", "text": "One moment…"}],
    ],
    ids=["a step and no reply", "an unfinished stream", "a holding message"],
)
def test_a_recording_that_ends_early_is_an_error(project, answers):
    question = {"type": "message", "from": {"role": "user"}, "text": "Book Friday off."}
    activities = [question, *(answer | {"from": {"role": "bot"}} for answer in answers)]
    project.write("dialog.json", {"activities": activities})
    graded = project("grade", "dialog.json", "--check", "not_contains: password", "--json")
    assert (graded.code, graded.statuses) == (1, ["error"])
