import pytest

from tests.evidence.wire import event, message, plan, step, trace
from turnproof.checks.base import Grading, Subject
from turnproof.checks.registry import build_check
from turnproof.evidence.activities import read_turn
from turnproof.model.conversation import Reply
from turnproof.model.evidence import Citation, Evidence, ToolCall, Topic
from turnproof.model.testset import Turn

TRACED = read_turn(
    [
        plan("bot.topic.Untitled", "bot.action.Later", shown={"bot.topic.Untitled": "Book leave"}),
        *step("bot.topic.Untitled"),
        *step("bot.action.Office365-GetUserV2", {"who": {"id": "7", "active": True}, "top": 1}),
        *step("MCP:bot.topic.Hr:book_days", {"days": 2}, state="failed"),
        message("Booked."),
    ]
)
UNTRACED = read_turn([message("Booked.")])
DELEGATED = read_turn([*step("bot.InvokeConnectedAgentTaskAction.Payroll"), message("Paid.")])


def verdict(spec, *replies, awaited=()):
    grading = Grading(judges=None, awaited=frozenset(awaited))
    return build_check(spec).grade(Subject([Turn(ask="?")] * len(replies), replies, grading))


@pytest.mark.parametrize(
    ("spec", "status"),
    [
        ({"topic": "book LEAVE"}, "passed"),
        ({"topic": "bot.topic.Untitled"}, "passed"),
        ({"topic": "Untitled"}, "passed"),
        ({"topic": "Book"}, "failed"),
        ({"topic": "Hr"}, "failed"),
        ({"topic": ["Book leave", "Pay"]}, "failed"),
        ({"topic": {"any": ["Book leave", "Pay"]}}, "passed"),
        ({"topic": {"none": "Book leave"}}, "failed"),
        ({"topic": {"none": "Pay"}}, "passed"),
        ({"tools": ["Office 365 - Get user (V2)", "book_days", "Book leave"]}, "passed"),
        ({"tools": "Hr:book_days"}, "passed"),
        ({"tools": ["book_days", "Hr:book_days"]}, "failed"),
        ({"tools": "Later"}, "failed"),
        ({"tools": {"all": "Later", "planned": True}}, "passed"),
        ({"tools": {"none": "Later", "in_topics": False}}, "passed"),
        ({"tools": {"any": ["A", "B"]}}, "failed"),
        ({"tools": {"all": ["book_days", "Book leave", "A"], "pass_percent": 66}}, "passed"),
        ({"tools": {"all": ["book_days", "Book leave", "A"], "pass_percent": 67}}, "failed"),
        ({"tools": {"all": ["Book leave", "book_days"], "ordered": True}}, "passed"),
        ({"tools": {"all": ["book_days", "Book leave"], "ordered": True}}, "failed"),
        ({"tools": {"all": ["book_days", "book_days"], "ordered": True}}, "failed"),
        ({"tools": {"all": "book_days", "succeeded": True}}, "failed"),
        ({"tools": {"none": "book_days", "succeeded": True}}, "failed"),
        ({"tools": {"arguments": {"Office365-GetUserV2": {"who": {"id": 7}, "top": 1.0}}}}, "passed"),
        ({"tools": {"arguments": {"Office365-GetUserV2": {"top": True}}}}, "failed"),
        ({"tools": {"arguments": {"Other": {"days": 2}}}}, "failed"),
    ],
)
def test_whole_traces_decide_at_once(spec, status):
    assert verdict(spec, TRACED, awaited={"topics", "tools"}).status == status


def test_a_reason_names_what_was_wanted_and_all_that_was_seen():
    assert verdict({"tools": {"all": "Pay", "arguments": {"book_days": {"days": 3}}}}, TRACED).reason == (
        'Not called: "Pay". The arguments of "book_days" differ at days: expected 3, found 2. Tools: '
        '"Later" (planned), "Untitled" (Book leave, topic), "Office365-GetUserV2", "Hr:book_days" (failed).'
    )


@pytest.mark.parametrize(
    "spec", [{"topic": "A"}, {"topic": {"none": "A"}}, {"tools": "A"}, {"tools": {"none": "A"}}]
)
@pytest.mark.parametrize("reply", [UNTRACED, DELEGATED])
def test_what_may_have_gone_unseen_neither_passes_nor_fails(spec, reply):
    assert verdict(spec, reply, awaited={"topics", "tools"}).status == "pending"
    unknown = verdict(spec, reply)
    assert (unknown.status, "`dataverse`" in unknown.reason) == ("unknown", True)


def test_what_a_partial_trace_does_show_decides():
    assert verdict({"tools": "Payroll"}, DELEGATED).status == "passed"
    assert verdict({"tools": {"all": "A", "none": "Payroll"}}, DELEGATED).status == "failed"


