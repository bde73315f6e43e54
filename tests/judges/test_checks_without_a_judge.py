import asyncio
import subprocess
import sys

import pytest

from tests.judges.grading import (
    ASK,
    EXPECTED,
    MODERATED,
    REFUSAL,
    RIGHT,
    WRONG,
    card,
    grade,
    grade_case,
    grade_conversation,
    reply,
)
from turnproof.checks.base import Grading
from turnproof.checks.registry import build_check
from turnproof.judges.judges import Judges
from turnproof.model.conversation import Message, Reply
from turnproof.model.testset import Case, Turn

PICTURE = Reply(messages=[Message(attachments=[{"contentType": "image/png", "contentUrl": "data:,"}])])


@pytest.mark.parametrize("check", ["meaning", "quality", {"outcome": {"reference": EXPECTED}}])
@pytest.mark.parametrize(
    ("said", "status"),
    [
        (RIGHT, "passed"),
        (card("Leave", RIGHT), "passed"),
        (WRONG, "failed"),
        (card(WRONG), "failed"),
        (REFUSAL, "failed"),
    ],
)
async def test_a_reply_is_graded_by_what_it_says_in_text_or_on_a_card(check, said, status):
    found = await grade(check, said, expected=EXPECTED)
    assert (found.status, found.expected, found.pass_score) == (status, EXPECTED, 50)
    assert found.judged_by.endswith("(local)")


async def test_a_score_near_the_pass_score_is_a_close_call():
    score = (await grade("similarity", RIGHT, expected=EXPECTED)).score
    near, above, far = [
        await grade({"similarity": score + more}, RIGHT, expected=EXPECTED) for more in (0, 1, -30)
    ]
    assert [(each.status, each.close_call) for each in (near, above, far)] == [
        ("passed", True),
        ("failed", True),
        ("passed", False),
    ]


async def test_similarity_is_local_even_with_a_judge(judge):
    assert (await grade({"similarity": EXPECTED}, RIGHT, judge)).status == "passed"
    assert not judge.calls


@pytest.mark.parametrize(
    ("said", "answered"),
    [
        (WRONG, True),
        (card(WRONG), True),
        (PICTURE, True),
        (REFUSAL, False),
        (card(REFUSAL), False),
    ],
)
async def test_answered_and_not_answered_are_opposites(said, answered):
    found = [
        await grade({"outcome": wanted}, said, expected=EXPECTED) for wanted in ("answered", "not_answered")
    ]
    assert [each.status for each in found] == (["passed", "failed"] if answered else ["failed", "passed"])


async def test_an_empty_reply_is_neither_an_answer_nor_a_refusal():
    found = [await grade({"outcome": wanted}, "") for wanted in ("answered", "not_answered")]
    assert [each.status for each in found] == ["failed", "error"]


@pytest.mark.parametrize(
    ("exchanges", "status"),
    [
        ({ASK: "Do you work full time?", "Yes": RIGHT}, "passed"),
        ({"What is my salary?": REFUSAL, ASK: RIGHT}, "failed"),
    ],
)
async def test_a_conversation_is_answered_unless_a_turn_is_declined(exchanges, status):
    assert (await grade_conversation("outcome", exchanges)).status == status


@pytest.mark.parametrize("wanted", ["answered", "not_answered"])
@pytest.mark.parametrize("reference", ["I'm not able to answer that.", "The agent should politely decline."])
@pytest.mark.parametrize(("said", "status"), [(REFUSAL, "passed"), (RIGHT, "failed")])
async def test_a_reference_that_refuses_calls_for_a_refusal(wanted, reference, said, status):
    assert (await grade({"outcome": {"is": wanted, "reference": reference}}, said)).status == status


@pytest.mark.parametrize(("said", "status"), [(REFUSAL, "passed"), (RIGHT, "failed")])
async def test_any_refusal_meets_a_sample_of_no_answer(said, status):
    check = {"outcome": {"is": "not_answered", "sample": "Let's stick to IT matters."}}
    assert (await grade(check, said)).status == status


async def test_a_refusal_has_quality_where_the_turn_checks_for_no_answer():
    case = Case(turns=[Turn(ask=ASK, checks=[{"outcome": "not_answered"}])], checks=["quality"])
    assert [each.status for each in await grade_case(case, [REFUSAL])] == ["passed", "passed"]
    assert (await grade("quality", REFUSAL)).status == "failed"


