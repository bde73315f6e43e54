"""Markdown, with any HTML in it, as the plain text that a chat client shows.

This module imports the parsers, so it is imported only for a text that may have markup.

Most replies are prose and lists. For those, the tags are stripped from the parser's own HTML, which is
regular, and that takes a fifth of the time. A reply with HTML, a table, an image or a code block is read
element by element.
"""

import re
from collections.abc import Iterator
from html import unescape
from html.parser import HTMLParser
from itertools import count
from typing import Any

import pyromark

_MARKDOWN = pyromark.Markdown(options=pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH)
_INLINE_MARKDOWN = frozenset(("Emphasis", "Strong", "Strikethrough", "Link", "Image"))
_INLINE_TAGS = (
    "a abbr at b bdi bdo big cite code del dfn em font i img ins kbd label mark q s samp small span strike "
    "strong sub sup time tt u var wbr"
)
_BLOCK_TAGS = (
    "article aside blockquote body br button caption center col colgroup dd details div dl dt figcaption "
    "figure footer h1 h2 h3 h4 h5 h6 head header hr html li main nav ol p pre section summary table tbody "
    "tfoot thead tr ul"
)
_UNSHOWN_TAGS = ("script", "style", "template")
_EMPTY_TAGS = ("br", "col", "hr", "img", "wbr")
_SEPARATORS = (
    dict.fromkeys([*_INLINE_TAGS.split(), *_UNSHOWN_TAGS], "")
    | dict.fromkeys(_BLOCK_TAGS.split(), "\n")
    | {"td": "\t", "th": "\t"}
)
"""What each HTML element puts between its neighbours. Any other tag, such as `<your name>`, is text."""
_HIDING_STYLE = re.compile(r"display\s*+:\s*+none|visibility\s*+:\s*+hidden", re.IGNORECASE)
_UNPARSED_BOLD = re.compile(r"\*\*(?<![0-9A-Za-z*(]\*\*)([^*\s][^*\n]{0,300}+)\*\*")
"""Bold that CommonMark refuses: in HTML, or between punctuation and a letter, as in `**注意：**请`."""
_NOT_PROSE = re.compile(r"<(?:table|img|pre)")
_LIST_TAG = re.compile(r'<(?:(?P<list>[ou]l)(?: start="(?P<start>\d+)")?>|/[ou]l>|(?P<item>li)>\n?(?:<p>)?)')
_TAG = re.compile(r"<[^>]*+>")


def without_markup(markdown: str) -> str:
    """The text that is shown, with a line for each block and a tab between the cells of a table."""
    is_prose = "<" not in markdown and not _NOT_PROSE.search(html := _MARKDOWN.html(markdown))
    text = _text_of_prose(html) if is_prose else _text_of_elements(markdown)
    return _UNPARSED_BOLD.sub(r"\1", text).strip()


def _text_of_prose(html: str) -> str:
    lines = _TAG.sub("", _with_list_numbers(html) if "<ol" in html else html).split("\n")
    return unescape("\n".join(filter(None, lines)))


def _with_list_numbers(html: str) -> str:
    counters: list[Iterator[int] | None] = []

    def number(tag: re.Match[str]) -> str:
        if tag["item"]:
            return f"{next(counters[-1])}. " if counters[-1] else ""
        if tag["list"]:
            counters.append(count(int(tag["start"] or 1)) if tag["list"] == "ol" else None)
        else:
            counters.pop()
        return ""

    return _LIST_TAG.sub(number, html)


def _text_of_elements(markdown: str) -> str:
    page = _Page()
    events: Any = _MARKDOWN.events(markdown)
    for event in events:
        if isinstance(event, str):
            page.separate("\n")
            continue
        [(kind, value)] = event.items()
        if kind in ("Text", "Code"):
            page.write(value)
        elif kind in ("Html", "InlineHtml"):
            page.html.append(value)
        elif kind in ("Start", "End"):
            page.mark(value, starts=kind == "Start")
    page.read_html()
    return "".join(page.parts)


class _Page(HTMLParser):
    """Collects the shown text from Markdown's events and from the HTML between them."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.html: list[str] = []
        self._separator = ""
        self._list_numbers: list[int | None] = []
        self._hiding_tag = ""
        self._hiding_depth = 0

    def write(self, text: str) -> None:
        self.read_html()
        self.handle_data(text)

    def separate(self, separator: str) -> None:
        self.read_html()
        self._put_between(separator)

    def mark(self, element: str | dict[str, Any], *, starts: bool) -> None:
        """Takes the start or the end of a Markdown element."""
        name, detail = (element, None) if isinstance(element, str) else next(iter(element.items()))
        if name in _INLINE_MARKDOWN:
            return
        if not (name == "Paragraph" and starts):
            self.separate("\t" if name == "TableCell" else "\n")
        if name == "List" and starts:
            self._list_numbers.append(detail)
        elif name == "List":
            self._list_numbers.pop()
        elif name == "Item" and starts and (number := self._list_numbers[-1]) is not None:
            # The number is shown, and may be the whole answer: "25." is a list to Markdown.
            self.write(f"{number}.")
            self._put_between(" ")
            self._list_numbers[-1] = number + 1

    def read_html(self) -> None:
        """Parses the HTML that has come since the last piece of Markdown."""
        if self.html:
            self.feed("".join(self.html))
            self.html.clear()
            self.close()
            self.reset()

    def _put_between(self, separator: str) -> None:
        if separator and self._separator != "\n":
            self._separator = separator

    def handle_data(self, data: str) -> None:
        if self._hiding_depth or (self._separator and data.isspace()):
            return
        self.parts += (self._separator, data)
        self._separator = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag not in _SEPARATORS:
            self.handle_data(self.get_starttag_text() or "")
            return
        self._put_between(_SEPARATORS[tag])
        if tag == "sup" and self.parts and self.parts[-1][-1:].isdigit():
            self._put_between("\t")  # 25 with a footnote 1 is not 251
        if self._hiding_depth:
            self._hiding_depth += tag == self._hiding_tag
        elif tag not in _EMPTY_TAGS and _is_hidden(tag, dict(attrs)):
            self._hiding_tag, self._hiding_depth = tag, 1

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)
        if tag in _SEPARATORS:
            self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag not in _SEPARATORS:
            self.handle_data(f"</{tag}>")
        elif self._hiding_depth:
            self._hiding_depth -= tag == self._hiding_tag
        else:
            self._put_between(_SEPARATORS[tag])


def _is_hidden(tag: str, attributes: dict[str, str | None]) -> bool:
    if tag in _UNSHOWN_TAGS or "hidden" in attributes:
        return True
    return bool(_HIDING_STYLE.search(attributes.get("style") or ""))
