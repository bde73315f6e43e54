"""Who holds a run, or a slice of it. Only the holder's results are accepted."""

import os
import socket
import time
from collections.abc import Sequence
from dataclasses import dataclass
from secrets import token_hex
from typing import Any

from sqlalchemy import Connection, bindparam, select

from turnproof.model.base import now
from turnproof.model.errors import Conflict
from turnproof.model.run import Run, RunStatus
from turnproof.store.database import Database
from turnproof.store.results import Rows, results_changed, write_results
from turnproof.store.runs import run_lock, update_run
from turnproof.store.snapshots import SNAPSHOT_LOCK, Snapshot
from turnproof.store.tables import records, results, runs, slices

EXPIRY_SECONDS = 30.0
"""How long after its last heartbeat a holder counts as gone."""

_RENEW = (
    slices.update()
    .where(slices.c.run_id == bindparam("run"), slices.c.owner == bindparam("token"))
    .values(heartbeat_at=bindparam("at"), begun=bindparam("mark"))
)
_STOP_REQUESTED = select(runs.c.stop_requested).where(runs.c.id == bindparam("run"))


class ClaimLost(Conflict):
    """Someone else holds the slice now, or the run is gone."""


@dataclass(frozen=True, slots=True)
class Claim:
    """The right to hold the conversations at some positions."""

    run_id: str
    positions: range
    token: str
    begun: int
    """Conversations below this position may have been begun by an earlier holder."""


def _is_live(row: Any, *, trust_process: bool) -> bool:
    if row.owner is None:
        return False
    fresh = bool(time.time() - row.heartbeat_at < EXPIRY_SECONDS)
    if row.host != socket.gethostname():
        return fresh
    import psutil

    try:
        process = psutil.Process(row.pid)
        # A process that started after the claim has only inherited the number.
        exists = process.status() != psutil.STATUS_ZOMBIE and process.create_time() <= row.claimed_at + 2
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return fresh
    return bool(exists) and (fresh or trust_process)


def _holders(connection: Connection, run: Run) -> list[Any]:
    # A worker that stalls loses its slice. A command that sleeps with its laptop does not.
    rows = connection.execute(select(slices).where(slices.c.run_id == run.id))
    return [row for row in rows if _is_live(row, trust_process=not run.background)]


def _refusal(run: Run, holder: Any) -> Conflict:
    return Conflict(
        f"Run {run.id} is still running, in process {holder.pid} on {holder.host}. "
        f"Wait for it, or run `turnproof stop {run.id}`."
    )


def _claim(database: Database, connection: Connection, run: Run, positions: range, begun: int) -> Claim:
    claim, moment = Claim(run.id, positions, token_hex(8), begun), time.time()
    row = {
        "run_id": run.id,
        "first": positions.start,
        "stop": positions.stop,
        "begun": begun,
        "owner": claim.token,
    }
    row |= {"host": socket.gethostname(), "pid": os.getpid(), "claimed_at": moment, "heartbeat_at": moment}
    connection.execute(database.upsert(slices), row)
    return claim


class Claims:
    """Taking, renewing and giving up claims."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def held(self, run: Run) -> list[range]:
        """The slices that have a live holder."""
        with self._database.reading() as connection:
            return [range(row.first, row.stop) for row in _holders(connection, run)]

    def open(self, run: Run, snapshot: Snapshot) -> Claim:
        """Stores a new run with its frozen set, and claims all of it."""
        with self._database.writing(SNAPSHOT_LOCK) as connection:
            snapshot.save(connection)
            connection.execute(runs.insert().values(run.model_dump()))
            return _claim(self._database, connection, run, range(run.planned), 0)

    def take(self, run: Run, positions: range) -> Claim:
        """Claims a slice, unless a live holder has any of it."""
        with self._database.writing(run_lock(run.id)) as connection:
            for holder in _holders(connection, run):
                if holder.first < positions.stop and positions.start < holder.stop:
                    raise _refusal(run, holder)
            earlier = select(slices.c.begun).where(
                slices.c.run_id == run.id, slices.c.first == positions.start
            )
            return _claim(
                self._database, connection, run, positions, connection.scalar(earlier) or positions.start
            )

    def reopen(self, run: Run, *, background: bool) -> Claim:
        """Claims a whole run to finish it, and clears away the results that are to be held again."""
        with self._database.writing(run_lock(run.id)) as connection:
            if holders := _holders(connection, run):
                raise _refusal(run, holders[0])
            connection.execute(slices.delete().where(slices.c.run_id == run.id))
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
            update_run(connection, run.id, background=background, **fresh)
            return _claim(self._database, connection, run, range(run.planned), 0)

    def commit(self, claim: Claim, rows: Sequence[Rows], begun: int) -> bool:
        """Stores results, renews the claim, and tells whether the run was asked to stop."""
        renewal = {"run": claim.run_id, "token": claim.token, "at": time.time(), "mark": begun}
        with self._database.writing(run_lock(claim.run_id)) as connection:
            if not connection.execute(_RENEW, renewal).rowcount:
                raise ClaimLost(f"Run {claim.run_id} was deleted, or another process has taken it over.")
            write_results(self._database, connection, claim.run_id, rows)
            return bool(connection.scalar(_STOP_REQUESTED, {"run": claim.run_id}))

    def release(self, claim: Claim) -> None:
        """Gives a claim up, if it is still ours."""
        ours = slices.update().where(slices.c.run_id == claim.run_id, slices.c.owner == claim.token)
        with self._database.writing() as connection:
            connection.execute(ours.values(owner=None))

    def close(self, run_id: str, status: RunStatus, message: str | None) -> bool:
        """Ends a running run and every claim on it. False if it had ended already."""
        running = runs.update().where(runs.c.id == run_id, runs.c.status == RunStatus.RUNNING)
        with self._database.writing(run_lock(run_id)) as connection:
            connection.execute(slices.delete().where(slices.c.run_id == run_id))
            return bool(
                connection.execute(running.values(status=status, message=message, finished_at=now())).rowcount
            )
