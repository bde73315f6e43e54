"""Setting up agents, profiles, the judge and shared rubrics without touching turnproof.yaml.

Each is a name with settings, as in the file. A secret is shown as `[secret]`: send that back to keep it, or
leave the setting out to remove it. All but `try_settings` block.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from turnproof.evidence.sources import EvidenceSources
from turnproof.formats.validation_messages import Place
from turnproof.identity.token_cache import TokenCache
from turnproof.identity.vault import Undecryptable, Vault
from turnproof.judges.settings import JudgeSettings
from turnproof.model.base import Model, as_data
from turnproof.model.errors import Conflict, Forbidden, NotFound, suggest
from turnproof.model.run import RunStatus
from turnproof.net.secrets import Secrets
from turnproof.store.connections import ConnectionRow
from turnproof.store.runs import RunFilter
from turnproof.workspace.access import FOR_ALL_WHO_SEE_IT, Action, Role
from turnproof.workspace.config import FILE_NAME, Config, Entry
from turnproof.workspace.connections import cache_owner, entries, every_entry, named_profile
from turnproof.workspace.fields import BadFields, refuse_fields
from turnproof.workspace.names import retired_name, spelling_problem, tidy_name
from turnproof.workspace.setup.validate_settings import accepted, destination, shown
from turnproof.workspace.stored_settings import StoredEntry, address_refusal, is_shared
from turnproof.workspace.team.audit import AuditEvent, record
from turnproof.workspace.team.lost_access import stop_runs_without_profile
from turnproof.workspace.workspace import Workspace

Section = Literal["agents", "profiles", "judge", "rubrics"]
JUDGE = "judge"
"""The name of the one entry in its section."""

_NOUNS = {"agents": "agent", "profiles": "profile", "judge": "judge", "rubrics": "rubric"}


@dataclass(frozen=True, slots=True)
class Setup:
    """An agent, profile, judge or rubric, as the actor may see it."""

    name: str
    settings: dict[str, Any]
    """With secrets masked. Those who may not change it see little more than its kind."""
    in_file: bool
    """Whether it is from turnproof.yaml, and so read-only."""
    editable: bool
    version: int | None = None
    """What a change is `based_on`."""
    owner: str | None = None
    shared: bool = False


def list_setups(workspace: Workspace, section: Section) -> list[Setup]:
    """The entries of a section that the actor may see."""
    return [_setup(workspace, section, name, entry) for name, entry in _visible(workspace, section).items()]


def find_setup(workspace: Workspace, section: Section, name: str) -> Setup:
    """One of them."""
    return _setup(workspace, section, name, visible_entry(workspace, section, name))


def add_setup(workspace: Workspace, section: Section, name: str, settings: dict[str, Any]) -> Setup:
    """Adds one, which the actor owns. Raises `BadFields`."""
    _require_adding(workspace, section)
    name = tidy_name(name)
    problems = [(("name",), problem)] if (problem := _name_problem(workspace, section, name)) else []
    try:
        kept = _to_keep(workspace, section, name, settings, None)
    except BadFields as error:
        raise BadFields([*problems, *(((path,), words) for path, words in error.fields.items())]) from None
    refuse_fields(problems)
    role = Role.OWNER if section == "agents" else None
    workspace.store.connections.add(kept, role, _history_as(workspace, name))
    _record(workspace, AuditEvent.CONFIGURED, section, name)
    return find_setup(workspace.acting_as(workspace.actor), section, name)  # with the role just gained


def change_setup(
    workspace: Workspace, section: Section, name: str, settings: dict[str, Any], *, based_on: int
) -> Setup:
    """Replaces its settings. Raises `BadFields`, or `Conflict` if someone changed them since `based_on`."""
    before = entry_to_change(workspace, section, name)
    kept = replace(_to_keep(workspace, section, name, settings, before), version=based_on + 1)
    if based_on != before.kept.version:
        raise Conflict(f'Someone changed "{name}" meanwhile. Open it again to see their change.')
    workspace.store.connections.replace(kept)
    _record(workspace, AuditEvent.CONFIGURED, section, name)
    return find_setup(workspace, section, name)


def share_profile(workspace: Workspace, name: str, shared: bool) -> Setup:
    """Lets everyone test as a profile, or only its owner."""
    kept = entry_to_change(workspace, "profiles", name).kept
    workspace.store.connections.replace(replace(kept, shared=shared, version=kept.version + 1))
    stop_runs_without_profile(workspace, name)
    _record(workspace, AuditEvent.SHARED if shared else AuditEvent.UNSHARED, "profiles", name)
    return find_setup(workspace, "profiles", name)


def delete_setup(workspace: Workspace, section: Section, name: str) -> None:
    """Deletes it with its secrets. An agent's test sets and runs are kept, for all who had a role on it."""
    entry_to_change(workspace, section, name)
    if section == "agents" and workspace.store.runs.count(RunFilter([name], status=RunStatus.RUNNING)):
        raise Conflict(f'A run of "{name}" is under way. Stop it first.')
    if section == "profiles":
        with suppress(Undecryptable):
            TokenCache(name, named_profile(workspace, name, Secrets()), cache_owner(workspace)).forget()
    workspace.store.connections.delete(section, name, _history_as(workspace, name))
    if section == "profiles":
        stop_runs_without_profile(workspace, name)
    _record(workspace, AuditEvent.DELETED, section, name)


