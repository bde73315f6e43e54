"""The `turnproof` command."""

import gc
import io
import sys
from typing import Annotated

import typer

from turnproof.cli.commands import (
    admin,
    compare,
    connect,
    generate,
    operate,
    results,
    review,
    run,
    serve,
    start,
    studio,
    transfer,
)
from turnproof.cli.options import StrictGroup
from turnproof.cli.screen import COULD_NOT_RUN, complain
from turnproof.model.errors import TurnproofError

app = typer.Typer(
    cls=StrictGroup,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (
    start,
    serve,
    run,
    results,
    compare,
    transfer,
    generate,
    studio,
    connect,
    review,
    operate,
    admin,
):
    app.add_typer(group.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"turnproof {version('turnproof')}")
        raise typer.Exit


@app.callback()
def _turnproof(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Test conversational agents: run test sets, grade the replies, see what changed.

    New here? Try `turnproof demo`.
    """


def main() -> None:
    """Runs the command line."""
    # Imports and test sets are many objects that all stay alive: collecting them early only costs time.
    gc.set_threshold(200_000, 20, 100)
    # A commit needs the interpreter's lock many times, briefly. By default each wait for it may take 5 ms.
    sys.setswitchinterval(0.0001)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="turnproof")
    except (TurnproofError, OSError) as error:
        complain(str(error))
        sys.exit(COULD_NOT_RUN)
    except Exception:
        # Python's own exit status for a crash, 1, would read as "a test failed".
        sys.excepthook(*sys.exc_info())
        sys.exit(COULD_NOT_RUN)
    finally:
        gc.freeze()
