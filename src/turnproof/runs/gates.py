"""Whether a run is good enough to ship."""

from turnproof.model.comparison import Comparison
from turnproof.model.run import Run, RunStatus
from turnproof.model.summary import Summary
from turnproof.model.text import count


def objections(
    run: Run, summary: Summary, min_pass_rate: float | None = None, against: Comparison | None = None
) -> list[str]:
    """Why the gate is not met; nothing if it is. With no gate given, every case must pass."""
    found = []
    if run.status != RunStatus.COMPLETED:
        found.append(f"the run is {run.status}, not completed")
    if summary.pending:
        found.append(f"{count(summary.pending, 'case')} still pending")
    if not summary.passed + summary.failed:
        found.append("no case was judged")
    if min_pass_rate is not None and summary.pass_rate is not None and summary.pass_rate < min_pass_rate:
        found.append(f"the pass rate, {int(summary.pass_rate * 100) / 100:g}%, is below {min_pass_rate:g}%")
    if against:
        found += _regressions(against)
    if min_pass_rate is None and against is None and summary.passed < summary.total:
        found.append(f"{count(summary.total - summary.passed, 'case')} did not pass")
    return found


def _regressions(comparison: Comparison) -> list[str]:
    found = []
    if len(comparison.added) == len(comparison.later.standings):
        found.append("the baseline has no case in common with this run")
    if comparison.regressed:
        found.append(f"{count(len(comparison.regressed), 'case')} regressed")
    if comparison.undecided:
        found.append(f"{count(len(comparison.undecided), 'case')} passed in the baseline but got no verdict")
    return found
