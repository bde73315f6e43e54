"""Does local inference disturb recorded latency? Runs one set with a plain check, then with `meaning`.

The agent is another process that answers after 100 ms, so anything beyond that is ours.
"""

import asyncio
import json
import multiprocessing
import random
import socket
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from aiohttp import web

DELAY_MS, CASES = 100, 150
FILLER = "Requests go through the portal, and a manager approves each one within {} working days. "


def serve(listener):
    async def answer(request):
        number = (await request.json())["message"].split()[-1]
        await asyncio.sleep(DELAY_MS / 1000)
        filler = "".join(FILLER.format(days) for days in random.Random(number).sample(range(2, 60), 15))
        return web.json_response({"reply": f"{filler}In office {number}, staff have 25 days of leave."})

    app = web.Application()
    app.router.add_post("/", answer)
    web.run_app(app, sock=listener, print=None)


def excess_latencies(folder, check):
    command = [sys.executable, "-c", "from turnproof.cli.main import main; main()", "run", "set.json"]
    done = subprocess.run([*command, "--check", check, "--json"], cwd=folder, capture_output=True)
    results = json.loads(done.stdout)["results"]
    assert all(result["status"] in ("passed", "failed") for result in results), results[0]
    return sorted(result["turns"][0]["latency_ms"] - DELAY_MS for result in results)


def main():
    cases = [
        {"ask": f"How much leave is there in office {n}", "expected": f"Office {n} gives 25 days of leave."}
        for n in range(CASES)
    ]
    with socket.create_server(("127.0.0.1", 0)) as listener, tempfile.TemporaryDirectory() as folder:
        agent = {"kind": "http", "url": f"http://127.0.0.1:{listener.getsockname()[1]}/"}
        Path(folder, "turnproof.yaml").write_text(json.dumps({"agents": {"slow": agent}}), encoding="utf-8")
        Path(folder, "set.json").write_text(json.dumps({"name": "Leave", "cases": cases}), encoding="utf-8")
        server = multiprocessing.Process(target=serve, args=(listener,), daemon=True)
        server.start()
        print(f"Recorded latency beyond the agent's {DELAY_MS} ms, {CASES} cases, 8 at once")
        for check in ("not_empty", "meaning"):
            excess = excess_latencies(folder, check)
            median, p95 = statistics.median(excess), excess[int(0.95 * len(excess))]
            print(
                f"{check:<10} median {median:.1f} ms, 95th percentile {p95:.1f} ms, most {excess[-1]:.1f} ms"
            )
        server.terminate()


if __name__ == "__main__":
    main()
