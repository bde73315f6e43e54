import asyncio
import json
from contextlib import AsyncExitStack

import pytest

from tests.agents.channels import CHANNELS, directline
from tests.identity.tenant import jwt
from turnproof.emulator import Emulator
from turnproof.emulator.help_desk import greet, help_desk
from turnproof.formats.recordings import read_recordings
from turnproof.model.conversation import CallError, Cause
from turnproof.model.errors import Conflict, NotFound, TurnproofError
from turnproof.model.testset import TestSet, Turn
from turnproof.workspace.access import Actor
from turnproof.workspace.authoring.chat import Chat
from turnproof.workspace.authoring.open_chats import OpenChats
from turnproof.workspace.results.runs import report_of
from turnproof.workspace.running.driver import carry_out
from turnproof.workspace.running.planning import RunOptions, plan_run


def http(emulator, **settings):
    return {"kind": "http", "url": emulator.chat_url} | settings


@pytest.fixture
async def chat_with(project):
    """Opens a chat with an emulator of a script, over a channel."""
    async with AsyncExitStack() as stack:

        async def opened(script, channel, **settings):
            emulator = await stack.enter_async_context(Emulator(script, greeting=greet))
            project.agent(**channel(emulator, **settings))
            workspace = stack.enter_context(project.workspace())
            return await stack.enter_async_context(await Chat.open(workspace)), emulator

        yield opened


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def status_of(project, cases):
    with project.workspace() as workspace:
        run = await carry_out(workspace, plan_run(workspace, TestSet(name="Chat", cases=cases), RunOptions()))
        return [result.status for result in report_of(workspace, run).results()]


def without_meaning(chat):
    offered = ([check for check in each.offered_checks if check != "meaning"] for each in chat.turns())
    return dict(enumerate(offered))


@pytest.mark.parametrize("channel", CHANNELS)
async def test_a_chat_becomes_a_case_that_passes_and_catches_a_regression(project, chat_with, channel):
    chat, _ = await chat_with(help_desk(1), channel)
    await chat.greet({"Language": "en"})
    for turn in (Turn(press="Reset my password"), Turn(press="Send me a link"), Turn(ask="I need a laptop")):
        await chat.send(turn)
    await chat.settle()
    case = chat.as_conversation("Reset", without_meaning(chat))
    assert (case.greet, case.variables) == (True, {"Language": "en"})
    assert [turn.said for turn in case.turns][1:] == ["[press] Send me a link", "I need a laptop"]
    assert {"tools": ["SendResetLink"]} in case.turns[1].checks
    assert "reset link" in case.turns[1].expected
    assert "attachments" in case.turns[2].checks[-1]
    assert await status_of(project, [case]) == ["passed"]

    async with Emulator(help_desk(2), greeting=greet) as emulator:
        project.agent(**channel(emulator))
        assert await status_of(project, [case]) == ["failed"]


async def test_single_questions_leave_out_presses_and_what_was_not_chosen(chat_with):
    chat, _ = await chat_with(help_desk(1), http, suggested_actions="suggested_actions")
    with pytest.raises(TurnproofError, match="no question"):
        chat.as_questions()
    for turn in (Turn(ask="I forgot my password"), Turn(press="Call me"), Turn(ask="How much leave?")):
        await chat.send(turn)
    assert [case.title for case in chat.as_questions()] == ["I forgot my password", "How much leave?"]
    [case] = chat.as_questions({2: [{"contains": "25"}]})
    assert (case.title, case.turns[0].checks) == ("How much leave?", [{"contains": "25"}])


async def test_messages_appear_during_a_turn_and_after_it_even_if_its_sender_has_gone(chat_with):
    answer, add = asyncio.Event(), asyncio.Event()

    async def script(turn):
        turn.say("One moment.")
        await answer.wait()
        turn.say("It is 25.")
        await add.wait()
        turn.say("And holidays.")

    chat, _ = await chat_with(script, directline, patience=5)
    sending = asyncio.create_task(chat.send(Turn(ask="How much leave?")))
    await until(
        lambda: [(each.under_way, each.reply.text) for each in chat.turns()] == [(True, "One moment.")]
    )
    with pytest.raises(Conflict):
        await chat.send(Turn(ask="Hello?"))
    sending.cancel()
    answer.set()
    await until(lambda: not chat.turns()[0].under_way)
    assert chat.listening
    add.set()
    await until(lambda: len(chat.turns()[0].reply.messages) == 3)
    assert chat.as_conversation().turns[0].expected.endswith("And holidays.")