def _history_as(workspace: Workspace, name: str) -> str | None:
    """The name for a deleted agent's history. In a team, a new agent of the old name must not inherit it."""
    alone = workspace.actor.local and not workspace.store.accounts.administrators()
    return None if alone else retired_name(name)


def _record(workspace: Workspace, event: AuditEvent, section: Section, name: str) -> None:
    subject = "The judge" if section == "judge" else f"The {_NOUNS[section]} {name}"
    record(workspace, event, subject, name if section == "agents" else None)


class _Trial(Config):
    """The file's entries, and one more that is not saved."""

    def __init__(self, config: Config, entry: StoredEntry) -> None:
        self.path, self._config, self._entry = config.path, config, entry

    def entries(self, section: str) -> dict[str, Entry]:
        kept = self._entry.kept
        return self._config.entries(section) | ({kept.name: self._entry} if section == kept.section else {})


def as_if_saved(workspace: Workspace, section: Section, name: str, settings: dict[str, Any]) -> Workspace:
    before = entry_to_change(workspace, section, name) if name in _visible(workspace, section) else None
    if before is None:
        _require_adding(workspace, section)
        if problem := _name_problem(workspace, section, name):
            raise BadFields([(("name",), problem)])
    config = _Trial(workspace.config, StoredEntry.of(_to_keep(workspace, section, name, settings, before)))
    # Nobody has a role on an agent that is not saved yet.
    return replace(workspace, config=config, actor=replace(workspace.actor, administrator=True))


def _visible(workspace: Workspace, section: Section) -> dict[str, Entry]:
    found = entries(workspace, section)
    return {n: e for n, e in found.items() if section != "agents" or workspace.access.may(Action.VIEW, n)}


def visible_entry(workspace: Workspace, section: Section, name: str) -> Entry:
    found = _visible(workspace, section)
    if name in found:
        return found[name]
    if section == "judge":
        raise NotFound("No judge is set up, so the local models grade.")
    raise NotFound(f'There is no {_NOUNS[section]} "{name}". {suggest(name, found)}')


def _may_change(workspace: Workspace, section: Section, name: str, entry: Entry) -> bool:
    if section == "agents":
        return workspace.access.may(Action.CONFIGURE, name)
    if section == "profiles" and isinstance(entry, StoredEntry):
        return workspace.actor.answers_for(entry.kept.owner)
    return workspace.actor.administrator


