"""What users of the Copilot Studio Kit report about roll-ups, throttling, unattended runs and context."""

import json

import pytest

from tests.agents.channels import CHANNELS, ask, engine, one, run, run_in, write_files
from turnproof.emulator import Emulator
from turnproof.model.errors import TurnproofError
from turnproof.workspace.results.runs import report_of
from turnproof.workspace.workspace import Workspace

both_channels = pytest.mark.parametrize("channel", CHANNELS)


@both_channels
async def test_report_19_a_failed_critical_turn_fails_the_case_and_later_turns_are_listed_as_skipped(channel):
    turns = [ask("a", {"equals": "x"}, critical=False), ask("b", {"equals": "x"}), ask("c", {"equals": "c"})]
    async with Emulator() as emulator:
        result = await one(channel(emulator), {"turns": turns})
    assert result.status == "failed"
    assert [(grade.turn, grade.status) for grade in result.grades] == [
        (0, "failed"),
        (1, "failed"),
        (2, "skipped"),
    ]
    assert emulator.messages == ["a", "b"]


@both_channels
async def test_report_20_a_platform_error_is_an_error_with_its_code(channel):
    async def script(turn):
        if turn.text == "quote":
            turn.say("Error code: 0x80070005 means that access was denied.")
        else:
            turn.error(turn.text)

    codes = ["AuthenticationNotConfigured", "FlowDisabled", "NeverSeenBefore"]
    async with Emulator(script) as emulator:
        *errors, answer = await run(
            channel(emulator), *(ask(word, "not_empty") for word in (*codes, "quote"))
        )
    assert [(result.status, result.conversation.replies[0].fault.code) for result in errors] == [
        ("error", code) for code in codes
    ]
    assert answer.status == "passed"


@both_channels
async def test_report_20_a_quota_slows_the_run_down_and_spoils_no_verdict(channel):
    async with Emulator(quota=[(5, 1)], turn_complete=True) as emulator:
        cases = [ask(f"Q{number}", {"equals": f"Q{number}"}) for number in range(15)]
        results = await run(channel(emulator), *cases)
    assert [result.status for result in results] == ["passed"] * 15
    assert 0 < emulator.throttled < 30
    assert len(emulator.conversations) == 15 + emulator.throttled


def test_report_21_an_authenticated_agent_runs_unattended_with_all_that_a_turn_can_send(project):
    async def script(turn):
        turn.say(f"{turn.variables['Language']} {turn.text or turn.value['size']}")

    turns = [ask("Hi", {"equals": "fr Hi"}), {"submit": {"size": "L"}, "checks": [{"equals": "fr L"}]}]
    case = {"greet": True, "variables": {"Language": "fr"}, "turns": turns}
    with Emulator(script, accepts_token="the-pipelines-token".__eq__) as emulator:
        write_files(
            project.folder,
            engine(emulator, token=None),
            [case],
            {"ci": {"kind": "token", "token": "${CI_TOKEN}"}},
        )
        command = ("run", "set.json", "--profile", "ci", "--json")
        unset = project.process(*command)
        assert (unset.code, emulator.calls) == (2, [])
        assert "CI_TOKEN" in unset.err
        done = project.process(*command, env={"CI_TOKEN": "the-pipelines-token"})
    assert (done.code, done.statuses) == (0, ["passed"])
    assert b"the-pipelines-token" not in (done.out + done.err).encode() + project.stored_bytes()


async def test_report_24_editing_a_test_leaves_old_results_as_they_were(tmp_path):
    async with Emulator() as emulator:
        old, before = await run_in(tmp_path, engine(emulator), ask("Old", {"equals": "Old"}, name="Case"))
        await run_in(tmp_path, engine(emulator, timeout=5), ask("New", {"equals": "Other"}, name="Case"))
    with Workspace.open(tmp_path) as workspace:
        [after] = report_of(workspace, old).results()
        assert workspace.store.runs.get(old.id).settings.agent["timeout"] == 20
    assert [after] == before
    assert (after.case.turns[0].ask, after.status) == ("Old", "passed")


@both_channels
async def test_report_25_variables_and_any_event_reach_the_agent(channel):
    async def script(turn):
        turn.say(json.dumps([turn.event, turn.value, turn.variables]))

    payload, variables = {"items": [1, {"a": None}]}, {"Tier": "gold"}
    wanted = {"equals": json.dumps(["CartChanged", payload, variables])}
    async with Emulator(script, turn_complete=True) as emulator:
        turn = {"event": {"name": "CartChanged", "value": payload}, "checks": [wanted]}
        result = await one(channel(emulator), {"variables": variables, "turns": [turn]})
    assert result.status == "passed"


async def test_report_25_a_setting_that_the_channel_cannot_honour_is_refused():
    async with Emulator() as emulator:
        with pytest.raises(TurnproofError, match="cannot honour `variables`"):
            await one(
                {"kind": "http", "url": emulator.chat_url}, ask("Hi", "not_empty", variables={"Tier": "gold"})
            )
    assert emulator.calls == []
