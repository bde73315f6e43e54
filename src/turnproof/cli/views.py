"""Runs, results and comparisons as lines of text."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from turnproof.cli.cause_views import cause_lines
from turnproof.cli.screen import bold, coloured, columns, dim, safe, say
from turnproof.formats.reports.decisions import origin, retry_summary, set_aside, tag_change_rows, tag_rows
from turnproof.formats.reports.findings import (
    NOTHING_COUNTS,
    STATUSES,
    comparison_rows,
    count_rows,
    findings,
    remarks_on,
    summary_remarks,
)
from turnproof.formats.run_json import RunReport
from turnproof.model.comparison import Change, Comparison, Standing, standings
from turnproof.model.conversation import Message, Reply
from turnproof.model.figures import declared
from turnproof.model.grades import Grade, Status
from turnproof.model.outline import ResultFilter
from turnproof.model.reading.messages import Reading
from turnproof.model.run import Result, Run, RunStatus
from turnproof.model.summary import Summary
from turnproof.model.text import shorten
from turnproof.workspace.results import runs
from turnproof.workspace.workspace import Workspace

_MOST_LISTED = 50
_FEW_FAILURES = 10


def print_run(workspace: Workspace, run: Run, failures: int | None) -> None:
    """Prints a run's figures, then up to so many of the cases that did not pass."""
    report = runs.report_of(workspace, run)
    say("", *run_lines(run, report.summary))
    summary, causes = report.summary, report.causes() if failures != 0 else []
    if causes:
        say(*cause_lines(causes, summary.total - summary.passed - summary.skipped, "did not pass"))
        say(dim(f"To list one: `turnproof show {run.id} --cause {causes[0].id}`. `rerun` takes --cause too."))
    say(*gate_lines(report))
    if run.settings.repeat > 1:
        say(*repeat_lines(list(standings(report.outlines(), run.settings.repeat).values())))
    if run.settings.has_variants:
        say(*group_lines(report))
    unshown = (Status.PASSED,) if run.status == RunStatus.COMPLETED else (Status.PASSED, Status.SKIPPED)
    positions, total = runs.find_results(workspace, run, ResultFilter(set(Status).difference(unshown)))
    if failures is not None and total > min(failures, _FEW_FAILURES):
        # Under a cause, one case stands for the rest.
        repeated = {position for cause in causes for position in cause.positions[1:]}
        positions = [position for position in positions if position not in repeated][:failures]
    print_failures(workspace, run, positions, total)


def print_failures(
    workspace: Workspace, run: Run, positions: Sequence[int], total: int, option: str = ""
) -> None:
    """Prints why some cases did not pass. `option` is what `show` needs to list the rest of the `total`."""
    for start in range(0, len(positions), 1000):
        results = runs.read_results(workspace, run, positions[start : start + 1000])
        say(*(line for result in results for line in failure_lines(result)))
    if 0 < len(positions) < total:
        say("", dim(f"And {total - len(positions):,} more: `turnproof show {run.id} {option}--all`."))
    elif positions:
        say("", dim(f"To read a whole conversation: `turnproof show {run.id} {positions[0] + 1}`."))


def run_lines(run: Run, summary: Summary) -> Iterator[str]:
    """A run's status and figures."""
    where = f" on {run.agent}" if run.agent else ""
    yield f"{bold(run.name + where)}  {dim(f'run {run.id}, {run.status}')}"
    if made_at := origin(run):
        yield dim(made_at)
    if summary.total < run.planned:
        yield f"{summary.total:,} of {run.planned:,} {summary.unit}s are done."
    for name, stage in run.stages.items():
        yield safe(f"{name}: {stage.status}. {stage.message or ''}".strip())
    head, *rows = count_rows(summary)
    for index, row in enumerate(rows):
        row[0] = "  " * bool(index) + safe(shorten(row[0], 30))
        row[2:-1] = (
            dim(n) if n == "0" else coloured(status, n) for status, n in zip(STATUSES, row[2:-1], strict=True)
        )
    yield from ("", *columns([head, *rows], right=range(1, 9)), "", *summary_remarks(summary))


def gate_lines(report: RunReport) -> Iterator[str]:
    """The rates by tag, the cases that gates leave out, and the retries."""
    yield from _tag_lines(tag_rows(report.summary))
    if cases := set_aside(report):
        yield from ("", bold(f"Left out of gates ({len(report.run.settings.outside_gates):,})"))
    for case in cases:
        outcome = coloured(Status.PASSED, case.outcome) if case.now_passes else case.outcome
        yield f"  {case.position + 1}. {safe(case.title)}: {outcome} ({safe(shorten(case.reason, 100))})"
    if retries := retry_summary(report.run):
        yield from ("", retries)


def _tag_lines(rows: list[list[str]]) -> list[str]:
    cells = [[safe(shorten(tag, 50)), *rest] for tag, *rest in rows]
    return ["", *columns(cells, right=range(1, len(cells[0])))] if cells else []


def group_lines(report: RunReport) -> Iterator[str]:
    """How each case fared over its rows and wordings."""
    groups, total = report.groups(worst=_MOST_LISTED)
    if groups:
        yield from ("", bold(f"Cases with rows or wordings ({total:,})"))
    for group in groups:
        yield f"  {safe(group.title)}: {group.outcome}"


def repeat_lines(cases: Sequence[Standing]) -> Iterator[str]:
    """Each case's pass count, where cases were repeated."""
    unstable = [case for case in cases if case.unstable]
    for heading, group in (("Passes", cases if len(cases) <= _MOST_LISTED else []), ("Unstable", unstable)):
        if group:
            yield from ("", bold(f"{heading} ({len(group):,})"))
        for case in group[:_MOST_LISTED]:
            yield f"  {case.passes} of {case.repeats}  {safe(shorten(case.worst.name, 80))}"
    if not unstable:
        yield "No case is unstable."


