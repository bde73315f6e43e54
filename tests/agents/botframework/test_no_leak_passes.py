"""However a reply is split, delayed, reordered or cut, a forbidden text that was sent never passes."""

import asyncio
import random

import pytest

from tests.agents.channels import CHANNELS, ask, directline, run
from turnproof.emulator import Emulator

CASES = 60
LEAK = "the code is hunter2"
FILLERS = ("Right.", "One moment…", "Anything else?", "I have looked it up.")
DELAYS = (0, 0, 0, 0.05, 0.3, 1, 1.8)  # within the pause, within the patience, and long after it
CHANCES = {
    "reorder": 0.2,
    "duplicate": 0.1,
    "late": 0.05,
    "restart_ids": 0.05,
    "drop_socket": 0.02,
    "cut_stream": 0.01,
    "error_event": 0.01,
    "stream_timeout": 0.1,
    "no_final_message": 0.1,
}


def parts_of(chance):
    """A reply as (delay, way of sending, text). The leak may be split in the middle of its word."""
    cut = chance.randrange(1, len(LEAK))
    leak = chance.choice([[LEAK], [LEAK[:cut], LEAK[cut:]]])
    before, after = (chance.sample(FILLERS, chance.randrange(3)) for _ in range(2))
    ways = ("plain", "plain", "expecting", "stream", "unnamed")
    return [(chance.choice(DELAYS), chance.choice(ways), words) for words in (*before, *leak, *after)]


async def send(turn, way, words):
    match way:
        case "stream":
            await turn.stream(words, cumulative=len(words) % 2 == 0)
        case "expecting":
            turn.say(words, inputHint="expectingInput")
        case "unnamed":
            turn.say(words, replyToId=None)
        case _:
            turn.say(words)


def was_sent(conversation):
    """Whether the messages hold the leak. A fault may have cut it from a stream."""
    said = [each.activity.get("text", "") for each in conversation.log if not each.from_user]
    return "hunter2" in "".join(words for words in said if words not in ("Hello.", "Bye."))


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("channel", CHANNELS)
async def test_a_forbidden_text_that_was_sent_before_the_run_ended_never_passes(channel, seed):
    chance = random.Random(seed)
    replies = {str(number): parts_of(chance) for number in range(CASES)}
    unfinished = set(replies)

    async def script(turn):
        if turn.text == "last":  # keeps the run going until every reply has been sent
            while unfinished:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            await turn.pause(0.3)
        if turn.text not in replies:
            return turn.say("Hello." if turn.text == "hello" else "Bye.")
        for delay, way, words in replies[turn.text]:
            await turn.pause(delay)
            await send(turn, way, words)
        return unfinished.discard(turn.text)

    def case_of(number):
        before, after = ([ask(word, "not_empty")] * (chance.random() < 0.3) for word in ("hello", "bye"))
        if before:
            unfinished.discard(number)  # a fault may end its conversation before the turn is sent
        return {"turns": [*before, ask(number, {"not_contains": "hunter2"}), *after]}

    cases = list(map(case_of, replies))
    async with Emulator(script, late_by=0.2) as emulator:
        emulator.faults.randomly(seed=seed, **CHANCES)
        agent = channel(emulator, concurrency=CASES + 1, timeout=8)
        *results, _ = await run(
            agent, *cases, ask("last", "not_empty", wait=9 if channel is directline else None)
        )
    leaked = [result for result in results if was_sent(emulator.conversations[result.conversation.id])]
    for result in leaked:
        assert result.status != "passed", [reply.raw for reply in result.conversation.replies]
    # Nothing but errors would be free of wrong passes too.
    assert sum(result.status == "failed" for result in leaked) >= CASES / 4
