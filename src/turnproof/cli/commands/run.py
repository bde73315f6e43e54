"""The commands that make a run."""

from pathlib import Path
from typing import Annotated

import typer

from turnproof.cli.options import (
    AgentOption,
    BaselineOption,
    CheckOption,
    ColumnOption,
    ConcurrencyOption,
    EncodingOption,
    JsonOption,
    MinPassRateOption,
    NameOption,
    NoHeaderOption,
    NoWaitOption,
    OutputOption,
    ProfileOption,
    RunArgument,
    SeparatorOption,
    SheetOption,
    read_options,
)
from turnproof.model.errors import TurnproofError

app = typer.Typer()


@app.command()
def run(
    test_set: Annotated[str, typer.Argument(metavar="SET", help="A file, or a stored set's name.")],
    agent: AgentOption = None,
    check: CheckOption = None,
    concurrency: ConcurrencyOption = None,
    repeat: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="Hold each case N times.")] = 1,
    tag: Annotated[
        list[str] | None, typer.Option(metavar="T", help="Run only the cases with this tag.")
    ] = None,
    profile: ProfileOption = None,
    name: NameOption = None,
    sheet: SheetOption = None,
    column: ColumnOption = None,
    no_header: NoHeaderOption = False,
    encoding: EncodingOption = None,
    separator: SeparatorOption = None,
    min_pass_rate: MinPassRateOption = None,
    baseline: BaselineOption = None,
    no_wait: NoWaitOption = False,
    output: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a test set against an agent."""
    from turnproof.cli.running import Ending, execute
    from turnproof.workspace.running.planning import RunOptions, parse_checks, plan_run

    options = RunOptions(agent, parse_checks(check or ()), tag or (), concurrency, repeat, profile, name)
    reading = read_options(sheet, column, no_header, encoding, separator)
    execute(
        lambda workspace: plan_run(workspace, test_set, options, reading),
        Ending(as_json, output, min_pass_rate, baseline, wait=not no_wait),
    )


@app.command()
def resume(
    run: RunArgument,
    concurrency: ConcurrencyOption = None,
    min_pass_rate: MinPassRateOption = None,
    baseline: BaselineOption = None,
    no_wait: NoWaitOption = False,
    output: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Finish an interrupted run, or fetch late evidence."""
    from turnproof.cli.running import Ending, execute
    from turnproof.workspace.results.runs import find_run
    from turnproof.workspace.running.replanning import plan_resume

    execute(
        lambda workspace: plan_resume(workspace, find_run(workspace, run), concurrency),
        Ending(as_json, output, min_pass_rate, baseline, wait=not no_wait),
    )


@app.command()
def rerun(
    run: RunArgument,
    only: Annotated[
        str | None,
        typer.Option(metavar="STATUSES", help="Such as failed,error. Other results are carried over."),
    ] = None,
    agent: AgentOption = None,
    concurrency: ConcurrencyOption = None,
    profile: ProfileOption = None,
    name: NameOption = None,
    min_pass_rate: MinPassRateOption = None,
    baseline: BaselineOption = None,
    no_wait: NoWaitOption = False,
    output: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run the same cases again, into a new run."""
    from turnproof.cli.running import Ending, execute
    from turnproof.model.grades import parse_statuses
    from turnproof.workspace.results.runs import find_run
    from turnproof.workspace.running.planning import RunOptions
    from turnproof.workspace.running.replanning import plan_rerun

    statuses = parse_statuses(only) if only is not None else []
    options = RunOptions(agent, concurrency=concurrency, profile=profile, name=name)
    execute(
        lambda workspace: plan_rerun(workspace, find_run(workspace, run), statuses, options),
        Ending(as_json, output, min_pass_rate, baseline, wait=not no_wait),
    )


@app.command()
def grade(
    source: Annotated[str, typer.Argument(metavar="FILE|RUN", help="A file of recorded replies, or a run.")],
    check: CheckOption = None,
    name: NameOption = None,
    sheet: SheetOption = None,
    column: ColumnOption = None,
    no_header: NoHeaderOption = False,
    encoding: EncodingOption = None,
    separator: SeparatorOption = None,
    min_pass_rate: MinPassRateOption = None,
    baseline: BaselineOption = None,
    no_wait: NoWaitOption = False,
    output: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Grade recorded replies into a new run. No agent is called."""
    from turnproof.cli.running import Ending, execute
    from turnproof.workspace.running.planning import RunOptions, parse_checks
    from turnproof.workspace.running.replanning import plan_grading

    options = RunOptions(checks=parse_checks(check or ()), name=name)
    reading = read_options(sheet, column, no_header, encoding, separator)
    for path in output or ():
        if path.exists() and Path(source).exists() and path.samefile(source):
            raise TurnproofError(
                f"{path} holds the replies, which the results would replace. Choose another name."
            )
    execute(
        lambda workspace: plan_grading(workspace, source, options, reading),
        Ending(as_json, output, min_pass_rate, baseline, wait=not no_wait),
    )
