from hypothesis import given, settings
from hypothesis import strategies as st

from turnproof.model.conversation import Message
from turnproof.model.reading.messages import Reading


def lines(content, text="", **attachment):
    return Reading([Message(text=text, attachments=[{"content": content, **attachment}])]).written.split(
        "\n\n"
    )


def block(text, **more):
    return {"type": "TextBlock", "text": text, **more}


def test_an_adaptive_card_is_read_in_order_after_the_text():
    body = [
        {"type": "ColumnSet", "columns": [{"items": [block("Left")]}, {"items": [block("Right")]}]},
        {"type": "FactSet", "facts": [{"title": "Days:", "value": 25}]},
        {"type": "RichTextBlock", "inlines": ["Ends in ", {"type": "TextRun", "text": "May"}]},
        {"type": "Table", "rows": [{"cells": [{"items": [block("Ann")]}, {"items": [block("3")]}]}]},
        {"type": "Input.Date", "label": "From", "value": "2026-05-01"},
    ]
    card = {"actions": [{"type": "Action.Submit", "title": "Book"}], "body": body}
    assert lines(card, "Here:") == [
        *("Here:", "Left", "Right", "Days: 25", "Ends in May", "Ann | 3", "From", "2026-05-01", "Book")
    ]


def test_what_the_user_cannot_see_is_left_out():
    actions = [
        {"type": "Action.Submit", "title": "Send", "data": {"text": "payload"}},
        {"type": "Action.ShowCard", "title": "More", "card": {"body": [block("folded away")]}},
    ]
    card = {"speak": "spoken", "body": [block("hidden", isVisible=False)], "actions": actions}
    assert lines(card) == ["Send", "More"]


def test_hero_cards_and_files_are_read():
    hero = {"title": "Leave", "text": "25 days", "buttons": [{"title": "Open", "value": "open-1"}]}
    assert lines(hero) == ["Leave", "25 days", "Open"]
    assert lines(None, name="policy.pdf") == ["policy.pdf"]


keys = st.sampled_from(["type", "text", "body", "facts", "rows", "inlines", "title", "value", "isVisible"])
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(anything)
def test_a_malformed_card_never_hides_the_text(content):
    assert lines(content, "Here:")[0] == "Here:"
