"""Turning a real user's conversation into a case."""

from typing import NamedTuple

from turnproof.grading.personal_masks import masked_conversation, masked_turn
from turnproof.model.errors import NotFound, TurnproofError
from turnproof.model.grades import Status
from turnproof.model.run import Result, Run
from turnproof.model.sampling import MASKED
from turnproof.model.stored import StoredSet
from turnproof.model.testset import Case
from turnproof.workspace.access import Action
from turnproof.workspace.authoring.chat_cases import as_conversation
from turnproof.workspace.authoring.editing import add_cases, create_set
from turnproof.workspace.results.monitoring import ANSWERED_CHECK
from turnproof.workspace.results.runs import read_results
from turnproof.workspace.sets import find_set, list_sets, read_set
from turnproof.workspace.team.audit import AuditEvent, record
from turnproof.workspace.workspace import Workspace

DEFAULT_SET = "From real conversations"


class AddedCase(NamedTuple):
    """Where a conversation's case is."""

    stored: StoredSet
    case_id: str
    message: str
    """What happened, and what is left to do."""


def add_as_case(workspace: Workspace, run: Run, position: int, test_set: str | None = None) -> AddedCase:
    """Adds a conversation to a set, by default to one that is kept for these. A second call adds nothing.

    All who see the agent can read its sets. So this is audited, and masks even an unmasked run.
    """
    workspace.access.require_reading(run)
    workspace.access.require(Action.EDIT_SETS, run.agent)
    if not run.production:
        raise TurnproofError(f"Run {run.id} did not grade real users' conversations.")
    if not (results := read_results(workspace, run, [position])):
        raise NotFound(f"Run {run.id} has no conversation {position + 1}.")
    case, stored = _case_of(results[0]), _set_for(workspace, run, test_set)
    for each in read_set(workspace, stored).cases:
        if each.source == case.source:
            return AddedCase(stored, each.id or "", f'"{stored.name}" has this conversation already.')
    stored, [case_id] = add_cases(workspace, stored.id, [case], based_on=stored.number)
    record(workspace, AuditEvent.SHARED, f"Conversation {position + 1} of run {run.id}, as a case", run.agent)
    message = f'Added to "{stored.name}". Check what it expects.'
    if any(MASKED in turn.said for turn in case.turns):
        message += " Put test data in the place of what is masked."
    return AddedCase(stored, case_id, message)


def _set_for(workspace: Workspace, run: Run, name_or_id: str | None) -> StoredSet:
    if name_or_id:
        stored = find_set(workspace, name_or_id, run.agent)
        if stored.agent not in (run.agent, None):
            raise TurnproofError(f'"{stored.name}" is for another agent, which other people can see.')
        return stored
    kept = (
        each
        for each in list_sets(workspace, run.agent)
        if (each.name, each.agent) == (DEFAULT_SET, run.agent)
    )
    return next(kept, None) or create_set(workspace, run.agent, {"name": DEFAULT_SET})


def _case_of(result: Result) -> Case:
    """An answer is expected again. A question that got none is expected to get one."""
    turns = [masked_turn(turn) for turn in result.case.turns]
    replies = masked_conversation(result.conversation).replies
    answered = {g.turn for g in result.grades if g.check == ANSWERED_CHECK and g.final == Status.PASSED}
    again = as_conversation(turns, replies).turns
    for index, (turn, reply) in enumerate(zip(turns, replies, strict=True)):
        turn.name = None
        if index in answered:
            # The agent never says a mask, so nothing that holds one can be expected.
            is_usable = again[index].expected and MASKED not in reply.text
            turn.expected = again[index].expected if is_usable else None
            checks = [check for check in again[index].checks if MASKED not in str(check)]
            turn.checks = checks if is_usable else [ANSWERED_CHECK, *(c for c in checks if c != "meaning")]
        elif reply.fault:
            turn.checks = [ANSWERED_CHECK]
    return Case(turns=turns, source=f"a real conversation on {result.case.tags[0]} ({result.case.id})")
