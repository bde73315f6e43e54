"""Setting up agents, profiles, the judge and shared rubrics. One form serves them all."""

import asyncio
from dataclasses import dataclass
from typing import Any, Literal

from fastapi import APIRouter, Request, Response

from turnproof.agents.base import traits_of_kind
from turnproof.api.dependencies import CurrentWorkspace
from turnproof.model.errors import Conflict, Forbidden, TurnproofError
from turnproof.web.authoring.forms.form import Fields, Form
from turnproof.web.authoring.forms.subjects import NAME, setup_fields
from turnproof.web.authoring.pages import Posted, Submission, page
from turnproof.web.rendering import redirect, url
from turnproof.workspace.fields import BadFields
from turnproof.workspace.operations.doctor import try_settings
from turnproof.workspace.setup import local_models, renaming, setups
from turnproof.workspace.setup.profiles import list_profiles
from turnproof.workspace.setup.setups import JUDGE, Section, Setup
from turnproof.workspace.setup.validate_settings import agent_kinds
from turnproof.workspace.workspace import Workspace

router = APIRouter()
Shared = Literal["profiles", "judge", "rubrics"]


@dataclass(frozen=True, slots=True)
class _Subject:
    """What a form is about: something that is set up, or else a new one."""

    section: Section
    setup: Setup | None = None
    kind: str = ""

    @classmethod
    def saved(cls, workspace: Workspace, section: Section, name: str) -> _Subject:
        setup = setups.find_setup(workspace, section, name)
        return cls(section, setup, str(setup.settings.get("kind", "")) if section == "agents" else "")

    @property
    def fields(self) -> Fields:
        is_named = self.setup or self.section == "judge"
        return (*(() if is_named else (NAME,)), *setup_fields(self.section, self.kind))

    def name_and_settings(self, form: Form) -> tuple[str, dict[str, Any]]:
        settings = form.data() | ({"kind": self.kind} if self.kind else {})
        name = self.setup.name if self.setup else settings.pop("name", JUDGE)
        return name, settings


def _form_page(
    request: Request,
    workspace: Workspace,
    subject: _Subject,
    form: Form | None = None,
    error: TurnproofError | None = None,
    **more: Any,
) -> Response:
    setup, traits = subject.setup, traits_of_kind(subject.kind)
    if form is None and (setup is None or setup.editable):
        suggested = {"name": traits.suggested_name} if traits.suggested_name else {}
        form = Form.showing(subject.fields, setup.settings if setup else suggested)
    signs_in = traits.signs_in and setup
    context = {
        "section": subject.section,
        "kind": subject.kind,
        "setup": setup,
        "form": form,
        "based_on": setup and setup.version,
        "theirs": None,
        "findings": None,
        "tested_as": "",
        "refused_name": None,
        "offers": {"profiles": [each.name for each in setups.list_setups(workspace, "profiles")]},
        "identities": [p for p in list_profiles(workspace) if p.name == signs_in.name] if signs_in else [],
    }
    return page(request, workspace, "setup", error, **context | more)


def _save(workspace: Workspace, subject: _Subject, form: Form, posted: Submission) -> Response:
    name, settings = subject.name_and_settings(form)
    if subject.setup:
        setups.change_setup(workspace, subject.section, name, settings, based_on=posted.number("_based_on"))
    else:
        name = setups.add_setup(workspace, subject.section, name, settings).name
    if subject.section != "agents":
        return redirect("/settings", f"Saved {'the judge' if subject.section == 'judge' else name}.")
    if "tenant_id" in settings and not subject.setup:
        return redirect(url("agents", name, "settings"), f"Saved {name}. Now sign in to it.")
    return redirect(url("agents", name), f"Saved {name}.")


async def _submit(request: Request, workspace: Workspace, subject: _Subject, posted: Submission) -> Response:
    """Saves the form, or tests what is in it, or adds or removes one of its parts."""
    if subject.setup and not subject.setup.editable:
        raise Forbidden(f'"{subject.setup.name}" is read-only for you here.')
    form = await asyncio.to_thread(lambda: Form.posted(subject.fields, posted.values))
    more: dict[str, Any] = {"based_on": posted["_based_on"], "tested_as": posted["_profile"]}
    problem = None
    try:
        if posted["_op"]:
            form.rearrange(posted["_op"])
        elif posted["_do"] == "test":
            name, settings = subject.name_and_settings(form)
            profile = posted["_profile"] or None
            more["findings"] = await try_settings(workspace, subject.section, name, settings, profile)
        else:
            return await asyncio.to_thread(_save, workspace, subject, form, posted)
    except TurnproofError as error:
        problem = error
        if isinstance(error, Conflict) and subject.setup:
            more = {"theirs": Form.showing(subject.fields, subject.setup.settings)}
        else:
            form.refuse(error)
    return await asyncio.to_thread(_form_page, request, workspace, subject, form, problem, **more)


@router.get("/agents")
def list_agents(request: Request, workspace: CurrentWorkspace) -> Response:
    """Every agent, and the way to add one."""
    return page(
        request, workspace, "agents", agents=setups.list_setups(workspace, "agents"), kinds=agent_kinds()
    )


