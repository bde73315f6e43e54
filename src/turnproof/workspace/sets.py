"""Finding and reading stored test sets."""

from dataclasses import dataclass

from turnproof.model.base import MAX_CASES
from turnproof.model.errors import NotFound, TurnproofError, suggest
from turnproof.model.stored import StoredSet
from turnproof.model.testset import Case, TestSet
from turnproof.store.search import matching
from turnproof.workspace.access import Action
from turnproof.workspace.workspace import Workspace


def list_sets(workspace: Workspace, agent: str | None = None) -> list[StoredSet]:
    """The current version of each set that the actor may see. An agent's include those of no agent."""
    found = workspace.store.sets.current(workspace.access.visible_agents())
    return [
        stored.seen_by(workspace.actor.id)
        for stored in found
        if agent is None or stored.agent in (agent, None)
    ]


def find_set(workspace: Workspace, name_or_id: str, agent: str | None = None) -> StoredSet:
    """The current version of a set. Where agents have sets of one name, `agent` tells which is meant."""
    known = list_sets(workspace)
    found = [stored for stored in known if stored.id == name_or_id] or [
        s for s in known if s.name == name_or_id
    ]
    if len(found) > 1:
        found = [stored for stored in found if stored.agent == agent] or found
    if not found:
        advice = (
            suggest(name_or_id, {stored.name for stored in known})
            if known
            else "Check the name and the folder."
        )
        raise NotFound(f'There is no file or stored test set "{name_or_id}". {advice}')
    if len(found) > 1:
        ids = ", ".join(f"{stored.id} ({stored.agent})" for stored in found)
        raise TurnproofError(f'Several test sets are named "{name_or_id}". Give the id of one: {ids}.')
    return found[0]


def set_versions(workspace: Workspace, set_id: str) -> list[StoredSet]:
    """Every version of a set, newest first."""
    versions = workspace.store.sets.versions(find_set(workspace, set_id).id)
    return [version.seen_by(workspace.actor.id) for version in versions]


def read_set(workspace: Workspace, stored: StoredSet, first: int = 0, stop: int = MAX_CASES) -> TestSet:
    """A version's content, with its cases from `first` up to `stop`."""
    workspace.access.require(Action.VIEW, stored.agent)
    return workspace.store.snapshots.read(stored.snapshot, first, stop)


@dataclass(frozen=True, slots=True)
class CasePage:
    """Some cases of one version."""

    settings: TestSet
    cases: dict[int, Case]
    """By position in the set, from 0."""
    total: int
    """How many there are on all pages."""


def page_of_cases(
    workspace: Workspace, stored: StoredSet, offset: int, limit: int, words: str = ""
) -> CasePage:
    """A page of all the cases, or of those that hold some words. It blocks."""
    if not words:
        content = read_set(workspace, stored, offset, offset + limit)
        return CasePage(content, dict(enumerate(content.cases, offset)), stored.cases)
    workspace.access.require(Action.VIEW, stored.agent)
    settings, first, blocks = workspace.store.snapshots.read_blocks(stored.snapshot)
    cases, total = dict[int, Case](), 0
    for block in blocks:
        found = list(matching(block, words))
        if shown := found[max(offset - total, 0) : max(offset + limit - total, 0)]:
            parsed = block.cases()
            cases |= {first + index: parsed[index] for index in shown}
        first, total = first + len(block.ids), total + len(found)
    return CasePage(settings, cases, total)
