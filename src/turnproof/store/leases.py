"""Who holds a run, or a slice of it. Only the holder's results are accepted."""

import os
import socket
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from secrets import token_hex
from typing import Any

from sqlalchemy import Connection, bindparam, select

from turnproof.model.advice import advise, joined
from turnproof.model.base import now
from turnproof.model.errors import Conflict, TurnproofError
from turnproof.model.run import Run, RunStatus
from turnproof.store.database import Database
from turnproof.store.results import Rows, results_changed, write_results
from turnproof.store.runs import run_lock, update_run
from turnproof.store.snapshots import SNAPSHOT_LOCK, Snapshot
from turnproof.store.tables import records, results, runs, slices


@cache
def _host() -> str:
    # Containers can share a host name, and yet not see each other's processes.
    namespace = Path("/proc/self/ns/pid")
    return socket.gethostname() + (f" ({namespace.stat().st_ino})" if namespace.exists() else "")


def this_process() -> dict[str, Any]:
    """The columns by which a row names this process."""
    return {"host": _host(), "pid": os.getpid(), "claimed_at": time.time()}


def process_exists(row: Any) -> bool | None:
    """Whether the process that a row names is running, or None where this machine cannot tell."""
    if row.host != _host():
        return None
    import psutil

    try:
        process = psutil.Process(row.pid)
        # A process that started after the row was written has only inherited the number.
        return bool(process.status() != psutil.STATUS_ZOMBIE and process.create_time() <= row.claimed_at + 2)
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return None


def _expiry() -> float:
    text = os.environ.get("TURNPROOF_WORKER_EXPIRY") or "30"
    if not (text.isdecimal() and 3 <= int(text) <= 3600):
        raise TurnproofError(f'TURNPROOF_WORKER_EXPIRY must be from 3 to 3600 seconds, not "{text}".')
    return int(text)


EXPIRY_SECONDS = _expiry()
"""How long after its last heartbeat a holder counts as gone."""

_OURS = slices.update().where(slices.c.run_id == bindparam("run"), slices.c.owner == bindparam("token"))
_RENEW = _OURS.values(heartbeat_at=bindparam("at"))
_BEGIN = _OURS.where(slices.c.begun < bindparam("mark"), slices.c.stop >= bindparam("mark")).values(
    begun=bindparam("mark")
)
_STOP_REQUESTED = select(runs.c.stop_requested).where(runs.c.id == bindparam("run"))


class LeaseLost(Conflict):
    """Someone else holds the slice now, or the run is gone."""

    def __init__(self, run_id: str) -> None:
        super().__init__(f"Run {run_id} was deleted, or another process has taken it over.")


@dataclass(frozen=True, slots=True)
class Lease:
    """The right to run the cases at some positions."""

    run_id: str
    positions: range
    token: str
    """A worker holds all its slices of a run under one token, and so keeps or loses them together."""
    begun: int
    """Conversations below this position may have been begun by an earlier holder."""
    abandoned: tuple[range, ...] = ()
    """In a lease that is taken to end a run: where its workers may have begun conversations."""


def is_live(row: Any, moment: float, *, expiry: float = EXPIRY_SECONDS, trust_process: bool = False) -> bool:
    """Whether the process that a row names is at work, at a moment of the database's clock."""
    exists = process_exists(row)
    return exists is not False and bool(moment - row.heartbeat_at < expiry or (exists and trust_process))


def _holders(database: Database, connection: Connection, run: Run) -> list[Any]:
    rows = connection.execute(select(slices).where(slices.c.run_id == run.id, slices.c.owner.is_not(None)))
    moment = database.clock(connection)
    # A worker that stalls loses its slice. A command that sleeps with its laptop does not.
    return [row for row in rows if is_live(row, moment, trust_process=not run.background)]


def write_lease(database: Database, connection: Connection, lease: Lease) -> Lease:
    """Makes this process the holder of a slice."""
    row = {
        "run_id": lease.run_id,
        "first": lease.positions.start,
        "stop": lease.positions.stop,
        "begun": lease.begun,
        "owner": lease.token,
        "heartbeat_at": database.clock(connection),
    }
    connection.execute(database.upsert(slices), row | this_process())
    return lease


