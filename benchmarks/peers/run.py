"""Times Turnproof beside other tools: one HTTP call and two text checks a case, whole process.

For Linux. After installing the tools it moves into a network namespace that has only loopback.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import urlopen

from tools import HERE, TOOLS

JOBS = {"10": (10, 64, 0), "1000": (1000, 64, 0), "10000": (10_000, 64, 0), "slow": (1000, 200, 1)}
"""Cases, concurrency, and the agent's delay in seconds."""

QUIET = dict.fromkeys(
    (f"PROMPTFOO_DISABLE_{what}" for what in ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")), "1"
)


def measure(tool, agent: str, cases: int, concurrency: int, delay: float) -> dict[str, float]:
    """One run on a fresh store, checked to have made every call and passed every case."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        questions = [f"How many days of leave does employee {n} get?" for n in range(cases)]
        with (folder / "cases.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(
                [("question", "expected"), *((q, f"The answer to: {q}") for q in questions)]
            )
        command = tool.command(folder, f"{agent}/chat/{delay}", concurrency)
        with (
            (folder / "out").open("w+", encoding="utf-8") as out,
            (folder / "err").open("w+", encoding="utf-8") as err,
        ):
            started = time.perf_counter()
            process = subprocess.Popen(
                command, cwd=folder, env={"HOME": name, **QUIET}, stdout=out, stderr=err
            )
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - started
        printed = [(folder / stream).read_text(encoding="utf-8") for stream in ("out", "err")]
        if status:
            sys.exit(f"{tool.name} failed:\n{''.join(printed)[-2000:]}")
        outcome = tool.outcome(folder, printed[0])
    with urlopen(f"{agent}/calls") as answer:
        calls = json.load(answer)
    if not calls == outcome["passed"] == cases:
        sys.exit(f"{tool.name}: {calls} calls and {outcome['passed']} passes, for {cases} cases")
    return {"wall": wall, "cpu": usage.ru_utime + usage.ru_stime, "mb": usage.ru_maxrss / 1024, **outcome}


def compare(names: list[str], agent: str, job: str, rounds: int) -> None:
    cases, concurrency, delay = JOBS[job]
    taken = {name: [] for name in names}
    for _ in range(rounds):  # in turn, so that a busy moment hits all alike
        for name in names:
            taken[name].append(measure(TOOLS[name], agent, cases, concurrency, delay))
    print(f"\n{cases:,} cases, concurrency {concurrency}, agent delay {delay} s; medians of {rounds}")
    ours = statistics.median(run["wall"] for run in taken[names[0]])
    for name, runs in taken.items():
        median = {key: statistics.median(run[key] for run in runs) for key in runs[0]}
        latency = (
            f"  recorded latency {median['latency_ms']:.0f} ms" if delay and "latency_ms" in median else ""
        )
        figures = f"{median['wall']:7.2f} s  CPU {median['cpu']:6.2f} s  {median['mb']:4.0f} MB"
        print(f"  {name:<15}{figures}  {median['wall'] / ours:5.1f}x{latency}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="*", choices=list(TOOLS)[1:], default=["pydantic-evals"])
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.isolated:
        for name in options.peers:
            TOOLS[name].install()
        again = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, *sys.argv, "--isolated"]
        sys.exit(subprocess.call(["unshare", "--map-root-user", "--net", *again]))
    with subprocess.Popen([sys.executable, HERE / "echo_agent.py"], stdout=subprocess.PIPE) as server:
        try:
            agent = f"http://127.0.0.1:{int(server.stdout.readline())}"
            for job in options.jobs:
                compare(["turnproof", *options.peers], agent, job, options.rounds)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
