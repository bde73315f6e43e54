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


@pytest.mark.parametrize(("judged", "invalid", "code"), [(1, 99, 1), (2, 2, 1), (3, 2, 0)])
def test_most_cases_must_have_been_judged(project, judged, invalid, code):
    some = cases(map(str, range(judged))) + [{"ask": f"x{n}", "checks": ["equals"]} for n in range(invalid)]
    ran = project.run(some, "--min-pass-rate", 100, "-o", "junit.xml")
    assert (ran.code, ran.json["summary"]["invalid"]) == (code, invalid)
    project("export", "last", "-o", "exported.xml")
    assert faults_in("junit.xml") == faults_in("exported.xml") == ["Turnproof gate"] * code


@pytest.mark.parametrize("twice", [["-a", "x", "--agent=bot"], ["--min-pass-rate", 90, "--min-pass-rate", 2]])
def test_an_option_that_takes_one_value_is_refused_twice(project, twice):
    ran = project.run(cases("a"), *twice)
    assert (ran.code, "was given 2 times" in ran.err, asked) == (2, True, {})
