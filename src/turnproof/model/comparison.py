"""How each case fared in a run, and what changed between two runs.

A `Side` holds one run's outcomes as lists, by case number. Two sides are paired by case id, and whole cases
are read only for the changes that are shown. That keeps a comparison of large runs small in memory.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self, cast, get_args

from turnproof.model.causes import SharedCause
from turnproof.model.confirmation import Retries
from turnproof.model.grades import PRECEDENCE, Status
from turnproof.model.outline import CaseOutcome, Outline
from turnproof.model.run import Run, RunStatus
from turnproof.model.statistics import (
    COMPARABLE,
    SIGNIFICANCE,
    WRONG,
    change_of,
    change_with_retries,
    is_new_failure,
    sign_test,
)
from turnproof.model.summary import Summary
from turnproof.model.text import count

Kind = Literal["regressed", "fixed", "undecided", "unstable", "edited", "added", "removed"]
"""The kinds of change, the worst first."""

Pairing = tuple[Sequence[int | None], set[int]]
"""The base's number for each later case, and the later numbers of those that were edited."""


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
        return 0 < self.passes < self.repeats and self.worst.status in WRONG


def standings(outlines: Iterable[Outline], repeat: int) -> dict[int, Standing]:
    """Each case's standing, by its number in the set."""
    found: dict[int, Standing] = {}
    for outline in outlines:
        number, passes, repeats = outline.position // repeat, int(outline.status == Status.PASSED), 1
        if earlier := found.get(number):
            passes, repeats = passes + earlier.passes, earlier.repeats + 1
            outline = min(earlier.worst, outline, key=lambda each: PRECEDENCE[each.status])
        found[number] = Standing(outline, passes, repeats)
    return found


class Change(NamedTuple):
    """A case in both runs."""

    before: Standing
    after: Standing

    @property
    def name(self) -> str:
        """Its present name."""
        return self.after.worst.name


class Place(NamedTuple):
    """A case's numbers in two runs, one of which may lack it."""

    kind: str
    before: int | None
    after: int | None


class Pair(NamedTuple):
    """A case as it fared in two runs, one of which may lack it."""

    kind: str
    before: Standing | None
    after: Standing | None


@dataclass(frozen=True, slots=True, repr=False)
class Side:
    """One of the runs that are compared. Its lists go by the cases' numbers, with None for no result."""

    run: Run
    summary: Summary
    outcomes: Sequence[CaseOutcome | None]
    ids: Callable[[], Sequence[str | None]]
    definitions: Callable[[], Sequence[str | None]]
    standings: Callable[[Sequence[int]], Mapping[int, Standing]]
    """Those of some cases, at the least."""
    snapshot: str | None = None
    """The frozen set whose numbers its cases have. A file's word is not taken for it, as it may be edited."""
    causes_in: Callable[[Comparison], list[SharedCause]] | None = None
    """Groups its cases that regressed. A file has no replies to do that by."""

    @classmethod
    def of(cls, run: Run, summary: Summary, outlines: Iterable[Outline]) -> Side:
        """A side that is wholly in memory."""
        cases = standings(outlines, run.settings.repeat)
        in_order = list(map(cases.get, range(run.cases)))
        return cls(
            run,
            summary,
            [case and CaseOutcome(case.worst.status, case.passes, case.repeats) for case in in_order],
            lambda: [case and case.worst.case_id for case in in_order],
            lambda: [case and case.worst.definition for case in in_order],
            lambda _numbers: cases,
        )

    def read_now(self) -> Self:
        """The same in memory, whatever becomes of its run."""
        ids, definitions, cases = self.ids(), self.definitions(), self.standings(range(len(self.outcomes)))
        return replace(self, ids=lambda: ids, definitions=lambda: definitions, standings=lambda _: cases)


