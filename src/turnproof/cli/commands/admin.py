"""The commands of a team server's administrator. They need the database, not a sign-in."""

import sys
from typing import Annotated

import typer

from turnproof.cli.screen import columns, note, safe, say

admin = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app = typer.Typer()
app.add_typer(admin, name="admin", help="Look after a team server's accounts, hosts and key.")

Who = Annotated[str, typer.Argument(metavar="ACCOUNT", help="A user name, an e-mail address or an id.")]


def _new_password() -> str:
    """Reads a password from a prompt or a pipe. As an argument it would show in the list of processes."""
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")


@admin.command()
def add(
    login: Annotated[str, typer.Argument(metavar="USER_NAME", help="What they sign in with.")],
    name: Annotated[str, typer.Option(help="What others see.")] = "",
) -> None:
    """Add an administrator with a password, which is asked for, or read from standard input."""
    from turnproof.workspace.team.accounts import add_account
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        added = add_account(workspace, "local", login, name, administrator=True, password=_new_password())
    say(safe(f"{added.login} is an administrator, and can sign in."))


@admin.command()
def accounts() -> None:
    """List people and applications."""
    from turnproof.workspace.team.accounts import invitation_states, list_accounts
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        found, invitations = list_accounts(workspace), invitation_states(workspace)
    rows = []
    for each in found:
        states = ["administrator" if each.administrator else "", invitations.get(each.id, "")]
        state = "disabled" if each.disabled else ", ".join(filter(None, states))
        rows.append([each.id, each.name, each.detail, state])
    say(*columns([["Id", "Name", "Known as", "State"], *(list(map(safe, row)) for row in rows)]))


@admin.command()
def change(
    account: Who,
    administrator: Annotated[bool | None, typer.Option(help="Let it administer the server.")] = None,
    disabled: Annotated[
        bool | None, typer.Option("--disable/--enable", help="End its sessions, tokens, schedules and runs.")
    ] = None,
) -> None:
    """Make an account an administrator, or disable it."""
    from turnproof.workspace.team.accounts import change_account, find_account
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        found = find_account(workspace, account)
        now = change_account(workspace, found.id, administrator=administrator, disabled=disabled)
    state = "disabled" if now.disabled else "enabled"
    say(safe(f"{now.name} is {state}, and {'is' if now.administrator else 'is not'} an administrator."))


@admin.command()
def password(account: Who) -> None:
    """Set a forgotten password. The person's sessions end."""
    from turnproof.workspace.team.accounts import find_account
    from turnproof.workspace.team.passwords import reset_password
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        found = find_account(workspace, account)
        reset_password(workspace, found, _new_password())
    say(safe(f"{found.name} has the new password."))


@admin.command()
def token(
    account: Who,
    name: Annotated[str, typer.Option(help="What it is for.")] = "Made on the command line",
    days: Annotated[int, typer.Option(metavar="N", help="How long it lasts.")] = 90,
) -> None:
    """Print a new API token of an account."""
    from turnproof.workspace.team.accounts import find_account
    from turnproof.workspace.team.credentials import add_token
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        made = add_token(workspace, find_account(workspace, account).id, name, days)
    note(f"It expires on {made.expires_at:%Y-%m-%d}, and is not shown again.")
    say(made.token)


@admin.command()
def hosts(
    allowed: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[HOST]...",
            help="Such as *.example.com, 10.0.0.0/8, or * for every public host. They replace the list.",
        ),
    ] = None,
) -> None:
    """Show or set the hosts that the server and its workers may call."""
    from turnproof.workspace.team.hosts import allow_hosts, allowed_hosts
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        listed = allow_hosts(workspace, allowed) if allowed else allowed_hosts(workspace)
    say(*listed)


@admin.command()
def retire(agent: Annotated[str, typer.Argument(metavar="AGENT", help="Its name.")]) -> None:
    """End the sharing of an agent that has left turnproof.yaml, and free its name."""
    from turnproof.workspace.team.sharing import retire_agent
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        say(safe(f'Its runs and test sets are kept under "{retire_agent(workspace, agent)}".'))


@admin.command()
def rotate_key() -> None:
    """Encrypt every stored secret with the first key in TURNPROOF_SECRET_KEY."""
    from turnproof.model.text import count
    from turnproof.workspace.team import credentials
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        done = ", ".join(count(number, noun) for noun, number in credentials.rotate_key(workspace).items())
    say(f"Encrypted with the first key: {done}.", "Older keys are now needed only for older backups.")
