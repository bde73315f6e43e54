import gzip
from collections import Counter

import pytest
from sqlalchemy import select

from tests.jobs.cluster import grant
from tests.store.made import AWKWARD, commit, ended_run, open_run, result, snapshot
from turnproof.store import backup
from turnproof.store.tables import metadata
from turnproof.workspace.access import Actor
from turnproof.workspace.operations.retention import set_retention
from turnproof.workspace.operations.schedules import add_schedule
from turnproof.workspace.operations.webhooks import add_webhook

ADDRESS = "TURNPROOF_DATABASE_URL"


def everything(project):
    with project.workspace() as workspace, workspace.store.database.reading() as connection:
        # Causes are only a cache, which is made again when it is asked for.
        tables = [(name, table) for name, table in metadata.tables.items() if name != "tp_causes"]
        return {name: sorted(map(repr, connection.execute(select(table)))) for name, table in tables}


@pytest.fixture
def filled(project, endpoint):
    project.run([{"ask": f"q{n} é🙂", "checks": [{"contains": "1"}]} for n in range(450)])
    with project.workspace() as workspace:
        stored = workspace.store.sets.create(
            snapshot(2, AWKWARD), agent="bot", origin="edit", author=Actor("user:ann", "Ann")
        )
        ended_run(workspace.store, result(0, text=AWKWARD), name=AWKWARD)
        add_schedule(workspace, "bot", stored.id, "0 6 * * *", "UTC")
        add_webhook(workspace, "bot", endpoint.url)
        grant(workspace, Actor("user:ann", "Ann"), "owner")
        set_retention(workspace, 90)


def test_a_workspace_moves_to_postgresql_and_back_unchanged(project, filled, postgres, monkeypatch):
    original = everything(project)
    for address in (postgres.new_database(), f"sqlite:///{project.folder / 'back.db'}"):
        assert "2 test sets and 2 runs with 451 results" in project("backup", "all.backup").out
        monkeypatch.setenv(ADDRESS, address)
        assert project("restore", "all.backup").code == 0
        assert everything(project) == original
        assert "already holds data" in project("restore", "all.backup").err
        assert everything(project) == original


def test_every_column_is_of_a_kind_that_a_backup_carries():
    kinds = {type(column.type).__name__ for table in backup._tables().values() for column in table.c}
    assert kinds <= {"Text", "Words", "Integer", "BigInteger", "Double", "Boolean", "JSON", "Moment"}


def test_it_is_of_one_moment_and_a_run_under_way_comes_back_interrupted(project, on_both, monkeypatch):
    run, lease = open_run(on_both.store, 3, background=True)
    commit(on_both.store, lease, result(0))
    lines = backup.dump(on_both.store.database, Counter())
    first = [next(lines) for _ in range(3)]
    commit(on_both.store, lease, result(1))
    (project.folder / "mid.backup").write_bytes(gzip.compress(b"".join([*first, *lines])))
    monkeypatch.setenv(ADDRESS, f"sqlite:///{project.folder / 'copy.db'}")
    project("restore", "mid.backup")
    shown = project("show", run.id, "--json")
    assert (shown.json["status"], shown.statuses) == ("interrupted", ["passed", "skipped", "skipped"])


def test_a_damaged_backup_restores_nothing(project, filled, monkeypatch):
    project("backup", "all.backup")
    path = project.folder / "all.backup"
    whole = path.read_bytes()
    plain = gzip.decompress(whole)
    monkeypatch.setenv(ADDRESS, f"sqlite:///{project.folder / 'copy.db'}")
    empty = everything(project)
    for content, complaint in (
        (whole[: len(whole) // 2], "damaged"),
        (whole[:-4], "damaged"),
        (whole[:-200] + bytes([whole[-200] ^ 1]) + whole[-199:], "damaged"),
        (gzip.compress(plain[: plain.rindex(b'{"end"')]), "damaged"),
        (gzip.compress(plain.replace(b'"schema":"', b'"schema":"9', 1)), "a newer Turnproof"),
        (b"ask,expected\n", "not a backup"),
        (b"", "not a backup"),
    ):
        path.write_bytes(content)
        refused = project("restore", "all.backup")
        assert (refused.code, complaint in refused.err, everything(project)) == (2, True, empty)


def test_a_backup_replaces_no_other_file_and_an_empty_store_replaces_no_backup(project, filled, monkeypatch):
    assert "not a backup, so it is not replaced" in project("backup", "turnproof.yaml").err
    project("backup", "all.backup")
    monkeypatch.setenv(ADDRESS, f"sqlite:///{project.folder / 'empty.db'}")
    assert "nothing to back up" in project("backup", "all.backup").err
    assert project("restore", "all.backup").code == 0
