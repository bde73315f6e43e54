"""The commands for Copilot Studio's own evaluations, which can test an agent's draft."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated

import typer

from turnproof.cli.options import (
    AgentOption,
    BaselineOption,
    JsonOption,
    MinPassRateOption,
    NameOption,
    OutputOption,
    ProfileOption,
)
from turnproof.cli.screen import columns, emit_json, note, safe, say

if TYPE_CHECKING:
    from turnproof.model.run import Run
    from turnproof.workspace.running.studio_runs import Studio
    from turnproof.workspace.workspace import Workspace

studio = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app = typer.Typer()
app.add_typer(
    studio, name="studio", help="Have Copilot Studio evaluate an agent's draft, before you publish."
)


def _in_studio[T](
    workspace: Workspace, agent: str | None, profile: str | None, work: Callable[[Studio], Awaitable[T]]
) -> T:
    import asyncio

    from turnproof.workspace.running.studio_runs import open_studio

    async def signed_in() -> T:
        async with open_studio(workspace, agent, profile) as opened:
            return await work(opened)

    return asyncio.run(signed_in())


@studio.command()
def sets(agent: AgentOption = None, profile: ProfileOption = None, as_json: JsonOption = False) -> None:
    """List the agent's test sets that are stored in Copilot Studio."""
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        found = _in_studio(workspace, agent, profile, lambda opened: opened.api.sets())
    if as_json:
        emit_json({"sets": found})
    elif found:
        rows = [(safe(s.name), str(s.cases), safe(s.id), "" if s.active else "inactive") for s in found]
        say(*columns([("Name", "Cases", "Id", ""), *rows], right=[1]))
    else:
        say("Copilot Studio has no test set for this agent. Make one on its Evaluation page.")


@studio.command()
def runs(agent: AgentOption = None, profile: ProfileOption = None, as_json: JsonOption = False) -> None:
    """List the agent's evaluations in Copilot Studio, newest first."""
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        found = _in_studio(workspace, agent, profile, lambda opened: opened.api.runs())
    if as_json:
        emit_json({"runs": found})
        return
    rows = [("Id", "Started", "State", "Name")]
    for each in found:
        started = f"{each.started_at.astimezone():%Y-%m-%d %H:%M}" if each.started_at else ""
        rows.append((safe(each.id), started, safe(each.state), safe(each.name)))
    say(*columns(rows) if found else ["Copilot Studio has no evaluation of this agent."])


@studio.command()
def run(
    test_set: Annotated[str, typer.Argument(metavar="NAME", help="The name or id of a set in Studio.")],
    published: Annotated[
        bool, typer.Option("--published", help="Evaluate the published agent, not the draft.")
    ] = False,
    agent: AgentOption = None,
    profile: ProfileOption = None,
    name: NameOption = None,
    min_pass_rate: MinPassRateOption = None,
    baseline: BaselineOption = None,
    output: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Have Studio evaluate the draft, and store its verdicts as a run.

    It needs a person's sign-in, and gives no reply text. Studio allows one at a time, and 20 a day.
    """
    from turnproof.cli.run_reporting import Ending, execute
    from turnproof.workspace.running.studio_runs import LIMITS

    async def evaluate(opened: Studio) -> Run:
        started = await opened.start(test_set, published=published, name=name)
        note(f"Copilot Studio is evaluating the {'published agent' if published else 'draft'}. {LIMITS}")
        note(f"If this command stops, `turnproof studio follow {started.id}` picks the evaluation up.")
        return await _follow(opened, started.id)

    execute(
        lambda workspace: _in_studio(workspace, agent, profile, evaluate),
        Ending(as_json, output, min_pass_rate, baseline),
    )


@studio.command()
def follow(
    evaluation: Annotated[str, typer.Argument(metavar="ID", help="An id from `turnproof studio runs`.")],
    agent: AgentOption = None,
    profile: ProfileOption = None,
    min_pass_rate: MinPassRateOption = None,
    baseline: BaselineOption = None,
    output: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Wait for an evaluation that was started earlier, and store its verdicts as a run."""
    from turnproof.cli.run_reporting import Ending, execute

    async def pick_up(opened: Studio) -> Run:
        await opened.api.run(evaluation)  # a mistyped id is refused at once, where following would retry
        return await _follow(opened, evaluation)

    execute(
        lambda workspace: _in_studio(workspace, agent, profile, pick_up),
        Ending(as_json, output, min_pass_rate, baseline),
    )


async def _follow(opened: Studio, evaluation_id: str) -> Run:
    from turnproof.agents.copilot_studio.maker_api import StudioRun
    from turnproof.workspace.running.studio_runs import NO_REPLIES

    shown: set[str] = set()

    def show(evaluation: StudioRun) -> None:
        line = f"{evaluation.state}: {evaluation.processed} of {evaluation.cases}"
        if line not in shown:
            shown.add(line)
            note(line)

    stored = await opened.store(await opened.follow(evaluation_id, show))
    note(NO_REPLIES)
    return stored
