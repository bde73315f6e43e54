"""Run again, Run this case, and taking a reply as the expectation."""

import pytest

from turnproof.model.run import Chosen
from turnproof.store.runs import update_run
from turnproof.workspace.authoring import editing
from turnproof.workspace.results.runs import find_run
from turnproof.workspace.running.repeating import plan_again

CASES = [
    {"id": "a", "ask": "One", "tags": ["smoke"], "expected": "Old", "checks": ["equals"]},
    {"id": "b", "turns": ["Two", {"ask": "Three", "checks": [{"equals": "No"}]}, "Four"]},
]


@pytest.fixture
def launched(served, endpoint):
    runs = []
    served.workspace.launcher = runs.append
    return runs


def ran(project, served, *options):
    project.run(CASES, *options)
    return find_run(served.workspace, "last")


def asked(served, run):
    return [case.title for case in served.workspace.store.snapshots.read(run.snapshot).cases]


def test_run_again_keeps_the_choice_and_takes_the_set_as_it_is_now(project, endpoint, served, launched):
    options = ("--tag", "smoke", "--check", "not_empty", "--repeat", "2", "--concurrency", "3")
    run = ran(project, served, *options)
    editing.add_cases(served.workspace, run.set_id, [{"ask": "New", "tags": ["smoke"]}], based_on=1)
    assert f'action="/runs/{run.id}/again"' in served.client.get(f"/runs/{run.id}").text
    served.client.post(f"/runs/{run.id}/again")
    assert served.api.post(f"/runs/{run.id}/again").status_code == 201
    assert len(launched) == 2
    for again in launched:
        assert asked(served, again) == ["One", "New"]
        assert (again.planned, again.settings.concurrency, again.settings.varied) == (4, 3, True)
        assert served.workspace.store.snapshots.read(again.snapshot).checks == ["not_empty"]


def test_a_partial_run_that_does_not_record_its_choice_is_run_again_as_frozen(
    project, endpoint, served, launched
):
    run = ran(project, served, "--tag", "smoke")
    run.settings.chosen = Chosen()
    with served.workspace.store.database.writing() as connection:
        update_run(connection, run.id, settings=run.settings.model_dump())
    served.client.post(f"/runs/{run.id}/again")
    assert asked(served, launched[0]) == ["One"]


def test_an_overruled_middle_turn_leads_to_run_this_case(project, endpoint, served, launched):
    run = ran(project, served)
    page = served.client.post(
        f"/runs/{run.id}/cases/2/grades/1", data={"verdict": "passed"}, follow_redirects=True
    ).text
    assert "then choose Run this case" in page
    assert 'name="case" value="b"' in page
    served.client.post(f"/runs/{run.id}/again", data={"case": "b"})
    served.client.post(f"/runs/{launched[0].id}/again")
    editing.delete_cases(served.workspace, run.set_id, ["b"], based_on=1)
    served.client.post(f"/runs/{run.id}/again", data={"case": "b"})
    assert [(asked(served, each), each.settings.varied) for each in launched] == [(["Two"], True)] * 3


def test_rest_runs_chosen_cases_and_refuses_an_unknown_one(project, endpoint, served, launched):
    set_id = ran(project, served).set_id
    refused = served.api.post("/runs", json={"set_id": set_id, "case_ids": ["a", "typo"]})
    assert (refused.status_code, "typo" in refused.text) == (404, True)
    started = served.api.post("/runs", json={"set_id": set_id, "case_ids": ["a"]}).json()
    assert (started["planned"], started["settings"]["varied"]) == (1, True)


def test_a_second_press_of_use_this_reply_changes_nothing(project, endpoint, served):
    run = ran(project, served)
    for _ in range(2):
        page = served.client.post(f"/runs/{run.id}/cases/1/turns/1/expect", follow_redirects=True)
        assert (page.status_code, "expects this reply" in page.text) == (200, True)
    assert editing.get_set(served.workspace, run.set_id).number == 2


def test_use_this_reply_says_when_no_check_reads_it(project, endpoint, served):
    run = ran(project, served)
    page = served.client.post(f"/runs/{run.id}/cases/2/turns/1/expect", follow_redirects=True)
    assert "But no check reads it" in page.text


def test_run_this_case_sends_a_deleted_case_once_though_the_run_repeated_it(
    project, endpoint, served, launched
):
    run = ran(project, served, "--repeat", "3")
    editing.delete_cases(served.workspace, run.set_id, ["a"], based_on=1)
    served.client.post(f"/runs/{run.id}/again", data={"case": "a"})
    assert (asked(served, launched[0]), launched[0].planned) == (["One"], 1)


def test_a_reply_with_a_masked_secret_is_not_made_the_expectation(project, endpoint, served):
    endpoint.answer = lambda call: "Welcome to Contoso."
    project.agent(kind="http", url=endpoint.url, headers={"X-Tenant": "Contoso"})
    run = ran(project, served)
    page = served.client.post(f"/runs/{run.id}/cases/1/turns/1/expect", follow_redirects=True)
    assert "write what it should expect" in page.text
    assert editing.get_set(served.workspace, run.set_id).number == 1


def test_run_again_after_a_regrade_speaks_as_the_same_profile(project, endpoint, served):
    run = ran(project, served)
    run.settings.profile = "manager"
    with served.workspace.store.database.writing() as connection:
        update_run(connection, run.id, settings=run.settings.model_dump())
    project("grade", "last")
    regrade = find_run(served.workspace, "last")
    assert (regrade.settings.regrades, regrade.status) == (run.id, "completed")
    assert plan_again(served.workspace, regrade).run.settings.profile == "manager"
