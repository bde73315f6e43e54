"""Times edits of one case, through the REST API, in sets of several sizes.

Run it from the repository's root: python -m benchmarks.editing
"""

import statistics
import tempfile
import time
from pathlib import Path

from tests.serving import Served, serving

SIZES = (1_000, 10_000, 100_000)
REPEATS = 5


def measure(served: Served, size: int) -> dict[str, list[tuple[float, float]]]:
    """The wall and CPU seconds of each request. The server runs in this process."""
    table = "question,expected\n" + "".join(
        f"How many days of leave does grade {n} get?,Grade {n} gets 25 days a year.\n" for n in range(size)
    )
    [stored] = served.api.post("/imports", files={"file": (f"{size}.csv", table)}).json()["sets"]
    path, times, version = f"/sets/{stored['id']}", {}, 1

    def timed(what: str, method: str, url: str, **options: object) -> dict:
        wall, cpu = time.perf_counter(), time.process_time()
        answer = served.api.request(method, url, **options).raise_for_status().json()
        times.setdefault(what, []).append((time.perf_counter() - wall, time.process_time() - cpu))
        return answer

    for n in range(REPEATS):
        page = timed("read a page", "GET", path, params={"offset": size // 2})
        case = f"{path}/cases/{page['cases'][n]['id']}"
        timed("change a case", "PUT", case, json={"based_on": version, "case": {"ask": f"Edit {n}"}})
        timed("move a case", "POST", f"{case}/move", json={"based_on": version + 1, "position": 0})
        version += 2
    return times


def main() -> None:
    """Prints the medians."""
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as served:
        for size in SIZES:
            for what, times in measure(served, size).items():
                wall, cpu = (1000 * statistics.median(column) for column in zip(*times, strict=True))
                print(f"{size:>7,} cases  {what:<14} {wall:6.0f} ms  ({cpu:.0f} ms of CPU)")


if __name__ == "__main__":
    main()
