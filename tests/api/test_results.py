from io import BytesIO

import pytest
from python_calamine import CalamineWorkbook

from turnproof.store.tables import grants
from turnproof.workspace.access import Actor

CASES = [
    {"ask": "Apples", "expected": "Apples", "tags": ["fruit"]},
    {"ask": "Pears", "expected": "Plums", "tags": ["fruit"]},
    {"ask": "Leeks", "expected": "Onions"},
]


@pytest.fixture
def ran(project, endpoint):
    return project.run(CASES, checks=["equals"]).json


@pytest.fixture
def path(ran):
    return f"/runs/{ran['id']}"


def test_a_run_of_the_command_line_has_the_shape_that_it_printed(project, api, path):
    printed, answered = project("show", "last", "--json").json, api.get(path).json()
    assert {key: answered[key] for key in printed} == printed
    page = api.get(path, params={"offset": 1, "limit": 1}).json()
    assert (page["results"], page["summary"]) == (printed["results"][1:2], printed["summary"])
    assert page["page"] == {"total": 3, "offset": 1, "limit": 1, "next": 2}
    assert api.get(f"{path}/results/2").json() == printed["results"][2]
    assert api.get(f"{path}/results/3").status_code == 404


@pytest.mark.parametrize(
    ("params", "found"),
    [
        ({"order": "failures"}, ["Pears", "Leeks", "Apples"]),
        ({"status": "failed,error", "tag": "fruit"}, ["Pears"]),
        ({"check": "equals", "status": "passed"}, ["Apples"]),
        ({"q": "ONION"}, ["Leeks"]),
        ({"q": "%"}, []),
    ],
)
def test_results_are_filtered(api, path, params, found):
    assert [each["case"] for each in api.get(f"{path}/results", params=params).json()["items"]] == found


def test_an_overruled_grade_counts_until_it_is_cleared(api, path):
    review = f"{path}/results/1/grades/0/review"
    api.patch(review, json={"verdict": "passed"})
    [grade] = api.patch(review, json={"comment": "Close enough"}).json()["grades"]
    assert (grade["status"], grade["machine_status"], grade["review"]["comment"]) == (
        "passed",
        "failed",
        "Close enough",
    )
    assert api.get(path).json()["summary"]["passed"] == 2
    assert api.delete(review).json()["status"] == "failed"


def test_an_expected_reply_fixes_its_case_in_the_next_run(project, api, ran, path):
    assert api.post(f"{path}/results/2/expect", json={}).json()["number"] == 2
    later = project("run", "Set", "--json").json["id"]
    changes = api.get(f"/runs/{later}/compare", params={"base": ran["id"]}).json()
    printed = project("compare", ran["id"], later, "--json").json
    assert {key: changes[key] for key in printed} == printed and changes["fixed"] == ["Leeks"]
    assert [(pair["position"], pair["base_status"]) for pair in changes["pairs"]] == [(2, "failed")]


def test_no_reference_names_a_file_of_the_servers(project, api, path):
    project("export", "last", "-o", "baseline.json")
    assert (project.folder / "baseline.json").exists()
    assert api.get(f"{path}/compare", params={"base": "baseline.json"}).status_code == 404
    assert api.get("/runs/baseline.json").status_code == 404
    assert api.post("/runs", json={"set_id": "set.yaml"}).status_code == 404
    assert api.post("/runs/set.yaml/regrade").status_code == 404


@pytest.mark.parametrize("ending", ["csv", "xlsx", "json", "xml", "md", "html"])
def test_an_export_is_the_command_lines(project, api, path, ending):
    project("export", "last", "-o", f"out.{ending}")
    exported, written = (
        api.get(f"{path}/export", params={"format": ending}),
        (project.folder / f"out.{ending}"),
    )
    assert exported.headers["content-disposition"].startswith("attachment")
    if ending == "xlsx":  # it holds the time of writing
        assert CalamineWorkbook.from_filelike(BytesIO(exported.content)).sheet_names
    else:
        assert exported.content == written.read_bytes()


def test_a_run_is_renamed_and_deleted(api, ran, path):
    assert api.patch(path, json={"name": "Monday"}).json()["name"] == "Monday"
    assert api.get("/runs", params={"set_id": ran["set_id"]}).json()["items"][0]["name"] == "Monday"
    assert (api.delete(path).status_code, api.get(path).status_code) == (204, 404)


def test_others_see_a_runs_figures_but_no_reply(served, api, path):
    served.act_as(Actor("user:vi", "Vi"))
    assert (api.get(path).status_code, api.get("/runs").json()["items"]) == (404, [])
    with served.workspace.store.database.writing() as connection:
        connection.execute(grants.insert().values(agent="bot", principal="user:vi", role="viewer"))
    seen = api.get(path).json()
    assert (seen["summary"]["failed"], seen["readable"], seen["results"]) == (2, False, [])
    assert {api.get(path + part).status_code for part in ("/results", "/results/0", "/export")} == {403}
