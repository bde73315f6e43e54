"""A store in which a fault of the disk has damaged something."""

import sqlite3
from contextlib import closing

import pytest

from tests.kept_runs import answered, kept_run
from turnproof.workspace.operations.backup import restore
from turnproof.workspace.workspace import Workspace

DAMAGE = {
    "cut short": "UPDATE tp_records SET body = substr(body, 1, 40)",
    "another shape": "UPDATE tp_records SET body = '{}'",
    "not UTF-8": "UPDATE tp_records SET body = CAST(x'7bfffe' AS TEXT)",
    "lost": "DELETE FROM tp_records",
    "tally": "UPDATE tp_results SET tally = '[oops'",
    "figures": "UPDATE tp_results SET figures = 'oops'",
}


@pytest.fixture
def runs(project):
    """A run to damage, and one that stays whole."""
    with project.workspace() as workspace:
        return [
            kept_run(workspace, [answered(f"{name} {n}") for n in range(3)], name=name).id for name in "AB"
        ]


def database_file(project):
    [path] = (project.folder / ".turnproof").glob("*.db")
    return path


def execute(project, statement):
    with closing(sqlite3.connect(database_file(project))) as connection, connection:
        return connection.execute(statement).fetchall()


def restored_results(project, name, run_id):
    folder = project.folder.parent / "restored"
    folder.mkdir()
    with Workspace.open(folder) as workspace:
        restore(workspace, project.folder / name)
        return len(list(workspace.store.results.every(run_id)))


@pytest.mark.parametrize("statement", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_result_is_named_and_the_rest_is_saved(project, runs, statement):
    damaged, whole = runs
    execute(project, f"{statement} WHERE run_id = '{damaged}' AND position = 1")
    exports = [("export", damaged, "-o", f"out.{ending}") for ending in ("json", "csv", "xml")]
    for command in [*exports, ("show", damaged, "--json"), ("backup", "copy")]:
        ran = project(*command)
        assert (ran.code, f"case 2 in run {damaged}" in ran.err) == (2, True), command
    assert not list(project.folder.glob("out.*"))
    assert restored_results(project, "copy", whole) == 3


def test_a_damaged_test_set_is_named_and_a_good_backup_is_not_replaced(project, runs):
    assert project("backup", "copy").code == 0
    good = (project.folder / "copy").read_bytes()
    execute(project, "UPDATE tp_blocks SET cases = replace(cases, 'A 1', 'A 7')")
    for command in [("grade", runs[0]), ("backup", "copy")]:
        ran = project(*command)
        assert (ran.code, f"run {runs[0]} (cases 1 to 3)" in ran.err) == (2, True), command
    assert (project.folder / "copy").read_bytes() == good
    assert restored_results(project, "copy.damaged", runs[1]) == 3


def test_a_damaged_page_of_the_file_loses_only_what_is_on_it(project, runs):
    with project.workspace() as workspace:
        damaged = kept_run(
            workspace, [answered(f"q{n}", reply=f"reply-{n} " * 50) for n in range(40)], name="C"
        )
    [(size,)] = execute(project, "PRAGMA page_size")
    content = bytearray(database_file(project).read_bytes())
    start = content.index(b'"text":"reply-20 ') // size * size
    content[start : start + size] = b"\xff" * size
    database_file(project).write_bytes(content)
    ran = project("export", damaged.id, "-o", "out.json")
    assert (ran.code, f"in run {damaged.id} is damaged" in ran.err) == (2, True)
    ran = project("backup", "copy")
    assert (ran.code, f"case 21 in run {damaged.id}" in ran.err) == (2, True)
    assert restored_results(project, "copy", runs[1]) == 3


def test_a_damaged_summary_is_derived_again(project, runs):
    execute(project, "UPDATE tp_runs SET summary = '{oops'")
    assert project("show", runs[0], "--json").json["summary"]["passed"] == 3
