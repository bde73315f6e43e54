import json

import pytest

from tests.evidence.wire import message, step, user
from turnproof.formats.recordings import read_recordings
from turnproof.model.errors import BadInput


def test_every_recording_gives_what_its_manifest_says(shared):
    folder = shared / "data" / "recordings"
    for entry in json.loads((folder / "manifest.json").read_text("utf-8"))["files"]:
        recorded = read_recordings(entry["file"], json.loads((folder / entry["file"]).read_text("utf-8")))
        replies = [reply for conversation in recorded.conversations for reply in conversation.replies]
        for labels, reply in zip(entry["turns"], replies, strict=True):
            evidence = reply.evidence
            kinds = [step.kind for step in evidence.steps or () if step.outcome != "planned"]
            found = {
                "topics": [topic.name for topic in evidence.topics or ()],
                "tools": [call.name for call in evidence.tools or ()],
                "citations": len(evidence.citations or ()),
                "knowledge_searches": kinds.count("knowledge"),
                "cited_knowledge_sources": len(evidence.cited_knowledge_sources),
                "unknown_intent": evidence.intent == "UnknownIntent",
                "error_code": reply.fault and reply.fault.code,
                # A sign-in card that single sign-on answered is never shown to the user.
                "agent_messages": len(reply.messages) + str(labels.get("attachments")).count("oauth"),
            }
            assert {key: value for key, value in found.items() if value} == {
                key: labels[key] for key in found if labels.get(key)
            }, (entry["file"], labels)


def test_grade_reports_what_the_manifest_says(shared, project):
    folder = shared / "data" / "recordings"
    for entry in json.loads((folder / "manifest.json").read_text("utf-8"))["files"]:
        graded = project("grade", folder / entry["file"], "--check", "not_empty", "--json")
        [result] = graded.json["results"]
        reached = [] if result["status"] == "skipped" else result["turns"]  # a greeting alone reaches none
        assert [(turn["topics"], turn["tools"], len(turn["citations"])) for turn in reached] == [
            (turn["topics"], turn["tools"], turn["citations"]) for turn in entry["turns"]
        ], entry["file"]


ACTIVITIES = [
    message("Hello"),
    user("Leave?", timestamp="2027-01-02T10:00:00Z"),
    *step("bot.topic.Leave"),
    message("25 days.", timestamp="2027-01-02T10:00:01.5Z"),
]


@pytest.mark.parametrize(
    "data",
    [
        ACTIVITIES,
        {"activities": ACTIVITIES},
        {"name": "c_1", "content": json.dumps({"activities": ACTIVITIES})},
        {"value": [{"name": "c_1", "content": json.dumps({"activities": ACTIVITIES})}]},
    ],
)
def test_activities_are_read_bare_wrapped_or_as_dataverse_rows(data):
    recorded = read_recordings("chats/leave.json", data)
    [case], [conversation] = recorded.test_set.cases, recorded.conversations
    [reply] = conversation.replies
    assert (case.name, case.turns[0].ask, reply.greeting[0].text) == ("leave", "Leave?", "Hello")
    assert (reply.text, reply.latency_ms, reply.evidence.topics[0].name) == ("25 days.", 1500, "Leave")


def test_each_conversation_in_an_export_is_a_case():
    rows = [
        {"name": f"{identity}_bot", "content": json.dumps({"activities": ACTIVITIES})} for identity in "ba"
    ]
    assert [case.name for case in read_recordings("all.json", rows).test_set.cases] == ["b", "a"]


def test_a_question_that_the_recording_ends_before_answering_is_an_error_and_no_empty_answer():
    recorded = read_recordings("cut.json", [*ACTIVITIES, user("And sick leave?")])
    assert [bool(reply.fault) for reply in recorded.conversations[0].replies] == [False, True]


@pytest.mark.parametrize(
    "data", [{"cases": []}, [{"question": "Hi"}], [{"role": "user", "content": "Hi"}], [], [1], "text", None]
)
def test_other_json_is_not_a_recording(data):
    assert read_recordings("other.json", data) is None


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ([user("Hi") for _ in range(201)], "201 turns, and the limit is 200"),
        ([user("x" * 100_001)], "100,001 characters"),
        ([{"content": '{"activities": [{"type": '}], "where JSON was due"),
    ],
)
def test_a_recording_past_a_limit_or_cut_short_is_refused(data, words):
    with pytest.raises(BadInput, match=rf"bad\.json: .*{words}"):
        read_recordings("bad.json", data)


@pytest.mark.parametrize(("status", "cause"), [(None, None), (200, None), (412, "sign_in")])
def test_a_recorded_token_exchange_answers_the_sign_in_card_unless_it_was_refused(status, cause):
    card = message("", attachments=[{"contentType": "application/vnd.microsoft.card.oauth"}])
    exchange = user("", value={"token": "s3cr3t"}, name="signin/tokenExchange") | {"type": "invoke"}
    response = [message("", value={"status": status}) | {"type": "invokeResponse"}] if status else []
    recorded = read_recordings("sso.json", [user("Leave?"), card, exchange, *response, message("Well.")])
    [reply] = recorded.conversations[0].replies
    assert (reply.fault and reply.fault.cause) == cause
    assert "s3cr3t" not in recorded.model_dump_json()


def test_a_message_that_the_test_pane_failed_to_send_does_not_decide_the_case(project):
    lost = user("Pay?", channelData={"state": "send failed"})
    file = project.write("dialog.json", {"activities": [*ACTIVITIES[:-1], lost, ACTIVITIES[-1]]})
    assert project("grade", file, "--check", "contains: 25 days", "--json").statuses == ["passed"]
