"""The commands with which a person checks the graders."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from turnproof.cli.options import JsonOption, RunArgument
from turnproof.cli.screen import emit_json, note, say

app = typer.Typer()

CaseArgument = Annotated[str, typer.Argument(metavar="CASE", help="A case's number or name.")]
GradeOption = Annotated[
    str | None, typer.Option("--grade", metavar="CHECK|N", help="Which grade, where the case has several.")
]
CommentOption = Annotated[str | None, typer.Option("--comment", "-m", metavar="TEXT", help="Why.")]


class Ruling(StrEnum):
    """The verdicts that a person can give."""

    PASSED = "passed"
    FAILED = "failed"


@app.command()
def overrule(
    run: RunArgument,
    case: CaseArgument,
    verdict: Ruling,
    grade: GradeOption = None,
    comment: CommentOption = None,
) -> None:
    """Give a grade your own verdict. It counts in totals, gates and exports."""
    _review(run, case, grade, {"verdict": verdict.value} | ({} if comment is None else {"comment": comment}))


@app.command()
def review(
    run: RunArgument,
    case: CaseArgument,
    grade: GradeOption = None,
    comment: CommentOption = None,
    judged_well: Annotated[
        bool | None, typer.Option("--up/--down", help="The grader judged well, or badly.", show_default=False)
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove the verdict, comment and mark.")] = False,
) -> None:
    """Comment on a grade, or mark whether the grader judged well."""
    changes: dict[str, Any] = dict.fromkeys(("verdict", "comment", "judged_well")) if clear else {}
    given = {"comment": comment, "judged_well": judged_well}
    changes |= {name: value for name, value in given.items() if value is not None}
    if not changes:
        raise typer.BadParameter("give --comment, --up, --down or --clear.")
    _review(run, case, grade, changes)


def _review(run: str, case: str, grade: str | None, changes: dict[str, Any]) -> None:
    from turnproof.cli.views import conversation_lines
    from turnproof.workspace.results import reviews
    from turnproof.workspace.results.runs import find_result, find_run
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        found = find_run(workspace, run)
        result = find_result(workspace, found, case)
        to_clear = "verdict" in changes and changes["verdict"] is None
        index = reviews.find_grade(result, grade, to_become=changes.get("verdict"), to_clear=to_clear)
        result = reviews.review(workspace, found, result.position, index, **changes)
    say(*conversation_lines(result))
    note(f"\nSaved the review of {result.grades[index].title} in run {found.id}.")


@app.command()
def calibrate(
    source: Annotated[
        str, typer.Argument(metavar="FILE|RUN", help="A file of labelled replies, or a run with marks.")
    ],
    check: Annotated[
        list[str] | None,
        typer.Option("--check", metavar="CHECK", help="A check to measure, as YAML, such as 'meaning: 70'."),
    ] = None,
    label: Annotated[str, typer.Option(metavar="COLUMN", help="Of a file, the column of labels.")] = "label",
    sheet: Annotated[str | None, typer.Option(help="Of a workbook, the sheet.")] = None,
    marks: Annotated[str | None, typer.Option(metavar="CHECK", help="Of a run, whose marks to use.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="List every disagreement.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Measure how well a check agrees with people, and suggest a pass score."""
    import asyncio

    from turnproof.cli.calibration_view import Ticker, calibration_lines
    from turnproof.formats.imported import ReadOptions
    from turnproof.workspace.results.runs import find_run
    from turnproof.workspace.running.calibration import calibrate_file, calibrate_run
    from turnproof.workspace.running.planning import parse_checks
    from turnproof.workspace.workspace import Workspace

    with Workspace.open() as workspace:
        checks, path = parse_checks(check or ()), Path(source)
        if path.suffix or path.exists():
            work = calibrate_file(workspace, path, checks, label, ReadOptions(sheet=sheet), Ticker())
        else:
            work = calibrate_run(workspace, find_run(workspace, source), checks, marks, Ticker())
        calibrations = asyncio.run(work)
    if as_json:
        emit_json({"calibrations": calibrations})
    else:
        say(*(line for each in calibrations for line in calibration_lines(each, None if everything else 10)))


@app.command()
def models(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[FOLDER]", help="Write them here, for a machine with no internet."),
    ] = None,
    judge: Annotated[
        bool,
        typer.Option("--judge", help="Also the built-in judge, as `judge: local` in turnproof.yaml does."),
    ] = False,
) -> None:
    """Fetch the local models that grade without a key."""
    from turnproof.workspace.setup.local_models import fetch_models, file_names_built_in_judge

    fetch_models(folder, with_judge=judge or file_names_built_in_judge())
    if folder:
        note(f"Wrote {folder}. Copy it to the other machine, and set TURNPROOF_MODELS there to its path.")
    else:
        note("The local models are ready.")
