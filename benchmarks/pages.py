"""How long each page of results takes, with 1,000 stored runs, three of them of 100,000 cases.

    python benchmarks/pages.py [FOLDER]

The real server answers over loopback. A folder that is named keeps its store for the next time.
"""

import random
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import psutil

from turnproof.model.conversation import Conversation, Message, Reply
from turnproof.model.grades import Grade, Status
from turnproof.model.run import Result
from turnproof.model.testset import Case, TestSet, Turn
from turnproof.store.snapshots import Snapshot
from turnproof.workspace.results import reviews, runs
from turnproof.workspace.running.driver import keep
from turnproof.workspace.running.planning import RunOptions, plan_stored
from turnproof.workspace.sets import read_set
from turnproof.workspace.workspace import Workspace

RUNS, CASES, TIMES, TARGET_MS = 1000, 100_000, 5, 200
AGENTS = [f"agent-{number}" for number in range(5)]
CHECKS = ("meaning", "contains", "latency")
WORDS = (  # noqa: SIM905
    "leave policy manager days expense receipt laptop password network approve request within annual staff "
    "portal submit claim office travel the a of to and your you can for is"
).split()


def sentence(chance, words):
    return " ".join(chance.choices(WORDS, k=words)).capitalize()


def stored_set(workspace, agent, size):
    chance = random.Random(size)
    cases = [
        Case(
            tags=[f"area-{number % 20}"],
            turns=[Turn(ask=f"{sentence(chance, 9)} {number}?", expected=sentence(chance, 15))],
        )
        for number in range(size)
    ]
    snapshot = Snapshot.of(TestSet(name=f"{size} questions", cases=cases))
    return workspace.store.sets.create(snapshot, agent=agent, origin="import", author=workspace.actor)


def result(chance, position, case):
    """A reply of about 400 characters, and three grades. One case in ten fails, and one in a hundred errs."""
    text = f"**{sentence(chance, 4)}**\n\n" + "\n".join(f"- {sentence(chance, 15)}." for _ in range(4))
    reply = Reply(messages=[Message(text=text)], latency_ms=round(chance.uniform(300, 4000), 1))
    statuses = chance.choices((Status.PASSED, Status.FAILED, Status.ERROR), (289, 10, 1), k=len(CHECKS))
    grades = [
        Grade(check=check, turn=0, status=status, reason=sentence(chance, 20))
        for check, status in zip(CHECKS, statuses, strict=True)
    ]
    return Result(position=position, case=case, conversation=Conversation(replies=[reply]), grades=grades)


def store_run(workspace, stored, seed):
    plan, chance = plan_stored(workspace, stored, RunOptions()), random.Random(seed)
    plan.given = (result(chance, position, case) for position, case in enumerate(plan.test_set.cases))
    runs.summary_of(workspace, keep(workspace, plan))


def fill(folder):
    settings = "".join(f"  {name}: {{kind: demo}}\n" for name in AGENTS)
    (folder / "turnproof.yaml").write_text(f"agents:\n{settings}", encoding="utf-8")
    with Workspace.open(folder) as workspace:
        small = [stored_set(workspace, agent, size) for agent in AGENTS for size in (10, 20)]
        for seed in range(RUNS - 3):
            store_run(workspace, small[seed % len(small)], seed)
        large = stored_set(workspace, AGENTS[0], CASES)
        edited = read_set(workspace, large)
        edited.cases.insert(0, Case(turns=[Turn(ask="A new first question?")]))
        edited.cases.pop()
        store_run(workspace, large, 0)
        large = workspace.store.sets.update(
            large.id, Snapshot.of(edited), based_on=None, origin="edit", author=workspace.actor
        )
        for seed in (1, 2):
            store_run(workspace, large, seed)


@contextmanager
def server(folder):
    command = [sys.executable, "-m", "turnproof", "serve", "--port", "0", "--no-browser"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    with subprocess.Popen(command, cwd=folder, **options) as process:
        try:
            words = (word for line in process.stdout for word in line.split())
            yield (
                next(word for word in words if word.startswith("http://")).rstrip("/.,"),
                psutil.Process(process.pid),
            )
        finally:
            process.terminate()


def measure(address, process, before_each=lambda: None):
    """The first time, the median of the later ones, and the server's mean CPU time, in milliseconds."""
    opener, times, spent = urllib.request.build_opener(urllib.request.ProxyHandler({})), [], []
    for _ in range(TIMES + 1):
        before_each()
        cpu, started = sum(process.cpu_times()[:2]), time.perf_counter()
        with opener.open(address) as answer:
            answer.read()
        times.append(1000 * (time.perf_counter() - started))
        spent.append(1000 * (sum(process.cpu_times()[:2]) - cpu))
    return times[0], statistics.median(times[1:]), statistics.mean(spent[1:])


def pages(run, previous, before_an_edit):
    at = f"/runs/{run.id}"
    return {
        "Home": "/",
        "An agent's home": f"/agents/{run.agent}",
        "Runs": "/runs",
        "Runs, last page": f"/runs?page={RUNS // 50}",
        "Run": at,
        "Run, last page": f"{at}?page={CASES // 50}",
        "Run, by status": f"{at}?status=passed",
        "Run, by check and status": f"{at}?check=meaning&status=failed",
        "Run, by tag": f"{at}?tag=area-7",
        "Run, searched for a common word": f"{at}?q=receipt",
        "Run, searched in vain": f"{at}?q=passport",
        "Case": f"{at}/cases/{CASES // 2}",
        "Case, within a tag": f"{at}/cases/{CASES // 2}?tag=area-19",
        "Case, within a search": f"{at}/cases/{CASES // 2}?q=receipt",
        "Compare": f"{at}/compare",
        "Compare, every case": f"{at}/compare?show=all&page=100",
        "Compare, across an edit of the set": f"{at}/compare?base={before_an_edit.id}",
        "Matrix of three": f"/matrix?runs={run.id},{previous.id},{previous.id}",
        "Matrix of three, across an edit": f"/matrix?runs={run.id},{previous.id},{before_an_edit.id}",
        "Review, drawing the queue": f"{at}/review",
        "Review, a step": f"{at}/review?queue={CASES // 2}.1",
        "Agreement": f"{at}/calibration",
    }


def main(folder):
    if not (folder / ".turnproof").exists():
        fill(folder)
    with Workspace.open(folder) as workspace, server(folder) as (url, process):
        (run, _), (previous, _), (before_an_edit, _) = runs.list_runs(workspace, limit=3)[0]
        paths = pages(run, previous, before_an_edit)
        found = {name: measure(url + path, process) for name, path in paths.items()}
        for name, path in (("Run", ""), ("Compare", "/compare")):
            found[f"{name}, just after a review"] = measure(
                f"{url}/runs/{run.id}{path}",
                process,
                lambda: reviews.review(workspace, run, 0, 0, verdict=Status.FAILED),
            )
        # Another comparison in between makes the server pair the cases anew.
        found["Compare, across an edit, anew"] = measure(
            f"{url}/runs/{run.id}/compare?base={before_an_edit.id}",
            process,
            lambda: measure(f"{url}/runs/{before_an_edit.id}/compare?base={run.id}", process),
        )
    print(f"{'ms':34}  first  median    CPU")
    for name, (first, median, cpu) in found.items():
        print(f"{name:34}{first:7.0f} {median:7.0f}{cpu:7.0f}{'  over the target' * (median >= TARGET_MS)}")
    return any(median >= TARGET_MS for _, median, _ in found.values())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        named = Path(sys.argv[1] if sys.argv[1:] else scratch)
        named.mkdir(exist_ok=True)
        sys.exit(main(named))
