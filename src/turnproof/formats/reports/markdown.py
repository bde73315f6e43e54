"""Markdown for a pull request or a job summary. It stays within a GitHub comment's 65,536 characters."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from turnproof.formats.reports.decisions import origin, retry_summary, set_aside, tag_change_rows, tag_rows
from turnproof.formats.reports.findings import (
    NOTHING_COUNTS,
    case_numbers,
    comparison_rows,
    count_rows,
    findings,
    remarks_on,
    summary_remarks,
)
from turnproof.formats.run_json import RunReport
from turnproof.model.causes import SharedCause
from turnproof.model.comparison import Comparison, Standing
from turnproof.model.gates import baseline_objections, verdict_of
from turnproof.model.grades import PRECEDENCE, Status
from turnproof.model.run import Result
from turnproof.model.summary import percent
from turnproof.model.text import count, shorten

_MOST_CASES = 50
_ROOM = 45_000


def code(text: str, length: int = 300) -> str:
    """Text as a code span: the one form in which no markup, link, @mention or #reference is live."""
    line = shorten(text, length)
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line or ' '}`"


def table(rows: Sequence[Sequence[str]]) -> str:
    """Rows as a table, the first as its heading."""
    head, *body = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    return "\n".join([head, "|:--|" + "--:|" * (len(rows[0]) - 1), *body])


def _within_limit(blocks: Iterable[str], total: int, room: int, noun: str = "case") -> Iterator[str]:
    shown = 0
    for block in islice(blocks, _MOST_CASES):
        if (room := room - len(block)) < 0:
            break
        shown += 1
        yield block
    if shown < total:
        yield f"\nAnd {count(total - shown, 'more ' + noun)}."


def _causes(causes: Sequence[SharedCause]) -> list[str]:
    lines = (
        f"- **{len(cause.positions):,}** {code(cause.title, 200)} ({case_numbers(cause.positions)})"
        for cause in causes
    )
    return ["### Causes", "\n".join(_within_limit(lines, len(causes), 2000, "cause"))] if causes else []


def write(report: RunReport) -> Iterator[bytes]:
    """A run's figures, then its worst cases."""
    run, summary = report.run, report.summary
    head, overall, *checks = count_rows(summary)
    unmet = report.unmet
    blocks = [
        f"## {code(run.name)}: {percent(summary.pass_rate)} passed",
        f"Run `{run.id}`" + (f" on {code(run.agent)}" if run.agent else "") + f" is {run.status}.",
        f"**{verdict_of(unmet)}**" if unmet else "",
        *([code(run.message)] if run.message else []),
        table([head, overall, *([code(name, 60), *cells] for name, *cells in checks[:_MOST_CASES])]),
        " ".join(summary_remarks(summary)),
        *_causes(report.causes()),
        *_gate_blocks(report),
    ]
    groups, total = report.groups(worst=_MOST_CASES)
    if groups:
        lines = (f"- {code(group.title, 80)}: {group.outcome}" for group in groups)
        blocks += ["### Cases with rows or wordings", "\n".join(_within_limit(lines, total, 3000))]
    at_fault = [outline for outline in report.outlines() if outline.status != Status.PASSED]
    worst = [
        each.position for each in sorted(at_fault, key=lambda each: PRECEDENCE[each.status])[:_MOST_CASES]
    ]
    blocks += _within_limit(map(_case, report.at(worst)), len(at_fault), _ROOM, summary.unit)
    yield ("\n\n".join(filter(None, blocks)) + "\n").encode()


def _gate_blocks(report: RunReport) -> Iterator[str]:
    """Where the run was made, its tags, what changed since its baseline, and what gates leave out."""
    if made_at := origin(report.run):
        yield code(made_at)
    yield _tag_table(tag_rows(report.summary))
    if comparison := report.comparison:
        yield from (f"### Since run {code(comparison.base.run.id)}", comparison.finding)
        yield _tag_table(tag_change_rows(comparison))
    yield retry_summary(report.run) or ""
    if cases := set_aside(report):
        lines = (f"- {code(case.title, 80)}: {case.outcome}, {code(case.reason, 80)}" for case in cases)
        total = len(report.run.settings.outside_gates)
        yield from ("### Left out of gates", "\n".join(_within_limit(lines, total, 3000)))


def _tag_table(rows: list[list[str]]) -> str:
    return table([rows[0], *([code(tag, 40), *cells] for tag, *cells in rows[1:])]) if rows else ""


def _case(result: Result) -> str:
    lines = [f"### {result.position + 1}. {code(result.case.title, 100)}: {result.status}", ""]
    for grade, facts in findings(result)[:5]:
        remarks = remarks_on(grade)
        lines.append(
            f"- {code(grade.title, 60)} **{grade.final}**" + (f" {code(remarks)}" if remarks else "")
        )
        lines += [f"  - {name}: {code(text)}" for name, text in facts.items()]
    return "\n".join(lines if len(lines) > 2 else [*lines, NOTHING_COUNTS])


def write_comparison(
    comparison: Comparison, _base: RunReport | None, later: RunReport | None
) -> Iterator[bytes]:
    """Two runs side by side, the cases that differ, and why those that regressed did."""
    run, regressed = comparison.later.run, comparison.regressed
    rows = [
        [name, *(map(code, cells) if name in ("Run", "Agent") else cells)]
        for name, *cells in comparison_rows(comparison)
    ]
    blocks = [
        f"## {code(run.name)}: {len(regressed):,} regressed, {len(comparison.fixed):,} fixed",
        f"**{verdict_of(unmet)}**" if (unmet := baseline_objections(comparison)) else "",
        table(rows),
        comparison.finding,
        *_causes(comparison.causes),
        *filter(None, [_tag_table(tag_change_rows(comparison))]),
    ]
    for kind, places in comparison.places.items():
        pairs = comparison.pairs(places)
        lines = (_line(pair.before, pair.after) for pair in pairs)
        if pairs:
            blocks += [
                f"### {kind.capitalize()} ({len(pairs):,})",
                "\n".join(_within_limit(lines, len(pairs), 4000)),
            ]
    if later and regressed:
        results = later.at([change.after.worst.position for change in regressed[:_MOST_CASES]])
        blocks += ["## Why they regressed", *_within_limit(map(_case, results), len(regressed), _ROOM // 2)]
    yield ("\n\n".join(blocks) + "\n").encode()


def _line(before: Standing | None, after: Standing | None) -> str:
    known = [case for case in (before, after) if case]
    return f"- {code(known[-1].worst.name, 100)}: {' → '.join(case.outcome for case in known)}"
