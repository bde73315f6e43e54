"""The lines of a text, without a list of them: one of short lines would take many times the file's size."""

import re
from collections.abc import Iterator
from operator import itemgetter

_LINE = re.compile(r".*\n|.+")


class Lines:
    """A cursor that only moves on."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._index = self._offset = 0

    def starting_at(self, index: int) -> Iterator[str]:
        """The lines from one on, each with its line break."""
        for _ in range(index - self._index):
            self._offset = self.text.find("\n", self._offset) + 1 or len(self.text)
        self._index = index
        return map(itemgetter(0), _LINE.finditer(self.text, self._offset))
