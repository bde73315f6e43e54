"""One case of a run: its conversation, its transcript, and what a person says of its grades."""

from typing import Annotated, Any, Literal, NamedTuple

from fastapi import APIRouter, Depends, Form, Path, Request, Response

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.model.errors import Conflict, NotFound
from turnproof.model.grades import Status
from turnproof.model.run import Result, Run
from turnproof.web.rendering import redirect, render, url
from turnproof.web.results.queries import CurrentFilters, CurrentRun, Filters
from turnproof.workspace.access import Action
from turnproof.workspace.authoring.expectations import expect_reply, is_unread
from turnproof.workspace.authoring.scripting import add_script
from turnproof.workspace.connections import agent_names
from turnproof.workspace.results import reviews
from turnproof.workspace.results.case_history import history_of_result
from turnproof.workspace.results.runs import neighbours_of, read_results
from turnproof.workspace.workspace import Workspace

router = APIRouter(prefix="/runs/{run_id}/cases/{number}")
Number = Annotated[int, Path(ge=1, le=10_000_000)]
_JUDGED_WELL = {"well": True, "badly": False, "clear": None}


class _Clash(NamedTuple):
    """A comment that was not saved, because someone else had changed that grade's."""

    grade: int
    typed: str
    message: str


def _result(workspace: CurrentWorkspace, run: CurrentRun, number: Number) -> Result:
    if found := read_results(workspace, run, [number - 1]):
        return found[0]
    raise NotFound(f"This run has no result for case {number}{' yet' if number <= run.planned else ''}.")


CurrentResult = Annotated[Result, Depends(_result)]


@router.get("")
def case_page(
    request: Request,
    workspace: CurrentWorkspace,
    run: CurrentRun,
    result: CurrentResult,
    filters: CurrentFilters,
    listed: Status | None = None,
    note: int | None = None,
) -> Response:
    """The conversation with its grades. An overruled case keeps the place in which it was `listed`."""
    return _page(request, workspace, run, result, filters, listed, note=note)


def _page(
    request: Request,
    workspace: Workspace,
    run: Run,
    result: Result,
    filters: Filters,
    listed: Status | None,
    *,
    note: int | None = None,
    clash: _Clash | None = None,
) -> Response:
    listed = listed or result.status
    earlier, later = neighbours_of(workspace, run, filters.which, result.position, listed)
    return render(
        request,
        workspace,
        "results/case.html",
        status=409 if clash else 200,
        clash=clash,
        run=run,
        result=result,
        filters=filters,
        listed=listed,
        note=note,
        earlier=earlier,
        later=later,
        history=history_of_result(workspace, run, result.position),
        may_run_case=bool(result.case.id)
        and not run.settings.studio_run
        and run.agent in agent_names(workspace)
        and workspace.access.may(Action.RUN, run.agent),
    )


@router.get("/transcript")
def transcript_page(
    request: Request, workspace: CurrentWorkspace, run: CurrentRun, result: CurrentResult
) -> Response:
    """The traffic of each turn, and the platform's own transcript."""
    return render(request, workspace, "results/transcript.html", run=run, result=result)


@router.get("/transcript.json")
def transcript_file(run: CurrentRun, result: CurrentResult) -> Response:
    """All that was recorded of the conversation."""
    disposition = f'attachment; filename="transcript-{run.id}-{result.position + 1}.json"'
    content = result.conversation.model_dump_json(indent=2)
    return Response(content, media_type="application/json", headers={"Content-Disposition": disposition})


@router.post("/grades/{grade}")
def review(
    request: Request,
    workspace: CurrentWorkspace,
    run: CurrentRun,
    number: Number,
    grade: Number,
    filters: CurrentFilters,
    listed: Status | None = None,
    verdict: Annotated[Literal["passed", "failed", "clear"] | None, Form()] = None,
    judged: Annotated[Literal["well", "badly", "clear"] | None, Form()] = None,
    comment: Annotated[str, Form()] = "",
    comment_based_on: Annotated[str, Form()] = "",
) -> Response:
    """Saves a person's review of a grade: an edited comment, a verdict, or whether it was judged well."""
    changes: dict[str, Any] = {"comment": comment, "comment_based_on": comment_based_on}
    if verdict:
        changes["verdict"] = None if verdict == "clear" else Status(verdict)
    if judged:
        changes["judged_well"] = _JUDGED_WELL[judged]
    try:
        result = reviews.review(workspace, run, number - 1, grade - 1, **changes)
    except reviews.CommentClash as error:
        clash = _Clash(grade, comment, str(error))
        return _page(request, workspace, run, _result(workspace, run, number), filters, listed, clash=clash)
    note = grade if judged in ("well", "badly") and not comment else None
    address = url("runs", run.id, "cases", number, **filters.given, listed=listed, note=note)
    return redirect(f"{address}#grade-{grade}", _saved(result.status) if verdict else "Saved.")


def _saved(status: Status) -> str:
    if status == Status.SKIPPED:
        return (
            "Saved. The case counts as skipped, as its later turns were never sent. To test them, correct "
            "the check or the expectation that stopped it, then choose Run this case."
        )
    return f"Saved. The case is {'an error' if status == Status.ERROR else status}."


@router.post("/script")
def save_as_script(workspace: CurrentWorkspace, run: CurrentRun, number: Number) -> Response:
    """Adds a simulated conversation to its test set as a scripted case, and opens that."""
    stored, case_id = add_script(workspace, run, number - 1)
    return redirect(url("sets", stored.id, case=case_id), "Added a case that sends the same messages.")


@router.post("/turns/{turn}/expect")
def expect(
    workspace: CurrentWorkspace,
    run: CurrentRun,
    number: Number,
    turn: Number,
    filters: CurrentFilters,
    listed: Status | None = None,
    card: Annotated[bool, Form()] = False,
) -> Response:
    """Makes the turn's reply, or its card, what the test set expects."""
    address = url("runs", run.id, "cases", number, **filters.given, listed=listed)
    try:
        stored = expect_reply(workspace, run, number - 1, turn - 1, card=card)
    except Conflict as error:
        return redirect(address, str(error), is_success=False)
    saved = f'Version {stored.number} of "{stored.name}" expects this {"card" if card else "reply"}.'
    if not card and is_unread(workspace, stored, _result(workspace, run, number).case.id or "", turn - 1):
        advice = "But no check reads it. Choose Edit case, and add Meaning."
        return redirect(address, f"{saved} {advice}", is_success=False)
    return redirect(address, f"{saved} This run's grades stay as they are.")
