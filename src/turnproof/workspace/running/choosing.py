"""Choosing the cases of a run: by tag, by id and by name. A name that fits nothing is refused."""

from collections.abc import Sequence

from turnproof.model.errors import NotFound, TurnproofError, suggest
from turnproof.model.testset import Case, TestSet
from turnproof.model.text import quote
from turnproof.workspace.running.run_facts import tags_of

_MOST_SUGGESTED_FROM = 2000


def chosen_cases(
    test_set: TestSet, tags: Sequence[str], exclude_tags: Sequence[str], case_ids: Sequence[str]
) -> list[Case]:
    """The cases that all three choices let through. With no choice, the set's own list."""
    cases = test_set.cases
    if tags or exclude_tags:
        known = tags_of(test_set)
        # A mistyped exclusion would send the very cases that were to be kept from the agent.
        for tag in sorted({*tags, *exclude_tags} - known):
            raise TurnproofError(f'No case of "{test_set.name}" has the tag "{tag}". {suggest(tag, known)}')
        cases = [case for case in cases if set(case.tags).isdisjoint(exclude_tags)]
    if tags:
        cases = [case for case in cases if not set(case.tags).isdisjoint(tags)]
    if chosen := set(case_ids):
        for case_id in chosen.difference(*((case.id, case.written_id) for case in test_set.cases)):
            raise NotFound(f'"{test_set.name}" has no case "{case_id}". It may have been deleted.')
        cases = [case for case in cases if case.id in chosen or case.written_id in chosen]
    if test_set.cases and not cases:
        raise TurnproofError(f'No case of "{test_set.name}" is left by this choice of tags and cases.')
    return cases


def ids_of_named(test_set: TestSet, names: Sequence[str]) -> list[str]:
    """The ids of the cases that are meant. A written case's name stands for all its rows and wordings."""
    return [str(case.id) for name in names for case in _named(test_set, name)]


def _named(test_set: TestSet, name: str) -> list[Case]:
    cases = test_set.cases
    exact = [case for case in cases if name in (case.title, case.id, case.written_id, _written_title(case))]
    if exact:
        return exact
    partly = [case for case in cases if name.strip() and name.casefold() in case.title.casefold()]
    if not partly:
        advice = suggest(name, {case.title for case in cases[:_MOST_SUGGESTED_FROM]})
        raise NotFound(f'"{test_set.name}" has no case {quote(name)}. {advice}')
    if len({case.written_id for case in partly}) > 1:
        some = ", ".join(quote(case.title, 60) for case in partly[:5])
        raise TurnproofError(f"Several cases match {quote(name)}, such as {some}. Give a whole name.")
    return partly


def _written_title(case: Case) -> str:
    return case.variant.title if case.variant else case.title
