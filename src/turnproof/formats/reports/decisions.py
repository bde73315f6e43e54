"""What a gate read, as text for the terminal and for reports: rates by tag, known issues and retries."""

from typing import NamedTuple

from turnproof.formats.run_json import RunReport
from turnproof.model.comparison import Comparison
from turnproof.model.grades import Status
from turnproof.model.run import Result, Run
from turnproof.model.summary import Counts, Summary, percent
from turnproof.model.text import count

MOST_TAGS = 30
MOST_SET_ASIDE = 50


class SetAside(NamedTuple):
    """A case with `known_issue` or `skip`."""

    position: int
    title: str
    outcome: str
    reason: str
    now_passes: bool


def tag_rows(summary: Summary) -> list[list[str]]:
    """A heading, then the tags with the lowest pass rates. Nothing if there are no tags."""
    worst = sorted(summary.tags.items(), key=lambda each: (each[1].pass_rate is None, each[1].pass_rate))
    rows = [
        [tag, f"{counts.passed:,} of {counts.rated:,}", percent(counts.pass_rate)]
        for tag, counts in worst[:MOST_TAGS]
    ]
    return [[_heading(len(rows), len(worst), "lowest"), "passed", "pass rate"], *rows] if rows else []


def tag_change_rows(comparison: Comparison) -> list[list[str]]:
    """A heading, then each tag's pass rate in two runs, the largest fall first."""
    base, later = comparison.base.summary.tags, comparison.later.summary.tags
    rates = {
        tag: (base.get(tag, Counts()).pass_rate, later.get(tag, Counts()).pass_rate) for tag in later | base
    }
    changes = {tag: new - old for tag, (old, new) in rates.items() if old is not None and new is not None}
    rows = []
    for tag in sorted(rates, key=lambda tag: changes.get(tag, 0))[:MOST_TAGS]:
        change = f"{changes[tag]:+.3g} points" if changes.get(tag) else ""
        rows.append([tag, *map(percent, rates[tag]), change])
    return [[_heading(len(rows), len(rates), "worst"), "base", "run", "change"], *rows] if rows else []


def _heading(shown: int, total: int, which: str) -> str:
    return "Tag" if shown == total else f"Tag (the {shown} {which} of {total:,})"


def set_aside(report: RunReport) -> list[SetAside]:
    """The first of the cases that gates leave out. Known issues that now pass come first."""
    run, repeat = report.run, report.run.settings.repeat
    if not run.settings.outside_gates:
        return []
    not_passed = {each.position // repeat for each in report.outlines() if each.status != Status.PASSED}
    numbers = sorted(run.settings.outside_gates, key=not_passed.__contains__)[:MOST_SET_ASIDE]
    return [
        _aside(result, now_passes=result.position // repeat not in not_passed)
        for result in report.at([number * repeat for number in numbers])
    ]


def _aside(result: Result, *, now_passes: bool) -> SetAside:
    case = result.case
    if case.skip:
        return SetAside(result.position, case.label, "skipped", case.skip, now_passes=False)
    outcome = "known issue, but it now passes" if now_passes else "known issue"
    return SetAside(result.position, case.label, outcome, case.known_issue or "", now_passes)


def retry_summary(run: Run) -> str | None:
    """How many retries the run had, if it was confirmed."""
    confirmation = run.settings.confirmation
    if confirmation is None:
        return None
    retries = sum(len(case.attempts) for case in confirmation.cases.values())
    retried = sum(bool(case.attempts) for case in confirmation.cases.values())
    sentences = [
        f"{count(retried, 'case')} that flipped against run {confirmation.baseline} had "
        f"{count(retries, 'more attempt')}. The figures count first attempts only."
        if retries
        else f"No case was retried against run {confirmation.baseline}."
    ]
    if forbidden := sum(case.did_forbidden for case in confirmation.cases.values()):
        sentences.append(
            f"{count(forbidden, 'case')} said or called something forbidden, which no retry excuses."
        )
    return " ".join(sentences)


def origin(run: Run) -> str | None:
    """The run's commit, branch and labels."""
    settings = run.settings
    parts = (
        settings.commit and f"commit {settings.commit[:10]}",
        settings.branch and f"branch {settings.branch}",
        *settings.labels,
    )
    return ", ".join(filter(None, parts)) or None
