"""The results that one written case stands for: one for each row of its `each`, in each of its wordings.

A run holds each of them as a case of its own, called a *variant*. A variant's id is `CASE~ROW~WORDING`, where
either of the last two may be empty. So results are grouped by their ids alone, and none needs to be read.
With neither part it is the case's own id, so a case keeps its history when it gains wordings.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b
from itertools import groupby

from turnproof.model.grades import Status
from turnproof.model.outline import Outline
from turnproof.model.text import count

_LONGEST_STEM = 32
_VARIANT_ID = re.compile(r"(.+)~([0-9a-f]{16}|)~([0-9a-f]{12}|)", re.DOTALL)


def _digest(text: str, size: int) -> str:
    return blake2b(text.encode(), digest_size=size).hexdigest() if text else ""


def _stem(case_id: str) -> str:
    """The case's id, short enough to leave room for the other parts."""
    return case_id if len(case_id) <= _LONGEST_STEM else _digest(case_id, _LONGEST_STEM // 2)


def variant_id(case_id: str, row: str, wording: str) -> str:
    """The id of a variant, given the texts that tell its row and its wording from the others."""
    return f"{_stem(case_id)}~{_digest(row, 8)}~{_digest(wording, 6)}" if row or wording else case_id


def _parts(case_id: str) -> tuple[str, ...]:
    found = _VARIANT_ID.fullmatch(case_id)
    return found.groups() if found else (_stem(case_id), "", "")


def group_of(case_id: str) -> str:
    """What the ids of a written case and of all its variants have in common."""
    return _parts(case_id)[0]


@dataclass(slots=True)
class CaseGroup:
    """The results of one written case, in the order written."""

    results: list[Outline]
    depends_on_wording: bool
    """Whether some row passed in one wording and failed in another."""
    title: str = ""

    @property
    def passed(self) -> int:
        """How many of its results passed."""
        return sum(result.status == Status.PASSED for result in self.results)

    @property
    def not_passed(self) -> list[Outline]:
        """Its other results."""
        return [result for result in self.results if result.status != Status.PASSED]

    @property
    def outcome(self) -> str:
        """How it fared, in words."""
        passes = f"{self.passed:,} of {count(len(self.results), 'result')} passed"
        return f"{passes}; holds in only some wordings" if self.depends_on_wording else passes


def case_groups(outlines: Iterable[Outline]) -> list[CaseGroup]:
    """Each case that has variants, without its title. The results of one stand together in a run."""
    groups = []
    for _, members in groupby(outlines, key=lambda outline: group_of(outline.case_id)):
        results = list(members)
        if any(_VARIANT_ID.fullmatch(result.case_id) for result in results):
            groups.append(CaseGroup(results, _depends_on_wording(results)))
    return groups


def _depends_on_wording(results: list[Outline]) -> bool:
    """Whether one wording of a row failed, and another passed and never failed.

    An error says nothing of a wording, and nor do repeats that fail now and then in all of them.
    """
    if all(result.status != Status.FAILED for result in results):
        return False
    passed, failed = set[tuple[str, ...]](), set[tuple[str, ...]]()
    for result in results:
        if result.status in (Status.PASSED, Status.FAILED):
            (passed if result.status == Status.PASSED else failed).add(_parts(result.case_id))
    return not {row for _, row, _ in passed - failed}.isdisjoint(row for _, row, _ in failed)
