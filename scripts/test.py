"""Run the tests, first installing whatever they need. Arguments go to pytest.

Python packages go into .venv, and programs that are not on PATH into .tools.
"""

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
    return subprocess.call([PYTHON, *arguments], cwd=ROOT, env=ENVIRONMENT)


def step(purpose: str, *arguments: "str | Path") -> None:
    if python(*arguments):
        sys.exit(f"Could not {purpose}. Mend the cause shown above, then run this again.")


def install_packages() -> None:
    """Install the locked packages and the project, unless this .venv has them already."""
    wanted = hashlib.sha256(LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    installed = VENV / "installed.sha256"
    if installed.exists() and installed.read_text(encoding="ascii") == wanted:
        return
    if not shutil.which("uv", path=str(BIN)):
        step("set up pip", "-m", "ensurepip")
        step("install uv", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "uv")
    step("install the packages", "-m", "uv", "pip", "install", "--python", PYTHON, "-r", LOCK, "-e", ".")
    installed.write_text(wanted, encoding="ascii")


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - any Python may be asked to run this file
        sys.exit(f"Turnproof needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if not PYTHON.exists():
        venv.create(VENV, symlinks=os.name != "nt")
    install_packages()
    step("get the programs that the tests run", "-m", "tests.peers.programs")
    return python("-m", "pytest", *sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
