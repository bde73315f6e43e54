"""The commands that connect to an agent: signing in, chatting and diagnosing."""

from pathlib import Path
from typing import Annotated

import typer

from turnproof.cli.options import JsonOption, ProfileOption
from turnproof.cli.screen import COULD_NOT_RUN, GATE_NOT_MET, emit_json, note, safe, say

app = typer.Typer()

AgentArgument = Annotated[str | None, typer.Argument(metavar="[AGENT]", help="The agent's name.")]
IdentityArgument = Annotated[
    str | None, typer.Argument(metavar="[NAME]", help="A profile, or an agent with a sign-in of its own.")
]
_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@app.command()
def login(
    name: IdentityArgument = None,
    device_code: Annotated[
        bool, typer.Option("--device-code", help="Type a code on any device, in place of a browser here.")
    ] = False,
) -> None:
    """Sign in, so that runs can test as you."""
    import time

    from turnproof.workspace.setup import profiles
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        name = profiles.choose_identity(workspace, name)
        if device_code:
            pending = profiles.start_device_code(workspace, name)
            note(f"Open {pending.address} and enter the code {pending.code}")
            while (account := pending.account) is None:
                time.sleep(pending.interval)
                pending = profiles.poll_device_code(workspace, pending.ticket)
        else:
            note("Sign in in your browser.")
            no_browser = "No browser opened. Press Ctrl-C and add --device-code, or open this here:\n"
            account = profiles.sign_in_with_browser(
                workspace, name, lambda address: note(no_browser + address)
            )
    say(safe(f"{name} is signed in as {account}."))


@app.command()
def logout(name: IdentityArgument = None) -> None:
    """Delete a sign-in from this machine."""
    from turnproof.workspace.setup import profiles
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        name = profiles.choose_identity(workspace, name)
        say(
            safe(
                f"{name} is signed out."
                if profiles.sign_out(workspace, name)
                else f"{name} was not signed in."
            )
        )


@app.command()
def chat(
    agent: AgentArgument = None,
    profile: ProfileOption = None,
    greet: Annotated[bool, typer.Option("--greet", help="Ask for the agent's greeting first.")] = False,
    variable: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Set a variable first.")
    ] = None,
) -> None:
    """Talk to an agent, and save the chat as cases or as a recording."""
    from turnproof.cli.chatting import run_chat

    if wrong := [pair for pair in variable or () if "=" not in pair]:
        raise typer.BadParameter(f'write "{wrong[0]}" as NAME=VALUE', param_hint="--variable")
    variables = dict(pair.split("=", 1) for pair in variable or ())
    if not run_chat(agent, profile, greet=greet, variables=variables):
        raise typer.Exit(COULD_NOT_RUN)


@app.command()
def doctor(
    agent: AgentArgument = None,
    profile: ProfileOption = None,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write the shapes of what services sent: no text, names or secrets."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Try each thing that runs depend on, and name the fix for each failure. Agents are told "Hello"."""
    import asyncio
    import sys
    from contextlib import redirect_stdout
    from textwrap import indent

    from turnproof.workspace.operations.doctor import examine_folder
    from turnproof.workspace.operations.doctor_report import report_on

    with redirect_stdout(sys.stderr):  # a Python agent may print
        findings = asyncio.run(examine_folder(agent, profile))
    if as_json:
        emit_json({"findings": findings})
    else:
        for finding in findings:
            status = typer.style(f"{finding.status:<9}", fg=_COLOURS[finding.status])
            say(status + indent(safe(f"{finding.subject}: {finding.message}"), " " * 9).lstrip())
    if report:
        _write_report(report, report_on((each.subject, each.status, each.shapes) for each in findings))
    if any(finding.status == "failed" for finding in findings):
        raise typer.Exit(GATE_NOT_MET)


def _write_report(path: Path, content: bytes) -> None:
    """Replaces an earlier report, and no other file."""
    from turnproof.model.errors import TurnproofError

    if path.is_file() and path.stat().st_size and not path.read_bytes().startswith(b'{\n  "turnproof":'):
        raise TurnproofError(f"{path} is not a report of the doctor, so it was kept. Choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    note(f"Wrote {path}.")