def claim_whole(database: Database, connection: Connection, run: Run) -> Lease:
    """Makes this process the only holder of a run."""
    connection.execute(slices.delete().where(slices.c.run_id == run.id))
    return write_lease(database, connection, Lease(run.id, range(run.planned), token_hex(8), 0))


def _refuse_if_held(database: Database, connection: Connection, run: Run) -> None:
    for holder in _holders(database, connection, run):
        message = f"Run {run.id} is still running, in process {holder.pid} on {holder.host}."
        advice = advise("Wait for it, or stop it.", command=f"turnproof stop {run.id}")
        raise Conflict(joined(message, advice))


class Leases:
    """Taking, renewing and giving up leases."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def held(self, run: Run) -> list[range]:
        """The slices that have a live holder."""
        with self._database.reading() as connection:
            return [range(row.first, row.stop) for row in _holders(self._database, connection, run)]

    def open(self, run: Run, snapshot: Snapshot) -> Lease:
        """Stores a new run with its frozen set, and leases all of it."""
        with self._database.writing(SNAPSHOT_LOCK) as connection:
            snapshot.save(connection)
            connection.execute(runs.insert().values(run.model_dump()))
            return claim_whole(self._database, connection, run)

    def adopt(self, run: Run) -> Lease | None:
        """Claims a whole run, if it is still a command's and that command has died."""
        in_a_command = (runs.c.id == run.id) & (runs.c.status == RunStatus.RUNNING) & ~runs.c.background
        with self._database.writing(run_lock(run.id)) as connection:
            orphaned = connection.scalar(select(runs.c.id).where(in_a_command))
            if not orphaned or _holders(self._database, connection, run):
                return None
            return claim_whole(self._database, connection, run)

    def reopen(self, run: Run, *, background: bool) -> Lease:
        """Claims a whole run to finish it, and clears away the results that are to be run again."""
        with self._database.writing(run_lock(run.id)) as connection:
            _refuse_if_held(self._database, connection, run)
            if not run.settings.regrades:
                unfinished = (results.c.run_id == run.id) & results.c.unfinished
                again = records.c.position.in_(select(results.c.position).where(unfinished))
                connection.execute(records.delete().where(records.c.run_id == run.id, again))
                connection.execute(results.delete().where(unfinished))
                results_changed(connection, run.id)
            fresh = {
                "status": RunStatus.RUNNING,
                "message": None,
                "finished_at": None,
                "stop_requested": False,
            }
            update_run(connection, run.id, background=background, settings=run.settings.model_dump(), **fresh)
            return claim_whole(self._database, connection, run)

    def commit(self, lease: Lease, rows: Sequence[Rows], begun: Sequence[int] = ()) -> bool:
        """Stores results and beginnings, renews the lease, and tells whether the run was asked to stop."""
        ours = {"run": lease.run_id, "token": lease.token}
        with self._database.writing(run_lock(lease.run_id)) as connection:
            if not connection.execute(_RENEW, ours | {"at": self._database.clock(connection)}).rowcount:
                raise LeaseLost(lease.run_id)
            if begun:
                connection.execute(_BEGIN, [ours | {"mark": position + 1} for position in reversed(begun)])
            write_results(self._database, connection, lease.run_id, rows)
            return bool(connection.scalar(_STOP_REQUESTED, {"run": lease.run_id}))

    def release(self, lease: Lease) -> None:
        """Gives a lease up, if it is still ours."""
        ours = slices.update().where(slices.c.run_id == lease.run_id, slices.c.owner == lease.token)
        with self._database.writing(run_lock(lease.run_id)) as connection:
            connection.execute(ours.values(owner=None))

    def close(self, lease: Lease, status: RunStatus, message: str | None) -> None:
        """Ends a run, and with it the lease on all of it."""
        ours = slices.delete().where(slices.c.run_id == lease.run_id, slices.c.owner == lease.token)
        with self._database.writing(run_lock(lease.run_id)) as connection:
            if not connection.execute(ours).rowcount:
                raise LeaseLost(lease.run_id)
            update_run(
                connection, lease.run_id, status=status, message=message, notice=None, finished_at=now()
            )
