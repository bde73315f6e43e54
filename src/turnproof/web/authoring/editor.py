"""The editor's cases: the list, and the form of the one that is open."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.checks.coverage import Coverage
from turnproof.checks.registry import default_check, effective_checks
from turnproof.model.errors import Conflict, NotFound, TurnproofError
from turnproof.model.stored import StoredSet
from turnproof.model.testset import Case, TestSet, Turn
from turnproof.model.text import count
from turnproof.web.authoring.forms.form import Form
from turnproof.web.authoring.forms.subjects import case_data, case_fields, case_form
from turnproof.web.authoring.pages import Posted, Submission, after_saving, page
from turnproof.web.rendering import Paging, redirect, url
from turnproof.web.results.queries import PageNumber
from turnproof.workspace.access import Action
from turnproof.workspace.authoring import editing
from turnproof.workspace.authoring.history import EditClash
from turnproof.workspace.authoring.remarks import case_remarks, with_default_kept
from turnproof.workspace.authoring.set_fields import checked_case
from turnproof.workspace.results.case_history import history_of_case
from turnproof.workspace.sets import CasePage, page_of_cases, read_set
from turnproof.workspace.setup.setups import list_setups
from turnproof.workspace.workspace import Workspace

router = APIRouter(prefix="/sets/{set_id}")
PAGE_SIZE = 50


@dataclass(frozen=True, slots=True)
class View:
    """What of a set is on screen."""

    q: Annotated[str, Query(max_length=1000)] = ""
    page: PageNumber = 1
    case: str = ""
    """The id of the case that is open."""
    new: bool = False
    version: Annotated[int | None, Query(ge=1, lt=2**31)] = None
    moved: str = ""
    """The button that moved a case, which gets the focus again in its new row."""
    deleted: Annotated[int | None, Query(ge=1, lt=2**31)] = None
    """The version in which cases were just deleted, which the page offers to undo."""

    def at(self, position: int | None = None) -> dict[str, object]:
        """The query parameters of this page of the list, or of the page that has a given position."""
        number = self.page if position is None else position // PAGE_SIZE + 1
        return {"q": self.q if position is None else None, "page": number if number > 1 else None}


Viewed = Annotated[View, Depends()]


def _open_case(workspace: Workspace, stored: StoredSet, listed: CasePage, case_id: str) -> tuple[int, Case]:
    on_page = (each for each in listed.cases.items() if each[1].id == case_id)
    return next(on_page, None) or editing.find_case(workspace, stored, case_id)


def _editor(
    request: Request,
    workspace: Workspace,
    set_id: str,
    view: View,
    error: TurnproofError | None = None,
    **typed: Any,
) -> Response:
    stored = editing.get_set(workspace, set_id, view.version)
    may_edit = workspace.access.may(Action.EDIT_SETS, stored.agent) and stored.number == stored.current
    paging = Paging(min(view.page, Paging(1, PAGE_SIZE, stored.cases).pages), PAGE_SIZE)
    listed = page_of_cases(workspace, stored, paging.offset, PAGE_SIZE, view.q.strip())
    position, case = None, None
    try:
        if view.case:
            position, case = _open_case(workspace, stored, listed, view.case)
    except NotFound:
        if not typed:
            raise
    context = {
        "stored": stored,
        "view": view,
        "listed": listed,
        "paging": Paging(paging.page, PAGE_SIZE, listed.total),
        "may_edit": may_edit,
        "position": position,
        "case": case,
        "form": case_form(case) if case or (view.new and may_edit) else None,
        "based_on": stored.number,
        "theirs": case_form(case) if case and isinstance(error, Conflict) else None,
        "changed_in": error.by if isinstance(error, EditClash) else stored,
        "effective_checks": effective_checks,
        "default_check": default_check(case or Case(turns=[Turn(ask="?")]), listed.settings),
        "unread_turns": Coverage(listed.settings).unread_turns,
        "remarks": case_remarks(workspace, listed.settings, case) if case else [],
        "history": history_of_case(workspace, stored.id, view.case, position or 0) if case else [],
        "offers": offers_for(workspace, listed.settings) if case or view.new else {},
    }
    return page(request, workspace, "editor", error, **context | typed)


def offers_for(workspace: Workspace, settings: TestSet) -> dict[str, list[str]]:
    """The names that a case's form lets a person choose from."""
    profiles = [setup.name for setup in list_setups(workspace, "profiles")]
    return {"profiles": profiles, "rubrics": rubric_names(workspace, *settings.rubrics)}


def rubric_names(workspace: Workspace, *own: str) -> list[str]:
    """The rubrics that a set's checks can name: its own, then the shared ones."""
    return list(dict.fromkeys([*own, *(setup.name for setup in list_setups(workspace, "rubrics"))]))


