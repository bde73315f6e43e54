"""The doctor's trials of what Copilot Studio depends on besides the agent: connections and evaluations."""

from typing import Literal

from turnproof.agents.copilot_studio.maker_api import PlatformConnection
from turnproof.model.advice import joined
from turnproof.model.conversation import CallError
from turnproof.model.errors import TurnproofError
from turnproof.model.text import count, shorten
from turnproof.workspace.running.studio_runs import open_studio
from turnproof.workspace.workspace import Workspace

Health = Literal["ok", "warning", "failed"]

_MEND = "Sign in to it again under Connections, at make.powerapps.com."


async def try_evaluations(workspace: Workspace, agent: str, profile: str | None) -> tuple[Health, str]:
    """Lists Studio's sets, which spends none of the day's evaluations."""
    async with open_studio(workspace, agent, profile) as studio:
        return "ok", f"Copilot Studio has {count(len(await studio.api.sets()), 'test set')} for it."


async def try_connections(workspace: Workspace, agent: str, profile: str | None) -> tuple[Health, str]:
    """Reads the status of each connection that the person has in the agent's environment."""
    try:
        async with open_studio(workspace, agent, profile) as studio:
            return _assess(await studio.api.connections(), studio.api.agent.connection_id)
    except TurnproofError as error:  # a run does not need this list, so failing to get it is no failure
        if not (isinstance(error, CallError) and error.fault.code in ("401", "403")):
            return "warning", joined("They were not checked.", error)
        return "warning", (
            "They were not checked, as the platform does not show them to this sign-in. "
            "Give the app registration the delegated permission Connectivity.Connections.Read."
        )


def _assess(connections: list[PlatformConnection], for_evaluations: str | None) -> tuple[Health, str]:
    broken = [each for each in connections if each.status != "Connected"]
    for each in broken:
        if each.id == for_evaluations and each.status:
            return "failed", f"The connection in `connection_id` has the status {each.status}. {_MEND}"
    warnings = []
    if for_evaluations and all(each.id != for_evaluations for each in connections):
        warnings.append("The connection in `connection_id` is not among this person's. Copy its id again.")
    if broken:
        # The platform does not say which of them the agent uses, so none is known to stop a run.
        listed = shorten(
            ", ".join(f"{each.connector} ({each.status or 'no status'})" for each in broken), 300
        )
        warnings.append(f"Not connected: {listed}. A tool that uses one of these will fail. {_MEND}")
    if warnings:
        return "warning", " ".join(warnings)
    if not connections:
        return "ok", "This person has none, so a tool that acts as the user will ask for one."
    return "ok", f"{count(len(connections), 'connection')}, and none is broken."
