"""The command that compares two runs."""

from typing import Annotated

import typer

from turnproof.cli.options import JsonOption, RunArgument
from turnproof.cli.screen import emit_json, say

app = typer.Typer()


@app.command()
def compare(
    base: Annotated[str, typer.Argument(metavar="BASE", help="The earlier run, or its exported .json file.")],
    run: RunArgument,
    as_json: JsonOption = False,
) -> None:
    """Show what changed between two runs."""
    from turnproof.cli.views import comparison_lines
    from turnproof.formats.run_json import comparison_data
    from turnproof.workspace.runs import compare_runs
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        comparison = compare_runs(workspace, base, run)
    if as_json:
        emit_json(comparison_data(comparison))
    else:
        say(*comparison_lines(comparison))
