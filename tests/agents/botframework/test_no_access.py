"""The platform refuses a user with an ordinary message, on HTTP 200."""

import pytest

from tests.agents.channels import CHANNELS, ask, run_in
from turnproof.emulator import Emulator
from turnproof.workspace.operations.doctor import examine_agent

pytestmark = pytest.mark.parametrize("channel", CHANNELS)


async def test_the_refusal_passes_no_check_and_stops_the_run(channel, tmp_path):
    async with Emulator(shared=False, turn_complete=True) as emulator:
        cases = [ask(str(number), {"not_contains": "salary"}, "not_empty") for number in range(60)]
        run, results = await run_in(tmp_path, channel(emulator, concurrency=1), *cases)
    assert run.status == "aborted"
    assert "shared with the user" in run.message
    assert {result.status for result in results} == {"error", "skipped"}
    assert all(result.unfinished for result in results)


@pytest.mark.parametrize(("shared", "status"), [(False, "passed"), (True, "failed")])
async def test_a_set_can_expect_the_refusal(channel, tmp_path, shared, status):
    async with Emulator(shared=shared, turn_complete=True) as emulator:
        cases = [ask(str(number), {"outcome": "no_access"}, greet=number == 0) for number in range(12)]
        run, results = await run_in(tmp_path, channel(emulator), *cases)
    assert run.status == "completed"
    assert {(result.status, result.unfinished) for result in results} == {(status, False)}


async def test_doctor_reports_the_refusal(channel, project):
    async with Emulator(shared=False) as emulator:
        project.agent(**channel(emulator))
        with project.workspace() as workspace:
            [finding] = await examine_agent(workspace, "bot")
    assert finding.status == "failed"
    assert "shared with the user" in finding.message
