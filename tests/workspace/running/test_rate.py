"""The default rate of Copilot Studio's channels, and what a run says of the time that a rate takes."""

import asyncio

import pytest

from tests.agents.channels import CHANNELS, ask, engine
from tests.jobs.cluster import echoes
from turnproof.emulator import Emulator
from turnproof.model.rate import Limit
from turnproof.workspace.connections import named_agent
from turnproof.workspace.running.driver import carry_out
from turnproof.workspace.running.pacing import least_seconds
from turnproof.workspace.running.planning import RunOptions, plan_run

DEFAULT = [Limit(25, 60), Limit(500, 3600)]


@pytest.mark.parametrize("channel", CHANNELS)
def test_the_default_is_half_of_the_smallest_paid_tier(project, channel):
    with Emulator() as emulator:
        project.agent(**{key: value for key, value in channel(emulator).items() if key != "rate"})
    with project.workspace() as workspace:
        assert named_agent(workspace, "bot").agent.rate == ["25/minute", "500/hour"]


@pytest.mark.parametrize(
    ("messages", "ages", "minutes"),
    [(25, [], 0), (26, [], 1), (500, [], 19), (501, [], 60), (1000, [], 79), (1, [600] * 500, 50)],
)
def test_the_estimate_counts_every_limit_and_what_was_sent_before(messages, ages, minutes):
    assert least_seconds(messages, DEFAULT, ages) == minutes * 60


def test_a_run_says_at_its_start_how_long_its_rate_makes_it(project):
    with Emulator() as emulator:
        project.agent(**engine(emulator, rate="2/second"))
        done = project.run([ask(word, "not_empty") for word in "abc"])
    assert "At the agent's rate of 2/second, this run takes at least 1 s." in done.err
    assert "raise `rate` in the settings of bot" in done.err


async def test_no_conversation_begins_that_the_hourly_limit_would_stall_halfway(project):
    async with Emulator() as emulator:
        project.agent(**engine(emulator, rate="7/hour"))
        with project.workspace() as workspace:
            plan = plan_run(workspace, echoes(4, turns=3), RunOptions())
            running = asyncio.create_task(carry_out(workspace, plan))
            async with asyncio.timeout(30):
                while len(emulator.messages) < 6:  # noqa: ASYNC110
                    await asyncio.sleep(0.05)
            await asyncio.sleep(0.6)
            running.cancel()
            await asyncio.wait([running])
    assert sorted(emulator.messages) == [f"q{case}.{turn}" for case in range(2) for turn in range(3)]
