"""Starting the web app from the command line: on this machine, for a team, or at the end of the demo."""

import sys
import webbrowser
from pathlib import Path
from threading import Thread

from turnproof.cli.run_reporting import watch
from turnproof.cli.screen import bold, safe, say
from turnproof.cli.views import comparison_lines, conversation_lines, print_run
from turnproof.model.errors import TurnproofError
from turnproof.workspace.results.comparing import compare_runs
from turnproof.workspace.results.runs import find_result
from turnproof.workspace.running.planning import RunOptions, plan_run
from turnproof.workspace.setup.starter import DEMO_SET, demo_workspace
from turnproof.workspace.workspace import Workspace


def on_a_terminal() -> bool:
    """Whether a person is there to see a browser open, and to press Ctrl-C."""
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))


def serve_locally(workspace: Workspace, port: int | None, *, open_at: str | None = None) -> None:
    """Serves until Ctrl-C. With `open_at`, a browser opens at that page."""
    from turnproof.server.app import create_app
    from turnproof.server.listener import Server, listen

    def announce(url: str) -> None:
        say(f"Turnproof is at {url}{(open_at or '').rstrip('/')}", "Press Ctrl-C to stop.")
        if open_at:  # some browsers hold the call until they are closed
            Thread(target=webbrowser.open, args=(url + open_at,), daemon=True).start()

    Server(create_app(workspace), listen(port), announce).serve_until_stopped()


def serve_team(
    workspace: Workspace, port: int | None, host: str | None, url: str | None, *, work: bool
) -> None:
    """Serves those who sign in, until Ctrl-C or a signal to end."""
    from turnproof.api.dependencies import Team
    from turnproof.cli.logs import log_as_json
    from turnproof.identity.oidc import LOOPBACK_NAMES, Provider, oidc_from_environment, public_origin
    from turnproof.identity.vault import Vault
    from turnproof.server.app import create_app
    from turnproof.server.listener import LOOPBACK, USUAL_PORT, Server, listen, url_of

    if host and host not in LOOPBACK_NAMES and not url:
        raise TurnproofError("--host needs --url, the https:// address of the proxy before this server.")
    public, oidc = url and public_origin(url), oidc_from_environment()
    Vault.of_user()  # a key that is wrong is refused now, rather than at someone's sign-in
    listener = listen(USUAL_PORT if port is None and public else port, host or LOOPBACK)
    team, advice = Team(public or url_of(listener), Provider(oidc) if oidc else None), _advice(workspace)

    def announce(own: str) -> None:
        behind = [f"It listens at {own}."] if own != team.url else []
        say(f"Turnproof is at {team.url}", *behind, *advice, "Press Ctrl-C to stop.")

    log_as_json()
    Server(create_app(workspace, team=team, work=work), listener, announce).serve_until_stopped()


def run_demo(folder: Path) -> tuple[str, str]:
    """Runs the demo in a folder, and returns the ids of its two runs. On a terminal it opens the web app."""
    ids: list[str] = []
    for version, story in ((1, "Testing a sample help-desk agent"), (2, "Testing it again, after an update")):
        say(*([""] if ids else []), bold(f"{version}. {story}"))
        with demo_workspace(folder, version) as workspace:
            plan = plan_run(workspace, folder / DEMO_SET, RunOptions(name=f"Help desk, version {version}"))
            ids.append((run := watch(workspace, plan, lines=False)).id)
            print_run(workspace, run, failures=5)
            if version == 2:
                say("", bold("3. What changed"), "", *comparison_lines(compare_runs(workspace, *ids)))
                simulated = conversation_lines(find_result(workspace, run, "Book leave"))
                say("", bold("4. A simulated user, who answers whatever comes first"), "", *simulated)
    say("", bold("Explore it"), *([f"  cd {folder}"] if folder != Path() else []))
    say(
        "  turnproof serve",
        "  turnproof runs",
        '  turnproof show last "Reset a password"',
        f"  turnproof run {DEMO_SET}",
    )
    if on_a_terminal():
        say("")
        with demo_workspace(folder, 2) as workspace:
            serve_locally(workspace, None, open_at=f"/runs/{ids[1]}")
    return ids[0], ids[1]


def _advice(workspace: Workspace) -> list[str]:
    from turnproof.workspace.team.accounts import has_administrator
    from turnproof.workspace.team.sharing import absent_agents

    first = "There is no administrator yet. Make the first with: turnproof admin add NAME"
    return ([] if has_administrator(workspace) else [first]) + [
        safe(
            f'"{name}" is shared but no longer set up. Before reusing the name, run `turnproof admin retire`.'
        )
        for name in absent_agents(workspace)
    ]
