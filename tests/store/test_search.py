import pytest

from tests.store.made import ended_run, result
from turnproof.model.outline import ResultFilter
from turnproof.store.tables import records


@pytest.mark.parametrize("stored_by_0_1_0", [False, True])
def test_a_search_finds_what_is_shown_and_what_was_written(store, stored_by_0_1_0):
    with_card = result(1, text="")
    card = {"type": "AdaptiveCard", "body": [{"type": "TextBlock", "text": "Room 4 is *yours*"}]}
    with_card.conversation.replies[0].messages[0].attachments = [{"content": card}]
    run = ended_run(store, result(0, text="We **can’t**\nbook [it](https://example.com/a)."), with_card)
    if stored_by_0_1_0:
        with store.database.writing() as connection:
            connection.execute(records.update().values(words="\nq0\n\nwe **can’t**"))

    def found(text):
        return store.results.find(run.id, ResultFilter(text=text))[0]

    assert found("we can't book it") == found("**can’t**") == found("example.com/a") == [0]
    assert found("ROOM 4 is yours") == [1]
    assert found("TextBlock") == []
