"""A set as a whole: its settings and versions, and copying or deleting it."""

from typing import Any

from fastapi import APIRouter, Request, Response

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.checks.registry import default_check
from turnproof.model.errors import TurnproofError
from turnproof.model.stored import StoredSet
from turnproof.model.testset import Case, TestSet, Turn
from turnproof.web.authoring.editor import PAGE_SIZE, Viewed, rubric_names
from turnproof.web.authoring.forms.form import Form
from turnproof.web.authoring.forms.subjects import settings_data, settings_fields, settings_form
from turnproof.web.authoring.pages import Posted, after_saving, page
from turnproof.web.rendering import Paging, redirect, url
from turnproof.workspace.access import Action
from turnproof.workspace.authoring import editing
from turnproof.workspace.authoring.history import EditClash
from turnproof.workspace.authoring.remarks import set_remarks
from turnproof.workspace.authoring.undoing import undo_version
from turnproof.workspace.connections import agent_names
from turnproof.workspace.results.case_history import latest_whole_runs, unstable_cases
from turnproof.workspace.sets import read_set, set_versions
from turnproof.workspace.setup.setups import list_setups
from turnproof.workspace.workspace import Workspace

router = APIRouter(prefix="/sets/{set_id}")


def _saved_form(workspace: Workspace, stored: StoredSet) -> Form:
    return settings_form(read_set(workspace, stored, 0, 0), stored.name)


def _settings_page(
    request: Request,
    workspace: Workspace,
    stored: StoredSet,
    form: Form,
    error: TurnproofError | None = None,
    **more: Any,
) -> Response:
    offers = {
        "profiles": [setup.name for setup in list_setups(workspace, "profiles")],
        "rubrics": rubric_names(workspace, *(each["name"] for each in form.typed["rubrics"] if each["name"])),
    }
    may_edit = workspace.access.may(Action.EDIT_SETS, stored.agent) and stored.number == stored.current
    context = {
        "stored": stored,
        "form": form,
        "offers": offers,
        "may_edit": may_edit,
        "has_defaults": default_check(Case(turns=[Turn(ask="?")]), read_set(workspace, stored, 0, 0)),
        "theirs": None,
        "remarks": [],
        "changed_in": stored,
    }
    return page(request, workspace, "set_settings", error, **context | {"based_on": stored.number} | more)


@router.get("/settings")
def settings(
    request: Request, workspace: CurrentWorkspace, set_id: str, view: Viewed, remarks: bool = False
) -> Response:
    """The set's name, profile, checks and rubrics.

    Remarks need every case to be read, so they are shown only after a save.
    """
    stored = editing.get_set(workspace, set_id, view.version)
    found = set_remarks(workspace, stored) if remarks else []
    return _settings_page(request, workspace, stored, _saved_form(workspace, stored), remarks=found)


@router.post("/settings")
def save_settings(request: Request, workspace: CurrentWorkspace, set_id: str, posted: Posted) -> Response:
    """Saves them, or adds, moves or removes a check or a rubric."""
    form, based_on = Form.posted(settings_fields(), posted.values), posted.number("_based_on")
    problem = None
    try:
        if not posted["_op"]:
            keep = bool(posted["_keep_default"])
            stored = editing.change_settings(
                workspace, set_id, settings_data(form), based_on=based_on, keep_default_checks=keep
            )
            notice = f"Saved as version {stored.number}."
            if not posted["_do"] and set_remarks(workspace, stored):
                return redirect(url("sets", set_id, "settings", remarks=1), notice)
            return after_saving(stored, posted, notice)
        form.rearrange(posted["_op"])
    except EditClash as error:  # their next save is based on the other's, so the form now holds both
        stored = editing.get_set(workspace, set_id)
        if isinstance(error.merged, TestSet):
            form.typed = settings_form(error.merged, error.merged.name).typed
        theirs = _saved_form(workspace, stored)
        return _settings_page(request, workspace, stored, form, error, theirs=theirs, changed_in=error.by)
    except TurnproofError as error:
        form.refuse(problem := error)
    return _settings_page(
        request, workspace, editing.get_set(workspace, set_id), form, problem, based_on=based_on
    )


@router.post("/reviewed")
def mark_reviewed(workspace: CurrentWorkspace, set_id: str, posted: Posted) -> Response:
    """Says that a person has read a generated set."""
    editing.change_settings(workspace, set_id, {"draft": False}, based_on=posted.number("based_on"))
    return redirect(url("sets", set_id), "Marked as reviewed.")


@router.get("/unstable")
def unstable(request: Request, workspace: CurrentWorkspace, set_id: str) -> Response:
    """For each agent, the cases whose verdict comes and goes."""
    stored = editing.get_set(workspace, set_id)
    runs = latest_whole_runs(workspace, stored.id)
    by_agent = [(run, unstable_cases(workspace, run, PAGE_SIZE)) for run in runs]
    return page(request, workspace, "unstable", stored=stored, by_agent=by_agent, may_edit=False)


@router.get("/versions")
def versions(request: Request, workspace: CurrentWorkspace, set_id: str, view: Viewed) -> Response:
    """Every version, newest first."""
    stored = editing.get_set(workspace, set_id)
    found = set_versions(workspace, stored.id)
    paging = Paging(view.page, PAGE_SIZE, len(found))
    return page(
        request,
        workspace,
        "versions",
        stored=stored,
        versions=found[paging.offset : paging.offset + PAGE_SIZE],
        paging=paging,
        may_edit=workspace.access.may(Action.EDIT_SETS, stored.agent),
    )


@router.post("/restore")
def restore(workspace: CurrentWorkspace, set_id: str, posted: Posted) -> Response:
    """Saves an earlier version as the newest."""
    number = posted.number("number")
    stored = editing.restore_version(workspace, set_id, number, based_on=posted.number("based_on"))
    return redirect(url("sets", set_id), f"Restored version {number} as version {stored.number}.")


@router.post("/undo")
def undo(workspace: CurrentWorkspace, set_id: str, posted: Posted) -> Response:
    """Takes back what one version changed, and keeps all that was saved after it."""
    number = posted.number("number")
    stored = undo_version(workspace, set_id, number)
    return redirect(url("sets", set_id), f"Undid version {number}. This is version {stored.number}.")


@router.post("/duplicate")
def duplicate(workspace: CurrentWorkspace, set_id: str, posted: Posted) -> Response:
    """Copies the set."""
    copy = editing.duplicate_set(workspace, set_id, name=posted["name"].strip() or None)
    return redirect(url("sets", copy.id), "Duplicated. This is the copy.")


@router.post("/delete")
def delete(workspace: CurrentWorkspace, set_id: str, posted: Posted) -> Response:
    """Deletes the set with its versions."""
    stored = editing.get_set(workspace, set_id)
    editing.delete_set(workspace, set_id, based_on=posted.number("based_on"))
    home = url("agents", stored.agent) if stored.agent in agent_names(workspace) else "/"
    return redirect(home, f"Deleted {stored.name}.")
