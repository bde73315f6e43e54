import pytest

from turnproof.formats.reading import ReadOptions, read_file
from turnproof.model.errors import BadInput

TABLE = b"question,answer,reference\nHow long?,Ten days,25 days\n"


def test_answer_beside_reference_is_asked_about_rather_than_guessed():
    with pytest.raises(BadInput, match="--column expected=reference"):
        read_file("t.csv", TABLE)
    [recorded] = read_file("t.csv", TABLE, ReadOptions(columns={"expected": "reference"})).recorded
    assert recorded.test_set.cases[0].turns[0].expected == "25 days"
    assert recorded.conversations[0].replies[0].text == "Ten days"
