"""Times a run and a regrade on the command line, and a run that a browser follows, all with long replies.

    python benchmarks/long_replies.py [SIZE]

It gives the seconds that passed and the CPU seconds of Turnproof's own process. On a busy machine, only the
second figure means anything. To time another version, run it with that version's Python.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
from everywhere import SET, Bench
from playwright.sync_api import sync_playwright

GATE = ("--min-pass-rate", "90")


@contextmanager
def timing(feature: str, cpu_seconds):
    started, cpu_before = time.perf_counter(), cpu_seconds()
    yield
    print(f"{feature:<22} {time.perf_counter() - started:7.1f} s {cpu_seconds() - cpu_before:7.1f} s of CPU")


def cpu_of_finished_commands() -> float:
    return os.times().children_user + os.times().children_system


def follow_in_browser(bench: Bench) -> None:
    with bench.serving() as api, sync_playwright() as playwright:
        [server] = [child for child in psutil.Process().children() if "serve" in child.cmdline()]
        set_id = api.get("/api/v1/runs").json()["items"][0]["set_id"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(600_000)
        page.goto(str(api.base_url.join(f"/sets/{set_id}")))
        with timing("Run, browser", lambda: sum(server.cpu_times()[:2])):
            page.get_by_role("button", name="Evaluate", exact=True).first.click()
            page.wait_for_url("**/runs/*")
            page.locator("#title h1").wait_for()
            page.locator("#title", has_text="Running").wait_for(state="detached")
        assert api.get("/api/v1/runs").json()["items"][0]["summary"]["passed"] == bench.size * 0.9


def main() -> None:
    size = int(sys.argv[1]) if sys.argv[1:] else 100_000
    command = [sys.executable, Path(__file__).resolve().with_name("every_protocol.py")]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as agent,
        tempfile.TemporaryDirectory() as folder,
    ):
        bench = Bench(size, Path(folder), {"http": json.loads(agent.stdout.readline())["http"]})
        with timing("Run, command line", cpu_of_finished_commands):
            bench.command("Run, http", "run", SET, "--agent", "http", *GATE)
        with timing("Grade, command line", cpu_of_finished_commands):
            bench.command("Grade", "grade", "last", *GATE)
        follow_in_browser(bench)


if __name__ == "__main__":
    main()
