"""A run's and a comparison's figures as rows of text, for the terminal and for Markdown."""

from turnproof.model.comparison import Comparison
from turnproof.model.summary import Counts, Summary, duration, percent
from turnproof.model.text import count

STATUSES = ("passed", "failed", "error", "invalid", "pending", "unknown", "skipped")
_LATENCIES = {"mean": "mean_ms", "median": "median_ms", "95th percentile": "p95_ms"}


def _rate(counts: Counts) -> str:
    if counts.interval is None:
        return percent(None)
    low, high = counts.interval
    return f"{percent(counts.pass_rate)} ({low:.0f} to {high:.0f})"


def count_rows(summary: Summary) -> list[list[str]]:
    """A heading, the counts of all cases, then those of each check."""
    return [["", "total", *STATUSES, "pass rate (95% interval)"]] + [
        [name, *(f"{getattr(counts, field):,}" for field in ("total", *STATUSES)), _rate(counts)]
        for name, counts in ((f"All {summary.unit}s", summary), *summary.checks.items())
    ]


def summary_remarks(summary: Summary) -> list[str]:
    """Sentences on latency, and on what people have changed or should look at."""
    remarks = []
    if summary.repeat > 1:
        remarks.append(f"Each case was run {summary.repeat:,} times, and has a result for each.")
    if latency := summary.latency:
        times = (f"{name} {duration(getattr(latency, field))}" for name, field in _LATENCIES.items())
        remarks.append(f"Latency: {', '.join(times)}.")
    if summary.overruled:
        remarks.append(f"{count(summary.overruled, 'grade')} overruled by a person.")
    if summary.close_calls:
        remarks.append(f"{count(summary.close_calls, 'close call')} to review.")
    return remarks


def comparison_rows(comparison: Comparison) -> list[list[str]]:
    """A heading, then each figure of the two runs side by side."""
    sides = (comparison.base, comparison.later)
    summaries = [side.summary for side in sides]
    rows = [
        ["", "base", "run"],
        ["Run", *(side.run.id for side in sides)],
        ["Agent", *(side.run.agent or "none" for side in sides)],
        ["Status", *(side.run.status for side in sides)],
        ["Pass rate (95% interval)", *map(_rate, summaries)],
    ]
    for field in (*STATUSES, "overruled"):
        if any(numbers := [getattr(summary, field) for summary in summaries]):
            rows.append([field.capitalize(), *(f"{number:,}" for number in numbers)])
    for name, field in _LATENCIES.items():
        times = (duration(getattr(each.latency, field)) if each.latency else "n/a" for each in summaries)
        rows.append([f"Latency, {name}", *times])
    return rows
