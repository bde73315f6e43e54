"""Bringing an older schema up to date."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from turnproof.model.errors import TurnproofError


def alembic_config(connection: Connection) -> Config:
    """Alembic's settings for our migrations on this connection."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
    return config


def migrate(connection: Connection, revision: str | None) -> None:
    """Applies the migrations after a revision, within the connection's transaction."""
    config = alembic_config(connection)
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if revision is not None and revision not in known:
        raise TurnproofError(
            f"The store was written by a newer Turnproof (schema {revision}). Upgrade Turnproof."
        )
    command.upgrade(config, "head")
