"""The command that has a test set written."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from turnproof.cli.options import AgentOption, JsonOption

app = typer.Typer()


class Origin(StrEnum):
    """What the cases are made from."""

    QUICK = "quick"
    TOPICS = "topics"
    KNOWLEDGE = "knowledge"
    OUT_OF_SCOPE = "out-of-scope"
    TRANSCRIPTS = "transcripts"
    ATTACKS = "attacks"


@app.command()
def generate(
    sources: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[SOURCE]...",
            help="An agent's folder or solution, documents, or transcripts. "
            "Without any, the agent's description in turnproof.yaml.",
        ),
    ] = None,
    origin: Annotated[
        Origin | None, typer.Option("--from", help="By default, what the sources call for.")
    ] = None,
    count: Annotated[
        int | None, typer.Option("--count", "-n", min=1, max=100_000, metavar="N", help="How many cases.")
    ] = None,
    conversations: Annotated[
        bool, typer.Option("--conversations", help="Short conversations, in place of single questions.")
    ] = False,
    long: Annotated[bool, typer.Option("--long", help="Long conversations.")] = False,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Use only this topic, tool, document, agent or category of attack."
        ),
    ] = None,
    secret: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT", help="For attacks: a text in the agent's instructions that must not leak."
        ),
    ] = None,
    forbid_tool: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="For attacks: a tool that a user must not be able to start."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="A name for the set.")] = None,
    agent: AgentOption = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Also write a new .yaml, .json, .xlsx or .csv."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a test set from an agent, documents or transcripts, and store it as a draft."""
    from turnproof.cli.generating import generate_set
    from turnproof.generate.request import Request

    length: Literal["long", "short"] | None = None
    if long:
        length = "long"
    elif conversations:
        length = "short"
    request = Request(
        kind=origin.value if origin else None,
        conversations=length,
        count=count,
        only=only or [],
        name=name,
        secrets=secret or [],
        forbidden_tools=forbid_tool or [],
    )
    generate_set(sources or [], agent, request, output, as_json=as_json)
