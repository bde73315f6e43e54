"""A gate stops what got worse, and every report says the same."""

import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

import turnproof

passes = {}
"""How many times each question is answered well from now on. Any other always is."""
asked = Counter()


def agent(ask):
    asked[ask] += 1
    return "yes" if asked[ask] <= passes.get(ask, asked[ask]) else "no"


def from_now_on(**by_ask):
    asked.clear()
    passes.clear()
    passes.update(by_ask)


@pytest.fixture(autouse=True)
def bot(project):
    project.agent(kind="python", function=f"{__name__}:agent", concurrency=1)
    from_now_on()


def cases(asks):
    return [{"ask": ask, "checks": [{"equals": "yes"}]} for ask in asks]


def faults_in(name):
    [suite] = ElementTree.parse(name).getroot()
    at_fault = [
        case.get("name") for case in suite.iter("testcase") if case.find("skipped") is None and len(case)
    ]
    assert len(at_fault) == int(suite.get("failures")) + int(suite.get("errors"))
    assert len(suite.findall("testcase")) == int(suite.get("tests"))
    return at_fault


@pytest.mark.parametrize(
    ("before", "after", "later_cases", "objection", "at_fault"),
    [
        ({"a": 9}, {"a": 0}, "abcdefg", "1 case regressed", ["a"]),
        ({"a": 9}, {"a": 2}, "abcdefg", "1 case regressed", ["a"]),
        ({"a": 9}, {"a": 7}, "abcdefg", None, []),
        ({}, {"x": 0}, "abcdefx", "1 new case did not pass", ["x"]),
        ({}, {}, "abcdefx", None, []),
        (
            dict.fromkeys("abcdef", 9),
            dict.fromkeys("abcdef", 6),
            "abcdefg",
            "the set got worse beyond noise: 6 cases passed less often and 0 more often",
            ["Turnproof gate"],
        ),
        (dict.fromkeys("abcdef", 6), dict.fromkeys("abcdef", 9), "abcdefg", None, []),
    ],
)
def test_every_front_end_and_report_gives_one_verdict(
    project, before, after, later_cases, objection, at_fault
):
    from_now_on(**before)
    project.run(cases("abcdefg"), "--repeat", 10, "-o", "base.json")
    from_now_on(**after)
    ran = project.run(cases(later_cases), "--repeat", 10, "--baseline", "base.json", "-o", "run.md")
    gate = {"met": not objection, "objections": [objection] if objection else []}
    assert (ran.code, ran.json["gate"]) == (int(bool(objection)), gate)
    assert project("compare", "base.json", "last", "--json", "-o", "c.xml", "-o", "c.md").json["gate"] == gate
    assert faults_in("c.xml") == at_fault
    for name in ("run.md", "c.md"):
        verdicts = re.findall(r"Gate not met: (.*)\.\*\*", Path(name).read_text("utf-8"))
        assert verdicts == gate["objections"]
    if objection:
        with pytest.raises(AssertionError, match=objection):
            turnproof.results().assert_passed(baseline="base.json")
    else:
        turnproof.results().assert_passed(baseline="base.json")


@pytest.mark.parametrize("gate", [["last"], ["base.json", "-o", "./base.json"]])
def test_a_retry_after_a_regression_fails_again_until_it_is_mended(project, gate):
    from_now_on(c=0)
    base = project.run(cases("abc"), "-o", "base.json").json["id"]
    from_now_on(b=0, c=0)
    for _ in range(3):
        ran = project.run(cases("abc"), "--baseline", *gate)
        assert (ran.code, ran.json["comparison"]["base"]["id"]) == (1, base)
    from_now_on(c=0)
    mended = project.run(cases("abc"), "--baseline", *gate)
    assert mended.code == 0
    assert (
        project.run(cases("abc"), "--baseline", *gate).json["comparison"]["base"]["id"] == mended.json["id"]
    )


