"""Write docs/commands.md from the commands' own help."""

from collections.abc import Iterator
from pathlib import Path

from typer.main import get_command

from turnproof.cli.main import app

PAGE = Path(__file__).resolve().parents[1] / "docs" / "commands.md"
INTRODUCTION = """# Commands

This page is written by `python scripts/command_reference.py`.
"""


def sections(group, parent) -> Iterator[str]:
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        context = command.context_class(command, info_name=name, parent=parent, terminal_width=110)
        if hasattr(command, "list_commands"):
            yield from sections(command, context)
        else:
            title = context.command_path.removeprefix("turnproof ")
            yield f"## {title}\n\n```text\n{command.get_help(context)}\n```\n"


def reference() -> str:
    root = get_command(app)
    return "\n".join([INTRODUCTION, *sections(root, root.context_class(root, info_name="turnproof"))])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
