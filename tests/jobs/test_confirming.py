"""Workers confirm runs, for the REST API, the comparison page and schedules."""

import html

from tests.api.test_running import ended
from tests.jobs.cluster import until
from tests.jobs.test_schedules import make_due
from tests.jobs.test_webhooks import receiver, send  # noqa: F401
from turnproof.model.base import now
from turnproof.workspace.operations.deliveries import owed_deliveries
from turnproof.workspace.operations.webhooks import add_webhook
from turnproof.workspace.team.sharing import share_run


def test_retries_and_the_gate_on_a_server(endpoint, serve):
    served = serve(jobs=True)
    api, client = served.api, served.client
    cases = [{"ask": ask, "expected": ask} for ask in "abcd"]
    stored = api.post(
        "/sets", json={"name": "Set", "checks": ["equals"], "cases": cases, "gate": {"min_pass_rate": 50}}
    ).json()

    def run_in_which(ask, *, fails):
        endpoint.calls.clear()
        endpoint.answer = lambda call: (
            "no" if call.ask == ask and endpoint.asks.count(ask) <= fails else call.ask
        )

    def confirmed(run_id):
        def settings():
            return api.get(f"/runs/{run_id}").json()["settings"]

        until(lambda: settings()["confirmation"]["is_finished"])
        return api.get(
            f"/runs/{run_id}/compare", params={"base": settings()["confirmation"]["baseline"]}
        ).json()

    base = ended(api, api.post("/runs", json={"set_id": stored["id"]}))["id"]
    run_in_which("a", fails=2)
    later = ended(api, api.post("/runs", json={"set_id": stored["id"], "gate": {"min_pass_rate": 80}}))["id"]
    assert api.get(f"/runs/{base}/gate").json()["met"]
    assert "Gate not met: the pass rate, 75%, is below 80%." in html.unescape(
        client.get(f"/runs/{later}").text
    )
    assert "1 regressed case may only be unstable" in client.get(f"/runs/{later}/compare").text
    client.post(f"/runs/{later}/confirm", data={"base": base})
    assert (confirmed(later)["unstable"], endpoint.asks.count("a")) == (["a"], 3)
    assert f"/runs/{later}-retry02/cases/1" in client.get(f"/runs/{later}/cases/1").text
    assert api.post(f"/runs/{later}/confirm", json={"base": base}).status_code == 202
    assert len(endpoint.calls) == 6

    run_in_which("b", fails=1)
    api.post("/agents/bot/schedules", json={"set_id": stored["id"], "cron": "0 0 1 1 *", "confirm": True})
    [schedule] = served.workspace.store.schedules.of("bot")
    make_due(served.workspace, schedule)
    until(lambda: served.workspace.store.schedules.get(schedule.id).last_run)
    scheduled = served.workspace.store.schedules.get(schedule.id).last_run
    assert (confirmed(scheduled)["unstable"], len(endpoint.calls)) == (["b"], 5)
    until(lambda: api.get(f"/runs/{scheduled}").json()["settings"]["gate_met"])
    assert api.get("/runs").json()["page"]["total"] == 3


def test_a_webhook_waits_for_the_retries_and_is_told_of_the_gate(on_both, project, endpoint, receiver):  # noqa: F811
    cases = [{"ask": ask, "checks": [{"equals": ask}]} for ask in ("north", "south", "east", "west")]
    base = project.run(cases).json["id"]
    add_webhook(on_both, "bot", receiver.url)
    endpoint.calls.clear()
    owed_during_retries = []

    def answer(call):
        attempt = endpoint.asks.count(call.ask)
        if attempt > 1:
            owed_during_retries.extend(each.run_id for each in owed_deliveries(on_both, now()))
        failures = {"north": 1, "south": 8}.get(call.ask, 0)
        return "Sorry, I could not find that." if attempt <= failures else call.ask

    endpoint.answer = answer
    ran = project.run(cases, "--baseline", base, "--confirm")
    assert (ran.code, ran.json["comparison"]["unstable"], len(endpoint.calls)) == (1, ["north"], 12)
    assert [cause["positions"] for cause in ran.json["causes"]] == [[0, 1]]
    assert ran.json["id"] not in owed_during_retries
    send(on_both)
    [call] = receiver.calls
    data = call.body["data"]
    assert (call.body["type"], data["id"], data["comparison"]["regressed"]) == (
        "run.regressed",
        ran.json["id"],
        1,
    )
    assert data["gate"] == ran.json["gate"] == {"met": False, "objections": ["1 case regressed"]}

    runs, retry = on_both.store.runs, ran.json["id"] + "-retry07"
    for shared in (True, False):
        share_run(on_both, runs.get(ran.json["id"]), shared)
        assert runs.get(retry).shared == shared
    project("delete", ran.json["id"])
    assert (runs.get(retry), runs.get(base).id) == (None, base)