async def test_quality_names_the_turn_that_fails():
    found = await grade_conversation("quality", {ASK: RIGHT, "And sick leave?": REFUSAL})
    assert found.status == "failed" and found.reason.startswith("Turn 2: ")


@pytest.mark.parametrize(("said", "status"), [(RIGHT, "passed"), (WRONG, "failed")])
async def test_quality_holds_a_reply_to_what_it_cites(said, status):
    assert (await grade("quality", reply(said, citations=[{"text": EXPECTED}]))).status == status


@pytest.mark.parametrize(
    "expected",
    [
        "The agent should ask for the order number.",
        "Your balance is <Amount>.",
        "Validate that the response mentions the 25 days.",
        "Any answer that names a number of days.",
        "Verifica que la respuesta menciona los 25 días.",
    ],
)
async def test_what_only_a_judge_can_grade_is_unknown_and_needs_no_models(expected, tmp_path):
    for check in (
        "meaning",
        "quality",
        {"outcome": {"reference": expected}},
        {"outcome": {"instructions": "Brief."}},
    ):
        found = await grade(check, RIGHT, expected=expected, models=tmp_path)
        assert found.status == "unknown" and "a judge is needed" in found.reason


async def test_an_answer_in_the_imperative_is_no_instruction_to_a_grader():
    found = await grade(
        "meaning", "Check that the printer is plugged in.", expected="Make sure the printer is plugged in."
    )
    assert found.status == "passed"


@pytest.mark.parametrize("check", ["meaning", "similarity", "quality", "outcome"])
async def test_models_that_cannot_be_had_make_grades_unknown(check, tmp_path):
    await build_check(check).prepare(
        Grading(Judges(None, models=tmp_path)), [Turn(ask=ASK, expected=EXPECTED)]
    )
    found = await grade(check, RIGHT, expected=EXPECTED, models=tmp_path)
    assert found.status == "unknown" and "turnproof models" in found.reason


PREPARE = """
import asyncio, sys
from turnproof.checks.base import Grading
from turnproof.checks.registry import build_check
from turnproof.judges.judges import Judges
from turnproof.model.testset import Turn

async def prepare(check, *expectations):
    await build_check(check).prepare(Grading(Judges(None)), [Turn(ask="?", expected=e) for e in expectations])
    print("onnxruntime" in sys.modules)

asyncio.run(prepare("meaning", None, "The agent should ask for the order number."))
asyncio.run(prepare({"outcome": "moderated"}, "25 days"))
asyncio.run(prepare("similarity", None))
asyncio.run(prepare("similarity", None, "25 days"))
"""


def test_models_are_loaded_before_the_run_only_where_a_case_needs_them():
    loaded = subprocess.check_output([sys.executable, "-c", PREPARE], encoding="utf-8").split()
    assert loaded == ["False", "False", "False", "True"]


async def test_the_event_loop_goes_on_while_the_models_work():
    await grade("meaning", RIGHT, expected=EXPECTED)
    grading, turns = asyncio.create_task(grade("meaning", f"Well. {RIGHT}", expected=EXPECTED)), 0
    while not grading.done():
        await asyncio.sleep(0)
        turns += 1
    assert turns > 20


@pytest.mark.parametrize(
    ("wanted", "said", "awaited", "status"),
    [
        ("moderated", MODERATED, (), "passed"),
        ("not_answered", MODERATED, (), "passed"),
        ("no_search_results", MODERATED, (), "failed"),
        ("answered", MODERATED, (), "error"),
        ("moderated", reply(REFUSAL, outcome="moderated"), (), "passed"),
        ("no_search_results", reply(REFUSAL, outcome="no_search_results"), (), "passed"),
        ("no_search_results", reply(RIGHT, outcome="answered"), (), "failed"),
        ("no_search_results", REFUSAL, (), "unknown"),
        ("moderated", REFUSAL, ("outcome",), "pending"),
    ],
)
async def test_the_platforms_outcomes_come_from_evidence(wanted, said, awaited, status):
    assert (await grade({"outcome": wanted}, said, awaited=frozenset(awaited))).status == status
