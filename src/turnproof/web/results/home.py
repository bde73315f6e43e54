"""The landing page, an agent's home and the list of all runs."""

from fastapi import APIRouter, Request, Response

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.formats.reports.trend import trend_of
from turnproof.model.errors import NotFound
from turnproof.model.run import Run
from turnproof.model.summary import Summary
from turnproof.web.rendering import Paging, redirect, render
from turnproof.web.results.queries import PageNumber
from turnproof.workspace.authoring.generation_jobs import own_generations
from turnproof.workspace.results.baselines import history_up_to, latest_of_each_set
from turnproof.workspace.results.runs import latest_runs, list_runs
from turnproof.workspace.sets import list_sets
from turnproof.workspace.setup.setups import list_setups

router = APIRouter()
_RECENT = 10
_IN_A_TREND = 30


@router.get("/")
def landing(request: Request, workspace: CurrentWorkspace) -> Response:
    """Every agent with the latest run of its sets, the recent runs, and the sets that no agent has."""
    if "state" in request.query_params:  # Microsoft sends the browser here after a profile's sign-in
        return redirect(f"/setups/profiles/signed-in?{request.url.query}")
    agents = {setup.name: setup for setup in list_setups(workspace, "agents")}
    sets, latest = list_sets(workspace), _worst_first_by_agent(latest_of_each_set(workspace))
    known = {*latest, *(stored.agent for stored in sets)}
    runs, total = list_runs(workspace, limit=_RECENT)
    return render(
        request,
        workspace,
        "results/landing.html",
        agents=agents,
        former=sorted(name for name in known if name and name not in agents),
        sets=sets,
        latest=latest,
        runs=runs,
        total=total,
    )


def _worst_first_by_agent(latest: list[tuple[Run, Summary]]) -> dict[str | None, list[tuple[Run, Summary]]]:
    """Groups runs by agent, worst first. An agent's newest run alone could hide another set that fails."""
    found: dict[str | None, list[tuple[Run, Summary]]] = {}
    for run, summary in sorted(latest, key=lambda each: each[1].pass_rate or 0):
        of_agent = found.setdefault(run.agent, [])
        set_was_deleted = run.set_id is None and run.set_version is not None
        if not set_was_deleted:
            of_agent.append((run, summary))
    return found


@router.get("/runs")
def all_runs(
    request: Request, workspace: CurrentWorkspace, agent: str = "", set: str = "", page: PageNumber = 1
) -> Response:
    """Runs, newest first, of everything or of one agent or set."""
    size = 50
    runs, total = list_runs(
        workspace, agent=agent or None, set_id=set or None, limit=size, offset=(page - 1) * size
    )
    return render(
        request,
        workspace,
        "results/runs.html",
        runs=runs,
        paging=Paging(page, size, total),
        agent=agent,
        set_id=set,
        agents=sorted({run.agent for run, _ in latest_runs(workspace) if run.agent}),
        sets=list_sets(workspace),
    )


@router.get("/agents/{name:path}")
def agent_home(request: Request, workspace: CurrentWorkspace, name: str, trend: str = "") -> Response:
    """An agent's sets, the trend of one, and its recent runs. It works for a deleted agent too."""
    setup = next((setup for setup in list_setups(workspace, "agents") if setup.name == name), None)
    latest = {run.set_id: (run, summary) for run, summary in latest_of_each_set(workspace, name)}
    known = list_sets(workspace)
    if not (setup or latest or any(stored.agent == name for stored in known)):
        raise NotFound(f'There is no agent "{name}".')
    sets = [stored for stored in known if stored.agent in (name, None) or stored.id in latest]
    by_id = {stored.id: stored for stored in sets}
    charted = [by_id[set_id] for set_id in latest if set_id in by_id]
    chosen = next((stored for stored in charted if stored.id == trend), charted[0] if charted else None)
    history = history_up_to(workspace, latest[chosen.id][0], _IN_A_TREND) if chosen else []
    runs, total = list_runs(workspace, agent=name, limit=_RECENT)
    return render(
        request,
        workspace,
        "results/agent.html",
        agent=name,
        setup=setup,
        sets=sets,
        latest=latest,
        generations=[each for each in own_generations(workspace) if each.agent == name and not each.is_seen],
        charted=charted,
        chosen=chosen,
        trend=trend_of(history),
        runs=runs,
        total=total,
    )
