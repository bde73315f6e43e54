"""The real commands, with PostgreSQL, an OpenID provider and two workers."""

import json
import socket
import subprocess
import threading
from collections import Counter
from contextlib import ExitStack, contextmanager

from tests.jobs.cluster import echoes, until
from tests.team.people import PASSWORD, team_server
from tests.team.provider import CLIENT, new_browser, provider_for, sign_in

CASES, WRONG, CONCURRENCY = 400, 40, 4


@contextmanager
def server(project, *arguments, **env):
    """`turnproof serve --team`. It gives what that printed, and logs to server.log."""
    with (
        (project.folder / "server.log").open("w", encoding="utf-8") as log,
        project.start("serve", "--team", *arguments, env=env, stderr=log) as process,
    ):
        try:
            said = ""
            while "Ctrl-C" not in said:
                said += (line := process.stdout.readline())
                assert line, (project.folder / "server.log").read_text(encoding="utf-8")
            yield said
        finally:
            process.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def add_administrator(project):
    process = project.start("admin", "add", "root", stdin=subprocess.PIPE)
    assert "is an administrator" in process.communicate(f"{PASSWORD}\n")[0]


class Agent:
    """Echoes all but the first questions, and can keep its answers back."""

    def __init__(self):
        self.open, self.waiting = threading.Event(), []

    def __call__(self, call):
        if not self.open.is_set():
            self.waiting.append(call)
            self.open.wait(100)
        return "the private reply" if int(call.ask[1:-2]) < WRONG else call.ask


def test_without_its_database_the_server_says_so_but_not_where_that_is(project, cluster, postgres):
    with team_server(project.folder) as served:
        postgres.stop()
        try:
            health = served.client.get("/health")
            refusal = served.api.get("/runs", headers={"Authorization": "Bearer any"})
        finally:
            postgres.start()
        assert (health.status_code, refusal.status_code) == (503, 503) and "127.0.0.1" not in refusal.text
        assert served.client.get("/health").status_code == 200


def test_a_team_finishes_a_run_with_right_totals_although_a_worker_is_killed(
    project, cluster, endpoint, node
):
    project.agent(kind="http", url=f"{endpoint.url}?key=the-agents-key", safe_to_repeat=True)
    endpoint.answer = agent = Agent()
    url = f"http://127.0.0.1:{(port := free_port())}"
    with ExitStack() as stack:
        stack.callback(agent.open.set)
        oidc = {"issuer": stack.enter_context(provider_for(node, url)), **CLIENT}
        env = {f"TURNPROOF_OIDC_{name.upper()}": value for name, value in oidc.items()}
        said = stack.enter_context(server(project, "--port", port, "--no-work", **env))
        root, ada, bo = (stack.enter_context(new_browser(url)) for _ in range(3))
        assert "turnproof admin add" in said and root.get("/api/v1/runs").status_code == 401
        add_administrator(project)
        killed, _ = workers = cluster.workers(2)
        assert root.get("/health").json() == {"status": "ok", "workers": 2}

        root.post("/sign-in", data={"login": "root", "password": PASSWORD})
        root.put("/api/v1/agents/bot/grants/group:qa", json={"role": "maker"}).raise_for_status()
        sign_in(ada, "ada,ada@example.com,qa")
        sign_in(bo, "bo,bo@example.com,qa")
        cases = echoes(CASES).model_dump(mode="json", exclude_defaults=True)
        asked = {"set_id": ada.post("/api/v1/sets", json=cases).json()["id"], "concurrency": CONCURRENCY}
        run = cluster.workspace.store.runs.get(ada.post("/api/v1/runs", json=asked).json()["id"])
        until(lambda: len(agent.waiting) == 2 * CONCURRENCY)
        assert cluster.holders(run) == {worker.pid for worker in workers}
        killed.kill()
        agent.open.set()

        events = bo.get(f"/api/v1/runs/{run.id}/events").text
        ended = json.loads(events.rpartition("data: ")[2])
        totals = [ended["summary"][key] for key in ("total", "passed", "failed", "error")]
        assert (ended["status"], totals) == ("completed", [CASES, CASES - WRONG, WRONG, 0])
        assert Counter(Counter(endpoint.asks).values()) == {1: CASES - CONCURRENCY, 2: CONCURRENCY}
        export = f"/api/v1/runs/{run.id}/export?format=json"
        assert [each.get(export).status_code for each in (ada, bo, root)] == [200, 403, 403]
        ada.put(f"/api/v1/runs/{run.id}/sharing", json={"shared": True})
        replies = [result["turns"][0]["reply"] for result in bo.get(export).json()["results"]]
        assert replies == ["the private reply"] * WRONG + [f"q{n}.0" for n in range(WRONG, CASES)]

        root.put("/api/v1/hosts", json={"hosts": ["*.example.com"]}).raise_for_status()
        sent = len(endpoint.calls)
        refused = cluster.workspace.store.runs.get(ada.post("/api/v1/runs", json=asked).json()["id"])
        assert cluster.figures(refused)[0] == "aborted" and len(endpoint.calls) == sent
        assert "server's own machine" in ada.get(f"/api/v1/runs/{refused.id}").json()["message"]
        secrets = [PASSWORD, CLIENT["client_secret"], "the-agents-key", ada.cookies["turnproof_session"]]

    log = (project.folder / "server.log").read_text(encoding="utf-8")
    requests = [line for line in map(json.loads, log.splitlines()) if line["message"] == "request"]
    assert {"path": "/sign-in/oidc/callback", "status": 303} in [
        {key: line[key] for key in ("path", "status")} for line in requests if line["actor"] == run.started_by
    ]
    assert [each for each in (*secrets, "code=", "format=", "private reply") if each in log] == []
