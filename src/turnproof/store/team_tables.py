"""The tables of a team server."""

from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Index, Table, Text

from turnproof.store.tables import Moment, Words, metadata

accounts = Table(
    "tp_accounts",
    metadata,
    Column("id", Words, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("login", Words, nullable=False, unique=True),
    Column("name", Words, nullable=False),
    Column("email", Words),
    Column("password_hash", Text),
    Column("groups", JSON, nullable=False),
    Column("too_many_groups", Boolean, nullable=False),
    Column("administrator", Boolean, nullable=False),
    Column("disabled", Boolean, nullable=False),
    Column("made_at", Moment, nullable=False),
    Column("signed_in_at", Moment),
)

credentials = Table(
    "tp_credentials",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("id", Words, nullable=False, unique=True),
    Column("account", Words, ForeignKey("tp_accounts.id", ondelete="CASCADE"), nullable=False),
    Column("purpose", Text, nullable=False),
    Column("name", Words, nullable=False),
    Column("made_at", Moment, nullable=False),
    Column("expires_at", Moment, nullable=False),
    Column("used_at", Moment),
    Index("ix_tp_credentials_account", "account"),
)

attempts = Table(
    "tp_attempts",
    metadata,
    Column("login", Text, nullable=False),
    Column("source", Words, nullable=False),
    Column("at", Double, nullable=False),
)

audit = Table(
    "tp_audit",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", Moment, nullable=False),
    Column("actor", Words, nullable=False),
    Column("actor_name", Words, nullable=False),
    Column("event", Words, nullable=False),
    Column("agent", Words),
    Column("subject", Words, nullable=False),
    Index("ix_tp_audit_at", "at"),
)

hosts = Table("tp_hosts", metadata, Column("rule", Text, primary_key=True))
