import pytest

from turnproof.checks.base import Grading
from turnproof.checks.registry import build_check, canonical_check
from turnproof.grading.grader import Grader
from turnproof.judges.judges import Judges
from turnproof.model.conversation import Conversation, Message, Reply, SuggestedAction
from turnproof.model.testset import Case, Turn

CARD = {
    "type": "AdaptiveCard",
    "body": [{"type": "TextBlock", "text": 'Order "42"'}, {"type": "TextBlock", "id": "at", "text": "09:14"}],
    "actions": [{"type": "Action.Submit", "title": "OK", "data": {"n": 1}}],
}
ATTACHMENT = {"contentType": "application/vnd.microsoft.card.adaptive", "content": CARD}
LATER = {**CARD, "body": [CARD["body"][0], {"type": "TextBlock", "id": "at", "text": "17:30"}]}


async def graded(check, *messages, expected=None, latency_ms=100):
    case = Case(turns=[Turn(ask="q", expected=expected, checks=[canonical_check(check)])])
    messages = [Message(text=each) if isinstance(each, str) else each for each in messages]
    [grade] = await Grader(
        case, Conversation(replies=[Reply(messages=messages, latency_ms=latency_ms)]), Grading(Judges(None))
    ).grade()
    return grade


@pytest.mark.parametrize(
    ("name", "holds", "does_not"),
    [
        ("equals", "You get 25 days.", "You get 25 days"),
        ("contains", "25", "weeks"),
        ("starts_with", "You get", "get"),
        ("ends_with", "days.", "25"),
        ("matches", r"\d+ days", r"^\d+"),
    ],
)
async def test_each_operator_and_its_negation(name, holds, does_not):
    reply = ' You get 25 days [1].\n\n[1]: cite:1 "Policy"'
    checks = [{name: holds}, {name: does_not}, {f"not_{name}": holds}, {f"not_{name}": does_not}]
    assert [(await graded(check, reply)).status for check in checks] == [
        "passed",
        "failed",
        "failed",
        "passed",
    ]


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ({"equals": "One moment.\n\nDie Straße: Café"}, "passed"),
        ({"contains": {"text": "STRASSE", "ignore_case": True}}, "passed"),
        ({"matches": {"text": r"ONE\s\S", "ignore_case": True}}, "passed"),
        ({"starts_with": {"text": "Die", "message": 1}}, "passed"),
        ({"starts_with": {"text": "Die", "message": 0}}, "failed"),
        ({"starts_with": {"text": "Die", "message": "last"}}, "passed"),
        ({"equals": {"text": "One moment.", "message": "any"}}, "passed"),
        ({"not_contains": {"text": "moment", "message": "any"}}, "failed"),
        ({"not_contains": {"text": "absent", "message": 2}}, "failed"),
        ({"keywords": ["nothing", "CAFÉ"]}, "passed"),
        ({"keywords": {"all": ["nothing", "café"]}}, "failed"),
        ({"keywords": {"all": ["one  moment", "café"]}}, "passed"),
        ({"keywords": {"any": ["nothing"], "all": ["café"]}}, "failed"),
        ("not_empty", "passed"),
        ({"events": {"none": "handoff.initiate"}}, "unknown"),
        ("equals", "invalid"),
        ("keywords", "invalid"),
        ({"latency": 0.1}, "passed"),
        ({"latency": 0.099}, "failed"),
    ],
)
async def test_checks_on_a_reply_of_two_messages(check, status):
    assert (await graded(check, "One moment.", "Die Straße: Cafe\u0301")).status == status


async def test_a_check_without_a_text_takes_the_expected_response():
    assert (await graded("contains", "It is 25 days.", expected="25 days")).status == "passed"
    assert (await graded("keywords", "It costs 3,000.", expected="price, 3,000")).status == "passed"
    assert (await graded("keywords", "It costs 3.", expected="price, 3,000")).status == "failed"
    assert (await graded("matches", "x", expected="(")).status == "invalid"


