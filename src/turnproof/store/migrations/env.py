"""Run by Alembic, on the connection that `migrating.py` hands it."""

from alembic import context

from turnproof.store import tables

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=tables.metadata,
    version_table=tables.schema_version.name,
    include_name=lambda name, kind, _parents: kind != "table" or str(name).startswith("tp_"),
    render_as_batch=True,
)
context.run_migrations()
