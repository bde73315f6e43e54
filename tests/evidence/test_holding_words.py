"""Holding messages, and answers that only share their words."""

import pytest

from turnproof.evidence.activities import read_turn
from turnproof.evidence.platform_errors import sounds_like_holding
from turnproof.model.conversation import Message


@pytest.mark.parametrize(
    ("words", "is_holding"),
    [
        ("Give me a second while I look.", True),
        ("It takes one moment to check.", True),
        ("A moment of your patience, please.", True),
        ("Thanks for waiting a moment. I'm still working on it.", True),
        ("You get 25 days. It only takes one moment to book them.", False),
        ("At one moment in 2020 the limit was 25 days.", False),
        ("A moment of silence is held at 11:00.", False),
        ("I sent it a moment ago.", False),
        ("Thanks for waiting one moment. You have 25 days.", False),
        ("Checking your balance is free of charge.", False),
    ],
)
def test_the_same_words_can_be_an_answer(words, is_holding):
    assert sounds_like_holding(Message(text=words)) == is_holding


@pytest.mark.parametrize(
    ("words", "actions", "is_holding"),
    [
        ("One moment…", [], True),
        ("You get 25 days.", [], False),
        ("Pick one…", [{"type": "Action.Submit", "title": "Leave"}], False),
    ],
)
def test_a_card_can_be_a_holding_message(words, actions, is_holding):
    content = {"type": "AdaptiveCard", "body": [{"type": "TextBlock", "text": words}], "actions": actions}
    card = {"contentType": "application/vnd.microsoft.card.adaptive", "content": content}
    [message] = read_turn([{"type": "message", "attachments": [card]}]).messages
    assert sounds_like_holding(message) == is_holding
