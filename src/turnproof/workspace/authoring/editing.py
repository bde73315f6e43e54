"""Making and changing stored test sets. Every call blocks.

An edit names the version that it is `based_on`. If others were saved since, it is merged into the newest,
unless they changed the same field: then it raises `Conflict`. What is wrongly filled in raises `BadFields`.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from turnproof.model.attachments import Attachment
from turnproof.model.base import MAX_CASES
from turnproof.model.errors import Conflict, NotFound, TurnproofError
from turnproof.model.merging import WHOLE_CASE, Merge, field_label
from turnproof.model.stored import StoredSet
from turnproof.model.testset import Case, TestSet, natural_id
from turnproof.store.snapshots import Editable, Snapshot
from turnproof.workspace.access import Action
from turnproof.workspace.authoring.history import EditClash, History
from turnproof.workspace.authoring.remarks import keep_defaults
from turnproof.workspace.authoring.set_fields import CaseData, checked_case, checked_cases, checked_settings
from turnproof.workspace.connections import choose_agent
from turnproof.workspace.team.audit import AuditEvent, record
from turnproof.workspace.workspace import Workspace


def get_set(workspace: Workspace, set_id: str, number: int | None = None) -> StoredSet:
    """The set with exactly this id: its current version, or the one of that number."""
    current = workspace.store.sets.get(set_id)
    if current is None or not workspace.access.may(Action.VIEW, current.agent):
        raise NotFound("There is no such test set. It may have been deleted.")
    version = current if number in (None, current.number) else workspace.store.sets.get(set_id, number)
    if version is None:
        raise NotFound(f'"{current.name}" has no version {number}. Its current one is {current.number}.')
    return version.seen_by(workspace.actor.id)


def find_case(workspace: Workspace, stored: StoredSet, case_id: str) -> tuple[int, Case]:
    """A case of one version, with its position from 0."""
    workspace.access.require(Action.VIEW, stored.agent)
    content = Editable(workspace.store.snapshots, stored.snapshot)
    case = case_of(content, case_id)
    return content.ids().index(case_id), case


def create_set(
    workspace: Workspace, agent: str | None, settings: dict[str, Any], cases: Sequence[CaseData] = ()
) -> StoredSet:
    """A new set of an agent's, from at least a `name`. If that is taken, it gets a number."""
    agent = choose_agent(workspace, agent)
    workspace.access.require(Action.EDIT_SETS, agent)
    test_set = checked_settings(workspace, None, settings)
    test_set.cases = checked_cases(cases)
    return workspace.store.sets.create(
        Snapshot.of(test_set), agent=agent, origin="edit", author=workspace.actor
    )


def change_settings(
    workspace: Workspace,
    set_id: str,
    changes: dict[str, Any],
    *,
    based_on: int,
    keep_default_checks: bool = False,
) -> StoredSet:
    """Sets any of `name`, `description`, `profile`, `checks`, `rubrics` and `draft`.

    With `keep_default_checks`, a case that would lose its default check to the set's new ones keeps it.
    """
    stored = _to_edit(workspace, set_id, based_on)
    base = workspace.store.snapshots.read(stored.snapshot, 0, 0)
    wanted = checked_settings(workspace, base, changes)
    # A set whose name was taken is known by a numbered one, which a form sends back unchanged.
    if wanted.name == stored.name:
        wanted.name = base.name

    def change(content: Editable) -> None:
        merge, before = Merge(), content.settings
        content.settings = merge.settings(base, wanted, content.settings)
        _refuse_clashes(workspace, set_id, based_on, merge, content.settings)
        if keep_default_checks:
            keep_defaults(content, before)

    return edit(workspace, set_id, based_on, change)


def add_cases(
    workspace: Workspace,
    set_id: str,
    cases: Sequence[CaseData],
    *,
    based_on: int,
    position: int | None = None,
) -> tuple[StoredSet, list[str]]:
    """Adds cases at a position from 0, or else at the end, and gives their ids too."""
    new, ids = checked_cases(cases), list[str]()

    def change(content: Editable) -> None:
        identified = _with_new_ids(content, new)
        content.insert(MAX_CASES if position is None else max(position, 0), identified)
        ids[:] = [case.id or "" for case in identified]

    return edit(workspace, set_id, based_on, change), ids


def upload_files(workspace: Workspace, set_id: str, files: Sequence[Attachment]) -> None:
    """Stores files that a case of this set is about to attach."""
    _to_edit(workspace, set_id)
    workspace.store.files.add(files)


def change_case(
    workspace: Workspace, set_id: str, case_id: str, case: CaseData, *, based_on: int
) -> StoredSet:
    """Saves the fields in which a case differs from the version `based_on`. It keeps its id and history."""
    new = checked_case(case).model_copy(update={"id": case_id})
    seen = Editable(workspace.store.snapshots, _to_edit(workspace, set_id, based_on).snapshot)
    base = seen.cases([case_id]).get(case_id)

    def change(content: Editable) -> None:
        theirs = content.cases([case_id]).get(case_id) if base else case_of(content, case_id)
        merge = Merge()
        merged = merge.case(case_id, base, new, theirs)
        _refuse_clashes(workspace, set_id, based_on, merge, merged)
        if merged is None:
            raise Conflict("Someone deleted this case meanwhile. Nothing was saved.")
        content.replace({case_id: [merged]})

    return edit(workspace, set_id, based_on, change)


