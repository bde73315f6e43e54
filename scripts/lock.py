"""Write requirements.lock for every platform from pyproject.toml, with uv on PATH.

Versions that are locked already stay. Arguments go to uv: `--upgrade` moves them all.
"""

import subprocess
import sys
from pathlib import Path

COMMAND = [
    *("uv", "pip", "compile", "pyproject.toml", "--group=dev", "--universal", "--python-version=3.14"),
    *("--output-file=requirements.lock", "--custom-compile-command=python scripts/lock.py"),
    *("--no-annotate", "--system-certs", "--quiet"),
]

if __name__ == "__main__":
    sys.exit(subprocess.call([*COMMAND, *sys.argv[1:]], cwd=Path(__file__).resolve().parents[1]))
