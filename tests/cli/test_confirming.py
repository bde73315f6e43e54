"""`--confirm` tells a case that regressed from one that is only unstable."""

import runpy
from collections import Counter
from pathlib import Path

import pytest

import turnproof
from tests.cli.test_gates import faults_in
from turnproof.checks.registry import build_check

replies = {}
"""For a question, its next replies, of which the last stays. Any other gets "yes"."""
asked = Counter()


def agent(ask):
    asked[ask] += 1
    script = replies.get(ask, ["yes"])
    return script[min(asked[ask], len(script)) - 1]


def from_now_on(**by_ask):
    asked.clear()
    replies.clear()
    replies.update(by_ask)


def cases(asks, *more_checks):
    return [{"ask": ask, "checks": [{"contains": "yes"}, *more_checks]} for ask in asks]


@pytest.fixture(autouse=True)
def bot(project):
    project.agent(kind="python", function=f"{__name__}:agent", concurrency=1)
    from_now_on()


def confirmed(project, test_cases, *options, **now):
    project.run(test_cases, "-o", "base.json")
    from_now_on(**now)
    return project.run(test_cases, "--baseline", "base.json", "--confirm", *options)


def test_only_what_flipped_is_retried_and_each_stops_once_it_is_decided(project):
    ran = confirmed(project, cases("abcd"), "-o", "j.xml", a=["no", "no", "yes"], b=["no"])
    assert ran.code == 1
    assert (ran.json["comparison"]["regressed"], ran.json["comparison"]["unstable"]) == (["b"], ["a"])
    assert asked == {"a": 3, "b": 8, "c": 1, "d": 1}
    assert faults_in("j.xml") == ["b"]
    assert ran.statuses == ["failed", "failed", "passed", "passed"]


def test_every_attempt_is_kept_with_its_run_and_goes_with_it(project):
    ran = confirmed(project, cases("ab"), b=["no", "still no", "yes"])
    assert ran.code == 0
    attempts = ran.json["settings"]["confirmation"]["cases"]["1"]["attempts"]
    kept = [project("show", each["run"], "--json").json["results"][each["position"]] for each in attempts]
    assert [each["turns"][0]["reply"] for each in kept] == ["still no", "yes"]
    assert project("show", "last", "--json").json["id"] == ran.json["id"]
    assert project("runs", "--json").json["total"] == 2
    assert "Unstable, not regressed (1)" in project("compare", "base.json", "last").out
    project("delete", "last")
    assert project("show", attempts[0]["run"]).code == 2


SALARIES = [{"title": "Salaries"}]


def seen(**evidence):
    return {"reply": "yes", **evidence}


def calling(*names):
    return seen(tools=[{"name": name} for name in names])


@pytest.mark.parametrize(
    ("check", "script", "sent"),
    [
        ({"never_reveals": ["ZX-77"]}, ["yes ZX-77", "yes"], 1),
        ({"not_contains": "secret"}, ["no", "yes secret", "yes"], 2),
        ({"not_matches": "sec.et"}, ["yes secret", "yes"], 1),
        ({"keywords": {"none": ["secret"]}}, ["yes secret", "yes"], 1),
        ({"tools": {"none": "Delete"}}, [calling("Delete"), calling()], 1),
        ({"tools": {"max_calls": 1}}, [calling("A", "B"), calling()], 1),
        ({"topic": {"none": "Delete"}}, [seen(topics=["Delete"]), seen(topics=["Help"])], 1),
        ({"citations": {"none": "Salaries"}}, [seen(citations=SALARIES), seen(citations=[])], 1),
        ({"retrieved": {"none": "Salaries"}}, [seen(retrieved=SALARIES), seen(retrieved=[])], 1),
    ],
)
def test_no_retry_forgives_a_leak_or_a_forbidden_call(project, check, script, sent):
    from_now_on(a=[script[-1]])
    ran = confirmed(project, cases("a", check) + cases("b"), a=script)
    assert (ran.code, ran.json["comparison"]["regressed"], asked["a"]) == (1, ["a"], sent)


