import random
import re

import pytest

from turnproof.model.reading.characters import as_typed, evenly_spaced


def test_each_run_of_white_space_becomes_one_space_or_one_line_break():
    draw = random.Random(1)
    for _ in range(2000):
        text = "".join(draw.choices("ab   \n\n\t\r\x1c\u2003", k=draw.randrange(10)))
        assert evenly_spaced(text) == re.sub(r"\s+", lambda run: "\n" if run[0].strip(" ") else " ", text)


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("it’s “25” – or ２５…", """it's "25" - or 25..."""),
        ("pass\u200bword\x07\U000e0041", "password"),
        ("cafe\u200b\u0301", "café"),
        ("it\u1ffds", "it's"),  # a look-alike only once it is composed
        ("half \ud83d of a pair’s", "half \ud83d of a pair's"),
    ],
    ids=["typography", "invisible", "accent", "composed", "surrogate"],
)
def test_a_text_is_read_as_it_would_be_typed(sent, typed):
    assert as_typed(sent) == typed
