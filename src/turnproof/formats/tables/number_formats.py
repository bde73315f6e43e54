"""A value as Excel shows it under a number format: it stores $1,200.00 as 1200, and 15% as 0.15.

A workbook stores a number apart from its format, and the library that reads it gives only the number.
`CellStyles` finds each cell's format code in the workbook's XML, and `shown` applies that code.
"""

import operator
import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

from turnproof.formats.archives import Archive
from turnproof.formats.files import refusal
from turnproof.formats.tables.columns import column_number
from turnproof.model.base import MAX_UNPACKED_BYTES

_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*\]'
    r"|\[(?P<test>[<>]=?|=|<>)(?P<bound>-?\d+(?:\.\d+)?)\]|(?P<padding>\[[^\]]*\]|[_*].)"
    r"|(?P<code>general|am/pm|a/p|e[-+]|y+|m+|d+|h+|s+|.)",
    re.I | re.S,
)
_TESTS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_PLACES = ("0", "#", "?")
_EXACT = Context(prec=2000, rounding=ROUND_HALF_UP)
# With these, Excel shows a date as its user's Windows does, or in a language that is not English.
_LOCAL = re.compile(r"\[\$-(?![0-9a-f]*09\]|en-)", re.I)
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


class _Section(NamedTuple):
    """One of the parts of a format between semicolons. A literal text is held with a quote in front."""

    tokens: list[str]
    condition: tuple[str, Decimal] | None