def test_a_retry_passes_over_other_sets_and_reruns_of_the_regression(project):
    base = project.run(cases("ab"), "-o", "base.json").json["id"]
    project.run(cases("xy"), name="Another")
    from_now_on(b=0)
    project.run(cases("ab"), "--baseline", "base.json")
    project("rerun", "last", "--only", "failed")
    assert project.run(cases("ab"), "--baseline", "last").json["comparison"]["base"]["id"] == base


def test_a_run_that_missed_its_gate_is_a_baseline_only_by_name_and_with_a_warning(project):
    from_now_on(b=0)
    missed = project.run(cases("ab"), "--min-pass-rate", 90, "-o", "missed.json").json["id"]
    refused = project.run(cases("ab"), "--baseline", "last")
    assert (refused.code, f"{missed}, missed its gate" in refused.err) == (2, True)
    for baseline in (missed, "missed.json"):
        accepted = project.run(cases("ab"), "--baseline", baseline)
        assert (accepted.code, "missed its own gate" in accepted.err) == (0, True)


def test_a_gate_that_was_missed_in_python_counts_too(project):
    before = turnproof.run(cases("ab"))
    from_now_on(b=0)
    after = turnproof.run(cases("ab"))
    with pytest.raises(AssertionError, match="1 case regressed"):
        after.assert_passed(baseline=before)
    assert project.run(cases("ab"), "--baseline", "last").code == 1
    with pytest.warns(UserWarning, match="missed its own gate"):
        turnproof.run(cases("ab")).assert_passed(baseline=after)


@pytest.mark.parametrize(("judged", "invalid", "code"), [(1, 99, 1), (2, 2, 1), (3, 2, 0)])
def test_most_cases_must_have_been_judged(project, judged, invalid, code):
    some = cases(map(str, range(judged))) + [{"ask": f"x{n}", "checks": ["equals"]} for n in range(invalid)]
    ran = project.run(some, "--min-pass-rate", 100, "-o", "junit.xml")
    assert (ran.code, ran.json["summary"]["invalid"]) == (code, invalid)
    project("export", "last", "-o", "exported.xml")
    assert faults_in("junit.xml") == faults_in("exported.xml") == ["Turnproof gate"] * code


@pytest.mark.parametrize(
    "twice", [["-c", "1", "--concurrency=2"], ["--min-pass-rate", 90, "--min-pass-rate", 2]]
)
def test_an_option_that_takes_one_value_is_refused_twice(project, twice):
    ran = project.run(cases("a"), *twice)
    assert (ran.code, "was given 2 times" in ran.err, asked) == (2, True, {})


def test_repeats_are_counted_as_results_not_cases(project):
    from_now_on(a=0)
    ran = project("run", project.write("set.yaml", {"cases": cases("abc")}), "--repeat", 2)
    assert "2 results did not pass" in ran.err
    assert "6 cases" not in ran.err and "All results" in ran.out


@pytest.mark.parametrize("first_gate", [None, ["--min-pass-rate", 50]])
def test_runs_that_got_worse_without_a_gate_do_not_become_the_baseline(project, first_gate):
    from_now_on(**({"c": 0} if first_gate else {}))
    base = project.run(cases("abc"), *(first_gate or [])).json["id"]
    from_now_on(b=0, c=0)
    worse = project.run(cases("abc")).json["id"]
    turnproof.run("set.yaml")
    ran = project.run(cases("abc"), "--baseline", "last")
    assert (ran.code, ran.json["comparison"]["base"]["id"]) == (1, base)
    assert project.run(cases("abc"), "--baseline", worse).code == 0
    assert project.run(cases("abc"), "--baseline", "last").code == 0


def test_a_first_run_with_failures_is_a_baseline_and_the_gate_says_what_it_accepts(project):
    from_now_on(b=0)
    project.run(cases("abc"))
    ran = project.run(cases("abc"), "--baseline", "last")
    assert (ran.code, "Its 1 failure will be accepted" in ran.err) == (0, True)
