"""Times each feature through each interface that offers it, and prints a Markdown table of seconds.

    python benchmarks/everywhere.py [SIZE]...

The command line, Python and pytest are timed as whole processes; REST and the browser on a running server.
"""

import json
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
from playwright.sync_api import sync_playwright

ENDINGS = ("csv", "xlsx", "json", "xml", "md", "html")
MOST_FOR_SLOW_ONES = 1000
"""The other protocols' servers, and pytest itself, would be what is timed beyond this."""
SET = "set.turnproof.yaml"

seconds = defaultdict(dict)


class Bench:
    def __init__(self, size: int, folder: Path, agents: dict) -> None:
        self.size, self.folder, self.agents = size, folder, agents
        # Every tenth case fails, so that reports and comparisons have work to do.
        cases = [
            f"  - ask: leave request {n}?\n    checks: [{{contains: request {n if n % 10 else 'none'}?}}, "
            "{keywords: [About, Sorry]}]\n"
            for n in range(size)
        ]
        (folder / SET).write_text("name: Benchmark\ncases:\n" + "".join(cases), encoding="utf-8")
        (folder / "turnproof.yaml").write_text(json.dumps({"agents": agents}), encoding="utf-8")
        questions = (
            f"## {' '.join(f'w{hash((n, k)) % 9973}' for k in range(6))}?\n\nAnswer {n}.\n\n"
            for n in range(size)
        )
        (folder / "faq.md").write_text("".join(questions), encoding="utf-8")

    @contextmanager
    def timing(self, feature: str, interface: str):
        started = time.perf_counter()
        yield
        seconds[feature, interface][self.size] = took = time.perf_counter() - started
        print(f"{self.size:>7,} {interface:<13} {feature:<28} {took:7.2f}", file=sys.stderr)

    def process(self, feature: str, interface: str, *arguments: str, status: int = 0) -> None:
        with tempfile.TemporaryFile() as output:
            with self.timing(feature, interface):
                ran = subprocess.run(
                    [sys.executable, *arguments], cwd=self.folder, stdout=output, stderr=output
                )
            if ran.returncode != status:
                output.seek(0)
                said = output.read().decode()[-2000:]
                sys.exit(f"{feature} through {interface} exited {ran.returncode}:\n{said}")

    def command(self, feature: str, *arguments: str) -> None:
        self.process(feature, "command line", "-m", "turnproof", *arguments)

    def python(self, feature: str, code: str) -> None:
        self.process(feature, "Python", "-c", f"import turnproof\n{code}")

    def kinds(self) -> list[str]:
        """The agents to run at this size. The last is `http`, whose run the later features use."""
        small = self.size <= MOST_FOR_SLOW_ONES
        return [kind for kind in reversed(self.agents) if small or kind in ("http", "python")]

    def command_line(self) -> None:
        gate = ("--min-pass-rate", "90")
        self.command("Import", "import", SET, "--agent", "http", "--name", "Imported")
        self.command("Generate from a FAQ", "generate", "faq.md", "-a", "http", "--count", str(self.size))
        for kind in self.kinds():
            self.command(f"Run, {kind}", "run", SET, "--agent", kind, *gate)
        self.command("Export, json", "export", "last", "-o", "base.json")
        self.command("Grade", "grade", "last", *gate)
        self.command("Show", "show", "last")
        self.command("Compare", "compare", self.last_runs()[1], "last")
        for ending in ENDINGS:
            self.command(f"Export, {ending}", "export", "last", "-o", f"out.{ending}")

    def last_runs(self) -> list[str]:
        listed = subprocess.check_output(
            [sys.executable, "-m", "turnproof", "runs", "--json"], cwd=self.folder
        )
        return [run["id"] for run in json.loads(listed)["runs"]]

    def library(self) -> None:
        self.python("Import", f"turnproof.load({SET!r})")
        for kind in self.kinds():
            self.python(f"Run, {kind}", f"turnproof.run({SET!r}, {kind!r}).assert_passed(90)")
        self.python("Show", "turnproof.results().failures(50)")
        self.python("Compare", f"turnproof.compare({self.last_runs()[1]!r}, 'last')")
        for ending in ENDINGS:
            self.python(f"Export, {ending}", f"turnproof.results().export('out.{ending}')")
        for kind in self.kinds() if self.size <= MOST_FOR_SLOW_ONES else ():
            self.process(
                f"Run, {kind}", "pytest", "-m", "pytest", "-q", SET, "--turnproof-agent", kind, status=1
            )

    def rest(self, api: httpx2.Client) -> None:
        def call(method: str, path: str, **more) -> dict:
            return api.request(method, f"/api/v1/{path}", **more).raise_for_status().json()

        def read_through(path: str) -> None:
            with api.stream("GET", f"/api/v1/{path}") as answer:
                sum(map(len, answer.raise_for_status().iter_bytes()))

        def finished(run: dict) -> str:
            read_through(f"runs/{run['id']}/events")
            assert call("GET", f"runs/{run['id']}")["summary"]["passed"] == self.size * 0.9
            return run["id"]

        with self.timing("Import", "REST"):
            upload = {"file": (SET, (self.folder / SET).read_bytes())}
            self.set_id = call("POST", "imports", files=upload, data={"agent": "http"})["sets"][0]["id"]
        with self.timing("Generate from a FAQ", "REST"):
            upload = {"files": ("faq.md", (self.folder / "faq.md").read_bytes())}
            call("POST", "generations", files=upload, data={"agent": "http", "count": self.size})
        for kind in self.kinds():
            with self.timing(f"Run, {kind}", "REST"):
                self.base = finished(call("POST", "runs", json={"set_id": self.set_id, "agent": kind}))
        with self.timing("Grade", "REST"):
            self.run = finished(call("POST", f"runs/{self.base}/regrade", json={}))
        with self.timing("Show", "REST"):
            call("GET", f"runs/{self.run}")
        with self.timing("Compare", "REST"):
            call("GET", f"runs/{self.run}/compare", params={"base": self.base})
        for ending in ENDINGS:
            with self.timing(f"Export, {ending}", "REST"):
                read_through(f"runs/{self.run}/export?format={ending}")

    def browser(self, site: str) -> None:
        pages = {
            "An agent's home": "agents/http",
            "Editor": f"sets/{self.set_id}",
            "Show": f"runs/{self.run}",
            "Show a case": f"runs/{self.run}/cases/1",
            "Compare": f"runs/{self.run}/compare?base={self.base}",
        }
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(site)
            for feature, path in pages.items():
                with self.timing(feature, "browser"):
                    assert page.goto(f"{site}/{path}").ok
            self.pressing(page, site)

    def pressing(self, page, site: str) -> None:
        """The features that a button starts. The browser's exports are links to those of REST."""

        def press(name: str) -> None:
            page.get_by_role("button", name=name, exact=True).first.click()

        def until_ended(earlier: str) -> None:
            page.wait_for_url(lambda url: "/runs/" in url and earlier not in url)
            page.locator("#title h1").wait_for()
            page.locator("#title", has_text="Running").wait_for(state="detached")
            run = httpx2.get(page.url.replace("/runs/", "/api/v1/runs/"), timeout=60).json()
            assert run["summary"]["passed"] == self.size * 0.9

        page.set_default_timeout(600_000)
        page.goto(f"{site}/agents/http/sets/new?way=generate")
        with self.timing("Generate from a FAQ", "browser"):
            page.set_input_files("#files", self.folder / "faq.md")
            press("Generate")
            ends = page.get_by_role("button", name="Mark as reviewed")
            ends.or_(page.get_by_role("link", name="Review the cases")).wait_for()
        page.goto(f"{site}/agents/http/sets/new")
        with self.timing("Import", "browser"):
            page.set_input_files("#file", self.folder / SET)
            press("Import")
            page.get_by_role("button", name="Evaluate").first.wait_for()
        with self.timing("Run, http", "browser"):
            press("Evaluate")
            until_ended(self.run)
        page.goto(f"{site}/runs/{self.run}/regrade")
        with self.timing("Grade", "browser"):
            press("Regrade")
            until_ended(self.run)

    @contextmanager
    def serving(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = [sys.executable, "-m", "turnproof", "serve", "--port", str(port)]
        with (
            subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL) as server,
            httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=600) as api,
        ):
            try:
                for _ in range(300):
                    with suppress(httpx2.TransportError):
                        api.get("/api/v1/runs")
                        break
                    time.sleep(0.2)
                time.sleep(2)  # DBOS finds its queues about a second after the start
                yield api
            finally:
                server.terminate()


def main() -> None:
    sizes = [int(size) for size in sys.argv[1:]] or [10, 1000, 100_000]
    command = [sys.executable, Path(__file__).resolve().with_name("every_protocol.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as agent:
        agents = json.loads(agent.stdout.readline())
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                bench = Bench(size, Path(folder), agents)
                bench.command_line()
                bench.library()
                with bench.serving() as api:
                    bench.rest(api)
                    bench.browser(str(api.base_url).rstrip("/"))
    print(
        "| Feature | Through | "
        + " | ".join(f"{size:,}" for size in sizes)
        + " |\n|---|---|"
        + "--:|" * len(sizes)
    )
    features = list(dict.fromkeys(feature for feature, _ in seconds))
    for (feature, interface), took in sorted(seconds.items(), key=lambda row: features.index(row[0][0])):
        cells = (f"{took[size]:.2f}" if size in took else "" for size in sizes)
        print(f"| {feature} | {interface} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
