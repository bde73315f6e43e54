"""Recognising Turnproof's own reports, which may be overwritten. Only the start of a file is read."""

import re
from pathlib import Path

_START_BYTES = 1 << 16
_REPORT_STARTS = {
    ".json": r'\s*\{\s*(?:"id":\s*"\w+",(?s:.*?)"snapshot":|"(?:fixed|regressed)":\s*\[|'
    r'"runs":\[\{"id":(?s:.*?)"against_first":)',
    ".xml": r"\s*(?:<\?xml[^>]*>\s*)?<testsuites?\b",
    ".md": r"## `.*`: (?:\S+ passed|[\d,]+ regressed, [\d,]+ fixed|\d+ runs side by side)\r?\n",
    ".html": r"<!doctype html>(?s:.*?) · Turnproof</title>",
    ".csv": r'"?Case"?,"?Case result"?,',
}
_STUDIO_START = r'"conversation(?:Id","question)?","expectedResponse","actualResponse",'


def start_of(path: Path) -> str:
    """The first lines of a file that Turnproof may have written."""
    with path.open("rb") as file:
        return file.read(_START_BYTES).decode("utf-8-sig", errors="replace")


def is_report(path: Path, *, studio_layout: bool = False) -> bool:
    """Whether a file is the report of a run, a comparison or a matrix.

    A CSV in Copilot Studio's layout may have come from Studio, so it counts only with `studio_layout`.
    """
    ending = path.suffix.lower()
    if ending == ".xlsx":
        return _is_results_workbook(path)
    if studio_layout and re.match(_STUDIO_START, start_of(path)):
        return True
    return ending in _REPORT_STARTS and re.match(_REPORT_STARTS[ending], start_of(path)) is not None


def is_set_schema(path: Path) -> bool:
    """Whether a file is the JSON Schema of a test set."""
    start = start_of(path)
    return '"$schema"' in start and '"title": "Turnproof test set"' in start


def _is_results_workbook(path: Path) -> bool:
    """Whether this is an unedited results workbook.

    Excel moves the headers out of the sheet when it saves.
    """
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(path) as archive, archive.open("xl/worksheets/sheet1.xml") as sheet:
            return b"<t>Case result</t>" in sheet.read(_START_BYTES)
    except zipfile.BadZipFile, zlib.error, KeyError:
        return False
