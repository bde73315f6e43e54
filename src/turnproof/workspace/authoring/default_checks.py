"""Keeping a case's default check when it gains another.

The default applies only while nothing else checks a case's content. So adding a check would take the default
away, and could turn a failure into a pass. These functions write the default into the case first.
"""

from collections.abc import Sequence

from turnproof.checks.registry import default_check
from turnproof.model.testset import Case, TestSet, check_name
from turnproof.store.editable import Editable


def _with_check(case: Case, name: str | None, settings: TestSet) -> Case:
    """The case with that check, unless it still gets a default or has one of that name."""
    specs = [*settings.checks, *case.checks, *(spec for turn in case.turns for spec in turn.checks)]
    if name is None or default_check(case, settings) or name in map(check_name, specs):
        return case
    return case.model_copy(update={"checks": [name, *case.checks]})


def with_default_kept(case: Case, settings: TestSet) -> Case:
    """The case with the check that it would get if it had none of its own."""
    turns = [turn.model_copy(update={"checks": []}) for turn in case.turns]
    return _with_check(case, default_check(Case(turns=turns), settings), settings)


def keep_defaults(content: Editable, before: TestSet) -> None:
    """Writes into each case the default check that it had under the set's earlier settings."""
    if content.settings.checks == before.checks:
        return
    changes: dict[str, Sequence[Case]] = {}
    for case_id, case in content.cases(content.ids()).items():
        kept = _with_check(case, default_check(case, before), content.settings)
        if kept is not case:
            changes[case_id] = [kept]
    content.replace(changes)