@router.get("")
def editor(request: Request, workspace: CurrentWorkspace, set_id: str, view: Viewed) -> Response:
    """A page of a set's cases, one of which may be open."""
    return _editor(request, workspace, set_id, view)


@router.post("")
def save_case(
    request: Request, workspace: CurrentWorkspace, set_id: str, view: Viewed, posted: Posted
) -> Response:
    """Saves the open case, or adds, moves or removes one of its turns or checks."""
    form, based_on = Form.posted(case_fields(), posted.values), posted.number("_based_on")
    try:
        if posted.uploads:
            form = _with_uploads(workspace, set_id, posted)
        if posted["_op"]:
            form.rearrange(posted["_op"])
        elif posted["_do"] != "upload":
            return _save(workspace, set_id, view, form, posted)
    except Conflict as error:  # they are shown the other's save, so their next is based on it
        if isinstance(error, EditClash) and isinstance(error.merged, Case):
            form.typed = case_form(error.merged).typed
        return _editor(request, workspace, set_id, view, error, form=form)
    except TurnproofError as error:
        form.refuse(error)
        return _editor(request, workspace, set_id, view, error, form=form, based_on=based_on)
    return _editor(request, workspace, set_id, view, form=form, based_on=based_on)


def _with_uploads(workspace: Workspace, set_id: str, posted: Submission) -> Form:
    """Stores the chosen files at once, because a form that is drawn again cannot hold them."""
    for control in posted.uploads:
        files = posted.attachments(control)
        editing.upload_files(workspace, set_id, files)
        posted.values.setdefault(control.removeprefix("upload:"), []).extend(map(str, files))
    return Form.posted(case_fields(), posted.values)


def _save(workspace: Workspace, set_id: str, view: View, form: Form, posted: Submission) -> Response:
    if view.new and posted["_do"] == "evaluate" and form.typed == case_form(None).typed:
        return after_saving(editing.get_set(workspace, set_id), posted, "")
    based_on = posted.number("_based_on")
    settings = read_set(workspace, editing.get_set(workspace, set_id), 0, 0)
    case = checked_case(case_data(form))
    # A new case has not been graded by its default, so it only needs it to read an expected response.
    if posted["_keep_default"] and (view.case or any(turn.expected for turn in case.turns)):
        case = with_default_kept(case, settings)
    if view.case and not posted["_as_new"]:
        stored = editing.change_case(workspace, set_id, view.case, case, based_on=based_on)
        return after_saving(stored, posted, f"Saved as version {stored.number}.", case=view.case, **view.at())
    stored, [case_id] = editing.add_cases(workspace, set_id, [case], based_on=based_on)
    then = {"new": 1} if posted["_do"] == "another" else {"case": case_id}
    # An open case shows its own remarks, but after "Save and add another" it is not open.
    remarks = case_remarks(workspace, settings, case) if "new" in then else []
    notice = f"Added case {stored.cases:,}."
    return after_saving(stored, posted, notice, remarks, **then, **view.at(stored.cases - 1))


@router.post("/cases")
def arrange_cases(workspace: CurrentWorkspace, set_id: str, view: Viewed, posted: Posted) -> Response:
    """Moves, duplicates or deletes a case, or deletes those that are ticked."""
    verb, _, case_id = posted["do"].partition(":")
    based_on = posted.number("based_on")
    if verb == "delete":
        ids = [case_id] if case_id else posted.values.get("ticked", [])
        stored = editing.delete_cases(workspace, set_id, ids, based_on=based_on)
        if not ids:
            return redirect(url("sets", set_id, **view.at()))
        address = url("sets", set_id, deleted=stored.number, **view.at())
        return redirect(address, f"Deleted {count(len(ids), 'case')}.")
    if verb == "copy":
        stored, twin = editing.duplicate_case(workspace, set_id, case_id, based_on=based_on)
        place = view.at(editing.find_case(workspace, stored, twin)[0])
        return redirect(url("sets", set_id, case=twin, **place), "Duplicated. This is the copy.")
    seen = editing.get_set(workspace, set_id, based_on)
    if verb == "move":
        wanted = posted.number("position") - 1
    else:
        wanted = editing.find_case(workspace, seen, case_id)[0] + (-1 if verb == "up" else 1)
    position = max(0, min(wanted, seen.cases - 1))
    editing.move_case(workspace, set_id, case_id, position, based_on=based_on)
    address = url("sets", set_id, case=view.case, **view.at(position), moved=f"{verb}-{position}")
    return redirect(address, f"Moved to place {position + 1:,}.")
