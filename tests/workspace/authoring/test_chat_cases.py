"""The checks that are offered for a reply in a chat."""

from turnproof.model.conversation import Message, Reply
from turnproof.model.evidence import Evidence, ToolCall
from turnproof.workspace.authoring.chat_cases import offered_checks


def test_no_check_is_offered_that_asks_for_a_masked_secret():
    def reply(token):
        card = {"contentType": "application/vnd.microsoft.card.hero", "content": {"text": token}}
        return Reply(messages=[Message(attachments=[card])], evidence=Evidence(tools=[ToolCall(name="Pay")]))

    assert any("attachments" in check for check in offered_checks(reply("Paid")))
    masked = offered_checks(reply("[secret]"))
    assert [check for check in masked if check != "meaning"] == [{"tools": ["Pay"]}]
