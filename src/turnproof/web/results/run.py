"""A run's page, and the actions on it."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.formats.reports.decisions import retry_summary, set_aside
from turnproof.model.errors import Forbidden, TurnproofError
from turnproof.model.run import Run, RunStatus
from turnproof.web.rendering import Paging, redirect, render, url
from turnproof.web.results.causes import page_with_causes
from turnproof.web.results.queries import CurrentFilters, CurrentRun, Filters, PageNumber
from turnproof.workspace.connections import agent_names, entries
from turnproof.workspace.results import runs
from turnproof.workspace.results.gating import has_gate, present_objections
from turnproof.workspace.running.replanning import remainder_of
from turnproof.workspace.setup import local_models
from turnproof.workspace.workspace import Workspace

router = APIRouter()
_GROUPS = 20
_ROWS = 50


@router.get("/runs/{run_id}")
def run_page(
    request: Request,
    workspace: CurrentWorkspace,
    run: CurrentRun,
    filters: CurrentFilters,
    page: PageNumber = 1,
) -> Response:
    """The figures, and a page of cases, failures first."""
    return _page(request, workspace, run, filters, page)


@router.get("/runs/{run_id}/status")
def run_status(run: CurrentRun) -> Response:
    """The run's status alone, which its page asks for between refreshes."""
    return Response(run.status, media_type="text/plain")


def _judge_offer(workspace: Workspace, run: Run) -> dict[str, Any]:
    return {
        "need_for_a_judge": local_models.need_for_a_judge(workspace, run),
        "has_judge": bool(entries(workspace, "judge")),
        "download_size": local_models.DOWNLOAD_SIZE,
    }


def _page(
    request: Request,
    workspace: Workspace,
    run: Run,
    filters: Filters,
    page: int = 1,
    refused_name: tuple[str, str] | None = None,
) -> Response:
    readable = workspace.access.may_read(run)
    outlines, total = runs.find_outlines(
        workspace, run, filters.which, offset=(page - 1) * _ROWS, limit=_ROWS
    )
    results = runs.read_results(workspace, run, [each.position for each in outlines]) if readable else []
    # Grouping reads every result's outline, which is too much for each refresh of a run that is under way.
    is_grouped = readable and run.settings.has_variants and run.status != RunStatus.RUNNING
    draw = partial(
        render,
        request,
        workspace,
        "results/run.html",
        status=422 if refused_name else 200,
        run=run,
        summary=runs.summary_of(workspace, run),
        readable=readable,
        outlines=outlines,
        results={result.position: result for result in results},
        groups=runs.report_of(workspace, run).groups(worst=_GROUPS) if is_grouped else ([], 0),
        unmet=present_objections(workspace, run)
        if has_gate(run) and run.status != RunStatus.RUNNING
        else None,
        left_out=set_aside(runs.report_of(workspace, run)) if readable and run.finished_at else [],
        retries=retry_summary(run),
        filters=filters,
        paging=Paging(page, _ROWS, total),
        others=runs.runs_like(workspace, run),
        remainder=remainder_of(workspace, run),
        agent_is_set_up=run.agent in agent_names(workspace),
        refused_name=refused_name,
        **_judge_offer(workspace, run),
    )
    return page_with_causes(workspace, run, lambda causes: draw(causes=causes))


@router.post("/runs/{run_id}/rename")
def rename(
    request: Request, workspace: CurrentWorkspace, run: CurrentRun, name: Annotated[str, Form()] = ""
) -> Response:
    """Gives the run another name."""
    try:
        runs.rename_run(workspace, run, name)
    except Forbidden:
        raise
    except TurnproofError as error:
        return _page(request, workspace, run, Filters(), refused_name=(name, str(error)))
    return redirect(url("runs", run.id), "The run has its new name.")


@router.post("/runs/{run_id}/stop")
def stop(workspace: CurrentWorkspace, run: CurrentRun) -> Response:
    """Asks the run to stop."""
    runs.stop_run(workspace, run)
    return redirect(url("runs", run.id), "The run is stopping. What is done is kept.")


@router.post("/runs/{run_id}/delete")
def delete(workspace: CurrentWorkspace, run: CurrentRun) -> Response:
    """Deletes the run with its results."""
    runs.delete_run(workspace, run)
    home = url("agents", run.agent) if run.agent in agent_names(workspace) else url("runs")
    return redirect(home, f'The run "{run.name}" is deleted.')
