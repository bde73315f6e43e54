"""A case's checks as it is saved: what its author should know, and keeping its default check.

The remarks name expected responses that no check reads, and checks that cannot be graded.

The default check applies only while nothing else checks a case's content. So adding a check would take the
default away, and could turn a failure into a pass. `with_default_kept` and `keep_defaults` write the default
into the case first.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from turnproof.checks.coverage import Coverage, some_of, unread_notices
from turnproof.checks.registry import build_check, default_check, effective_checks
from turnproof.formats.expanding import case_warnings
from turnproof.model.simulation import SIMULATE_CHECK
from turnproof.model.stored import StoredSet
from turnproof.model.testset import Case, CheckSpec, TestSet, check_name
from turnproof.store.snapshots import Editable
from turnproof.workspace.connections import entries
from turnproof.workspace.sets import read_set
from turnproof.workspace.workspace import Workspace

_NO_EXPECTED = "it has no expected response to compare with"


class _Obstacles:
    """Finds why the checks of a set's cases cannot be graded, whatever the agent replies."""

    def __init__(self, workspace: Workspace, settings: TestSet) -> None:
        self._settings, self._coverage = settings, Coverage(settings)
        self._has_judge = bool(entries(workspace, "judge"))
        self._rubrics = {*settings.rubrics, *entries(workspace, "rubrics")}

    def of_case(self, case: Case) -> Iterator[tuple[str, str]]:
        """The name of each such check, with the reason."""
        for spec, index in self._coverage.lacking_expected(case):
            is_one_of_several = index is not None and len(case.turns) > 1
            yield (
                check_name(spec),
                _NO_EXPECTED + (f" in turn {(index or 0) + 1}" if is_one_of_several else ""),
            )
        if not self._has_judge and any(turn.simulate and turn.simulate.needs_judge for turn in case.turns):
            yield SIMULATE_CHECK, "a goal or a persona needs a judge, and none is set up"
        of_turns = [spec for turn in case.turns for spec in turn.checks]
        of_turns += [spec for turn in case.turns if turn.simulate for spec in turn.simulate.until]
        for spec in of_turns + effective_checks(case, self._settings):
            if reason := self._of_check(spec):
                yield check_name(spec), reason

    def _of_check(self, spec: CheckSpec) -> str | None:
        try:
            check = build_check(spec)
        except ValueError:  # it is not installed here, so nothing is known of it
            return None
        if reason := check.why_ungradable(self._rubrics):
            return reason
        if check.traits.needs_judge and not self._has_judge:
            return "it needs a judge, and none is set up"
        return None


def case_remarks(workspace: Workspace, settings: TestSet, case: Case) -> list[str]:
    """The expected responses that no check reads, and the checks that cannot be graded."""
    remarks = []
    for index in Coverage(settings).unread_turns(case):
        where = f" of turn {index + 1}" if len(case.turns) > 1 else ""
        remarks.append(
            f"No check reads the expected response{where}, so a reply that contradicts it can pass. "
            "Add the meaning check."
        )
    for name, reason in dict.fromkeys(_Obstacles(workspace, settings).of_case(case)):
        remarks.append(f"The {name} check cannot be graded: {reason}.")
    remarks += case_warnings(case, settings.checks)
    if any(turn.lacks_paraphrases for turn in case.turns) and not entries(workspace, "judge"):
        remarks.append("Its paraphrases cannot be written: that needs a judge, and none is set up.")
    return remarks


def set_remarks(workspace: Workspace, stored: StoredSet) -> list[str]:
    """The same for every case of a set, summed up. It reads the whole set."""
    test_set = read_set(workspace, stored)
    obstacles = _Obstacles(workspace, test_set)
    affected: defaultdict[tuple[str, str], list[Case]] = defaultdict(list)
    for case in test_set.cases:
        for obstacle in dict.fromkeys(obstacles.of_case(case)):
            affected[obstacle].append(case)
    return unread_notices(test_set) + [
        f"The {name} check cannot be graded in {some_of(cases)}: {reason}."
        for (name, reason), cases in affected.items()
    ]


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
