"""The commands that move test sets and results in and out."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from turnproof.cli.options import (
    ColumnOption,
    EncodingOption,
    JsonOption,
    NoHeaderOption,
    RunArgument,
    SeparatorOption,
    SheetOption,
    read_options,
)
from turnproof.cli.screen import columns, emit_json, note, safe, say

app = typer.Typer()

LayoutOption = Annotated[
    str, typer.Option(metavar="turnproof|studio", help="With studio, Copilot Studio's own CSV layout.")
]


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table, workbook, solution, YAML or JSON.")],
    update: Annotated[
        bool,
        typer.Option("--update", help="Merge into the set that it was exported from, or that of its name."),
    ] = False,
    on_clash: Annotated[
        Literal["file", "stored"] | None,
        typer.Option(help="With --update, the side to keep where the file clashes with a saved change."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="A name for the set, in place of the file's.")] = None,
    agent: Annotated[
        str | None, typer.Option("--agent", "-a", metavar="NAME", help="The agent it is for.")
    ] = None,
    sheet: SheetOption = None,
    column: ColumnOption = None,
    no_header: NoHeaderOption = False,
    encoding: EncodingOption = None,
    separator: SeparatorOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what is read and would change, and store nothing.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Store the test sets in a file, or Copilot Studio's results as a run."""
    from turnproof.cli.importing import report_import, store_asking
    from turnproof.formats.reading import read_path
    from turnproof.workspace.authoring.importing import Destination, preview_updates
    from turnproof.workspace.authoring.updating import Answers
    from turnproof.workspace.config import load_plugins
    from turnproof.workspace.workspace import Workspace

    if on_clash and not update:
        raise typer.BadParameter("it needs --update.", param_hint="--on-clash")
    load_plugins()
    imported = read_path(file, read_options(sheet, column, no_header, encoding, separator))
    if dry_run and not update:
        return report_import(imported, str(file), None, [], as_json=as_json)
    to = Destination(agent, name, update, answers=Answers(others=on_clash))
    with Workspace.open() as workspace:
        if dry_run:
            updates = preview_updates(workspace, imported, to)
            return report_import(imported, str(file), None, updates, as_json=as_json)
        kept = store_asking(workspace, imported, str(file), to, may_ask=not as_json)
        return report_import(imported, str(file), (workspace, kept), kept.updates, as_json=as_json)


@app.command()
def export(
    source: Annotated[str, typer.Argument(metavar="SET|RUN", help="A stored set, a set's file, or a run.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="For a set .yaml, .json, .xlsx or .csv. For a run .csv, .xlsx, .json, .xml, .md or .html.",
        ),
    ] = None,
    layout: LayoutOption = "turnproof",
    sheet: SheetOption = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file, whatever it holds.")] = False,
) -> None:
    """Write a test set or a run to a file. By default it is named after the set."""
    from turnproof.workspace.authoring.exporting import export_either
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        paths, remarks = export_either(workspace, source, output, layout, sheet, force=force)
    for remark in remarks:
        note(remark)
    say(*(safe(f"Wrote {path}.") for path in paths))


@app.command()
def sets(as_json: JsonOption = False) -> None:
    """List the stored test sets."""
    from turnproof.model.text import shorten
    from turnproof.workspace.sets import list_sets
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        found = list_sets(workspace)
    if as_json:
        return emit_json({"sets": found})
    if not found:
        return say("There are no stored test sets yet. `turnproof import FILE` stores one.")
    rows = [
        [each.id, f"{each.cases:,}", str(each.number), safe(each.agent or ""), safe(shorten(each.name, 80))]
        for each in found
    ]
    return say(*columns([["set", "cases", "version", "agent", "name"], *rows], right=(1, 2)))


@app.command()
def duplicate(
    test_set: Annotated[str, typer.Argument(metavar="SET", help="A stored set's name.")],
    case: Annotated[str | None, typer.Argument(metavar="[CASE]", help="A case's name or number.")] = None,
    name: Annotated[str | None, typer.Option(help="A name for the copy.")] = None,
) -> None:
    """Copy a stored test set, or one case within it."""
    from turnproof.model.text import count
    from turnproof.workspace.authoring.editing import duplicate_case, duplicate_set
    from turnproof.workspace.authoring.exporting import case_id_of
    from turnproof.workspace.sets import find_set
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        stored = find_set(workspace, test_set)
        if case:
            case_id = case_id_of(workspace, stored, case)
            copy, _ = duplicate_case(workspace, stored.id, case_id, based_on=stored.number, name=name)
        else:
            copy = duplicate_set(workspace, stored.id, name=name)
    say(safe(f'Saved version {copy.number} of "{copy.name}", with {count(copy.cases, "case")}.'))


@app.command()
def add_case(
    run: RunArgument,
    case: Annotated[str, typer.Argument(metavar="CASE", help="A conversation's number, or how it begins.")],
    test_set: Annotated[
        str | None, typer.Option("--set", metavar="SET", help='By default, "From real conversations".')
    ] = None,
) -> None:
    """Turn a real user's conversation into a case of a stored set."""
    from turnproof.workspace.authoring.from_production import add_as_case
    from turnproof.workspace.results.runs import find_result, find_run
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        found = find_run(workspace, run)
        added = add_as_case(workspace, found, find_result(workspace, found, case).position, test_set)
    say(safe(added.message))


@app.command()
def template(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Ending in .xlsx, .csv, .yaml or .json.")],
    layout: LayoutOption = "turnproof",
    conversations: Annotated[
        bool, typer.Option("--conversations", help="Studio's one for conversations.")
    ] = False,
) -> None:
    """Write a blank test set to fill in."""
    from turnproof.workspace.authoring.exporting import write_template

    write_template(file, layout, conversations=conversations)
    say(safe(f"Wrote {file}."))


@app.command()
def schema(
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Name it turnproof.schema.json for exports to use it."
        ),
    ] = None,
) -> None:
    """Print the JSON Schema of a test set, for editors."""
    import json

    from turnproof.formats.files import write_atomically
    from turnproof.formats.sets.writing import set_schema
    from turnproof.workspace.config import load_plugins
    from turnproof.workspace.overwriting import check_schema_target

    load_plugins()
    if output is None:
        return emit_json(set_schema())
    check_schema_target(output)
    write_atomically(output, [json.dumps(set_schema(), indent=2).encode(), b"\n"])
    return say(safe(f"Wrote {output}."))
