"""A run's figures. They are always derived from its results."""

from typing import Any

from pydantic import Field, computed_field, model_validator

from turnproof.model.base import Model
from turnproof.model.figures import LATENCY, FigureSummary
from turnproof.model.grades import Status
from turnproof.model.statistics import wilson_interval


class Counts(Model, extra="ignore"):
    """How many cases or grades have each status."""

    passed: int = 0
    failed: int = 0
    error: int = 0
    invalid: int = 0
    pending: int = 0
    unknown: int = 0
    skipped: int = 0
    skipped_on_purpose: int = Field(0, exclude_if=lambda number: not number)
    """Those of the skipped whose case has `skip`."""
    repeat: int = 1
    """How often each case was run. Repeats of a case are not independent, so the interval counts it once."""

    @property
    def unit(self) -> str:
        """What is counted: two repeats of 30 cases are 60 results, not 60 cases."""
        return "case" if self.repeat == 1 else "result"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def total(self) -> int:
        """All of them."""
        return (
            self.passed + self.failed + self.error + self.invalid + self.pending + self.unknown + self.skipped
        )

    @property
    def rated(self) -> int:
        """How many the pass rate is a share of."""
        return self.total - self.invalid - self.skipped_on_purpose

    def for_gates(self, known_issues: Counts | None) -> Counts:
        """These counts without those of known issues, and without the cases that have `skip`."""
        known = known_issues or Counts()
        left = {status.value: getattr(self, status) - getattr(known, status) for status in Status}
        left["skipped"] -= self.skipped_on_purpose
        return Counts(**left, repeat=self.repeat)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def pass_rate(self) -> float | None:
        """The percentage that passed. Invalid ones and those with `skip` are left out. Errors count."""
        return 100 * self.passed / self.rated if self.rated else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% Wilson interval of the pass rate."""
        if self.pass_rate is None:
            return None
        low, high = wilson_interval(self.pass_rate / 100, self.rated / self.repeat)
        return 100 * low, 100 * high


class LatencySummary(Model):
    """The response times of all answered turns."""

    mean_ms: float
    median_ms: float
    p95_ms: float


class Summary(Counts):
    """The counts of cases, overall and by tag, and of grades by check."""

    overruled: int = 0
    close_calls: int = 0
    checks: dict[str, Counts] = Field(default_factory=dict)
    tags: dict[str, Counts] = Field(default_factory=dict)
    known_issues: Counts | None = Field(None, exclude_if=lambda counts: counts is None)
    """The results of cases with `known_issue`. They are among the other counts too."""
    known_issues_by_tag: dict[str, Counts] = Field(default_factory=dict, exclude_if=lambda tags: not tags)
    figures: dict[str, FigureSummary] = Field(default_factory=dict)
    """Each figure that was measured in the run, by its name."""

    def gated(self, tag: str | None = None) -> Counts:
        """The counts that a gate reads: of the whole run, or of one tag."""
        if tag is None:
            return self.for_gates(self.known_issues)
        return self.tags.get(tag, Counts()).for_gates(self.known_issues_by_tag.get(tag))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def latency(self) -> LatencySummary | None:
        """The figure `latency_ms`, if any turn was answered."""
        if times := self.figures.get(LATENCY.name):
            return LatencySummary(mean_ms=times.mean, median_ms=times.median, p95_ms=times.p95)
        return None

    @model_validator(mode="before")
    @classmethod
    def _read_latency(cls, data: Any) -> Any:
        """A summary that version 0.1.0 stored or exported has `latency`, and no `figures`."""
        if not isinstance(data, dict) or "figures" in data or not data.get("latency"):
            return data
        old = LatencySummary.model_validate(data["latency"])
        times = FigureSummary(mean=old.mean_ms, median=old.median_ms, p95=old.p95_ms)
        return data | {"figures": {LATENCY.name: times}}


def percent(rate: float | None) -> str:
    """A rate for display, rounded half up as Studio does. It shows 100% or 0% only if that is exact."""
    if rate is None:
        return "n/a"
    whole = int(rate + 0.5)
    if whole == 100 and rate < 100:
        return f"{int(rate * 10) / 10}%"
    return "<1%" if whole == 0 and rate > 0 else f"{whole}%"
