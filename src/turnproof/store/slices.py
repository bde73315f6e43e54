"""Sharing a run out among workers.

A run's rows cover what is left of it. A worker cuts its next slice from the first row that nobody holds, and
deletes the rows that it has finished. So a lost worker's slices are the next to be taken.
"""

from dataclasses import dataclass, replace
from secrets import token_hex
from typing import Any, Literal

from sqlalchemy import Connection, func, select

from turnproof.model.run import Run, RunStatus
from turnproof.store.database import Database
from turnproof.store.leases import Lease, LeaseLost, claim_whole, is_live, write_lease
from turnproof.store.runs import run_lock
from turnproof.store.tables import results, runs, slices

Need = Literal["work", "wait", "end", "nothing"]


@dataclass(frozen=True, slots=True)
class _Survey:
    need: Need
    free: list[Any]
    held: list[Any]


class Slices:
    """The slices of one run. Each call is told how long a holder may be silent before it counts as lost."""

    def __init__(self, database: Database, run: Run) -> None:
        self._database, self._run = database, run
        self._of_run = slices.c.run_id == run.id

    def need(self, expiry: float) -> Need:
        """What the run needs of a worker that holds none of it."""
        with self._database.reading() as connection:
            return self._survey(connection, expiry).need

    def take(self, size: int, expiry: float, beside: Lease | None = None) -> Lease | None:
        """Claims up to so many positions, if any are free; with `beside`, under that lease's token."""
        token = beside.token if beside else token_hex(8)
        with self._database.writing(run_lock(self._run.id)) as connection:
            survey = self._survey(connection, expiry, token)
            if beside and all(row.owner != token for row in survey.held):
                raise LeaseLost(self._run.id)
            if survey.need != "work":
                return None
            if lost := {row.owner for row in survey.free if row.owner}:
                connection.execute(
                    slices.update().where(self._of_run, slices.c.owner.in_(lost)).values(owner=None)
                )
            self._delete_finished(connection, token)
            row = survey.free[0]
            cut = min(row.first + size, row.stop)
            if cut < row.stop:
                rest = {"first": cut, "begun": max(row.begun, cut), "owner": None}
                connection.execute(slices.insert(), {**row._mapping, **rest})
            lease = Lease(self._run.id, range(row.first, cut), token, min(row.begun, cut))
            return write_lease(self._database, connection, lease)

    def give_back(self, lease: Lease) -> None:
        """Gives up every slice under a lease's token, and frees those that are not finished."""
        ours = slices.update().where(self._of_run, slices.c.owner == lease.token)
        with self._database.writing(run_lock(self._run.id)) as connection:
            self._delete_finished(connection, lease.token)
            connection.execute(ours.values(owner=None))

    def take_to_end(self, expiry: float) -> Lease | None:
        """Claims the whole run if it is due to end, so that only one worker ends it."""
        with self._database.writing(run_lock(self._run.id)) as connection:
            survey = self._survey(connection, expiry)
            if survey.need != "end":
                return None
            abandoned = tuple(range(row.first, row.begun) for row in survey.free if row.begun > row.first)
            return replace(claim_whole(self._database, connection, self._run), abandoned=abandoned)

    def _survey(self, connection: Connection, expiry: float, token: str | None = None) -> _Survey:
        in_background = (runs.c.id == self._run.id) & (runs.c.status == RunStatus.RUNNING) & runs.c.background
        stopping = connection.scalar(select(runs.c.stop_requested).where(in_background))
        if stopping is None:
            return _Survey("nothing", [], [])
        rows = connection.execute(select(slices).where(self._of_run).order_by(slices.c.first)).all()
        moment = self._database.clock(connection)
        holders = {row.owner: row for row in rows if row.owner}
        live = {
            owner for owner, row in holders.items() if owner == token or is_live(row, moment, expiry=expiry)
        }
        free = [row for row in rows if row.owner not in live]
        held = [row for row in rows if row.owner in live]
        if free and not stopping:
            return _Survey("work", free, held)
        return _Survey("wait" if held else "end", free, held)

    def _delete_finished(self, connection: Connection, token: str) -> None:
        stored = select(func.count()).where(
            results.c.run_id == slices.c.run_id,
            results.c.position >= slices.c.first,
            results.c.position < slices.c.stop,
        )
        if self._run.settings.regrades:
            stored = stored.where(~results.c.unfinished)
        finished = stored.correlate(slices).scalar_subquery() == slices.c.stop - slices.c.first
        connection.execute(slices.delete().where(self._of_run, slices.c.owner == token, finished))
