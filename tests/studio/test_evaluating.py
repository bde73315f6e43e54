import pytest

from tests.identity.tenant import jwt, tenant  # noqa: F401
from tests.studio.conftest import ENVIRONMENT, TOKEN, settings_for
from turnproof.agents.copilot_studio import CopilotStudioAgent
from turnproof.formats.studio.evaluations import read_evaluation
from turnproof.workspace.results.baselines import default_base
from turnproof.workspace.results.runs import find_run


def test_the_draft_is_gated_against_the_published_agent(project, emulator):
    emulator.settings.page_size = 1
    assert [each["name"] for each in project("studio", "sets", "--json").json["sets"]] == ["Basics", "Other"]
    published = project("studio", "run", "Basics", "--published", "--json")
    assert (published.code, published.statuses) == (0, ["passed", "passed"])

    reports = ("-o", "r.xml", "-o", "r.html", "-o", "r.xlsx", "-o", "r.md", "-o", "r.csv")
    draft = project("studio", "run", "basics", "--baseline", "last", "--json", *reports)
    assert (draft.code, draft.statuses) == (1, ["passed", "failed"])
    assert draft.json["gate"]["objections"] == ["1 case regressed"]
    assert draft.json["set_name"] == "Basics (Studio, draft)"
    assert "one evaluation of an agent at a time, and 20 a day" in draft.err and "only in Studio" in draft.err
    assert 'failures="1"' in (project.folder / "r.xml").read_text(encoding="utf-8")
    assert TOKEN.encode() not in project.stored_bytes()

    again = project("studio", "run", "Basics", "--min-pass-rate", 50, "--name", "Nightly", "--json")
    assert (again.code, again.json["name"]) == (0, "Nightly (draft)")
    with project.workspace() as workspace:
        assert default_base(workspace, find_run(workspace, "last")).id == draft.json["id"]


def test_the_requests_are_those_of_microsofts_client(project, endpoint):
    """As `scripts/src/eval-api.js` of microsoft/skills-for-copilot-studio builds them, at commit 35f45cc."""
    bot, host = "0a1b2c3d-0000-4000-8000-00000000000b", endpoint.url.removesuffix("/chat")
    ids = {"environment_id": ENVIRONMENT, "agent_id": bot, "connection_id": "conn-1"}
    project.agent(kind="copilot-studio", url=f"{host}/bots/x", token=TOKEN, **ids)
    case = {"testCaseId": "c", "state": "Completed", "metricsResults": [metric("Pass")]}
    answers = {
        "testsets": {
            "value": [{"id": "s-1", "displayName": "Basics", "state": "Ready", "totalTestCases": 1}]
        },
        "run": {"runId": "r-1", "state": "Queued", "executionState": "Initializing", "callbackUri": "/x"},
        "r-1": {"id": "r-1", "state": "Completed", "totalTestCases": 1, "testCasesResults": [case]},
    }
    endpoint.answer = lambda call: answers[call.path.partition("?")[0].rpartition("/")[2]]
    assert project("studio", "run", "Basics").code == 0

    base = f"/copilotstudio/environments/{ENVIRONMENT}/bots/{bot}/api/makerevaluation"
    listing, start, look = endpoint.calls[:3]
    assert listing.path == f"{base}/testsets?api-version=2024-10-01"
    assert start.path == f"{base}/testsets/s-1/run?api-version=2024-10-01"
    assert look.path == f"{base}/testruns/r-1?api-version=2024-10-01"
    assert start.body == {
        "runOnPublishedBot": False,
        "evaluationRunName": "Basics (draft)",
        "mcsConnectionId": "conn-1",
    }
    assert start.headers["Content-Type"] == "application/json"
    assert {call.headers["Authorization"] for call in endpoint.calls} == {f"Bearer {TOKEN}"}


@pytest.mark.parametrize(
    ("host", "environment", "api"),
    [
        ("5f2c1e9a7b3d4c689e012a4b6c8d0e.1f", ENVIRONMENT, "api.powerplatform.com"),
        ("default5f2c1e9a7b3d4c689e012a4b6c8d0e.1f", f"Default-{ENVIRONMENT}", "api.powerplatform.com"),
        ("5f2c1e9a7b3d4c689e012a4b6c8d0e1.f", ENVIRONMENT, "api.high.powerplatform.microsoft.us"),
    ],
)
def test_a_connection_string_tells_the_environment_and_the_api(host, environment, api):
    agent = CopilotStudioAgent(connection_string=f"https://{host}.environment.{api}/copilotstudio/bots/x")
    assert (agent.environment, agent.api_host) == (environment, f"https://{api}")


def test_a_lost_start_is_not_repeated_and_can_be_picked_up_once(project, emulator):
    emulator.faults.next("error_after_delivery", on="evaluate")
    lost = project("studio", "run", "Basics")
    assert (lost.code, emulator.count("evaluate")) == (2, 1) and "may have started" in lost.err
    busy = project("studio", "run", "Other")
    assert busy.code == 2 and "one evaluation of an agent at a time" in busy.err

    [waiting] = project("studio", "runs", "--json").json["runs"]
    first, second = (project("studio", "follow", waiting["id"], "--json") for _ in range(2))
    assert first.statuses == ["passed", "failed"] and first.json["id"] == second.json["id"]
    assert "no such evaluation" in project("studio", "follow", "mistyped").err

    emulator.settings.evaluations_a_day = 1
    assert "20 evaluations of an agent in 24 hours" in project("studio", "run", "Other").err


