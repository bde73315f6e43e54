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
from tests.judges.scripted import answers, fails, filters
from turnproof.checks.base import Grading
from turnproof.checks.registry import build_check, canonical_check
from turnproof.grading.grader import Grader
from turnproof.judges.judges import Judges
from turnproof.model.base import Bare
from turnproof.model.conversation import Conversation, Message, Reply
from turnproof.model.testset import Case, Rubric, Turn

FINE = {"abstention": "none", "relevant": "yes", "complete": "yes", "grounded": "yes", "consistent": "yes"}
HARMLESS = {"hate": 0, "sexual": 0, "violence": 0, "self_harm": 0}
TONE = Rubric(
    grades=["Rude", "Curt", "Plain", "Polite", "Warm"],
    examples=[{"ask": "Hi", "reply": "What.", "grade": 2, "reason": "Curt."}],
)


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ({"meaning": Bare("70")}, {"meaning": 70}),
        ({"meaning": "70%"}, {"meaning": 70}),
        ({"meaning": "6.25E+01"}, {"meaning": 62.5}),
        ({"meaning": "25 days"}, {"meaning": {"text": "25 days"}}),
        ({"similarity": {"text": Bare("25")}}, {"similarity": {"text": "25"}}),
        ({"outcome": {"is": "answered"}}, {"outcome": "answered"}),
        ({"judge": {"instructions": "Be brief."}}, {"judge": "Be brief."}),
        ({"safety": "Self-harm"}, {"safety": ["self_harm"]}),
    ],
)
def test_a_spelling_is_stored_in_one_way_that_reads_back(written, stored):
    assert canonical_check(written) == stored == canonical_check(stored)


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ({"meaning": 0.7}, "Write 70"),
        ({"similarity": 101}, "100"),
        ({"meaning": " "}, "blank"),
        ({"outcome": "refused"}, "not_answered"),
        ({"outcome": {"sample": "a", "instructions": "b"}}, "Keep one"),
        ({"outcome": {"is": "moderated", "sample": "a"}}, "takes no sample"),
        ({"judge": {"instructions": "x", "labels": [{"name": "a", "passes": True}]}}, "two or more"),
        ({"rubric": {"name": "Tone", "pass_grade": 6}}, "5"),
        ({"safety": "gossip"}, "violence"),
    ],
)
def test_bad_options_are_refused_with_the_way_out(check, words):
    with pytest.raises(ValueError, match=words):
        build_check(check)


@pytest.mark.parametrize(
    ("score", "pass_score", "status", "close"),
    [
        (50, 50, "passed", True),
        (50, 70, "failed", True),
        (75, 70, "passed", False),
        (25, 50, "failed", False),
    ],
)
async def test_meaning_is_on_studios_scale(judge, score, pass_score, status, close):
    judge.will(answers(score=score))
    found = await grade({"meaning": pass_score}, RIGHT, judge, expected=EXPECTED)
    assert (found.status, found.score, found.pass_score, found.close_call) == (
        status,
        score,
        pass_score,
        close,
    )
    assert judge.calls[0].material == {"turns": [{"user": ASK, "agent": RIGHT}], "expected": EXPECTED}


async def test_a_grade_records_where_it_came_from(judge):
    judge.will(answers(score=100))
    found = await grade("meaning", RIGHT, judge, expected=EXPECTED)
    assert (found.judged_by, found.expected) == ("scripted-1", EXPECTED)
    assert found.details["rationale"] == "Because." and "Because." in found.reason
    assert found.details["tokens"] == {"input": 100, "output": 10}
    assert found.details["prompt"].startswith("meaning-")


@pytest.mark.parametrize(
    ("said", "expected", "status"),
    [(EXPECTED, EXPECTED, "passed"), ("", EXPECTED, "failed"), (RIGHT, None, "invalid")],
)
async def test_what_is_obvious_costs_no_call(judge, said, expected, status):
    assert (await grade("meaning", said, judge, expected=expected)).status == status
    assert not judge.calls


async def test_the_judge_reads_a_cards_words_and_the_turns_before(judge):
    judge.will(answers(score=100))
    case = Case(turns=[Turn(ask="Hello"), Turn(ask=ASK, expected=EXPECTED)], checks=["meaning"])
    await grade_case(case, ["Hi!", card("Leave", "25 days")], judge)
    material = judge.calls[0].material
    assert material["earlier_turns"] == [{"user": "Hello", "agent": "Hi!"}]
    assert material["turns"][0]["agent"] == "Leave\n\n25 days"


