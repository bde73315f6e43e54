"""Measures what the pytest plugin adds in a project that does not use it.

    python benchmarks/pytest_overhead.py [ROUNDS]

Each variant runs 20 files of one test, in turn, as a whole process. `-p no:turnproof` still leaves pytest to
read our list of files, so the base is an environment without Turnproof. Only the last variant has our
dependencies, some of which have pytest plugins of their own. pytest's cache of compiled plugins stays empty,
as it is in a fresh CI job.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]


def environment(folder: Path, *packages: str) -> Path:
    """The Python of a new environment with pytest and some more."""
    uv = [sys.executable, "-m", "uv", "--quiet"]
    install = [
        *uv,
        "pip",
        "install",
        "--python",
        folder,
        "--compile-bytecode",
        "-c",
        ROOT / "requirements.lock",
    ]
    for command in ([*uv, "venv", "--python", sys.executable, folder], [*install, "pytest"]):
        subprocess.run(command, check=True)
    if packages:
        subprocess.run([*install, *packages], check=True)
    return folder / ("Scripts" if os.name == "nt" else "bin") / "python"


def milliseconds(command: list, folder: Path) -> tuple[float, float]:
    """The time on the clock, and on the CPU."""
    started, used = time.perf_counter(), sum(psutil.Process().cpu_times()[2:4])
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return 1000 * (time.perf_counter() - started), 1000 * (sum(psutil.Process().cpu_times()[2:4]) - used)


def main() -> None:
    rounds = int(sys.argv[1]) if sys.argv[1:] else 60
    os.environ.update(UV_SYSTEM_CERTS="1", PYTHONDONTWRITEBYTECODE="1")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (project := folder / "project").mkdir()
        for number in range(20):
            (project / f"test_{number}.py").write_text("def test_it():\n    assert 1 + 1\n", encoding="utf-8")
        pytest, ours = ["-m", "pytest", "-q"], environment(folder / "ours", "--no-deps", str(ROOT))
        variants = {
            "Not installed": [environment(folder / "bare"), *pytest],
            "With -p no:turnproof": [ours, *pytest, "-p", "no:turnproof"],
            "With the plugin": [ours, *pytest],
            "With our dependencies too": [environment(folder / "whole", str(ROOT)), *pytest],
        }
        taken = [
            [milliseconds(command, project) for command in variants.values()] for _ in range(rounds + 1)
        ][1:]
    print("| Variant | Median ms | Median ms added | Mean CPU ms added |\n|---|--:|--:|--:|")
    for place, variant in enumerate(variants):
        whole = statistics.median(row[place][0] for row in taken)
        added = statistics.median(row[place][0] - row[0][0] for row in taken)
        cpu = statistics.mean(row[place][1] - row[0][1] for row in taken)
        print(f"| {variant} | {whole:.0f} | {added:.1f} | {cpu:.1f} |")


if __name__ == "__main__":
    main()
