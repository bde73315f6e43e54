import copy

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.evidence.wire import call, event, message, plan, step, trace, user
from turnproof.evidence.activities import read_turn
from turnproof.evidence.platform_errors import fault_in
from turnproof.formats.recordings import read_recordings
from turnproof.model.conversation import Reply
from turnproof.model.errors import BadInput

seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)

CLAIM = {"position": 1, "@id": "cite:1", "appearance": {"name": "Policy", "text": "25 days", "url": "x://y"}}
FEEDBACK = {
    "gptAnswerState": "Answered",
    "summarizationOpenAIResponse": {"result": {"textCitations": [{"position": 2}]}},
}
MATCH = {
    "intentId": "7",
    "intentTitle": "Leave",
    "intentScore": {"score": 1, "properties": {"Title": "Leave"}},
}
SIGN_IN = {
    "contentType": "application/vnd.microsoft.card.oauth",
    "content": {"buttons": [{"value": "https://a?b"}]},
}
TURN = [
    message("", attachments=[SIGN_IN]),
    plan("bot.topic.Leave", "bot.action.Book", "P:UniversalSearchTool", shown={"bot.topic.Leave": "Leave"}),
    *step("bot.topic.Leave"),
    *step(
        "bot.action.Book", {"day": 1}, error={"userErrorCode": "aB", "message": "x"}, executionTime="00:00:01"
    ),
    *step("P:UniversalSearchTool", observation={"search_result": {"search_results": [{"Text": "found"}]}}),
    event("ConnectedAgentInitializeTraceData", {"botSchemaName": "child", "planStepId": "s1"}),
    event("DialogTracing", {"actions": [{"topicId": "bot.topic.Other", "actionType": "SendActivity"}]}),
    event(
        "GenerativeAnswersSupportData", {"gptAnswerState": "Answered", "searchResults": [{"snippet": "s"}]}
    ),
    trace("IntentRecognition", MATCH),
    trace("IntentCandidates", {"intentCandidates": [MATCH]}),
    trace("DialogRedirect", {"targetDialogId": "9"}),
    trace("KnowledgeTraceData", {"completionState": "Answered", "citedKnowledgeSources": ["bot.file.a_1"]}),
    trace("ErrorTraceData", {"errorCode": "Novel", "errorMessage": "Boom"}),
    trace(
        "ToolCallTrace:Failed", {"toolCallId": "2", "toolName": "b", "toolKind": "agent", "errorMessage": "x"}
    ),
    call("1", "weather", "started", filledParameters={"city": '"Oslo"'}),
    call("1", "weather", "completed", result="{}", durationMs=3),
    message(
        'It is 25 [1].\n[1]: cite:1 "Policy"',
        entities=[{"citation": [CLAIM]}],
        channelData={"pva:gpt-feedback": FEEDBACK},
        suggestedActions={"actions": [{"type": "imBack", "title": "More", "value": "more"}]},
        replyToId="q",
        timestamp="2027-01-02T10:00:01Z",
    ),
]
CONVERSATION = [
    message("Hello"),
    user("Leave?", id="q", timestamp="2027-01-02T10:00:00Z", value={"a": 1}),
    *TURN,
]
ODD = st.sampled_from(
    [None, True, 0, 1, -1.5, 10**400, "", " ", "event", "a.b", [], [None], [[]], [{}], {}, {"a": []}]
)


def places(data):
    for key in list(data) if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


@st.composite
def damaged(draw, activities):
    activities = copy.deepcopy(activities)
    every = list(places(activities))
    for index in draw(st.lists(st.integers(0, len(every) - 1), min_size=5, max_size=40)):
        holder, key = every[index]
        holder[key] = copy.deepcopy(draw(ODD))
    return activities


@seeded
@given(damaged(TURN), st.sampled_from(["live", "transcript"]))
def test_odd_shapes_give_a_reply_that_can_be_stored(activities, origin):
    reply = read_turn(activities, origin=origin)
    assert Reply.model_validate_json(reply.model_dump_json(exclude_defaults=True)) == reply


@seeded
@given(damaged(CONVERSATION))
def test_an_odd_recording_is_read_or_refused(activities):
    try:
        recorded = read_recordings("odd.json", {"activities": activities})
    except BadInput:
        return
    for case, conversation in zip(recorded.test_set.cases, recorded.conversations, strict=True):
        assert len(conversation.replies) in (len(case.turns), 0)  # none where only a greeting is left


@seeded
@given(st.lists(st.tuples(st.integers(0, len(TURN) - 1), st.integers(1, 30)), min_size=1, max_size=12))
def test_duplicates_change_nothing(repeats):
    activities = list(TURN)
    for index, later_by in repeats:
        activities.insert(activities.index(TURN[index]) + later_by, copy.deepcopy(TURN[index]))
    assert read_turn(activities) == read_turn(TURN)


@seeded
@given(st.text(max_size=80), st.text(max_size=80))
def test_no_wording_around_it_hides_the_platforms_footer(before, after):
    footer = "\nError code: Novel\nConversation Id: 1234\n"
    assert fault_in(before + footer + after).code == "Novel"
