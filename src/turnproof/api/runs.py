"""Starting, following and managing runs."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from pydantic_core import to_json
from starlette.exceptions import HTTPException

from turnproof.api.dependencies import AsWritten, CurrentWorkspace, current_workspace
from turnproof.api.responses import A_FILE, Page, Paged, Paging, as_json, download
from turnproof.api.sets import Version
from turnproof.formats.run_json import Changes, Gate, RunFigures
from turnproof.formats.writing import write_run
from turnproof.model.base import Model
from turnproof.model.errors import TurnproofError
from turnproof.model.gate_settings import GateSettings
from turnproof.model.grades import Status
from turnproof.model.run import Run, RunStatus
from turnproof.model.testset import CheckSpec
from turnproof.workspace.authoring.editing import get_set
from turnproof.workspace.authoring.exporting import file_name
from turnproof.workspace.authoring.set_fields import checked_checks
from turnproof.workspace.results import runs
from turnproof.workspace.results.comparing import changes_between
from turnproof.workspace.results.gating import full_report, present_objections
from turnproof.workspace.running.confirming import start_confirming
from turnproof.workspace.running.driver import launch
from turnproof.workspace.running.planning import MAX_CONCURRENCY, Plan, RunOptions, plan_stored
from turnproof.workspace.running.repeating import plan_again
from turnproof.workspace.running.replanning import plan_regrade, plan_rerun, plan_resume
from turnproof.workspace.workspace import Workspace

router = APIRouter(prefix="/runs", tags=["Runs"], route_class=AsWritten)

_SECONDS_BETWEEN_LOOKS = 0.3
_SECONDS_OF_SILENCE = 15


class StartedRun(RunFigures):
    """A run that was handed to the background."""

    notices: list[str]


class ComparedCase(Model):
    """Where a case whose verdict or definition changed stands in each run."""

    case: str
    base_position: int
    base_status: Status
    position: int
    status: Status


class PagedChanges(Changes):
    """What changed from a base run to a later one, with one page of the cases that changed."""

    pairs: list[ComparedCase] = Field(
        description="A page of the regressed, fixed, undecided and changed cases."
    )
    page: Page


_STARTS: dict[str, Any] = {"status_code": 201, "response_model": StartedRun}


def _named_run(workspace: CurrentWorkspace, run_id: str) -> Run:
    return runs.find_run(workspace, run_id)


NamedRun = Annotated[Run, Depends(_named_run)]


class Resuming(Model):
    """How to go on with a run."""

    concurrency: int | None = Field(
        None, description=f"How many cases are worked on at once, from 1 to {MAX_CONCURRENCY:,}."
    )


class Naming(Resuming):
    """What any new run may be given."""

    name: str | None = Field(None, description="By default, the set's name. A long one is shortened.")


class Regrading(Naming):
    """How to grade a run's replies again."""

    checks: list[CheckSpec] = Field([], description="These replace every check of the set and its cases.")


class Rerunning(Naming):
    """How to run the same cases again."""

    agent: str | None = None
    profile: str | None = Field(None, description="The identity to test as.")
    only: list[Status] = Field([], description="Only cases of these statuses. The rest are carried over.")
    cause: str | None = Field(None, description="Only the cases of the cause with this id, likewise.")


class NewRun(Regrading):
    """A run of a stored test set."""

    set_id: str
    version: Version | None = Field(None, description="By default, the current one.")
    agent: str | None = Field(None, description="By default, the set's own, or the only one.")
    profile: str | None = Field(None, description="The identity to test as. By default, the set's.")
    tags: list[str] = Field([], description="Only the cases with one of these tags.")
    exclude_tags: list[str] = Field([], description="Without the cases that have one of these tags.")
    case_ids: list[str] = Field([], description="Only these cases.")
    gate: GateSettings | None = Field(None, description="In place of the set's and the workspace's settings.")
    labels: list[str] = Field([], description="Kept with the run, such as a build number.")
    repeat: int = Field(1, description="How many times each case is run.")


class Repeating(Model):
    """What to run again."""

    case_ids: list[str] = Field([], description="Only these cases. By default, the run's own choice.")


