import pytest

from turnproof.judges.local.prose import read_sentences
from turnproof.judges.local.terms import keys


@pytest.mark.parametrize(
    ("markdown", "sentences"),
    [
        (
            "Ask **Dr. Lee**, e.g. by phone. It is No. 5. Go!",
            ["Ask Dr. Lee, e.g. by phone.", "It is No. 5.", "Go!"],
        ),
        ("# Steps\n1. Open it\n2. Close it\n\n---", ["Steps", "Open it", "Close it"]),
        ("| Plan | Size |\n|---|---|\n| Pro | 5 GB |", ["Plan: Pro, Size: 5 GB"]),
        ("See [the portal](https://example.com/hr).", ["See the portal (https://example.com/hr)."]),
        ("<p>Run it.</p>\n```\nipconfig\n```", ["Run it.", "ipconfig"]),
        ("Use my_file_name and 2*3.", ["Use my_file_name and 2*3."]),
    ],
)
def test_markdown_becomes_plain_sentences(markdown, sentences):
    assert [sentence.text for sentence in read_sentences(markdown)] == sentences


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("1,500.00 dollars", "$1500"),
        ("1.500,50 €", "1500.5 euros"),
        ("5 pm", "17:00"),
        ("twenty-one days", "21 días"),
        ("treinta y cinco", "35"),
        ("the 3rd", "3"),
        ("https://www.example.com/hr/", "http://example.com/hr"),
    ],
)
def test_a_figure_is_the_same_however_it_is_written(first, second):
    assert keys(first) == keys(second)


@pytest.mark.parametrize(
    ("first", "second"), [("1.5", "15"), ("10", "100"), ("5 am", "5 pm"), ("E012", "E021")]
)
def test_different_figures_stay_apart(first, second):
    assert keys(first).isdisjoint(keys(second))
