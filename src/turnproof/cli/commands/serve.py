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
    team: Annotated[bool, typer.Option("--team", help="Serve a team: everyone must sign in.")] = False,
    url: Annotated[
        str | None,
        typer.Option(
            "--url", metavar="URL", help="With --team, the https:// address at which people reach it."
        ),
    ] = None,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="With --team, where to listen, if not on 127.0.0.1.")
    ] = None,
    work: Annotated[
        bool, typer.Option(help="With --team, carry out runs here too, not only in workers.")
    ] = True,
) -> None:
    """Start the web app and the REST API, for this machine alone or for a team."""
    from turnproof.cli.serving import on_a_terminal, serve_locally, serve_team
    from turnproof.model.errors import TurnproofError
    from turnproof.workspace.workspace import Workspace

    if not team and (url or host or not work):
        raise TurnproofError("--url, --host and --no-work need --team: without it, nobody has to sign in.")
    with Workspace.open() as workspace:
        if team:
            serve_team(workspace, port, host, url, work=work)
        else:
            serve_locally(workspace, port, open_at="/" if browser and on_a_terminal() else None)
