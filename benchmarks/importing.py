"""How long reading and importing a set take, by format and size.

    python benchmarks/importing.py [ROWS ...]

Each figure is the best of three fresh processes. "read" is `read_path` with its imports, after pydantic's;
"import" is the whole `turnproof import` command, with the set stored.
"""

import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import xlsxwriter

READ = """
import sys, time, turnproof.checks.registry
start, cpu = time.perf_counter(), time.process_time()
from turnproof.formats.reading import read_path
[test_set] = read_path(sys.argv[1]).sets
print(time.perf_counter() - start, time.process_time() - cpu, len(test_set.cases))
"""
REPEATS = 3


def write_files(folder, size):
    """The same cases, each with two checks, in every format; and in the layouts of Studio and the Kit."""
    pairs = [(f"How many days of leave does grade {n} get?", f"Grade {n} gets 25 días.") for n in range(size)]
    checks = [[{"contains": f"Grade {n}"}, {"not_contains": "sorry"}] for n in range(size)]
    cases = [{"ask": q, "expected": e, "checks": c} for (q, e), c in zip(pairs, checks, strict=True)]
    (folder / "set.json").write_text(json.dumps({"cases": cases}), encoding="utf-8")
    lines = (
        f"- ask: {q}\n  expected: {e}\n  checks: [{{contains: Grade {n}}}, {{not_contains: sorry}}]\n"
        for n, (q, e) in enumerate(pairs)
    )
    (folder / "set.yaml").write_text("cases:\n" + "".join(lines), encoding="utf-8")
    tables = {
        "set": [("question", "expected", "checks")]
        + [(*pair, f"contains: Grade {n}\nnot_contains: sorry") for n, pair in enumerate(pairs)],
        "studio": [("question", "expectedResponse", "testMethodType", "passingScore")]
        + [(*pair, "CompareMeaning", "70") for pair in pairs],
        "kit": [("Name", "Test Utterance", "Expected Response", "Test Type", "Comparison Operator")]
        + [(f"T{n}", *pair, "Response Match", "Contains") for n, pair in enumerate(pairs)],
    }
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
    with xlsxwriter.Workbook(folder / "set.xlsx") as book:
        sheet = book.add_worksheet()
        for line, row in enumerate(tables["set"]):
            sheet.write_row(line, 0, row)
    return sorted(folder.iterdir())


def read(path, size):
    printed = subprocess.run(
        [sys.executable, "-c", READ, path], capture_output=True, check=True
    ).stdout.split()
    assert int(printed[2]) == size
    return float(printed[0]), float(printed[1])


def store(path):
    """Seconds, CPU seconds and the most memory, in MB, of a whole command."""
    with tempfile.TemporaryDirectory() as folder:
        start, cpu, memory = time.perf_counter(), 0, 0
        command = psutil.Popen(
            [sys.executable, "-m", "turnproof", "import", path], cwd=folder, stdout=subprocess.DEVNULL
        )
        while command.poll() is None:
            try:
                cpu, memory = sum(command.cpu_times()[:2]), max(memory, command.memory_info().rss)
            except psutil.Error:
                break
            time.sleep(0.02)
        assert command.wait() == 0
        return time.perf_counter() - start, cpu, memory / 1e6


def main():
    print(f"{'file':<11}{'rows':>8}{'read s':>9}{'CPU':>7}{'import s':>10}{'CPU':>7}{'MB':>6}")
    for size in map(int, sys.argv[1:] or (10, 10_000, 100_000)):
        with tempfile.TemporaryDirectory() as folder:
            for path in write_files(Path(folder), size):
                reading = min(read(path, size) for _ in range(REPEATS))
                whole = min(store(path) for _ in range(REPEATS))
                print(
                    f"{path.name:<11}{size:>8}{reading[0]:>9.3f}{reading[1]:>7.2f}"
                    f"{whole[0]:>10.2f}{whole[1]:>7.2f}{whole[2]:>6.0f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
