"""The points of a chart of pass rates. Places are percentages of the plot, from its top left."""

from collections.abc import Sequence
from typing import NamedTuple

from turnproof.model.run import Run, RunStatus
from turnproof.model.summary import Summary


class Point(NamedTuple):
    """A run's pass rate, with the ends of its interval."""

    run: Run
    summary: Summary
    x: float
    y: float
    top: float
    bottom: float

    @property
    def troubled(self) -> bool:
        """Whether something besides wrong answers holds the rate down."""
        return self.summary.passed + self.summary.failed + self.summary.invalid < self.summary.total


def trend_of(newest_first: Sequence[tuple[Run, Summary]]) -> list[Point]:
    """A point for each run that has ended with a pass rate, oldest first and evenly spaced."""
    rated = [
        (run, summary, summary.pass_rate, *summary.interval)
        for run, summary in reversed(newest_first)
        if run.status != RunStatus.RUNNING and summary.interval and summary.pass_rate is not None
    ]
    return [
        Point(
            run,
            summary,
            *(round(at, 2) for at in (100 * (n + 0.5) / len(rated), 100 - rate, 100 - high, 100 - low)),
        )
        for n, (run, summary, rate, low, high) in enumerate(rated)
    ]
