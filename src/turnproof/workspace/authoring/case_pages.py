"""A set's cases a page at a time."""

from dataclasses import dataclass

from turnproof.model.stored import StoredSet
from turnproof.model.testset import Case, TestSet
from turnproof.store.case_search import matching
from turnproof.workspace.access import Action
from turnproof.workspace.sets import read_set
from turnproof.workspace.workspace import Workspace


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
