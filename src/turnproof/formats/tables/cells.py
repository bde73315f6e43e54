"""Values in cells: as people type them, and as Turnproof writes them so that they come back unchanged."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from turnproof.formats.tables.columns import normal
from turnproof.model.base import Bare
from turnproof.model.errors import BadInput, suggest
from turnproof.model.testset import CheckSpec
from turnproof.model.text import quote

EXACT = "exact:"
"""Marks a text in JSON's notation, for what a cell would not keep, such as outer spaces."""
BASE64 = "base64:"
"""Comes before a file's content, which a spreadsheet could otherwise take for a formula."""

_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]|'*[\t\r]")
_FRAGILE = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\ud800-\udfff"
_NEEDS_NOTATION = re.compile(rf"\A(?:\s|{EXACT}|\Z)|\s\Z|[{_FRAGILE}]|_x[0-9a-fA-F]{{4}}")
_ESCAPED = re.compile(rf"[{_FRAGILE}]|_(?=x[0-9a-fA-F]{{4}})")
_NUMBER = re.compile(r"(-?\d{0,15}[.,]?\d{1,20}(?:[eE][-+]?\d{1,3})?)\s*%?")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+")
_YES_OR_NO = {
    **dict.fromkeys(
        map(normal, ["yes", "y", "true", "1", "x", "sí", "sim", "да", "はい", "ja", "oui"]), True
    ),
    **dict.fromkeys(map(normal, ["verdadero", "verdadeiro", "vero", "истина", "wahr", "vrai"]), True),
    **dict.fromkeys(map(normal, ["no", "n", "false", "0", "não", "нет", "いいえ", "nein", "non"]), False),
    **dict.fromkeys(map(normal, ["falso", "ложь", "falsch", "faux"]), False),
}


