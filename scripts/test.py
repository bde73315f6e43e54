"""Run the tests, first installing whatever they need. Arguments go to pytest; --install-only runs no test.

Python packages go into .venv, and programs that are not on PATH into .tools.
"""

import os
import sys

from environment import PYTHON, install, python, step

install(for_tests=True)
step("get the programs that the tests run", PYTHON, "-m", "tests.peers.programs")
# Hundreds of tests start the command anew, which is slow wherever Python may not write its own bytecode.
step("compile the source", PYTHON, "-m", "compileall", "-q", "src")
if sys.argv[1:] != ["--install-only"]:
    # Many tests wait for a socket or a clock, so there are more processes than cores. `-n 0` turns this off.
    processes = min((os.process_cpu_count() or 1) + 3, 12)
    sys.exit(python("-m", "pytest", "-n", str(processes), "--dist", "worksteal", *sys.argv[1:]))
