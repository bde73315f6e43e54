"""The text of PDF files. A scan has none."""

import io
import logging
import re
from collections import Counter
from collections.abc import Iterator

from pypdf import PdfReader
from pypdf.errors import FileNotDecryptedError

from turnproof.formats.files import refusal
from turnproof.formats.knowledge.blocks import Block, paragraphs
from turnproof.model.errors import BadInput

MAX_DRAWING_BYTES = 40 * 1024 * 1024
"""Of the instructions that draw the pages, unpacked. Pictures do not count."""
_SHORT_LINE = 0.6

# It would print every blemish that it mends.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def pdf_blocks(file: str, data: bytes) -> Iterator[Block]:
    """The paragraphs of every page, without running heads and page numbers."""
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
    return paragraphs(_lines(pages))


def _pages(file: str, reader: PdfReader) -> list[list[str]]:
    size = 0
    for page in reader.pages:
        content = page.get_contents()
        if (size := size + (0 if content is None else len(content.get_data()))) > MAX_DRAWING_BYTES:
            raise refusal(file, f"its pages unpack to more than {MAX_DRAWING_BYTES >> 20} MB. Split it.")
    texts = (page.extract_text().encode(errors="replace").decode() for page in reader.pages)
    return [[" ".join(line.split()) for line in text.splitlines() if line.strip()] for text in texts]


def _shape(line: str) -> str:
    return re.sub(r"\d+", "0", line)


def _lines(pages: list[list[str]]) -> Iterator[tuple[str, str]]:
    edges = Counter(shape for page in pages for shape in {_shape(line) for line in (*page[:1], *page[-1:])})
    running = {shape for shape, times in edges.items() if times > max(1, len(pages) / 2)}
    for number, page in enumerate(pages, 1):
        width = max(map(len, page), default=0)
        for index, line in enumerate(page):
            is_edge = index in (0, len(page) - 1) and not line.endswith((".", "?"))
            if not (is_edge and _shape(line) in running):
                yield f"page {number}", line
                # A line that stops well short of the margin was not wrapped.
                if len(line) < _SHORT_LINE * width:
                    yield "", ""
