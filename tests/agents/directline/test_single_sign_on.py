import pytest

from tests.agents.channels import ask, directline, run_in
from turnproof.agents.botframework.session import scope_for
from turnproof.emulator import Emulator

TOKEN = "the-users-own-token"
AS_ALEX = {"profiles": {"alex": {"kind": "token", "token": TOKEN}}, "profile": "alex"}


async def payslip(turn):
    if turn.require_sign_in():
        turn.say("Here is your payslip.")


@pytest.mark.parametrize("greet", [False, True], ids=["at the question", "at the greeting"])
async def test_the_profiles_token_is_exchanged_and_the_answer_after_it_is_graded(tmp_path, greet):
    async def greeting(turn):
        if turn.require_sign_in():
            turn.say("Hello, Alex.")

    async with Emulator(payslip, greeting=greeting, accepts_token=TOKEN.__eq__) as emulator:
        case = ask("Payslip?", {"equals": "Here is your payslip."}, greet=greet)
        _, [result] = await run_in(tmp_path, directline(emulator), case, **AS_ALEX)
    assert result.status == "passed"
    assert emulator.messages == ["Payslip?"]
    assert emulator.conversations[result.conversation.id].user_token == TOKEN
    assert not any(message.attachments for message in result.conversation.replies[0].messages)
    assert TOKEN not in result.model_dump_json()


async def test_a_token_that_the_agent_refuses_is_an_error_that_says_so(tmp_path):
    async with Emulator(payslip, accepts_token=lambda _: False) as emulator:
        _, [result] = await run_in(
            tmp_path, directline(emulator), ask("Payslip?", {"not_contains": "x"}), **AS_ALEX
        )
    assert result.status == "error"
    assert "refused the profile's token" in result.deciding_grade.reason


async def test_an_agent_that_keeps_asking_gets_the_token_once(tmp_path):
    async def forgetful(turn):
        turn.conversation.user_token = None
        turn.require_sign_in()

    async with Emulator(forgetful) as emulator:
        _, [result] = await run_in(tmp_path, directline(emulator), ask("Payslip?", "not_empty"), **AS_ALEX)
    assert (result.status, emulator.count("send")) == ("error", 2)


@pytest.mark.parametrize(
    ("resource", "scope"),
    [
        ("api://1234/access_as_user", "api://1234/access_as_user"),
        ("api://botid-1234", "api://botid-1234/.default"),
        ("https://graph.microsoft.com/Mail.Read", None),
        ("api://1234/a Mail.Read", None),
        (None, None),
    ],
)
def test_an_agent_can_ask_only_for_the_token_of_an_app_registration(resource, scope):
    assert scope_for(resource) == scope
