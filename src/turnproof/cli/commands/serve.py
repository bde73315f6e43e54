"""The command that starts the web app."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="The port: by default 8770, or else a free one."),
    ] = None,
    browser: Annotated[bool, typer.Option(help="On a terminal, open the web app in a browser.")] = True,
) -> None:
    """Start the web app and the REST API, for this machine alone."""
    from turnproof.cli.serving import on_a_terminal, serve_locally
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        serve_locally(workspace, port, open_at="/" if browser and on_a_terminal() else None)
