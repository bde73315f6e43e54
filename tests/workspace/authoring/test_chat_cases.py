"""The checks that are offered for a reply in a chat."""

from turnproof.model.conversation import Message, Reply
from turnproof.model.evidence import Evidence, ToolCall
from turnproof.model.testset import Turn
from turnproof.workspace.authoring.chat_cases import as_questions, offered_checks


def test_no_check_is_offered_that_asks_for_a_masked_secret():
    def reply(token):
        card = {"contentType": "application/vnd.microsoft.card.hero", "content": {"text": token}}
        return Reply(messages=[Message(attachments=[card])], evidence=Evidence(tools=[ToolCall(name="Pay")]))

    assert any("attachments" in check for check in offered_checks(reply("Paid")))
    masked = offered_checks(reply("[secret]"))
    assert [check for check in masked if check != "meaning"] == [{"tools": ["Pay"]}]


def test_a_reply_with_a_masked_secret_is_not_expected():
    replies = [Reply(messages=[Message(text=text)]) for text in ("Your key is [secret].", "25 days.")]
    masked, whole = (case.turns[0] for case in as_questions([Turn(ask="Key?"), Turn(ask="Leave?")], replies))
    assert (masked.expected, masked.checks) == (None, [])
    assert (whole.expected, whole.checks) == ("25 days.", ["meaning"])
