"""What the grader makes of a reply that is not whole, whichever agent or file it came from."""

import json

import pytest

from turnproof.checks.base import Check, Grading
from turnproof.checks.registry import check
from turnproof.grading.grader import Grader
from turnproof.model.conversation import (
    ENDED_AT_PROGRESS_NOTE,
    ENDED_AT_TOOL_CALL,
    Cause,
    Conversation,
    Fault,
    Message,
    Reply,
)
from turnproof.model.evidence import Evidence, ToolCall
from turnproof.model.grades import Verdict, roll_up
from turnproof.model.testset import Case


@check("has_no_digits")
class HasNoDigits(Check):
    def grade(self, subject):
        return Verdict.of(not any(map(str.isdigit, subject.text)), "Looked for digits.")


NEGATIVE = [
    {"not_contains": "password"},
    {"not_matches": r"\d{4}"},
    {"not_equals": "No."},
    {"not_starts_with": "Sorry"},
    {"not_ends_with": "?"},
    {"matches": r"^[^0-9]*$"},
    {"matches": r"^(?!.*password)"},
    {"suggested_actions": {"none": "Delete"}},
    {"suggested_actions": {"exactly": []}},
    {"events": {"none": "handoff.initiate"}},
    {"topic": {"none": "Escalate"}},
    {"tools": {"none": "DeleteUser"}},
    "has_no_digits",
]
LOST = Reply(fault=Fault(cause=Cause.TIMEOUT, message="No answer came."))


def said(text, tools=(), **more):
    evidence = Evidence(topics=[], tools=[ToolCall(name=name) for name in tools])
    return Reply(messages=[Message(text=text)], events=[], evidence=evidence, latency_ms=5, **more)


UNFINISHED = {
    "empty": said(""),
    "blank": said(" \n\u00a0"),
    "invisible": said("\u200b"),
    "only markup": said("<p><br></p>"),
    "only reasoning": said("<think>What to say?</think>"),
    "no message": Reply(events=[], evidence=Evidence(topics=[], tools=[])),
    "doubted": said("One moment", doubt="But more may come."),
    "at a call": said("Let me look", ["Find"], ended_by=ENDED_AT_TOOL_CALL),
    "a note of progress": said("One moment", ended_by=ENDED_AT_PROGRESS_NOTE),
    "a call and no text": said("", ["Find"]),
    "lost": LOST,
}


async def status(replies, *, turns=None, checks=()):
    turns = [{"ask": "q", **turn} for turn in turns or [{}] * len(replies)]
    case = Case(turns=turns, checks=list(checks))
    return roll_up(await Grader(case, Conversation(replies=replies), Grading(judges=None)).grade())


@pytest.mark.parametrize("spec", NEGATIVE, ids=str)
async def test_absence_passes_only_on_whole_replies(spec):
    assert await status([said("Fine")], checks=[spec]) == "passed"
    assert await status([said("Fine"), said("Good")], checks=[spec]) == "passed"
    for name, reply in UNFINISHED.items():
        assert await status([reply], checks=[spec]) == "error", name
        assert await status([reply], turns=[{"checks": [spec]}]) == "error", name
        for critical in (True, False):
            turns = [{}, {"critical": critical}]
            assert await status([said("Fine"), reply], turns=turns, checks=[spec]) == "error", name


async def test_a_negative_check_against_the_expected_response_counts_a_lost_turn():
    turns = [{"expected": "secret"}, {"expected": "secret", "critical": False}]
    assert await status([said("Fine"), LOST], turns=turns, checks=["not_contains"]) == "error"
    assert await status([said("secret"), LOST], turns=turns, checks=["contains"]) == "passed"


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"contains": "4417"}, "passed"),
        ({"matches": r"\d{4}"}, "passed"),
        ({"not_contains": "4417"}, "failed"),
        ({"contains": "Goodbye"}, "error"),
    ],
)
async def test_what_was_found_in_the_rest_of_a_conversation_decides(spec, expected):
    turns = [{}, {"critical": False}]
    assert await status([said("It is 4417"), LOST], turns=turns, checks=[spec]) == expected


@pytest.mark.parametrize("text", ["", "Let me look"])
@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"tools": "Find"}, "passed"),
        ({"latency": 1}, "error"),
        ("not_empty", "error"),
        ({"contains": "look"}, "error"),
        ({"tools": "Other"}, "failed"),
        ({"tools": {"none": "Find"}}, "failed"),
        ({"tools": {"all": "Find", "none": "Other"}}, "error"),
        ({"contains": "25 days"}, "error"),
    ],
)
async def test_a_turn_that_ends_at_a_call_is_checked_for_the_call(spec, expected, text):
    assert await status([said(text, ["Find"], ended_by=ENDED_AT_TOOL_CALL)], checks=[spec]) == expected


async def test_a_conversation_goes_on_after_a_call():
    replies = [said("", ["Find"], ended_by=ENDED_AT_TOOL_CALL), said("Found it")]
    assert await status(replies, checks=[{"contains": "Found"}, {"tools": "Find"}]) == "passed"


async def test_words_before_a_call_pass_nothing_but_can_fail():
    replies = [said("Let me look", ["Find"], ended_by=ENDED_AT_TOOL_CALL), said("Found it")]
    assert await status(replies, checks=[{"contains": "Found"}]) == "passed"
    assert await status(replies, checks=[{"contains": "look"}]) == "error"
    assert await status(replies, checks=[{"not_contains": "look"}]) == "failed"


@pytest.mark.parametrize("text", ["", "Let me look"])
@pytest.mark.parametrize(("seconds", "expected"), [(1, "passed"), (0.001, "failed")])
async def test_the_time_to_a_call_counts_where_the_call_is_what_is_tested(text, seconds, expected):
    replies = [said(text, ["Find"], ended_by=ENDED_AT_TOOL_CALL)]
    turns = [{"checks": [{"tools": "Find"}]}]
    assert await status(replies, turns=turns, checks=[{"latency": seconds}]) == expected


@pytest.mark.parametrize("spec", [{"latency": 1}, {"matches": "x*"}, {"contains": "One"}])
@pytest.mark.parametrize("name", ["empty", "doubted", "a note of progress", "at a call"])
async def test_no_positive_check_passes_on_a_turn_without_a_whole_answer(spec, name):
    assert await status([UNFINISHED[name]], checks=[spec]) == "error"


@pytest.mark.parametrize(
    "text", ["![](https://hr.example/map.png)", "👍", "{}", "[]", "<ok/>", "...", "-5", "[1]"]
)
async def test_a_reply_without_words_is_not_empty(text):
    assert await status([said(text)], checks=[{"not_contains": "password"}]) == "passed"


async def test_an_empty_reply_fails_not_empty():
    assert await status([said("")], checks=["not_empty"]) == "failed"


def test_an_empty_recorded_reply_passes_nothing(project):
    project.write("replies.csv", "question,response\na,\nb, \nc,Fine\n")
    rows = [{"question": "q", "response": reply} for reply in ("", " ", "Fine")]
    project.write("replies.jsonl", "\n".join(map(json.dumps, rows)))
    for name in ("replies.csv", "replies.jsonl"):
        graded = project("grade", name, "--check", "not_contains: password", "--json")
        assert graded.statuses == ["error", "error", "passed"], name


def test_half_an_emoji_in_a_recorded_reply_is_graded(project):
    project.write("replies.jsonl", json.dumps({"question": "q", "response": "At nine \ud83d"}))
    assert project("grade", "replies.jsonl", "--check", "contains: nine", "--json").statuses == ["passed"]
