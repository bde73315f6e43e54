"""Tries at a password, counted across all servers."""

from sqlalchemy import select

from turnproof.store.database import Database
from turnproof.store.team_tables import attempts

WINDOW_SECONDS = 900
_MOST_FOR_A_NAME_FROM_A_SOURCE = 5
_MOST_FOR_A_NAME = 25
_MOST_FROM_A_SOURCE = 50


class Attempts:
    """A try counts from when it begins, so that many at once gain nothing."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, login: str, source: str) -> bool:
        """Counts a try, unless there have been too many."""
        same_name, same_source = attempts.c.login == login, attempts.c.source == source
        with self._database.writing("attempts") as connection:
            moment = self._database.clock(connection)
            connection.execute(attempts.delete().where(attempts.c.at < moment - WINDOW_SECONDS))
            earlier = connection.execute(select(same_name, same_source).where(same_name | same_source)).all()
            allowed = (
                sum(map(all, earlier)) < _MOST_FOR_A_NAME_FROM_A_SOURCE
                and sum(name for name, _ in earlier) < _MOST_FOR_A_NAME
                and sum(place for _, place in earlier) < _MOST_FROM_A_SOURCE
            )
            if allowed:
                connection.execute(attempts.insert().values(login=login, source=source, at=moment))
        return allowed

    def forget(self, **equal: str) -> None:
        """Clears the tries with some `login` and perhaps `source`."""
        with self._database.writing() as connection:
            connection.execute(attempts.delete().filter_by(**equal))
