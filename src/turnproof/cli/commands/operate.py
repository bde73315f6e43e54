"""The commands that operate a server."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from turnproof.cli.screen import safe, say

if TYPE_CHECKING:
    from turnproof.workspace.operations.backup import Contents

app = typer.Typer()


@app.command()
def worker() -> None:
    """Carry out the runs that a server on the same database starts."""
    from turnproof.cli.logs import log_as_json
    from turnproof.jobs.background import work_until_stopped
    from turnproof.workspace.team.hosts import guarding_calls
    from turnproof.workspace.workspace import Workspace

    log_as_json()
    with Workspace.open() as workspace, guarding_calls(workspace):
        work_until_stopped(workspace, say)


@app.command()
def backup(file: Annotated[Path, typer.Argument(metavar="FILE", help="Such as turnproof.backup.")]) -> None:
    """Write all that is stored to a file. A server may keep running."""
    from turnproof.workspace.operations.backup import back_up
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        contents = back_up(workspace, file)
    say(
        safe(f"Wrote {_in_words(contents)} to {file}."),
        "Keep turnproof.yaml and your secret key too: it holds neither.",
    )


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that `backup` wrote.")],
) -> None:
    """Fill an empty store from a backup, on SQLite or PostgreSQL."""
    from turnproof.workspace.operations import backup
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        contents = backup.restore(workspace, file)
        say(safe(f"Restored {_in_words(contents)} into {workspace.store.place}."))


@app.command()
def retention(
    days: Annotated[
        int | None, typer.Argument(metavar="[DAYS]", help="Leave it out to see the period.")
    ] = None,
    forever: Annotated[bool, typer.Option("--forever", help="Keep runs until someone deletes them.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Agree to delete the runs that are older.")] = False,
) -> None:
    """Show or set for how many days runs are kept."""
    from turnproof.model.errors import TurnproofError
    from turnproof.model.text import count
    from turnproof.workspace.operations.retention import (
        delete_expired,
        preview_retention,
        retention_period,
        set_retention,
    )
    from turnproof.workspace.workspace import Workspace

    if forever and days is not None:
        raise TurnproofError("Give a number of days or --forever, not both.")
    with Workspace.open() as workspace:
        if (due := preview_retention(workspace, days).runs_due) and not yes:
            raise TurnproofError(f"That would delete {count(due, 'run')} now. Add --yes to agree.")
        if forever or days is not None:
            set_retention(workspace, days)
            if deleted := delete_expired(workspace):
                say(f"Deleted {count(len(deleted), 'run')}.")
        kept = retention_period(workspace).days
    say(f"Runs are kept for {count(kept, 'day')}." if kept else "Runs are kept until someone deletes them.")


def _in_words(contents: Contents) -> str:
    from turnproof.model.text import count

    runs = f"{count(contents.runs, 'run')} with {count(contents.results, 'result')}"
    return f"{count(contents.sets, 'test set')} and {runs}"
