"""Sessions, API tokens and invitations. Only the digest of each secret is kept."""

from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import select

from turnproof.model.base import now
from turnproof.model.errors import Forbidden
from turnproof.store.accounts import ACCOUNT_COLUMNS, ACCOUNT_LOCK, Account
from turnproof.store.database import Database
from turnproof.store.server_tables import accounts, credentials

Purpose = Literal["session", "token", "invitation"]
_USE_IS_NOTED_EVERY = timedelta(minutes=5)


@dataclass(frozen=True, slots=True)
class Credential:
    """A secret's record."""

    id: str
    account: str
    name: str
    made_at: datetime
    expires_at: datetime
    used_at: datetime | None = None


class Credentials:
    """Queries on the credentials of one purpose."""

    def __init__(self, database: Database, purpose: Purpose) -> None:
        self._database = database
        self._purpose = purpose
        self._ours = credentials.c.purpose == purpose

    def add(self, credential: Credential, digest: str) -> None:
        """Stores one, unless its account is disabled, and clears away those that have expired."""
        theirs = accounts.c.id == credential.account
        with self._database.writing(ACCOUNT_LOCK) as connection:
            if connection.scalar(select(accounts.c.disabled).where(theirs)) is not False:
                raise Forbidden("This account is disabled. Ask an administrator.")
            connection.execute(credentials.delete().where(credentials.c.expires_at <= now()))
            row = asdict(credential) | {"digest": digest, "purpose": self._purpose}
            connection.execute(credentials.insert().values(row))
            if self._purpose == "session":
                connection.execute(accounts.update().where(theirs).values(signed_in_at=credential.made_at))

    def holder(self, digest: str) -> Account | None:
        """Whose it is, while it is good."""
        moment, it = now(), credentials.c.digest == digest
        query = select(credentials.c.used_at, *ACCOUNT_COLUMNS).join_from(credentials, accounts)
        good = query.where(it, self._ours, credentials.c.expires_at > moment, ~accounts.c.disabled)
        with self._database.reading() as connection:
            row = connection.execute(good).first()
        if row and (row[0] is None or moment - row[0] > _USE_IS_NOTED_EVERY):
            with self._database.writing() as connection:
                connection.execute(credentials.update().where(it).values(used_at=moment))
        return Account(*row[1:]) if row else None

    def of(self, account_id: str) -> list[Credential]:
        """Those of an account that have not expired, newest first."""
        query = select(*credentials.c[tuple(Credential.__dataclass_fields__)]).where(
            self._ours, credentials.c.account == account_id, credentials.c.expires_at > now()
        )
        with self._database.reading() as connection:
            return [
                Credential(*row) for row in connection.execute(query.order_by(credentials.c.made_at.desc()))
            ]

    def delete(self, **equal: str) -> bool:
        """Deletes those with some `digest`, `id` or `account`, and says whether there were any."""
        with self._database.writing() as connection:
            return bool(
                connection.execute(credentials.delete().where(self._ours).filter_by(**equal)).rowcount
            )