class Confirming(Model):
    """What to confirm a run against."""

    base: str = Field(description="The id of the baseline run.")


class Renaming(Model):
    """A run's new name."""

    name: str


def figures_of(workspace: Workspace, run: Run) -> RunFigures:
    """A run without its results."""
    return RunFigures.of(run, runs.summary_of(workspace, run))


async def started(workspace: Workspace, planning: Callable[[], Plan]) -> Response:
    """Plans a run off the event loop, and launches it."""
    plan = await asyncio.to_thread(planning)
    run = await launch(workspace, plan)
    summary = await asyncio.to_thread(runs.summary_of, workspace, run)
    return as_json(StartedRun.of(run, summary, notices=plan.notices), 201)


def _options(asked: Naming) -> RunOptions:
    given = asked.model_dump(exclude={"set_id", "version", "only", "cause", "gate"})
    if isinstance(asked, NewRun):
        given["gate"] = asked.gate
    return RunOptions(checks=checked_checks(given.pop("checks", ())), **given)


@router.get("", response_model=Paged[RunFigures])
def list_runs(
    workspace: CurrentWorkspace, paging: Paging, agent: str | None = None, set_id: str | None = None
) -> Response:
    """Runs with their figures, newest first. Those of the command line are among them."""
    found, total = runs.list_runs(
        workspace, agent=agent, set_id=set_id, limit=paging.limit, offset=paging.offset
    )
    return as_json({"items": [RunFigures.of(*each) for each in found], "page": paging.page(total)})


@router.post("", **_STARTS)
async def start_run(workspace: CurrentWorkspace, asked: NewRun) -> Response:
    """Starts a run in the background. Follow it at `/runs/{run_id}` or `/runs/{run_id}/events`."""

    def planning() -> Plan:
        stored = get_set(workspace, asked.set_id, asked.version)
        return plan_stored(workspace, stored, _options(asked))

    return await started(workspace, planning)


@router.patch("/{run_id}", response_model=RunFigures)
def rename_run(workspace: CurrentWorkspace, run: NamedRun, asked: Renaming) -> Response:
    """Gives a run another name."""
    runs.rename_run(workspace, run, asked.name)
    return as_json(figures_of(workspace, runs.find_run(workspace, run.id)))


@router.delete("/{run_id}", status_code=204)
def delete_run(workspace: CurrentWorkspace, run: NamedRun) -> None:
    """Deletes a run that has ended, with its results."""
    runs.delete_run(workspace, run)


@router.post("/{run_id}/stop", status_code=202, response_model=RunFigures)
def stop_run(workspace: CurrentWorkspace, run: NamedRun) -> Response:
    """Asks a run to stop. What is done is kept, and its status soon becomes `stopped`."""
    runs.stop_run(workspace, run)
    return as_json(figures_of(workspace, run), 202)


@router.post("/{run_id}/resume", status_code=202, response_model=StartedRun)
async def resume_run(workspace: CurrentWorkspace, run: NamedRun, asked: Resuming | None = None) -> Response:
    """Finishes a run that was stopped or interrupted, or fetches its late evidence."""
    answer = await started(
        workspace, lambda: plan_resume(workspace, run, asked.concurrency if asked else None)
    )
    answer.status_code = 202
    return answer


@router.post("/{run_id}/rerun", **_STARTS)
async def rerun(workspace: CurrentWorkspace, run: NamedRun, asked: Rerunning | None = None) -> Response:
    """Runs the same cases again, as a new run."""
    how = asked or Rerunning()
    return await started(workspace, lambda: plan_rerun(workspace, run, how.only, _options(how), how.cause))


@router.post("/{run_id}/again", **_STARTS)
async def run_again(workspace: CurrentWorkspace, run: NamedRun, asked: Repeating | None = None) -> Response:
    """Runs the set as it is now, with this run's agent, tags or cases, checks and repeats."""
    return await started(workspace, lambda: plan_again(workspace, run, asked.case_ids if asked else ()))