@dataclass(frozen=True, repr=False)
class Comparison:
    """What changed from a base run to a later one."""

    base: Side
    later: Side
    places: Mapping[Kind, list[Place]]
    """A case that was edited and also flipped is under both kinds."""
    better: int
    """How many cases pass more often than before, by however little."""
    worse: int
    compared: int
    """How many cases passed, failed or erred in both runs."""
    new_failures: Sequence[Place]
    """Cases that did not pass, and that the base run lacks or has no verdict on."""
    partners: Sequence[int | None]
    """The base's number for each later case."""

    def __repr__(self) -> str:
        counts = ", ".join(f"{len(places):,} {kind}" for kind, places in self.places.items())
        return f"<Comparison of run {self.later.run.id} with {self.base.run.id}: {counts}>"

    def each_once(self) -> list[Place]:
        """All the cases that differ. One that was edited and also flipped is listed under its flip."""
        places = self.places
        flipped = [*places["regressed"], *places["fixed"], *places["undecided"], *places["unstable"]]
        listed = {place.after for place in flipped} if places["edited"] else set()
        edited = [place for place in places["edited"] if place.after not in listed]
        return [*flipped, *edited, *places["added"], *places["removed"]]

    def at(self, numbers: Iterable[int]) -> list[Place]:
        """The places of some cases of the later run, whether or not they differ."""
        kinds, outcomes = {place.after: place.kind for place in self.each_once()}, self.later.outcomes
        return [Place(kinds.get(now, "other"), self.partners[now], now) for now in numbers if outcomes[now]]

    def pairs(self, places: Sequence[Place]) -> list[Pair]:
        """The cases at some places."""
        before = self.base.standings([place.before for place in places if place.before is not None])
        after = self.later.standings([place.after for place in places if place.after is not None])
        return [
            Pair(kind, None if was is None else before.get(was), None if now is None else after.get(now))
            for kind, was, now in places
            if was in before or now in after
        ]

    def cases(self, kind: Kind) -> list[Standing]:
        """The cases of one kind, as they stand in the last run that has them."""
        side = self.base if kind == "removed" else self.later
        numbers = cast(list[int], [was if now is None else now for _, was, now in self.places[kind]])
        found = side.standings(numbers)
        return [found[number] for number in numbers if number in found]

    def read_now(self) -> Self:
        """Reads the cases that differ, so that its lists outlive the store."""
        _ = (
            self.fixed,
            self.regressed,
            self.undecided,
            self.unstable,
            self.changed,
            self.added,
            self.removed,
            self.causes,
        )
        return self

    def _changes(self, kind: Kind) -> list[Change]:
        return [Change(old, new) for _, old, new in self.pairs(self.places[kind]) if old and new]

    @cached_property
    def fixed(self) -> list[Change]:
        """Cases that failed or erred, and now pass."""
        return self._changes("fixed")

    @cached_property
    def regressed(self) -> list[Change]:
        """Cases that passed and now fail or err, or whose share of passes fell beyond noise or to nothing."""
        return self._changes("regressed")

    @cached_property
    def undecided(self) -> list[Change]:
        """Cases that passed, and now have no verdict: skipped, pending, unknown or invalid."""
        return self._changes("undecided")

    @cached_property
    def unstable(self) -> list[Change]:
        """Cases that flipped, and that a retry showed to be only unstable."""
        return self._changes("unstable")

    @cached_property
    def changed(self) -> list[Change]:
        """Cases whose turns or checks were edited. They are also under fixed or regressed if they flipped."""
        return self._changes("edited")

    @cached_property
    def added(self) -> list[Standing]:
        """Cases that only the later run has."""
        return self.cases("added")

    @cached_property
    def removed(self) -> list[Standing]:
        """Cases that only the base run has."""
        return self.cases("removed")

    @cached_property
    def causes(self) -> list[SharedCause]:
        """What the cases that regressed have in common, the largest cause first."""
        return self.later.causes_in(self) if self.later.causes_in else []

    @cached_property
    def p_value(self) -> float:
        """The chance of so one-sided a change, were the agent the same."""
        return sign_test(self.better, self.worse)

    @property
    def beyond_noise(self) -> bool:
        """Whether the change is significant at 5%."""
        return self.p_value < SIGNIFICANCE

    @property
    def set_regressed(self) -> bool:
        """Whether the set as a whole got worse beyond noise. It can, though no single case regressed."""
        return self.worse > self.better and self.beyond_noise

    @property
    def got_worse(self) -> bool:
        """Whether a case or the set fell back. Cases that a stopped run did not reach do not count."""
        if self.places["regressed"] or self.set_regressed:
            return True
        is_whole = self.later.run.status == RunStatus.COMPLETED
        return is_whole and bool(self.places["undecided"] or self.new_failures)

    @property
    def not_compared(self) -> int:
        """How many cases are in only one of the runs, or have no verdict in one."""
        return len(self.later.outcomes) + len(self.places["removed"]) - self.compared

    @property
    def movement(self) -> str:
        """What the paired test counts, in words."""
        return f"{count(self.worse, 'case')} passed less often and {self.better:,} more often"

    @property
    def finding(self) -> str:
        """The test's result in words, and the cases that it does not cover."""
        sentences = [self._test_result()]
        if unstable := self.places["unstable"]:
            sentences.append(
                f"{count(len(unstable), 'case')} flipped but can still pass: unstable, not regressed."
            )
        if self.not_compared:
            sentences.append(
                f"{self.not_compared:,} of {count(self.compared + self.not_compared, 'case')} could not be "
                "compared: one of the runs lacks the case, or its verdict."
            )
        if self.new_failures:
            sentences.append(f"{count(len(self.new_failures), 'case')} with no earlier verdict did not pass.")
        return " ".join(sentences)

    def _test_result(self) -> str:
        test = f"exact paired test, p {_p(self.p_value)}"
        if self.beyond_noise:
            return f"The change is beyond noise ({test}): {self.movement}."
        if (
            flipped := len(self.places["fixed"])
            + len(self.places["regressed"])
            + len(self.places["unstable"])
        ):
            return (
                f"With {count(flipped, 'changed verdict')}, the change in pass rate could be noise ({test})."
            )
        if self.better or self.worse:
            return f"{self.movement}, which could be noise ({test})."
        if self.not_compared:
            return f"Of the {count(self.compared, 'case')} compared, none was fixed and none regressed."
        return "No case was fixed, and none regressed."


