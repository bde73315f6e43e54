"""The commands that look at runs."""

from typing import TYPE_CHECKING, Annotated

import typer

from turnproof.cli.options import AgentOption, JsonOption, RunArgument
from turnproof.cli.screen import coloured, columns, dim, emit, emit_json, note, safe, say

if TYPE_CHECKING:
    from turnproof.model.run import Result

app = typer.Typer()


@app.command()
def runs(
    agent: AgentOption = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many to list.")] = 20,
    as_json: JsonOption = False,
) -> None:
    """List runs, newest first."""
    from turnproof.formats.run_json import RunFigures
    from turnproof.model.summary import percent
    from turnproof.model.text import shorten
    from turnproof.workspace.results.runs import list_runs
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        found, total = list_runs(workspace, agent=agent, limit=limit)
    if as_json:
        return emit_json({"runs": [RunFigures.of(run, summary) for run, summary in found], "total": total})
    if not found:
        return say("There are no runs yet. Start one with `turnproof run SET`.")
    rows = [["run", "started", "status", "cases", "passed", "failed", "error", "pass rate", "agent", "name"]]
    for run, summary in found:
        numbers = [(status, getattr(summary, status)) for status in ("passed", "failed", "error")]
        counts = [coloured(status, f"{number:,}") if number else dim("0") for status, number in numbers]
        when, names = (
            f"{run.started_at.astimezone():%Y-%m-%d %H:%M}",
            (run.agent or "", shorten(run.name, 60)),
        )
        rows.append(
            [
                run.id,
                when,
                run.status,
                f"{run.planned:,}",
                *counts,
                percent(summary.pass_rate),
                *map(safe, names),
            ]
        )
    more = [dim(f"And {total - len(found):,} older; --limit shows more.")] if total > len(found) else []
    return say(*columns(rows, right=range(3, 8)), *more)


@app.command()
def show(
    run: RunArgument,
    case: Annotated[str | None, typer.Argument(metavar="[CASE]", help="A case's number or name.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="List every case that did not pass.")] = False,
    cause: Annotated[
        str | None, typer.Option(metavar="ID", help="List the cases of one cause, by its id or number.")
    ] = None,
    unstable: Annotated[
        bool, typer.Option("--unstable", help="List the cases whose verdict came and went up to this run.")
    ] = False,
    as_script: Annotated[
        bool,
        typer.Option("--script", help="Print a simulated conversation as a scripted case, to replay it."),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show a run, or one of its cases as a conversation."""
    from dataclasses import replace

    from turnproof.cli.cause_views import history_lines, unstable_lines
    from turnproof.cli.views import conversation_lines, print_failures, print_run
    from turnproof.formats import run_json
    from turnproof.model.errors import TurnproofError
    from turnproof.workspace.results.case_history import history_of_result, unstable_cases
    from turnproof.workspace.results.causes import find_cause
    from turnproof.workspace.results.runs import find_result, find_run, report_of
    from turnproof.workspace.workspace import Workspace

    if sum(map(bool, (case, cause, unstable))) > 1:
        raise TurnproofError("Give only one of CASE, --cause and --unstable.")
    with Workspace.open() as workspace:
        found = find_run(workspace, run)
        result = find_result(workspace, found, case) if case else None
        chosen = find_cause(workspace, found, cause) if cause else None
        if as_script:
            _print_script(found.name, result)
        elif unstable and as_json:
            emit_json(unstable_cases(workspace, found))
        elif unstable:
            say(*unstable_lines(unstable_cases(workspace, found)))
        elif as_json:
            report = whole = report_of(workspace, found)
            if result:
                report = replace(whole, results=lambda: iter([result]))
            elif chosen:
                report = replace(whole, results=lambda: whole.at(chosen.positions))
            emit(run_json.write(report))
        elif result:
            history = history_of_result(workspace, found, result.position)
            say(*conversation_lines(result), *history_lines(history))
        elif chosen:
            say(f"{len(chosen.positions):,}  {safe(chosen.title)}")
            listed = chosen.positions[: None if everything else 50]
            print_failures(workspace, found, listed, len(chosen.positions), f"--cause {chosen.id} ")
        else:
            print_run(workspace, found, failures=None if everything else 50)
            if found.message:
                say("", safe(found.message))


def _print_script(name: str, result: Result | None) -> None:
    from turnproof.formats.sets.writing import write_yaml
    from turnproof.model.errors import TurnproofError
    from turnproof.model.testset import TestSet
    from turnproof.workspace.authoring.scripting import as_script

    if result is None:
        raise TurnproofError("--script needs a case. Give its number or name after the run.")
    emit(write_yaml(TestSet(name=f"{name} (scripted)", cases=[as_script(result)])))


@app.command()
def stop(run: RunArgument) -> None:
    """Stop a run, wherever it is running. What is done is kept."""
    from turnproof.workspace.results.runs import find_run, stop_run
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        stop_run(workspace, found := find_run(workspace, run))
    note(
        f"Asked run {found.id} to stop."
        if found.status == "running"
        else f"Run {found.id} is {found.status}."
    )


@app.command()
def delete(run: RunArgument) -> None:
    """Delete a run and its results."""
    from turnproof.workspace.results.runs import delete_run, find_run
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        delete_run(workspace, found := find_run(workspace, run))
    note(f"Deleted run {found.id}.")
