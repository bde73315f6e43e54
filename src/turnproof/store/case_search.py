"""Finding cases by their words, in the JSON of their blocks: parsing a large set would take a second."""

import re
from collections.abc import Iterator

from pydantic_core import from_json, to_json

from turnproof.store.snapshots import Block

_BETWEEN_CASES = '},{"id":"'


def matching(block: Block, words: str) -> Iterator[int]:
    """The indexes of the cases that have the words in a value, in any letter case. Ids do not count."""
    wanted = to_json(words).decode()[1:-1].casefold()
    whole = block.text.decode().casefold()
    if wanted not in whole:
        return
    # A quote within a text is escaped, so only a key is followed by a bare quote and a colon.
    search = re.compile(rf'{re.escape(wanted)}(?![a-z_]*":)').search
    cases = whole.removeprefix('[{"id":"').split(_BETWEEN_CASES)
    if len(cases) != len(block.ids):  # a card in one of them has ids of its own
        cases = [to_json(case).decode().casefold().removeprefix('{"id":"') for case in from_json(block.text)]
    for index, text in enumerate(cases):
        if wanted in text and search(text, len(block.ids[index])):
            yield index