def test_following_outlasts_a_failed_call(project, emulator):
    emulator.faults.next("server_error", on="testrun")
    assert project("studio", "run", "Other").code == 0


def test_an_evaluation_that_failed_gives_no_run(project, emulator):
    emulator.faults.next("error_after_delivery", on="evaluate")
    project("studio", "run", "Basics")
    emulator.evaluations[0].state = "Failed"
    ended = project("studio", "follow", emulator.evaluations[0].id, "--min-pass-rate", 0)
    assert ended.code == 2 and "ended as Failed" in ended.err
    assert "no runs" in project("show", "last").err


@pytest.mark.parametrize("command", ["rerun", "grade"])
def test_its_cases_are_never_sent_or_regraded(project, emulator, command):
    project("studio", "run", "Other")
    refused = project(command, "last")
    assert refused.code == 2 and "no questions to ask" in refused.err
    assert emulator.messages == ["Leave?"]


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"token": jwt(roles=["Any"], exp=2**33)}, "needs a person's token"),
        ({"token": None}, "Nobody can sign in"),
        ({"agent_id": None, "environment_id": None}, "Set `agent_id`"),
        ({"environment_id": None}, "Set `environment_id`"),
        ({"agent_id": ENVIRONMENT}, "Check `agent_id`"),
        ({}, 'Did you mean "Basics"'),
    ],
)
def test_what_is_wrong_is_named_before_anything_starts(project, emulator, change, says):
    project.agent(**settings_for(emulator, **change))
    refused = project("studio", "run", "Basiks")
    assert refused.code == 2 and says in refused.err
    assert not emulator.evaluations


def test_a_person_signs_in_for_it_and_an_application_cannot(project, emulator, tenant):  # noqa: F811
    profiles = {"ada": tenant.settings(), "app": tenant.settings("application")}
    agents = {"bot": settings_for(emulator, token=None)}
    project.write("turnproof.yaml", {"agents": agents, "profiles": profiles})
    assert "needs a person's token" in project("studio", "sets", "--profile", "app").err
    project("login", "ada", "--device-code")
    assert "Basics" in project("studio", "sets", "--profile", "ada").out
    assert "https://api.powerplatform.com/.default" in tenant.access_tokens[emulator.calls[-1].token]["scp"]


def metric(status, kind="CompareMeaning", **more):
    return {"type": kind, "result": {"status": status, **more}}


@pytest.mark.parametrize(
    ("state", "metrics", "status"),
    [
        ("Completed", [metric("Pass"), metric("Pass", "Novel")], "passed"),
        ("Completed", [metric("Pass"), metric("Fail")], "failed"),
        ("Completed", [metric("Pass"), metric("Error", errorReason="UnexpectedInternalError")], "error"),
        ("Completed", [metric("Error", errorReason="ExpectedOutputIsNullOrEmpty")], "invalid"),
        ("Completed", [metric("Pass"), metric("Unknown")], "unknown"),
        ("Completed", [metric("Pass"), {"type": "ExactMatch", "result": None}], "unknown"),
        ("Completed", [], "error"),
        ("Error", [metric("Pass")], "error"),
        ("Running", [metric("Pass")], "error"),
    ],
)
def test_a_case_passes_only_if_studio_passed_all_of_it(state, metrics, status):
    found, left_out = read_evaluation([{"testCaseId": "a", "state": state, "metricsResults": metrics}], 2)
    assert (found.status, left_out.status) == (status, "error")
    assert found.case == read_evaluation([{"testCaseId": "a"}], 1)[0].case


def test_a_score_is_shown_out_of_100():
    metrics = [metric("Pass", data={"score": score}) for score in ("0.75", 1, None, "NaN")]
    [result] = read_evaluation([{"testCaseId": "a", "state": "Completed", "metricsResults": metrics}], 1)
    assert [grade.score for grade in result.grades] == [75, 100, None, None]


def test_by_rest_under_the_workspaces_gate(project, served, emulator):
    project.write(
        "turnproof.yaml", {"agents": {"bot": settings_for(emulator)}, "gate": {"min_pass_rate": 90}}
    )
    studio = "/agents/bot/studio"
    assert served.api.get(f"{studio}/sets").json()[0]["cases"] == 2
    here = f"{studio}/runs/{served.api.post(f'{studio}/runs', json={'set': 'Basics'}).json()['id']}"
    assert served.api.post(f"{here}/verdicts").status_code == 409
    assert served.api.get(here).json()["ended"]
    run = served.api.post(f"{here}/verdicts").json()
    assert run["summary"]["pass_rate"] == 50 and run["settings"]["gate_unmet"]
    assert served.api.post(f"/runs/{run['id']}/confirm", json={"base": run["id"]}).status_code == 400
