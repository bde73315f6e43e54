"""Writing to the terminal. Text from users and agents cannot move the cursor or change colours."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import typer

GATE_NOT_MET = 1
COULD_NOT_RUN = 2

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_COLOURS = {
    "passed": "green",
    "failed": "red",
    "error": "magenta",
    "pending": "cyan",
    "unknown": "yellow",
    "invalid": "yellow",
}


def safe(text: str) -> str:
    """The text without control characters."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def bold(text: str) -> str:
    """A heading."""
    return typer.style(safe(text), bold=True)


def dim(text: str) -> str:
    """An aside."""
    return typer.style(safe(text), dim=True)


def coloured(status: str, text: str | None = None) -> str:
    """A status, or a text about it, in its colour."""
    return typer.style(text or status, fg=_COLOURS.get(status))


def say(*lines: str) -> None:
    """Prints lines whose outside text has been through `safe`."""
    typer.echo("\n".join(lines))


def note(text: str) -> None:
    """Prints progress or a remark, on standard error."""
    typer.echo(safe(text), err=True)


def complain(text: str) -> None:
    """Prints why a command could not run."""
    typer.secho(safe(text), fg="red", err=True)


def emit(chunks: Iterable[bytes]) -> None:
    """Writes a document to standard output."""
    sys.stdout.flush()
    sys.stdout.buffer.writelines(chunks)
    sys.stdout.buffer.flush()


def emit_json(data: Any) -> None:
    """Writes one JSON document to standard output."""
    from pydantic_core import to_json

    emit([to_json(data, indent=2), b"\n"])


def _width(cell: str) -> int:
    return len(re.sub(r"\x1b\[[\d;]*m", "", cell))


def columns(rows: Sequence[Sequence[str]], right: Iterable[int] = ()) -> list[str]:
    """Rows as aligned lines, the first as their heading. The columns in `right` hold numbers."""
    widths = [max(_width(cell) for cell in column) for column in zip(*rows, strict=True)]
    numeric = set(right)

    def padded(index: int, cell: str) -> str:
        space = " " * (widths[index] - _width(cell))
        return space + cell if index in numeric else cell + space

    head, *body = ("  ".join(padded(index, cell) for index, cell in enumerate(row)).rstrip() for row in rows)
    return [dim(head), *body]
