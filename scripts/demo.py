"""Install Turnproof into .venv and run `turnproof demo`."""

import sys

from environment import BIN, install, python

install(for_tests=False)
print(f"The `turnproof` command is in {BIN}", file=sys.stderr)
sys.exit(python("-m", "turnproof", "demo", *sys.argv[1:]))
