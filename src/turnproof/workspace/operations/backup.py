"""Copying a workspace's store to a file, and back into an empty one."""

import gzip
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.exc import IntegrityError

from turnproof.formats.files import refusal, write_atomically
from turnproof.model.errors import TurnproofError
from turnproof.model.run import RunStatus
from turnproof.store import backup, tables
from turnproof.store.database import DamagedData
from turnproof.store.runs import RunFilter
from turnproof.store.store import Store
from turnproof.workspace.results.finalize import close_if_orphaned
from turnproof.workspace.workspace import Workspace

_MOST_LISTED = 20
_DAMAGE = (gzip.BadGzipFile, zlib.error, EOFError, ValueError)


@dataclass(frozen=True, slots=True)
class Contents:
    """What a backup holds."""

    sets: int
    runs: int
    results: int

    @classmethod
    def of(cls, rows: Counter[str]) -> Contents:
        """From the number of rows in each table."""
        return cls(rows[tables.sets.name], rows[tables.runs.name], rows[tables.results.name])


def back_up(workspace: Workspace, path: Path) -> Contents:
    """Writes the whole store to a file, while others may go on using it. It replaces only another backup.

    If the store is damaged, all that can be read is still written, and then an error says what is damaged.
    """
    workspace.access.require_local("back the store up")
    store, rows = workspace.store, Counter[str]()
    if store.is_empty():
        raise TurnproofError(
            f"{store.place} holds nothing to back up. Check the folder and TURNPROOF_DATABASE_URL."
        )
    if path.is_file() and not _is_backup(path):
        raise refusal(str(path), "this file is not a backup, so it is not replaced. Choose another name.")
    damage = _find_damage(workspace.store)
    if not damage:
        try:
            write_atomically(path, _compressed(store.dump(rows)), private=True)
            return Contents.of(rows)
        except DamagedData as error:
            damage = [error.what]
    raise _salvage(workspace.store, path, damage)


def _find_damage(store: Store) -> list[str]:
    """What cannot be read, of the frozen sets and the results."""
    found = []
    try:
        found += [error.what for error in store.snapshots.damage()]
        for run in store.runs.newest(RunFilter()):
            try:
                found += [error.what for error in store.results.damage(run.id)]
            except DamagedData:
                found.append(f"Some results of run {run.id}")
    except DamagedData as error:
        found.append(error.what)
    return found


def _salvage(store: Store, path: Path, damage: list[str]) -> TurnproofError:
    """Saves what can be read of a damaged store, and gives the error that says so."""
    # The earlier backup may hold the only good copy of what is damaged now.
    target = path.with_name(f"{path.name}.damaged") if path.exists() else path
    write_atomically(target, _compressed(store.dump(Counter(), salvage=True)), private=True)
    lines = ["The backup is not complete, because these parts of the store are damaged:"]
    lines += [f"  {what}" for what in damage[:_MOST_LISTED]]
    if len(damage) > _MOST_LISTED:
        lines.append(f"  And {len(damage) - _MOST_LISTED:,} more")
    lines.append(f"All the rest was written to {target}, and can be restored.")
    if target != path:
        lines.append(f"{path} was left as it is, since it may hold what is damaged now.")
    return TurnproofError("\n".join(lines))


def restore(workspace: Workspace, path: Path) -> Contents:
    """Fills an empty store from a backup. Runs that were under way in it end as interrupted."""
    workspace.access.require_local("restore a backup")
    store = workspace.store
    if not path.is_file():
        raise refusal(str(path), "there is no such file. Check the name and the folder.")
    if not _is_backup(path):
        raise refusal(str(path), "this is not a backup. Name a file that `turnproof backup` wrote.")
    try:
        with gzip.open(path) as lines:
            rows = store.load(lines)
    except (*_DAMAGE, IntegrityError) as error:
        cause = error.orig if isinstance(error, IntegrityError) else error
        message = f"the backup is damaged or cut short ({cause}). Nothing was restored; use another copy."
        raise refusal(str(path), message) from None
    for run in store.runs.newest(RunFilter(status=RunStatus.RUNNING)):
        close_if_orphaned(store, run)
    return Contents.of(rows)


def _is_backup(path: Path) -> bool:
    try:
        with gzip.open(path) as file:
            return file.read(len(backup.OPENING)) == backup.OPENING
    except _DAMAGE:
        return False


def _compressed(lines: Iterable[bytes]) -> Iterator[bytes]:
    as_gzip = zlib.compressobj(level=3, wbits=zlib.MAX_WBITS | 16)
    yield from map(as_gzip.compress, lines)
    yield as_gzip.flush()
