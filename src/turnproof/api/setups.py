"""Agents, profiles, the judge and shared rubrics."""

from functools import cache
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import Field

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.api.responses import Paged, Paging
from turnproof.api.sets import Version
from turnproof.checks.registry import CHECKS
from turnproof.evidence.sources import EvidenceSources
from turnproof.identity.profiles import Profile
from turnproof.judges.settings import JudgeSettings
from turnproof.model.base import Model
from turnproof.model.testset import Rubric
from turnproof.workspace.operations.doctor import Diagnosis, try_settings
from turnproof.workspace.setup import profiles, renaming, setups
from turnproof.workspace.setup.profiles import DeviceCode, ListedProfile
from turnproof.workspace.setup.setups import JUDGE, Section, Setup
from turnproof.workspace.setup.validate_settings import agent_kinds

router = APIRouter()

_SETTINGS = "As in turnproof.yaml; `/schemas` describes them. Send `[secret]` back to keep a secret."
Schema = dict[str, Any]


class NewSetup(Model):
    """A name with its settings."""

    name: str
    settings: dict[str, Any] = Field(description=_SETTINGS)


class ChangedSetup(Model):
    """Settings that replace the saved ones."""

    based_on: Version = Field(description="The `version` that you last read.")
    settings: dict[str, Any] = Field(description=_SETTINGS)


class NewName(Model):
    """What to call an agent from now on."""

    name: str


class JudgeSetup(Model):
    """The judge's settings."""

    based_on: Version | None = Field(None, description="The `version` that you last read, if there is one.")
    settings: dict[str, Any] = Field(description=_SETTINGS)


class Sharing(Model):
    """Whether everyone may test as a profile."""

    shared: bool


class Trial(Model):
    """A connection to test."""

    section: Literal["agents", "profiles", "judge"] = "agents"
    name: str = Field("", description="Whose saved settings and secrets to use. A new one needs none.")
    settings: dict[str, Any] | None = Field(None, description="Unsaved settings, in place of the saved ones.")
    profile: str | None = Field(None, description="The identity to greet an agent as.")


class Findings(Model):
    """How a connection stands."""

    ok: bool = Field(description="Whether nothing failed.")
    findings: list[Diagnosis]


class Ticket(Model):
    """A sign-in under way."""

    ticket: str


class Schemas(Model):
    """The JSON Schema of each kind of settings."""

    agents: dict[str, Schema] = Field(description="By `kind`.")
    evidence: Schema = Field(description="An agent's `evidence`.")
    profile: Schema
    judge: Schema
    rubric: Schema
    checks: dict[str, Schema] = Field(description="Each check's options, by its name.")


def _add_routes(section: Section, noun: str) -> None:
    """The same five routes serve each section that has names."""
    path, tags = f"/{section}", list[Any]([section.title()])

    @router.get(path, tags=tags, name=f"list_{section}")
    def list_them(workspace: CurrentWorkspace, paging: Paging) -> Paged[Setup]:
        """Those of turnproof.yaml, which are read-only, and those that are stored."""
        return paging.of(setups.list_setups(workspace, section))

    @router.post(path, tags=tags, name=f"add_{noun}", status_code=201)
    def add(workspace: CurrentWorkspace, asked: NewSetup) -> Setup:
        """Adds one, which the caller owns. It is stored encrypted."""
        return setups.add_setup(workspace, section, asked.name, asked.settings)

    @router.get(path + "/{name:path}", tags=tags, name=f"get_{noun}")
    def get(workspace: CurrentWorkspace, name: str) -> Setup:
        """Its settings, with secrets masked."""
        return setups.find_setup(workspace, section, name)

    @router.put(path + "/{name:path}", tags=tags, name=f"change_{noun}")
    def change(workspace: CurrentWorkspace, name: str, asked: ChangedSetup) -> Setup:
        """Replaces its settings. After a change of address, its secrets must be sent again."""
        return setups.change_setup(workspace, section, name, asked.settings, based_on=asked.based_on)

    @router.delete(path + "/{name:path}", tags=tags, name=f"delete_{noun}", status_code=204)
    def delete(workspace: CurrentWorkspace, name: str) -> None:
        """Deletes it with its secrets. Test sets and runs are kept."""
        setups.delete_setup(workspace, section, name)


