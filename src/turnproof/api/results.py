"""A run's results, and people's reviews of their grades."""

from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Path, Query, Response
from pydantic import Field

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.api.responses import LARGEST, Page, Paged, Paging, Window, as_json
from turnproof.api.runs import NamedRun
from turnproof.api.sets import Version
from turnproof.formats import run_json
from turnproof.formats.run_json import CaseResult, RunDocument
from turnproof.model.base import Model
from turnproof.model.case_history import CaseInRun, UnstableCases
from turnproof.model.errors import NotFound
from turnproof.model.grades import Status, parse_statuses
from turnproof.model.outline import ResultFilter
from turnproof.model.run import Result, Run
from turnproof.model.stored import StoredSet
from turnproof.workspace.authoring.expectations import expect_reply
from turnproof.workspace.authoring.scripting import add_script
from turnproof.workspace.results import case_history, reviews, runs
from turnproof.workspace.workspace import Workspace

router = APIRouter(prefix="/runs/{run_id}", tags=["Results"])

Position = Annotated[int, Path(ge=0, le=LARGEST, description="The result's place in the run, from 0.")]
Order = Annotated[Literal["cases", "failures"], Query(description="As the cases stand, or failures first.")]


def _filter(
    status: Annotated[
        str | None, Query(description="Such as `failed,error`. With `check`, that check's.")
    ] = None,
    check: str | None = None,
    tag: str | None = None,
    q: Annotated[str | None, Query(description="A text in the name, questions or replies.")] = None,
    close_calls: Annotated[bool, Query(description="Only those with a score near its pass score.")] = False,
    cause: Annotated[str | None, Query(description="The id of one of the run's `causes`.")] = None,
) -> ResultFilter:
    return ResultFilter(parse_statuses(status) if status else (), check, tag, q, close_calls, cause)


Filter = Annotated[ResultFilter, Depends(_filter)]


class RunResults(RunDocument):
    """A run as `--json` prints it, with one page of its results. The first has `groups` and `causes`."""

    page: Page
    readable: bool = Field(description="If not, its starter has not shared it, and no result is given.")


class Reviewing(Model):
    """A person's review of a grade. What is left out stays as it is, and null removes it."""

    verdict: Literal[Status.PASSED, Status.FAILED] | None = Field(None, description="Overrules the grade.")
    comment: str | None = None
    judged_well: bool | None = Field(None, description="Thumbs up or down for the grader.")


class Expecting(Model):
    """Which reply to expect from now on."""

    turn: int = Field(0, ge=0)
    card: bool = Field(False, description="Expect its cards rather than its text.")
    based_on: Version | None = Field(None, description="By default, the version of the set that was run.")


def _found(
    workspace: Workspace, run: Run, which: ResultFilter, order: str, window: Window
) -> tuple[list[Result], int]:
    positions, total = runs.find_results(
        workspace, run, which, failures_first=order == "failures", offset=window.offset, limit=window.limit
    )
    return runs.read_results(workspace, run, positions), total


@router.get("", response_model=RunResults)
def get_run(
    workspace: CurrentWorkspace, run: NamedRun, which: Filter, paging: Paging, order: Order = "cases"
) -> Response:
    """A run as `--json` prints it, with one page of its results. The summary is always of the whole run."""
    if not workspace.access.may_read(run):
        summary = runs.summary_of(workspace, run)
        return as_json(RunResults.of(run, summary, page=paging.page(0), readable=False))
    results, total = _found(workspace, run, which, order, paging)
    report = replace(runs.report_of(workspace, run), results=lambda: iter(results))
    is_first, page = paging.offset == 0, paging.page(total)
    document = b"".join(run_json.write(report, RunResults, with_groups=is_first, page=page, readable=True))
    return Response(document, media_type="application/json")


@router.get("/results", response_model=Paged[CaseResult])
def list_results(
    workspace: CurrentWorkspace, run: NamedRun, which: Filter, paging: Paging, order: Order = "cases"
) -> Response:
    """A page of the results that pass a filter."""
    results, total = _found(workspace, run, which, order, paging)
    return as_json({"items": list(map(CaseResult.of, results)), "page": paging.page(total)})


@router.get("/results/{position}", response_model=CaseResult)
def get_result(workspace: CurrentWorkspace, run: NamedRun, position: Position) -> Response:
    """One result, with its evidence and its raw traffic."""
    if found := runs.read_results(workspace, run, [position]):
        return as_json(CaseResult.of(found[0]))
    raise NotFound(f"Run {run.id} has no result at position {position}.")


@router.get("/results/{position}/history")
def get_history(workspace: CurrentWorkspace, run: NamedRun, position: Position) -> list[CaseInRun]:
    """How the result's case fared in the last ten runs of its set on the same agent, newest first."""
    if history := case_history.history_of_result(workspace, run, position):
        return history
    raise NotFound(f"Run {run.id} has no result at position {position}.")


@router.get("/unstable")
def list_unstable_cases(workspace: CurrentWorkspace, run: NamedRun) -> UnstableCases:
    """The cases whose verdict came and went over this run and up to nine whole runs before it."""
    return case_history.unstable_cases(workspace, run)


@router.patch("/results/{position}/grades/{index}/review", response_model=CaseResult)
def review_grade(
    workspace: CurrentWorkspace, run: NamedRun, position: Position, index: int, asked: Reviewing
) -> Response:
    """Overrules a grade, comments on it, or marks how well it was judged. Grades are counted from 0."""
    changes = asked.model_dump(exclude_unset=True)
    return as_json(CaseResult.of(reviews.review(workspace, run, position, index, **changes)))


@router.delete("/results/{position}/grades/{index}/review", response_model=CaseResult)
def clear_review(workspace: CurrentWorkspace, run: NamedRun, position: Position, index: int) -> Response:
    """Gives a grade back to the machine."""
    return as_json(CaseResult.of(reviews.clear(workspace, run, position, index)))


@router.post("/results/{position}/script")
def save_as_script(workspace: CurrentWorkspace, run: NamedRun, position: Position) -> StoredSet:
    """Adds a simulated conversation to the end of its set, as a case that sends the same messages."""
    return add_script(workspace, run, position)[0]


@router.post("/results/{position}/expect")
def use_as_expectation(
    workspace: CurrentWorkspace, run: NamedRun, position: Position, asked: Expecting
) -> StoredSet:
    """Saves a reply or its cards as the case's expectation, in a new version of the set."""
    return expect_reply(workspace, run, position, asked.turn, card=asked.card, based_on=asked.based_on)
