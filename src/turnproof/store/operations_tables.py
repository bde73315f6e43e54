"""The tables of background work."""

from sqlalchemy import Column, Double, Integer, Table, Text

from turnproof.store.tables import metadata

workers = Table(
    "tp_workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("host", Text, nullable=False),
    Column("pid", Integer, nullable=False),
    Column("claimed_at", Double, nullable=False),
    Column("heartbeat_at", Double, nullable=False),
)
