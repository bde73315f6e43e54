"""Whether a run is good enough to ship. Every front end and report asks `objections`."""

from collections.abc import Sequence

from turnproof.model.comparison import Comparison
from turnproof.model.errors import TurnproofError
from turnproof.model.run import Run, RunStatus
from turnproof.model.summary import Summary
from turnproof.model.text import count


def check_percentage(rate: float | None) -> None:
    """Refuses a minimum pass rate such as 0.9, which as a percentage would let nearly any run pass."""
    if rate is not None and not (rate == 0 or 1 < rate <= 100):
        raise TurnproofError(
            f"The least pass rate is a percentage, above 1 and up to 100, not {rate:g}. For 0.9, write 90."
        )


def objections(
    run: Run, summary: Summary, min_pass_rate: float | None = None, against: Comparison | None = None
) -> list[str]:
    """Why the gate is not met; nothing if it is. With no gate given, every case must pass."""
    check_percentage(min_pass_rate)
    found = objections_to_any_gate(run, summary)
    if min_pass_rate is not None and summary.pass_rate is not None and summary.pass_rate < min_pass_rate:
        found.append(f"the pass rate, {int(summary.pass_rate * 100) / 100:g}%, is below {min_pass_rate:g}%")
    if against:
        found += _regressions(against)
    if min_pass_rate is None and against is None and summary.passed < summary.total:
        found.append(f"{count(summary.total - summary.passed, summary.unit)} did not pass")
    return found


def baseline_objections(comparison: Comparison) -> list[str]:
    """What the later run of a comparison would be told, had the base run been its baseline."""
    return objections(comparison.later.run, comparison.later.summary, against=comparison)


def verdict_of(unmet: Sequence[str]) -> str:
    """A gate's objections as a sentence."""
    return f"Gate not met: {'; '.join(unmet)}." if unmet else "Gate met."


def objections_to_any_gate(run: Run, summary: Summary) -> list[str]:
    """Why a run says too little of the agent to meet a gate, however lenient."""
    found = []
    if run.status != RunStatus.COMPLETED:
        found.append(f"the run is {run.status}, not completed")
    if summary.pending:
        found.append(f"{count(summary.pending, summary.unit)} still pending")
    judged = summary.passed + summary.failed
    if not judged:
        found.append("no case was judged")
    elif 2 * judged <= summary.total:
        found.append(
            f"only {judged:,} of {count(summary.total, summary.unit)} passed or failed, and most must"
        )
    return found


def _regressions(comparison: Comparison) -> list[str]:
    found = [reason] if (reason := _why_unusable(comparison)) else []
    if regressed := comparison.places["regressed"]:
        found.append(f"{count(len(regressed), 'case')} regressed")
    if comparison.set_regressed:
        found.append(f"the set got worse beyond noise: {comparison.movement}")
    if undecided := comparison.places["undecided"]:
        found.append(f"{count(len(undecided), 'case')} passed in the baseline but got no verdict")
    added = sum(place.kind == "added" for place in comparison.new_failures)
    if added:
        found.append(f"{count(added, 'new case')} did not pass")
    if unsure := len(comparison.new_failures) - added:
        found.append(
            f"{count(unsure, 'case')} did not pass and may have regressed: the baseline has no verdict"
        )
    return found


def _why_unusable(comparison: Comparison) -> str | None:
    """Why the baseline could not show a regression, if it could not."""
    base, later = comparison.base, comparison.later
    if base.run.status == RunStatus.RUNNING:
        return "the baseline is still running, so a regression could go unseen"
    removed = {place.before for place in comparison.places["removed"]}
    common = {outcome for number, outcome in enumerate(base.outcomes) if outcome and number not in removed}
    if not common:
        return "the baseline has no case in common with this run"
    if later.summary.passed == later.summary.total:
        return None
    if base.run.id == later.run.id:
        return "the baseline is this run itself, so nothing could regress"
    if not any(outcome.passes for outcome in common):
        return "none of these cases passed in the baseline, so none could regress"
    return None
