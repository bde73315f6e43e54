"""How long an agent's rate makes a run take."""

from collections.abc import Iterable

from turnproof.agents.base import Agent
from turnproof.model.rate import Estimate, parse_limit
from turnproof.workspace.running.case_runner import messages_of
from turnproof.workspace.running.pacing import least_seconds
from turnproof.workspace.running.planning import Plan
from turnproof.workspace.workspace import Workspace


def count_messages(plan: Plan, positions: Iterable[int]) -> int:
    """How many messages the cases at these positions send."""
    cases, repeat = plan.test_set.cases, plan.run.settings.repeat
    return sum(messages_of(cases[position // repeat]) for position in positions)


def store_estimate(workspace: Workspace, plan: Plan, agent: Agent, messages: int) -> None:
    """Notes in a stored run how long so many messages take, where the rate holds them up."""
    run, estimate = plan.run, None
    if agent.rate:
        # The rate holds across runs, so what earlier ones sent can hold this one up.
        ages = workspace.store.sends.ages(run.agent or "")
        if seconds := least_seconds(messages, list(map(parse_limit, agent.rate)), ages):
            estimate = Estimate(seconds=seconds, rate=agent.rate)
    if estimate != run.settings.estimate:
        run.settings.estimate = estimate
        workspace.store.runs.update(run.id, settings=run.settings.model_dump())