async def test_a_card_counts_as_text_if_it_has_words():
    assert (await graded("not_empty", Message(text=" ", attachments=[ATTACHMENT]))).status == "passed"
    assert (await graded("not_empty", Message(attachments=[{"contentType": "image/png"}]))).status == "failed"


async def test_a_difference_that_quotations_hide_is_pointed_out():
    start = "Leave is earned month by month. " * 5
    assert "'5 days' for '0 days'" in (await graded({"equals": f"{start}20 days"}, f"{start}25 days")).reason


async def test_a_runaway_pattern_is_an_error_not_a_verdict():
    grade = await graded({"not_matches": {"text": "(a|aa)+$", "timeout": 0.05}}, "a" * 80 + "!")
    assert (grade.status, "timed out" in grade.reason) == ("error", True)


async def test_latency_that_was_not_recorded_is_unknown():
    assert (await graded({"latency": 1}, "x", latency_ms=None)).status == "unknown"


@pytest.mark.parametrize(
    ("options", "status", "said"),
    [
        ({}, "passed", "1 attachment"),
        ({"equals": [ATTACHMENT]}, "passed", ""),
        ({"equals": CARD}, "passed", ""),
        ({"equals": LATER}, "failed", 'body[1].text: expected "17:30", found "09:14"'),
        ({"equals": [{**ATTACHMENT, "content": LATER}]}, "failed", "[0].content.body[1].text"),
        ({"equals": LATER, "ignore": "body[*].text"}, "passed", ""),
        ({"equals": {"type": "AdaptiveCard"}}, "failed", "body: expected nothing"),
        ({"not_equals": LATER}, "passed", ""),
        ({"not_equals": CARD}, "failed", ""),
        ({"contains": '"title":"OK"'}, "passed", ""),
        ({"contains": 'Order "42"'}, "passed", ""),
        ({"not_contains": "OK"}, "failed", ""),
        ({"type": "AdaptiveCard", "body": [{"id": "at"}]}, "passed", ""),
        ({"subset": LATER}, "failed", "body[1].text"),
        ({"subset": LATER, "ignore": ["body[1].text"]}, "passed", ""),
        ({"subset": {"body": [{"text": "Lost"}]}, "ignore": "body[1].text"}, "failed", "body[0].text"),
        ({"subset": {"body": [{"id": "at"}, {"id": "at"}]}}, "failed", "found nothing"),
        ({"subset": {"actions": [{"data": {"n": True}}]}}, "failed", "actions[0].data.n"),
        ({"contains": "OK", "message": 0}, "failed", "no attachments"),
        ({"not_contains": "absent", "message": 0}, "failed", "no attachments"),
    ],
)
async def test_attachments(options, status, said):
    grade = await graded({"attachments": options}, "Here it is.", Message(attachments=[ATTACHMENT]))
    assert grade.status == status
    assert said in grade.reason


@pytest.mark.parametrize(
    ("value", "status"),
    [
        (None, "passed"),
        (["no"], "passed"),
        (["Yes", "Maybe"], "failed"),
        ({"any": ["Yes", "Maybe"]}, "passed"),
        ({"none": "No"}, "failed"),
        ({"exactly": ["Yes", "No"]}, "passed"),
        ({"exactly": ["No", "Yes"]}, "failed"),
        ({"exactly": []}, "failed"),
    ],
)
async def test_suggested_actions(value, status):
    offer = Message(suggested_actions=[SuggestedAction(title="Yes"), SuggestedAction(title="No")])
    assert (await graded({"suggested_actions": value}, offer)).status == status


@pytest.mark.parametrize(
    "check",
    [
        {"contains": ""},
        {"keywords": []},
        {"matches": "("},
        {"latency": 0},
        {"attachments": "{"},
        {"suggested_actions": []},
    ],
)
def test_a_check_that_could_not_mean_anything_is_refused(check):
    with pytest.raises(ValueError):
        build_check(check)
