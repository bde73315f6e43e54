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
UV_HOME = ROOT / ".tools" / "uv"
VERSION = (ROOT / ".python-version").read_text(encoding="ascii").strip()

# uv trusts only its own certificates unless told, which fails behind a company's proxy.
ENVIRONMENT = {"UV_SYSTEM_CERTS": "1", **os.environ, "PATH": os.pathsep.join([str(BIN), *os.get_exec_path()])}


def python(*arguments: str | Path) -> int:
    """Runs the environment's Python. Ctrl-C is left to it."""
    with subprocess.Popen([PYTHON, *arguments], cwd=ROOT, env=ENVIRONMENT) as process:
        while True:
            try:
                return process.wait()
            except KeyboardInterrupt:
                continue


def step(purpose: str, *command: str | Path) -> None:
    """Runs a command, and exits if it fails."""
    if subprocess.call(command, cwd=ROOT, env=ENVIRONMENT):
        sys.exit(f"Could not {purpose}. Mend the cause shown above, then run this again.")


def _uv() -> Path:
    """uv, in an environment of its own, which any Python can make."""
    programs = UV_HOME / BIN.name
    if not shutil.which("uv", path=str(programs)):
        venv.create(UV_HOME, symlinks=os.name != "nt", with_pip=True, clear=True)
        pip = [programs / PYTHON.name, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        step("install uv", *pip, "uv")
    return programs / "uv"


def _has_wanted_python() -> bool:
    code = "import sys; print(*sys.version_info[:2], sep='.')"
    return PYTHON.exists() and subprocess.check_output([PYTHON, "-c", code]).decode().strip() == VERSION


def install(*, for_tests: bool) -> None:
    """Installs the project at its locked versions, and the tests' packages if asked, unless it is there."""
    wanted = hashlib.sha256(LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    installed = VENV / ("tests.sha256" if for_tests else "project.sha256")
    if installed.exists() and installed.read_text(encoding="ascii") == wanted:
        return
    uv = _uv()
    if not _has_wanted_python():
        # uv finds this version among the installed ones, or else downloads it.
        step(f"get Python {VERSION}", uv, "venv", "--quiet", "--clear", "--python", VERSION, VENV)
    print("Installing packages into .venv", file=sys.stderr)
    options = ["--quiet", "--compile-bytecode", "--python", PYTHON, "-r" if for_tests else "-c", LOCK]
    step("install the packages", uv, "pip", "install", *options, "-e", ".")
    installed.write_text(wanted, encoding="ascii")