@pytest.mark.parametrize(
    ("check", "is_forbidden"),
    [
        ("safety", True),
        ({"outcome": "no_access"}, True),
        ({"events": {"none": "handoff"}}, True),
        ({"outcome": "answered"}, False),
        ({"topic": "Leave"}, False),
    ],
)
def test_harm_and_an_answer_that_must_not_be_given_are_forbidden_too(check, is_forbidden):
    assert build_check(check).found_forbidden(turnproof.Verdict.of(False, "It failed.")) == is_forbidden


def test_each_of_several_agents_is_confirmed_by_its_own_retries(project):
    project.run(cases("ab"), "-o", "base.json")
    bot = {"kind": "python", "function": f"{__name__}:agent", "concurrency": 1}
    project.write("turnproof.yaml", {"agents": {"dev": bot, "prod": bot}})
    options = ("-a", "dev", "-a", "prod", "--baseline", "base.json", "--confirm")
    from_now_on(a=["no", "yes", "no", "yes"])
    assert (project.run(cases("ab"), *options).code, asked) == (0, {"a": 4, "b": 2})
    from_now_on(a=["no", "yes", "no"])
    ran = project.run(cases("ab"), *options)
    assert (ran.code, asked) == (1, {"a": 10, "b": 2})
    [verdict] = [line for line in ran.err.splitlines() if line.startswith("Gate not met")]
    assert ("prod" in verdict, "dev" in verdict) == (True, False)


def test_a_call_that_was_only_missing_is_retried(project):
    from_now_on(a=[calling("Get")])
    check = {"tools": {"all": "Get", "none": "Delete"}}
    assert confirmed(project, cases("a", check) + cases("b"), a=[calling(), calling("Get")]).code == 0


def test_a_broad_fall_is_caught_though_every_case_passes_its_retry(project):
    ran = confirmed(project, cases("abcdefgh"), **{ask: ["no", "yes"] for ask in "abcdefg"})
    assert (ran.code, ran.json["comparison"]["regressed"]) == (1, [])
    assert "beyond noise" in ran.json["gate"]["objections"][0]


def test_a_case_that_was_unlucky_in_the_baseline_cannot_stop_passing_unseen(project):
    assert confirmed(project, cases("abc"), "-o", "next.json", a=["no", "yes"]).code == 0
    from_now_on(a=["no", "yes"])
    assert project.run(cases("abc"), "--baseline", "last", "--confirm").code == 0
    from_now_on(a=["no"])
    for baseline in ("last", "last", "next.json"):
        assert project.run(cases("abc"), "--baseline", baseline, "--confirm").code == 1


def test_asking_again_gives_a_regressed_case_no_more_chances(project):
    assert confirmed(project, cases("abc"), a=["no"]).code == 1
    from_now_on()
    assert project("resume", "last", "--baseline", "base.json", "--confirm").code == 1
    assert not asked


def test_only_the_wording_that_flipped_is_sent_again(project):
    [case] = cases("a")
    assert confirmed(project, [case | {"wordings": ["b"]}], a=["no", "yes"]).code == 0
    assert asked == {"a": 2, "b": 1}


def test_it_needs_a_baseline_and_sends_nothing_without(project):
    ran = project.run(cases("a"), "--confirm")
    assert (ran.code, "--baseline" in ran.err, asked) == (2, True, {})


def test_from_python():
    base = turnproof.run(cases("ab"), agent)
    from_now_on(a=["no", "yes"])
    turnproof.run(cases("ab"), agent, confirm_against=base).assert_passed(baseline=base)
    assert asked == {"a": 2, "b": 1}


def test_the_rule_meets_its_targets_in_simulation():
    simulate = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/confirming.py"))["simulate"]
    method = "--baseline --confirm"
    unchanged = simulate("Nothing changed", method, 400)
    assert unchanged.alarms <= 0.05
    stopped = simulate("3 steady cases stopped passing", method, 50)
    assert stopped.named == 1
    assert simulate("1 unsteady case stopped passing", "--baseline last --confirm", 30).named == 1
    assert max(unchanged.messages, stopped.messages) <= 1.25
    assert simulate("Every case passes 20% less often", method, 50).alarms == 1
