import pytest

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
