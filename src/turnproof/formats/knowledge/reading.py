"""Reading a knowledge document. Its content decides which reader is imported."""

import re
from collections.abc import Iterator
from itertools import chain

from turnproof.formats.archives import Archive, Bundle, ending
from turnproof.formats.files import PACKED, ZIP, decode_text, refusal
from turnproof.formats.imported import Imported, ReadOptions
from turnproof.formats.knowledge.blocks import TextBlock, table_blocks
from turnproof.formats.knowledge.text import text_blocks
from turnproof.model.errors import Problem
from turnproof.model.text import plain

_NAVIGATION = re.compile(r"\W{0,4}(?:(?:back|return|go) to (?:the )?top|\[[^\]]*\]\(#[^)]*\))\W{0,4}", re.I)
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\xad\u200b\ufeff]")


def read_document(bundle: Bundle, name: str) -> tuple[list[TextBlock], list[Problem]]:
    """A document's blocks, and what was left out of them. Raises `BadInput`."""
    imported = Imported()
    blocks = [_cleaned(block) for block in _blocks(bundle, name, imported)]
    bundle.spend(name, sum(len(block.text) + len(block.answer or "") for block in blocks))
    if not (blocks := [block for block in blocks if block.text and not _is_navigation(block)]):
        raise refusal(name, "the document has no text, or only a header. Check the file.")
    return blocks, imported.notes


def whole_text(name: str, data: bytes) -> str:
    """The text of a file, with a PDF's letterhead. Raises `BadInput` if it has none, as a photo has none."""
    if data.startswith(b"%PDF-"):
        from turnproof.formats.knowledge.pdf import pdf_pages

        return "\n".join(chain.from_iterable(pdf_pages(name, data)))
    if data.startswith(PACKED):
        blocks, _ = read_document(Bundle([("file", data)]), "file")
        return "\n".join(f"{block.text}\n{block.answer or ''}" for block in blocks)
    return decode_text(data, name)


def _is_navigation(block: TextBlock) -> bool:
    return not block.level and bool(_NAVIGATION.fullmatch(block.text))


def _cleaned(block: TextBlock) -> TextBlock:
    text, answer = (
        plain(_UNPRINTABLE.sub("", each).replace("\xa0", " ")) for each in (block.text, block.answer or "")
    )
    is_clean = text == block.text and answer == (block.answer or "")
    return block if is_clean else block._replace(text=text.strip(), answer=block.answer and answer.strip())


def _blocks(bundle: Bundle, name: str, imported: Imported) -> Iterator[TextBlock]:
    data = bundle.read(name)
    if data.startswith(b"%PDF-") or ending(name) == ".pdf":
        from turnproof.formats.knowledge.pdf import pdf_blocks

        return pdf_blocks(name, data)
    archive = Archive(name, data) if data.startswith(ZIP) else None
    if archive and any(member.startswith("word/") for member in archive.names):
        from turnproof.formats.knowledge.word import word_blocks

        return word_blocks(archive, data)
    if ending(name) == ".docx":
        raise refusal(name, "the document is encrypted, or is not DOCX. Save a copy as plain DOCX.")
    if data.startswith(PACKED):
        return _sheets(name, data, archive, imported)
    text = decode_text(data, name)
    return _delimited(name, text, imported) if ending(name) in (".csv", ".tsv") else text_blocks(text)


def _sheets(name: str, data: bytes, archive: Archive | None, imported: Imported) -> Iterator[TextBlock]:
    from turnproof.formats.tables.workbooks import workbook_tables

    for table in workbook_tables(name, data, archive, ReadOptions(), imported):
        yield TextBlock(table.sheet or "", table.sheet or "", level=1, is_literal=True)
        yield from table_blocks((f"{table.sheet}, row {line}", cells) for line, cells in table.rows)


def _delimited(name: str, text: str, imported: Imported) -> Iterator[TextBlock]:
    from turnproof.formats.tables.delimited import open_delimited
    from turnproof.formats.tables.table import Table

    table = Table(name, ReadOptions(), imported, iter(()))
    header = [(table.header_line or 1, table.header)] if open_delimited(table, text) else []
    yield from table_blocks((f"line {line}", cells) for line, cells in chain(header, table.rows))
    imported.raise_problems()
