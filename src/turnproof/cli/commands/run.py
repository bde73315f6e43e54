"""The commands that make a run."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from turnproof.cli.options import (
    AgentOption,
    BaselineOption,
    CheckOption,
    ColumnOption,
    ConcurrencyOption,
    ConfirmOption,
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

if TYPE_CHECKING:
    from turnproof.workspace.running.planning import Plan
    from turnproof.workspace.workspace import Workspace

app = typer.Typer()


@app.command()
def run(
    test_set: Annotated[
        str, typer.Argument(metavar="SET", help="A file, a folder of them, or a stored set's name.")
    ],
    agents: Annotated[
        list[str] | None,
        typer.Option(
            "--agent", "-a", metavar="NAME", help="The agent. Name several for a run on each, side by side."
        ),
    ] = None,
    check: CheckOption = None,
    concurrency: ConcurrencyOption = None,
    repeat: Annotated[int, typer.Option(metavar="N", help="Run each case N times.")] = 1,
    tag: Annotated[
        list[str] | None, typer.Option(metavar="T", help="Run only the cases with this tag.")
    ] = None,
    exclude_tag: Annotated[
        list[str] | None, typer.Option(metavar="T", help="Leave out the cases with this tag.")
    ] = None,
    case: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Run only this case: its name, a part of it, or its id."),
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Send nothing. Show the cases, messages and time that it would take."),
    ] = False,
    profile: ProfileOption = None,
    name: NameOption = None,
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="A label to keep with the run, such as build=412."),
    ] = None,
    sheet: SheetOption = None,
    column: ColumnOption = None,
    no_header: NoHeaderOption = False,
    encoding: EncodingOption = None,
    separator: SeparatorOption = None,
    min_pass_rate: MinPassRateOption = None,
    baseline: BaselineOption = None,
    confirm: ConfirmOption = False,
    no_wait: NoWaitOption = False,
    output: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a test set against an agent."""
    from turnproof.cli.run_reporting import Ending, execute
    from turnproof.workspace.running.planning import RunOptions, parse_checks, plan_run

    def options(agent: str | None) -> RunOptions:
        """Called in an open workspace, whose plugins may hold the checks."""
        return RunOptions(
            agent,
            parse_checks(check or ()),
            tag or (),
            concurrency,
            repeat,
            profile,
            name,
            cases=case or (),
            exclude_tags=exclude_tag or (),
            labels=label or (),
        )

    reading = partial(read_options, sheet, column, no_header, encoding, separator)
    named: list[str] = list(dict.fromkeys(agents or ()))
    first = named[0] if named else None
    if dry_run:
        from turnproof.cli.dry_run import print_dry_run

        return print_dry_run(
            test_set, [partial(options, each) for each in (first, *named[1:])], reading(), as_json=as_json
        )

    def planner(workspace: Workspace, agent: str | None = first) -> Plan:
        return plan_run(workspace, test_set, options(agent), reading())

    ending = Ending(
        as_json, output, min_pass_rate, baseline, wait=not no_wait, source=test_set, confirm=confirm
    )
    if len(named) > 1:
        from turnproof.cli.side_by_side import run_on_each

        return run_on_each(named, planner, ending)
    return execute(planner, ending)


@app.command()
def resume(
    run: RunArgument,
    concurrency: ConcurrencyOption = None,
    min_pass_rate: MinPassRateOption = None,
    baseline: BaselineOption = None,
    confirm: ConfirmOption = False,
    no_wait: NoWaitOption = False,
    output: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Finish an interrupted run, or fetch late evidence."""
    from turnproof.cli.run_reporting import Ending, execute
    from turnproof.workspace.results.runs import find_run
    from turnproof.workspace.running.replanning import plan_resume

    execute(
        lambda workspace: plan_resume(workspace, find_run(workspace, run), concurrency),
        Ending(as_json, output, min_pass_rate, baseline, wait=not no_wait, confirm=confirm),
    )


@app.command()
def rerun(
    run: RunArgument,
    only: Annotated[
        str | None,
        typer.Option(metavar="STATUSES", help="Such as failed,error. Other results are carried over."),
    ] = None,
    cause: Annotated[
        str | None, typer.Option(metavar="ID", help="Only the cases of one cause, by its id or number.")
    ] = None,
    agent: AgentOption = None,
    concurrency: ConcurrencyOption = None,
    profile: ProfileOption = None,
    name: NameOption = None,
    min_pass_rate: MinPassRateOption = None,
    baseline: BaselineOption = None,
    confirm: ConfirmOption = False,
    no_wait: NoWaitOption = False,
    output: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run the same cases again, into a new run."""
    from turnproof.cli.run_reporting import Ending, execute
    from turnproof.model.grades import parse_statuses
    from turnproof.workspace.results.runs import find_run
    from turnproof.workspace.running.planning import RunOptions
    from turnproof.workspace.running.replanning import plan_rerun

    def planner(workspace: Workspace) -> Plan:
        statuses = parse_statuses(only) if only is not None else []
        options = RunOptions(agent, concurrency=concurrency, profile=profile, name=name)
        return plan_rerun(workspace, find_run(workspace, run), statuses, options, cause)

    execute(planner, Ending(as_json, output, min_pass_rate, baseline, wait=not no_wait, confirm=confirm))


@app.command()
def grade(
    source: Annotated[
        str | None, typer.Argument(metavar="[FILE|RUN]", help="A file of recorded replies, or a run.")
    ] = None,
    origin: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="dataverse|FILE", help="Grade real users' conversations, from there or a log."
        ),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="PERIOD", help="With --from, such as 12h or 7d. For Dataverse, 1d.")
    ] = None,
    sample: Annotated[
        int | None,
        typer.Option(metavar="N", help="With --from, how many to take at random. By default, 200."),
    ] = None,
    no_mask: Annotated[bool, typer.Option("--no-mask", help="With --from, store personal data too.")] = False,
    include_tests: Annotated[
        bool, typer.Option("--include-tests", help="With --from, keep the test pane's and your own runs'.")
    ] = False,
    agent: AgentOption = None,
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
    from turnproof.cli.run_reporting import Ending, execute
    from turnproof.workspace.running.planning import RunOptions, parse_checks
    from turnproof.workspace.running.replanning import plan_grading

    if (source is None) == (origin is None):
        raise typer.BadParameter("give either a file or a run, or --from.")
    if origin is None and (since or sample is not None or no_mask or include_tests or agent):
        raise typer.BadParameter("--since, --sample, --no-mask, --include-tests and --agent need --from.")

    def planner(workspace: Workspace) -> Plan:
        options = RunOptions(agent, parse_checks(check or ()), name=name)
        reading = read_options(sheet, column, no_header, encoding, separator)
        if origin is None:
            return plan_grading(workspace, source or "", options, reading)
        from turnproof.model.sampling import Sampling
        from turnproof.workspace.running.production import plan_production

        size = {} if sample is None else {"sample": sample}
        sampling = Sampling.model_validate(
            {"since": since, "mask": not no_mask, "include_tests": include_tests, **size}
        )
        return plan_production(workspace, origin, sampling, options, reading)

    execute(
        planner, Ending(as_json, output, min_pass_rate, baseline, wait=not no_wait, source=source or origin)
    )
