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
        ("Nine【4:0†a.pdf】【4:1†source】 or ten [doc1][doc12].", "Nine or ten."),
        ("Nine[^1^] or ten[^2].\n\n[^2]: The handbook", "Nine or ten."),
        ("Nine \ue200cite\ue202turn0search1\ue201 or ten [cite: 1, 2].", "Nine or ten."),
        ("Nine<sup>[1]</sup> days. [1, 2]", "Nine days."),
        ("| Hotel | 9 [1] |\n| Train | 2 [1][2] |", "| Hotel | 9 |\n| Train | 2 |"),
        ("Nine days\n\n[1] [2]", "Nine days"),
        ('Nine [1] days\n\n[1]: handbook.pdf "Handbook"', "Nine days"),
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
        "The answer is [42].",
        "The answer is [4].",
        "Die Antwort lautet [4].",
        "Take bus [42].",
        '{"ids": [3], "more": [[1], [2]]}',
        '{"ids": [\n  [1],\n  [2]\n]}',
        "[3]",
        "Result:\n[3]",
        "total = rows[1];",
        "Pick [1, 2].",
        "【重要】休暇",
        "```\n[1]: https://example.com\n```",
    ],
)
def test_brackets_that_cite_nothing_stay(text):
    assert readable(text) == text


@pytest.mark.parametrize("attributes", ['type="reasoning" done="true"', "open TYPE='reasoning'"])
def test_folded_reasoning_is_not_read_but_other_folds_are(attributes):
    fold = "<details><summary>More</summary>Ask HR.</details>"
    sent = f"<details {attributes}>\n<summary>Thought</summary>\n> Maybe 30.\n</details>\n25 days. {fold}"
    assert readable(sent) == f"25 days. {fold}"


@pytest.mark.parametrize(
    ("rate", "shown"),
    [(62.5, "63%"), (100, "100%"), (99.96, "99.9%"), (0.2, "<1%"), (0, "0%"), (None, "n/a")],
)
def test_a_rate_is_never_rounded_to_perfect(rate, shown):
    assert percent(rate) == shown
