import pytest

from tests.evidence.wire import call, event, message, plan, step, trace
from turnproof.evidence.activities import read_turn
from turnproof.evidence.cards import is_consent_card
from turnproof.model.conversation import Cause

OAUTH = {
    "contentType": "application/vnd.microsoft.card.oauth",
    "content": {"buttons": [{"type": "signin", "value": "https://token.example.com/signin?signin=s3cr3t"}]},
}


def card(*lines, **fields):
    body = [{"type": "TextBlock", "text": line} for line in lines]
    allow = {"type": "ActionSet", "actions": [{"type": "Action.Submit", "data": {"action": "Allow"}}]}
    content = {"body": [*body, allow]}
    return message(
        "",
        attachments=[{"contentType": "application/vnd.microsoft.card.adaptive", "content": content}],
        **fields,
    )


def test_steps_keep_their_order_inputs_decisions_and_outputs():
    evidence = read_turn(
        [
            plan(
                "bot.action.Never",
                "bot.action.Second",
                "bot.topic.First",
                shown={"bot.topic.First": "The first"},
            ),
            *step("bot.topic.First"),
            *step("bot.action.Second", {"n": 2}, observation={"ok": True}, executionTime="00:01:01.5"),
            *step("MCP:bot.topic.Server:lookup", state="failed", error={"message": "No such row"}),
        ]
    ).evidence
    assert [(each.kind, each.name, each.outcome) for each in evidence.steps] == [
        ("tool", "Never", "planned"),
        ("topic", "First", "completed"),
        ("tool", "Second", "completed"),
        ("tool", "Server:lookup", "failed"),
    ]
    _, _, second, lookup = evidence.steps
    assert (second.arguments, second.thought, second.result) == ({"n": 2}, "It is needed.", {"ok": True})
    assert (second.duration_ms, lookup.error) == (61_500, "No such row")
    assert [topic.display_name for topic in evidence.topics] == ["The first"]
    assert [tool.name for tool in evidence.tools] == ["Second", "Server:lookup"]
    assert evidence.origins == {"topics": "live", "tools": "live"}


@pytest.mark.parametrize(
    "ending", [[], [event("DynamicPlanFinished", {"planId": "p"})], [event("turn.complete")]]
)
def test_a_channel_without_traces_shows_neither_topics_nor_tools(ending):
    evidence = read_turn([message("Done."), *ending]).evidence
    assert (evidence.topics, evidence.tools, evidence.citations) == (None, None, [])


def test_a_plan_without_its_steps_gives_the_routed_topic_and_is_partial():
    evidence = read_turn([plan("bot.topic.Leave", "bot.action.Book"), message("Which day?")]).evidence
    assert ([topic.name for topic in evidence.topics], evidence.tools) == (["Leave"], [])
    assert evidence.partial == ["topics", "tools"]


def test_a_connected_agent_is_named_and_leaves_the_evidence_partial():
    evidence = read_turn(step("bot.InvokeConnectedAgentTaskAction.Payroll")).evidence
    assert (evidence.connected_agents, evidence.partial) == (["Payroll"], ["topics", "tools"])


def test_the_new_runtimes_calls_are_read_from_typing():
    reply = read_turn(
        [
            call(
                "1", "weather", "started", filledParameters={"city": '"Oslo"', "days": "3", "note": "as is"}
            ),
            call("1", "weather", "completed", result='{"degrees": 4}'),
            call("2", "send", "completed", result='{"content": [{"text": "Error executing tool: no chat"}]}'),
        ]
    )
    weather, send = reply.evidence.tools
    assert (weather.arguments, weather.result) == (
        {"city": "Oslo", "days": 3, "note": "as is"},
        {"degrees": 4},
    )
    assert (weather.outcome, send.outcome, reply.messages) == ("completed", "failed", [])


def test_intents_give_their_id_score_and_candidates():
    match = {"intentId": "7", "intentScore": {"score": 0.8, "properties": {"Title": "Leave"}}}
    rival = {"intentId": "8", "intentScore": {"score": 0.7, "Title": "Pay"}}
    [topic] = read_turn([trace("IntentRecognition", match | {"triggerUtterance": "leave"})]).evidence.topics
    assert (topic.name, topic.id, topic.score) == ("Leave", "7", 0.8)
    evidence = read_turn([trace("IntentCandidates", {"intentCandidates": [match, rival]})]).evidence
    assert (evidence.intent, evidence.topics) == ("IntentCandidates", [])
    assert [each.name for each in evidence.intent_candidates] == ["Leave", "Pay"]


