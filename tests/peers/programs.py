"""Finds the programs that the tests run. `python -m tests.peers.programs` gets the missing ones."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

PEERS = Path(__file__).resolve().parent
TOOLS = PEERS.parents[1] / ".tools"

# Each program's conda-forge package. initdb stands for PostgreSQL, as a client-only install lacks it.
PACKAGES = {"node": "nodejs 26.*", "initdb": "postgresql", "llama-server": "llama.cpp * cpu*"}
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")


def find(program):
    """A program's path: on PATH, in .tools, or where Debian keeps PostgreSQL."""
    prefix = TOOLS / program
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [*os.get_exec_path(), prefix / "bin", prefix / "Library" / "bin", prefix, *debian]
    found = shutil.which(program, path=os.pathsep.join(map(str, folders)))
    return Path(found) if found else None


def find_chromium():
    """Chromium's path: on PATH, or else Playwright's own."""
    for name in BROWSERS:
        if found := shutil.which(name):
            return Path(found)
    # In a process of its own, since Playwright's blocking API refuses to run beside an event loop.
    code = "import playwright.sync_api as s\nwith s.sync_playwright() as p: print(p.chromium.executable_path)"
    path = Path(subprocess.check_output([sys.executable, "-X", "utf8", "-c", code], encoding="utf-8").strip())
    return path if path.exists() else None


def node_packages_installed():
    installed = PEERS / "node_modules" / "installed-lock.json"
    return installed.exists() and installed.read_bytes() == (PEERS / "package-lock.json").read_bytes()


def install_node_packages():
    path = os.pathsep.join([str(find("node").parent), *os.get_exec_path()])
    npm = shutil.which("npm", path=path)
    if not npm:
        sys.exit(f"{find('node')} has no npm beside it. Install npm, then try again.")
    subprocess.run([npm, "ci", "--ignore-scripts"], cwd=PEERS, env=os.environ | {"PATH": path}, check=True)
    shutil.copyfile(PEERS / "package-lock.json", PEERS / "node_modules" / "installed-lock.json")


async def install_from_conda_forge(program, prefix):
    import rattler  # slow to import, and seldom needed

    print(f"Installing {program} from conda-forge into {prefix}", file=sys.stderr)
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [PACKAGES[program]], virtual_packages=machine)
    try:
        await rattler.install(records, prefix, show_progress=False)
    except BaseException:
        shutil.rmtree(prefix, ignore_errors=True)  # or half an install would pass for a whole one
        raise


def install_missing():
    for program in PACKAGES:
        if not find(program):
            asyncio.run(install_from_conda_forge(program, TOOLS / program))
    if not node_packages_installed():
        install_node_packages()
    if not find_chromium():
        subprocess.run([sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"], check=True)


if __name__ == "__main__":
    install_missing()
