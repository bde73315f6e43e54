"""Bringing an older schema up to date."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, MetaData, Table

from turnproof.model.errors import TurnproofError


def alembic_config(connection: Connection) -> Config:
    """Alembic's settings for our migrations on this connection."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
    return config


def _is_known(config: Config, revision: str) -> bool:
    return any(script.revision == revision for script in ScriptDirectory.from_config(config).walk_revisions())


def make_old_schema(connection: Connection, revision: str) -> dict[str, Table]:
    """Gives an empty database the tables of an earlier revision, and describes them."""
    config = alembic_config(connection)
    if not _is_known(config, revision):
        raise TurnproofError(
            f"The backup was made by a newer Turnproof (schema {revision}). Upgrade Turnproof."
        )
    command.upgrade(config, revision)
    metadata = MetaData()
    metadata.reflect(connection)
    return dict(metadata.tables)


def migrate(connection: Connection, revision: str | None) -> None:
    """Applies the migrations after a revision, within the connection's transaction."""
    config = alembic_config(connection)
    if revision is not None and not _is_known(config, revision):
        raise TurnproofError(
            f"The store was written by a newer Turnproof (schema {revision}). Upgrade Turnproof."
        )
    command.upgrade(config, "head")
