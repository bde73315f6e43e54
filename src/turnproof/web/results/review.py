"""Reviewing a run's grades one after another, and what the marks then say about its checks.

The queue is part of the address, as `12.1-40.2` for the first grade of case 12 and the second of case 40.
So it stays the same while its grades are overruled, and the browser's Back button works.
"""

import asyncio
from typing import Annotated, Literal

import yaml
from fastapi import APIRouter, Depends, Form, Query, Request, Response

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.grading.calibration import FEWEST_OF_EACH, calibrate, mark_of
from turnproof.model.errors import Conflict, Forbidden, NotFound, TurnproofError
from turnproof.model.run import Run
from turnproof.model.stored import StoredSet
from turnproof.web.rendering import redirect, render, url
from turnproof.web.results.case import Number
from turnproof.web.results.queries import CurrentFilters, CurrentRun, Filters
from turnproof.workspace.authoring import tuning
from turnproof.workspace.results.review_queue import GradePlace, grade_at, mark, review_queue
from turnproof.workspace.running.calibration import marks_of

router = APIRouter(prefix="/runs/{run_id}")
Queue = Annotated[str, Query(max_length=2000, pattern=r"^([0-9]{1,8}\.[0-9]{1,4}(-|$))*$")]
Step = Annotated[int, Query(ge=1)]


def _place_at(queue: str, step: int) -> tuple[GradePlace, int]:
    """The grade at a step from 1, and how many steps there are."""
    entries = list(filter(None, queue.split("-")))
    if step > len(entries):
        raise NotFound(f"This review has no step {step}.")
    case, grade = map(int, entries[step - 1].split("."))
    return GradePlace(case - 1, grade - 1), len(entries)


def _address(run: Run, filters: Filters, queue: str, step: int, steps: int) -> str:
    if step > steps:
        return url("runs", run.id, "calibration", **filters.given)
    return url("runs", run.id, "review", **filters.given, queue=queue, step=step)


@router.get("/review")
def review_page(
    request: Request,
    workspace: CurrentWorkspace,
    run: CurrentRun,
    filters: CurrentFilters,
    queue: Queue = "",
    step: Step = 1,
) -> Response:
    """One grade of the queue. Without a queue, it draws one from the results that pass the filters."""
    if not queue:
        places = review_queue(workspace, run, filters.which)
        queue = "-".join(f"{position + 1}.{grade + 1}" for position, grade in places)
        notice = None if places else "No grade here is left to review. An error has no grade to mark."
        return redirect(_address(run, filters, queue, 1, len(places)), notice, is_success=False)
    place, steps = _place_at(queue, step)
    result, grade = grade_at(workspace, run, place)
    rubrics = workspace.store.snapshots.read(run.snapshot, 0, 0).rubrics if grade.check == "rubric" else {}
    return render(
        request,
        workspace,
        "results/review.html",
        run=run,
        filters=filters,
        result=result,
        grade=grade,
        index=place.grade,
        is_right=mark_of(grade),
        rubric=rubrics.get(grade.label or ""),
        step=step,
        steps=steps,
        earlier=_address(run, filters, queue, step - 1, steps) if step > 1 else None,
        here=_address(run, filters, queue, step, steps),
        later=_address(run, filters, queue, step + 1, steps),
    )


@router.post("/review")
def mark_and_go_on(
    workspace: CurrentWorkspace,
    run: CurrentRun,
    filters: CurrentFilters,
    queue: Queue,
    verdict: Annotated[Literal["passed", "failed"], Form()],
    step: Step = 1,
    comment: Annotated[str, Form()] = "",
) -> Response:
    """Saves whether the reply should pass, and opens the next."""
    place, steps = _place_at(queue, step)
    mark(workspace, run, place, is_right=verdict == "passed", comment=comment)
    return redirect(_address(run, filters, queue, step + 1, steps))


@router.get("/calibration")
def calibration_page(
    request: Request, workspace: CurrentWorkspace, run: CurrentRun, filters: CurrentFilters
) -> Response:
    """Each check beside all the marks that the run has."""
    checks = []
    for graded in marks_of(workspace, run).values():
        clear = [(item, grade) for item, grade in graded if not grade.close_call]
        apart_from_close_calls = calibrate(clear).agreement if 0 < len(clear) < len(graded) else None
        checks.append((calibrate(graded), apart_from_close_calls, graded))
    return render(
        request,
        workspace,
        "results/calibration.html",
        run=run,
        filters=filters,
        checks=checks,
        fewest=FEWEST_OF_EACH,
    )


@router.post("/calibration")
def use_pass_score(
    workspace: CurrentWorkspace,
    run: CurrentRun,
    check: Annotated[str, Form()],
    pass_score: Annotated[float, Form()],
) -> Response:
    """Saves the suggested pass score in the run's test set."""
    try:
        stored = tuning.use_suggested_score(workspace, run, check, pass_score)
    except Conflict as error:
        return redirect(url("runs", run.id, "calibration"), str(error), is_success=False)
    return _saved(run, f'Version {stored.number} of "{stored.name}" passes at {pass_score:g}.', stored)


def _saved(run: Run, what: str, changed_set: StoredSet | None) -> Response:
    address = url("runs", run.id, "calibration")
    if changed_set and changed_set.path:
        advice = f"Change {changed_set.path} too, as a run of that file does not see this."
        return redirect(address, f"{what} {advice}", is_success=False)
    return redirect(address, f"{what} The next run uses it, and this run's grades stay as they are.")


def _candidate(
    workspace: CurrentWorkspace, run: CurrentRun, number: Number, grade: Number
) -> tuning.Candidate:
    return tuning.candidate_at(workspace, run, GradePlace(number - 1, grade - 1))


Candidate = Annotated[tuning.Candidate, Depends(_candidate)]


@router.get("/cases/{number}/grades/{grade}/example")
def example_page(
    request: Request, workspace: CurrentWorkspace, run: CurrentRun, candidate: Candidate
) -> Response:
    """The form that makes a reviewed reply an example of its rubric."""
    return render(request, workspace, "results/example.html", run=run, candidate=candidate)


@router.post("/cases/{number}/grades/{grade}/example")
async def try_or_add_example(
    request: Request,
    workspace: CurrentWorkspace,
    run: CurrentRun,
    candidate: Candidate,
    level: Annotated[int, Form()],
    reason: Annotated[str, Form(max_length=10_000)] = "",
    add: Annotated[bool, Form()] = False,
) -> Response:
    """Measures what the example would do, or adds it."""
    example, trial, problem = candidate.example(level, reason), None, None
    try:
        if add:
            stored = await asyncio.to_thread(tuning.add_example, workspace, run, candidate, example)
            return _saved(run, f'The rubric "{candidate.name}" has this example.', stored)
        trial = await tuning.try_example(workspace, run, candidate, example)
    except Forbidden:
        raise
    except TurnproofError as error:
        problem = error.args[0]
    return render(
        request,
        workspace,
        "results/example.html",
        status=422 if problem else 200,
        run=run,
        candidate=candidate,
        example=example,
        as_yaml=yaml.safe_dump(
            [example.model_dump(exclude_defaults=True)], allow_unicode=True, sort_keys=False
        ),
        trial=trial,
        problem=problem,
    )
