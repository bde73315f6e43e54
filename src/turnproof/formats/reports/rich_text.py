"""Text as safe HTML: an agent's Markdown, and the words in which two texts differ."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

_MOST_PARSED = 30_000
_MOST_SHOWN = 200_000
_WEB_ADDRESS = re.compile(r"https?://[^\s/\\]\S*", re.I)
_TAGS = "p br hr em strong s code pre blockquote ul ol li a span table thead tbody tr th td"
_CLEANER = nh3.Cleaner(
    tags=set(_TAGS.split()),
    attributes={"a": {"href", "title"}, "ol": {"start"}},
    allowed_classes={"a": {"cite"}, "p": {"heading"}, "span": {"unloaded"}},
    # A wide table scrolls, which takes the focus to do by keyboard.
    set_tag_attribute_values={"a": {"target": "_blank"}, "table": {"tabindex": "0"}},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
)
# Scripts without spaces are compared a character at a time.
_WORD_OR_SPACE = re.compile(r"[^\W\u0e00-\u0e7f\u3040-\u9fff]+|.", re.S)
_WORD = re.compile(f"(?:{_WORD_OR_SPACE.pattern}) ?", re.S)
_MOST_PAIRS = 250_000
"""Matching costs up to the product of the lengths. Past it, only the common start and end are found."""
_LONGEST = 20_000


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        # The cleaner disarms links. Refusing them here would print `[1]: cite:1` definitions as text.
        return True


def _image(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    token = tokens[index]
    link = Markup('<a href="{}">Image: {}</a>').format(token.attrs["src"], token.content or "not loaded")
    return f'<span class="unloaded">{link}</span>'


def _link(renderer: Any, tokens: Sequence[Token], index: int, *more: Any) -> str:
    if tokens[index + 1].content.isdecimal() and len(tokens[index + 1].content) <= 3:
        tokens[index].attrSet("class", "cite")
    return str(renderer.renderToken(tokens, index, *more))


_PARSER = _Parser("commonmark", {"html": False, "breaks": True, "maxNesting": 100}).enable(
    ["table", "strikethrough"]
)
_PARSER.add_render_rule("image", _image)
_PARSER.add_render_rule("link_open", _link)
# A reply's headings must not join the page's own outline.
_PARSER.add_render_rule("heading_open", lambda *_: '<p class="heading">')
_PARSER.add_render_rule("heading_close", lambda *_: "</p>")


def markdown(text: str) -> Markup:
    """The text as a chat client draws it. A very long one stays plain, as parsing it would stall the page."""
    # Reference links and tables can make a short text swell a thousandfold.
    if len(text) <= _MOST_PARSED and len(html := _PARSER.render(text)) <= _MOST_SHOWN:
        return Markup(_CLEANER.clean(html))
    return Markup('<p class="verbatim">{}</p>').format(abridged(text))


def abridged(text: str) -> str:
    """The text, or as much of it as a page can hold."""
    if len(text) <= _MOST_SHOWN:
        return text
    return f"{text[:_MOST_SHOWN]}\n… and {len(text) - _MOST_SHOWN:,} more characters, which exports hold."


def outside_link(url: object, label: str) -> Markup:
    """A link to an address that an agent gave, or only its label unless the address is on the web."""
    if not (isinstance(url, str) and _WEB_ADDRESS.fullmatch(url.replace(" ", "%20"))):
        return escape(label)
    return Markup('<a href="{0}" title="{0}" target="_blank" rel="noopener noreferrer">{1}</a>').format(
        url, label
    )


def marked(first: str, second: str) -> tuple[Markup, Markup]:
    """The first text with <del> on what the second lacks, and the second with <ins> on what it adds."""
    if first == second or max(len(first), len(second)) > _LONGEST:
        return escape(abridged(first)), escape(abridged(second))
    left, right = _WORD.findall(first), _WORD.findall(second)
    kept_left, kept_right = _common(*([word.removesuffix(" ") for word in side] for side in (left, right)))
    if len(kept_left) == len(left) and len(kept_right) == len(right):  # only the spacing differs
        left, right = (_WORD_OR_SPACE.findall(text) for text in (first, second))
        kept_left, kept_right = _common(left, right)
    return _joined(left, kept_left, "del"), _joined(right, kept_right, "ins")


def _common(left: list[str], right: list[str]) -> tuple[set[int], set[int]]:
    start = _alike(left, right)
    end = _alike(reversed(left[start:]), reversed(right[start:]))
    blocks = [(0, 0, start), (len(left) - end, len(right) - end, end)]
    middles = left[start : len(left) - end], right[start : len(right) - end]
    if len(middles[0]) * len(middles[1]) <= _MOST_PAIRS:
        found = SequenceMatcher(None, *middles, autojunk=False).get_matching_blocks()
        # A comma that two unlike sentences happen to share would only break up the marks.
        blocks += [
            (start + a, start + b, size)
            for a, b, size in found
            if size > 1 or any(map(str.isalnum, middles[0][a : a + size]))
        ]
    return (
        {a + n for a, _, size in blocks for n in range(size)},
        {b + n for _, b, size in blocks for n in range(size)},
    )


def _alike(left: Iterable[str], right: Iterable[str]) -> int:
    same = [a == b for a, b in zip(left, right, strict=False)]
    return same.index(False) if False in same else len(same)


def _joined(words: list[str], kept: set[int], tag: str) -> Markup:
    pieces = []
    for is_kept, indexes in groupby(range(len(words)), kept.__contains__):
        text = "".join(words[index] for index in indexes)
        core = text.removesuffix(" ") or text
        pieces.append(
            escape(text) if is_kept else Markup(f"<{tag}>{escape(core)}</{tag}>{text[len(core) :]}")
        )
    return Markup().join(pieces)