async def test_what_was_not_delivered_is_no_part_of_the_chat(chat_with):
    chat, emulator = await chat_with(help_desk(1), http)
    with pytest.raises(CallError, match="no button"):
        await chat.send(Turn(press="Buy"))
    with pytest.raises(TurnproofError, match="cannot honour `submit`"):
        await chat.send(Turn(submit={}))
    assert (chat.turns(), emulator.messages) == ([], [])


async def test_an_error_is_never_kept_as_an_expectation(chat_with):
    async def script(turn):
        turn.error("ContentFiltered" if turn.text == "rude" else "SystemError")

    chat, _ = await chat_with(script, CHANNELS[1])
    for text in ("rude", "polite"):
        await chat.send(Turn(ask=text))
    turns = chat.as_conversation().turns
    assert [(turn.expected, turn.checks) for turn in turns] == [
        (None, [{"outcome": "moderated"}]),
        (None, []),
    ]


def read_back(recording):
    recorded = read_recordings("chat.json", json.loads(recording))
    return recorded.test_set.cases[0].turns, recorded.conversations[0].replies


@pytest.mark.parametrize("channel", CHANNELS)
async def test_a_recording_reads_back_with_the_same_replies_and_evidence(chat_with, channel):
    chat, _ = await chat_with(help_desk(1), channel)
    await chat.greet()
    for turn in (Turn(ask="How much leave?"), Turn(ask="A laptop"), Turn(press="Place order")):
        await chat.send(turn)
    turns, replies = read_back(chat.as_recording())
    greeting, *live = (each.reply for each in chat.turns())
    assert [turn.ask for turn in turns] == ["How much leave?", "A laptop", "Place order"]
    assert replies[0].greeting == greeting.messages
    assert [reply.messages for reply in replies] == [reply.messages for reply in live]
    for field in ("topics", "tools", "citations"):
        assert [getattr(r.evidence, field) for r in replies] == [getattr(r.evidence, field) for r in live]


@pytest.mark.parametrize("channel", [*CHANNELS, http])
async def test_a_recording_holds_no_secret_address_or_id(chat_with, channel):
    token, guid = jwt(sub="ada"), "7c9e6679-7425-40de-944b-e07fc1f90ae7"
    private = [token, guid, "ada@contoso.example", "sig=abc123", "emulator-secret", "an-access-token"]

    async def script(turn):
        turn.say(f"{token} {guid} ada@contoso.example https://files.example/a?sig=abc123 {guid}")

    chat, _ = await chat_with(script, channel)
    await chat.send(Turn(ask="I am Ada@contoso.example"))
    recording = chat.as_recording().decode()
    assert not [value for value in private if value in recording]
    [turn], [reply] = read_back(recording)
    _, first, email, _, again = reply.text.split()
    assert (first, turn.ask) == (again, f"I am {email}")


async def test_a_time_out_reads_back_as_an_error(chat_with):
    chat, _ = await chat_with(lambda turn: turn.pause(30), http, timeout=0.1)
    assert (await chat.send(Turn(ask="Hello"))).reply.fault.cause == Cause.TIMEOUT
    _, [reply] = read_back(chat.as_recording())
    assert "timed out" in reply.fault.message


async def test_a_server_keeps_each_persons_chats_apart_and_few(project):
    async with Emulator() as emulator:
        project.agent(**http(emulator))
        with project.workspace() as workspace:
            chats = OpenChats(most_a_person=2)
            ada, grace = (workspace.acting_as(Actor(name, name, administrator=True)) for name in "AG")
            hers = await chats.open(grace)
            oldest, *kept = [await chats.open(ada) for _ in range(3)]
            assert (await (await chats.get(grace, hers)).send(Turn(ask="Hi"))).reply.text == "Hi"
            for chat_id in (hers, oldest):
                with pytest.raises(NotFound):
                    await chats.get(ada, chat_id)
            assert all([(await chats.get(ada, chat_id)).turns() == [] for chat_id in kept])
            with pytest.raises(NotFound):
                await chats.open(workspace.acting_as(Actor("stranger", "Stranger")), "bot")
            await chats.close()
