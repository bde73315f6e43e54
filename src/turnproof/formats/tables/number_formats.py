"""The number formats that change what a cell says: Excel stores 15% as 0.15, and the code 007 as 7."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

from turnproof.formats.archives import Archive
from turnproof.formats.files import refusal

_BUILT_IN = {"9": "0%", "10": "0.00%"}
_TELLING = re.compile(r"[#,0.]+(?:\\? )?%|00+")
_PARTS = ("xl/styles.xml", "xl/workbook.xml", "xl/_rels/workbook.xml.rels")


class NumberFormats:
    """Those of one workbook."""

    def __init__(self, archive: Archive | None) -> None:
        self._archive = archive if archive and set(_PARTS) <= set(archive.names) else None
        self._codes: dict[bytes, str] = {}
        if self._archive:
            styles = _parsed(self._archive, _PARTS[0])
            own = {
                each.get("numFmtId"): each.get("formatCode", "") for each in styles.iterfind(".//{*}numFmt")
            }
            for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
                number = style.get("numFmtId", "")
                if _TELLING.fullmatch(code := (own.get(number) or _BUILT_IN.get(number, "")).split(";")[0]):
                    self._codes[b"%d" % index] = code

    def apply(self, sheet: str, rows: list[list[Any]]) -> list[list[Any]]:
        """The rows of a sheet, with each such number as it was typed."""
        for row, column, code in self._cells(sheet):
            value = rows[row][column] if 0 <= row < len(rows) and column < len(rows[row]) else None
            if isinstance(value, bool) or not isinstance(value, int | float):
                continue
            if code.endswith("%"):
                rows[row][column] = f"{value * 100:.14g}%"
            elif float(value).is_integer():
                rows[row][column] = f"{value:.0f}".zfill(len(code))
        return rows

    def _cells(self, sheet: str) -> Iterator[tuple[int, int, str]]:
        if not (self._archive and self._codes and (path := _path_of(self._archive, sheet))):
            return
        styled = rb'<(?:\w+:)?c(?=[^<>]*? s="(\d{1,9})")[^<>]*? r="([A-Z]{1,3})(\d{1,7})"'
        for cell in re.finditer(styled, self._archive.read(path)):
            if code := self._codes.get(cell[1]):
                yield int(cell[3]) - 1, column_number(cell[2]) - 1, code


def column_number(letters: bytes) -> int:
    """A column's number from 1."""
    return sum((letter - 64) * int(26**place) for place, letter in enumerate(reversed(letters)))


def _path_of(archive: Archive, sheet: str) -> str | None:
    targets = {link.get("Id"): link.get("Target", "") for link in _parsed(archive, _PARTS[2])}
    for entry in _parsed(archive, _PARTS[1]).iterfind("{*}sheets/{*}sheet"):
        if entry.get("name") == sheet:
            target = targets.get(next((value for key, value in entry.items() if key.endswith("}id")), ""), "")
            path = target[1:] if target.startswith("/") else f"xl/{target}"
            return path if path in archive.names else None
    return None


def _parsed(archive: Archive, name: str) -> Element:
    try:
        return fromstring(archive.read(name))
    except (ParseError, ValueError, LookupError):
        raise refusal(archive.file, f"{name} is damaged. Save the workbook again.") from None
