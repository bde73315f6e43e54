"""Test sets, their cases and their versions."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field, WithJsonSchema

from turnproof.api.dependencies import AsWritten, CurrentWorkspace
from turnproof.api.responses import LARGEST, Page, Paged, Paging
from turnproof.model.base import Model
from turnproof.model.gate_settings import GateSettings
from turnproof.model.stored import StoredSet
from turnproof.model.testset import Case, CheckSpec, Rubric, TestSet
from turnproof.workspace import sets
from turnproof.workspace.authoring import editing, undoing
from turnproof.workspace.authoring.remarks import set_remarks
from turnproof.workspace.sets import page_of_cases

router = APIRouter(prefix="/sets", tags=["Test sets"], route_class=AsWritten)

Version = Annotated[int, Field(ge=1, le=LARGEST)]
WhichVersion = Annotated[int | None, Query(ge=1, le=LARGEST, description="By default, the current one.")]
BasedOn = Annotated[int, Query(ge=1, le=LARGEST, description="The version that you last read.")]
# The operations check a case as they do a file's, which allows the short form and gives better errors.
CaseData = Annotated[
    dict[str, Any],
    WithJsonSchema(
        {
            "type": "object",
            "description": "A `Case`, or the short form of one turn, as in a test set's file.",
            "examples": [{"ask": "How much leave do I get?", "expected": "25 days.", "checks": ["meaning"]}],
        }
    ),
]


class SetSettings(Model):
    """A set's own settings."""

    name: str | None = None
    description: str | None = None
    draft: bool | None = Field(None, description="Generated, and not yet reviewed by a person.")
    profile: str | None = Field(None, description="The identity to test as.")
    checks: list[CheckSpec] | None = Field(None, description="Added to every case, with their pass scores.")
    gate: GateSettings | None = Field(None, description="What a run must achieve.")
    rubrics: dict[str, Rubric] | None = None


class NewSet(SetSettings):
    """A set to create."""

    name: str
    agent: str | None = Field(None, description="Needed where there are several.")
    cases: list[CaseData] = Field(default_factory=list)


class Edit(Model):
    """What every edit names."""

    based_on: Version = Field(
        description="The version that you last read. A clash with a later one is a 409."
    )


class NewSettings(Edit, SetSettings):
    """The settings to change. What is left out stays as it is, and null resets it."""


class NewCases(Edit):
    """Cases to add."""

    cases: list[CaseData] = Field(min_length=1)
    position: int | None = Field(None, ge=0, description="From 0. By default, the end.")


class NewCase(Edit):
    """What a case is to become."""

    case: CaseData


class Move(Edit):
    """Where a case is to stand."""

    position: int = Field(ge=0, description="From 0.")


class Copy(Model):
    """A copy of a set."""

    name: str | None = None
    agent: str | None = Field(None, description="By default, the original's.")


class SetContent(TestSet):
    """One version of a set, with one page of its cases."""

    set: StoredSet
    positions: list[int] = Field(description="Where each of these cases stands in the set, from 0.")
    page: Page


class PlacedCase(Model):
    """A case of one version."""

    set: StoredSet
    position: int
    case: Case


class Remarks(Model):
    """What a set's checks leave untested."""

    remarks: list[str]


class Added(Model):
    """The version that was saved, and the ids of its new cases."""

    set: StoredSet
    ids: list[str]


@router.get("")
def list_sets(workspace: CurrentWorkspace, paging: Paging, agent: str | None = None) -> Paged[StoredSet]:
    """The current version of each set, by name."""
    return paging.of(sets.list_sets(workspace, agent))


@router.post("", status_code=201)
def create_set(workspace: CurrentWorkspace, asked: NewSet) -> StoredSet:
    """Creates a set. If its name is taken, it gets a number."""
    settings = asked.model_dump(exclude={"agent", "cases"}, exclude_unset=True)
    return editing.create_set(workspace, asked.agent, settings, asked.cases)


@router.get("/{set_id}")
def get_set(
    workspace: CurrentWorkspace,
    set_id: str,
    paging: Paging,
    version: WhichVersion = None,
    q: Annotated[str, Query(description="Only the cases that hold these words.")] = "",
) -> SetContent:
    """A set with a page of its cases. `set.number` is what an edit of it is `based_on`."""
    stored = editing.get_set(workspace, set_id, version)
    found = page_of_cases(workspace, stored, paging.offset, paging.limit, q.strip())
    content = dict(found.settings) | {"name": stored.name, "cases": list(found.cases.values())}
    return SetContent(**content, set=stored, positions=list(found.cases), page=paging.page(found.total))


