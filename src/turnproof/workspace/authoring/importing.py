"""Storing what a file holds: as new sets, as updates of stored ones, or as runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

from turnproof.checks.coverage import unread_notices
from turnproof.formats.imported import Imported, InputFile
from turnproof.model.advice import advise, joined
from turnproof.model.errors import Conflict, Problem, TurnproofError
from turnproof.model.run import Run
from turnproof.model.stored import StoredSet
from turnproof.model.testset import TestSet, attached_in
from turnproof.model.text import quote
from turnproof.store.snapshots import Snapshot
from turnproof.workspace.access import Action
from turnproof.workspace.authoring.editing import get_set
from turnproof.workspace.authoring.updating import (
    Answers,
    Clashes,
    Update,
    UpdateReport,
    exported_version,
    plan_update,
)
from turnproof.workspace.sets import find_set, list_sets, read_set
from turnproof.workspace.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Destination:
    """Where a file's sets go. By default each is a new set."""

    agent: str | None = None
    name: str | None = None
    """In place of the name in the file."""
    update: bool = False
    """Whether a set updates the one that it was exported from, or else the one of its name."""
    target: str | None = None
    """The id of the set to update, whatever the file says."""
    answers: Answers = field(default_factory=Answers)


@dataclass(slots=True)
class StoredImport:
    """What an import stored."""

    sets: list[StoredSet] = field(default_factory=list)
    """One for each of `sets_in(imported)`."""
    runs: list[Run] = field(default_factory=list)
    updates: list[UpdateReport] = field(default_factory=list)


def sets_in(imported: Imported) -> list[TestSet]:
    """The sets that an import stores. Replies without verdicts make no run, so their questions make a set."""
    return imported.every_set(of_results=False)


def import_notes(imported: Imported, file: str, updates: Sequence[UpdateReport] = ()) -> list[Problem]:
    """What was left out or assumed, in reading the file and in storing it."""
    sets = sets_in(imported)
    # An updated set keeps checks that the file has no place for, so the file alone says nothing of them.
    notices = [notice for update in updates for notice in update.notices]
    if len(updates) < len(sets):
        updated = {update.name for update in updates}
        notices += [notice for each in sets if each.name not in updated for notice in unread_notices(each)]
    unread = [Problem(file, None, notice) for notice in notices]
    if len(sets) == len(imported.sets):
        return imported.notes + unread
    advice = advise("The replies can be graded instead.", command="turnproof grade FILE")
    return [*imported.notes, *unread, Problem(file, None, joined("only the questions are imported.", advice))]


def preview_updates(workspace: Workspace, imported: Imported, to: Destination) -> list[UpdateReport]:
    """What storing a file would do to the sets that it updates."""
    return [update.report for update in _plan_updates(workspace, imported, to) if update]


def store_imported(workspace: Workspace, imported: Imported, file: str, to: Destination) -> StoredImport:
    """Stores the sets of a file, and its results as runs. Raises `Clashes` if an update needs answers."""
    # The runner, with its HTTP client, takes longer to load than a small export takes.
    from turnproof.workspace.connections import choose_agent
    from turnproof.workspace.running.driver import keep
    from turnproof.workspace.running.planning import RunOptions
    from turnproof.workspace.running.replanning import plan_recorded

    agent = choose_agent(workspace, to.agent) if to.agent else None
    sets, graded = sets_in(imported), [each for each in imported.recorded if each.grades is not None]
    # Whatever can be refused is refused before the first is stored.
    updates = _plan_updates(workspace, imported, to)
    for update in updates:
        if update:
            _require_agreement(update.report, to.answers)
        else:
            workspace.access.require(Action.EDIT_SETS, agent)
    if to.name is not None:
        (sets or [graded[0].test_set])[0].name = to.name.strip()
    source, options = PureWindowsPath(file).name, RunOptions(agent)
    plans = [plan_recorded(workspace, each, source, options, keep_grades=True) for each in graded]
    kept, store, author = StoredImport(), workspace.store.sets, workspace.actor
    for test_set, update in zip(sets, updates, strict=True):
        if update:
            # The file's version of the set is stored too, and the merged one may carry no contents.
            if attached := attached_in(test_set.cases):
                workspace.store.files.add(attached)
            report, merged = update.report, Snapshot.of(update.merged)
            saved = store.update(
                report.set_id,
                merged,
                based_on=report.based_on,
                origin="import",
                author=author,
                file=update.file,
            )
            kept.updates.append(report)
        else:
            saved = store.create(Snapshot.of(test_set), agent=agent, origin="import", author=author)
        kept.sets.append(saved)
    kept.runs = [keep(workspace, plan) for plan in plans]
    return kept


