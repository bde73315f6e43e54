import time

import pytest

from tests.jobs.cluster import until
from tests.serving import serving
from tests.slow_judge import slow_judge
from turnproof.workspace.access import Actor

FILES = [("files", ("a.md", b"Q: Who pays?\nA: We do.")), ("files", ("b.txt", b"Q: When?\nA: Monthly."))]


@pytest.fixture
def api(project, served, as_described):
    project.agent(kind="demo")
    return as_described(served.api)


def test_uploads_become_a_stored_draft(api):
    made = api.post("/generations", files=FILES, data={"name": "Pay", "only": ["a.md", "b.txt"], "count": 3})
    assert made.status_code == 201, made.text
    [listing] = made.json()["sets"]
    assert [case["turns"][0]["expected"] for case in listing["cases"]] == ["We do.", "Monthly."]
    assert [note["kind"] for note in made.json()["notes"]] == ["fewer"]
    stored = api.get(f"/sets/{listing['id']}").json()
    assert (stored["name"], stored["draft"]) == ("Pay", True)


def test_a_preview_stores_nothing(api, project):
    assert api.post("/generations", files=FILES, data={"preview": True}).status_code == 200
    assert project("sets", "--json").json == {"sets": []}


def test_a_files_name_is_never_a_path_on_the_server(api, project):
    path = project.folder / project.write("private.md", "Q: Code?\nA: 1234")
    answer = api.post("/generations", files=[("files", (str(path), b""))])
    assert answer.is_client_error and "1234" not in answer.text


def test_a_stranger_may_not_generate(api, served):
    served.act_as(Actor("user:eve", "Eve"))
    for data in ({}, {"agent": "bot"}):
        assert api.post("/generations", files=FILES, data=data | {"preview": True}).status_code == 404


def begun(api):
    """A generation of 25 cases in the background, once it has the first 10."""
    started = api.post("/generations", data={"count": 25, "background": True})
    assert started.status_code == 202, started.text
    while (state := api.get(f"/generations/{started.json()['id']}").json())["written"] < 10:
        assert state["under_way"], state
        time.sleep(0.02)
    return state


def test_one_in_the_background_is_followed_and_stopped_and_few_run_at_once(served, as_described):
    api = as_described(served.api)
    with slow_judge(served.workspace):
        state = begun(api)
        more = [api.post("/generations", data={"background": True}).status_code for _ in range(3)]
        ended = api.post(f"/generations/{state['id']}/stop").json()
    assert (state["wanted"], state["set_id"], more) == (25, None, [202, 202, 409])
    assert (ended["under_way"], api.get(f"/sets/{ended['set_id']}").json()["page"]["total"]) == (False, 10)


def test_a_server_that_is_stopped_goes_on_with_the_draft_when_it_is_back(project):
    with project.workspace() as workspace, slow_judge(workspace) as judge:
        with serving(project.folder, jobs=True) as served:
            begun(served.api)
        judge.let_go.set()
        with serving(project.folder, jobs=True):
            (stored,) = until(workspace.store.sets.current)
        assert (stored.cases, stored.draft) == (25, True)
