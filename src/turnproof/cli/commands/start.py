"""The commands for a first look."""

from pathlib import Path
from typing import Annotated

import typer

from turnproof.cli.screen import say

app = typer.Typer()


@app.command()
def demo(
    folder: Annotated[
        Path | None,
        typer.Argument(help="Where to leave the workspace: here if empty, or else turnproof-demo."),
    ] = None,
) -> None:
    """See the whole loop on a sample agent. It needs no account, key or download."""
    from turnproof.cli.serving import run_demo
    from turnproof.workspace.setup.starter import demo_folder

    run_demo(folder or demo_folder())


@app.command()
def init(folder: Annotated[Path, typer.Argument(help="Where to write the files.")] = Path()) -> None:
    """Write a starter that works: an agent, its settings and a test set."""
    from turnproof.workspace.setup.starter import STARTER_SET, write_starter

    say(*(f"Wrote {path}" for path in write_starter(folder)))
    say("", "Next:", *([f"  cd {folder}"] if folder != Path() else []), f"  turnproof run {STARTER_SET}")
