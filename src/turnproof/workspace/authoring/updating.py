"""Updating a stored set from a file, without losing what anyone saved meanwhile.

An export names its version, which is the base of the merge until that file is imported: see `reimporting`.

A file that names no version of this set could have been made at any time. It is compared with the current
version, and whatever it would remove, or overwrite in a field that anyone ever changed, is a clash. The
exception is a set that holds nothing but one person's own files: their next file replaces it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import takewhile
from typing import Literal

from pydantic_core import to_json

from turnproof.checks.coverage import unread_notices
from turnproof.formats.imported import InputFile, Stamp
from turnproof.model.advice import advise, joined
from turnproof.model.errors import Conflict
from turnproof.model.merging import ORDER, WHOLE_CASE, Difference, Merge, Side, field_label, value_text
from turnproof.model.stored import StoredSet
from turnproof.model.testset import Case, TestSet
from turnproof.model.text import count, quote
from turnproof.store.sets import ImportedFile
from turnproof.store.snapshots import Snapshot
from turnproof.workspace.access import Action
from turnproof.workspace.authoring.history import History, merge_sets, saved_by
from turnproof.workspace.authoring.matching import as_edit_of
from turnproof.workspace.authoring.reimporting import doubts_about_copy
from turnproof.workspace.sets import read_set
from turnproof.workspace.workspace import Workspace

Choice = Literal["file", "stored"]
_CLASHES_IN_A_MESSAGE = 10


@dataclass(frozen=True, slots=True)
class Answers:
    """What the user said about clashes."""

    choices: Mapping[str, Choice] = field(default_factory=dict)
    """By a clash's key."""
    others: Choice | None = None
    """For every clash that has no choice of its own."""
    based_on: int | None = None
    """The version that they were shown. The update is refused if the set was saved since."""


@dataclass(frozen=True, slots=True)
class CaseChange:
    """One way in which a file differs from the stored set."""

    kind: Literal["added", "changed", "removed"]
    """What taking the file's side does."""
    case_id: str | None
    case: str | None
    """The case's title. None for the set's settings and order."""
    field: str
    stored: str
    file: str
    key: str
    """Names a clash in an answer. It depends on both values, so an answer fits only what was shown."""
    author: str | None = None
    """For a clash, who last changed the stored value, if anyone did."""
    version: int | None = None
    choice: Choice | None = None

    def __str__(self) -> str:
        subject = quote(self.case, 60) if self.case else "The set"
        if self.kind == "changed":
            stored, file = _from_difference(self.stored, self.file)
            what = f"{self.field}: {quote(stored, 60)} is {quote(file, 60)} in the file"
        else:
            what = "only in the file" if self.kind == "added" else "not in the file"
        who = f" ({self.author} changed it in version {self.version})" if self.author else ""
        return f"{subject}, {what}{who}"


def _from_difference(first: str, second: str) -> tuple[str, str]:
    """Two texts without a long start that they share, which would be all that a short quotation shows."""
    shared = sum(1 for _ in takewhile(bool, map(str.__eq__, first, second, strict=False)))
    return (first, second) if shared < 50 else (f"…{first[shared - 20 :]}", f"…{second[shared - 20 :]}")


@dataclass(frozen=True, slots=True)
class UpdateReport:
    """What an update does to a set."""

    set_id: str
    name: str
    based_on: int
    """The stored version that the file is merged into."""
    exported_from: int | None
    """The version that the file names, if it is one of this set's."""
    changes: list[CaseChange]
    """What is taken from the file without a question."""
    clashes: list[CaseChange]
    kept: list[CaseChange]
    """What was saved since the export and stays, though the file differs."""
    notices: list[str]
    """Warnings about the set as it is after the update."""

    @property
    def unanswered(self) -> list[CaseChange]:
        """The clashes that keep it from being saved."""
        return [clash for clash in self.clashes if clash.choice is None]

    @property
    def summary(self) -> str:
        """Such as "1 case added, 2 cases changed, 0 cases removed"."""
        taken = self.changes + [clash for clash in self.clashes if clash.choice == "file"]
        parts = []
        for kind in ("added", "changed", "removed"):
            cases = {change.case_id for change in taken if change.kind == kind and change.case_id}
            parts.append(f"{count(len(cases), 'case')} {kind}")
        parts += [f"the {change.field} changed" for change in taken if change.case_id is None]
        return ", ".join(parts)


@dataclass(frozen=True, slots=True)
class Update:
    """An update that is worked out, and not saved."""

    report: UpdateReport
    merged: TestSet
    file: ImportedFile | None
    """What to remember of the file, if it is an export of this set."""


class Clashes(Conflict):
    """An update needs answers first."""

    def __init__(self, report: UpdateReport) -> None:
        self.clashes = report.unanswered
        if report.exported_from:
            why = f'"{report.name}" was changed after this export of version {report.exported_from}'
        else:
            why = f'The file names no version of "{report.name}", so it may be older than what is stored'
        lines = [f"{why}. Nothing was saved. These clash:", *map(str, self.clashes[:_CLASHES_IN_A_MESSAGE])]
        if more := self.clashes[_CLASHES_IN_A_MESSAGE:]:
            lines.append(f"And {len(more):,} more.")
        lines.append(advise("Say which side to keep.", command="--on-clash file, or --on-clash stored"))
        super().__init__(joined(*lines, separator="\n"))