def _grade_heading(grade: Grade) -> str:
    remarks = remarks_on(grade)
    return f"{coloured(grade.final)} {safe(grade.title)}" + (f" {dim(remarks)}" if remarks else "")


def failure_lines(result: Result) -> Iterator[str]:
    """Why a case did not pass: for each grade at fault, expected, actual and reason."""
    yield from ("", bold(f"{result.position + 1}. {result.case.label}"))
    if result.case.known_issue:
        yield dim(f"  Known issue: {shorten(result.case.known_issue, 200)}")
    if not any(grade.critical for grade in result.grades):
        yield f"  {coloured(Status.INVALID)} {NOTHING_COUNTS}"
    for grade, facts in findings(result):
        yield f"  {_grade_heading(grade)}"
        for name, text in facts.items():
            if name != "Question" or text != result.case.label:
                yield f"    {dim(name.ljust(9))}{safe(shorten(text, 300))}"


def conversation_lines(result: Result) -> Iterator[str]:
    """One case as the conversation that it was, with each grade under its turn."""
    case = result.case
    yield f"{bold(f'{result.position + 1}. {case.label}')}  {coloured(result.status)}"
    if result.conversation.id:
        yield dim(f"Conversation {result.conversation.id}")
    for exchange in result.exchanges:
        turn, reply = exchange.turn, exchange.reply
        yield ""
        if reply:
            for message in reply.greeting:
                yield spoken("Agent", _message_text(message))
        remark = "  (simulated)" if exchange.simulated else "" if reply else "  (not sent)"
        yield spoken("User", turn.said) + (remark and dim(remark))
        if reply:
            yield from reply_lines(reply)
        if turn.expected:
            yield spoken("Expected", turn.expected)
        if exchange.ends_turn:
            yield from _grade_lines([grade for grade in result.grades if grade.turn == exchange.index])
    if whole := [grade for grade in result.grades if grade.turn is None]:
        yield from ("", bold("Whole conversation"), *_grade_lines(whole))


def spoken(speaker: str, text: str) -> str:
    """What someone said, beside their name."""
    return bold(f"{speaker:<10}") + indent(safe(text), " " * 10).lstrip(" ")


def _message_text(message: Message) -> str:
    cards = [f"[attachment: {attachment.get('contentType', 'card')}]" for attachment in message.attachments]
    words = Reading([Message(attachments=message.attachments)]).shown.replace("\n\n", "\n")
    actions = " ".join(f"[{action.title}]" for action in message.suggested_actions)
    return "\n".join(filter(None, (message.text.strip(), *cards, words, actions)))


def reply_lines(reply: Reply) -> Iterator[str]:
    """A reply's messages, and what was observed with them."""
    yield from (spoken("Agent", _message_text(message)) for message in reply.messages)
    evidence = reply.evidence
    seen = {
        "Topics": [topic.name for topic in evidence.topics or ()],
        "Tools": [
            tool.name + ("" if tool.outcome == "completed" else f" ({tool.outcome})")
            for tool in evidence.tools or ()
        ],
        "Cites": [citation.title or citation.url or "a source" for citation in evidence.citations or ()],
        "Allowed": reply.consents,
    }
    for figure, value in declared(reply.all_figures):
        seen[figure.title] = [figure.shown(value)]
    if facts := [f"{kind}: {', '.join(names)}" for kind, names in seen.items() if names]:
        yield " " * 10 + dim("   ".join(facts))


def _grade_lines(grades: Sequence[Grade]) -> Iterator[str]:
    for grade in grades:
        yield f"  {_grade_heading(grade)}"
        yield indent(safe(grade.reason), "    ")
        if grade.review and grade.review.comment:
            author = grade.review.author_of("comment")
            yield indent(safe(f"{author.by}: {grade.review.comment}"), "    ")


def comparison_lines(comparison: Comparison) -> Iterator[str]:
    """Two runs side by side, then the cases that differ."""
    yield from columns([list(map(safe, row)) for row in comparison_rows(comparison)], right=(1, 2))
    yield from _tag_lines(tag_change_rows(comparison))
    yield from cause_lines(comparison.causes, len(comparison.places["regressed"]), "regressed")
    groups = {
        "Regressed": list(map(_change_line, comparison.regressed)),
        "Fixed": list(map(_change_line, comparison.fixed)),
        "Passed before, no verdict now": list(map(_change_line, comparison.undecided)),
        "Unstable, not regressed": list(map(_change_line, comparison.unstable)),
        "Changed cases": list(map(_change_line, comparison.changed)),
        "Added": list(map(_standing_line, comparison.added)),
        "Removed": list(map(_standing_line, comparison.removed)),
    }
    for heading, lines in groups.items():
        if lines:
            yield from ("", bold(f"{heading} ({len(lines):,})"), *lines[:_MOST_LISTED])
        if len(lines) > _MOST_LISTED:
            yield dim(f"  and {len(lines) - _MOST_LISTED:,} more; --json lists them all")
    yield from ("", comparison.finding)


def _outcome(case: Standing) -> str:
    return coloured(case.worst.status, case.outcome)


def _standing_line(case: Standing) -> str:
    return f"  {case.worst.position + 1}. {safe(shorten(case.worst.name, 80))}: {_outcome(case)}"


def _change_line(change: Change) -> str:
    return f"{_standing_line(change.after)}, was {_outcome(change.before)}"