@router.post("/{run_id}/regrade", **_STARTS)
async def regrade(workspace: CurrentWorkspace, run: NamedRun, asked: Regrading | None = None) -> Response:
    """Grades the stored replies again, as a new run. The agent is not called."""
    return await started(workspace, lambda: plan_regrade(workspace, run, _options(asked or Regrading())))


@router.post("/{run_id}/confirm", status_code=202, response_model=RunFigures)
async def confirm_run(workspace: CurrentWorkspace, run: NamedRun, asked: Confirming) -> Response:
    """Sends again the cases that flipped against a baseline, until `settings.confirmation.is_finished`."""
    base = await asyncio.to_thread(runs.find_run, workspace, asked.base)
    run = await start_confirming(workspace, run, base)
    return as_json(await asyncio.to_thread(figures_of, workspace, run), 202)


@router.get("/{run_id}/gate", response_model=Gate)
def gate_of_run(
    workspace: CurrentWorkspace,
    run: NamedRun,
    base: Annotated[str | None, Query(description="The id of a baseline, in place of the run's own.")] = None,
) -> Response:
    """Whether the run meets its gate, as the command line would say."""
    return as_json(
        Gate.of(present_objections(workspace, run, runs.find_run(workspace, base) if base else None))
    )


@router.get("/{run_id}/compare", response_model=PagedChanges)
def compare_runs(
    workspace: CurrentWorkspace,
    run: NamedRun,
    paging: Paging,
    base: Annotated[str, Query(description="The id of the run to compare with.")],
) -> Response:
    """What was fixed and what regressed since a base run, and whether that is beyond noise."""
    comparison = changes_between(workspace, runs.find_run(workspace, base), run)
    page = paging.of([place for place in comparison.each_once() if None not in place])
    pairs = [
        ComparedCase(
            case=new.name,
            base_position=old.position,
            base_status=old.status,
            position=new.position,
            status=new.status,
        )
        for old, new in (
            (was.worst, now.worst) for _, was, now in comparison.pairs(page.items) if was and now
        )
    ]
    return as_json(PagedChanges.of(comparison, pairs=pairs, page=page.page))


@router.get("/{run_id}/export", **A_FILE)
def export_run(
    workspace: CurrentWorkspace,
    run: NamedRun,
    format: Literal["csv", "xlsx", "json", "xml", "md", "html"] = "csv",
    layout: Literal["turnproof", "studio"] = "turnproof",
) -> Response:
    """The whole run as a file. `xml` is JUnit; the `studio` layout is for `csv`."""
    ending = f".{format}"
    return download(file_name(run.name, ending), write_run(full_report(workspace, run), ending, layout))


@router.get(
    "/{run_id}/events",
    response_class=Response,
    responses={200: {"description": "Server-sent events.", "content": {"text/event-stream": {}}}},
)
def follow_run(request: Request, run: NamedRun) -> Response:
    """A `progress` event with the run's figures whenever they change, and an `end` event at its end."""
    return StreamingResponse(
        _events(request, run.id), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"}
    )


async def _events(request: Request, run_id: str) -> AsyncIterator[bytes]:
    def look() -> RunFigures:
        workspace = current_workspace(request)  # rights may be withdrawn while someone listens
        return figures_of(workspace, runs.find_run(workspace, run_id))

    def is_running() -> bool:
        return runs.find_run(current_workspace(request), run_id).status == RunStatus.RUNNING

    last, sent_at = None, 0.0
    with suppress(TurnproofError, HTTPException):
        while not request.app.state.stopping:
            began = time.monotonic()
            figures = await asyncio.to_thread(look)
            if figures.status != RunStatus.RUNNING:
                yield b"event: end\ndata: " + to_json(figures) + b"\n\n"
                return
            cost = time.monotonic() - began
            if figures != last or began - sent_at > _SECONDS_OF_SILENCE:
                yield b"event: progress\ndata: " + to_json(figures) + b"\n\n"
                last, sent_at = figures, began
            # A large run's figures take long to derive, and must not slow the run itself.
            due = time.monotonic() + min(20 * cost, _SECONDS_OF_SILENCE)
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            while time.monotonic() < due and not request.app.state.stopping:
                if not await asyncio.to_thread(is_running):
                    break
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
