"""The tables. They are prefixed, because background jobs keep theirs in the same database."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
)

REVISION = "0014"
"""The migration that these tables match."""

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
    }
)


class Moment(TypeDecorator[datetime]):
    """A time in UTC, on databases that keep no zone too."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def storable(text: str) -> str:
    """Text from users or agents, less the NUL character, which PostgreSQL refuses."""
    return text.replace("\x00", "\ufffd")


class Words(TypeDecorator[str]):
    """Text that is made storable."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return value and storable(value)


def _required(name: str, kind: Any, *more: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, *more, nullable=False, **options)


def _part_of(name: str, parent: str) -> Column[str]:
    return Column(name, Text, ForeignKey(f"{parent}.id", ondelete="CASCADE"), primary_key=True)


schema_version = Table("tp_version", metadata, Column("version_num", Text, primary_key=True))

snapshots = Table(
    "tp_snapshots",
    metadata,
    Column("id", Text, primary_key=True),
    _required("head", Text),
)

# Snapshots share the blocks that they have in common, so an edit stores only what it changed.
blocks = Table(
    "tp_blocks",
    metadata,
    Column("digest", Text, primary_key=True),
    _required("ids", Text),
    _required("cases", Text),
)

snapshot_blocks = Table(
    "tp_snapshot_blocks",
    metadata,
    _part_of("snapshot", "tp_snapshots"),
    Column("first", Integer, primary_key=True, autoincrement=False),
    _required("stop", Integer),
    _required("block", Text, ForeignKey("tp_blocks.digest")),
    Index("ix_tp_snapshot_blocks_block", "block"),
)

# An attached file, under the SHA-256 of its content. One that no set uses yet is kept until `kept_until`.
files = Table(
    "tp_files",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kept_until", Moment),
)

# Base64 in short rows, so that a backup holds them like any others, and needs little memory.
file_parts = Table(
    "tp_file_parts",
    metadata,
    _part_of("file", "tp_files"),
    Column("number", Integer, primary_key=True, autoincrement=False),
    _required("data", Text),
)

block_files = Table(
    "tp_block_files",
    metadata,
    Column("block", Text, ForeignKey("tp_blocks.digest", ondelete="CASCADE"), primary_key=True),
    Column("file", Text, ForeignKey("tp_files.id"), primary_key=True),
    Index("ix_tp_block_files_file", "file"),
)

sets = Table(
    "tp_sets",
    metadata,
    Column("id", Words, primary_key=True),
    _required("name", Words),
    Column("path", Words, unique=True),
    Column("agent", Words),
    _required("version", Integer),
)

set_versions = Table(
    "tp_set_versions",
    metadata,
    _part_of("set_id", "tp_sets"),
    Column("number", Integer, primary_key=True, autoincrement=False),
    _required("snapshot", Text, ForeignKey("tp_snapshots.id")),
    _required("cases", Integer),
    _required("draft", Boolean),
    _required("origin", Text),
    _required("author", Words),
    _required("saved_at", Moment),
    Column("author_id", Words),
)

# What an exported file held when an account last imported it.
imported_files = Table(
    "tp_imported_files",
    metadata,
    _part_of("set_id", "tp_sets"),
    Column("export_id", Text, primary_key=True),
    Column("account", Words, primary_key=True),
    _required("snapshot", Text, ForeignKey("tp_snapshots.id")),
)

runs = Table(
    "tp_runs",
    metadata,
    Column("id", Words, primary_key=True),
    _required("name", Words),
    Column("agent", Words),
    Column("set_id", Words, ForeignKey("tp_sets.id", ondelete="SET NULL")),
    _required("set_name", Words),
    Column("set_version", Integer),
    _required("snapshot", Text, ForeignKey("tp_snapshots.id")),
    _required("planned", Integer),
    _required("settings", JSON),
    _required("status", Text),
    Column("message", Words),
    _required("stages", JSON),
    _required("started_by", Words),
    _required("shared", Boolean),
    _required("background", Boolean),
    _required("started_at", Moment),
    Column("finished_at", Moment),
    _required("stop_requested", Boolean, default=False),
    # Every change to the results raises the revision and clears the summary, which is derived on demand.
    _required("revision", Integer, default=0),
    Column("summary", Text),
    Column("advice", JSON, nullable=False, server_default="[]"),
    Column("notice", Words),
    Column("production", JSON(none_as_null=True)),
    Index("ix_tp_runs_started_at", "started_at"),
    Index("ix_tp_runs_set_id", "set_id"),
)

slices = Table(
    "tp_slices",
    metadata,
    _part_of("run_id", "tp_runs"),
    Column("first", Integer, primary_key=True, autoincrement=False),
    _required("stop", Integer),
    _required("begun", Integer),
    Column("owner", Text),
    _required("host", Text),
    _required("pid", Integer),
    _required("claimed_at", Double),
    _required("heartbeat_at", Double),
)

# A result is two rows: a narrow one that lists, totals and comparisons scan, and its whole record.
results = Table(
    "tp_results",
    metadata,
    _part_of("run_id", "tp_runs"),
    Column("position", Integer, primary_key=True, autoincrement=False),
    _required("case_id", Words),
    _required("definition", Text),
    _required("name", Words),
    _required("rank", Integer),
    _required("tally", Text),
    _required("figures", Text),
    _required("unfinished", Boolean),
    _required("figure_names", Text, server_default="latency_ms"),
    Index("ix_tp_results_rank", "run_id", "rank", "position"),
    sqlite_with_rowid=False,
)

WORDS_MARK = "\x01"
"""Begins a search text that is up to date. No search finds it, since invisible characters are left out."""
# A database uses a partial index only for a condition that is spelled the same, with no parameter.
HAS_OUTDATED_WORDS = text(f"substr(words, 1, 1) <> '{WORDS_MARK}'")

records = Table(
    "tp_records",
    metadata,
    _part_of("run_id", "tp_runs"),
    Column("position", Integer, primary_key=True, autoincrement=False),
    _required("words", Words),
    _required("body", Text),
    Index(
        "ix_tp_records_outdated_words",
        "run_id",
        "position",
        sqlite_where=HAS_OUTDATED_WORDS,
        postgresql_where=HAS_OUTDATED_WORDS,
    ),
)

causes = Table(
    "tp_causes",
    metadata,
    _part_of("run_id", "tp_runs"),
    _part_of("base_id", "tp_runs"),
    _required("revision", Integer),
    _required("body", Text),
)

judgements = Table(
    "tp_judgements",
    metadata,
    Column("digest", Text, primary_key=True),
    _required("body", Text),
    _required("saved_at", Moment),
)

sends = Table(
    "tp_sends",
    metadata,
    _required("agent", Words),
    _required("at", Double),
    Index("ix_tp_sends_agent", "agent", "at"),
)

relayed_spans = Table(
    "tp_relayed_spans",
    metadata,
    Column("id", Text, primary_key=True),
    _required("receiver", Text),
    _required("sealed", Text),
    _required("at", Double),
)

grants = Table(
    "tp_grants",
    metadata,
    Column("agent", Words, primary_key=True),
    Column("principal", Words, primary_key=True),
    _required("role", Text),
)

connections = Table(
    "tp_connections",
    metadata,
    Column("section", Text, primary_key=True),
    Column("name", Words, primary_key=True),
    _required("public", JSON),
    _required("sealed", Text),
    _required("owner", Words),
    _required("shared", Boolean),
    _required("version", Integer),
    _required("saved_by", Words),
)
