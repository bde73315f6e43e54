"""Install Turnproof into .venv and run `turnproof demo`."""

import sys

from environment import BIN, install, python

install(for_tests=False)
status = python("-m", "turnproof", "demo", *sys.argv[1:])
print(
    f"\n`turnproof` is {BIN / 'turnproof'}. To have it on your path, see docs/first-run.md.", file=sys.stderr
)
sys.exit(status)
