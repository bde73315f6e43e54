"""What workers do about a run apart from its cases."""

import asyncio

from turnproof.model.run import Run, RunStatus, Stage
from turnproof.store.outages import user_message
from turnproof.store.runs import RunFilter
from turnproof.workspace.actors import on_behalf_of
from turnproof.workspace.connections import entries
from turnproof.workspace.running.driver import fetch_evidence
from turnproof.workspace.team.lost_access import stop_if_forbidden
from turnproof.workspace.workspace import Workspace


async def needs_workers(workspace: Workspace, run_id: str) -> bool:
    """Whether a run is there, has not ended, and was not taken over by a command."""
    run = await asyncio.to_thread(workspace.store.runs.get, run_id)
    return run is not None and run.status == RunStatus.RUNNING and run.background


def running_in_background(workspace: Workspace) -> list[Run]:
    """The runs that need workers."""
    return [run for run in workspace.store.runs.newest(RunFilter(status=RunStatus.RUNNING)) if run.background]


async def look_for_evidence(workspace: Workspace, run_id: str) -> float | None:
    """Fetches what has arrived for a completed run. Gives the seconds until the next look, if one is due."""
    runs = workspace.store.runs
    run = await asyncio.to_thread(runs.get, run_id)
    if not run or run.status != RunStatus.COMPLETED or await asyncio.to_thread(runs.stop_requested, run_id):
        return None
    if await asyncio.to_thread(stop_if_forbidden, workspace, run):
        return None
    sources: list[str] = []
    try:
        workspace = await asyncio.to_thread(on_behalf_of, workspace, run.started_by)
        agent = (await asyncio.to_thread(entries, workspace, "agents")).get(run.agent or "")
        sources = list(agent.written.get("evidence") or ()) if agent else []
        return await fetch_evidence(workspace, run) if sources else None
    except Exception as error:
        failed = Stage(status="error", message=user_message(error))
        for name in sources or run.stages:
            await asyncio.to_thread(runs.set_stage, run_id, name, failed)
        return None
