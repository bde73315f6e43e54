"""What `formats/run_json.py` writes, described for OpenAPI."""

from typing import Any

from pydantic import Field

from turnproof.api.responses import Page
from turnproof.model.base import Model
from turnproof.model.conversation import Reply
from turnproof.model.evidence import Citation
from turnproof.model.grades import Grade, Status
from turnproof.model.run import Run
from turnproof.model.summary import Summary


class RunFigures(Run):
    """A run with its figures."""

    summary: Summary


class TurnResult(Reply):
    """What was said in a turn, and all that came back."""

    ask: str
    expected: str | None
    critical: bool
    reply: str | None = Field(description="Null if the turn was not reached, or erred without a message.")
    topics: list[str]
    tools: list[str]
    citations: list[Citation]


class GradeResult(Grade):
    """A grade. Its `status` is a person's verdict where there is one."""

    machine_status: Status


class CaseResult(Model):
    """One case's conversation and grades."""

    case: str
    status: Status
    position: int = Field(description="Its place in the run, from 0.")
    case_id: str
    definition: str = Field(description="A digest of its turns and checks.")
    tags: list[str]
    conversation_id: str | None
    turns: list[TurnResult]
    grades: list[GradeResult]
    transcript: list[Any] | None = None


class Repeats(Model):
    """How often a repeated case passed."""

    case: str
    passed: int
    total: int


class RunResults(RunFigures):
    """A run as `--json` prints it, with one page of its results."""

    results: list[CaseResult]
    page: Page
    readable: bool = Field(description="If not, its starter has not shared it, and no result is given.")
    repeats: list[Repeats] | None = None
    unstable: list[str] | None = None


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


class Gate(Model):
    """Whether a gate is met, and why not."""

    met: bool
    objections: list[str]


class Changes(Model):
    """What changed from a base run to a later one, as `compare --json` prints it."""

    fixed: list[str]
    regressed: list[str]
    undecided: list[str] = Field(description="Cases that passed, and now have no verdict.")
    changed: list[str] = Field(description="Cases whose turns or checks were edited.")
    added: list[str]
    removed: list[str]
    p_value: float
    beyond_noise: bool
    set_regressed: bool = Field(description="Whether the set as a whole got worse beyond noise.")
    not_compared: int = Field(description="How many cases lack a verdict in one of the runs.")
    gate: Gate = Field(description="What `--baseline` would say, with the base run as the baseline.")
    base: RunFigures
    run: RunFigures
    pairs: list[ComparedCase] = Field(
        description="A page of the regressed, fixed, undecided and changed cases."
    )
    page: Page
