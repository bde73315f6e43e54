"""Which number format each cell of an XLSX workbook has, which calamine does not tell."""

import re
from xml.etree.ElementTree import Element, ParseError, fromstring

from turnproof.formats.archives import Archive
from turnproof.formats.files import refusal
from turnproof.formats.tables.columns import column_number
from turnproof.model.limits import MAX_UNPACKED_BYTES

_PARTS = ("xl/styles.xml", "xl/workbook.xml", "xl/_rels/workbook.xml.rels")
_LONGEST_CODE = 255  # as in Excel
_BYTES_A_TAG, _BYTES_AN_ATTRIBUTE = 300, 100
# From ECMA-376, less the short dates, 14 and 22, which differ from one user's Windows to the next.
_BUILT_IN = {
    1: "0",
    2: "0.00",
    3: "#,##0",
    4: "#,##0.00",
    **dict.fromkeys((5, 6), "$#,##0;($#,##0)"),
    **dict.fromkeys((7, 8), "$#,##0.00;($#,##0.00)"),
    9: "0%",
    10: "0.00%",
    11: "0.00E+00",
    12: "# ?/?",
    13: "# ??/??",
    15: "d-mmm-yy",
    16: "d-mmm",
    17: "mmm-yy",
    18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM",
    20: "h:mm",
    21: "h:mm:ss",
    **dict.fromkeys((37, 38, 41), "#,##0;(#,##0)"),
    **dict.fromkeys((39, 40, 43), "#,##0.00;(#,##0.00)"),
    42: "$#,##0;$(#,##0)",
    44: "$#,##0.00;$(#,##0.00)",
    45: "mm:ss",
    48: "##0.0E+0",
}
_STYLED = re.compile(
    rb'<(?:\w+:)?c(?![^<>]*? t="s")(?=[^<>]*? s="(\d{1,9})")[^<>]*? r="([A-Z]{1,3})(\d{1,7})"'
)


class CellStyles:
    """Those of one workbook."""

    def __init__(self, archive: Archive | None) -> None:
        self._archive = archive if archive and set(_PARTS) <= set(archive.names) else None
        self.are_known = self._archive is not None
        self._codes = _codes(_parsed(self._archive, _PARTS[0])) if self._archive else {}

    def number_formats(self, sheet: str) -> dict[tuple[int, int], str]:
        """The format of each cell that has one, by its row and column from 0."""
        if not (self._archive and self._codes and (path := _path_of(self._archive, sheet))):
            return {}
        return {
            (int(cell[3]) - 1, column_number(cell[2]) - 1): code
            for cell in _STYLED.finditer(self._archive.read(path))
            if (code := self._codes.get(cell[1]))
        }


def _codes(styles: Element) -> dict[bytes, str]:
    known = {str(number): code for number, code in _BUILT_IN.items()}
    known |= {
        each.get("numFmtId", ""): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")
    }
    codes = (known.get(style.get("numFmtId", ""), "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {
        b"%d" % index: code[:_LONGEST_CODE]
        for index, code in enumerate(codes)
        if code not in ("", "@", "General")
    }


def _path_of(archive: Archive, sheet: str) -> str | None:
    targets = {link.get("Id"): link.get("Target", "") for link in _parsed(archive, _PARTS[2])}
    for entry in _parsed(archive, _PARTS[1]).iterfind("{*}sheets/{*}sheet"):
        if entry.get("name") == sheet:
            target = targets.get(next((value for key, value in entry.items() if key.endswith("}id")), ""), "")
            path = target[1:] if target.startswith("/") else f"xl/{target}"
            return path if path in archive.names else None
    return None


def _parsed(archive: Archive, name: str) -> Element:
    part = archive.read(name)
    if part.count(b"<") * _BYTES_A_TAG + part.count(b"=") * _BYTES_AN_ATTRIBUTE > MAX_UNPACKED_BYTES:
        message = f"{name} would take more than {MAX_UNPACKED_BYTES >> 20} MB."
        raise refusal(archive.file, f"{message} Copy the cells into a new workbook.")
    try:
        return fromstring(part)
    except ParseError, ValueError, LookupError:
        raise refusal(archive.file, f"{name} is damaged. Save the workbook again.") from None
