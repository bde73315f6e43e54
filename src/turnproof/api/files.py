"""Test sets and results as files, in and out. A request cannot name a path on the server."""

from dataclasses import replace
from io import BytesIO
from typing import Annotated, Any, Literal
from zipfile import ZIP_DEFLATED, ZipFile

from fastapi import APIRouter, File, Form, Query, Response, UploadFile
from pydantic import BeforeValidator, Field, Json

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.api.responses import A_FILE, as_json, download
from turnproof.api.runs import StartedRun, figures_of, started
from turnproof.api.sets import Version, WhichVersion
from turnproof.formats.blanks import write_blank
from turnproof.formats.imported import set_listing
from turnproof.formats.reading import Detected, Imported, ReadOptions, read_file
from turnproof.formats.run_json import RunFigures
from turnproof.formats.tables.cells import read_data
from turnproof.model.base import Model
from turnproof.model.errors import Problem
from turnproof.model.testset import Case, TestSet, case_ids
from turnproof.workspace.authoring.editing import get_set
from turnproof.workspace.authoring.exporting import file_name, named_set, set_files
from turnproof.workspace.authoring.importing import (
    Destination,
    import_notes,
    preview_updates,
    sets_in,
    store_imported,
)
from turnproof.workspace.authoring.set_fields import checked_checks
from turnproof.workspace.authoring.updating import Answers, Choice, UpdateReport
from turnproof.workspace.running.planning import Plan, RunOptions
from turnproof.workspace.running.replanning import plan_replies

router = APIRouter(tags=["Files"])

Format = Literal["yaml", "json", "csv", "xlsx"]
Layout = Annotated[Literal["turnproof", "studio"], Query(description="`studio` is for `csv`.")]


class Upload(Model):
    """A file, and how to read it."""

    file: UploadFile = File(description="A table, workbook, solution, YAML or JSON.")
    sheet: str | None = None
    columns: Json[dict[str, str]] | None = Field(None, description='Such as `{"question": "Frage"}`.')
    has_header: bool = True
    encoding: str | None = Field(None, pattern=r"^[\w .:-]*$")
    separator: str | None = None

    @property
    def file_name(self) -> str:
        """What messages call it."""
        return self.file.filename or "upload"

    def read(self, *, is_log: bool = False) -> Imported:
        """All that it holds."""
        options = ReadOptions(self.encoding, self.separator, self.sheet, self.columns or {}, self.has_header)
        return read_file(self.file_name, self.file.file.read(), replace(options, is_log=is_log))


class Importing(Upload):
    """A file to store."""

    preview: bool = Field(False, description="Say what is read, and store nothing.")
    agent: str | None = Field(None, description="The agent that the sets are for.")
    name: str | None = Field(None, description="A name for the set, in place of the file's.")
    update: bool = Field(
        False, description="Merge into the set that it was exported from, or that of its name."
    )
    target: str | None = Field(None, description="The id of the set to merge into, whatever the file names.")
    choices: Json[dict[str, Choice]] | None = Field(None, description="The side to keep, by a clash's `key`.")
    on_clash: Choice | None = Field(None, description="The side to keep in every other clash.")
    based_on: Version | None = Field(None, description="From a preview. Refuses if the set was saved since.")
    limit: int = Field(100, ge=0, description="How many of each set's cases to list. All are stored.")

    def destination(self) -> Destination:
        """Where its sets go."""
        answers = Answers(self.choices or {}, self.on_clash, self.based_on)
        return Destination(self.agent, self.name, self.update, self.target, answers)


class GradingRequest(Upload):
    """A file of recorded replies."""

    agent: str | None = Field(None, description="The agent that the run is kept with. It is not called.")
    name: str | None = Field(None, description="By default, the file's. A long one is shortened.")
    # Read as a file is, so that the text 1.10 does not become 1.1.
    checks: Annotated[Any, BeforeValidator(lambda text: read_data(str(text)), json_schema_input_type=str)] = (
        Field(
            None,
            description='These replace every check of the file, such as `["meaning", {"contains": "25"}]`.',
        )
    )


