"""The command that compares runs."""

from pathlib import Path
from typing import Annotated

import typer

from turnproof.cli.options import JsonOption, RunArgument
from turnproof.cli.screen import emit_json, note, say

app = typer.Typer()


@app.command()
def compare(
    base: Annotated[str, typer.Argument(metavar="BASE", help="The earlier run, or its exported .json file.")],
    run: RunArgument,
    more: Annotated[
        list[str] | None,
        typer.Argument(metavar="[RUN]...", help="Further runs, to see them all as one matrix."),
    ] = None,
    output: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Also write a file: .json, .xml (JUnit), .md or .html. A matrix can also be .csv or .xlsx.",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show what changed between two runs, or put three or more side by side."""
    if more:
        from turnproof.cli.side_by_side import compare_several

        compare_several([base, run, *more], output or (), as_json=as_json)
        return
    from turnproof.cli.report_files import replacing_reports
    from turnproof.cli.views import comparison_lines
    from turnproof.formats.run_json import Changes
    from turnproof.workspace.results.comparing import check_comparison_ending, compare_runs, export_comparison
    from turnproof.workspace.workspace import Workspace

    with replacing_reports(output or (), (base, run), check_comparison_ending), Workspace.open() as workspace:
        comparison = compare_runs(workspace, base, run)
        for path in output or ():
            export_comparison(workspace, comparison, path)
            note(f"Wrote {path}.")
        if as_json:
            emit_json(Changes.of(comparison))
        else:
            say(*comparison_lines(comparison))
