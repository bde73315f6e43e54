"""The files that turns attach, each stored once under the SHA-256 of its content.

Saving a set stores the files that it carries, and is refused if it names one that is not here. So a stored
set or run never lacks a file. A file is deleted with the last set or run that uses it. One that was uploaded
and never saved in a set is kept for a day.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from datetime import timedelta
from hashlib import sha256

from sqlalchemy import Connection, exists, select

from turnproof.model.attachments import Attachment
from turnproof.model.base import now
from turnproof.model.errors import TurnproofError
from turnproof.model.text import quote
from turnproof.store.database import DamagedData, Database
from turnproof.store.tables import block_files, file_parts, files

SNAPSHOT_LOCK = "snapshots"
"""Held while a snapshot or a file gains or loses its users."""

_PART_BYTES = 96 * 1024
_UNUSED_FOR = timedelta(days=1)


def _missing(file: Attachment) -> TurnproofError:
    return TurnproofError(
        f"The content of the attached file {quote(file.name)} is not here. Attach it again."
    )


def _save(connection: Connection, attached: Iterable[Attachment]) -> list[str]:
    """Stores those that are new, and gives the digests of all."""
    by_digest: dict[str, Attachment] = {}
    for file in attached:
        if file.has_content or (file.sha256 or "") not in by_digest:
            by_digest[file.sha256 or ""] = file
    for digest, file in by_digest.items():
        if connection.scalar(select(files.c.id).where(files.c.id == digest)):
            continue
        if not file.has_content:
            raise _missing(file)
        data = file.data
        connection.execute(files.insert().values(id=digest))
        for number, start in enumerate(range(0, len(data) or 1, _PART_BYTES)):
            part = b64encode(data[start : start + _PART_BYTES]).decode()
            connection.execute(file_parts.insert(), {"file": digest, "number": number, "data": part})
    return list(by_digest)


def save_files_of_blocks(connection: Connection, by_block: dict[str, list[Attachment]]) -> None:
    """Stores the files of new blocks of cases, and notes that those use them."""
    for digest in _save(connection, (file for attached in by_block.values() for file in attached)):
        connection.execute(files.update().where(files.c.id == digest).values(kept_until=None))
    uses = {(block, file.sha256) for block, attached in by_block.items() for file in attached}
    connection.execute(block_files.insert(), [{"block": block, "file": file} for block, file in uses])


def delete_unused_files(connection: Connection) -> None:
    """Removes those that no block of cases uses, unless they were uploaded lately."""
    is_unused = ~exists().where(block_files.c.file == files.c.id)
    is_due = files.c.kept_until.is_(None) | (files.c.kept_until < now())
    connection.execute(files.delete().where(is_unused, is_due))


class StoredFiles:
    """Queries on attached files."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, attached: Iterable[Attachment]) -> None:
        """Stores files that a set is about to use."""
        with self._database.writing(SNAPSHOT_LOCK) as connection:
            for digest in _save(connection, attached):
                keep = files.update().where(files.c.id == digest).values(kept_until=now() + _UNUSED_FOR)
                connection.execute(keep)

    def read(self, file: Attachment) -> bytes:
        """A file's content: the one that it carries, or else the stored one."""
        if file.has_content:
            return file.data
        query = (
            select(file_parts.c.data).where(file_parts.c.file == file.sha256).order_by(file_parts.c.number)
        )
        with self._database.reading() as connection:
            parts = connection.scalars(query).all()
        if not parts:
            raise _missing(file)
        try:
            data = b"".join(map(b64decode, parts))
        except ValueError:
            data = b""
        if sha256(data).hexdigest() != file.sha256:
            raise DamagedData(f"The attached file {quote(file.name)}")
        return data

    def loaded(self, attached: Iterable[Attachment]) -> list[Attachment]:
        """The files with their contents in memory, ready to send."""
        return [file.holding(self.read(file)) for file in attached]
