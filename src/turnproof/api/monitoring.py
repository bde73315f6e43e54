"""Grading real users' conversations, their rates, and making cases of them."""

from typing import Annotated

from fastapi import APIRouter, Form, Path, Query, Response
from pydantic import Field

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.api.files import GradingRequest
from turnproof.api.runs import NamedRun, StartedRun, started
from turnproof.model.base import Model
from turnproof.model.errors import TurnproofError
from turnproof.model.sampling import Sampling
from turnproof.model.testset import CheckSpec
from turnproof.workspace.access import Action
from turnproof.workspace.authoring.from_production import add_as_case
from turnproof.workspace.authoring.set_fields import checked_checks
from turnproof.workspace.results.monitoring import MAX_DAYS, Monitoring, monitoring_of
from turnproof.workspace.running.planning import Plan, RunOptions
from turnproof.workspace.running.production import plan_from_dataverse, plan_from_logs

router = APIRouter(tags=["Monitoring"])


class DataverseSample(Sampling):
    """Which of an agent's transcripts to grade."""

    name: str | None = Field(None, description="A name for the run.")
    checks: list[CheckSpec] = Field([], description="Checks besides whether each question was answered.")


class LogSample(GradingRequest):
    """A chat log, and which of its conversations to grade. `checks` are added to the usual one."""

    since: str | None = Field(None, description="Such as 12h or 7d. The conversations then need a timestamp.")
    sample: int = Sampling().sample
    mask: bool = True


class ChoosingSet(Model):
    """Where a case goes."""

    set_id: str | None = Field(None, description='By default "From real conversations", which is made.')


class CaseInSet(Model):
    """The case that stands for a conversation."""

    set_id: str
    version: int
    case_id: str
    message: str


@router.get("/agents/{name:path}/monitoring")
def get_monitoring(
    workspace: CurrentWorkspace, name: str, days: Annotated[int, Query(ge=1, le=MAX_DAYS)] = 30
) -> Monitoring:
    """Answered and error rates by day, and the commonest unanswered questions that the caller may read."""
    return monitoring_of(workspace, name, days)


@router.post("/agents/{name:path}/monitoring", status_code=201, response_model=StartedRun)
async def grade_transcripts(
    workspace: CurrentWorkspace, name: str, asked: DataverseSample | None = None
) -> Response:
    """Fetches a sample of the agent's conversations from Dataverse, and grades it in the background."""
    given = asked or DataverseSample()
    sampling = Sampling.model_validate(given.model_dump(exclude={"name", "checks"}))

    def planning() -> Plan:
        if sampling.source != "dataverse":
            raise TurnproofError("A log is a file. Post it to /agents/{name}/monitoring/logs.")
        options = RunOptions(name, checked_checks(given.checks), name=given.name)
        return plan_from_dataverse(workspace, sampling, options)

    return await started(workspace, planning)


@router.post("/agents/{name:path}/monitoring/logs", status_code=201, response_model=StartedRun)
async def grade_log(
    workspace: CurrentWorkspace, name: str, sent: Annotated[LogSample, Form(media_type="multipart/form-data")]
) -> Response:
    """Grades a sample of a chat log, such as lines of JSON with `messages`, in the background."""

    def planning() -> Plan:
        workspace.access.require(Action.MONITOR, name)
        sampling = Sampling(since=sent.since or None, sample=sent.sample, mask=sent.mask)
        options = RunOptions(name, checked_checks(sent.checks or ()), name=sent.name)
        return plan_from_logs(workspace, sent.read(is_log=True), sent.file_name, sampling, options)

    return await started(workspace, planning)


@router.post("/runs/{run_id}/results/{position}/case")
def add_conversation_as_case(
    workspace: CurrentWorkspace,
    run: NamedRun,
    position: Annotated[int, Path(ge=0, lt=10_000_000)],
    asked: ChoosingSet | None = None,
) -> CaseInSet:
    """Adds a real conversation to a test set, masked. All who see the agent can then read it."""
    added = add_as_case(workspace, run, position, asked.set_id if asked else None)
    stored = added.stored
    return CaseInSet(set_id=stored.id, version=stored.number, case_id=added.case_id, message=added.message)