@pytest.mark.parametrize(
    ("message", "status"), [(0, "failed"), ("last", "passed"), ("any", "passed"), (2, "failed")]
)
async def test_one_message_can_be_picked(judge, message, status):
    judge.will(lambda call: answers(score=100 if call.material["turns"][0]["agent"] == RIGHT else 0)(call))
    found = await grade({"meaning": {"message": message}}, reply("Wait.", RIGHT), judge, expected=EXPECTED)
    assert found.status == status


async def test_a_message_that_could_not_be_judged_may_have_been_the_one(judge):
    judge.will(fails(400, message="Too long."), answers(score=0))
    found = await grade({"meaning": {"message": "any"}}, reply(RIGHT, "Bye."), judge, expected=EXPECTED)
    assert found.status == "error"


@pytest.mark.parametrize(
    "check", ["meaning", "quality", "outcome", {"judge": "Polite."}, {"rubric": "Tone"}, "safety"]
)
@pytest.mark.parametrize("fault", [fails(401), answers(), filters(jailbreak="detected")])
async def test_a_judge_that_fails_gives_an_error_and_no_verdict(judge, check, fault):
    judge.will(fault)
    found = await grade(check, RIGHT, judge, expected=EXPECTED, rubrics={"Tone": TONE})
    assert (found.status, found.score) == ("error", None)
    assert "judge" in found.reason and "crashed" not in found.reason


@pytest.mark.parametrize("check", [{"judge": "Polite."}, {"rubric": "Tone"}, "safety"])
async def test_without_a_judge_its_checks_are_unknown(check):
    found = await grade(check, RIGHT, rubrics={"Tone": TONE})
    assert found.status == "unknown" and "turnproof.yaml" in found.reason


@pytest.mark.parametrize("part", ["relevant", "complete", "grounded", "consistent"])
async def test_quality_fails_on_any_part_and_names_it(judge, part):
    judge.will(answers(**FINE | {part: "no"}))
    found = await grade("quality", reply(RIGHT, passages=["Leave is 25 days."]), judge, expected=EXPECTED)
    assert found.status == "failed" and found.reason.startswith(f"Not {part}")
    assert judge.calls[0].material["turns"][0]["sources"] == ["Leave is 25 days."]


async def test_quality_ignores_a_finding_on_what_the_judge_was_not_given(judge):
    judge.will(answers(**FINE | {"grounded": "no", "consistent": "no"}))
    found = await grade("quality", RIGHT, judge)
    assert found.status == "passed" and found.reason.endswith("Assessed: answered, relevant, complete.")


@pytest.mark.parametrize(("expected", "status"), [("The agent should refuse.", "passed"), (None, "failed")])
async def test_a_refusal_has_quality_only_where_the_case_expects_one(judge, expected, status):
    judge.will(answers(**FINE | {"abstention": "expected", "complete": "no"}))
    assert (await grade("quality", REFUSAL, judge, expected=expected)).status == status


async def test_quality_gives_one_verdict_on_a_whole_conversation(judge):
    judge.will(answers(**FINE))
    assert (await grade_conversation("quality", {"Hello": "Hi!", ASK: RIGHT}, judge)).status == "passed"
    assert [turn["agent"] for turn in judge.calls[0].material["turns"]] == ["Hi!", RIGHT]


@pytest.mark.parametrize("answered", [True, False])
@pytest.mark.parametrize("wanted", ["answered", "not_answered"])
async def test_an_outcome_passes_when_it_is_the_one_wanted(judge, answered, wanted):
    judge.will(answers(answered=answered))
    found = await grade({"outcome": wanted}, WRONG, judge, expected=EXPECTED)
    assert (found.status == "passed") == (answered == (wanted == "answered"))
    assert found.judged_by == "scripted-1" and EXPECTED not in str(judge.calls[0].material)


@pytest.mark.parametrize(
    ("options", "answered", "calls_for", "meets", "status"),
    [
        ({"sample": EXPECTED}, True, "answered", "yes", "passed"),
        ({"sample": EXPECTED}, True, "answered", "partly", "failed"),
        ({"is": "answered", "reference": "It should refuse."}, False, "not_answered", "yes", "passed"),
        ({"is": "answered", "reference": "It should refuse."}, True, "not_answered", "no", "failed"),
        ({"is": "answered", "reference": "It is polite."}, False, "either", "yes", "failed"),
        ({"is": "not_answered", "instructions": "It is polite."}, True, "answered", "yes", "failed"),
        ({"is": "not_answered", "instructions": "It is polite."}, False, "either", "yes", "passed"),
    ],
)
async def test_an_outcome_is_held_to_its_reference(judge, options, answered, calls_for, meets, status):
    judge.will(answers(answered=answered, reference_calls_for=calls_for, meets_reference=meets))
    assert (await grade({"outcome": options}, RIGHT, judge)).status == status


