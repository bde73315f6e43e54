"""The text of PDF files. A scan has none."""

import io
import logging
import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from pypdf import PdfReader
from pypdf.errors import FileNotDecryptedError

from turnproof.formats.files import refusal
from turnproof.formats.knowledge.blocks import CLAUSE_ENDS, TextBlock, paragraphs
from turnproof.model.errors import BadInput

# Of the instructions that draw the pages, unpacked. Pictures do not count.
MAX_DRAWING_BYTES = 100 * 1024 * 1024
MAX_PAGE_BYTES = 16 * 1024 * 1024
_SHORT_LINE = 0.6
_MARGIN_LINES = 3

# It would print every blemish that it mends.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def pdf_blocks(file: str, data: bytes) -> Iterator[TextBlock]:
    """The paragraphs of every page, without running heads and page numbers."""
    return paragraphs(_lines(pdf_pages(file, data)))


def pdf_pages(file: str, data: bytes) -> list[list[str]]:
    """The lines of each page."""
    try:
        pages = _pages(file, PdfReader(io.BytesIO(data)))
    except FileNotDecryptedError:
        raise refusal(file, "the PDF has a password. Save a copy without it.") from None
    except BadInput:
        raise
    except Exception as error:  # damage surfaces as errors of every kind
        raise refusal(file, "the PDF is damaged or too complex to read. Save or print it again.") from error
    if not any(pages):
        raise refusal(file, "the PDF has no text, as a scan has none. Run text recognition (OCR) on it.")
    return pages


def _pages(file: str, reader: PdfReader) -> list[list[str]]:
    total = 0
    for number, page in enumerate(reader.pages, 1):
        content = page.get_contents()
        total += (size := 0 if content is None else len(content.get_data()))
        if size > MAX_PAGE_BYTES:
            raise refusal(file, f"page {number} unpacks to more than {MAX_PAGE_BYTES >> 20} MB. Remove it.")
        if total > MAX_DRAWING_BYTES:
            raise refusal(file, f"its pages unpack to more than {MAX_DRAWING_BYTES >> 20} MB. Split it.")
    texts = (page.extract_text().encode(errors="replace").decode() for page in reader.pages)
    return [[" ".join(line.split()) for line in text.splitlines() if line.strip()] for text in texts]


def _shape(line: str) -> str:
    return re.sub(r"\d+", "0", line)


def _bodies(pages: list[list[str]]) -> Iterator[list[str]]:
    """Each page without the lines that most pages begin or end with."""
    margins = ({*page[:_MARGIN_LINES], *page[-_MARGIN_LINES:]} for page in pages)
    shapes = Counter(shape for lines in margins for shape in set(map(_shape, lines)))

    def is_running(line: str) -> bool:
        is_sentence = line.endswith(CLAUSE_ENDS) and not re.search(r"©|copyright", line, re.I)
        return not is_sentence and shapes[_shape(line)] > max(1, len(pages) / 2)

    for page in pages:
        top = len(list(takewhile(is_running, page[:_MARGIN_LINES])))
        bottom = len(list(takewhile(is_running, reversed(page[-_MARGIN_LINES:]))))
        yield page[top : len(page) - bottom]


def _lines(pages: list[list[str]]) -> Iterator[tuple[str, str]]:
    for number, page in enumerate(_bodies(pages), 1):
        width = max(map(len, page), default=0)
        for line in page:
            yield f"page {number}", line
            # A line that stops well short of the margin was not wrapped.
            if len(line) < _SHORT_LINE * width:
                yield "", ""