def _require_agreement(report: UpdateReport, answers: Answers) -> None:
    if answers.based_on not in (None, report.based_on):
        raise Conflict(
            f'"{report.name}" was saved again after the preview, as version {report.based_on}. '
            "Nothing was saved. Look at what the file changes now, then import it again."
        )
    if report.unanswered:
        raise Clashes(report)


def _plan_updates(workspace: Workspace, imported: Imported, to: Destination) -> list[Update | None]:
    """For each of the file's sets its update, or None if it becomes a new set."""
    sets = sets_in(imported)
    graded = [each for each in imported.recorded if each.grades is not None]
    if to.name is not None and (len(sets) + len(graded) > 1 or not to.name.strip()):
        advice = advise("Choose one sheet.", command="--sheet")
        raise TurnproofError(joined("A name needs a word in it, and a file with one set.", advice))
    if not (to.update or to.target):
        return [None] * len(sets)
    if to.target and not sets:
        raise TurnproofError("The file holds results and no test set, so it cannot update one.")
    sources = [imported.source_of(test_set) for test_set in sets]
    if to.target and len(sets) + len(graded) > 1:
        raise _which_sheet(imported)
    pairs = list(zip(sets, sources, strict=True))
    targets = [_target(workspace, test_set, source, to) for test_set, source in pairs]
    ids = [target.id for target in targets if target]
    # Beside an export, a sheet that matches no set is as likely to be notes or a copy as a new set.
    has_stray_sheet = None in targets and any(source.stamp for source in sources)
    if len(set(ids)) < len(ids) or (len(sets) > 1 and has_stray_sheet):
        raise _which_sheet(imported)
    updates: list[Update | None] = []
    for (test_set, source), target in zip(pairs, targets, strict=True):
        if target is None and to.name is None:
            _refuse_nameless_export(test_set, source)
        updates.append(plan_update(workspace, target, test_set, source, to.answers) if target else None)
    return updates


def _which_sheet(imported: Imported) -> TurnproofError:
    if sheets := [quote(each.sheet) for each in imported.detected if each.sheet]:
        found = f"The workbook has cases on more than one sheet: {', '.join(sheets)}."
        return TurnproofError(joined(found, advise("Choose the sheet to update from.", command="--sheet")))
    names = ", ".join(quote(test_set.name) for test_set in imported.every_set())
    return TurnproofError(f"The file has several test sets: {names}. Import it to update each by its name.")


def _refuse_nameless_export(test_set: TestSet, source: InputFile) -> None:
    if source.is_table and "name" not in source.settings and any(case.id for case in test_set.cases):
        advice = advise("Name the set to update.", command="--name")
        raise TurnproofError(joined("This export has lost the row that names its test set.", advice))


def _target(workspace: Workspace, test_set: TestSet, source: InputFile, to: Destination) -> StoredSet | None:
    if to.target:
        return get_set(workspace, to.target)
    known = list_sets(workspace, to.agent)
    name = test_set.name if to.name is None else to.name.strip()
    origin = next((each for each in known if source.stamp and each.id == source.stamp.set_id), None)
    if origin and (
        name == origin.name or (to.name is None and _kept_its_name(workspace, origin, name, source))
    ):
        return origin
    is_known = any(name in (each.name, each.id) for each in known)
    return find_set(workspace, name, to.agent) if is_known else None


def _kept_its_name(workspace: Workspace, origin: StoredSet, name: str, source: InputFile) -> bool:
    """Whether a file has the name that it was exported with. If not, it is meant for another set."""
    exported = exported_version(workspace, origin, source.stamp)
    if exported is None:
        return False
    then = re.escape(read_set(workspace, exported, 0, 0).name)
    return "name" not in source.settings or re.fullmatch(rf"{then}( \(\d+\))?", name) is not None
