"""How well and how fast failures are grouped by cause, on sets with planted causes.

Run it from the repository's root: python -m benchmarks.causes [accuracy] [speed]
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import turnproof
from benchmarks.planted_causes import FAMILIES, plant, share_with_own_cause
from turnproof.workspace.results.causes import causes_of
from turnproof.workspace.workspace import Workspace

SEEDS = 30


def grouped(planted, folder):
    """Runs a planted set, and gives its causes with the CPU seconds that finding them took."""
    done = turnproof.run(planted.cases, planted.agent, folder=folder)
    with Workspace.open(Path(folder)) as workspace:
        started = time.process_time()
        return causes_of(workspace, done.run), time.process_time() - started


def accuracy(folder):
    for family in FAMILIES:
        shares, invented = [], 0
        for seed in range(SEEDS):
            planted = plant(family, seed)
            groups = [cause.positions for cause in grouped(planted, folder)[0]]
            shares.append(share_with_own_cause(planted, groups))
            invented += sum(at not in planted.causes for positions in groups for at in positions)
        print(
            f"{family}: mean {statistics.mean(shares):.1%}, lowest {min(shares):.1%}, "
            f"{sum(share >= 0.85 for share in shares)} of {SEEDS} sets at 85% or more; "
            f"{invented} of {6 * SEEDS} unrelated failures were given a cause"
        )


def speed(folder):
    planted = plant("shop", 0, failures=10_000, passes=2_000, unrelated=0)
    causes, seconds = grouped(planted, folder)
    share = share_with_own_cause(planted, [cause.positions for cause in causes])
    print(f"10,000 failures read and grouped in {seconds:.2f} s of CPU, {share:.1%} with their own cause")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["accuracy", "speed"]:
        with tempfile.TemporaryDirectory() as temporary:
            {"accuracy": accuracy, "speed": speed}[name](temporary)
