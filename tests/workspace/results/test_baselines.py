"""Comparisons and the baseline gate, on SQLite and on PostgreSQL."""

import asyncio
import json
import random

import pytest

import turnproof
from turnproof.workspace.results.runs import delete_run, find_run, stop_run
from turnproof.workspace.running.driver import store_for_workers
from turnproof.workspace.running.planning import RunOptions, plan_run
from turnproof.workspace.workspace import Workspace

meanwhile = []
"""What happens while the agent is asked."""
wrong = set()


def agent(ask):
    while meanwhile:
        with Workspace.open() as workspace:
            meanwhile.pop()(workspace)
    return "no" if ask in wrong else "yes"


@pytest.fixture(params=["sqlite", "postgresql"], autouse=True)
def either_store(request, project, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("TURNPROOF_DATABASE_URL", request.getfixturevalue("postgres").new_database())
    project.agent(kind="python", function=f"{__name__}:agent", concurrency=1)
    wrong.clear()


def cases(asks):
    return [{"ask": ask, "checks": [{"equals": "yes"}]} for ask in asks]


@pytest.mark.parametrize("later", ["ab", "cba"])
def test_a_baseline_that_is_deleted_during_the_run_still_guards_it(project, later):
    base = project.run(cases("ab")).json["id"]
    wrong.add("b")
    meanwhile.append(lambda workspace: delete_run(workspace, find_run(workspace, base)))
    ran = project.run(cases(later), "--baseline", base)
    assert (ran.code, ran.json["gate"]["objections"]) == (1, ["1 case regressed"])
    assert ran.json["comparison"]["regressed"] == ["b"]


def test_a_run_is_no_baseline_for_itself(project):
    turnproof.run(cases("ab"))
    wrong.add("b")
    later = turnproof.run(cases("ab"))
    with pytest.raises(AssertionError, match="1 case regressed"):
        later.assert_passed(baseline="last")
    with pytest.raises(AssertionError, match="this run itself"), pytest.warns(match="missed its own gate"):
        later.assert_passed(baseline=later)
    assert project("resume", "last", "--baseline", "last").code == 1


def test_a_baseline_that_was_cut_short_excuses_no_failure(project):
    many = cases(map(str, range(400)))
    meanwhile.append(lambda workspace: stop_run(workspace, find_run(workspace, "last")))
    base = project.run(many).json
    assert [base["results"][end]["status"] for end in (0, -1)] == ["passed", "skipped"]
    regraded = project("grade", base["id"], "--json").json
    assert project.run(many, "--baseline", base["id"]).code == 0
    wrong.add("399")
    for baseline in (base, regraded):
        ran = project.run(many, "--baseline", baseline["id"])
        assert (ran.code, "1 case did not pass and may have regressed" in ran.err) == (1, True)


def edited(project, change):
    data = project.run(cases("abc")).json
    change(data["results"])
    return project.write("base.json", data)


def test_an_edited_baseline_is_paired_by_its_ids(project):
    def drop_and_renumber(results):
        del results[0]
        for position, result in enumerate(results):
            result["position"] = position

    base = edited(project, drop_and_renumber)
    wrong.add("c")
    ran = project.run(cases("abc"), "--baseline", base)
    assert (ran.code, ran.json["comparison"]["regressed"], ran.json["comparison"]["added"]) == (
        1,
        ["c"],
        ["a"],
    )


@pytest.mark.parametrize(
    "change", [{"position": 0}, {"position": 1.5}, {"case_id": ["x"]}, {"case_id": None}, {"case": 5}]
)
def test_a_baseline_whose_results_cannot_be_told_apart_is_refused(project, change):
    base = edited(project, lambda results: results[1].update(change))
    ran = project.run(cases("abc"), "--baseline", base)
    assert (ran.code, "not a run that Turnproof exported" in ran.err) == (2, True)


def test_stored_and_exported_runs_compare_as_their_results_say(project):
    chance, tags = random.Random(1), ["100%", "it's %(x)s", "a\\b :c ?"]
    pool = [{"id": odd, "ask": odd} for odd in ("a,b", 'q"\\', "é 😀", "%s", "0")] + [{"ask": "twin"}] * 2
    pool = [
        case | {"tags": [tags[number % 3]], "checks": [{"equals": "yes"}]} for number, case in enumerate(pool)
    ]
    runs = []
    for number in range(7):
        wrong.clear()
        wrong.update(case["ask"] for case in chance.sample(pool, 3))
        some = pool if number < 3 else chance.sample(pool, 6)
        options = {2: ["--tag", tags[1]], 4: ["--check", "contains: yes"]}.get(number, [])
        runs.append(project.run(some, "--repeat", 1 + number % 3, *options).json)
    verdict = "failed" if runs[0]["results"][0]["status"] == "passed" else "passed"
    assert project("overrule", runs[0]["id"], 1, verdict).code == 0
    runs.append(project("rerun", runs[1]["id"], "--only", "failed", "--json").json)
    runs.append(project("grade", runs[5]["id"], "--check", "equals: 'no'", "--json").json)
    results = {}
    for run in runs:
        project("export", run["id"], "-o", f"{run['id']}.json")
        exported = json.loads((project.folder / f"{run['id']}.json").read_text("utf-8"))
        results[run["id"]] = {each["case_id"]: each for each in exported["results"]}
    for base, later in [chance.sample(list(results), 2) for _ in range(20)]:
        old, new = results[base], results[later]
        both = [(old[case], now) for case, now in new.items() if case in old]
        expected = {
            "regressed": [b["case"] for a, b in both if (a["status"], b["status"]) == ("passed", "failed")],
            "fixed": [b["case"] for a, b in both if (a["status"], b["status"]) == ("failed", "passed")],
            "changed": [b["case"] for a, b in both if a["definition"] != b["definition"]],
            "added": [each["case"] for case, each in new.items() if case not in old],
            "removed": [each["case"] for case, each in old.items() if case not in new],
        }
        for first in (base, f"{base}.json"):
            found = project("compare", first, later, "--json").json
            assert {kind: found[kind] for kind in expected} == expected


def test_cases_that_a_run_has_yet_to_reach_are_not_removed(project):
    base = project.run(cases("abc")).json["id"]
    with project.workspace() as workspace:
        waiting = plan_run(workspace, turnproof.load(cases("ab")), RunOptions())
        asyncio.run(store_for_workers(workspace, waiting))
    assert project("compare", base, "last", "--json").json["removed"] == ["c"]
    wrong.add("b")
    assert "the baseline is still running" in project.run(cases("abc"), "--baseline", "last").err
