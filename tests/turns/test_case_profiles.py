"""One set tests an employee against a manager."""

import pytest

from tests.jobs.cluster import until
from turnproof.formats.reading import read_file
from turnproof.formats.writing import write_set
from turnproof.model.testset import Case, TestSet, Turn
from turnproof.web.authoring.forms.subjects import case_data, case_form

PEOPLE = ("employee", "manager", "guest")


@pytest.fixture
def tokens(project, endpoint):
    """An agent that needs a token, and answers with the initial of whose it is."""
    endpoint.answer = lambda call: call.headers["Authorization"].removeprefix("Bearer token-of-")[0]
    agent = {"kind": "http", "url": endpoint.url, "headers": {"Authorization": "Bearer {{token}}"}}
    profiles = {name: {"kind": "token", "token": f"token-of-{name}"} for name in PEOPLE}
    project.write("turnproof.yaml", {"agents": {"bot": agent}, "profiles": profiles})


def asked_as(profile, answered_as=None):
    return {"ask": "Who am I?", "profile": profile, "checks": [{"equals": (answered_as or profile)[0]}]}


def test_a_cases_own_profile_wins_over_the_sets_and_the_runs(project, tokens):
    cases = [asked_as("manager"), asked_as(None, "employee")]
    assert project.run(cases, profile="employee").statuses == ["passed", "passed"]
    cases = [asked_as("manager"), asked_as(None, "guest")]
    ran = project.run(cases, "--profile", "guest", profile="employee")
    assert ran.statuses == ["passed", "passed"]
    assert [each["case"] for each in ran.json["results"]] == ["Who am I? (as manager)", "Who am I?"]
    assert b"token-of-" not in project.stored_bytes()


def test_cases_keep_their_identity_when_they_change_places(project, tokens):
    cases = [asked_as("manager"), asked_as("employee")]
    before, after = (project.run(order).json["results"] for order in (cases, cases[::-1]))
    assert {(each["profile"], each["case_id"]) for each in before} == {
        (each["profile"], each["case_id"]) for each in after
    }


def test_a_run_is_refused_unless_every_case_can_be_asked(project, endpoint, tokens):
    assert 'Did you mean "manager"?' in project.run([asked_as("employee"), asked_as("manger")]).err
    assert "Choose a profile" in project.run([asked_as("employee"), asked_as(None, "guest")]).err
    assert endpoint.calls == []


def test_a_row_of_each_can_give_the_profile(project, tokens):
    rows = [{"role": name, "initial": name[0]} for name in PEOPLE]
    case = {"each": rows, "profile": "{{role}}", "ask": "Who am I?", "checks": [{"equals": "{{initial}}"}]}
    assert project.run([case]).statuses == ["passed"] * 3


def test_workers_speak_as_each_profile(tokens, serve):
    served = serve(jobs=True)
    made = served.api.post("/sets", json={"name": "Roles", "cases": list(map(asked_as, PEOPLE))}).json()
    run = served.api.post("/runs", json={"set_id": made["id"]}).json()
    store = served.workspace.store
    until(lambda: store.runs.get(run["id"]).finished_at)
    assert [result.status for result in store.results.every(run["id"])] == ["passed"] * 3


@pytest.mark.parametrize("ending", [".yaml", ".json", ".csv", ".xlsx"])
def test_files_and_the_editor_keep_it(ending):
    case = Case(profile="manager", turns=[Turn(ask="Hi")])
    [back] = read_file(f"set{ending}", b"".join(write_set(TestSet(name="Set", cases=[case]), ending))).sets
    assert back.cases[0].profile == case_data(case_form(case))["profile"] == "manager"


def test_a_placeholder_in_a_header_is_not_masked_as_a_secret(project, tokens):
    assert "its settings use {{token}}" in project.run([{"ask": "Hi", "checks": ["not_empty"]}]).err
