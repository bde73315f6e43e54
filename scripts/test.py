"""Run the tests, first installing whatever they need. Arguments go to pytest; --install-only runs no test.

Python packages go into .venv, and programs that are not on PATH into .tools.
"""

import sys

from environment import PYTHON, install, python, step

install(for_tests=True)
step("get the programs that the tests run", PYTHON, "-m", "tests.peers.programs")
if sys.argv[1:] != ["--install-only"]:
    sys.exit(python("-m", "pytest", *sys.argv[1:]))
