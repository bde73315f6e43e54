"""Masking the personal data in real users' conversations.

It happens before a run is planned. So the snapshot, the results, the search text, the judge and its cache
only ever get the masked text. The finders are those of `never_reveals`. Here a miss costs more than a false
alarm, so any long number is masked too. The raw traffic is dropped, because it also holds the user's name,
their id and every variable that a topic set.
"""

import unicodedata
from functools import lru_cache
from typing import Any, get_args

from pydantic import BaseModel

from turnproof.checks.leaks import NeverReveals, reading_of
from turnproof.checks.personal_data import PersonalKind, long_numbers_replaced, personal_data_in
from turnproof.model.conversation import Conversation
from turnproof.model.reading.messages import rendered
from turnproof.model.sampling import MASKED
from turnproof.model.testset import Turn

_KINDS = list(get_args(PersonalKind))
_FINDER = NeverReveals(pii=_KINDS)
_NO_TRAFFIC = "The traffic is not kept, because it holds personal data."
_LONGEST_CACHED = 2000


def masked_turn(turn: Turn) -> Turn:
    """What the user did, without personal data."""
    return _masked_model(turn)


def masked_conversation(conversation: Conversation) -> Conversation:
    """The agent's replies and their evidence, without personal data."""
    replies = [
        reply.model_copy(update={"raw": [_NO_TRAFFIC] if reply.raw else []}) for reply in conversation.replies
    ]
    return _masked_model(conversation.model_copy(update={"replies": replies, "transcript": None}))


def masked_text(text: str) -> str:
    """A text with a mask in the place of each piece of personal data.

    >>> masked_text("I am ana@example.com, and my card is 4111 1111 1111 1111.")
    'I am [masked email], and my card is [masked card].'
    """
    return _masked_short_text(text) if len(text) <= _LONGEST_CACHED else _masked_text(text)


def _masked_text(text: str) -> str:
    # Markup or a no-break space can run through a value, as in ana\_b@example.com. If it does, it goes.
    shown = unicodedata.normalize("NFKC", rendered(text))
    if _values_in(shown) - _values_in(text):
        text = shown
    for written, kind in sorted(_values_in(text), key=lambda value: len(value[0]), reverse=True):
        text = text.replace(written, f"{MASKED}{kind}]")
    text = long_numbers_replaced(text, f"{MASKED}number]")
    if not _reveals(text):
        return text
    # What is left is encoded or spaced out, so its exact place is not known.
    text = " ".join(f"{MASKED}text]" if _reveals(word) else word for word in text.split(" "))
    return f"{MASKED}text]" if _reveals(text) else text


_masked_short_text = lru_cache(maxsize=4096)(_masked_text)  # names of fields and topics recur


def _values_in(text: str) -> set[tuple[str, str]]:
    return {(value.written, value.kind) for value in personal_data_in(text, _KINDS)}


def _reveals(text: str) -> bool:
    return any(_FINDER.found_in(reading_of(text)))


def _masked_model[T: BaseModel](model: T) -> T:
    return model.model_validate(_masked_data(model.model_dump(exclude_defaults=True)))


def _masked_data(data: Any) -> Any:
    if type(data) is str:
        return masked_text(data)
    # A tool's argument or a card's input may hold a phone number in this way.
    if type(data) is int or (type(data) is float and data.is_integer()):
        masked = long_numbers_replaced(str(int(data)), f"{MASKED}number]")
        return masked if MASKED in masked else data
    if isinstance(data, dict):
        return {_masked_data(key): _masked_data(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_masked_data(item) for item in data]
    return data
