"""Errors in a form or a request, each at its field."""

from collections.abc import Iterable

from turnproof.formats.validation_messages import Place
from turnproof.model.advice import joined
from turnproof.model.errors import TurnproofError


class BadFields(TurnproofError):
    """Nothing was saved, because of what these fields hold."""

    def __init__(self, problems: Iterable[tuple[Place, str]]) -> None:
        self.fields = {".".join(map(str, place)): message for place, message in problems}
        """A message for each field, by its path, such as `turns.0.ask`. The empty path is the whole."""
        super().__init__(joined(*self.fields.values(), separator="\n"))


def refuse_fields(problems: Iterable[tuple[Place, str]]) -> None:
    """Raises these problems, if there are any."""
    if found := list(problems):
        raise BadFields(found)
