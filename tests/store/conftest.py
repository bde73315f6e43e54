"""Every test here runs on SQLite and on PostgreSQL."""

import pytest

from turnproof.store.store import Store


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'store.db'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def store(url):
    opened = Store(url)
    yield opened
    opened.close()
