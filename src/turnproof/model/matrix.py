"""Several runs side by side: a row for each case, a column for each run, and the differences first.

As in a comparison, cases are paired by their identity, only lists of outcomes are held in memory, and names
are read for the rows that are shown.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched, chain
from typing import Literal, NamedTuple, get_args

from turnproof.model.comparison import Side, Standing
from turnproof.model.errors import TurnproofError
from turnproof.model.grades import Status
from turnproof.model.outline import CaseOutcome
from turnproof.model.statistics import SIGNIFICANCE, change_of, sign_test

MOST_RUNS = 10
RowKind = Literal["differs", "missing", "not_passed", "passed"]
KIND_TITLES: dict[RowKind, str] = {
    "differs": "Different",
    "missing": "Not in every run",
    "not_passed": "Not passed, alike in all",
    "passed": "Passed in all",
}
_Outcomes = tuple[CaseOutcome | None, ...]
_latest_numbers: dict[tuple[str | None, ...], list[Sequence[int | None]]] = {}
"""Each page of a matrix pairs the same cases. The key is the snapshots, whose content cannot change."""


class BetterAndWorse(NamedTuple):
    """How many cases pass more often, and less often, in a run than in the first."""

    better: int
    worse: int

    @property
    def p_value(self) -> float:
        """The chance of so one-sided a difference, were the agents the same."""
        return sign_test(self.better, self.worse)

    @property
    def beyond_noise(self) -> bool:
        """Whether it is significant at 5%."""
        return self.p_value < SIGNIFICANCE

    def __str__(self) -> str:
        counts = f"{self.better:,} better, {self.worse:,} worse"
        if self.better == self.worse:
            return counts
        return f"{counts}: {'beyond noise' if self.beyond_noise else 'could be noise'}"


class MatrixColumn(NamedTuple):
    """One of the runs."""

    label: str
    side: Side
    objections: Sequence[str]
    """Why it does not meet its gate."""
    against_first: BetterAndWorse | None
    numbers: Sequence[int | None]
    """The run's own number for the case of each row."""


class MatrixRow(NamedTuple):
    """A case, as it fared in each run that has it."""

    kind: RowKind
    name: str
    cells: list[Standing | None]

    @property
    def is_edited(self) -> bool:
        """Whether its turns or checks are not the same in all runs, which may explain a difference."""
        return len({cell.worst.definition for cell in self.cells if cell}) > 1


@dataclass(frozen=True, repr=False)
class Matrix:
    """Runs side by side."""

    columns: Sequence[MatrixColumn]
    by_kind: Mapping[RowKind, list[int]]
    """The indexes of the rows of each kind."""

    @property
    def name(self) -> str:
        """The test sets that were run."""
        return ", ".join(dict.fromkeys(column.side.run.set_name for column in self.columns))

    @property
    def objections(self) -> list[str]:
        """Those of every run's gate."""
        return [f"on {column.label}, {text}" for column in self.columns for text in column.objections]

    def in_order(self) -> list[int]:
        """The indexes of all rows, the differences first."""
        return list(chain.from_iterable(self.by_kind.values()))

    def rows(self, indexes: Sequence[int]) -> Iterator[MatrixRow]:
        """Some rows, read a batch at a time."""
        for batch in batched(indexes, 1000, strict=False):
            for cells in zip(*(_cells(column, batch) for column in self.columns), strict=True):
                outcomes = tuple(cell and CaseOutcome(cell.worst.status, *cell[1:]) for cell in cells)
                if kind := _kind_of(outcomes):  # none if the runs were deleted meanwhile
                    yield MatrixRow(kind, next(cell.worst.name for cell in cells if cell), list(cells))


def _cells(column: MatrixColumn, indexes: Sequence[int]) -> list[Standing | None]:
    numbers = [column.numbers[index] for index in indexes]
    found = column.side.standings([number for number in numbers if number is not None])
    return [None if number is None else found.get(number) for number in numbers]


