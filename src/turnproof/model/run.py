"""Runs and their results."""

from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from pydantic import Field

from turnproof.model.advice import Advice, Advised
from turnproof.model.base import Model
from turnproof.model.confirmation import Confirmation
from turnproof.model.conversation import Conversation, Exchange
from turnproof.model.figures import FIGURES, LATENCY
from turnproof.model.gate_settings import GateSettings
from turnproof.model.grades import Grade, Status, roll_up
from turnproof.model.rate import Estimate
from turnproof.model.sampling import Sampling
from turnproof.model.testset import Case, CheckSpec


class RunStatus(StrEnum):
    """Where a run stands."""

    RUNNING = "running"
    COMPLETED = "completed"
    STOPPED = "stopped"
    """Someone stopped it."""
    INTERRUPTED = "interrupted"
    """Its process died."""
    ABORTED = "aborted"
    """It could not go on; its message says why."""


class Stage(Model):
    """Work that follows the conversations, such as fetching transcripts. A stage fails alone."""

    status: Literal["pending", "running", "completed", "error"]
    message: str | None = None
    advice: tuple[Advice, ...] = ()
    """The ways out that the message gives."""

    @property
    def explanation(self) -> Advised:
        """The message with its advice."""
        return Advised(self.message or "", self.advice)


class Chosen(Model):
    """The options that someone chose for a run, which Run again repeats."""

    tags: list[str] = Field(default_factory=list)
    exclude_tags: list[str] = Field(default_factory=list)
    case_ids: list[str] = Field(default_factory=list)
    replaces_checks: bool = False
    """Whether the set's checks were replaced. Its snapshot has the new ones, which may quote a secret."""
    concurrency: int | None = None


class GateOptions(Model):
    """What a command added to a run's gate, so that its page and reports give the same verdict."""

    min_pass_rate: float | None = None
    baseline: str | None = None
    """The id of the baseline run."""
    regressions: list[str] = Field(default_factory=list)
    """The objections that came from the baseline, which may be a file that only the command had."""


class RunSettings(Model):
    """The settings that a run froze, less secrets."""

    agent: dict[str, Any] = Field(default_factory=dict)
    judge: dict[str, Any] | None = None
    profile: str | None = None
    case_profiles: list[str] = Field(default_factory=list)
    """The profiles that cases have as their own. A worker connects as each before it reads any case."""
    every_case_has_profile: bool = False
    """If so, the agent is not connected as `profile`, which it might refuse for being none."""
    concurrency: int = 1
    repeat: int = 1
    regrades: str | None = None
    """The run or file whose recorded replies are graded; no agent is called."""
    regrades_unfinished: bool = False
    """Whether the run that it regrades ended early. It then lacks the same replies, and ends as stopped."""
    shares_replies: bool = False
    """Whether it regrades a whole stored run, whose replies stay as they are and need not be copied first."""
    reruns: str | None = None
    studio_run: str | None = None
    """The id of the evaluation in Copilot Studio whose verdicts it holds. It has no questions or replies."""
    from_dialogues: bool = False
    """Whether it records what a program said through `Dialogue` or `talk`. `last` passes over such a run."""
    schedule: str | None = None
    """The id of the schedule that started it."""
    chosen: Chosen = Field(default_factory=Chosen)
    varied: bool = False
    """Whether it leaves some of the set's cases out, or replaces their checks."""
    has_variants: bool = False
    """Whether some of its cases are the rows or wordings of a written case."""
    gate: GateSettings | None = None
    """The gate of its set and workspace."""
    gate_options: GateOptions | None = None
    outside_gates: list[int] = Field(default_factory=list)
    """The numbers, from 0, of the cases that have `known_issue` or `skip`."""
    gated_by_tag: list[int] = Field(default_factory=list)
    """Where a gate states only `tags`, the numbers of the cases that have one. All others must pass."""
    set_sizes: dict[str, int] = Field(default_factory=dict)
    """In the run of a folder, how many cases each set has, in order."""
    confirmation: Confirmation | None = None
    confirms: str | None = None
    """The run of which this is one round of retries."""
    commit: str | None = None
    """The git commit of the workspace's folder when the run began."""
    branch: str | None = None
    labels: list[str] = Field(default_factory=list)
    gate_unmet: bool = False
    """Whether it was given a gate, and has not met it. `--baseline last` passes over such a run."""
    gate_met: bool = False
    """Whether it was given a gate and met it, so that its failures were accepted."""
    estimate: Estimate | None = None
    """From when it was started or last resumed. None if the agent's rate does not hold it up."""


