"""Several agents or runs as one matrix."""

import csv
from xml.etree import ElementTree

import pytest

from tests.kept_runs import answered, kept_run

AGENTS = """
import os, signal

def reply(text, cost):
    return {"reply": text, "usage": {"input_tokens": 10, "output_tokens": 5, "cost": cost}}

def dev(ask):
    return reply("no" if ask in ("Nowhere", "=Only prod") else "yes", 0.01)

def prod(ask):
    open("asked-prod", "w").close()
    return reply("no" if ask in ("Nowhere", "Only dev", "Dev again") else "yes", 0.02)

async def cancelled(ask):
    import asyncio
    os.kill(os.getpid(), signal.SIGTERM)
    await asyncio.sleep(30)
"""
QUESTIONS = ["Everywhere", "Nowhere", "Only dev", "=Only prod", "Dev again"]
BOTH = ("run", "set.yaml", "-a", "dev", "-a", "prod")


@pytest.fixture
def project(project):
    project.write("environments.py", AGENTS)
    names = ("dev", "prod", "cancelled", "absent")
    agents = {name: {"kind": "python", "function": f"environments:{name}"} for name in names}
    project.write("turnproof.yaml", {"agents": agents})
    cases = [{"ask": ask, "checks": [{"equals": "yes"}]} for ask in QUESTIONS]
    project.write("set.yaml", {"name": "Set", "cases": cases})
    return project


def rows_of(document):
    return [
        (case["case"], case["kind"], *(cell and cell["status"] for cell in case["results"]))
        for case in document["cases"]
    ]


def test_a_run_for_each_agent_and_one_matrix_with_the_differences_first(project):
    ran = project(*BOTH, "--json")
    assert rows_of(ran.json) == [
        ("Only dev", "differs", "passed", "failed"),
        ("=Only prod", "differs", "failed", "passed"),
        ("Dev again", "differs", "passed", "failed"),
        ("Nowhere", "not_passed", "failed", "failed"),
        ("Everywhere", "passed", "passed", "passed"),
    ]
    dev, prod = ran.json["runs"]
    figures = [
        (run["label"], run["summary"]["pass_rate"], run["summary"]["figures"]["cost"]["total"])
        for run in (dev, prod)
    ]
    assert figures == [("dev", 60, 0.05), ("prod", 40, 0.1)]
    assert prod["against_first"] == {"better": 1, "worse": 2, "p_value": 1, "beyond_noise": False}
    assert prod["started_at"] >= dev["finished_at"]

    shown = project("compare", dev["id"], prod["id"], dev["id"]).out
    for words in ("Latency, median", "Cost, total", "1 better, 2 worse: could be noise", "Passed in all (1)"):
        assert words in shown
    assert shown.index("Only dev") < shown.index("Nowhere")


@pytest.mark.parametrize("agents", [("dev", "prod"), ("prod", "dev")])
@pytest.mark.parametrize(("least", "code"), [(40, 0), (50, 1)])
def test_the_exit_status_is_the_worst_of_the_gates(project, agents, least, code):
    ran = project("run", "set.yaml", "-a", agents[0], "-a", agents[1], "--min-pass-rate", least, "--json")
    assert (ran.code, ran.json["gate"]["met"]) == (code, not code)
    assert ("on prod, the pass rate, 40%, is below 50%" in ran.err) == bool(code)
    ids = [run["id"] for run in ran.json["runs"]]
    assert project("compare", *ids, ids[0], "--json").json["gate"]["met"] == (not code)


def test_each_run_is_held_to_the_baseline(project):
    project("run", "set.yaml", "-a", "dev", "-o", "base.json")
    ran = project(*BOTH, "--baseline", "base.json", "--json")
    assert (ran.code, ran.json["gate"]["objections"]) == (1, ["on prod, 2 cases regressed"])
    assert "cannot replace the baseline" in project(*BOTH, "--baseline", "base.json", "-o", "base.json").err
    assert "Name the baseline" in project(*BOTH, "--baseline", "last").err


@pytest.mark.parametrize("other", [("-a", "absent"), ("-a", "unknown"), ("-a", "dev", "--dry-run")])
def test_nothing_is_sent_unless_every_agent_can_be_asked(project, other):
    assert project("run", "set.yaml", "-a", "prod", *other).code == (0 if "--dry-run" in other else 2)
    assert not (project.folder / "asked-prod").exists()


@pytest.mark.skipif("sys.platform == 'win32'")
def test_stopping_one_run_does_not_start_the_next(project):
    ran = project.process("run", "set.yaml", "-a", "cancelled", "-a", "prod", "-o", "report.xml")
    assert (ran.code, "Stopped before prod" in ran.err) == (1, True)
    assert not (project.folder / "asked-prod").exists()
    assert not (project.folder / "report.xml").exists()


def test_every_report_holds_the_matrix_and_can_be_written_again(project):
    outputs = [f"--output=m.{ending}" for ending in ("json", "md", "html", "xml", "csv", "xlsx")]
    for _ in range(2):
        assert project(*BOTH, *outputs).code == 1

    def text(ending):
        return (project.folder / f"m.{ending}").read_text(encoding="utf-8-sig")

    assert "| `Only dev` | passed | failed |" in text("md")
    assert text("html").index("Only dev") < text("html").index("Everywhere")
    suites = [(suite.get("name"), suite.get("failures")) for suite in ElementTree.fromstring(text("xml"))]
    assert suites == [("Set on dev", "2"), ("Set on prod", "3")]
    assert list(csv.reader(text("csv").splitlines()))[2] == [
        "'=Only prod",
        "Different",
        "failed",
        "passed",
        "no",
        "yes",
    ]


def test_cases_are_paired_by_identity_across_versions_files_and_repeats(project):
    twice = [
        answered("A"),
        answered("A"),
        answered("B"),
        answered("B", "failed"),
        answered("D"),
        answered("D"),
    ]
    with project.workspace() as workspace:
        first = kept_run(workspace, [answered("A"), answered("B"), answered("C")])
        second = kept_run(workspace, [answered("C"), answered("B"), answered("A", expected="Edited")])
        third = kept_run(workspace, twice, repeat=2)
    project("export", second.id, "-o", "second.json")
    document = project("compare", first.id, "second.json", third.id, "--json").json
    assert rows_of(document) == [
        ("B", "differs", "passed", "passed", "failed"),
        ("C", "missing", "passed", "passed", None),
        ("D", "missing", None, None, "passed"),
        ("A", "passed", "passed", "passed", "passed"),
    ]
    assert [case["case"] for case in document["cases"] if case["edited"]] == ["A"]
    assert len({run["label"] for run in document["runs"]}) == 3
