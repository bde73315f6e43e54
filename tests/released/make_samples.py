"""Freezes samples of what a release stores, for test_released_data.py to open in every later release.

Run it once for each release that changes a stored format, from the root of a checkout of that release:

    python -m tests.released.make_samples tests/released/version_N

It uses the release as people do, through its commands and its REST API, once on each database.
"""

import gzip
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, closing
from pathlib import Path

from tests.peers import programs
from tests.peers.postgres import Postgres
from tests.released.sample_agent import sample_agent
from tests.team.people import PASSWORD, bearer, person, team_server
from turnproof.store.runs import RunFilter

KEY = "c2FtcGxlLXNhbXBsZS1zYW1wbGUtc2FtcGxlLXNhbXA="
"""Encrypts the samples' secrets, which are made up."""
AGENT = {
    "kind": "http",
    "body": {"ask": "{{ask}}", "messages": "{{messages}}", "submit": "{{submit}}"},
    "tools": "tools",
    "attachments": "cards",
}
TEST_SET = {
    "name": "Help desk",
    "description": "Leave and offices",
    "checks": [{"latency": 30}],
    "cases": [
        {
            "name": "Leave",
            "tags": ["hr"],
            "ask": "How much leave?",
            "expected": "days a year",
            "checks": ["contains", {"tools": ["LookUpLeave"]}],
        },
        {
            "name": "Booking",
            "turns": [
                {"ask": "Hello", "critical": False},
                {"ask": "Book a day", "checks": ["attachments"]},
                {"press": "Confirm", "checks": [{"equals": "Done."}]},
            ],
            "checks": [{"not_contains": "password"}],
        },
        {"ask": "Where is the office?", "checks": [{"contains": "York"}]},
        {"ask": "Are you there?", "checks": ["not_empty"]},
        {"ask": "Break", "checks": ["not_empty"]},
    ],
}
COMMAND = [sys.executable, "-m", "turnproof"]


def command(*arguments):
    ran = subprocess.run([*COMMAND, *arguments], capture_output=True, encoding="utf-8")
    assert ran.returncode in (0, 1), ran.stderr
    return ran.stdout


def use_the_command_line(agent):
    Path("turnproof.yaml").write_text(
        json.dumps({"agents": {"local": AGENT | {"url": "${AGENT_URL}"}}}), encoding="utf-8"
    )
    Path("set.yaml").write_text(json.dumps(TEST_SET), encoding="utf-8")
    command("run", "set.yaml", "--name", "Nightly", "-o", "baseline.json")
    command("run", "set.yaml", "--name", "Repeated", "--repeat", "2", "-o", "repeated.json")
    command("export", "set.yaml", "-o", "set.xlsx")
    command("export", "set.yaml", "-o", "set.csv")
    agent.reached_slow_question.clear()
    agent.may_answer.clear()
    with subprocess.Popen([*COMMAND, "run", "set.yaml", "--name", "Killed", "-c", "1"]) as running:
        agent.reached_slow_question.wait(60)
        time.sleep(1)
        running.kill()
    agent.may_answer.set()
    assert "interrupted" in command("runs")


def use_the_server(served, agent):
    """Fills the store as a team would, and gives what each route then answers to its owner."""
    ada = person(served.workspace, "ada", administrator=True, password=PASSWORD)
    bo = person(served.workspace, "bo", password=PASSWORD)
    headers = bearer(served.workspace, ada)

    def ask(method, path, body=None):
        answer = served.api.request(method, path, json=body, headers=headers)
        assert answer.is_success, answer.text
        return answer.json()

    settings = AGENT | {"url": agent.url, "headers": {"X-Key": "sample-agent-key"}}
    ask("POST", "/agents", {"name": "desk", "settings": settings})
    ask("POST", "/profiles", {"name": "reader", "settings": {"kind": "token", "token": "sample-token"}})
    ask("PUT", f"/agents/desk/grants/{bo.id}", {"role": "maker"})
    ask("PUT", "/hosts", {"hosts": ["127.0.0.1", "*.example.com"]})
    ask("POST", "/agents/desk/webhooks", {"url": f"{agent.url}/hook"})
    stored = "/sets/" + ask("POST", "/sets", TEST_SET | {"agent": "desk"})["id"]
    ask("POST", f"{stored}/cases", {"based_on": 1, "cases": [{"ask": "Thanks", "checks": ["not_empty"]}]})
    set_id = stored.removeprefix("/sets/")
    timing = {"cron": "0 6 1 1 *", "time_zone": "Europe/Paris"}
    ask("POST", "/agents/desk/schedules", {"set_id": set_id, **timing})
    paused = ask("POST", "/agents/desk/schedules", {"set_id": set_id, "cron": "0 7 * * mon-fri"})
    ask("PATCH", f"/agents/desk/schedules/{paused['id']}", {"paused": True})
    run = "/runs/" + ask("POST", "/runs", {"set_id": set_id, "name": "Reviewed"})["id"]
    while not ask("GET", "/agents/desk/webhooks")["items"][0]["tried_at"]:
        time.sleep(0.2)
    review = {"verdict": "passed", "comment": "We moved to Leeds", "judged_well": False}
    ask("PATCH", f"{run}/results/2/grades/0/review", review)
    ask("PUT", f"{run}/sharing", {"shared": True})
    paths = [stored, f"{stored}/versions", run, "/agents/desk", "/profiles/reader", "/hosts", "/accounts"]
    paths += [f"/agents/desk/{part}" for part in ("grants", "schedules", "webhooks")]
    return {path: ask("GET", path) for path in [*paths, "/audit"]}


def make(samples, database, agent):
    use_the_command_line(agent)
    with team_server(Path.cwd(), jobs=True) as served:
        answers = use_the_server(served, agent)
        runs = served.workspace.store.runs.newest(RunFilter())
    shown = {run.name: json.loads(command("show", run.id, "--json")) for run in runs}
    expected = json.dumps({"api": answers, "runs": shown}).encode()
    (samples / f"{database}.expected.json.gz").write_bytes(gzip.compress(expected))
    command("backup", str(samples / f"{database}.backup"))


def main(samples):
    samples.mkdir()
    with sample_agent() as agent, tempfile.TemporaryDirectory() as scratch:
        os.environ.update(TURNPROOF_HOME=scratch, TURNPROOF_SECRET_KEY=KEY, AGENT_URL=agent.url, LOGNAME="ci")
        with chdir(tempfile.mkdtemp(dir=scratch)):
            make(samples, "sqlite", agent)
            [path] = Path(".turnproof").glob("*.db")
            with closing(sqlite3.connect(path)) as connection:
                connection.execute("VACUUM")
            (samples / f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
            files = ("turnproof.yaml", "set.yaml", "set.xlsx", "set.csv")
            for name in (*files, "baseline.json", "repeated.json"):
                shutil.copyfile(name, samples / name)
        folder = programs.find("initdb").resolve().parent
        with tempfile.TemporaryDirectory() as data, chdir(tempfile.mkdtemp(dir=scratch)):
            server = Postgres(folder, Path(data))
            server.start()
            try:
                url = os.environ["TURNPROOF_DATABASE_URL"] = server.new_database()
                make(samples, "postgresql", agent)
                dump = subprocess.check_output([folder / "pg_dump", "--no-owner", "--inserts", url])
                (samples / "postgresql.sql.gz").write_bytes(gzip.compress(dump))
            finally:
                server.stop()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
