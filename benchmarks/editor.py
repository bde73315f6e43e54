"""Times the editor's pages on a set of 100,000 cases, over HTTP.

Run it from the repository's root: python -m benchmarks.editor
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.pages import CASES, TARGET_MS, measure, server
from turnproof.formats.reading import read_file
from turnproof.workspace.authoring.exporting import store_imported
from turnproof.workspace.sets import read_set
from turnproof.workspace.workspace import Workspace


def main(folder):
    table = "question,expected\n" + "".join(
        f"How many days of leave does grade {n} get?,Grade {n} gets 25 days a year (the handbook’s rule).\n"
        for n in range(CASES)
    )
    with Workspace.open(folder) as workspace:
        [stored] = store_imported(workspace, read_file("set.csv", table.encode()), "set.csv").sets
        [case] = read_set(workspace, stored, CASES - 1).cases
    pages = {
        "First page": "",
        "Last page": f"?page={CASES // 50}",
        "A case that is open": f"?page={CASES // 50}&case={case.id}",
        "Searched for a word in every case": "?q=leave&page=1000",
        "Searched for a word in a few": "?q=777",
        "Searched in vain": "?q=passport",
        "Settings": "/settings",
    }
    with server(folder) as (url, process):
        found = {name: measure(f"{url}/sets/{stored.id}{end}", process) for name, end in pages.items()}
    for name, (first, median, cpu) in found.items():
        print(f"{name:34} first {first:4.0f} ms, median {median:4.0f} ms, CPU {cpu:4.0f} ms")
    return any(median >= TARGET_MS for _, median, _ in found.values())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