def plan_update(
    workspace: Workspace, current: StoredSet, read: TestSet, source: InputFile, answers: Answers
) -> Update:
    """Merges a file's set into the current version. An unanswered clash leaves the stored value."""
    workspace.access.require(Action.EDIT_SETS, current.agent)
    exported = exported_version(workspace, current, source.stamp)
    theirs = read_set(workspace, current).model_copy(update={"name": current.name})
    base = theirs
    if exported and exported.number != current.number:
        base = read_set(workspace, exported).model_copy(update={"name": current.name})
    export_id = source.stamp.export_id if exported and source.stamp else None
    as_exported, earlier = base, _last_import(workspace, current, export_id)
    # Once the set is back as it was exported, the file's edits are all new again.
    is_restored = exported is not None and earlier is not None and exported.snapshot == current.snapshot
    if earlier and not is_restored:
        base = earlier
    mine = as_edit_of(base, read, source, [case.id or "" for case in theirs.cases])
    history = History(workspace, current, exported.number if exported else 1)

    def choice_for(difference: Difference) -> Choice | None:
        return answers.choices.get(_key(difference), answers.others)

    def choose(difference: Difference) -> Side:
        return "mine" if choice_for(difference) == "file" else "theirs"

    def may_undo_work(difference: Difference) -> bool:
        removes = difference.place.field == WHOLE_CASE and difference.mine is None
        drops_turns = difference.place.field == "turns" and len(difference.mine) < len(difference.theirs)
        return removes or drops_turns or history.last_undone_by(difference) is not None

    def undoes_anothers_work(difference: Difference) -> bool:
        version = history.last_undone_by(difference)
        return version is not None and not saved_by(workspace.actor, version)

    merge = Merge(choose)
    if is_restored:
        merge.is_doubtful = undoes_anothers_work
    elif earlier:
        merge.is_doubtful = doubts_about_copy(as_exported, earlier, mine)
    elif not exported and not _replaces_own_files(workspace, current, read, source):
        merge.is_doubtful = may_undo_work
    merged = merge_sets(merge, base, mine, theirs)
    cases = {case.id: case for case in (*mine.cases, *theirs.cases)}
    report = UpdateReport(
        current.id,
        current.name,
        based_on=current.number,
        exported_from=exported.number if exported else None,
        changes=[_described(each, cases) for each in merge.applied],
        clashes=[
            _described(each, cases, history.last_undone_by(each), choice_for(each)) for each in merge.clashes
        ],
        kept=[_described(each, cases) for each in merge.kept],
        notices=unread_notices(merged),
    )
    return Update(report, merged, ImportedFile(export_id, Snapshot.of(mine)) if export_id else None)


def _last_import(workspace: Workspace, current: StoredSet, export_id: str | None) -> TestSet | None:
    """What an exported file held when the actor last imported it."""
    store = workspace.store
    snapshot = store.sets.last_imported(current.id, export_id, workspace.actor) if export_id else None
    return store.snapshots.read(snapshot).model_copy(update={"name": current.name}) if snapshot else None


def exported_version(workspace: Workspace, stored: StoredSet, stamp: Stamp | None) -> StoredSet | None:
    """The version of this set that a stamp names."""
    version = workspace.store.sets.get(stored.id, stamp.number) if stamp else None
    return version if version and Stamp.of(version) == stamp else None


def _replaces_own_files(workspace: Workspace, current: StoredSet, read: TestSet, source: InputFile) -> bool:
    """Whether the set is only the actor's own files, as when CI imports one after each commit."""
    if source.stamp:  # of another set
        return False
    lineage = workspace.store.sets.lineage(current.id)
    if not all(saved_by(workspace.actor, version) for version in lineage):
        return False
    if len(lineage) == 1:
        return True
    # A table with case ids was once an export, so it may be older than another that was imported since.
    was_exported = source.is_table and any(case.id for case in read.cases)
    return not was_exported and all(version.origin in ("import", "file") for version in lineage[1:])


def _key(difference: Difference) -> str:
    return blake2b(to_json(difference), digest_size=8).hexdigest()


def _described(
    difference: Difference,
    cases: Mapping[str | None, Case],
    by: StoredSet | None = None,
    choice: Choice | None = None,
) -> CaseChange:
    place, stored, file = difference.place, difference.theirs, difference.mine
    case = cases.get(place.case_id)
    kind: Literal["added", "changed", "removed"] = "changed"
    if place.field == WHOLE_CASE and stored is None:
        kind = "added"
    elif place.field == WHOLE_CASE and file is None:
        kind = "removed"
    elif place.field == ORDER:
        moved = [(old, new) for old, new in zip(stored, file, strict=True) if old != new]
        stored, file = [cases[old].label for old, _ in moved], [cases[new].label for _, new in moved]
    return CaseChange(
        kind,
        place.case_id,
        case.label if case else None,
        field_label(place, case),
        value_text(place, stored),
        value_text(place, file),
        _key(difference),
        author=by.author if by else None,
        version=by.number if by else None,
        choice=choice,
    )