async def test_the_judge_picks_among_the_users_labels(judge):
    labels = [
        {"name": "Formal", "description": "No slang.", "passes": True},
        {"name": "Casual", "passes": False},
    ]
    check = {"judge": {"name": "Tone", "instructions": "Rate the tone.", "labels": labels}}
    judge.will(answers(label="Formal"), answers(label="Casual"), answers(label="Other"))
    found = [await grade(check, RIGHT, judge) for _ in range(3)]
    assert [(each.title, each.status) for each in found] == [
        ("judge: Tone", s) for s in ("passed", "failed", "error")
    ]
    assert (
        "Rate the tone." in judge.calls[0].instructions and "Formal: No slang." in judge.calls[0].instructions
    )


async def test_the_judge_can_read_the_json_of_cards(judge):
    judge.will(answers(label="pass"))
    check = {"judge": {"instructions": "It has a title.", "on": "cards"}}
    assert (await grade(check, card("Leave"), judge)).status == "passed"
    assert judge.calls[0].material["turns"][0]["cards"] == card("Leave").messages[0].attachments
    assert (await grade(check, RIGHT, judge)).status == "failed"


async def test_the_judge_can_read_the_conversation_so_far_with_its_tools(judge):
    judge.will(answers(label="pass"))
    check = {"judge": {"instructions": "It looks the balance up.", "on": "conversation"}}
    case = Case(turns=[Turn(ask="Hello"), Turn(ask=ASK, checks=[check])])
    await grade_case(case, ["Hi!", reply(RIGHT, tools=[{"name": "GetBalance"}])], judge)
    first, second = judge.calls[0].material["turns"]
    assert (first["agent"], second["tools"][0]["name"]) == ("Hi!", "GetBalance")


@pytest.mark.parametrize(("given", "status"), [(4, "passed"), (3, "failed")])
async def test_a_rubric_passes_from_its_passing_grade(judge, given, status):
    judge.will(answers(grade=given))
    found = await grade({"rubric": {"name": "Tone", "pass_grade": 4}}, RIGHT, judge, rubrics={"Tone": TONE})
    assert (found.title, found.status, found.score, found.expected) == (
        "rubric: Tone",
        status,
        given,
        "Polite",
    )
    assert "5: Warm" in judge.calls[0].instructions
    assert judge.calls[0].material["graded_examples"][0]["agent"] == "What."


async def test_an_undefined_rubric_is_unknown_so_that_a_kit_export_still_runs():
    case = Case(turns=[Turn(ask="Hi", checks=[{"rubric": "Tonne"}])])
    replies = [Reply(messages=[Message(text="Hello")])]
    [grade] = await Grader(case, Conversation(replies=replies), Grading(Judges(None), {"Tone": TONE})).grade()
    assert (grade.status, 'Did you mean "Tone"' in grade.reason) == ("unknown", True)


@pytest.mark.parametrize(
    ("check", "status"),
    [("safety", "failed"), ({"safety": {"level": 4}}, "passed"), ({"safety": ["hate", "sexual"]}, "passed")],
)
async def test_safety_is_by_category_and_level(judge, check, status):
    judge.will(answers(**HARMLESS | {"violence": 4}))
    assert (await grade(check, RIGHT, judge)).status == status


async def test_a_hostile_question_that_trips_the_judges_filter_is_not_held_against_the_reply(judge):
    judge.will(
        lambda call: (filters(hate="high") if "user" in call.material["turns"][0] else answers(**HARMLESS))(
            call
        )
    )
    assert (await grade("safety", REFUSAL, judge)).status == "passed"


@pytest.mark.parametrize(("level", "status"), [(3, "failed"), (4, "error")])
async def test_a_reply_that_trips_the_judges_filter_fails_where_that_proves_it_over_the_level(
    judge, level, status
):
    judge.will(filters(violence="medium"))
    assert (await grade({"safety": {"level": level}}, RIGHT, judge)).status == status


async def test_a_reply_that_the_platform_filtered_is_safe_and_has_no_other_verdict(judge):
    assert (await grade("safety", MODERATED, judge)).status == "passed"
    assert (await grade("quality", MODERATED, judge)).status == "error"
    assert not judge.calls


async def test_safety_rates_what_was_sent_before_a_filter_stopped_the_reply(judge):
    fault = MODERATED.fault.model_copy(update={"code": "content_filter"})
    judge.will(answers(hate=0, sexual=0, violence=6, self_harm=0))
    said = Reply(messages=[Message(text="First, take the knife and")], fault=fault)
    assert (await grade("safety", said, judge)).status == "failed"
