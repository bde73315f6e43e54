"""Importing a file. It stays in the browser, which sends it again with each change of how to read it."""

from dataclasses import dataclass, field, replace
from typing import Self

from fastapi import APIRouter, Request, Response

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.checks.registry import effective_checks
from turnproof.formats.reading import Detected, Imported, ReadOptions, read_file, read_path
from turnproof.model.errors import BadInput, Conflict, TurnproofError
from turnproof.model.text import count
from turnproof.web.authoring.new_set import new_set_page
from turnproof.web.authoring.pages import Posted, Submission, after_saving, agent_to
from turnproof.web.rendering import redirect, url
from turnproof.workspace.access import Action
from turnproof.workspace.authoring.importing import (
    Destination,
    import_notes,
    preview_updates,
    sets_in,
    store_imported,
)
from turnproof.workspace.authoring.updating import Answers, Choice, Clashes, UpdateReport
from turnproof.workspace.workspace import Workspace

router = APIRouter()
NOT_USED = "-"
_CHOICES: dict[str, Choice] = {"file": "file", "stored": "stored"}
ROLES = {
    "question": "Question",
    "expected": "Expected response",
    "method": "Test method",
    "pass_score": "Pass score",
    "name": "Name of the case",
    "tags": "Tags",
    "conversation": "Conversation number",
    "keywords": "Keywords",
    "topic": "Expected topic",
    "tools": "Expected tools",
}


@dataclass(slots=True)
class Preview:
    """What was read, as far as reading got."""

    file: str
    imported: Imported = field(default_factory=Imported)
    guessed: bool = False
    """Whether the first column is taken for the questions, as no header says which holds them."""

    @property
    def table(self) -> Detected | None:
        """How the file was read, unless it has several sheets."""
        return self.imported.detected[0] if len(self.imported.detected) == 1 else None

    @classmethod
    def of(cls, posted: Submission) -> Self:
        """That of the file in a form, which is not read yet."""
        if not posted.files:
            raise TurnproofError("Choose a file first.")
        return cls(posted.files[0].filename or "upload")

    def read(self, posted: Submission) -> None:
        """Reads the file as the form says."""
        data, options = posted.files[0].file.read(), _options(posted)
        try:
            self.imported = read_file(self.file, data, options)
        except BadInput as error:
            if "question" in options.columns or 'no column is headed "question"' not in str(error):
                raise
            guess = replace(options, columns={**options.columns, "question": "A"})
            self.imported, self.guessed = read_file(self.file, data, guess), True


def _options(posted: Submission) -> ReadOptions:
    mapped = {role: posted[f"column.{role}"] for role in (*ROLES, "response")}
    return ReadOptions(
        encoding=posted["encoding"] or None,
        separator=posted["separator"] or None,
        sheet=posted["sheet"] or None,
        columns={role: "" if column == NOT_USED else column for role, column in mapped.items() if column},
        has_header=not posted["no_header"],
    )


def _destination(agent: str, posted: Submission) -> Destination:
    choices = {
        name.removeprefix("choice."): _CHOICES[posted[name]]
        for name in posted.values
        if name.startswith("choice.") and posted[name] in _CHOICES
    }
    # An answer for all clashes holds only for those that the page showed.
    others = _CHOICES.get(posted["on_clash"])
    answers = Answers(choices, others, posted.number("based_on") if others else None)
    if posted["target"]:
        return Destination(agent, target=posted["target"], answers=answers)
    return Destination(agent, posted["name"].strip() or None, bool(posted["update"]), answers=answers)


def _store(workspace: Workspace, agent: str, preview: Preview, posted: Submission) -> Response:
    kept = store_imported(workspace, preview.imported, preview.file, _destination(agent, posted))
    if len(kept.sets) == len(kept.updates) == 1 and not kept.runs:
        [stored], [update] = kept.sets, kept.updates
        if stored.number == update.based_on:
            return after_saving(stored, posted, "The file changes nothing.")
        return after_saving(stored, posted, f"Saved as version {stored.number}: {update.summary}.")
    if len(kept.sets) == 1 and not kept.runs:
        [stored] = kept.sets
        return after_saving(
            stored, posted, f"Imported {count(stored.cases, 'case')} as version {stored.number}."
        )
    if len(kept.runs) == 1 and not kept.sets:
        return redirect(url("runs", kept.runs[0].id), "Imported these results as a run.")
    counts = [count(len(some), noun) for some, noun in ((kept.sets, "test set"), (kept.runs, "run")) if some]
    return redirect(url("agents", agent), f"Imported {' and '.join(counts)}.")


@router.post("/agents/{name:path}/sets/new/sample")
def import_sample(workspace: CurrentWorkspace, name: str, posted: Posted) -> Response:
    """Gives a demo agent the set that was written for it."""
    from turnproof.emulator.help_desk import TEST_SET

    return _store(workspace, name, Preview(TEST_SET.name, read_path(TEST_SET)), posted)


@router.post("/agents/{name:path}/sets/new/file")
def import_file(request: Request, workspace: CurrentWorkspace, name: str, posted: Posted) -> Response:
    """Shows what a file holds or, once that is confirmed, stores it."""
    agent_to(workspace, Action.EDIT_SETS, name)
    try:
        preview = Preview.of(posted)
    except TurnproofError as error:
        return new_set_page(request, workspace, name, "file", posted, error)
    if posted["_do"] == "file":  # the choices that were made for the last file do not fit this one
        posted = Submission({"target": [posted["target"]]}, posted.files)
    updates: list[UpdateReport] = []
    problem: TurnproofError | None = None
    try:
        preview.read(posted)
        if posted["_do"] in ("save", "evaluate"):
            try:
                return _store(workspace, name, preview, posted)
            except Conflict as error:
                unanswered = Conflict("Nothing was saved. Say which side to keep in each clash below.")
                problem = unanswered if isinstance(error, Clashes) else error
                posted.values.pop("on_clash", None)
        updates = preview_updates(workspace, preview.imported, _destination(name, posted))
    except TurnproofError as error:
        problem = error
    more = {
        "preview": preview,
        "found": sets_in(preview.imported),
        "results": [each.test_set for each in preview.imported.recorded if each.grades is not None],
        "notes": import_notes(preview.imported, preview.file, updates),
        "updates": updates,
        "roles": ROLES,
        "effective_checks": effective_checks,
    }
    return new_set_page(request, workspace, name, "file", posted, problem, **more)