def check_run_count(number: int) -> None:
    """Raises unless so many runs can stand side by side."""
    if not 2 <= number <= MOST_RUNS:
        raise TurnproofError(f"Choose 2 to {MOST_RUNS} runs or agents to put side by side, not {number:,}.")


def side_by_side(sides: Sequence[Side], objections: Sequence[Sequence[str]]) -> Matrix:
    """The matrix of some runs, given the objections of each one's gate."""
    numbers, outcomes = _aligned(sides)
    # However many cases there are, they fall into a few patterns of outcomes.
    patterns: dict[_Outcomes, list[int]] = {}
    for index, pattern in enumerate(zip(*outcomes, strict=True)):
        patterns.setdefault(pattern, []).append(index)
    by_kind: dict[RowKind, list[int]] = {kind: [] for kind in get_args(RowKind)}
    for pattern, indexes in patterns.items():
        if kind := _kind_of(pattern):
            by_kind[kind] += indexes
    columns = [
        MatrixColumn(
            label, sides[at], objections[at], _against_first(patterns, at) if at else None, numbers[at]
        )
        for at, label in enumerate(_labels(sides))
    ]
    return Matrix(columns, {kind: sorted(indexes) for kind, indexes in by_kind.items()})


def _aligned(sides: Sequence[Side]) -> tuple[list[Sequence[int | None]], list[Sequence[CaseOutcome | None]]]:
    """For each run, its number and its outcome for the case of each row."""
    if sides[0].snapshot and all(side.snapshot == sides[0].snapshot for side in sides):
        return [range(len(side.outcomes)) for side in sides], [side.outcomes for side in sides]
    snapshots = tuple(side.snapshot for side in sides)
    numbers = _latest_numbers.get(snapshots) or _numbers_by_row(sides)
    if all(snapshots):
        _latest_numbers.clear()
        _latest_numbers[snapshots] = numbers
    return numbers, [
        [None if number is None else side.outcomes[number] for number in own]
        for side, own in zip(sides, numbers, strict=True)
    ]


def _numbers_by_row(sides: Sequence[Side]) -> list[Sequence[int | None]]:
    """Pairs the cases of runs of different sets, or versions of one, by their ids."""
    ids_by_set: dict[str | int, Sequence[str | None]] = {}
    keys = [side.snapshot or at for at, side in enumerate(sides)]
    for key, side in zip(keys, sides, strict=True):
        if key not in ids_by_set:
            ids_by_set[key] = side.ids()
    every_id = dict.fromkeys(chain.from_iterable(ids_by_set.values()))
    every_id.pop(None, None)
    numbers_by_set = {
        key: list(map(dict(zip(ids, range(len(ids)), strict=True)).get, every_id))
        for key, ids in ids_by_set.items()
    }
    return [numbers_by_set[key] for key in keys]


def _kind_of(outcomes: _Outcomes) -> RowKind | None:
    known = [outcome for outcome in outcomes if outcome]
    if not known:
        return None
    if len({(outcome.status, outcome.passes / outcome.repeats) for outcome in known}) > 1:
        return "differs"
    if len(known) < len(outcomes):
        return "missing"
    return "passed" if known[0].status == Status.PASSED else "not_passed"


def _against_first(patterns: Mapping[_Outcomes, list[int]], column: int) -> BetterAndWorse:
    better = worse = 0
    for pattern, indexes in patterns.items():
        first, other = pattern[0], pattern[column]
        gain = change_of(first, other)[1] if first and other else 0
        if gain > 0:
            better += len(indexes)
        elif gain < 0:
            worse += len(indexes)
    return BetterAndWorse(better, worse)


def _labels(sides: Sequence[Side]) -> list[str]:
    """What tells the runs apart: their agents, else their names, else their ids as well."""
    runs = [side.run for side in sides]
    agents = [run.agent or run.name for run in runs]
    for labels in (agents, [run.name for run in runs]):
        if len(set(labels)) == len(runs):
            return labels
    uses = Counter(agents)
    return [
        agent if uses[agent] == 1 else f"{agent} {run.id}" for agent, run in zip(agents, runs, strict=True)
    ]
