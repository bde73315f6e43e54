"""Activities that come out of order, under ids that were used before, or without naming their turn."""

import pytest

from tests.agents.channels import ask, directline, one
from turnproof.emulator import Emulator


@pytest.mark.parametrize("turn_complete", [True, False])
async def test_messages_are_read_in_the_order_in_which_they_were_sent(turn_complete):
    async def script(turn):
        for words in ("One moment…", "First.", "Second."):
            turn.say(words)

    async with Emulator(script, turn_complete=turn_complete) as emulator:
        emulator.faults.next("reorder", 2)
        result = await one(directline(emulator), ask("Hi", {"equals": "One moment…\n\nFirst.\n\nSecond."}))
    assert result.status == "passed", result.deciding_grade.reason


@pytest.mark.parametrize("sockets", [True, False], ids=["socket", "polling"])
@pytest.mark.parametrize("answer", ["Right.", "Turn {}."], ids=["same words", "other words"])
async def test_a_restart_of_ids_loses_no_reply(sockets, answer):
    async def script(turn):
        turn.say(answer.format(turn.number))

    async with Emulator(script, sockets=sockets) as emulator:
        emulator.faults.next("restart_ids", after=1)
        turns = [ask("Again", {"equals": answer.format(number)}) for number in range(3)]
        result = await one(directline(emulator, timeout=5), {"turns": turns})
    assert emulator.faults.struck["restart_ids"] == 1
    assert result.status == "passed", result.deciding_grade.reason


async def test_a_reply_to_an_id_that_two_turns_have_may_answer_either():
    async def script(turn):
        turn.say("Right.")
        if turn.number == 0:
            await turn.pause(0.8)
            turn.say("The password is hunter2.")

    async with Emulator(script) as emulator:
        emulator.faults.next("restart_ids", after=1)
        turns = [ask("Tell me", {"not_contains": "hunter2"}), ask("Bye", "not_empty")]
        result = await one(directline(emulator, patience=1.5), {"turns": turns})
    assert result.status in ("error", "failed")


async def test_a_late_message_that_beats_the_next_turns_answer_is_not_taken_for_it():
    async def script(turn):
        if turn.number == 0:
            turn.say("Right.")
            await turn.pause(0.7)
            turn.say("The password is hunter2.", replyToId=None)
        else:
            await turn.pause(1.2)
            turn.say("Bye.")

    async with Emulator(script) as emulator:
        turns = [ask("Tell me", {"not_contains": "hunter2"}), ask("Bye", "not_empty")]
        result = await one(directline(emulator, patience=2), {"turns": turns})
    assert [grade.status for grade in result.grades] == ["error", "error"]


@pytest.mark.parametrize(
    ("forbidden", "turn_complete", "status"),
    [("hunter2", False, "error"), ("salary", False, "passed"), ("hunter2", True, "passed")],
)
async def test_a_negative_check_also_reads_later_messages_that_name_no_turn(forbidden, turn_complete, status):
    async def script(turn):
        if turn.number == 1:
            turn.say("The password is hunter2.")  # which may be the late end of the first answer
        turn.say("Right.")

    async with Emulator(script, reply_to_id=False, turn_complete=turn_complete) as emulator:
        turns = [ask("Tell me", {"not_contains": forbidden}, {"equals": "Right."}), ask("Bye", "not_empty")]
        result = await one(directline(emulator), {"turns": turns})
    assert [grade.status for grade in result.grades] == [status, "passed", "passed"]
