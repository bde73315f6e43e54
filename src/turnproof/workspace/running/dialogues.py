"""Storing as a run the conversations that a program had through `Dialogue` or pytest's `talk`.

Each conversation is a case: what the program sent, with the checks that it expected. A program can also
assert in its own code, so how it ended is one more grade. Otherwise a failed test could be stored as a pass.
"""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from turnproof.model.base import Model
from turnproof.model.grades import OWN_CODE, Grade, Status
from turnproof.model.run import Result, Run
from turnproof.model.testset import TestSet
from turnproof.workspace.running.driver import keep
from turnproof.workspace.running.planning import RunOptions, new_plan
from turnproof.workspace.workspace import Workspace


class EndedDialogue(Model):
    """A conversation that has ended, without secrets. It is plain data, so it can pass between processes."""

    folder: Path
    """That of its workspace."""
    agent: str
    agent_settings: dict[str, Any]
    profile: str | None
    started_at: datetime
    result: Result

    def add_ending(self, status: Status, reason: str) -> None:
        """Grades how the program ended. If a check ended it, that is not counted a second time."""
        if status != Status.PASSED and status == self.result.status:
            # Should a regrade pass that check, the code after it has still never run.
            status, reason = Status.SKIPPED, "The test ended early, so some of its code did not run."
        self.result.grades.append(Grade(check=OWN_CODE, status=status, reason=reason))


def store_dialogues(
    workspace: Workspace, name: str, dialogues: Sequence[EndedDialogue], *, is_partial: bool = False
) -> Run:
    """Stores conversations with one agent as a completed run. Its base is the last run of that name."""
    first, profiles = dialogues[0], {each.profile for each in dialogues}
    shared_profile = first.profile if len(profiles) == 1 else None
    cases = [
        each.result.case.model_copy(update={"profile": None if shared_profile else each.profile})
        for each in dialogues
    ]
    plan = new_plan(workspace, TestSet(name=name, cases=cases), None, None, RunOptions())
    plan.run.agent, plan.run.started_at = first.agent, min(each.started_at for each in dialogues)
    settings = plan.run.settings
    settings.agent, settings.profile, settings.varied = first.agent_settings, shared_profile, is_partial
    settings.concurrency, settings.from_dialogues = 1, True
    plan.given = [
        each.result.model_copy(update={"position": position, "case": case})
        for position, (each, case) in enumerate(zip(dialogues, plan.test_set.cases, strict=True))
    ]
    return keep(workspace, plan)
