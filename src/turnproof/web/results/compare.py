"""A run compared with another."""

import asyncio
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.api.responses import download
from turnproof.formats.reports.decisions import retry_summary
from turnproof.formats.reports.html import write_comparison
from turnproof.model.comparison import Place, Standing
from turnproof.model.run import Result, Run
from turnproof.web.rendering import Paging, redirect, render, url
from turnproof.web.results.causes import page_with_causes
from turnproof.web.results.queries import CurrentRun, PageNumber
from turnproof.workspace.authoring.exporting import file_name
from turnproof.workspace.connections import agent_names
from turnproof.workspace.results import runs
from turnproof.workspace.results.baselines import default_base
from turnproof.workspace.results.causes import find_cause
from turnproof.workspace.results.comparing import changes_between
from turnproof.workspace.running.confirming import may_confirm, start_confirming, undecided_cases
from turnproof.workspace.workspace import Workspace

router = APIRouter()
_PAIRS = 20


@router.get("/runs/{run_id}/compare")
def compare_page(
    request: Request,
    workspace: CurrentWorkspace,
    run: CurrentRun,
    base: str = "",
    show: str = "",
    cause: str = "",
    page: PageNumber = 1,
) -> Response:
    """What changed since `base`, which is by default the last run that this one can be measured against."""
    others = runs.runs_like(workspace, run)
    base_run = runs.find_run(workspace, base) if base else default_base(workspace, run)
    if base_run is None:
        return render(request, workspace, "results/compare.html", run=run, others=others, comparison=None)
    comparison = changes_between(workspace, base_run, run)
    groups: dict[str, list[Place]] = {kind: places for kind, places in comparison.places.items() if places}
    changed, shown = comparison.each_once(), slice((page - 1) * _PAIRS, page * _PAIRS)
    if cause:
        positions = find_cause(workspace, run, cause).positions
        numbers = {position // run.settings.repeat for position in positions}
        regressed = [place for place in comparison.places["regressed"] if place.after in numbers]
        total, pairs = len(regressed), comparison.pairs(regressed[shown])
    elif show == "all":
        total = run.cases
        pairs = comparison.pairs(comparison.at(range(total)[shown]))
    else:
        total = len(listed := groups.get(show, changed))
        pairs = comparison.pairs(listed[shown])
    draw = partial(
        render,
        request,
        workspace,
        "results/compare.html",
        run=run,
        base=base_run,
        others=others,
        comparison=comparison,
        groups=groups,
        to_confirm=len(undecided_cases(comparison)) if may_confirm(workspace, run) else 0,
        retries=retry_summary(run),
        changes=len(changed),
        show=show if show == "all" or show in groups else "",
        chosen_cause=cause,
        agent_is_set_up=run.agent in agent_names(workspace),
        pairs=pairs,
        before=_results(workspace, base_run, [pair.before for pair in pairs]),
        after=_results(workspace, run, [pair.after for pair in pairs]),
        paging=Paging(page, _PAIRS, total),
    )
    return page_with_causes(workspace, run, lambda causes: draw(causes=causes), comparison)


@router.post("/runs/{run_id}/confirm")
async def confirm(workspace: CurrentWorkspace, run: CurrentRun, base: Annotated[str, Form()]) -> Response:
    """Retries the cases that regressed since `base`."""
    baseline = await asyncio.to_thread(runs.find_run, workspace, base)
    await start_confirming(workspace, run, baseline)
    return redirect(url("runs", run.id, "compare", base=baseline.id))


@router.get("/runs/{run_id}/compare.html")
def compare_report(workspace: CurrentWorkspace, run: CurrentRun, base: str) -> Response:
    """The comparison as a file, with the replies of whichever run the actor may read."""
    sides = runs.find_run(workspace, base), run
    reports = [runs.report_of(workspace, side) if workspace.access.may_read(side) else None for side in sides]
    content = write_comparison(changes_between(workspace, *sides), *reports)
    return download(file_name(f"What changed in {run.name}", ".html"), content)


def _results(workspace: Workspace, run: Run, cases: list[Standing | None]) -> dict[int, Result]:
    """The worst result of each case by its position, or none for someone who may not read them."""
    if not workspace.access.may_read(run):
        return {}
    found = runs.read_results(workspace, run, [case.worst.position for case in cases if case])
    return {result.position: result for result in found}
