"""Markdown, cards and differences, on input of any shape."""

import re
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turnproof.formats.reports.layout import segments
from turnproof.formats.reports.rich_text import markdown, marked, outside_link
from turnproof.formats.reports.templating import environment
from turnproof.model.conversation import Message
from turnproof.model.summary import Counts

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
CHAT = environment().get_template("chat.html").module


def drawn(card):
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return CHAT.agent(Message(attachments=[attachment])).partition("Approximate preview")[0]


@pytest.mark.parametrize(
    "address", ["javascript:alert(1)", "JaVa\tScript:alert(1)", "data:text/html,x", "//example.com", "/runs"]
)
def test_only_addresses_on_the_web_become_links(address):
    assert "href" not in markdown(f"[a](<{address}>) ![b](<{address}>)") + outside_link(address, "c")
    assert 'href="https://example.com/a"' in markdown("[a](https://example.com/a)")


def test_a_citations_definition_is_not_shown_as_text():
    html = markdown('25 days [1].\n\n[1]: cite:1 "Leave policy"')
    assert 'class="cite"' in html and "cite:1" not in html


def test_a_huge_reply_is_cut_and_says_so():
    html = markdown("*a " * 1_000_000)
    assert len(html) < 250_000 and "2,800,000 more characters" in html


def test_a_short_reply_cannot_swell_into_a_huge_page():
    assert len(markdown(f"[a]: https://example.com/{'x' * 5000}\n\n" + "[a] " * 1000)) < 10_000


def test_a_card_leaves_out_what_is_hidden_and_names_what_it_cannot_draw():
    body = [{"type": "TextBlock", "text": "Hidden", "isVisible": False}, {"type": "Chart.Pie"}]
    assert "Hidden" not in drawn({"body": body}) and "Chart.Pie: see the JSON" in drawn({"body": body})


def test_a_deeply_nested_card_is_drawn_as_far_as_is_sensible():
    card = {"type": "TextBlock", "text": "Bottom"}
    for _ in range(49):
        card = {"type": "Container", "items": [card]}
    assert "see the JSON" in drawn({"body": [card]})


KEYS = (
    "body",
    "items",
    "columns",
    "actions",
    "card",
    "facts",
    "choices",
    "inlines",
    "rows",
    "text",
    "url",
    "id",
)
TYPES = ("Container", "ColumnSet", "Table", "FactSet", "Image", "RichTextBlock", "TextBlock", "ActionSet")
ACTIVE = ("Input.ChoiceSet", "Input.Toggle", "Input.Text", "Action.ShowCard", "Action.OpenUrl")
elements = st.recursive(
    st.sampled_from([None, True, 3, "<script>", [], {}]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.builds(
            lambda kind, rest: {"type": kind, **rest},
            st.sampled_from(TYPES + ACTIVE) | inner,
            st.dictionaries(st.sampled_from([*KEYS, "title", "value"]), inner, max_size=4),
        )
    ),
)


@seeded
@given(st.lists(elements, max_size=4))
def test_a_card_of_any_shape_is_drawn_safely(body):
    assert "<script" not in drawn({"body": body, "actions": body})


@pytest.mark.parametrize(
    ("first", "second", "removed", "added"),
    [
        ("You get 25 days.", "You get 20 days.", ["25"], ["20"]),
        ("Yes", "yes", ["Yes"], ["yes"]),
        ("a b", "a  b", [], [" "]),
        ("a b", "ab", ["a b"], ["ab"]),
        ("Yes, go", "Yes , go", [], [" "]),
        ("休暇は二十日です", "休暇は三十日です", ["二"], ["三"]),
        ("x " * 3000 + "old" + " y" * 3000, "x " * 3000 + "new" + " y" * 3000, ["old"], ["new"]),
    ],
    ids=["a figure", "case", "two spaces", "no space", "a space too many", "Japanese", "long"],
)
def test_the_words_that_differ_are_marked(first, second, removed, added):
    left, right = marked(first, second)
    assert (re.findall("<del>(.*?)</del>", left), re.findall("<ins>(.*?)</ins>", right)) == (removed, added)


@seeded
@given(*[st.text("ab <&.\n日", max_size=12)] * 2)
def test_marking_keeps_both_texts_and_never_hides_a_difference(first, second):
    sides = marked(first, second)
    assert [unescape(re.sub("</?(del|ins)>", "", side)) for side in sides] == [first, second]
    assert ("<del>" in sides[0] or "<ins>" in sides[1]) == (first != second)


def test_a_bar_shows_one_error_among_many_passes():
    passed, error = segments(Counts(passed=99_999, error=1))
    assert error.width > 2 and passed.width + error.width == pytest.approx(100, abs=0.02)
