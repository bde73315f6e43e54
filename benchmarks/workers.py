"""Do workers scale, and is their memory flat? Real `turnproof worker` processes on a throwaway PostgreSQL.

python -m benchmarks.workers [scaling] [memory]
"""

import asyncio
import json
import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
from aiohttp import web

from tests.peers import programs
from tests.peers.postgres import Postgres
from turnproof.model.run import RunStatus
from turnproof.model.testset import TestSet
from turnproof.workspace.results.runs import summary_of
from turnproof.workspace.running.driver import store_for_workers
from turnproof.workspace.running.planning import RunOptions, plan_run
from turnproof.workspace.workspace import Workspace

CONCURRENCY, SLOW_SECONDS, SLOW_CASES = 50, 0.5, 4000


def serve(listener):
    async def answer(request):
        await asyncio.sleep(float(request.match_info["seconds"]))
        return web.json_response({"reply": (await request.json())["message"]})

    app = web.Application()
    app.router.add_post("/{seconds}", answer)
    web.run_app(app, sock=listener, print=None, backlog=1024)


@contextmanager
def workers(folder, database, count):
    with ExitStack() as stack:
        started = []
        for _ in range(count):
            process = subprocess.Popen(
                [sys.executable, "-m", "turnproof", "worker"],
                cwd=folder,
                env=os.environ | {"TURNPROOF_DATABASE_URL": database},
                stdout=subprocess.PIPE,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            assert process.stdout.readline().startswith(b"Working")
            started.append(psutil.Process(process.pid))
        yield started


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def measure(folder, database, agent, cases, count):
    """Prints and returns the cases a second, from the first claim to the end of the run."""
    turns = ([{"ask": f"Question {n}", "checks": [{"equals": f"Question {n}"}]}] for n in range(cases))
    test_set = TestSet.model_validate({"name": "Echoes", "cases": [{"turns": each} for each in turns]})
    with (
        Workspace.open(folder, database_url=database) as workspace,
        workers(folder, database, count) as working,
    ):
        plan = plan_run(workspace, test_set, RunOptions(agent, concurrency=CONCURRENCY))
        asyncio.run(store_for_workers(workspace, plan))
        store, cpu, peak = workspace.store, cpu_seconds(working), 0
        while not store.leases.held(plan.run):  # without a server, workers find the run at their next look
            time.sleep(0.01)
        started = time.monotonic()
        while store.runs.get(plan.run.id).status == RunStatus.RUNNING:
            peak = max(peak, *(process.memory_info().rss for process in working))
            time.sleep(0.05)
        seconds, cpu = time.monotonic() - started, cpu_seconds(working) - cpu
        assert summary_of(workspace, plan.run).passed == cases
    print(
        f"{cases:>7,} cases, {count} worker(s): {seconds:5.1f} s, {cases / seconds:6.1f} cases a second, "
        f"{cpu:5.1f} s of CPU, at most {peak >> 20} MB a worker"
    )
    return cases / seconds


def scaling(folder, postgres):
    print(f"An agent that takes {SLOW_SECONDS} s, {CONCURRENCY} conversations a worker")
    one, two = (measure(folder, postgres.new_database(), "slow", SLOW_CASES, count) for count in (1, 2))
    print(f"Two workers give {two / one:.2f} times the throughput of one")


def memory(folder, postgres):
    print("An agent that answers at once")
    for cases in (10_000, 100_000):
        measure(folder, postgres.new_database(), "quick", cases, 1)


def main():
    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as stack:
        folder, data = (Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        agents = {
            "slow": {"kind": "http", "url": f"{url}/{SLOW_SECONDS}"},
            "quick": {"kind": "http", "url": f"{url}/0"},
        }
        (folder / "turnproof.yaml").write_text(json.dumps({"agents": agents}), encoding="utf-8")
        multiprocessing.Process(target=serve, args=(listener,), daemon=True).start()
        postgres = Postgres(programs.find("initdb").resolve().parent, data)
        postgres.start()
        stack.callback(postgres.stop)
        for name in sys.argv[1:] or ("scaling", "memory"):
            {"scaling": scaling, "memory": memory}[name](folder, postgres)


if __name__ == "__main__":
    main()
