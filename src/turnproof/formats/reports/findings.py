"""A run's figures, and why its cases did not pass, as text for the terminal, pytest and reports."""

from collections import ChainMap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from turnproof.model.comparison import Comparison, Side
from turnproof.model.conversation import Exchange
from turnproof.model.figures import STATISTIC_TITLES, declared
from turnproof.model.grades import Grade, Status
from turnproof.model.run import Result
from turnproof.model.summary import Counts, Summary, percent
from turnproof.model.text import count, shorten

NOTHING_COUNTS = "No grade counts: give a critical turn, or the case, a check."
_LONGEST = 4000
STATUSES = ("passed", "failed", "error", "invalid", "pending", "unknown", "skipped")


class Finding(NamedTuple):
    """A grade that did not pass, with its question, expected and actual values and reason, where known."""

    grade: Grade
    facts: dict[str, str]

    @classmethod
    def of(cls, grade: Grade, exchanges: Sequence[Exchange]) -> Finding:
        """The finding of one grade of a conversation."""
        read = [each for each in exchanges if grade.turn in (None, each.index)]
        turns, replies = [each.turn for each in read], [each.reply for each in read if each.reply]
        facts = {
            "Question": "\n".join(turn.said for turn in turns),
            "Expected": grade.expected or "\n".join(turn.expected for turn in turns if turn.expected),
            "Actual": "\n".join(reply.reading.written for reply in replies if not reply.fault).strip(),
            "Reason": grade.reason,
        }
        return cls(grade, {name: text for name, text in facts.items() if text})


def findings(result: Result) -> list[Finding]:
    """A finding for each distinct reason. Turns that were skipped after another turn failed are left out."""
    fine = (Status.PASSED,) if result.status == Status.SKIPPED else (Status.PASSED, Status.SKIPPED)
    by_reason: dict[str, Grade] = {}
    for grade in sorted(result.grades, key=lambda grade: not grade.critical):
        if grade.final not in fine:
            by_reason.setdefault(grade.reason, grade)
    exchanges = result.exchanges
    return [Finding.of(grade, exchanges) for grade in by_reason.values()]


def case_numbers(positions: Sequence[int], most: int = 5) -> str:
    """The numbers of the first of some results, as in "cases 3, 7, 9"."""
    numbers = ", ".join(str(position + 1) for position in positions[:most])
    return f"case{'s' * (len(positions) > 1)} {numbers}{', …' * (len(positions) > most)}"


def remarks_on(grade: Grade) -> str:
    """What to know of a grade besides its status."""
    remarks = [
        f"score {grade.score:g}" if grade.score is not None else "",
        f"judged by {grade.judged_by}" if grade.judged_by else "",
        "close call" if grade.close_call else "",
        f"overruled, was {grade.status}" if grade.overruled else "",
        "" if grade.critical else "not critical",
    ]
    return ", ".join(filter(None, remarks))


def as_text(found: Iterable[Finding]) -> str:
    """Findings as plain text."""
    blocks = []
    for grade, facts in found:
        remarks = remarks_on(grade)
        lines = [f"{grade.title}: {grade.final}" + (f" ({remarks})" if remarks else "")]
        blocks.append(
            "\n".join(lines + [f"  {name}: {shorten(text, _LONGEST)}" for name, text in facts.items()])
        )
    return "\n\n".join(blocks) or NOTHING_COUNTS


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
    """Sentences on each figure, such as latency, and on what people have changed or should look at."""
    remarks = []
    if summary.repeat > 1:
        remarks.append(f"Each case was run {summary.repeat:,} times, and has a result for each.")
    for figure, measured in declared(summary.figures):
        parts = [
            f"{STATISTIC_TITLES[each]} {figure.shown(getattr(measured, each))}" for each in figure.statistics
        ]
        remarks.append(f"{figure.title}: {', '.join(parts)}.")
    if summary.overruled:
        remarks.append(f"{count(summary.overruled, 'grade')} overruled by a person.")
    if summary.close_calls:
        remarks.append(f"{count(summary.close_calls, 'close call')} to review.")
    return remarks


def comparison_rows(comparison: Comparison) -> list[list[str]]:
    """A heading, then each figure of the two runs side by side."""
    return [["", "base", "run"], *figure_rows((comparison.base, comparison.later))]


def figure_rows(sides: Sequence[Side]) -> list[list[str]]:
    """Each figure of some runs: its title, then its value in each."""
    summaries = [side.summary for side in sides]
    rows = [
        ["Run", *(side.run.id for side in sides)],
        ["Agent", *(side.run.agent or "none" for side in sides)],
        ["Status", *(side.run.status for side in sides)],
        ["Pass rate (95% interval)", *map(_rate, summaries)],
    ]
    for field in (*STATUSES, "overruled"):
        if any(numbers := [getattr(summary, field) for summary in summaries]):
            rows.append([field.capitalize(), *(f"{number:,}" for number in numbers)])
    for figure, _ in declared(ChainMap(*(summary.figures for summary in summaries))):
        measured = [summary.figures.get(figure.name) for summary in summaries]
        for statistic in figure.statistics:
            cells = [figure.shown(getattr(each, statistic)) if each else "n/a" for each in measured]
            rows.append([f"{figure.title}, {STATISTIC_TITLES[statistic]}", *cells])
    return rows