def _p(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"= {value:.2g}"


def compare(base: Side, later: Side, paired: Pairing | None = None) -> Comparison:
    """What changed for each case. Their pairing may be known already."""
    places: dict[Kind, list[Place]] = {kind: [] for kind in get_args(Kind)}
    unpaired, (partners, edited) = list(base.outcomes), paired or pairing(base, later)
    new_failures: list[Place] = []
    better = worse = compared = 0
    outside_gates = set(later.run.settings.outside_gates)
    earlier_retries, retries = _retries_of(base), _retries_of(later)
    for now, (was, new) in enumerate(zip(partners, later.outcomes, strict=True)):
        old = None
        if was is not None:
            old, unpaired[was] = unpaired[was], None
        if new is None:  # not reached yet, and so not removed
            continue
        if was is None or old is None:
            places["added"].append(Place("added", None, now))
            if is_new_failure(None, new) and now not in outside_gates:
                new_failures.append(places["added"][-1])
            continue
        if now in edited:
            places["edited"].append(Place("edited", was, now))
        flip: Kind | None = None
        if now in outside_gates:
            flip = "fixed" if change_of(old, new)[0] == "fixed" else None
        elif old != new or earlier_retries:
            flip, gain = change_with_retries(old, new, earlier_retries.get(was), retries.get(now))
            better, worse = better + (gain > 0), worse + (gain < 0)
        if flip:
            places[flip].append(Place(flip, was, now))
        if old.status in COMPARABLE:
            compared += new.status in COMPARABLE
        elif not flip and is_new_failure(old, new) and now not in outside_gates:
            new_failures.append(Place("other", was, now))
    places["removed"] = [Place("removed", was, None) for was, old in enumerate(unpaired) if old]
    return Comparison(base, later, places, better, worse, compared, new_failures, partners)


def _retries_of(side: Side) -> Mapping[int, Retries]:
    confirmation = side.run.settings.confirmation
    return confirmation.cases if confirmation else {}


def pairing(base: Side, later: Side) -> Pairing:
    """Pairs the cases of two runs by their identity."""
    if base.snapshot and base.snapshot == later.snapshot:
        return range(len(later.outcomes)), set()
    numbers = dict(zip(base.ids(), range(len(base.outcomes)), strict=True))
    partners, before = list(map(numbers.get, later.ids())), base.definitions()
    paired = enumerate(zip(partners, later.definitions(), strict=True))
    return partners, {
        now for now, (was, definition) in paired if was is not None and before[was] != definition
    }