def guarded(cell: str) -> str:
    """Puts an apostrophe before a cell that a spreadsheet would take for a formula."""
    return "'" + cell if not cell[:1].isalnum() and _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    """The cell as it was before `guarded`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def json_cell(value: Any) -> str:
    """JSON that any spreadsheet keeps."""
    return _ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def text_cell(text: str) -> str:
    """A text as it is, or in exact notation if a cell would not keep it."""
    return EXACT + json_cell(text) if _NEEDS_NOTATION.search(text) else text


def read_text(cell: str) -> str:
    """The text that `text_cell` wrote."""
    if cell.startswith(EXACT + '"'):
        with suppress(ValueError):
            return str(json.loads(cell.removeprefix(EXACT)))
    return cell


def read_data(cell: str) -> Any:
    """JSON, or YAML, which is easier to type."""
    with suppress(ValueError, RecursionError):
        return json.loads(cell, parse_int=Bare, parse_float=Bare)
    from turnproof.formats.yaml_json import Document

    try:
        return Document("", cell).data
    except BadInput as error:
        raise ValueError(f"{quote(cell, 60)} is {error.problems[0].message}") from None


def read_number(cell: str) -> float:
    """A number, with a decimal point or a decimal comma."""
    if not (found := _NUMBER.fullmatch(unicodedata.normalize("NFKC", cell).removeprefix("'"))):
        raise ValueError(f"{quote(cell, 60)} is not a number. Write it in digits, such as 70.")
    return float(found[1].replace(",", "."))


def read_whole_number(cell: str) -> int:
    """A number from 0 with no fraction."""
    number = read_number(cell.replace(",", "") if _GROUPED.fullmatch(cell) else cell)
    if number < 0 or not number.is_integer():
        raise ValueError(f"{quote(cell, 60)} is not a whole number from 0.")
    return int(number)


def read_score(cell: str) -> float:
    """A pass score from 0 to 100. A fraction, which is how a workbook stores 70%, is scaled."""
    score = read_number(cell)
    if not 0 <= score <= 100:
        raise ValueError(f"{quote(cell, 60)} is not a score. Write a number from 0 to 100.")
    if score > 1 or cell.endswith(("%", "％")):
        return score
    if score == 1:
        raise ValueError(f'{quote(cell)} could mean 1 or 100 out of 100. Write "100", or "1%" as text.')
    return round(score * 100, 6)


def read_pass_score(cell: str) -> float | None:
    """A pass score, or None where the cell says that there is none."""
    return None if cell.lower() in ("", "-", "–", "—", "n/a", "na", "none") else read_score(cell)


def read_yes_or_no(cell: str) -> bool:
    """A switch, in any of the words that spreadsheets use for one."""
    if normal(cell) not in _YES_OR_NO:
        raise ValueError(f"{quote(cell, 60)} is neither yes nor no. Write one of those.")
    return _YES_OR_NO[normal(cell)]


def read_choice[T](cell: str, choices: Mapping[str, T], shown: Iterable[str]) -> T:
    """The value of a label, among choices whose keys are normalised."""
    if normal(cell) not in choices:
        raise ValueError(f"unknown value {quote(cell, 60)}. {suggest(cell, shown)}")
    return choices[normal(cell)]


def list_cell(items: list[str]) -> str:
    """Texts separated by commas, or a JSON list if they would not read back from that."""
    cell = ", ".join(items)
    is_plain = not cell.startswith("[") and text_cell(cell) == cell and read_list(cell) == items
    return cell if is_plain or not items else json_cell(items)


def read_list(cell: str) -> list[Any]:
    """Reads texts that are separated by commas, semicolons, bars or line breaks, or a JSON list."""
    if cell.startswith("["):
        with suppress(ValueError):
            if isinstance(items := read_data(cell), list):
                return items
    return [item for item in map(str.strip, re.split(r"[,;|\n]", cell)) if item]


def lines_cell(texts: list[str]) -> str:
    """One text a line, or a JSON list if they would not read back from that."""
    cell = "\n".join(texts)
    return cell if not texts or (text_cell(cell) == cell and read_lines(cell) == texts) else json_cell(texts)


def read_lines(cell: str) -> list[Any]:
    """Reads one text a line, or a JSON list."""
    return read_list(cell) if cell.startswith('["') else list(filter(None, map(str.strip, cell.split("\n"))))


def pairs_cell(pairs: dict[str, str]) -> str:
    """One `name: text` a line, or JSON if they would not read back from that."""
    cell = "\n".join(f"{name}: {text}" for name, text in pairs.items())
    with suppress(ValueError):
        if not pairs or (text_cell(cell) == cell and read_pairs(cell) == pairs):
            return cell
    return json_cell(pairs)


def read_pairs(cell: str) -> Any:
    """Reads one `name: text` a line, or JSON."""
    if cell.startswith("{"):
        return read_data(cell)
    lines = [line.partition(":") for line in cell.split("\n") if line.strip()]
    pairs = {name.strip(): text.strip() for name, colon, text in lines if colon}
    if len(pairs) < len(lines):
        raise ValueError("write one on each line, as name: value, and each name once.")
    return pairs


def checks_cell(checks: list[CheckSpec]) -> str:
    """One check a line."""
    return "\n".join(spec if isinstance(spec, str) else _check_line(spec) for spec in checks)


def _check_line(spec: dict[str, Any]) -> str:
    [(name, value)] = spec.items()
    is_plain = (
        isinstance(value, str) and text_cell(value) == value and not re.search(r"""^["'\[{]|\n""", value)
    )
    return f"{name}: {value if is_plain else json_cell(value)}"


def read_checks(cell: str) -> list[Any]:
    """One check a line, or a YAML list of them."""
    if cell.startswith(("[", "{", "- ")):
        checks = read_data(cell)
        return checks if isinstance(checks, list) else [checks]
    checks = []
    for line in cell.split("\n"):
        name, colon, value = map(str.strip, line.partition(":"))
        if not colon:
            checks += read_list(name.lower())
        else:
            is_data = value[:1] in "\"'[{" and not value.startswith("{{")
            checks.append({name.lower(): read_data(value) if is_data else value})
    return checks