@router.put("/profiles/{name:path}/sharing", tags=["Profiles"])
def share_profile(workspace: CurrentWorkspace, name: str, asked: Sharing) -> Setup:
    """Lets everyone test as a profile, or only its owner."""
    return setups.share_profile(workspace, name, asked.shared)


# These follow `/profiles/{name}/sharing`, which they would otherwise take for a name with a slash.
_add_routes("agents", "agent")
_add_routes("profiles", "profile")
_add_routes("rubrics", "rubric")


@router.patch("/agents/{name:path}", tags=["Agents"])
def rename_agent(workspace: CurrentWorkspace, name: str, asked: NewName) -> Setup:
    """Renames it. Its test sets, runs, roles, schedules, webhooks and sign-ins follow."""
    return renaming.rename_agent(workspace, name, asked.name)


@router.get("/sign-ins", tags=["Profiles"])
def list_sign_ins(workspace: CurrentWorkspace, paging: Paging) -> Paged[ListedProfile]:
    """Each profile, and each agent with a sign-in of its own, with the caller's account in it."""
    return paging.of(profiles.list_profiles(workspace))


@router.post("/sign-ins/{name:path}", tags=["Profiles"], status_code=201)
def start_sign_in(workspace: CurrentWorkspace, name: str) -> DeviceCode:
    """Begins a sign-in. A person types the `code` at the `address`, while you poll with the `ticket`."""
    return profiles.start_device_code(workspace, name)


@router.post("/sign-in-polls", tags=["Profiles"])
def poll_sign_in(workspace: CurrentWorkspace, asked: Ticket) -> DeviceCode:
    """The sign-in as it stands, with the next ticket. It is done once it has an `account`."""
    return profiles.poll_device_code(workspace, asked.ticket)


@router.delete("/sign-ins/{name:path}", tags=["Profiles"], status_code=204)
def sign_out(workspace: CurrentWorkspace, name: str) -> None:
    """Deletes the caller's tokens."""
    profiles.sign_out(workspace, name)


@router.get("/judge", tags=["Judge"])
def get_judge(workspace: CurrentWorkspace) -> Setup:
    """The judge. Without one, this is a 404, and the local models grade."""
    return setups.find_setup(workspace, "judge", JUDGE)


@router.put("/judge", tags=["Judge"])
def set_judge(workspace: CurrentWorkspace, asked: JudgeSetup) -> Setup:
    """Sets up the judge, or replaces its settings."""
    if asked.based_on is None:
        return setups.add_setup(workspace, "judge", JUDGE, asked.settings)
    return setups.change_setup(workspace, "judge", JUDGE, asked.settings, based_on=asked.based_on)


@router.delete("/judge", tags=["Judge"], status_code=204)
def delete_judge(workspace: CurrentWorkspace) -> None:
    """Goes back to the local models."""
    setups.delete_setup(workspace, "judge", JUDGE)


@router.post("/connection-tests", tags=["Agents"])
async def test_connection(workspace: CurrentWorkspace, asked: Trial) -> Findings:
    """Greets an agent and queries its evidence sources, gets a profile's token, or asks the judge."""
    name = JUDGE if asked.section == "judge" else asked.name
    findings = await try_settings(workspace, asked.section, name, asked.settings, asked.profile)
    return Findings(ok=all(each.status != "failed" for each in findings), findings=findings)


@router.get("/schemas", tags=["Agents"])
def get_schemas(_: CurrentWorkspace) -> Schemas:
    """What the settings of agents, profiles, the judge, rubrics and checks may hold."""
    return _schemas()


@cache
def _schemas() -> Schemas:
    return Schemas(
        agents={name: kind.model_json_schema() for name, kind in agent_kinds().items()},
        evidence=EvidenceSources.model_json_schema(),
        profile=Profile.model_json_schema(),
        judge=JudgeSettings.model_json_schema(),
        rubric=Rubric.model_json_schema(),
        checks={name: CHECKS[name].model_json_schema() for name in CHECKS.names()},
    )
