"""Reviewing a run's grades, and improving its checks from the marks."""

import asyncio

from fastapi import APIRouter
from pydantic import Field

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.api.results import Filter, Position
from turnproof.api.runs import NamedRun
from turnproof.grading.calibration import Calibration
from turnproof.model.base import Model
from turnproof.model.stored import StoredSet
from turnproof.model.testset import RubricExample
from turnproof.workspace.authoring import tuning
from turnproof.workspace.results.review_queue import GradePlace, review_queue
from turnproof.workspace.running.calibration import calibrate_marks

router = APIRouter(prefix="/runs/{run_id}", tags=["Results"])


class QueuedGrade(Model):
    """A grade to review."""

    position: int
    index: int


class Calibrations(Model):
    """What `calibrate --json` prints."""

    calibrations: list[Calibration]


class Rescoring(Model):
    """A suggested pass score to accept."""

    check: str
    pass_score: float = Field(description="It is refused unless the marks still suggest it.")


class ExampleGrade(Model):
    """What a reviewed reply is an example of."""

    grade: int = Field(ge=1, le=5)
    reason: str = Field("", max_length=10_000)


@router.get("/review-queue")
def draw_review_queue(workspace: CurrentWorkspace, run: NamedRun, which: Filter) -> list[QueuedGrade]:
    """Grades that nobody has marked: close calls, then a random sample. Each call draws afresh."""
    return [QueuedGrade(position=at, index=index) for at, index in review_queue(workspace, run, which)]


@router.get("/calibration")
def get_calibration(workspace: CurrentWorkspace, run: NamedRun) -> Calibrations:
    """How well each check agrees with the marks on its grades."""
    return Calibrations(calibrations=calibrate_marks(workspace, run))


@router.post("/pass-score")
def use_suggested_pass_score(workspace: CurrentWorkspace, run: NamedRun, asked: Rescoring) -> StoredSet:
    """Saves a check's suggested pass score, in a new version of the run's set."""
    return tuning.use_suggested_score(workspace, run, asked.check, asked.pass_score)


@router.post("/results/{position}/grades/{index}/example-trials")
async def try_rubric_example(
    workspace: CurrentWorkspace, run: NamedRun, position: Position, index: int, asked: ExampleGrade
) -> tuning.ExampleTrial:
    """The rubric's agreement on the other marked replies, without this example and with it."""
    candidate = await asyncio.to_thread(tuning.candidate_at, workspace, run, GradePlace(position, index))
    return await tuning.try_example(workspace, run, candidate, candidate.example(asked.grade, asked.reason))


@router.post("/results/{position}/grades/{index}/example")
def add_rubric_example(
    workspace: CurrentWorkspace, run: NamedRun, position: Position, index: int, asked: ExampleGrade
) -> RubricExample:
    """Adds a marked reply to the examples of the rubric that graded it."""
    candidate = tuning.candidate_at(workspace, run, GradePlace(position, index))
    example = candidate.example(asked.grade, asked.reason)
    tuning.add_example(workspace, run, candidate, example)
    return example
