"""A figure that the product has never heard of needs one declaration, and an agent that reports it."""

import csv
import io

import openpyxl
import pytest

import turnproof
from tests.kept_runs import answered, kept_run
from turnproof.model.conversation import Cause, Fault, Reply
from turnproof.model.figures import FIGURES, Figure
from turnproof.model.summary import Summary
from turnproof.workspace.results.runs import summary_of

CASES = [{"ask": "one", "checks": ["not_empty"]}, {"turns": [{"ask": "three"}, {"ask": "eleven"}]}]


class Inky(turnproof.Agent):
    async def connect(self, context):
        return lambda _gate: InkySession()


class InkySession(turnproof.Session):
    async def send(self, turn):
        message = turnproof.Message(text="Yes.")
        return turnproof.Reply(messages=[message], latency_ms=40, figures={"ink": len(turn.said) / 4})


@pytest.fixture(autouse=True)
def ink(monkeypatch):
    monkeypatch.setitem(FIGURES, "ink", Figure("ink", "Ink", "ink", "total", unit="ml", decimals=2))


@pytest.fixture
def run_id(project):
    project.write("set.yaml", {"name": "Set", "checks": ["not_empty"], "cases": CASES})
    turnproof.run("set.yaml", Inky())
    return project("runs", "--json").json["runs"][0]["id"]


def test_a_new_figure_is_summed_up_compared_and_exported(project, run_id):
    run = project("show", run_id, "--json").json
    assert run["summary"]["figures"]["ink"] == {"mean": 1.167, "median": 1.25, "p95": 1.475, "total": 3.5}
    assert run["summary"]["latency"] == {"mean_ms": 40, "median_ms": 40, "p95_ms": 40}
    assert run["results"][0]["turns"][0]["figures"] == {"latency_ms": 40, "ink": 0.75}
    assert "Ink: total 3.50 ml, mean 1.17 ml." in project("show", run_id).out

    for ending in ("json", "csv", "xlsx", "md", "html", "xml"):
        assert project("export", run_id, "-o", f"out.{ending}").code == 0
    rows = csv.DictReader(io.StringIO((project.folder / "out.csv").read_text("utf-8-sig")))
    assert {row["Question"]: row["Ink (ml)"] for row in rows if row["Turn"] != "all"} == {
        "one": "0.75",
        "three": "1.25",
        "eleven": "1.5",
    }
    assert "Ink (ml): total 3.50, mean 1.17" in str(
        list(openpyxl.load_workbook("out.xlsx")["Summary"].values)
    )
    for ending in ("md", "html"):
        assert "3.50 ml" in (project.folder / f"out.{ending}").read_text("utf-8").replace("\\", "")
    assert '<property name="ink.total" value="3.5"' in (project.folder / "out.xml").read_text("utf-8")
    [compared] = [
        line for line in project("compare", "out.json", run_id).out.splitlines() if "Ink, total" in line
    ]
    assert compared.count("3.50 ml") == 2


def test_a_new_figure_is_on_the_pages_and_in_the_trend(project, served):
    reply = Reply(messages=[turnproof.Message(text="Yes.")], figures={"ink": 0.75})
    with project.workspace() as workspace:
        base, run = (
            kept_run(workspace, [answered("a", reply=reply), answered("b", reply=reply)]) for _ in "12"
        )
    for path, text in {
        "/runs": "Total ink",
        f"/runs/{run.id}": "1.50 ml",
        f"/runs/{run.id}/cases/1": "Ink 0.75 ml",
        f"/runs/{run.id}/compare?base={base.id}": "Total ink 1.50 ml",
        "/agents/bot": "Total ink 1.50 ml</title>",
    }.items():
        assert text in served.client.get(path).text, path


def test_what_was_spent_counts_even_in_a_turn_that_erred_and_the_judge_is_counted_apart(project):
    erred = Reply(
        fault=Fault(cause=Cause.AGENT, message="No."), latency_ms=9000, figures={"ink": 2, "other": 1}
    )
    results = [answered("a", "error", erred), answered("b", figures={"judge_tokens": 110})]
    with project.workspace() as workspace:
        figures = summary_of(workspace, kept_run(workspace, results)).figures
    assert list(figures) == ["latency_ms", "judge_tokens", "ink"]
    assert (figures["latency_ms"].mean, figures["judge_tokens"].total, figures["ink"].total) == (120, 110, 2)


def test_a_summary_of_the_first_release_keeps_its_latency():
    latency = {"mean_ms": 2.0, "median_ms": 1.5, "p95_ms": 3.0}
    assert Summary.model_validate({"passed": 1, "latency": latency}).model_dump()["latency"] == latency
