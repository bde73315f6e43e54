"""Whether a run is good enough to ship. Every front end and report asks `objections`.

A gate has three sources: the settings that the run froze, a least pass rate from the caller, and a baseline.
All that are given must be met. A case about which none of them says anything must pass. Cases with
`known_issue` or `skip` are left out throughout.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from turnproof.model.comparison import Comparison
from turnproof.model.errors import TurnproofError
from turnproof.model.gate_settings import GateSettings, percentage, tag_within
from turnproof.model.outline import CaseOutcome
from turnproof.model.run import Run, RunStatus
from turnproof.model.summary import Counts, Summary
from turnproof.model.text import count, quote

Outcomes = Callable[[], Sequence[CaseOutcome | None]]
"""Reads how each case of a run fared, which only `each_case` and a gate of tags alone need."""


class _GatedSet(NamedTuple):
    """The cases that one gate covers: the whole run, or one set of a folder."""

    gate: GateSettings
    tag: str | None
    numbers: range


def check_percentage(rate: float | None) -> None:
    """Refuses a minimum pass rate such as 0.9, which as a percentage would let nearly any run pass."""
    try:
        percentage(rate or 0)
    except ValueError as error:
        raise TurnproofError(str(error)) from None


def objections(
    run: Run,
    summary: Summary,
    outcomes: Outcomes,
    min_pass_rate: float | None = None,
    regressions: Sequence[str] | None = None,
) -> list[str]:
    """Why the gate is not met; nothing if it is. With a baseline, give what `regressions_in` found."""
    check_percentage(min_pass_rate)
    gate = (run.settings.gate or GateSettings()).overridden_by(GateSettings(min_pass_rate=min_pass_rate))
    found = objections_to_any_gate(run, summary)
    for each in _gated_sets(run, gate):
        unmet = list(_shortfalls(each, run, summary, outcomes, has_baseline=regressions is not None))
        found += [f"in {each.tag}, {text}" for text in unmet] if each.tag else unmet
    return [*found, *(regressions or ())]


def _gated_sets(run: Run, gate: GateSettings) -> Iterator[_GatedSet]:
    if not run.settings.set_sizes:
        yield _GatedSet(gate, None, range(run.cases))
    first = 0
    for tag, size in run.settings.set_sizes.items():
        yield _GatedSet(gate.sets.get(tag, gate), tag, range(first, first + size))
        first += size


def _shortfalls(
    part: _GatedSet, run: Run, summary: Summary, outcomes: Outcomes, *, has_baseline: bool
) -> Iterator[str]:
    gate, counts = part.gate, summary.gated(part.tag)
    by_tag = {tag: summary.gated(tag_within(part.tag, tag) if part.tag else tag) for tag in gate.tags}
    by_tag = {tag: tagged for tag, tagged in by_tag.items() if tagged.total}
    if part.tag and counts.total:
        yield from _too_few_judged(counts)
    if gate.min_pass_rate is not None:
        aside = " without known issues" if summary.known_issues else ""
        yield from _below(f"the pass rate{aside}", counts, gate.min_pass_rate)
    for tag, tagged in by_tag.items():
        unmet = list(_below(f"the pass rate of the tag {quote(tag)}", tagged, gate.tags[tag]))
        if gate.tags[tag]:
            yield from unmet or (f"of the tag {quote(tag)}, {text}" for text in _too_few_judged(tagged))
    if gate.each_case is not None:
        cases = _cases_of(part, outcomes, but=run.settings.outside_gates)
        if short := sum(100 * case.passes < gate.each_case * case.repeats for case in cases):
            yield f"{count(short, 'case')} passed less than {gate.each_case:g}% of the time"
    if gate.covers_every_case or has_baseline or counts.passed == counts.total:
        return
    if not by_tag:
        yield f"{count(counts.total - counts.passed, counts.unit)} did not pass"
        return
    others = _cases_of(part, outcomes, but=[*run.settings.outside_gates, *run.settings.gated_by_tag])
    if short := sum(case.passes < case.repeats for case in others):
        yield f"{count(short, 'case')} with none of the gate's tags did not pass"


def _cases_of(part: _GatedSet, outcomes: Outcomes, *, but: Iterable[int]) -> list[CaseOutcome]:
    every, left_out = outcomes(), set(but)
    return [case for number in part.numbers if number not in left_out and (case := every[number])]


def _below(subject: str, counts: Counts, least: float) -> Iterator[str]:
    if counts.pass_rate is not None and counts.pass_rate < least:
        yield f"{subject}, {int(counts.pass_rate * 100) / 100:g}%, is below {least:g}%"


def baseline_objections(comparison: Comparison, min_pass_rate: float | None = None) -> list[str]:
    """What the later run of a comparison would be told, had the base run been its baseline."""
    later = comparison.later
    return objections(
        later.run, later.summary, lambda: later.outcomes, min_pass_rate, regressions_in(comparison)
    )


def verdict_of(unmet: Sequence[str]) -> str:
    """A gate's objections as a sentence."""
    return f"Gate not met: {'; '.join(unmet)}." if unmet else "Gate met."


def objections_to_any_gate(run: Run, summary: Summary) -> list[str]:
    """Why a run says too little of the agent to meet a gate, however lenient."""
    found = []
    if run.status != RunStatus.COMPLETED:
        found.append(f"the run is {run.status}, not completed")
    counts = summary.gated()
    if counts.pending:
        found.append(f"{count(counts.pending, counts.unit)} still pending")
    return [*found, *_too_few_judged(counts)]


def _too_few_judged(counts: Counts) -> Iterator[str]:
    judged = counts.passed + counts.failed
    if not judged:
        yield "no case was judged"
    elif 2 * judged <= counts.total:
        yield f"only {judged:,} of {count(counts.total, counts.unit)} passed or failed, and most must"


def regressions_in(comparison: Comparison) -> list[str]:
    """The objections that come from a baseline."""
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
    if (gated := later.summary.gated()).passed == gated.total:
        return None
    if base.run.id == later.run.id:
        return "the baseline is this run itself, so nothing could regress"
    if not any(outcome.passes for outcome in common):
        return "none of these cases passed in the baseline, so none could regress"
    return None
