import base64

import pytest

from turnproof.grading.personal_masks import masked_conversation, masked_text, masked_turn
from turnproof.model.conversation import Conversation, Reply
from turnproof.model.evidence import Evidence, ToolCall
from turnproof.model.testset import Turn


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Mail **ana@contoso.com** today", "Mail **[masked email]** today"),
        (r"Mail ana\_silva@contoso.com", "Mail [masked email]"),
        ("Mail ana&#64;contoso.com", "Mail [masked email]"),
        ("ana (at) contoso (dot) com", "[masked email]"),
        ("See https://x.org/?u=ana%40contoso.com now", "See [masked text] now"),
        (f"Key {base64.b64encode(b'ana.silva@contoso.com').decode()} ok", "Key [masked text] ok"),
        ("Call me on +44 20 7946 0958.", "Call me on [masked phone]."),
        ("Call +44\u00a020\u00a07946\u00a00958 now", "Call [masked phone] now"),
        ("07700900123", "[masked number]"),
        ("Account 900123456", "Account [masked number]"),
        ("Pay GB82 WEST 1234 5698 7654 32 please", "Pay [masked iban] please"),
        ("4111 1111 1111 1111", "[masked card]"),
    ],
)
def test_personal_data_is_masked_however_it_is_written(text, masked):
    assert masked_text(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "From 2027-01-08 12:30 to 09.01.2027 14:00",
        "**Order** REQ-48213 costs 1,250.50 or 3.141592653589",
        "- 25 days\n- 10 days",
    ],
)
def test_other_text_stays_as_it_is(text):
    assert masked_text(text) == text


def test_data_is_masked_in_cards_and_tool_calls_too():
    call = ToolCall(
        name="Pay", arguments={"card": 4111111111111111, "n": 3}, result={"ana@contoso.com": True}
    )
    reply = Reply(evidence=Evidence(tools=[call]), raw=[{"from": {"name": "Ana Silva"}}])
    masked = masked_conversation(Conversation(replies=[reply], transcript=["Ana Silva"]))
    [call] = masked.replies[0].evidence.tools
    assert (call.arguments, call.result) == ({"card": "[masked number]", "n": 3}, {"[masked email]": True})
    assert "Ana" not in masked.model_dump_json()
    assert masked_turn(Turn(submit={"mail": "ana@contoso.com"})).submit == {"mail": "[masked email]"}


def test_a_whole_number_is_masked_even_as_a_float():
    call = ToolCall(name="Ring", arguments={"to": 447911123456.0, "price": 12.5})
    [reply] = masked_conversation(Conversation(replies=[Reply(evidence=Evidence(tools=[call]))])).replies
    assert reply.evidence.tools[0].arguments == {"to": "[masked number]", "price": 12.5}