class Run(Model):
    """One execution of a test set."""

    id: str
    name: str
    agent: str | None
    set_id: str | None
    set_name: str
    set_version: int | None
    snapshot: str
    """The test set as it was run."""
    planned: int
    """How many results the whole run has."""
    settings: RunSettings
    status: RunStatus = RunStatus.RUNNING
    message: str | None = None
    advice: tuple[Advice, ...] = ()
    """The ways out that the message gives."""
    notice: str | None = None
    """What holds it up at the moment, such as throttling. None once it has ended."""
    stages: dict[str, Stage] = Field(default_factory=dict)
    started_by: str
    shared: bool = False
    background: bool = False
    """Whether workers run it, and so recover it, rather than the command that started it."""
    started_at: datetime
    finished_at: datetime | None = None
    production: Sampling | None = Field(None, exclude_if=lambda production: production is None)
    """Set if it grades real users' conversations. Such a run says nothing about any test set."""

    @property
    def explanation(self) -> Advised:
        """The message with its advice."""
        return Advised(self.message or "", self.advice)

    @property
    def cases(self) -> int:
        """How many cases it has. Each has a result for each repeat."""
        return self.planned // self.settings.repeat


class EarlierGrade(Model):
    """A grade from before a regrade, with the check that gave it."""

    check: CheckSpec | None
    grade: Grade


class Result(Model):
    """One case's conversation and grades. The case has its effective checks."""

    position: int
    """Its place in the run. The repeats of a case stand together."""
    case: Case
    conversation: Conversation
    grades: list[Grade]
    unfinished: bool = False
    """The run ended before this case had its chance, so `resume` runs it again."""
    awaits_last_look: bool = False
    """Its conversation may yet get a message, and the process that ran it has not looked again."""
    earlier_grades: list[EarlierGrade] = Field(default_factory=list)
    """While it waits to be regraded, the grades from which verdicts and reviews may be kept."""

    @property
    def status(self) -> Status:
        """The roll-up of its grades."""
        return roll_up(self.grades)

    @property
    def exchanges(self) -> list[Exchange]:
        """What the user did and what came back, in order, with the turns that were not reached."""
        return self.conversation.exchanges(self.case.turns)

    def last_exchange(self, turn: int) -> Exchange | None:
        """The exchange that ends a turn, or None if the case has no such turn."""
        return next((each for each in self.exchanges if each.index == turn and each.ends_turn), None)

    @property
    def deciding_grade(self) -> Grade | None:
        """The first grade that gives the case its status."""
        status = self.status
        return next((grade for grade in self.grades if grade.critical and grade.final == status), None)

    @property
    def figures(self) -> dict[str, list[float]]:
        """For each figure of its replies and grades, the values that count in a summary."""
        found: dict[str, list[float]] = {}
        for reply in self.conversation.replies:
            for name, value in reply.all_figures.items():
                if not reply.fault or (name in FIGURES and FIGURES[name].summed_up_as == "total"):
                    found.setdefault(name, []).append(value)
        for grade in self.grades:
            for name, value in grade.figures.items():
                found.setdefault(name, []).append(value)
        return found

    @property
    def latencies(self) -> list[float]:
        """The response times of its answered turns."""
        return self.figures.get(LATENCY.name, [])