def duplicate_case(
    workspace: Workspace, set_id: str, case_id: str, *, based_on: int, name: str | None = None
) -> tuple[StoredSet, str]:
    """Puts a copy after a case, and gives its id too."""
    ids = list[str]()

    def change(content: Editable) -> None:
        case = case_of(content, case_id)
        [twin] = _with_new_ids(
            content, [case.model_copy(update={"name": name or (case.name and f"{case.name} (copy)")})]
        )
        content.replace({case_id: [case, twin]})
        ids[:] = [twin.id or ""]

    return edit(workspace, set_id, based_on, change), ids[0]


def move_case(workspace: Workspace, set_id: str, case_id: str, position: int, *, based_on: int) -> StoredSet:
    """Moves a case so that it stands at a position from 0."""

    def change(content: Editable) -> None:
        case = case_of(content, case_id)
        content.replace({case_id: []})
        content.insert(max(position, 0), [case])

    return edit(workspace, set_id, based_on, change, Editable.ids, "the order of the cases")


def delete_cases(workspace: Workspace, set_id: str, case_ids: Collection[str], *, based_on: int) -> StoredSet:
    """Deletes cases. Earlier versions keep them."""

    def change(content: Editable) -> None:
        for missing in set(case_ids).difference(content.ids()):
            case_of(content, missing)
        content.replace(dict.fromkeys(case_ids, ()))

    return edit(workspace, set_id, based_on, change, lambda content: content.cases(case_ids), "these cases")


def restore_version(workspace: Workspace, set_id: str, number: int, *, based_on: int) -> StoredSet:
    """Saves an earlier version's content as the newest."""
    earlier = _to_edit(workspace, set_id, number)
    snapshot = Editable(workspace.store.snapshots, earlier.snapshot).freeze()
    author = workspace.actor
    return workspace.store.sets.update(set_id, snapshot, based_on=based_on, origin="edit", author=author)


def duplicate_set(
    workspace: Workspace, set_id: str, *, name: str | None = None, agent: str | None = None
) -> StoredSet:
    """A new set with the current content of one, for the same agent or another."""
    original = get_set(workspace, set_id)
    agent = choose_agent(workspace, agent) if agent else original.agent
    workspace.access.require(Action.EDIT_SETS, agent)
    content = Editable(workspace.store.snapshots, original.snapshot)
    content.settings = checked_settings(
        workspace, content.settings, {"name": name or f"{original.name[:193]} (copy)"}
    )
    return workspace.store.sets.create(content.freeze(), agent=agent, origin="edit", author=workspace.actor)


def delete_set(workspace: Workspace, set_id: str, *, based_on: int) -> None:
    """Deletes a set and all its versions, unless it was saved again since. Its runs stay whole."""
    stored = _to_edit(workspace, set_id)
    workspace.store.sets.delete(stored.id, based_on=based_on, by=workspace.actor)
    record(workspace, AuditEvent.DELETED, f'The test set "{stored.name}"', stored.agent)


def edit(
    workspace: Workspace,
    set_id: str,
    based_on: int,
    change: Callable[[Editable], None],
    touched: Callable[[Editable], object] = lambda _: None,
    what: str = "",
) -> StoredSet:
    """Applies a change to the current version, if what it touches is as it was in the version `based_on`."""
    sets, snapshots = workspace.store.sets, workspace.store.snapshots
    base = _to_edit(workspace, set_id, based_on)
    while True:
        current = get_set(workspace, set_id)
        content = Editable(snapshots, current.snapshot)
        if (
            what
            and current.number != based_on
            and touched(content) != touched(Editable(snapshots, base.snapshot))
        ):
            raise EditClash(what, History(workspace, current, based_on).last_to_change(touched))
        name = content.settings.name
        change(content)
        if (snapshot := content.freeze()).id == current.snapshot:
            return current
        if content.settings.name == name != current.name:  # it was given a number, which it keeps
            content.settings.name = current.name
            snapshot = content.freeze()
        try:
            return sets.update(
                set_id, snapshot, based_on=current.number, origin="edit", author=workspace.actor
            )
        except Conflict:  # another save got in between, so the comparison is made again
            continue


def case_of(content: Editable, case_id: str) -> Case:
    """The case with an id."""
    if case := content.cases([case_id]).get(case_id):
        return case
    raise NotFound(f'"{content.settings.name}" has no case "{case_id}". It may have been deleted.')


def _refuse_clashes(
    workspace: Workspace, set_id: str, based_on: int, merge: Merge, merged: Case | TestSet | None
) -> None:
    if not merge.clashes:
        return
    current, place = get_set(workspace, set_id), merge.clashes[0].place
    by = History(workspace, current, based_on).last_at(place) or current
    case = merged if isinstance(merged, Case) else None
    fields = " and ".join(field_label(clash.place, case) for clash in merge.clashes)
    what = f"the {fields} of this {'case' if case else 'set'}"
    raise EditClash("this case" if place.field == WHOLE_CASE else what, by, merged)


def _to_edit(workspace: Workspace, set_id: str, number: int | None = None) -> StoredSet:
    stored = get_set(workspace, set_id, number)
    workspace.access.require(Action.EDIT_SETS, stored.agent)
    return stored


def _with_new_ids(content: Editable, cases: Sequence[Case]) -> list[Case]:
    ids = content.ids()
    if len(ids) + len(cases) > MAX_CASES:
        raise TurnproofError(f"A set holds at most {MAX_CASES:,} cases. Start another.")
    taken, twins, identified = set(ids), dict[str, int](), []
    for case in cases:
        identity = stem = natural_id(case)
        while identity in taken:
            twins[stem] = twins.get(stem, 1) + 1
            identity = f"{stem}-{twins[stem]}"
        taken.add(identity)
        identified.append(case.model_copy(update={"id": identity}))
    return identified
