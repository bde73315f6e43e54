"""Finding cases by their words, in the JSON of their blocks: parsing a large set would take a second."""

import re
from collections.abc import Iterator

from pydantic_core import from_json, to_json

from turnproof.store.snapshots import Block


def _folded(text: bytes) -> bytes:
    return text.decode().casefold().encode()


def matching(block: Block, words: str) -> Iterator[int]:
    """The indexes of the cases that have the words in a value, in any letter case. Ids do not count."""
    fold = bytes.lower if words.isascii() else _folded  # the first is far quicker
    wanted, whole = fold(to_json(words)[1:-1]), fold(block.text)
    if wanted not in whole:
        return
    # A quote within a text is escaped, so only a key is followed by a bare quote and a colon.
    search = re.compile(re.escape(wanted) + rb'(?![a-z_]*":)').search
    cases = whole.removeprefix(b'[{"id":"').split(b'},{"id":"')
    if len(cases) != len(block.ids):  # a card in one of them has ids of its own
        cases = [fold(to_json(case)).removeprefix(b'{"id":"') for case in from_json(block.text)]
    for index, (text, case_id) in enumerate(zip(cases, block.ids, strict=True)):
        if search(text, len(case_id)):
            yield index
