"""The checkout's own Python environment, .venv, which the other scripts make and fill as needed."""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = BIN / ("python.exe" if os.name == "nt" else "python")
LOCK = ROOT / "requirements.lock"

# uv trusts only its own certificates unless told, which fails behind a company's proxy.
ENVIRONMENT = {"UV_SYSTEM_CERTS": "1", **os.environ, "PATH": os.pathsep.join([str(BIN), *os.get_exec_path()])}


def python(*arguments: "str | Path") -> int:
    """Runs the environment's Python. Ctrl-C is left to it."""
    with subprocess.Popen([PYTHON, *arguments], cwd=ROOT, env=ENVIRONMENT) as process:
        while True:
            try:
                return process.wait()
            except KeyboardInterrupt:
                continue


def step(purpose: str, *arguments: "str | Path") -> None:
    if python(*arguments):
        sys.exit(f"Could not {purpose}. Mend the cause shown above, then run this again.")


def install(*, for_tests: bool) -> None:
    """Installs the project at its locked versions, and the tests' packages if asked, unless it is there."""
    if sys.version_info < (3, 11):  # noqa: UP036 - any Python may be asked to run this file
        sys.exit(f"Turnproof needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if not PYTHON.exists():
        venv.create(VENV, symlinks=os.name != "nt")
    wanted = hashlib.sha256(LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    installed = VENV / ("tests.sha256" if for_tests else "project.sha256")
    if installed.exists() and installed.read_text(encoding="ascii") == wanted:
        return
    if not shutil.which("uv", path=str(BIN)):
        step("set up pip", "-m", "ensurepip")
        step("install uv", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "uv")
    print("Installing packages into .venv", file=sys.stderr)
    options = ["--quiet", "--compile-bytecode", "--python", PYTHON, "-r" if for_tests else "-c", LOCK]
    step("install the packages", "-m", "uv", "pip", "install", *options, "-e", ".")
    installed.write_text(wanted, encoding="ascii")
