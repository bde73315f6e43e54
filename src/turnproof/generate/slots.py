"""The places in a set, each filled by a case that is ready or by one that the judge writes."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from turnproof.generate.request import Kind, Note
from turnproof.model.testset import Case, Turn

Rank = tuple[int, int]
"""Where a case stands in the set: by its source, then by its place in that."""


@dataclass(frozen=True, slots=True)
class Ready:
    """A case in a person's own words."""

    rank: Rank
    case: Case
    is_distinct: bool = False
    """Its author meant it to differ from its neighbours, however alike they look."""


@dataclass(frozen=True, slots=True)
class WritingTask:
    """How one kind of case is written."""

    instructions: str
    in_short: str
    """What each message is, for the built-in judge, which loses its way in longer instructions."""
    has_answers: bool = False
    review: str | None = None
    """The instructions of a second call, which sees only the material and one case."""


@dataclass(eq=False, slots=True)
class Brief:
    """One thing for the judge to write about."""

    rank: Rank
    label: str
    task: WritingTask
    material: dict[str, Any]
    as_case: Callable[[list[Turn]], Case]
    written: list[str] = field(default_factory=list)
    is_spent: bool = False
    facts_wanted: Sequence[str] = ()
    """What the agent will ask. With any, the judge writes an opening and a simulated user's answers."""

    def slots(self, most: int | None = None) -> Iterator[Brief]:
        """Itself, once for each case that is wanted of it, for as long as it yields any."""
        taken = 0
        while not self.is_spent and taken != most:
            taken += 1
            yield self


Slot = Ready | Brief


@dataclass(slots=True)
class DraftPlan:
    """What a set is to be made of. The slots come best first, and only as many are drawn as are needed."""

    kind: Kind
    title: str
    slots: Iterator[Slot]
    count: int
    uses_judge: bool
    notes: list[Note]
    why_no_more: str
    """What to say if the slots run out."""
    description: str | None = None


def in_turn[T](lanes: Iterable[Iterable[T]]) -> Iterator[T]:
    """One from each lane, round after round."""
    waiting = deque(map(iter, lanes))
    while waiting:
        lane = waiting.popleft()
        for item in lane:
            yield item
            waiting.append(lane)
            break


def spread[T](items: Sequence[T]) -> Iterator[T]:
    """Reorders items so that the first few, however many are taken, are spread evenly over all of them."""
    spans = deque([(0, len(items))] if items else [])
    while spans:
        start, end = spans.popleft()
        middle = (start + end) // 2
        yield items[middle]
        spans.extend(span for span in ((start, middle), (middle + 1, end)) if span[0] < span[1])