@router.get("/connect")
def new_agent(request: Request, workspace: CurrentWorkspace, kind: str = "") -> Response:
    """The kinds of agent, or the form of one."""
    if not kind:
        return page(request, workspace, "kinds", kinds=agent_kinds())
    return _form_page(request, workspace, _Subject("agents", kind=kind))


@router.post("/connect")
async def add_agent(request: Request, workspace: CurrentWorkspace, posted: Posted, kind: str) -> Response:
    """Takes that form."""
    return await _submit(request, workspace, _Subject("agents", kind=kind), posted)


@router.get("/agents/{name:path}/settings")
def agent_settings(request: Request, workspace: CurrentWorkspace, name: str) -> Response:
    """An agent's form, or its settings to read."""
    return _form_page(request, workspace, _Subject.saved(workspace, "agents", name))


@router.post("/agents/{name:path}/settings")
async def change_agent(request: Request, workspace: CurrentWorkspace, name: str, posted: Posted) -> Response:
    """Takes that form."""
    subject = await asyncio.to_thread(_Subject.saved, workspace, "agents", name)
    return await _submit(request, workspace, subject, posted)


@router.get("/settings")
def settings(request: Request, workspace: CurrentWorkspace) -> Response:
    """Profiles with their sign-ins, the judge, and shared rubrics."""
    return page(
        request,
        workspace,
        "settings",
        identities=list_profiles(workspace),
        profiles={setup.name: setup for setup in setups.list_setups(workspace, "profiles")},
        judge=next(iter(setups.list_setups(workspace, "judge")), None),
        download=local_models.JUDGE_DOWNLOAD.state() if local_models.uses_built_in_judge(workspace) else None,
        download_size=local_models.DOWNLOAD_SIZE,
        rubrics=setups.list_setups(workspace, "rubrics"),
    )


@router.post("/setups/judge/built-in")
def use_built_in_judge(workspace: CurrentWorkspace) -> Response:
    """Makes the built-in judge the judge, and starts or resumes its download."""
    local_models.choose_built_in_judge(workspace)
    local_models.JUDGE_DOWNLOAD.start()
    return redirect(
        "/settings#judge", "The built-in judge grades from now on. Regrade earlier runs to use it."
    )


@router.get("/settings/{section}")
def new_shared(request: Request, workspace: CurrentWorkspace, section: Shared) -> Response:
    """The form of a new profile, judge or rubric."""
    if section != "profiles":
        workspace.access.require_administrator()
    return _form_page(request, workspace, _Subject(section))


@router.post("/settings/{section}")
async def add_shared(
    request: Request, workspace: CurrentWorkspace, section: Shared, posted: Posted
) -> Response:
    """Takes that form."""
    return await _submit(request, workspace, _Subject(section), posted)


@router.get("/settings/{section}/{name:path}")
def shared(request: Request, workspace: CurrentWorkspace, section: Shared, name: str) -> Response:
    """The form of one that is set up, or its settings to read."""
    return _form_page(request, workspace, _Subject.saved(workspace, section, name))


@router.post("/settings/{section}/{name:path}")
async def change_shared(
    request: Request, workspace: CurrentWorkspace, section: Shared, name: str, posted: Posted
) -> Response:
    """Takes that form."""
    subject = await asyncio.to_thread(_Subject.saved, workspace, section, name)
    return await _submit(request, workspace, subject, posted)


@router.post("/setups/{section}/delete")
def delete(workspace: CurrentWorkspace, section: Section, posted: Posted) -> Response:
    """Deletes one with its secrets."""
    setups.delete_setup(workspace, section, posted["name"])
    return redirect("/agents" if section == "agents" else "/settings", f"Deleted {posted['name']}.")


@router.post("/setups/agents/rename")
def rename(request: Request, workspace: CurrentWorkspace, posted: Posted) -> Response:
    """Renames an agent, or opens its dialog again."""
    name = posted["name"]
    try:
        renamed = renaming.rename_agent(workspace, name, posted["new_name"])
    except (BadFields, Conflict) as error:
        subject = _Subject.saved(workspace, "agents", name)
        return _form_page(request, workspace, subject, None, error, refused_name=posted["new_name"])
    return redirect(url("agents", renamed.name), f"Renamed {name} to {renamed.name}.")


@router.post("/setups/profiles/share")
def share(workspace: CurrentWorkspace, posted: Posted) -> Response:
    """Lets everyone test as a profile, or only its owner."""
    setup = setups.share_profile(workspace, posted["name"], bool(posted["shared"]))
    return redirect("/settings", f"{'Everyone' if setup.shared else 'Only you'} can test as {setup.name}.")


@router.post("/setups/{section}/test")
async def test_saved(
    request: Request, workspace: CurrentWorkspace, section: Section, posted: Posted
) -> Response:
    """How one stands with its saved settings."""
    findings = await try_settings(workspace, section, posted["name"])
    agent_name = posted["name"] if section == "agents" else None
    return page(request, workspace, "findings", findings=findings, agent_name=agent_name)
