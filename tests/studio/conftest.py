import pytest

from tests.identity.tenant import jwt
from turnproof.emulator import Emulator
from turnproof.workspace.running import studio_runs

ENVIRONMENT = "5f2c1e9a-7b3d-4c68-9e01-2a4b6c8d0e1f"
TOKEN = jwt(sub="ada", scp="CopilotStudio.MakerOperations.ReadWrite", exp=2**33)


async def agent(turn):
    """Its draft has lost what the published version knows of parking."""
    if "park" in turn.text:
        turn.say("I do not know." if turn.state.get("draft") else "Use level 2.")
    else:
        turn.say("You get 25 days.")


def settings_for(emulator, **more):
    ids = {"environment_id": ENVIRONMENT, "agent_id": emulator.settings.agent_id}
    given = {"kind": "copilot-studio", "url": emulator.engine_url, "token": TOKEN} | ids | more
    return {name: value for name, value in given.items() if value is not None}


@pytest.fixture
def emulator(project, monkeypatch):
    monkeypatch.setattr(studio_runs, "_FIRST_PAUSE_SECONDS", 0.002)
    sets = {"Basics": {"How much leave?": "25", "Where do I park?": "level 2"}, "Other": {"Leave?": "25"}}
    with Emulator(agent, studio_sets=sets) as started:
        project.agent(**settings_for(started))
        yield started
