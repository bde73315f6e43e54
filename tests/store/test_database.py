from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from tests.jobs.cluster import until
from tests.store.made import ended_run
from turnproof.store.database import Database, StoreError
from turnproof.store.tables import runs


def test_many_can_open_a_new_database_at_once(url):
    with ThreadPoolExecutor(4) as pool:
        for database in pool.map(Database, [url] * 4):
            with database.reading() as connection:
                assert connection.scalar(select(func.count()).select_from(runs)) == 0
            database.close()


def test_a_view_at_one_moment_sees_no_later_change_and_holds_up_none(store):
    counting = select(func.count()).select_from(runs)
    with store.database.at_one_moment() as connection:
        assert connection.scalar(counting) == 0
        ended_run(store)
        assert connection.scalar(counting) == 0


def test_a_stalled_transaction_is_ended_only_when_it_blocks_another(postgres):
    database = Database(postgres.new_database())

    def write():
        with database.writing("lock"):
            return True

    with (
        ThreadPoolExecutor(1) as pool,
        pytest.raises(StoreError) as ended,
        database.writing("lock") as stalled,
    ):
        database.end_stalled_transactions(0)
        assert stalled.scalar(select(1)) == 1
        blocked = pool.submit(write)
        until(lambda: database.end_stalled_transactions(0) or blocked.done())
    assert (ended.value.passing, blocked.result()) == (True, True)
    database.close()


def test_an_error_names_the_database_without_its_password(postgres):
    address = postgres.new_database().replace("postgres@", "postgres:hunter2@")
    with pytest.raises(StoreError, match="does not exist") as refused:
        Database(f"{address}_missing?password=hunter2")
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize("address", ["mysql://host/name", "sqlite://", "nonsense"])
def test_other_addresses_are_refused(address):
    with pytest.raises(StoreError, match="TURNPROOF_DATABASE_URL must be"):
        Database(address)
