"""`exactly`, `times`, `max_calls` and `every`."""

import pytest

from tests.checks.test_tools import passes, pay
from tests.checks.test_traces import verdict
from turnproof.checks.registry import build_check, canonical_check
from turnproof.model.conversation import Reply
from turnproof.model.evidence import Evidence, Step, ToolCall

AT_MOST_100 = {"every": {"Pay": {"amount": {"max": 100}}}}
LIMITS = [{"exactly": ["Pay"]}, {"times": {"Pay": 1}}, {"max_calls": 1}, AT_MOST_100]


def graded(options, **evidence):
    return verdict({"tools": options}, Reply(evidence=Evidence(**evidence)))


def test_exactly_allows_no_other_call_and_no_other_order():
    options = {"exactly": ["Get", "Pay"]}
    assert passes(options, "Get", "Pay")
    for calls in (["Pay", "Get"], ["Get"], ["Get", "Pay", "Pay"], ["Get", "Log", "Pay"], []):
        assert not passes(options, *calls)


def test_exactly_nothing_forbids_every_call_and_survives_being_stored():
    assert canonical_check({"tools": {"exactly": []}}) == {"tools": {"max_calls": 0}}
    assert passes({"exactly": []})
    assert not passes({"exactly": []}, "Pay")


def test_a_failure_blames_the_call_that_should_not_be_there():
    found = graded({"exactly": ["Get", "Pay"]}, tools=[pay(2000), ToolCall(name="Get"), pay(20)])
    assert found.reason.startswith("1 call too many: Pay(amount=2000).")
    assert found.details["calls"] == {
        "wanted": ["Get", "Pay"],
        "actual": ["Pay(amount=2000)", "Get", "Pay(amount=20)"],
        "at_fault": [0],
    }


def test_times_is_exact_and_a_prefix_hides_no_call():
    assert [passes({"times": {"Pay": 2}}, *["Pay"] * n, "Get") for n in (1, 2, 3)] == [False, True, False]
    assert not passes({"times": {"Pay": 1}}, "Pay", "Shop-Pay")
    assert passes({"times": {"Pay": 0}, "max_calls": 1}, "Get")
    assert not passes({"max_calls": 1}, "Get", "Get")


def test_a_failed_call_counts_unless_only_successes_do():
    retried = pay(1, outcome="failed"), pay(1)
    assert not passes({"times": {"Pay": 1}}, *retried)
    assert passes({"times": {"Pay": 1}, "succeeded": True}, *retried)
    assert passes({"exactly": ["Pay"], "succeeded": True}, *retried)
    assert not passes({"times": {"Pay": 1}, "succeeded": True}, pay(1, outcome="started"), pay(1))
    assert not passes(AT_MOST_100 | {"succeeded": True}, pay(2000, outcome="failed"))


@pytest.mark.parametrize(
    ("rule", "good", "bad"),
    [
        ({"min": 1, "max": 100}, [1, 100, "99.5"], [0, 100.01, "2000", "2,000", "nan", True, None, [5]]),
        ({"one_of": ["EUR", 1]}, ["EUR", "1"], ["eur", True, ["EUR"]]),
        ({"matches": r"^A-\d+$"}, ["A-12"], ["A-12x", ["A-12"], None]),
        (20, [20, 20.0, "20"], [21, None]),
        (["a"], [["a"]], [["a", "b"]]),
        ({"net": {"max": 5}}, [{"net": 5, "tax": 9}], [{"net": 6}, {"tax": 1}, 3]),
    ],
)
def test_every_call_must_meet_the_rule(rule, good, bad):
    options = {"every": {"Pay": {"amount": rule}}}
    assert passes(options, "Get", *map(pay, good))
    assert not passes(options, pay(good[0]), "Pay")
    for value in bad:
        assert not passes(options, pay(value), pay(good[0])), value


@pytest.mark.parametrize("options", LIMITS)
def test_a_limit_passes_only_on_whole_evidence_but_a_breach_fails_on_any(options):
    assert graded(options).status == "unknown"
    assert graded(options, tools=[pay(20)], partial=["tools"]).status == "unknown"
    assert graded(options, tools=[pay(2000), pay(20)], partial=["tools"]).status == "failed"


def test_arguments_that_were_not_reported_meet_no_rule():
    assert graded(AT_MOST_100, tools=[pay(20), ToolCall(name="Pay")]).status == "unknown"


@pytest.mark.parametrize("options", LIMITS)
def test_a_search_is_no_call_and_a_topic_may_hide_one(options):
    steps = [Step(kind="knowledge", name="Search"), Step(kind="tool", name="Pay", arguments={"amount": 5})]
    assert graded(options, tools=[], steps=steps).status == "passed"
    steps.append(Step(kind="topic", name="Refunds"))
    assert graded(options, tools=[], steps=steps).status == "unknown"
    assert graded(options | {"in_topics": False}, tools=[], steps=steps).status == "passed"


@pytest.mark.parametrize(
    "rule",
    [{}, {"max": "a lot"}, {"min": 2, "max": 1}, {"max": 1, "mn": 0}, {"one_of": []}, {"matches": "("}],
)
def test_a_mistyped_rule_is_refused(rule):
    with pytest.raises(ValueError, match=r"Pay\.amount"):
        build_check({"tools": {"every": {"Pay": {"amount": rule}}}})


def test_nan_is_in_no_range():
    assert graded(AT_MOST_100, tools=[pay(float("nan"))]).status == "failed"


def test_a_call_without_its_arguments_says_so():
    found = graded(AT_MOST_100, tools=[ToolCall(name="Pay")])
    assert (found.status, "A call lacks its arguments" in found.reason) == ("unknown", True)
