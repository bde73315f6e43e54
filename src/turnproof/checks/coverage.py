"""What a case's checks leave untested, as far as can be told before it is run.

An expected response tests nothing by itself: a check has to compare the reply with it. And a check that
compares with the expected response cannot be graded without one. Neither is refused, since a set may be
unfinished, but a person who is not told would trust a pass that means less than they think.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from turnproof.checks.registry import build_check, effective_checks
from turnproof.model.testset import Case, CheckSpec, TestSet
from turnproof.model.text import count, quote

_WORD = re.compile(r"\w+")
_MOST_NAMED = 3


class _Use(NamedTuple):
    """What a check does with the expected response."""

    reads: bool
    needs: bool


def _use_of(spec: CheckSpec) -> _Use:
    try:
        check = build_check(spec)
    except ValueError:  # it is not installed here, so nothing is known of it
        return _Use(reads=True, needs=False)
    needs = check.scope() == "each expected"
    return _Use(reads=needs or check.traits.may_read_expected, needs=needs)


def _repeats(specs: Sequence[CheckSpec], expected: str) -> bool:
    """Whether the checks hold every word of it themselves, as those imported from a keyword column do."""
    held = set(_WORD.findall(str(specs).replace("\\n", " ").casefold()))
    return set(_WORD.findall(expected.casefold())) - {"or"} <= held


class Coverage:
    """Looks at the cases of one set. It builds each distinct check only once."""

    def __init__(self, test_set: TestSet | None = None) -> None:
        """Without a set, the cases have their effective checks already, as those of results do."""
        self._test_set = test_set
        self._uses: dict[str, _Use] = {}

    def _use(self, spec: CheckSpec) -> _Use:
        key = str(spec)
        if key not in self._uses:
            self._uses[key] = _use_of(spec)
        return self._uses[key]

    def _of_case(self, case: Case) -> list[CheckSpec]:
        return case.checks if self._test_set is None else effective_checks(case, self._test_set)

    def unread_turns(self, case: Case) -> list[int]:
        """The indexes of the turns whose expected response no check reads."""
        unread = []
        for index, turn in enumerate(case.turns):
            if not turn.expected or turn.expected.isspace():
                continue
            specs = turn.checks + self._of_case(case)
            if not any(self._use(spec).reads for spec in specs) and not _repeats(specs, turn.expected):
                unread.append(index)
        return unread

    def lacking_expected(self, case: Case) -> Iterator[tuple[CheckSpec, int | None]]:
        """The checks that have no expected response to compare with, each with its turn's index or None."""
        has_expected = [bool((turn.expected or "").strip()) for turn in case.turns]
        for index, turn in enumerate(case.turns):
            if not has_expected[index]:
                yield from ((spec, index) for spec in turn.checks if self._use(spec).needs)
        if not any(has_expected):
            yield from ((spec, None) for spec in self._of_case(case) if self._use(spec).needs)


def some_of(cases: Sequence[Case]) -> str:
    """How many they are, with the names of the first, such as `2 cases ("Leave", "Pay")`."""
    names = [quote(case.title, 40) for case in cases[:_MOST_NAMED]]
    more = ", …" if len(cases) > _MOST_NAMED else ""
    return f"{count(len(cases), 'case')} ({', '.join(names)}{more})"


def unread_notices(test_set: TestSet) -> list[str]:
    """One notice if any of the set's cases has an expected response that no check reads."""
    coverage = Coverage(test_set)
    cases = [case for case in test_set.cases if coverage.unread_turns(case)]
    if not cases:
        return []
    return [
        f"No check reads the expected response of {some_of(cases)}, so a reply that contradicts it can pass. "
        "Add the meaning check."
    ]
