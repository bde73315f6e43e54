"""Figures: the numbers that are measured on a reply or a grade, such as latency.

A figure is declared once, in `FIGURES`. The store, summaries, comparisons, pages and exports all read that
table. So a new figure needs only its declaration, and an agent or a check that reports it:

    Reply(messages=[...], figures={"input_tokens": 812})

A figure that is not declared is stored and exported as JSON, but it is not summed up or shown.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import StringConstraints

from turnproof.model.base import Model

FigureValues = dict[Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$")], float]
"""What was measured on one reply or grade, by the figures' names."""
Statistic = Literal["mean", "median", "p95", "total"]
STATISTIC_TITLES: dict[Statistic, str] = {
    "mean": "mean",
    "median": "median",
    "p95": "95th percentile",
    "total": "total",
}


class FigureSummary(Model):
    """One figure over a whole run."""

    mean: float
    median: float
    p95: float
    total: float | None = None
    """Only for a figure that is summed up as a total."""


@dataclass(frozen=True, slots=True)
class Figure:
    """How a figure is named, shown and summed up."""

    name: str
    """Its key in `Reply.figures` or `Grade.figures`. Stored runs have it, so it can never change."""
    title: str
    noun: str
    """What follows "Median" or "Total" in a heading."""
    summed_up_as: Literal["spread", "total", "mean"]
    """A total suits what is spent, and counts turns that erred too. A spread is of answered turns only."""
    unit: str = ""
    decimals: int = 0
    measured_on: Literal["reply", "grade"] = "reply"
    is_money: bool = False

    @property
    def heading(self) -> str:
        """Its title over a column of plain numbers."""
        return f"{self.title} ({self.unit})" if self.unit else self.title

    @property
    def statistics(self) -> tuple[Statistic, ...]:
        """Those that a report gives."""
        if self.summed_up_as == "mean":
            return ("mean",)
        return ("total", "mean") if self.summed_up_as == "total" else ("mean", "median", "p95")

    @property
    def headline(self) -> Statistic:
        """The statistic to give where there is room for only one."""
        return "median" if self.summed_up_as == "spread" else self.summed_up_as

    def label(self, statistic: Statistic) -> str:
        """A statistic's short heading on a page."""
        if self.summed_up_as == "mean":
            return self.title
        return "95% within" if statistic == "p95" else f"{statistic.capitalize()} {self.noun}"

    def shown(self, value: float) -> str:
        """A value for display, with its unit."""
        if self.unit == "ms":
            return duration(value)
        if self.unit == "%":
            return f"{math.floor(value * 10) / 10:g}%"
        if self.is_money:
            return money(value)
        return f"{value:,.{self.decimals}f} {self.unit}".rstrip()

    def of_case(self, values: Sequence[float]) -> float:
        """One value for a case of several turns: their total, or else the highest."""
        return sum(values) if self.summed_up_as == "total" else max(values)

    def summarise(self, values: Sequence[float]) -> FigureSummary:
        """The statistics of one or more values."""
        ordered, total, digits = sorted(values), math.fsum(values), self.decimals + 1
        return FigureSummary(
            mean=round(total / len(ordered), digits),
            median=round(_percentile(ordered, 0.5), digits),
            p95=round(_percentile(ordered, 0.95), digits),
            total=round(total, digits) if self.summed_up_as == "total" else None,
        )


LATENCY = Figure("latency_ms", "Latency", "time", "spread", unit="ms")
FIRST_WORD = Figure("first_word_ms", "Time to the first word", "time to first word", "spread", unit="ms")
INPUT_TOKENS = Figure("input_tokens", "Input tokens", "input tokens", "total")
OUTPUT_TOKENS = Figure("output_tokens", "Output tokens", "output tokens", "total")
COST = Figure("cost", "Cost", "cost", "total", decimals=8, is_money=True)
SOURCE_FOUND = Figure(
    "source_found",
    "Wanted source in the top results",
    "source found",
    "mean",
    unit="%",
    decimals=1,
    measured_on="grade",
)
JUDGE_TOKENS = Figure("judge_tokens", "Judge tokens", "judge tokens", "total", measured_on="grade")
JUDGE_COST = Figure(
    "judge_cost", "Judge cost", "judge cost", "total", decimals=8, measured_on="grade", is_money=True
)

FIGURES = {
    figure.name: figure
    for figure in (
        LATENCY,
        FIRST_WORD,
        INPUT_TOKENS,
        OUTPUT_TOKENS,
        COST,
        SOURCE_FOUND,
        JUDGE_TOKENS,
        JUDGE_COST,
    )
}
"""Every figure, in the order in which they are shown."""


def declared[T](by_name: Mapping[str, T]) -> list[tuple[Figure, T]]:
    """Each declared figure that is in a mapping, with what the mapping holds for it."""
    return [(figure, by_name[name]) for name, figure in FIGURES.items() if name in by_name]


def duration(milliseconds: float) -> str:
    """A response time for display."""
    return f"{milliseconds:.0f} ms" if milliseconds < 999.5 else f"{milliseconds / 1000:.1f} s"


def money(amount: float) -> str:
    """A cost for display. One turn costs far less than a cent, so a small amount keeps three digits."""
    decimals = 2 - math.floor(math.log10(amount)) if 0 < amount < 1 else 2
    whole, _, fraction = f"{amount:,.{decimals}f}".partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"


def _percentile(ordered: Sequence[float], share: float) -> float:
    place = share * (len(ordered) - 1)
    low, high = ordered[math.floor(place)], ordered[math.ceil(place)]
    return low + (high - low) * (place % 1)
