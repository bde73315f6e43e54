from turnproof.store.snapshots import Snapshot
from turnproof.workspace.sets import find_set, read_set, set_versions


def cases(*asks):
    return [{"ask": ask, "checks": ["not_empty"]} for ask in asks]


def test_running_a_file_saves_a_version_only_when_it_changed(project, endpoint):
    versions = [project.run(cases(*asks)).json["set_version"] for asks in ("a", "a", "ab")]
    assert versions == [1, 1, 2]
    assert project("run", "Set", "--json").json["summary"]["total"] == 2


def test_an_edit_made_in_the_browser_stays_current_while_the_file_is_what_runs(project, endpoint):
    project.run(cases("a"))
    with project.workspace() as workspace:
        stored = find_set(workspace, "Set")
        edited = read_set(workspace, stored)
        edited.cases[0].turns[0].ask = "edited"
        workspace.store.sets.update(
            stored.id, Snapshot.of(edited), based_on=1, origin="edit", author=workspace.actor
        )
        ran = project.run(cases("b"))
        assert "the edit (version 2) stays current" in ran.err
        assert [version.number for version in set_versions(workspace, stored.id)] == [3, 2, 1]
    project("run", "Set")
    assert endpoint.asks == ["a", "b", "edited"]


def test_a_run_outlives_its_set(project, endpoint):
    project.run(cases("a"))
    with project.workspace() as workspace:
        workspace.store.sets.delete(find_set(workspace, "Set").id)
    assert project("rerun", "last", "--json").statuses == ["passed"]