@router.patch("/{set_id}")
def change_set(workspace: CurrentWorkspace, set_id: str, asked: NewSettings) -> StoredSet:
    """Changes a set's name, profile, checks or other settings."""
    changes = asked.model_dump(exclude={"based_on"}, exclude_unset=True)
    return editing.change_settings(workspace, set_id, changes, based_on=asked.based_on)


@router.delete("/{set_id}", status_code=204)
def delete_set(workspace: CurrentWorkspace, set_id: str, based_on: BasedOn) -> None:
    """Deletes a set and all its versions. Its runs stay whole."""
    editing.delete_set(workspace, set_id, based_on=based_on)


@router.post("/{set_id}/duplicate", status_code=201)
def duplicate_set(workspace: CurrentWorkspace, set_id: str, asked: Copy | None = None) -> StoredSet:
    """Copies a set, for the same agent or another."""
    return editing.duplicate_set(workspace, set_id, **dict(asked or Copy()))


@router.get("/{set_id}/remarks")
def get_remarks(workspace: CurrentWorkspace, set_id: str, version: WhichVersion = None) -> Remarks:
    """The expected responses that no check reads, and the checks that cannot be graded."""
    return Remarks(remarks=set_remarks(workspace, editing.get_set(workspace, set_id, version)))


@router.get("/{set_id}/versions")
def list_versions(workspace: CurrentWorkspace, set_id: str, paging: Paging) -> Paged[StoredSet]:
    """Every version of a set, newest first."""
    return paging.of(sets.set_versions(workspace, editing.get_set(workspace, set_id).id))


@router.post("/{set_id}/versions/{number}/restore")
def restore_version(workspace: CurrentWorkspace, set_id: str, number: Version, asked: Edit) -> StoredSet:
    """Saves an earlier version's content as the newest."""
    return editing.restore_version(workspace, set_id, number, based_on=asked.based_on)


@router.post("/{set_id}/versions/{number}/undo")
def undo_version(workspace: CurrentWorkspace, set_id: str, number: Version) -> StoredSet:
    """Takes back what one version changed, and keeps all that was saved after it."""
    return undoing.undo_version(workspace, set_id, number)


@router.post("/{set_id}/cases", status_code=201)
def add_cases(workspace: CurrentWorkspace, set_id: str, asked: NewCases) -> Added:
    """Adds cases. Each gets a new id."""
    stored, ids = editing.add_cases(
        workspace, set_id, asked.cases, based_on=asked.based_on, position=asked.position
    )
    return Added(set=stored, ids=ids)


# A file may give a case any id, one with a slash too.
@router.get("/{set_id}/cases/{case_id:path}")
def get_case(
    workspace: CurrentWorkspace, set_id: str, case_id: str, version: WhichVersion = None
) -> PlacedCase:
    """One case."""
    stored = editing.get_set(workspace, set_id, version)
    position, case = editing.find_case(workspace, stored, case_id)
    return PlacedCase(set=stored, position=position, case=case)


@router.put("/{set_id}/cases/{case_id:path}")
def change_case(workspace: CurrentWorkspace, set_id: str, case_id: str, asked: NewCase) -> StoredSet:
    """Replaces a case with its turns and checks. It keeps its id."""
    return editing.change_case(workspace, set_id, case_id, asked.case, based_on=asked.based_on)


@router.delete("/{set_id}/cases/{case_id:path}")
def delete_case(workspace: CurrentWorkspace, set_id: str, case_id: str, based_on: BasedOn) -> StoredSet:
    """Deletes a case. Earlier versions keep it."""
    return editing.delete_cases(workspace, set_id, [case_id], based_on=based_on)


@router.post("/{set_id}/cases/{case_id:path}/move")
def move_case(workspace: CurrentWorkspace, set_id: str, case_id: str, asked: Move) -> StoredSet:
    """Moves a case."""
    return editing.move_case(workspace, set_id, case_id, asked.position, based_on=asked.based_on)


@router.post("/{set_id}/cases/{case_id:path}/duplicate", status_code=201)
def duplicate_case(workspace: CurrentWorkspace, set_id: str, case_id: str, asked: Edit) -> Added:
    """Puts a copy after a case."""
    stored, twin = editing.duplicate_case(workspace, set_id, case_id, based_on=asked.based_on)
    return Added(set=stored, ids=[twin])
