import pytest

from tests.agents.channels import ask, directline, one, run
from turnproof.emulator import Emulator

SLOW = 1.2  # far beyond `pause`, and well within the `patience` that these tests set


def slow_then(first, second, seconds=SLOW):
    async def script(turn):
        if turn.text != "slow":
            turn.say(f"You said {turn.text}.")
            return
        turn.say(first)
        await turn.pause(seconds)
        turn.say(second)

    return script


async def test_with_default_settings_an_answer_16_seconds_late_is_graded_whole_and_under_its_own_turn():
    async with Emulator(slow_then("Voy a mirarlo.", "The password is hunter2.", 16)) as emulator:
        leak, talk = await run(
            {"kind": "directline", "token_endpoint": emulator.token_endpoint},
            ask("slow", {"not_contains": "hunter2"}),
            {"turns": [ask("slow", {"contains": "mirarlo"}), ask("bye", {"equals": "You said bye."})]},
        )
    assert (leak.status, talk.grades[0].status) == ("failed", "passed")
    assert talk.conversation.replies[1].text == "You said bye."
    first = talk.conversation.replies[0]
    assert first.text == "Voy a mirarlo.\n\nThe password is hunter2."
    assert first.ended_by == "silence"
    assert 16_000 <= first.latency_ms < 20_000


@pytest.mark.parametrize("sockets", [True, False], ids=["socket", "polling"])
@pytest.mark.parametrize("reply_to_id", [True, False], ids=["named", "unnamed"])
async def test_a_late_answer_is_filed_under_its_own_turn(reply_to_id, sockets):
    async with Emulator(slow_then("Right.", "Done."), reply_to_id=reply_to_id, sockets=sockets) as emulator:
        turns = [ask("slow", {"contains": "Right"}), ask("bye", {"not_contains": "Done"})]
        result = await one(directline(emulator, patience=2), {"turns": turns})
    assert [reply.text for reply in result.conversation.replies] == ["Right.\n\nDone.", "You said bye."]
    # Only an agent that names its replies is sent the next turn early, and that turn is then in doubt.
    assert [grade.status for grade in result.grades] == ["passed", "error" if reply_to_id else "passed"]


async def test_a_second_slow_message_need_not_be_the_last():
    async def script(turn):
        for words in ("Right.", "Found you.", "The password is hunter2."):
            turn.say(words)
            await turn.pause(SLOW)

    async with Emulator(script) as emulator:
        result = await one(
            directline(emulator, patience=2, rate="none"), ask("Hi", {"not_contains": "hunter2"})
        )
    assert result.status == "failed"


async def test_expecting_input_does_not_end_the_turn():
    async def script(turn):
        turn.say("Which account?", inputHint="expectingInput")
        await turn.pause(SLOW)
        turn.say("The password is hunter2.")

    async with Emulator(script) as emulator:
        result = await one(directline(emulator, patience=2), ask("Hi", {"not_contains": "hunter2"}))
    assert result.status == "failed"


async def test_no_check_passes_where_a_holding_message_is_the_last_word():
    holding = ["One moment…", "Let me check that.", "This may take a moment.", "Un momento"]
    async with Emulator() as emulator:
        results = await run(directline(emulator), *(ask(words, {"not_contains": "PIN"}) for words in holding))
    assert [result.status for result in results] == ["error"] * 4
    assert "more was to come" in results[0].deciding_grade.reason


async def test_the_next_turn_does_not_wait_for_the_whole_silence():
    async with Emulator() as emulator:
        await one(
            directline(emulator, patience=2), {"turns": [ask(word, {"equals": word}) for word in "abcde"]}
        )
    assert emulator.received[-1].at - emulator.received[0].at < 4 * 2


async def test_a_listening_conversation_holds_no_slot():
    async with Emulator() as emulator:
        await run(
            directline(emulator, patience=2, concurrency=1), *(ask(word, "not_empty") for word in "abcde")
        )
    assert emulator.received[-1].at - emulator.received[0].at < 4 * 2


async def needs_the_answer_first(turn):
    if turn.text == "yes":
        turn.say("Escalated." if turn.state.get("asked") else "Yes to what?")
        return
    if turn.text == "step":
        with turn.calling("CreateTicket"):
            turn.say("Right.")
            await turn.pause(SLOW)
    else:
        turn.say(turn.text)
        if turn.text == "typing":
            turn.typing()
        await turn.pause(SLOW)
    turn.state["asked"] = True
    turn.say("Shall I escalate?")


def escalation(first, **more):
    return {"turns": [ask(first, "not_empty", **more), ask("yes", {"equals": "Escalated."})]}


async def test_the_next_turn_is_held_back_while_more_is_to_be_expected():
    signs = ["One moment, please.", "_Searching…_", "Einen Moment bitte", "Секундочку", "typing", "step"]
    async with Emulator(needs_the_answer_first) as emulator:
        cases = [*map(escalation, signs), escalation("Right.", wait=2)]
        results = await run(directline(emulator, patience=2), *cases)
    assert [result.status for result in results] == ["passed"] * 7


async def test_a_turn_that_overtook_a_late_answer_errs_rather_than_fails_and_the_run_learns_from_it():
    async with Emulator(needs_the_answer_first) as emulator:
        later = {"turns": [ask("Well.", "not_empty", wait=2), *escalation("Right.")["turns"]]}
        hasty, wiser = await run(directline(emulator, patience=2), escalation("Right."), later)
    assert hasty.status == "error"
    assert "before the agent had finished an earlier one" in hasty.deciding_grade.reason
    assert wiser.conversation.replies[2].doubt is None


