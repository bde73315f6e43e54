"""What resuming a run would do. An agent acts on messages, so we say which it would get twice."""

from typing import NamedTuple

from turnproof.model.run import Result, Run, RunStatus
from turnproof.model.text import count
from turnproof.workspace.access import Action
from turnproof.workspace.running.circuit_breaker import turned_away
from turnproof.workspace.workspace import Workspace

_MOST_NUMBERS = 10


class Remainder(NamedTuple):
    """What is left of a run that has ended."""

    has_cases: bool = False
    warning: str | None = None
    """Which of them the agent may have received already."""


def remainder_of(workspace: Workspace, run: Run) -> Remainder:
    """What `resume` would ask the agent. A completed run has cases left if a worker was lost on the way."""
    workspace.access.require(Action.VIEW, run.agent)
    results = workspace.store.results
    if run.status == RunStatus.RUNNING or run.settings.regrades or not results.has_unfinished(run.id):
        return Remainder()
    begun = results.read(run.id, results.unfinished_with_replies(run.id))
    numbers = [result.position + 1 for result in begun if _may_have_arrived(result)]
    if numbers:
        listed = ", ".join(map(str, numbers[:_MOST_NUMBERS])) + (", …" if numbers[_MOST_NUMBERS:] else "")
        return Remainder(
            True,
            f"The agent may already have acted on {count(len(numbers), 'unfinished conversation')} "
            f"(number {listed}). Resuming sends those messages again, from the first turn.",
        )
    if run.status == RunStatus.INTERRUPTED:  # a command does not record which conversations it has begun
        return Remainder(
            True,
            "The agent may already have acted on conversations that were under way when the run was "
            "interrupted. Resuming sends those messages again, from the first turn.",
        )
    return Remainder(True)


def _may_have_arrived(result: Result) -> bool:
    return any(not turned_away(reply.fault) for reply in result.conversation.replies)
