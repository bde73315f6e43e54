import json
from threading import Event

import pytest


@pytest.fixture
def api(endpoint, serve, as_described):
    return as_described(serve(jobs=True).api)


def start(api, asks, **options):
    cases = [{"ask": ask, "expected": ask} for ask in asks]
    stored = api.post("/sets", json={"name": "Set", "checks": ["equals"], "cases": cases}).json()
    return api.post("/runs", json={"set_id": stored["id"], **options})


def events(api, run):
    with api.stream("GET", f"/runs/{run['id']}/events") as stream:
        lines = filter(None, stream.iter_lines())
        for kind, data in zip(lines, lines, strict=True):
            yield kind.removeprefix("event: "), json.loads(data.removeprefix("data: "))


def ended(api, answer):
    assert answer.is_success, answer.text
    *_, (kind, run) = events(api, answer.json())
    assert kind == "end"
    return api.get(f"/runs/{run['id']}").json()


def statuses(run):
    return [result["status"] for result in run["results"]]


def test_a_run_is_started_rerun_and_regraded(api, endpoint):
    endpoint.answer = lambda call: call.ask.replace("b", "wrong")
    first = ended(api, start(api, "abc", name="First"))
    assert (first["name"], first["status"], statuses(first)) == (
        "First",
        "completed",
        ["passed", "failed", "passed"],
    )
    endpoint.answer = lambda call: call.ask
    again = ended(api, api.post(f"/runs/{first['id']}/rerun", json={"only": ["failed"]}))
    assert (statuses(again), endpoint.asks[3:]) == (["passed"] * 3, ["b"])
    graded = ended(api, api.post(f"/runs/{first['id']}/regrade", json={"checks": [{"contains": "wrong"}]}))
    assert (statuses(graded), len(endpoint.calls)) == (["failed", "passed", "failed"], 4)


def test_progress_is_live_and_a_stopped_run_is_resumed(api, endpoint):
    go_on = Event()
    endpoint.answer = lambda call: (call.ask == "a" or go_on.wait(60)) and call.ask
    started = start(api, "abcdef", concurrency=1)
    path = f"/runs/{started.json()['id']}"
    try:
        live = next(run for _, run in events(api, started.json()) if run["summary"]["passed"])
        assert (live["status"], live["summary"]["passed"]) == ("running", 1)
        assert (api.delete(path).status_code, api.post(f"{path}/resume").status_code) == (409, 409)
        stopped = ended(api, api.post(f"{path}/stop"))
        assert stopped["status"] == "stopped" and statuses(stopped)[2:] == ["skipped"] * 4
    finally:
        go_on.set()
    assert statuses(ended(api, api.post(f"{path}/resume"))) == ["passed"] * 6


def test_a_run_that_cannot_start_is_refused_and_not_stored(api, endpoint):
    for options, status, words in [
        ({"checks": ["equal"]}, 422, 'Did you mean "equals"'),
        ({"agent": "bto"}, 404, 'Did you mean "bot"'),
        ({"tags": ["smoke"]}, 400, "smoke"),
        ({"profile": "nobody"}, 404, "nobody"),
        ({"version": 2}, 404, "version 2"),
    ]:
        answer = start(api, "a", **options)
        assert (answer.status_code, words in answer.json()["message"]) == (status, True)
    assert (api.get("/runs").json()["items"], endpoint.calls) == ([], [])


def test_a_number_in_a_run_s_checks_is_the_text_that_was_written(api, endpoint):
    endpoint.answer = lambda _call: "1.15"
    first, as_json = ended(api, start(api, "a")), {"Content-Type": "application/json"}
    asked = api.post(
        f"/runs/{first['id']}/regrade", content='{"checks": [{"contains": 1.10}]}', headers=as_json
    )
    assert statuses(ended(api, asked)) == ["failed"]
