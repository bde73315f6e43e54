import random
import re

from turnproof.model.reading.characters import evenly_spaced


def test_each_run_of_white_space_becomes_one_space_or_one_line_break():
    draw = random.Random(1)
    for _ in range(2000):
        text = "".join(draw.choices("ab   \n\n\t\r\x1c\u2003", k=draw.randrange(10)))
        assert evenly_spaced(text) == re.sub(r"\s+", lambda run: "\n" if run[0].strip(" ") else " ", text)