def _setup(workspace: Workspace, section: Section, name: str, entry: Entry) -> Setup:
    may = _may_change(workspace, section, name, entry)
    settings = shown(entry.written)
    if not (may or section == "rubrics"):
        settings = {key: settings[key] for key in FOR_ALL_WHO_SEE_IT if key in settings}
    if not isinstance(entry, StoredEntry):
        return Setup(name, settings, in_file=True, editable=False, shared=is_shared(entry))
    return Setup(name, settings, False, may, entry.kept.version, entry.kept.owner, entry.kept.shared)


def entry_to_change(workspace: Workspace, section: Section, name: str) -> StoredEntry:
    """The entry, if the actor may change it."""
    entry = visible_entry(workspace, section, name)
    if not _may_change(workspace, section, name, entry):
        who = "its owner" if section in ("agents", "profiles") else "an administrator"
        raise Forbidden(f"Only {who} may change this {_NOUNS[section]}.")
    if not isinstance(entry, StoredEntry):
        raise Forbidden(f'"{name}" is set up in {FILE_NAME}, so it is read-only here. Change that file.')
    return entry


def _require_adding(workspace: Workspace, section: Section) -> None:
    if section in ("judge", "rubrics"):  # they grade everyone's runs
        workspace.access.require_administrator()


def names_in_use(workspace: Workspace, section: Section) -> set[str]:
    """The names that a new entry cannot have, case-folded."""
    # Agents and profiles are both signed in to by name, so they must not share one.
    sections = (section,) if section == "rubrics" else ("agents", "profiles")
    return {name.casefold() for each in sections for name in every_entry(workspace, each)}


def _name_problem(workspace: Workspace, section: Section, name: str) -> str | None:
    if section == "judge":
        return None if name == JUDGE and not entries(workspace, section) else "There is a judge already."
    if problem := spelling_problem(name):
        return problem
    if name.casefold() in names_in_use(workspace, section):
        return f'The name "{name}" is in use. Choose another.'
    inherits = section == "agents" and workspace.store.connections.has_history(name)
    if inherits and not workspace.actor.administrator:
        return f'Runs or test sets of an earlier agent "{name}" are kept. Choose another name.'
    return None


def _to_keep(
    workspace: Workspace, section: Section, name: str, submitted: dict[str, Any], before: StoredEntry | None
) -> ConnectionRow:
    try:
        submitted = as_data(submitted)
    except ValueError as error:
        raise BadFields([((), f"{error}.")]) from None
    old: dict[str, Any] = {}
    with suppress(Undecryptable):  # its secrets are then asked for again
        old = before.unsealed() if before else old
    settings, described = accepted(section, submitted, old)
    actor, sealed = workspace.actor.id, Vault.of_user().encrypt(json.dumps(settings))
    kept = ConnectionRow(
        section, name, shown(settings), sealed, actor, shared=False, version=1, saved_by=actor
    )
    if before:
        has_new_address = destination(section, settings) != destination(section, old)
        moved = has_new_address or settings.get("evidence") != old.get("evidence")
        saved_by = actor if moved else before.kept.saved_by
        kept = replace(before.kept, public=kept.public, sealed=sealed, saved_by=saved_by)
    refuse_fields(_profile_problems(workspace, StoredEntry.of(kept), described))
    return kept


def _profile_problems(workspace: Workspace, entry: StoredEntry, described: Model) -> list[tuple[Place, str]]:
    """What is wrong with the profiles that the judge or an agent's evidence sources name."""
    users: dict[Place, Any] = {(): described} if isinstance(described, JudgeSettings) else {}
    if "evidence" in entry.written:
        sources = entry.part("evidence").read(EvidenceSources, Secrets()).configured()
        users = {("evidence", name): source for name, source in sources.items()}
    problems = []
    for place, user in ((place, user) for place, user in users.items() if user.profile):
        profile, known = every_entry(workspace, "profiles").get(user.profile), entries(workspace, "profiles")
        missing = None if profile else f'There is no profile "{user.profile}". {suggest(user.profile, known)}'
        if problem := missing or address_refusal(user.profile, profile, entry, user):
            problems.append(((*place, "profile"), problem))
    return problems
