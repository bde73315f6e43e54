"""The accounts of people and applications, and their sign-in attempts."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection, func, select

from turnproof.model.base import now
from turnproof.model.errors import Conflict
from turnproof.model.run import RunStatus
from turnproof.store.database import Database
from turnproof.store.server_tables import accounts, attempts, credentials, schedules
from turnproof.store.tables import connections, runs

Kind = Literal["local", "oidc", "application"]
ACCOUNT_LOCK = "accounts"
WINDOW_SECONDS = 900
_MOST_FOR_A_NAME_FROM_A_SOURCE = 5
_MOST_FOR_A_NAME = 25
_MOST_FROM_A_SOURCE = 50


@dataclass(frozen=True, slots=True)
class Account:
    """A person or an application."""

    id: str
    kind: Kind
    login: str
    """What never changes: a user name, an application's name, or the issuer and the subject."""
    name: str
    email: str | None = None
    groups: list[str] = field(default_factory=list)
    """As the provider gave them at the last sign-in."""
    too_many_groups: bool = False
    """The provider left the groups out, because of their number."""
    administrator: bool = False
    disabled: bool = False
    made_at: datetime = field(default_factory=now)
    signed_in_at: datetime | None = None

    @property
    def detail(self) -> str:
        """What tells it from a namesake."""
        return {"local": self.login, "application": "application"}.get(self.kind, self.email or self.id)


ACCOUNT_COLUMNS = accounts.c[tuple(Account.__dataclass_fields__)]


def _where(connection: Connection, *conditions: Any) -> list[Account]:
    found = connection.execute(select(*ACCOUNT_COLUMNS).where(*conditions))
    return sorted((Account(*row) for row in found), key=lambda each: (each.name.casefold(), each.id))


def _update(connection: Connection, account_id: str, **values: Any) -> None:
    connection.execute(accounts.update().where(accounts.c.id == account_id).values(**values))


class Accounts:
    """Queries on accounts. None is ever deleted, so no id or name passes to someone else."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def _read(self, *conditions: Any) -> list[Account]:
        with self._database.reading() as connection:
            return _where(connection, *conditions)

    def all(self) -> list[Account]:
        """Every account, by name."""
        return self._read()

    def get(self, account_id: str) -> Account | None:
        """The account with this id."""
        return next(iter(self._read(accounts.c.id == account_id)), None)

    def among(self, account_ids: Collection[str]) -> dict[str, Account]:
        """Some accounts, by id."""
        return {each.id: each for each in self._read(accounts.c.id.in_(account_ids))}

    def administrators(self) -> list[Account]:
        """Those who can administer the server now."""
        return self._read(accounts.c.administrator, ~accounts.c.disabled)

    def password_of(self, login: str) -> tuple[Account, str] | None:
        """A local account with its password's hash, once it has a password."""
        query = select(accounts.c.password_hash, *ACCOUNT_COLUMNS).where(accounts.c.login == login)
        with self._database.reading() as connection:
            row = connection.execute(query).first()
        return (Account(*row[1:]), row[0]) if row and row[0] else None

    def without_password(self) -> dict[str, datetime | None]:
        """The people who have yet to choose a password, by id, with the end of their invitation if any."""
        theirs = (credentials.c.account == accounts.c.id) & (credentials.c.purpose == "invitation")
        query = (
            select(accounts.c.id, func.max(credentials.c.expires_at))
            .outerjoin_from(accounts, credentials, theirs)
            .where(accounts.c.kind == "local", accounts.c.password_hash.is_(None))
            .group_by(accounts.c.id)
        )
        with self._database.reading() as connection:
            return dict(connection.execute(query).all())

    def add(self, account: Account, password_hash: str | None = None) -> None:
        """Stores a new one."""
        with self._database.writing(ACCOUNT_LOCK) as connection:
            if _where(connection, accounts.c.login == account.login):
                raise Conflict(f'The name "{account.login}" is in use. Choose another.')
            connection.execute(accounts.insert().values(**asdict(account), password_hash=password_hash))

    def meet(self, described: Account) -> Account:
        """Creates or updates the account of someone who signed in, from what the provider says of them."""
        with self._database.writing(ACCOUNT_LOCK) as connection:
            if known := _where(connection, accounts.c.login == described.login):
                said = ("name", "email", "groups", "too_many_groups")
                _update(connection, known[0].id, **{key: getattr(described, key) for key in said})
            else:
                connection.execute(accounts.insert().values(asdict(described)))
            return _where(connection, accounts.c.login == described.login)[0]

    def set_password(self, account_id: str, password_hash: str) -> None:
        """Sets it, and ends the sessions and invitations that came before it."""
        earlier = credentials.delete().where(credentials.c.account == account_id)
        with self._database.writing(ACCOUNT_LOCK) as connection:
            _update(connection, account_id, password_hash=password_hash)
            connection.execute(earlier.where(credentials.c.purpose != "token"))

    def change(self, account_id: str, changes: dict[str, bool], *, keep_an_administrator: bool) -> None:
        """Sets `administrator` or `disabled`. Disabling ends all that acts in their name."""
        with self._database.writing(ACCOUNT_LOCK) as connection:
            _update(connection, account_id, **changes)
            people = accounts.c.administrator, ~accounts.c.disabled, accounts.c.kind != "application"
            if keep_an_administrator and not _where(connection, *people):
                raise Conflict("No administrator would be left. Make someone else one first.")
            if changes.get("disabled"):
                _end_activity(connection, account_id)


def _end_activity(connection: Connection, account_id: str) -> None:
    connection.execute(credentials.delete().where(credentials.c.account == account_id))
    connection.execute(schedules.update().where(schedules.c.made_by == account_id).values(next_at=None))
    running = runs.update().where(runs.c.started_by == account_id, runs.c.status == RunStatus.RUNNING)
    connection.execute(running.values(stop_requested=True))
    shared = connections.update().where(connections.c.owner == account_id, connections.c.shared)
    connection.execute(shared.values(shared=False, version=connections.c.version + 1))


class Attempts:
    """Sign-in attempts. Each counts as soon as it begins, so that guessing in parallel gains nothing."""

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