def shown(value: Any, code: str = "") -> str:
    """A number, switch or date as text, with the separators and names of an English Excel."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        number = Decimal(f"{value:.15g}")  # Excel keeps 15 digits.
        return _number(number, _sections(code)) if code and number.is_finite() else f"{number:f}"
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")
    if not isinstance(value, date | time):
        return value if isinstance(value, str) else str(value)
    moment = datetime.combine(date.min, value) if isinstance(value, time) else value
    if code and not _LOCAL.search(code):
        return _moment(datetime.fromisoformat(moment.isoformat()), _sections(code)[0].tokens)
    return str(value).partition(".")[0].removesuffix(":00").removesuffix(" 00:00")


def unrounded(value: float, code: str) -> str:
    """A number with all its digits, and of its format only a percent sign."""
    return shown(value, "General%" if "%" in _sections(code)[0].tokens else "")


@lru_cache(maxsize=256)
def _sections(code: str) -> list[_Section]:
    sections = [_Section([], None)]
    for found in _TOKEN.finditer(code):
        if found["code"] == ";":
            sections.append(_Section([], None))
        elif found["test"]:
            sections[-1] = sections[-1]._replace(condition=(found["test"], Decimal(found["bound"])))
        elif found["code"]:
            sections[-1].tokens.append(found["code"])
        elif not found["padding"]:
            sections[-1].tokens.append('"' + (found["quoted"] or found["escaped"] or found["currency"] or ""))
    return [section for section in sections if "@" not in section.tokens] or _sections("General")


def _number(value: Decimal, sections: list[_Section]) -> str:
    if any(section.condition for section in sections):
        fitting = (s for s in sections if not s.condition or _TESTS[s.condition[0]](value, s.condition[1]))
        section, has_sign = next(fitting, _sections("General")[0]), value < 0
    else:
        if value < 0:
            index = 1
        elif value == 0:
            index = 2
        else:
            index = 0
        section = sections[index if index < len(sections) else 0]
        has_sign = value < 0 and len(sections) == 1
    tokens = list(section.tokens)
    value = abs(value) * 100 ** tokens.count("%")
    if marks := [index for index, token in enumerate(tokens) if token.lower() in ("e+", "e-")]:
        text = _scientific(value, tokens[: marks[0]], tokens[marks[0]], tokens[marks[0] + 1 :])
    elif "/" in tokens and tokens[tokens.index("/") - 1] in _PLACES:
        text = _fraction(value, tokens[: tokens.index("/")], tokens[tokens.index("/") + 1 :])
    else:
        text = _decimal(value, tokens)
    return ("-" if has_sign and re.search("[1-9]", text) else "") + text.strip()


def _decimal(value: Decimal, tokens: list[str]) -> str:
    point = tokens.index(".") if "." in tokens else len(tokens)
    places = [index for index, token in enumerate(tokens) if token in _PLACES]
    before, after = [i for i in places if i < point], [i for i in places if i > point]
    commas = [index for index, token in enumerate(tokens) if token == "," and places and index > places[0]]
    # A comma among the digits groups them. Each one behind them divides by a thousand.
    groups = [index for index in commas if before and index < before[-1]]
    scaled = value.scaleb(-3 * (len(commas) - len(groups)))
    whole, _, decimals = f"{_EXACT.quantize(scaled, Decimal(1).scaleb(-len(after))):f}".partition(".")
    digits = whole.lstrip("0").zfill(sum(tokens[index] == "0" for index in before))
    cells = [f"{value:f}" if token.lower() == "general" else token.removeprefix('"') for token in tokens]
    for index in commas + places:
        cells[index] = ""
    if groups:
        cells[before[0]] = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", digits)
    elif before:
        for index in reversed(before[1:]):
            digits, cells[index] = digits[:-1], digits[-1:]
        cells[before[0]] = digits
    elif after:
        cells[point] = f"{digits}."
    for place, index in enumerate(after):
        cells[index] = decimals[place] if tokens[index] == "0" or place < len(decimals.rstrip("0")) else ""
    return "".join(cells)


def _scientific(value: Decimal, mantissa: list[str], mark: str, power: list[str]) -> str:
    point = mantissa.index(".") if "." in mantissa else len(mantissa)
    step = max(1, sum(token in _PLACES for token in mantissa[:point]))
    digits = 1 + sum(token in _PLACES for token in mantissa[point:])
    exponent = Context(prec=digits, rounding=ROUND_HALF_UP).plus(value).adjusted() // step * step
    sign = "-" if exponent < 0 else mark[1].strip("-")
    head, tail = _decimal(value.scaleb(-exponent), mantissa), _decimal(Decimal(abs(exponent)), power)
    return f"{head}{mark[0]}{sign}{tail}"


def _fraction(value: Decimal, above: list[str], below: list[str]) -> str:
    if fixed := int("".join(filter(str.isdecimal, below)) or 0):
        numerator, denominator = round(value * fixed), fixed
    else:
        most = 10 ** max(1, sum(token in _PLACES for token in below)) - 1
        numerator, denominator = Fraction(value).limit_denominator(most).as_integer_ratio()
    is_mixed = " " in above or '" ' in above
    whole, numerator = divmod(numerator, denominator) if is_mixed else (0, numerator)
    return f"{whole or ''} {numerator}/{denominator}" if numerator else str(whole)


def _moment(value: datetime, tokens: list[str]) -> str:
    codes = [token.lower() for token in tokens]
    hour = (value.hour - 1) % 12 + 1 if "am/pm" in codes or "a/p" in codes else value.hour
    half = "AM" if value.hour < 12 else "PM"
    parts = {"yyyy": f"{value.year}", "yy": f"{value:%y}", "am/pm": half, "a/p": half[0]}
    parts |= {"yyy": parts["yyyy"], "y": parts["yy"], "mmmmm": f"{value:%b}"[0]}
    parts |= {"mmm": f"{value:%b}", "mmmm": f"{value:%B}", "ddd": f"{value:%a}", "dddd": f"{value:%A}"}
    for letter, number in {"m": value.month, "d": value.day, "h": hour, "s": value.second}.items():
        parts |= {letter: f"{number}", letter * 2: f"{number:02}"}
    cells = [parts.get(code, token.removeprefix('"')) for code, token in zip(codes, tokens, strict=True)]
    units = [index for index, code in enumerate(codes) if code in parts]
    kinds = ["", *(codes[index][0] for index in units), ""]
    for place, index in enumerate(units):
        # After hours or before seconds, m stands for minutes.
        if codes[index] in ("m", "mm") and (kinds[place] == "h" or kinds[place + 2] == "s"):
            cells[index] = str(value.minute).zfill(len(codes[index]))
    return "".join(cells).strip()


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
