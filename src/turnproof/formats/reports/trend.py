"""The points of a trend, which pages and the HTML report draw with `trend.html`."""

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
    bottom: float
    top: float

    @property
    def troubled(self) -> bool:
        """Whether something besides wrong answers holds the rate down."""
        return self.summary.passed + self.summary.failed < self.summary.rated


def trend_of(newest_first: Sequence[tuple[Run, Summary]]) -> list[Point]:
    """A point for each run that has ended with a pass rate, oldest first and evenly spaced."""
    rated = [
        (run, summary, (summary.pass_rate, *summary.interval))
        for run, summary in reversed(newest_first)
        if run.status != RunStatus.RUNNING and summary.interval and summary.pass_rate is not None
    ]
    step = 92 / max(1, len(rated) - 1)
    return [
        Point(run, summary, round(5 + step * index, 2), *(round(100 - rate, 2) for rate in rates))
        for index, (run, summary, rates) in enumerate(rated)
    ]
