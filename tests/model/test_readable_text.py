import pytest

from turnproof.model.summary import percent
from turnproof.model.text import readable


@pytest.mark.parametrize(
    ("sent", "read"),
    [
        ('You get 25 days [1].\n\n[1]: cite:1 "Citation-1"', "You get 25 days."),
        ('Days\u200b[1]\u200b\u200b[2]\u200b and hours.\n[1]: https://example.com/a "A"', "Days and hours."),
        ("It is defined [1] here.\r\n\r\n[1]: https://example.com", "It is defined here."),
        (
            "Nothing defines these.[1][2] Yet they are marks [3].",
            "Nothing defines these. Yet they are marks.",
        ),
        ("  Cafe\u0301\r\n", "Café"),
    ],
)
def test_citation_marks_and_their_definitions_are_not_read(sent, read):
    assert readable(sent) == read


@pytest.mark.parametrize(
    "text",
    [
        "Press [1] for sales or [2] for support",
        "[1] Reset a password\n[2] Unlock an account",
        "[1]: Open the portal",
        "Use `items[1]`.\n```\nrows[2]\n```",
        "See [1](https://example.com).",
        "The act [2024].",
    ],
)
def test_brackets_that_cite_nothing_stay(text):
    assert readable(text) == text


@pytest.mark.parametrize(
    ("rate", "shown"),
    [(62.5, "63%"), (100, "100%"), (99.96, "99.9%"), (0.2, "<1%"), (0, "0%"), (None, "n/a")],
)
def test_a_rate_is_never_rounded_to_perfect(rate, shown):
    assert percent(rate) == shown
