"""Starting runs: of a set, or from an earlier run."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query, Request, Response

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.api.errors import failure_of
from turnproof.model.advice import joined, reworded
from turnproof.model.errors import TurnproofError
from turnproof.model.grades import parse_statuses
from turnproof.model.matrix import check_run_count
from turnproof.web.rendering import redirect, render, url
from turnproof.web.results.queries import CurrentRun
from turnproof.workspace.access import Action
from turnproof.workspace.connections import agent_names, entries
from turnproof.workspace.running.driver import launch
from turnproof.workspace.running.planning import Plan, RunOptions, plan_stored
from turnproof.workspace.running.repeating import plan_again
from turnproof.workspace.running.replanning import plan_rerun, plan_resume
from turnproof.workspace.running.run_start import connect_to_each
from turnproof.workspace.sets import find_set
from turnproof.workspace.workspace import Workspace

router = APIRouter()
Field = Annotated[str, Form()]


@dataclass(frozen=True, slots=True)
class Choices:
    """The form that starts a run, as it was typed."""

    agent: Field = ""
    profile: Field = ""
    repeat: Field = "1"
    tag: Field = ""
    name: Field = ""
    case: Annotated[str, Query()] = ""
    """The id of the only case to run."""
    also: Annotated[tuple[str, ...], Form()] = ()
    """Further agents to ask, for a matrix."""

    def options(self) -> RunOptions:
        """The same for the planner."""
        repeat = self.repeat.strip() or "1"
        if not repeat.isdecimal() or len(repeat) > 20:
            raise TurnproofError(f'The number of repeats is a whole number from 1, not "{repeat[:20]}".')
        return RunOptions(
            self.agent or None,
            tags=[tag.strip() for tag in self.tag.split(",") if tag.strip()],
            case_ids=[self.case] if self.case else [],
            repeat=int(repeat),
            profile=self.profile or None,
            name=self.name,
        )


async def start(workspace: Workspace, planning: Callable[[], Plan]) -> Response:
    """Launches a run, and opens its page."""
    plan = await asyncio.to_thread(planning)
    run = await launch(workspace, plan)
    return redirect(url("runs", run.id), joined(*plan.notices), is_success=False)


async def _start_on_each(workspace: Workspace, set_id: str, choices: Choices, agents: list[str]) -> Response:
    """Launches a run for each agent, and opens their matrix."""
    check_run_count(len(agents))

    def plan_for(agent: str) -> Plan:
        return plan_stored(workspace, find_set(workspace, set_id), replace(choices, agent=agent).options())

    plans = [await asyncio.to_thread(plan_for, agent) for agent in agents]
    await connect_to_each(workspace, plans)
    runs = [await launch(workspace, plan) for plan in plans]
    notices = dict.fromkeys(notice for plan in plans for notice in plan.notices)
    return redirect(url("matrix", runs=",".join(run.id for run in runs)), joined(*notices), is_success=False)


def _form(
    request: Request, workspace: Workspace, set_id: str, choices: Choices, error: Exception | None = None
) -> Response:
    status, failure = failure_of(error) if error else (200, None)
    stored = find_set(workspace, set_id)
    return render(
        request,
        workspace,
        "results/start.html",
        status=status,
        stored=stored,
        choices=choices,
        problem=failure and reworded(failure.message, error),
        agent_name=choices.agent or stored.agent,
        agents=[name for name in agent_names(workspace) if workspace.access.may(Action.RUN, name)],
        profiles=list(entries(workspace, "profiles")),
    )


@router.get("/sets/{set_id}/runs")
def options_form(
    request: Request, workspace: CurrentWorkspace, set_id: str, agent: str = "", case: str = ""
) -> Response:
    """The choices for a run of a set."""
    return _form(request, workspace, set_id, Choices(agent, case=case))


@router.post("/sets/{set_id}/runs")
async def evaluate(
    request: Request, workspace: CurrentWorkspace, set_id: str, choices: Annotated[Choices, Depends()]
) -> Response:
    """Runs the set's current version. If it cannot start, the page says why and offers the options."""
    agents = list(dict.fromkeys([choices.agent, *choices.also]))
    try:
        if len(agents) > 1:
            return await _start_on_each(workspace, set_id, choices, agents)
        return await start(
            workspace, lambda: plan_stored(workspace, find_set(workspace, set_id), choices.options())
        )
    except TurnproofError as error:
        return await asyncio.to_thread(_form, request, workspace, set_id, choices, error)


@router.post("/runs/{run_id}/rerun")
async def rerun(
    workspace: CurrentWorkspace, run: CurrentRun, only: Field = "", cause: Field = ""
) -> Response:
    """Runs the same cases again: all, or those of some statuses or of one cause."""
    statuses = parse_statuses(only) if only else []
    return await start(workspace, lambda: plan_rerun(workspace, run, statuses, RunOptions(), cause))


@router.post("/runs/{run_id}/again")
async def run_again(workspace: CurrentWorkspace, run: CurrentRun, case: Field = "") -> Response:
    """Runs the set as it is now with this run's options, or one case of it."""
    return await start(workspace, lambda: plan_again(workspace, run, [case] if case else []))


@router.post("/runs/{run_id}/resume")
async def resume(workspace: CurrentWorkspace, run: CurrentRun) -> Response:
    """Runs the cases that have not been run yet, and fetches late evidence."""
    return await start(workspace, lambda: plan_resume(workspace, run))
