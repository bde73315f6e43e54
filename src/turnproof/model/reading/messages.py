"""The one reader of an agent's messages, for checks, search and reports.

A message can be read in three ways:

- **As written**: its Markdown, without reasoning and citation marks. Models read this, since a list or a
  table means something.
- **As shown**: the same without Markdown and HTML. A check that wants a text looks in both.
- **As sent**: all that reached the user, seen or not. A check that forbids a text looks here.

Each is worked out only when it is asked for, and a plain reply needs no parser.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from turnproof.model.reading.asides import wholly_reasoning, without_asides
from turnproof.model.reading.cards import all_values, visible_lines
from turnproof.model.reading.characters import as_typed, text_cache
from turnproof.model.reading.citation_marks import without_citation_marks
from turnproof.model.text import plain, readable

if TYPE_CHECKING:
    from turnproof.model.conversation import Message

_INLINE_MARKUP = re.compile(r"[*_`~<&\[\\|]")
_HIDDEN_ELEMENT = re.compile(r"<[a-z][^<>]{0,300}?(?:\bhidden\b|display\s*+:\s*+none)", re.IGNORECASE)
_BLOCK_MARKUP = re.compile(r"\n[ \t]*+(?:[#>+=-]|\d++[.)])")


def shown(text: str) -> str:
    """One text as a chat client shows it.

    >>> shown("<think>Hm.</think> You get **25** <i>days</i> [doc1].")
    'You get 25 days.'
    """
    return rendered(without_citation_marks(without_asides(plain(text)), linked_too=True).strip())


@text_cache(maxsize=64)  # the checks of a turn and its search text all need it
def rendered(text: str) -> str:
    """The text without the marks of Markdown and HTML."""
    if not (_INLINE_MARKUP.search(text) or _BLOCK_MARKUP.search(f"\n{text}")):
        return text
    from turnproof.model.reading.markup import without_markup

    # The parser refuses half of a surrogate pair, which JSON can carry.
    return without_markup(text.encode(errors="replace").decode())


def paragraphs(texts: Iterable[str]) -> str:
    """The texts that have something to see, with a blank line between them."""
    return "\n\n".join([text for text in texts if text and (text[0].isalnum() or as_typed(text).strip())])


class Reading:
    """Some messages, read together. `sources` are the titles and addresses that they cite."""

    def __init__(self, messages: Sequence[Message], sources: Sequence[str] = ()) -> None:
        self.messages = messages
        self._sources = sources
        self._has_cards = any(message.attachments for message in messages)

    @cached_property
    def written(self) -> str:
        """The Markdown of the messages and of their cards."""
        return paragraphs(map(readable, self._shown_lines(cards=True)))

    @cached_property
    def shown(self) -> str:
        """The plain text of the messages and of their cards."""
        return paragraphs(map(shown, self._shown_lines(cards=True)))

    @property
    def with_hidden_text(self) -> str:
        """The Markdown as written, but with reasoning, and then the texts that cards do not show at first."""
        lines = list(self._lines(cards=True))
        texts = [value for message in self.messages for key, value in _values_of(message) if key == "text"]
        visible = set(lines)
        lines += [text for text in texts if text not in visible]
        return paragraphs(without_citation_marks(plain(line)).strip() for line in lines)

    def visible_forms(self) -> Iterator[str]:
        """Each form in which a wanted text counts, the cheapest first."""
        hides_text = "<" in self.written and _HIDDEN_ELEMENT.search(self.written)
        if not hides_text:
            yield self.written
        yield from self.shown_forms()
        if self._has_cards and not hides_text:
            yield paragraphs(map(readable, self._shown_lines(cards=False)))

    def shown_forms(self) -> Iterator[str]:
        """The shown text; then without cards, since a message that equals a text still does beside a card."""
        yield self.shown
        if self._has_cards:
            yield paragraphs(map(shown, self._shown_lines(cards=False)))

    def with_citation_marks(self) -> str:
        """The Markdown as written, with all that may be a citation mark left in."""
        return paragraphs(without_asides(plain(line)).strip() for line in self._shown_lines(cards=True))

    def sent_lines(self) -> list[list[str]]:
        """The untouched texts of the messages; then the same with the visible lines of their cards."""
        return [list(self._lines(cards=cards)) for cards in dict.fromkeys((False, self._has_cards))]

    def sent_pieces(self) -> list[list[str]]:
        """All that was sent, untouched. A text may run on from one piece to the next within a list."""
        sequences = self.sent_lines()
        values = [pair for message in self.messages for pair in _values_of(message)]
        if len(values) > len(self.messages):
            sequences.append([value for key, value in values if key == "text"])
        others = [value for key, value in values if key != "text"]
        sequences += [[value] for value in dict.fromkeys([*others, *self._sources])]
        return sequences

    def _lines(self, *, cards: bool) -> Iterator[str]:
        return _lines_of(self.messages, cards=cards)

    def _shown_lines(self, *, cards: bool) -> Iterator[str]:
        messages = self.messages
        if len(messages) > 2 and (hidden := wholly_reasoning([message.text for message in messages])):
            messages = [message for index, message in enumerate(messages) if index not in hidden]
        return _lines_of(messages, cards=cards)


def _lines_of(messages: Sequence[Message], *, cards: bool) -> Iterator[str]:
    for message in messages:
        yield message.text
        if cards:
            for attachment in message.attachments:
                yield from visible_lines(attachment)


def _values_of(message: Message) -> Iterator[tuple[str, str]]:
    yield "text", message.text
    if message.withdrawn:
        yield "text", message.withdrawn
    for attachment in message.attachments:
        yield from all_values(attachment)
    for action in message.suggested_actions:
        yield from all_values({"title": action.title, "value": action.value})
