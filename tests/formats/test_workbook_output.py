import io

import openpyxl
from python_calamine import CalamineWorkbook

from turnproof.formats.tables.output import Column, Sheet
from turnproof.formats.tables.workbook_output import workbook_chunks

COLUMNS = [Column("Text", choices=["a", "b"]), Column("Number")]


def written(*sheets):
    return io.BytesIO(b"".join(workbook_chunks(*sheets)))


def test_another_library_finds_the_cells_styles_and_extent():
    sheets = [Sheet(name, COLUMNS, [["=1+1", 2.5], [None, 3]], ["A <comment>"]) for name in "AB"]
    for page in openpyxl.load_workbook(written(*sheets)):
        assert list(page.values) == [("A <comment>", None), ("Text", "Number"), ("=1+1", 2.5), (None, 3)]
        assert (page["A3"].data_type, page["A3"].number_format, page["B3"].number_format) == (
            "s",
            "@",
            "General",
        )
        assert (page["A1"].font.color.rgb, page["A2"].font.b, page["A3"].font.b) == ("FF595959", True, False)
        assert (page.auto_filter.ref, page.freeze_panes) == ("A2:B4", "A3")
    assert openpyxl.load_workbook(written(*sheets), read_only=True)["B"].max_row == 4


def test_text_that_xml_would_refuse_or_reread_comes_back():
    texts = ["<r>a</r> &amp; ]]>", " two\nlines\t", "\x00\x1b[0m\r", "_x0041_", "\uffff", "👨‍🔧"]
    book = CalamineWorkbook.from_filelike(written(Sheet("A", COLUMNS, [[text, 1] for text in texts])))
    assert [row[0] for row in book.get_sheet_by_index(0, load_merged_cells=False).to_python()[1:]] == texts