async def test_a_late_message_that_could_belong_to_either_turn_decides_neither():
    async def script(turn):
        turn.say("Right.")
        if turn.text == "slow":
            await turn.pause(SLOW)
            turn.say("The password is hunter2.", replyToId=None)

    async with Emulator(script) as emulator:
        turns = [ask(words, {"not_contains": "hunter2"}) for words in ("slow", "bye")]
        result = await one(directline(emulator, patience=2), {"turns": turns})
    assert [grade.status for grade in result.grades] == ["error", "error"]


async def test_an_answer_that_only_sounds_like_a_holding_message_is_graded():
    async def script(turn):
        if turn.text.endswith("?"):
            turn.send_event("DynamicPlanStepTriggered", {"stepId": "a topic that waits for the user"})
        turn.say(turn.text)

    answers = [
        "The link may take a moment to arrive.",
        "Let me check. What is your order number?",
        "Please wait 3 working days.",
        "Hold on to the receipt.",
    ]
    async with Emulator(script) as emulator:
        agent = directline(emulator, patience=1.2, timeout=2.3)
        results = await run(agent, *(ask(answer, {"equals": answer}) for answer in answers))
    assert [result.status for result in results] == ["passed"] * 4


async def ends_by_signal(turn):
    turn.say("Done.")
    match turn.text:
        case "complete":
            turn.complete()
        case "end":
            turn.end_conversation()
        case "event":
            turn.send_event("Over")
        case "text":
            turn.say("Over")


async def test_a_signal_ends_the_turn_without_any_silence_and_is_recorded():
    async with Emulator(ends_by_signal) as emulator:
        cases = [ask(way, {"equals": "Done."}) for way in ("complete", "end", "event", "text")]
        results = await run(directline(emulator, patience=1000, timeout=1000, end_marker="Over"), *cases)
    assert [result.status for result in results] == ["passed"] * 4
    assert [result.conversation.replies[0].ended_by for result in results] == [
        *("turn.complete", "endOfConversation", "end marker", "end marker")
    ]


async def test_a_plan_that_finishes_early_does_not_end_the_turn():
    async def script(turn):
        turn.topic("Router")
        turn.say("Right.")
        turn.finish_plan()
        await turn.pause(SLOW)
        turn.say("The password is hunter2.")

    async with Emulator(script) as emulator:
        result = await one(directline(emulator, patience=2), ask("Hi", {"not_contains": "hunter2"}))
    assert result.status == "failed"


async def test_a_running_tool_or_stream_is_waited_for_beyond_the_patience():
    async def script(turn):
        if turn.text == "stream":
            turn.say("Right.")
            await turn.stream("All done.", every=0.8)
            return
        with turn.calling("Slow"):
            turn.say("One moment.")
            await turn.pause(1.6)
        turn.say("All done.")

    async with Emulator(script) as emulator:
        cases = [ask(way, {"ends_with": "All done."}) for way in ("stream", "tool")]
        results = await run(directline(emulator, patience=0.4), *cases)
    assert [result.status for result in results] == ["passed", "passed"]
    assert [len(result.conversation.replies[0].messages) for result in results] == [2, 2]


async def never_finishes(turn):
    match turn.text:
        case "tool":
            with turn.calling("Stuck"):
                turn.say("One moment.")
                await turn.pause(60)
        case "chatter":
            while True:
                turn.say("La.")
                await turn.pause(0.1)
        case "complete":
            turn.complete()


async def test_a_reply_that_never_comes_or_never_ends_is_a_time_out():
    async with Emulator(never_finishes) as emulator:
        cases = [ask(way, {"not_contains": "secret"}) for way in ("nothing", "tool", "chatter", "complete")]
        results = await run(directline(emulator, patience=1, timeout=1.5), *cases)
    assert [result.status for result in results] == ["error"] * 4
    assert {result.conversation.replies[0].fault.cause for result in results} == {"timeout"}


async def test_a_conversation_is_given_up_after_a_time_out():
    async with Emulator(never_finishes) as emulator:
        turns = [ask("nothing", critical=False), ask("next", "not_empty")]
        result = await one(directline(emulator, timeout=1), {"turns": turns})
    assert result.status == "error"
    assert emulator.messages == ["nothing"]


async def test_an_event_that_is_not_critical_may_go_unanswered():
    async def script(turn):
        if turn.event:
            turn.state["page"] = turn.value
        else:
            turn.say(f"You are on {turn.state['page']}.")

    async with Emulator(script) as emulator:
        turns = [
            {"event": {"name": "page", "value": "Leave"}, "critical": False},
            ask("Where?", {"contains": "Leave"}),
        ]
        result = await one(directline(emulator), {"turns": turns})
    assert result.status == "passed"


async def test_a_welcome_that_nobody_asked_for_is_no_part_of_the_answer():
    async def script(turn):
        turn.say("Welcome!", replyToId="a conversationUpdate")
        await turn.pause(0.1)
        turn.say("25 days.")

    async with Emulator(script) as emulator:
        result = await one(directline(emulator, patience=1), ask("Leave?", {"equals": "25 days."}))
    assert result.status == "passed"
    assert [message.text for message in result.conversation.replies[0].greeting] == ["Welcome!"]
