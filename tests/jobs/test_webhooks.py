import asyncio
import json
import threading
from datetime import timedelta

import pytest
from pydantic_core import to_json

from tests.endpoint import Endpoint
from tests.jobs.cluster import grant
from tests.store.made import ended_run, result
from turnproof.model.base import now
from turnproof.model.errors import Forbidden
from turnproof.model.grades import Status
from turnproof.model.run import RunSettings, RunStatus
from turnproof.workspace.access import Actor
from turnproof.workspace.fields import BadFields
from turnproof.workspace.operations.deliveries import attempt_call, call_for_run, owed_deliveries
from turnproof.workspace.operations.webhooks import add_webhook, delete_webhook, list_webhooks, try_webhook

ANN = Actor("user:ann", "Ann")


@pytest.fixture
def receiver():
    with Endpoint() as server:
        server.url, server.answer = f"{server.url}/key-in-path?sig=key-in-query", lambda _: "thanks"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def send(workspace, hours_on=0):
    for delivery in owed_deliveries(workspace, now() + timedelta(hours=hours_on)):
        call, attempts = call_for_run(workspace, delivery), 0
        while call and asyncio.run(attempt_call(workspace, call, attempts)):
            attempts += 1
        workspace.store.webhooks.mark_queued(delivery)


def run_with(workspace, *statuses, **fields):
    results = (result(position, status, "a private reply") for position, status in enumerate(statuses))
    return ended_run(workspace.store, *results, **fields)


def test_each_ending_is_told_once_with_figures_alone_and_a_signature_that_others_verify(on_both, receiver):
    from openai import OpenAI  # its client verifies Standard Webhooks

    before = run_with(on_both, Status.PASSED, Status.FAILED, Status.PASSED)
    added = add_webhook(on_both, "bot", receiver.url)
    run = run_with(on_both, Status.FAILED, Status.PASSED, Status.ERROR, message="a private reply")
    run_with(on_both, Status.PASSED, agent="other")
    run_with(on_both, Status.PASSED, settings=RunSettings(regrades=run.id))
    send(on_both)
    send(on_both, hours_on=5)
    [call] = receiver.calls
    data = call.body["data"]
    assert (call.body["type"], data["id"], data["summary"]["passed"]) == ("run.regressed", run.id, 1)
    assert [data["comparison"][key] for key in ("base", "regressed", "fixed")] == [before.id, 2, 1]
    assert not any(word in json.dumps(call.body) for word in ("private", "Because", '"q0"', "contains"))
    OpenAI(api_key="none").webhooks.verify_signature(to_json(call.body), call.headers, secret=added.secret)

    on_both.store.leases.close(on_both.store.leases.reopen(run, background=False), RunStatus.STOPPED, None)
    send(on_both)
    assert [each.body["data"]["status"] for each in receiver.calls] == ["completed", "stopped"]


@pytest.mark.parametrize("option", [("--tag", "smoke"), ("--check", "equals: neither")])
def test_a_run_of_other_cases_or_checks_hides_no_regression(project, endpoint, receiver, option):
    cases = [{"ask": ask, "tags": [ask], "checks": [{"equals": ask}]} for ask in ("smoke", "other")]
    whole = project.run(cases).json["id"]
    project.run(cases, *option)
    project("rerun", "last")
    with project.workspace() as workspace:
        add_webhook(workspace, "bot", receiver.url, only_regressions=True)
        endpoint.answer = lambda _: "smoke"
        project.run(cases)
        send(workspace)
    assert [call.body["data"]["comparison"]["base"] for call in receiver.calls] == [whole]


def test_one_for_regressions_is_quiet_otherwise_and_waits_for_late_evidence(on_both, receiver):
    add_webhook(on_both, "bot", receiver.url, only_regressions=True)
    run_with(on_both, Status.PASSED, Status.FAILED)
    run_with(on_both, Status.FAILED, Status.FAILED, settings=RunSettings(profile="guest"))
    late = run_with(on_both, Status.PENDING, Status.FAILED)
    send(on_both)
    assert receiver.calls == []
    on_both.store.results.amend(late.id, [0], lambda _: result(0, Status.FAILED))
    send(on_both)
    assert [call.body["data"]["id"] for call in receiver.calls] == [late.id]


@pytest.mark.parametrize(("status", "attempts"), [(503, 6), (429, 6), (404, 1), (302, 1)])
def test_a_failure_is_retried_within_a_bound_under_one_id(on_both, receiver, status, attempts):
    receiver.answer = lambda _: (status, "an inner secret", {"Location": receiver.url})
    add_webhook(on_both, "bot", receiver.url)
    run = run_with(on_both, Status.PASSED)
    send(on_both)
    send(on_both, hours_on=3)
    assert (len(receiver.calls), len({call.headers["webhook-id"] for call in receiver.calls})) == (
        attempts,
        1,
    )
    [listed] = list_webhooks(on_both, "bot")
    assert listed.problem == f"127.0.0.1 answered HTTP {status}. It was not told of run {run.id}."


def test_it_is_for_owners_and_falls_silent_when_its_maker_loses_the_agent(on_both, receiver):
    with pytest.raises(Forbidden):
        add_webhook(grant(on_both, ANN, "maker"), "bot", receiver.url)
    add_webhook(grant(on_both, ANN, "owner"), "bot", receiver.url)
    grant(on_both, ANN, None)
    run_with(on_both, Status.PASSED)
    send(on_both)
    assert (receiver.calls, "may no longer see" in list_webhooks(on_both, "bot")[0].problem) == ([], True)


def test_its_address_and_secret_are_neither_stored_plain_nor_shown(project, endpoint, receiver):
    with project.workspace() as workspace:
        added = add_webhook(workspace, "bot", receiver.url)
        tried = asyncio.run(try_webhook(workspace, "bot", added.id))
        assert (tried.problem, receiver.calls[0].path) == (None, "/chat/key-in-path?sig=key-in-query")
        kept = project.stored_bytes() + to_json(list_webhooks(workspace, "bot"))
        assert (b"key-in" in kept, added.secret.encode() in kept) == (False, False)
        delete_webhook(workspace, "bot", added.id)
        for address in ("", "ftp://host/key-in", "http://", "http://host/key-in x", "http://host:port/"):
            with pytest.raises(BadFields, match="must begin with"):
                add_webhook(workspace, "bot", address)
        assert list_webhooks(workspace, "bot") == []


@pytest.mark.parametrize("later_asks", ["ab", "ac"])
def test_a_collapse_over_repeats_and_a_new_case_that_fails_are_announced(
    project, endpoint, receiver, later_asks
):
    def cases(asks):
        return [{"ask": ask, "checks": [{"equals": ask}]} for ask in asks]

    endpoint.answer = lambda call: "wrong" if endpoint.asks.count("b") == 1 else call.ask
    base = project.run(cases("ab"), "--repeat", 3, "--concurrency", 1).json
    assert base["unstable"] == ["b"]
    with project.workspace() as workspace:
        add_webhook(workspace, "bot", receiver.url, only_regressions=True)
        endpoint.answer = lambda _: "a"
        gate = project.run(cases(later_asks), "--repeat", 3, "--baseline", base["id"]).json["gate"]
        send(workspace)
    [call] = receiver.calls
    assert (call.body["type"], call.body["data"]["comparison"]["gate"]) == ("run.regressed", gate)
