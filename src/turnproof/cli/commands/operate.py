"""The commands of whoever runs a server."""

import typer

app = typer.Typer()


@app.command()
def worker() -> None:
    """Carry out the runs that a server on the same database starts."""
    from turnproof.cli.screen import say
    from turnproof.jobs.worker import work_until_stopped
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        work_until_stopped(workspace, say)
