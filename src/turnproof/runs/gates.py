"""Whether a run is good enough to ship."""

from turnproof.model.comparison import Comparison
from turnproof.model.errors import TurnproofError
from turnproof.model.grades import Status
from turnproof.model.run import Run, RunStatus
from turnproof.model.summary import Summary
from turnproof.model.text import count

_UNREACHED = (Status.SKIPPED, Status.PENDING)


def check_percentage(rate: float | None) -> None:
    """Refuses a least pass rate that is a fraction: as a percentage it would let nearly anything through."""
    if rate is not None and not (rate == 0 or 1 < rate <= 100):
        raise TurnproofError(
            f"The least pass rate is a percentage, above 1 and up to 100, not {rate:g}. For 0.9, write 90."
        )


def objections(
    run: Run, summary: Summary, min_pass_rate: float | None = None, against: Comparison | None = None
) -> list[str]:
    """Why the gate is not met; nothing if it is. With no gate given, every case must pass."""
    check_percentage(min_pass_rate)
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
    found = [blind] if (blind := _why_blind(comparison)) else []
    if regressed := comparison.places["regressed"]:
        found.append(f"{count(len(regressed), 'case')} regressed")
    if undecided := comparison.places["undecided"]:
        found.append(f"{count(len(undecided), 'case')} passed in the baseline but got no verdict")
    return found


def _why_blind(comparison: Comparison) -> str | None:
    """Why the baseline could not show a regression, if it could not."""
    base, later = comparison.base, comparison.later
    if base.run.status == RunStatus.RUNNING:
        return "the baseline is still running, so a regression could go unseen"
    removed = {place.before for place in comparison.places["removed"]}
    common = {fate.status for number, fate in enumerate(base.fates) if fate and number not in removed}
    if not common:
        return "the baseline has no case in common with this run"
    if later.summary.passed == later.summary.total:
        return None
    if base.run.id == later.run.id:
        return "the baseline is this run itself, so nothing could regress"
    if Status.PASSED not in common:
        return "none of these cases passed in the baseline, so none could regress"
    unreached = {number for number, fate in enumerate(base.fates) if fate and fate.status in _UNREACHED}
    fates = zip(comparison.partners, later.fates, strict=True)
    if unsure := sum(1 for was, now in fates if was in unreached and now and now.status != Status.PASSED):
        return f"{count(unsure, 'case')} did not pass and may have regressed: the baseline is unfinished"
    return None
