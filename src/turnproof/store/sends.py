"""When messages were sent, so that an agent's rate limit holds across runs, processes and machines."""

from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import func, select

from turnproof.model.rate import Limit
from turnproof.store.database import Database, StoreError
from turnproof.store.tables import sends

# A message reaches the agent a little after it is noted, and not always by the same little.
_MARGIN = 1.01


class Sends:
    """A sliding log of each agent's messages."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def reserve(self, agent: str, limits: Sequence[Limit]) -> float:
        """Records a message and returns 0 if the limits allow it now.

        Otherwise returns the seconds to wait.
        """
        newest_first = select(sends.c.at).where(sends.c.agent == agent).order_by(sends.c.at.desc()).limit(1)
        with self._database.writing(f"sends {agent}") as connection:
            moment, wait = self._database.clock(connection), 0.0
            for messages, seconds in limits:
                if (oldest := connection.scalar(newest_first.offset(messages - 1))) is not None:
                    wait = max(wait, min(oldest - moment, 0) + seconds * _MARGIN)
            if wait <= 0:
                horizon = moment - max(limit.seconds for limit in limits) * _MARGIN
                connection.execute(sends.delete().where(sends.c.agent == agent, sends.c.at < horizon))
                connection.execute(sends.insert().values(agent=agent, at=moment))
            return wait

    def has_room(self, agent: str, limits: Sequence[Limit], messages: int) -> bool:
        """Whether the limits allow so many more messages now."""
        ours = select(func.count()).select_from(sends).where(sends.c.agent == agent)
        with self._database.reading() as connection:
            moment = self._database.clock(connection)
            for allowed, seconds in limits:
                used = connection.scalar(ours.where(sends.c.at > moment - seconds * _MARGIN))
                if (used or 0) + messages > allowed:
                    return False
        return True

    def ages(self, agent: str) -> list[float]:
        """How many seconds ago each message that may still count was sent."""
        with self._database.reading() as connection:
            moment = self._database.clock(connection)
            return [
                moment - at for at in connection.scalars(select(sends.c.at).where(sends.c.agent == agent))
            ]

    def refund(self, agent: str) -> None:
        """Removes the record of the latest message, because the agent rejected it."""
        latest = select(sends.c.at).where(sends.c.agent == agent).order_by(sends.c.at.desc()).limit(1)
        # A refund that is lost only makes us a little slower than we might be.
        with suppress(StoreError), self._database.writing(f"sends {agent}") as connection:
            connection.execute(
                sends.delete().where(sends.c.agent == agent, sends.c.at == latest.scalar_subquery())
            )
