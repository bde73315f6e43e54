"""An agent's Markdown as HTML in which nothing runs and nothing loads."""

import re
from collections.abc import Sequence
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
