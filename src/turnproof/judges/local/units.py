"""Compares quantities that are written in different units, such as "1 GB" and "1,000 MB"."""

import math
import re
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from turnproof.judges.local.terms import fold, read_terms
from turnproof.judges.local.vocabulary import MEASURES, ONE, UNITS

if TYPE_CHECKING:
    from pint import UnitRegistry

# A number or a word, then a word. Not the end of a longer figure, such as "twenty-five days".
_QUANTITY = re.compile(r"(?<![\w.,-])(?=((-?\d[\d.,]{0,20}|[^\W\d]{1,20}\b) ?(°? ?[^\W\d]{1,20})\b))")
# These letters are units only after digits.
_LETTERS = {"m": "meter", "g": "gram", "l": "liter", "h": "hour"}
_BYTES = ("kB", "MB", "GB", "TB")
_ROUNDING = 0.015


class Quantity(NamedTuple):
    written: str
    amount: float
    unit: str


def in_units_of(text: str, claim: str) -> str:
    """The claim, with each quantity as a text writes it: "two weeks" for "14 days"."""
    ours = _quantities(claim)
    theirs = _quantities(text) if ours else []
    for quantity in ours:
        if any(other[1:] == quantity[1:] for other in theirs):
            continue
        if same := next((other for other in theirs if _is_same(quantity, other)), None):
            claim = re.sub(rf"(?<![\w.,-]){re.escape(quantity.written)}\b", same.written, claim)
    return claim


def find_changed_quantity(claim: str, sentence: str) -> tuple[str, str] | None:
    """The claim's only quantity and a sentence's only one, where they measure the same thing and differ."""
    ours, theirs = _quantities(claim), _quantities(sentence)
    if len(ours) != 1 or len(theirs) != 1 or _is_same(ours[0], theirs[0]):
        return None
    if _convert(1, ours[0].unit, theirs[0].unit) is None:
        return None
    return ours[0].written, theirs[0].written


def _quantities(text: str) -> list[Quantity]:
    found = []
    for written, number, word in _QUANTITY.findall(text):
        unit = MEASURES.get(UNITS.get(fold(word).replace(" ", ""), ""))
        if number[-1].isdigit():
            unit = unit or _LETTERS.get(word)
        if unit is None:
            continue
        amounts = [term.key for term in read_terms(number) if term.kind == "number"]
        if fold(number) in ONE:
            amounts = ["1"]
        if len(amounts) == 1 and re.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?", amounts[0]):
            found.append(Quantity(written, float(amounts[0]), unit))
    return list(dict.fromkeys(found))


def _is_same(first: Quantity, second: Quantity) -> bool:
    converted = _convert(first.amount, first.unit, second.unit)
    factor = _convert(1, first.unit, second.unit)
    if converted is None or not factor:
        return False
    if first.unit in _BYTES and second.unit in _BYTES:  # a gigabyte is also written as 1,024 MB
        steps = _BYTES.index(first.unit) - _BYTES.index(second.unit)
        if math.isclose(first.amount * 1024**steps, second.amount):
            return True
    # An hour is exactly 60 minutes, but people round where the factor is not whole: a month is "30 days".
    factor = max(abs(factor), 1 / abs(factor))
    tolerance = 1e-9 if math.isclose(factor, round(factor)) else _ROUNDING
    return math.isclose(converted, second.amount, rel_tol=tolerance, abs_tol=1e-9)


def _convert(amount: float, unit: str, target: str) -> float | None:
    """The amount in the target unit, or None if that measures something else."""
    if unit == target:
        return amount
    quantity = _registry().Quantity(amount, unit)
    return float(quantity.to(target).magnitude) if quantity.is_compatible_with(target) else None


@cache
def _registry() -> UnitRegistry[Any]:
    from pint import UnitRegistry  # slow to load, and needed only where two units differ

    return UnitRegistry()
