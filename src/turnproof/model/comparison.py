"""How each case fared in a run, and what changed between two runs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from turnproof.model.grades import PRECEDENCE, Status
from turnproof.model.outline import Outline
from turnproof.model.run import Run
from turnproof.model.statistics import sign_test
from turnproof.model.summary import Summary
from turnproof.model.text import count

_NOISE = 0.05
_WRONG = (Status.FAILED, Status.ERROR)


class Standing(NamedTuple):
    """A case over its repeats. It has the status of its worst result."""

    worst: Outline
    passes: int
    repeats: int

    @property
    def outcome(self) -> str:
        """Its status, or how often it passed if it was repeated."""
        return f"{self.passes} of {self.repeats}" if self.repeats > 1 else self.worst.status

    @property
    def unstable(self) -> bool:
        """Whether it passed only sometimes."""
        return 0 < self.passes < self.repeats and self.worst.status in _WRONG


def standings(outlines: Iterable[Outline]) -> dict[str, Standing]:
    """Each case's standing, by its id, in the order of the cases."""
    found: dict[str, Standing] = {}
    for outline in outlines:
        passes, repeats = int(outline.status == Status.PASSED), 1
        if earlier := found.get(outline.case_id):
            passes, repeats = passes + earlier.passes, earlier.repeats + 1
            outline = min(earlier.worst, outline, key=lambda each: PRECEDENCE[each.status])
        found[outline.case_id] = Standing(outline, passes, repeats)
    return found


class Change(NamedTuple):
    """A case in both runs."""

    before: Standing
    after: Standing

    @property
    def name(self) -> str:
        """Its present name."""
        return self.after.worst.name


@dataclass(frozen=True, slots=True)
class Side:
    """One of the runs that are compared."""

    run: Run
    summary: Summary
    standings: dict[str, Standing] = field(repr=False)


@dataclass(frozen=True, slots=True)
class Comparison:
    """What changed from a base run to a later one."""

    base: Side
    later: Side
    fixed: list[Change]
    regressed: list[Change]
    undecided: list[Change]
    """Cases that passed, and now have no verdict: skipped, pending, unknown or invalid."""
    changed: list[Change]
    """Cases whose turns or checks were edited. They are also under fixed or regressed if they flipped."""
    added: list[Standing]
    removed: list[Standing]
    p_value: float
    """The chance of so one-sided a change, were the agent the same."""

    @property
    def beyond_noise(self) -> bool:
        """Whether the change is significant at 5%."""
        return self.p_value < _NOISE

    @property
    def finding(self) -> str:
        """The test's result in words."""
        if self.beyond_noise:
            return f"The change is beyond noise (exact paired test, p {_p(self.p_value)})."
        if not (self.fixed or self.regressed) and self.p_value == 1:
            return "No case was fixed, and none regressed."
        flips = count(len(self.fixed) + len(self.regressed), "changed verdict")
        return (
            f"With {flips}, the change in pass rate could be noise (exact paired test, p {_p(self.p_value)})."
        )


def _p(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"= {value:.2g}"


def compare(base: Side, later: Side) -> Comparison:
    """Pairs the cases of two runs by their identity."""
    before, after = base.standings, later.standings
    fixed, regressed, undecided, changed = (list[Change]() for _ in range(4))
    better = worse = 0
    for case_id, new in after.items():
        if (old := before.get(case_id)) is None:
            continue
        was, now = old.worst.status, new.worst.status
        if old.worst.definition != new.worst.definition:
            changed.append(Change(old, new))
        if was == Status.PASSED and now != Status.PASSED:
            (regressed if now in _WRONG else undecided).append(Change(old, new))
        elif was in _WRONG and now == Status.PASSED:
            fixed.append(Change(old, new))
        if all(status == Status.PASSED or status in _WRONG for status in (was, now)):
            gain = new.passes * old.repeats - old.passes * new.repeats
            better, worse = better + (gain > 0), worse + (gain < 0)
    added = [standing for case_id, standing in after.items() if case_id not in before]
    removed = [standing for case_id, standing in before.items() if case_id not in after]
    return Comparison(
        base, later, fixed, regressed, undecided, changed, added, removed, sign_test(better, worse)
    )