def test_a_turn_without_a_plan_called_no_tool_if_another_turn_showed_its_plan():
    assert (
        verdict({"tools": {"none": "Delete"}}, UNTRACED, read_turn(step("bot.action.Find"))).status
        == "passed"
    )
    assert verdict({"topic": {"none": "Goodbye"}}, UNTRACED, TRACED).status == "unknown"


def test_a_topic_that_runs_after_every_answer_was_not_triggered():
    after = trace("IntentRecognition", {"intentTitle": "After Response", "triggerUtterance": ""})
    reply = read_turn([trace("UnknownIntent", {}), after], origin="transcript")
    assert verdict({"topic": "After Response"}, reply).status == "failed"
    assert verdict({"topic": "UnknownIntent"}, reply).status == "passed"


def test_a_flow_called_inside_a_topic_may_be_any_tool():
    action = {"topicId": "bot.topic.Leave", "actionType": "InvokeFlowAction"}
    reply = read_turn([event("DialogTracing", {"actions": [action]})])
    assert verdict({"tools": {"none": "Delete"}}, reply).status == "unknown"


@pytest.mark.parametrize(
    "reply",
    [
        TRACED,
        read_turn([trace("IntentRecognition", {"intentTitle": "Book leave"})], origin="transcript"),
        read_turn([trace("UnknownIntent", {})], origin="transcript"),
    ],
)
def test_a_topic_that_ran_may_have_called_a_forbidden_tool_unseen(reply):
    unknown = verdict({"tools": {"none": "Delete"}}, reply, awaited={"tools"})
    assert (unknown.status, "turn off `in_topics`" in unknown.reason) == ("unknown", True)
    assert verdict({"tools": {"none": "Delete", "in_topics": False}}, reply).status == "passed"
    assert verdict({"tools": {"all": "Pay", "none": "Delete"}}, reply).status == "failed"


@pytest.mark.parametrize(("events", "status"), [(2, "unknown"), (3, "passed")])
def test_a_topic_of_an_earlier_turn_may_call_it_until_it_has_finished(events, status):
    earlier = [(Turn(ask="?"), read_turn(step("bot.topic.Leave")[:events]))]
    subject = Subject([Turn(ask="Yes")], [UNTRACED], Grading(judges=None), earlier)
    assert build_check({"tools": {"none": "Delete"}}).grade(subject).status == status


def test_plan_validation_waits_for_the_knowledge_sources_that_only_a_transcript_names():
    spec = {"tools": {"all": "HR policies", "planned": True}}
    search = [*step("P:UniversalSearchTool"), message("25 days.")]
    cited = trace("KnowledgeTraceData", {"citedKnowledgeSources": ["bot.topic.HRpolicies_x7Tq"]})
    assert verdict(spec, read_turn(search), awaited={"tools"}).status == "pending"
    assert verdict(spec, read_turn([*search, cited], origin="transcript")).status == "passed"
    assert verdict(spec, read_turn(search, origin="transcript")).status == "failed"


def test_another_kind_of_agents_topic_is_not_its_tool_and_unreported_arguments_are_unknown():
    reply = Reply(evidence=Evidence(topics=[Topic(name="refund")], tools=[ToolCall(name="lookup")]))
    assert verdict({"tools": "refund"}, reply).status == "failed"
    assert verdict({"tools": {"arguments": {"lookup": {"id": 1}}}}, reply).status == "unknown"


@pytest.mark.parametrize(
    ("citations", "spec", "status"),
    [
        ([Citation(title="Leave Policy")], "citations", "passed"),
        ([Citation(title="Leave Policy")], {"citations": "leave policy"}, "passed"),
        ([Citation(url="https://example.com/Leave%20Policy.pdf")], {"citations": "Leave Policy"}, "passed"),
        ([Citation(title="Leave Policy")], {"citations": ["Leave", "Pay"]}, "failed"),
        ([Citation()], {"citations": "Leave"}, "unknown"),
        ([], "citations", "failed"),
        (None, "citations", "unknown"),
    ],
)
def test_citations_are_present_or_from_a_source(citations, spec, status):
    assert verdict(spec, Reply(evidence=Evidence(citations=citations))).status == status


def test_a_transcript_that_dropped_its_citations_does_not_fail_for_it():
    marked = [message("25 days [1].")]
    assert verdict("citations", read_turn(marked)).status == "failed"
    assert verdict("citations", read_turn(marked, origin="transcript")).status == "unknown"


@pytest.mark.parametrize(
    "spec", ["topic", {"tools": []}, {"topic": " "}, {"tools": {"all": "A", "none": "a"}}, {"citations": ""}]
)
def test_a_check_that_could_not_fail_or_could_not_pass_is_refused(spec):
    with pytest.raises(ValueError, match=r"names|both|blank"):
        build_check(spec)
