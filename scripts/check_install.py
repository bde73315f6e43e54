"""Install Turnproof outside the checkout, from a built wheel and from a git address, and use each copy.

Run it with the Python of .venv, which scripts/test.py makes. The git address gives the last commit.
"""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import Request, urlopen

ROOT = Path(__file__).resolve().parents[1]
SET = "help-desk.turnproof.yaml"
LIBRARY = f"""
import turnproof
from pathlib import Path
from turnproof.store.migrating import migrate
assert not Path(turnproof.__file__).is_relative_to({str(ROOT)!r})
assert (Path(turnproof.__file__).parent / "store/migrations/versions").is_dir()
turnproof.run({SET!r}).assert_passed(min_pass_rate=80)
"""


def uv(*arguments: str | Path) -> None:
    environment = {"UV_SYSTEM_CERTS": "1", **os.environ}
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True, env=environment)


def use(source: str, folder: Path) -> None:
    programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
    uv("venv", "--python", sys.executable, folder / "venv")
    uv("pip", "install", "--python", folder / "venv", "-c", ROOT / "requirements.lock", source, "pytest")
    work = folder / "work"
    work.mkdir()
    place = {"cwd": work, "env": os.environ | {"TURNPROOF_HOME": str(folder / "home")}}

    def run(program: str, *arguments: str, status: int = 0) -> None:
        ran = subprocess.run([programs / program, *arguments], capture_output=True, encoding="utf-8", **place)
        if ran.returncode != status:
            sys.exit(f"{program} {' '.join(arguments)} exited {ran.returncode}:\n{ran.stdout}{ran.stderr}")

    run("turnproof", "demo")
    run("turnproof", "init", "starter")
    reports = [word for ending in ("json", "xml", "md", "html") for word in ("-o", f"report.{ending}")]
    run("turnproof", "run", SET, "--min-pass-rate", "80", "-o", "report.xlsx", *reports)
    run("turnproof", "run", SET, "--baseline", "report.json")
    run("turnproof", "compare", "report.json", "last", "-o", "changes.html")
    run("pytest", "-m", "hr")
    run("pytest", "-m", "it", status=1)
    run("python", "-c", LIBRARY)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([programs / "turnproof", "serve", "--port", str(port)], **place) as server:
        try:
            browse(f"http://127.0.0.1:{port}")
        finally:
            server.terminate()


def fetch(url: str, body: dict | None = None) -> str:
    request = Request(url, body and json.dumps(body).encode(), {"Content-Type": "application/json"})
    with urlopen(request, timeout=30) as answer:
        return answer.read().decode()


def until(ask, what: str):
    deadline = time.monotonic() + 90
    while time.monotonic() < deadline:
        try:
            if found := ask():
                return found
        except OSError as error:
            what = f"{what.partition(':')[0]}: {error}"
        time.sleep(0.3)
    sys.exit(f"Gave up waiting for {what}")


def browse(site: str) -> None:
    """Starts a run through the API, then reads pages and all that they load."""
    [stored] = json.loads(until(lambda: fetch(f"{site}/api/v1/sets"), "the server"))["items"]
    run = json.loads(fetch(f"{site}/api/v1/runs", {"set_id": stored["id"]}))["id"]
    until(lambda: json.loads(fetch(f"{site}/api/v1/runs/{run}"))["status"] == "completed", "the run")
    for page in (
        "",
        "connect",
        f"sets/{stored['id']}",
        f"runs/{run}",
        f"runs/{run}/cases/1",
        "api/v1/docs",
    ):
        for asset in re.findall(r'(?:href|src)="(/[^"]+\.(?:css|js)\b[^"]*)"', fetch(f"{site}/{page}")):
            fetch(site + asset)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        uv("build", "--wheel", "--out-dir", scratch, ROOT)
        [wheel] = scratch.glob("*.whl")
        for kind, source in (("wheel", str(wheel)), ("git", f"turnproof @ git+{ROOT.as_uri()}")):
            use(source, scratch / kind)
            print(f"Installed from {kind}: the demo, gates, reports, pytest, Python and the web app work.")


if __name__ == "__main__":
    main()