def test_a_source_named_in_four_places_is_one_citation():
    claim = {"position": 1, "@id": "cite:1", "appearance": {"name": "Policy", "text": "25 days"}}
    entities = [
        {"citation": [claim]},
        {"type": "https://schema.org/Claim", "@id": "cite:1", "name": "Policy"},
    ]
    summary = {
        "summarizationOpenAIResponse": {"result": {"textCitations": [{"position": 1, "title": "Policy"}]}}
    }
    text = 'It is 25 [1] [2].\n\n[1]: cite:1 "Policy"\r\n[2]: https://example.com/a b.pdf "Other"'
    evidence = read_turn(
        [message(text, entities=entities, channelData={"pva:gpt-feedback": summary})]
    ).evidence
    assert [(each.title, each.url) for each in evidence.citations] == [
        ("Policy", None),
        ("Other", "https://example.com/a b.pdf"),
    ]
    assert evidence.passages == ["25 days"]


def test_the_last_generative_answer_gives_the_outcome():
    states = [trace("GPTAnswer", {"gptAnswerState": state}) for state in ("No Search Results", "Answered")]
    assert read_turn(states).evidence.outcome == "answered"
    assert read_turn(states[::-1]).evidence.outcome == "no_search_results"


def test_a_filtered_reply_is_evidence_of_moderation():
    reply = read_turn([message("Error code: ContentFiltered")])
    assert (reply.fault.cause, reply.evidence.outcome) == (Cause.MODERATED, "moderated")


def test_an_error_trace_makes_any_wording_an_error():
    reply = read_turn(
        [trace("ErrorTraceData", {"errorCode": "Novel", "errorMessage": "Boom"}), message("Sorry!")]
    )
    assert (reply.fault.cause, reply.fault.code) == (Cause.AGENT, "Novel")


def test_a_failed_step_is_an_error_only_if_the_user_is_given_its_code():
    failed = step("bot.action.Book", state="failed", error={"userErrorCode": "novelFault"})
    assert read_turn([*failed, message("That day is full.")]).fault is None
    assert read_turn([*failed, message("Virhe NovelFault")]).fault.code == "novelFault"


def test_a_sign_in_card_is_a_fault_with_its_link_and_without_its_secret():
    reply = read_turn([message("", attachments=[OAUTH]), message("Bitte melden Sie sich an.")])
    assert reply.fault.cause == Cause.SIGN_IN
    assert "turnproof login" in reply.fault.message
    assert "https://token.example.com/signin" in reply.fault.message
    assert "s3cr3t" not in reply.model_dump_json()


def test_a_sign_in_card_that_was_answered_is_not_part_of_the_reply():
    accepted = {"type": "invokeResponse", "value": {"status": 200}}
    reply = read_turn([message("", attachments=[OAUTH]), accepted, message("You have 11 days.")])
    assert (reply.fault, reply.text, len(reply.messages)) == (None, "You have 11 days.", 1)


def test_words_about_signing_in_are_an_answer():
    assert read_turn([message("Please sign in to continue: I need you to sign in to the VPN.")]).fault is None


@pytest.mark.parametrize("name", ["connectors/connectionManagerCard", None])
def test_a_connection_manager_card_is_a_fault_with_its_link(name):
    link = "https://copilotstudio.microsoft.com/c2/tenants/t/user-connections"
    fault = read_turn([card(f"[Verbindungen]({link})", name=name)]).fault
    assert (fault.cause, fault.message.endswith(link)) == (Cause.SIGN_IN, True)


def test_a_consent_card_is_an_ordinary_message_and_an_authors_card_is_not_one():
    for consent in (card("Verbinden", name="connectors/consentCard"), card("Connect to continue")):
        reply = read_turn([consent])
        assert (is_consent_card(consent), reply.fault, len(reply.messages)) == (True, None, 1)
    assert not is_consent_card(card("Allow this payment of 9,000 euros?"))
