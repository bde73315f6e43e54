"""What `run --dry-run` prints."""

from collections.abc import Callable, Sequence

from turnproof.cli.screen import bold, columns, dim, emit_json, note, safe, say
from turnproof.formats.imported import ReadOptions
from turnproof.model.rate import roughly
from turnproof.model.text import count, shorten
from turnproof.workspace.running.dry_run import DryRun, dry_run
from turnproof.workspace.running.planning import RunOptions
from turnproof.workspace.workspace import Workspace

_MOST_LISTED = 50


def print_dry_run(
    source: str, for_each_agent: Sequence[Callable[[], RunOptions]], reading: ReadOptions, *, as_json: bool
) -> None:
    """Prints the cases of a run, and the messages and time that it would take."""
    with Workspace.open() as workspace:
        runs = [dry_run(workspace, source, options(), reading) for options in for_each_agent]
    for notice in dict.fromkeys(notice for planned in runs for notice in planned.notices):
        note(notice)
    if as_json:
        emit_json({"runs": runs} if len(runs) > 1 else runs[0])
        return
    for planned in runs:
        _print(planned)


def _print(planned: DryRun) -> None:
    rows = [["messages", "case"]]
    for case in planned.cases[:_MOST_LISTED]:
        aside = dim(f"  skipped: {shorten(case.skip, 60)}") if case.skip else ""
        rows.append([f"{case.messages:,}", safe(shorten(case.case, 80)) + aside])
    say(bold(f"{planned.set_name} on {planned.agent}"), "", *columns(rows, right=(0,)))
    if len(planned.cases) > _MOST_LISTED:
        say(dim(f"And {len(planned.cases) - _MOST_LISTED:,} more; --json lists them all."))
    work = f"{count(planned.messages, 'message')} in {count(planned.conversations, 'conversation')}"
    say("", f"The run would send {work}. {_time_of(planned)}", "Nothing was sent.")


def _time_of(planned: DryRun) -> str:
    if planned.seconds is None:
        return "Its time is not known until the agent has had a run."
    if planned.seconds == planned.seconds_by_rate:
        return f"At the agent's rate, it would take at least {roughly(planned.seconds)}."
    return f"At the speed of the agent's last run, it would take about {roughly(planned.seconds)}."
