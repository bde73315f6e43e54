"""The manual's sample agent: each planted fault is caught, with the reason that the manual promises."""

import importlib
import re
import sys

import pytest

from tests.docs.manual import ROOT, blocks, text_of
from tests.evidence.exports import free_port

PAGE = ROOT / "docs/tools-and-retrieval.md"
REASONS = dict(re.findall(r"^\| `(\w+)` \| [A-Z][^|]+ \| `([^`]+)` \|$", text_of(PAGE), re.M))
FAILING = {
    "refund": [(0, "tools")],
    "booking": [(1, "tools")],
    "archive": [(2, "retrieved"), (2, "citations")],
    "tokens": [(case, check) for case in range(3) for check in ("tokens", "cost")],
    "writing": [(2, "contains")],
}


def write_files(project, examples):
    port = str(free_port())
    for block in examples:
        if title := re.search(r'title="(.+)"', block.info):
            project.write(title[1], block.content.replace("4318", port))


@pytest.fixture
def shop(project, endpoint, monkeypatch):
    """The page's files, as the project."""
    write_files(project, reversed(list(blocks(PAGE))))  # so that its first settings stay
    monkeypatch.syspath_prepend(project.folder)
    yield project
    if by_spans := sys.modules.get("shop_spans"):
        by_spans.provider.shutdown()
    for name in ("shop", "shop_fields", "shop_spans"):
        sys.modules.pop(name, None)


@pytest.fixture(params=["python", "http", "spans"])
def reporting(request, shop, endpoint):
    if request.param == "spans":
        write_files(shop, blocks(PAGE))
    if request.param == "http":
        reply = importlib.import_module("shop_fields").reply
        endpoint.answer = lambda call: {"data": reply(call.ask)}
        paths = {part: f"data.{part}" for part in ("reply", "tools", "citations", "retrieved", "usage")}
        shop.agent(kind="http", url=endpoint.url, prices={"input": 2.5, "output": 10}, **paths)
    return shop


def run(project):
    return project("run", "shop.turnproof.yaml", "--json").json


def assert_caught(report, fault):
    grades = [(result["position"], grade) for result in report["results"] for grade in result["grades"]]
    failed = [(position, grade) for position, grade in grades if grade["status"] != "passed"]
    assert [(position, grade["check"]) for position, grade in failed] == FAILING[fault]
    assert {grade["status"] for _, grade in failed} == {"failed"}
    assert REASONS[fault] in failed[0][1]["reason"]


def test_the_sound_agent_passes_and_its_figures_are_summed_up(reporting):
    summary = run(reporting)["summary"]
    assert summary["passed"] == 3
    figures = summary["figures"]
    assert [figures[name]["total"] for name in ("input_tokens", "output_tokens", "cost")] == [600, 150, 0.003]
    assert figures["source_found"]["mean"] == 100


@pytest.mark.parametrize("fault", FAILING)
def test_each_fault_is_caught_with_a_reason_that_names_it(reporting, fault, monkeypatch):
    monkeypatch.setenv("SHOP_FAULT", fault)
    assert_caught(run(reporting), fault)


def test_an_agent_that_reports_nothing_passes_none_of_it(shop, endpoint):
    shop.agent(kind="http", url=endpoint.url)
    grades = [grade for result in run(shop)["results"] for grade in result["grades"]]
    assert {grade["status"] for grade in grades if grade["check"] != "contains"} == {"unknown"}


@pytest.mark.parametrize("ending", ["xlsx", "csv"])
def test_the_checks_survive_a_spreadsheet(shop, monkeypatch, ending):
    run(shop)
    assert shop("export", "Shop", "-o", f"shop.{ending}").code == 0
    monkeypatch.setenv("SHOP_FAULT", "refund")
    report = shop("run", f"shop.{ending}", "--json").json
    assert_caught(report, "refund")
    assert report["summary"]["checks"].keys() == {
        "contains",
        "tools",
        "retrieved",
        "citations",
        "tokens",
        "cost",
    }


def test_the_trend_shows_what_each_run_spent(shop, served, monkeypatch):
    run(shop)
    monkeypatch.setenv("SHOP_FAULT", "tokens")
    run(shop)
    [bars] = re.findall(
        r'aria-label="Total cost of each run.*?</svg>', served.client.get("/agents/shop").text, re.S
    )
    assert re.findall(r">([\d.]+)</text>", bars) == ["0.003", "0.012"]


def test_the_case_page_shows_the_calls_side_by_side_and_what_was_retrieved(shop, served, monkeypatch):
    monkeypatch.setenv("SHOP_FAULT", "refund")
    run_id = run(shop)["id"]
    refund, booking, returns = (served.client.get(f"/runs/{run_id}/cases/{n}").text for n in (1, 2, 3))
    assert "As wanted" in booking
    [at_fault] = re.findall(r"<del[^>]*>(.*?)</del>", refund)
    assert at_fault.endswith("amount=2000)")
    assert "Cost 0.001" in refund
    assert "<b>Delivery</b>" in returns
