"""A test that rightly passes or fails in the Kit does so here, on an agent that speaks Direct Line."""

import pytest

from tests.agents.channels import directline
from turnproof.emulator import Emulator

HEADER = (
    "Name,Parent,Critical,Order,Test Utterance,Test Type,Expected Response,Comparison Operator,"
    "Send startConversation Event,Expected Position of the Response Message,"
    "Operation Type,Adaptive Card Payload\n"
)
TESTS = """\
first message only,,,,Leave?,Response Match,One moment.,Equals,No,,,
not the second,,,,Leave?,Response Match,25 days,Contains,No,,,
second by position,,,,Leave?,Response Match,YOU GET,Begins with,No,1,,
after the greeting,,,,Leave?,Response Match,One moment.,Equals,Yes,,,
the greeting itself,,,,Leave?,Response Match,Welcome.,Equals,Yes,0,,
counting the greeting,,,,Leave?,Response Match,You get 25 days.,Equals,Yes,{second},,
one too early,,,,Leave?,Response Match,You get 25 days.,Equals,Yes,{first},,
allow,flow,Yes,2,,Attachments,Allow it is.,Equals,No,,Invoke Actions,"{{""action"": ""Allow""}}"
flow,,,,,Multi-turn,,,No,,,
warm up,flow,No,1,Leave?,Response Match,Something else,Equals,No,,,
lost tools,,,,Leave?,Plan Validation,,,No,,,
"""


async def script(turn):
    if turn.value:
        turn.say(f"{turn.value['action']} it is.")
    else:
        turn.say("One moment.")
        turn.say("You get 25 days.")


@pytest.mark.parametrize("greeting", [["Welcome."], ["Welcome.", "How can I help?"]], ids=len)
def test_the_kits_verdicts_hold_whatever_the_length_of_the_greeting(project, greeting):
    tests = project.write("kit.csv", HEADER + TESTS.format(first=len(greeting), second=len(greeting) + 1))

    async def greet(turn):
        for text in greeting:
            turn.say(text)

    with Emulator(script, greeting=greet, turn_complete=True) as emulator:
        project.agent(**directline(emulator))
        results = project("run", tests, "--json").json["results"]
    assert {result["case"]: result["status"] for result in results} == {
        "first message only": "passed",
        "not the second": "failed",
        "second by position": "passed",
        "after the greeting": "passed",
        "the greeting itself": "passed",
        "counting the greeting": "passed",
        "one too early": "failed",
        "flow": "passed",
        "lost tools": "invalid",
    }
