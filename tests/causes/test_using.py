"""Causes in the terminal, the reports, the REST API and the pages."""

import pytest

import turnproof
from tests.causes.test_grouping import RIGHT, run
from tests.team.people import acting, person
from turnproof.model.errors import Forbidden
from turnproof.model.outline import ResultFilter
from turnproof.workspace.results import runs
from turnproof.workspace.results.causes import causes_of
from turnproof.workspace.results.comparing import changes_between

NOTHING = "Finds nothing, or does not know"
ANSWERS = ["I don't know.", "It is £40.", "I found nothing.", "40 pounds.", "No results.", "Zebras graze."]


@pytest.fixture
def before(project):
    return run([RIGHT] * 6, passes=3)


@pytest.fixture
def done(before):
    return run(ANSWERS, passes=3)


def test_the_terminal_leads_with_causes(project, done):
    shown = project("show", "last").out
    assert "5 of the 6 that did not pass" in shown and shown.index(f"3  {NOTHING}") < shown.index("1. What")
    causes = project("show", "last", "--json").json["causes"]
    assert [cause["positions"] for cause in causes] == [[0, 2, 4], [1, 3]]
    for reference in ("2", causes[1]["id"]):
        listed = project("show", "last", "--cause", reference, "--json").json["results"]
        assert [result["position"] for result in listed] == [1, 3]
    assert 'no cause "3". It has 2 causes' in project("show", "last", "--cause", "3").err


def test_of_many_failures_the_terminal_shows_one_for_each_cause(project):
    run([*ANSWERS, *["I don't know."] * 6], passes=1)
    shown = project("show", "last").out
    assert "Zebras" in shown and "No results" not in shown and "And 9 more" in shown
    assert "No results" in project("show", "last", "--all").out


def test_every_report_has_them(project, before, done):
    for ending in ("md", "html", "xml", "json", "csv"):
        done.export(f"run.{ending}")
        assert NOTHING in (project.folder / f"run.{ending}").read_text(encoding="utf-8")
        if ending != "csv":
            assert NOTHING in project("compare", before.id, done.id, "-o", f"changes.{ending}").out
            assert NOTHING in (project.folder / f"changes.{ending}").read_text(encoding="utf-8")
    with pytest.raises(AssertionError, match=f"3  {NOTHING}"):
        done.assert_passed()


def test_a_run_that_passes_loads_none_of_it(project):
    project.agent(kind="demo")
    project.write("set.yaml", {"cases": [{"ask": ask, "checks": ["not_empty"]} for ask in ("Hi", "Hello")]})
    ran = project.process("run", "set.yaml", "--json", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert ran.json["causes"] == [] and "turnproof.store" in ran.err and "grading.causes" not in ran.err


def test_rerunning_a_cause_asks_only_its_cases(project):
    project.write("bot.py", "def reply(ask):\n    open('asked', 'a').write(ask + ' ')\n    return ask\n")
    project.agent(kind="python", function="bot.py:reply")
    asks = ["£1", "zebra", "£2"]
    project.run([{"ask": ask, "checks": [{"contains": f"{n} euros"}]} for n, ask in enumerate(asks)])
    (project.folder / "asked").unlink()
    assert len(project("rerun", "last", "--cause", "1", "--json").json["results"]) == 3
    assert sorted((project.folder / "asked").read_text().split()) == ["£1", "£2"]


def test_a_cause_is_a_filter_that_holds_while_it_is_reviewed(done, serve):
    served, address = serve(), f"/runs/{done.id}"
    cause = served.api.get(address).json()["causes"][1]["id"]

    def listed():
        items = served.api.get(f"{address}/results", params={"cause": cause}).json()["items"]
        return [item["position"] for item in items]

    page = served.client.get(address, params={"cause": cause}).text
    assert listed() == [1, 3] and NOTHING in page and 'id="case-4"' in page and 'id="case-3"' not in page
    assert f"/cases/4?cause={cause}" in served.client.get(f"{address}/cases/2?cause={cause}").text
    served.api.patch(f"{address}/results/1/grades/0/review", json={"verdict": "passed"})
    assert listed() == [3]
    served.api.delete(f"{address}/results/1/grades/0/review")
    assert listed() == [1, 3]
    assert served.api.get(f"{address}/results?cause=nonesuch").status_code == 404


def test_a_comparisons_cause_filters_its_page(before, done, serve):
    served, address = serve(), f"/runs/{done.id}/compare?base={before.id}"
    cause = served.api.get(address).json()["causes"][0]
    page = served.client.get(f"{address}&cause={cause['id']}").text
    assert cause["title"] in page and "found" in page and "Zebras" not in page


def test_the_page_of_a_large_run_does_not_wait_for_them(project, serve):
    done = run(ANSWERS, passes=260)
    served = serve()
    assert "Looking for what the failures" in served.client.get(f"/runs/{done.id}").text
    assert served.api.get(f"/runs/{done.id}").json()["causes"]
    assert NOTHING in served.client.get(f"/runs/{done.id}").text


def test_only_those_who_may_read_the_replies_get_causes(project, before, done):
    with project.workspace() as workspace:
        assert turnproof.compare(before, done).causes and causes_of(workspace, done.run)
        viewer = person(workspace, "viewer")
        for each in (before, done):
            workspace.store.runs.update(each.id, agent="bot")
        workspace.store.grants.give("bot", viewer.id, "viewer")
        theirs = acting(workspace, viewer)

        def seen():
            return runs.find_run(theirs, before.id), runs.find_run(theirs, done.id)

        assert causes_of(theirs, seen()[1]) == []
        with pytest.raises(Forbidden):
            runs.find_outlines(theirs, seen()[1], ResultFilter(cause="1"))
        workspace.store.runs.update(done.id, shared=True)
        assert causes_of(theirs, seen()[1]) and changes_between(theirs, *seen()).causes == []
