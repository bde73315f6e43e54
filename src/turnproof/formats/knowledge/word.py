"""Word documents."""

import io
from collections.abc import Iterator
from html.parser import HTMLParser

import mammoth

from turnproof.formats.archives import Archive
from turnproof.formats.files import refusal
from turnproof.formats.knowledge.blocks import TextBlock, table_blocks
from turnproof.model.base import MAX_FILE_BYTES
from turnproof.model.text import QUESTION_ENDS

MAX_ELEMENTS = 1_000_000
"""The library takes about a kilobyte for each element of markup, however small."""
_HEADINGS = {f"h{level}": level for level in range(1, 7)}


def word_blocks(archive: Archive, data: bytes) -> Iterator[TextBlock]:
    """The headings, paragraphs and table rows of a document, with tracked changes accepted."""
    size = elements = 0
    for name in archive.names:
        # Reading every member proves that none is larger than it declares.
        if b"<" in (content := archive.read(name))[:8] or content[:1].isspace():
            size += len(content)
            elements += content.count(b"<") - content.count(b"</")
        if size > MAX_FILE_BYTES or elements > MAX_ELEMENTS:
            limits = f"{MAX_FILE_BYTES >> 20} MB or {MAX_ELEMENTS:,} elements"
            raise refusal(archive.file, f"its markup is more than {limits}. Split it, or save it as text.")
    try:
        html = mammoth.convert_to_html(io.BytesIO(data), convert_image=lambda _: []).value
    except Exception as error:  # the library names none of those that damage can cause
        raise refusal(archive.file, "the document cannot be read. Save it again as DOCX.") from error
    page = _DocumentHtml()
    page.feed(html)
    page.close()
    return iter(page.blocks)


class _DocumentHtml(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[TextBlock] = []
        self._text: list[str] = []
        self._rows: list[list[str]] = []
        self._open_tables = self._tables = self._paragraphs = 0
        self._bold: list[str] = []
        self._is_bold = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in ("br", "ul", "ol", "table"):
            self._end_paragraph()
        if tag == "table":
            self._open_tables += 1
        elif tag == "tr" and self._open_tables == 1:
            self._rows.append([])
        elif tag == "li":
            self._text.append("- ")
        elif tag == "strong":
            self._is_bold = True

    def handle_data(self, data: str) -> None:
        if len(self._bold) == len(self._text) and (self._is_bold or not data.strip(" \xa0?？")):
            self._bold.append(data)
        self._text.append(data)

    def handle_endtag(self, tag: str) -> None:
        if tag in ("p", "li") or tag in _HEADINGS:
            self._end_paragraph(_HEADINGS.get(tag, 0))
        elif tag == "strong":
            self._is_bold = False
        elif tag in ("td", "th") and self._open_tables == 1:
            self._rows[-1].append("".join(self._text))
            self._text, self._bold = [], []
        elif tag == "table":
            self._open_tables -= 1
            if not self._open_tables:
                self._end_table()

    def _end_paragraph(self, level: int = 0) -> None:
        if self._open_tables:
            self._text.append("\n")
            return
        text, bold = "".join(self._text).strip(), "".join(self._bold).strip()
        if bold and not level and (bold == text or bold.endswith(QUESTION_ENDS)):
            text = f"**{bold}** {text.removeprefix(bold).lstrip()}".rstrip()
        if text.strip("-"):
            self._paragraphs += 1
            self.blocks.append(TextBlock(f"paragraph {self._paragraphs}", text, level))
        self._text, self._bold = [], []

    def _end_table(self) -> None:
        self._tables += 1
        rows = ((f"table {self._tables}, row {number}", row) for number, row in enumerate(self._rows, 1))
        self.blocks += table_blocks(rows)
        self._rows = []
