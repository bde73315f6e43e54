"""What an agent reports of its retrieval and its tokens."""

import pytest

from turnproof.agents.replies import build_reply
from turnproof.model.figures import COST
from turnproof.model.usage import Prices


def reply_with(**parts):
    return build_reply({"reply": "Yes.", **parts}, [], {})


@pytest.mark.parametrize(
    ("usage", "figures"),
    [
        ({"input_tokens": 8, "output_tokens": 0, "cost": "0.25"}, (8, 0, 0.25)),
        ({"prompt_tokens": 8, "completion_tokens": 2, "total_tokens": 10}, (8, 2, None)),
        ({"input_tokens": 8, "cache_read_input_tokens": 900, "output_tokens": 2}, (908, 2, None)),
        ([{"inputTokens": 8, "outputTokens": 2}, {"input_tokens": 4}], (12, None, None)),
        ([{"input_tokens": 8, "output_tokens": 2}, None], (None, None, None)),
        ({"input_tokens": -1, "output_tokens": True, "cost": "nan"}, (None, None, None)),
        ({"input_tokens": 10**400}, (None, None, None)),
        ("heavy", (None, None, None)),
    ],
)
def test_only_what_was_reported_is_a_figure(usage, figures):
    found = reply_with(usage=usage).figures
    assert tuple(map(found.get, ("input_tokens", "output_tokens", "cost"))) == figures


def test_prices_give_a_cost_only_to_whole_counts_that_have_none():
    prices = Prices(input=2.5, output=10)
    assert prices.applied_to({"input_tokens": 1000, "output_tokens": 100})["cost"] == 0.0035
    assert prices.applied_to({"input_tokens": 1000, "output_tokens": 100, "cost": 1})["cost"] == 1
    assert "cost" not in prices.applied_to({"input_tokens": 1000})


def test_a_small_cost_is_not_shown_as_zero():
    assert list(map(COST.shown, (0, 0.000042, 0.02, 1234.5))) == ["0.00", "0.000042", "0.02", "1,234.50"]


def test_retrieved_sources_keep_their_order_in_any_usual_shape():
    given = [
        {"title": "Leave", "url": "https://example.com/leave", "text": "25 days."},
        {"page_content": "Monthly.", "metadata": {"source": "pay.pdf"}},
        {},
        "Travel policy",
        "The gym opens at six.",
    ]
    found = reply_with(retrieved=given).evidence.retrieved
    assert [(each.title, each.url, each.text) for each in found] == [
        ("Leave", "https://example.com/leave", "25 days."),
        ("pay.pdf", None, "Monthly."),
        (None, None, None),
        ("Travel policy", None, None),
        (None, None, "The gym opens at six."),
    ]


def test_an_empty_search_was_observed_and_an_unreadable_one_was_not():
    assert reply_with(retrieved=[]).evidence.is_whole("retrieved")
    assert reply_with(tools=[]).evidence.retrieved is None
    unreadable = reply_with(retrieved=3).evidence
    assert unreadable.retrieved is None
    assert "not a list of" in unreadable.unavailable["retrieved"]
