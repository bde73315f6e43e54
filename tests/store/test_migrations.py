import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect

from turnproof.model.errors import TurnproofError
from turnproof.store import tables
from turnproof.store.migrating import migrate
from turnproof.store.store import Store


def shape(connection):
    found = inspect(connection)
    return {
        name: (
            found.get_pk_constraint(name),
            connection.dialect.name == "sqlite" and found.get_table_options(name),
        )
        for name in found.get_table_names()
        if name != tables.schema_version.name
    }


def test_the_migrations_make_the_schema_that_a_new_store_has(store, url):
    with store.database.writing() as connection:
        fresh = shape(connection)
        tables.metadata.drop_all(connection)
        migrate(connection, None)
        context = MigrationContext.configure(connection, opts={"version_table": tables.schema_version.name})
        assert compare_metadata(context, tables.metadata) == []
        assert (shape(connection), context.get_current_revision()) == (fresh, tables.REVISION)
    Store(url).close()


def test_a_store_from_a_newer_release_is_refused_and_left_alone(store, url):
    with store.database.writing() as connection:
        connection.execute(tables.schema_version.update().values(version_num="9999"))
    with pytest.raises(TurnproofError, match="newer Turnproof"):
        Store(url)
