"""Word documents."""

import io
from collections.abc import Iterator
from html.parser import HTMLParser

import mammoth

from turnproof.formats.archives import Archive
from turnproof.formats.files import refusal
from turnproof.formats.knowledge.blocks import QUESTION_ENDS, Block, table_blocks
from turnproof.model.limits import MAX_FILE_BYTES

MAX_ELEMENTS = 1_000_000
"""The library takes about a kilobyte for each element of markup, however small."""
_HEADINGS = {f"h{level}": level for level in range(1, 7)}


def word_blocks(archive: Archive, data: bytes) -> Iterator[Block]:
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
    page = _Page()
    page.feed(html)
    page.close()
    return iter(page.blocks)


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self._text: list[str] = []
        self._rows: list[list[str]] = []
        self._open_tables = self._tables = self._paragraphs = 0
        self._bold_from: int | None = None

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
            self._bold_from = len(self._text)

    def handle_data(self, data: str) -> None:
        self._text.append(data)

    def handle_endtag(self, tag: str) -> None:
        if tag in ("p", "li") or tag in _HEADINGS:
            self._end_paragraph(_HEADINGS.get(tag, 0))
        elif tag == "strong" and self._bold_from == 0 and not self._open_tables:
            if (bold := "".join(self._text).strip()).endswith(QUESTION_ENDS):
                self._text = [f"**{bold}** "]
        elif tag in ("td", "th") and self._open_tables == 1:
            self._rows[-1].append("".join(self._text))
            self._text = []
        elif tag == "table":
            self._open_tables -= 1
            if not self._open_tables:
                self._end_table()

    def _end_paragraph(self, level: int = 0) -> None:
        if self._open_tables:
            self._text.append("\n")
            return
        if (text := "".join(self._text).strip()).strip("-"):
            self._paragraphs += 1
            self.blocks.append(Block(f"paragraph {self._paragraphs}", text, level))
        self._text = []

    def _end_table(self) -> None:
        self._tables += 1
        rows = ((f"table {self._tables}, row {number}", row) for number, row in enumerate(self._rows, 1))
        self.blocks += table_blocks(rows)
        self._rows = []