class ImportedSet(TestSet):
    """A set that was read. Its cases have their effective checks."""

    cases: list[Case]
    total: int = Field(description="How many cases it has in all.")
    id: str | None = Field(None, description="Unless this is a preview.")
    version: int | None = None


class ImportReport(Model):
    """What a file holds, as `import --json` prints it."""

    sets: list[ImportedSet]
    runs: list[RunFigures] = Field(description="The runs that were stored from a file of results.")
    notes: list[Problem] = Field(description="What was left out or assumed.")
    detected: list[Detected]
    updates: list[UpdateReport] = Field(description="What is added, changed and removed in stored sets.")


@router.post(
    "/imports", status_code=201, response_model=ImportReport, responses={200: {"model": ImportReport}}
)
def import_file(
    workspace: CurrentWorkspace, sent: Annotated[Importing, Form(media_type="multipart/form-data")]
) -> Response:
    """Stores the test sets in a file, or Copilot Studio's results as a run. A preview answers 200."""
    name, imported = sent.file_name, sent.read()
    listings = [
        set_listing(_first_cases(each, sent.limit)) | {"total": len(each.cases)} for each in sets_in(imported)
    ]
    kept = None if sent.preview else store_imported(workspace, imported, name, sent.destination())
    updates = kept.updates if kept else preview_updates(workspace, imported, sent.destination())
    report = {
        "sets": listings,
        "runs": [],
        "notes": import_notes(imported, name, updates),
        "detected": imported.detected,
        "updates": updates,
    }
    if kept is None:
        return as_json(report)
    for listing, saved in zip(listings, kept.sets, strict=True):
        listing |= {"name": saved.name, "id": saved.id, "version": saved.number}
    return as_json(report | {"runs": [figures_of(workspace, run) for run in kept.runs]}, 201)


def _first_cases(test_set: TestSet, limit: int) -> TestSet:
    """Copies of the first cases, with ids.

    The originals stay without, so that an update can see which had none in the file.
    """
    pairs = zip(test_set.cases[:limit], case_ids(test_set.cases), strict=False)
    return test_set.model_copy(
        update={"cases": [case.model_copy(update={"id": each}) for case, each in pairs]}
    )


@router.post("/gradings", status_code=201, response_model=StartedRun)
async def grade_file(
    workspace: CurrentWorkspace, sent: Annotated[GradingRequest, Form(media_type="multipart/form-data")]
) -> Response:
    """Grades the replies in a table or a recording, as a run in the background. No agent is called."""

    def planning() -> Plan:
        options = RunOptions(sent.agent, checked_checks(sent.checks or ()), name=sent.name)
        return plan_replies(workspace, sent.read(), sent.file_name, options)

    return await started(workspace, planning)


@router.get("/sets/{set_id}/export", **A_FILE)
def export_set(
    workspace: CurrentWorkspace,
    set_id: str,
    format: Format = "yaml",
    layout: Layout = "turnproof",
    version: WhichVersion = None,
) -> Response:
    """A set as a file. If Studio's layout needs several, or cannot hold it all, it is a zip that says so."""
    stored = get_set(workspace, set_id, version)
    export = set_files(
        workspace, named_set(workspace, stored), file_name(stored.name, f".{format}"), layout, stored
    )
    if len(export.files) == 1 and not export.losses:
        return download(*next(iter(export.files.items())))
    packed = BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        for name, chunks in export.files.items():
            archive.writestr(name, b"".join(chunks))
        if export.losses:
            archive.writestr("What was left out.txt", "\n".join(export.losses))
    return download(file_name(stored.name, ".zip"), [packed.getvalue()])


@router.get("/templates", **A_FILE)
def get_template(
    _: CurrentWorkspace,
    format: Format = "xlsx",
    layout: Layout = "turnproof",
    conversations: Annotated[bool, Query(description="Studio's template for conversations.")] = False,
) -> Response:
    """A blank test set to fill in."""
    return download(
        f"Test set.{format}", write_blank("Test set", f".{format}", layout, conversations=conversations)
    )
