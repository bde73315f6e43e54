"""Finding personal data in a text: email addresses, phone numbers, IBANs and payment cards.

A pattern finds candidates, and a library or a checksum decides. That keeps order numbers, dates and amounts
from counting. Each finding has a `key`, which is the same however the value is spaced or capitalised.
"""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Literal

import phonenumbers
from email_validator import EmailNotValidError, validate_email
from stdnum import iban, luhn

PersonalKind = Literal["email", "phone", "iban", "card"]

_AT = r"(?:@| ?[(\[]at[)\]] ?)"
_DOT = r"(?:\.| ?[(\[]dot[)\]] ?)"
# Chinese and Japanese put no space around an address, so their letters are not taken as part of one.
_LETTER = r"[^\W_\u2e80-\ud7ff]"
_EMAIL = re.compile(
    rf"(?<!{_LETTER})({_LETTER}(?:{_LETTER}|[_.%+'-]){{0,63}}+){_AT}"
    rf"((?:(?:{_LETTER}|-){{1,63}}+{_DOT}){{1,8}}(?!\d){_LETTER}{{2,24}})",
    re.IGNORECASE,
)
_IMAGE_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")  # as in logo@2x.png
_IBAN = re.compile(r"(?<![A-Za-z0-9])(?=([A-Za-z]{2} ?[0-9]{2}(?:[\s.-]?[A-Za-z0-9]){11,30}))")
_CARD = re.compile(r"(?<![0-9])(?<![0-9]\.)(?=([2-6][0-9]{3}(?:[\s.-]?[0-9]){9,15}))")
# Visa, Mastercard and Mir, American Express, Diners Club, JCB, and Discover, UnionPay and Maestro.
_ISSUED = re.compile(
    r"4\d{12}(\d{3}){0,2}|(5\d|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|35\d{14}|6\d{15}(\d{3})?"
)
_DIGITS_AND_MARKS = re.compile(r"(?<![A-Za-z0-9])[+(]{0,2}\d(?:[ ()./-]{0,3}\d){6,40}(?![A-Za-z0-9])")
_DATE = re.compile(r"(?<![\d./-])(?:\d\d?[./-]\d\d?[./-](?:19|20)\d\d|(?:19|20)\d\d-\d\d-\d\d)(?![./-]?\d)")
# A national number that only a space parts from the next, as in 020 7946 0958 020 7946 0959.
_BEFORE_ANOTHER = re.compile(
    r"(?<![\d+])(0[1-9](?: ?\d){8,9}(?= 0[1-9](?: ?\d){8})|\d{3} \d{3} \d{4}(?= \d{3} \d{3} \d{4})) "
)
_PHONE_WORD = re.compile(r"phone|\bt[eé]l|\bcall|mobil|móvil|\bcell|handy|whatsapp|\bfax|電話", re.IGNORECASE)
# Not a part of a word or an id, and not the decimals of an amount.
_LONG_NUMBER = re.compile(
    rf"{_DATE.pattern}|(?<![A-Za-z0-9])(?<!\d\.)(\+?\d(?:[ -]?\d){{8,}}+)(?![A-Za-z0-9])"
)
# Twelve or more short numbers in a row. Some stretch of such a list looks like a card or a phone by chance.
_LIST = re.compile(r"(?<![\w+.-])(?:[0-9]{1,8}+(?:\.[0-9]{1,8}+)?+(?![\w-])\s*+){12,}+")
_SAMPLE_OF_A_LIST = 2000
_FEWEST_DIGITS = 9
_REGIONS = ("US", "GB", "DE", "FR", "ES", "IT", "NL", "BR", "IN", "AU", "JP")
"""Where a number without a country code may be from."""


@dataclass(frozen=True, slots=True)
class PersonalValue:
    """One piece of personal data."""

    kind: PersonalKind
    written: str
    key: str


def letters_and_digits(text: str) -> str:
    """The text without spacing, punctuation and letter case."""
    return "".join(filter(str.isalnum, text)).casefold()


def personal_data_in(text: str, kinds: Collection[PersonalKind]) -> Iterator[PersonalValue]:
    """The values of these kinds."""
    if "email" in kinds:
        yield from _emails(text)
    # A part of an IBAN can look like a card, and a part of either like a phone number.
    for find in (_ibans, partial(_outside_lists, _cards)):
        for value in dict.fromkeys(find(text)):
            text = text.replace(value.written, "\n")
            if value.kind in kinds:
                yield value
    if "phone" in kinds:
        yield from _outside_lists(_phones, text)


def long_numbers_replaced(text: str, mask: str) -> str:
    """Masks each number of nine digits or more, which may be a person's or an account's."""
    return _LONG_NUMBER.sub(lambda found: mask if found[1] else found[0], text)


def _emails(text: str) -> Iterator[PersonalValue]:
    for found in _EMAIL.finditer(text):
        address = f"{found[1]}@{re.sub(_DOT, '.', found[2].lower())}".casefold()
        try:
            # The library refuses private domains such as corp.local, which staff do have addresses at.
            validate_email(f"{address}.org", check_deliverability=False)
        except EmailNotValidError:
            continue
        if not address.endswith(_IMAGE_ENDINGS):
            yield PersonalValue("email", found[0], address)


def _beginnings(candidate: re.Match[str]) -> Iterator[str]:
    """A candidate up to the end of each of its groups, since the next word or number may have run into it."""
    start, end = candidate.span(1)
    text = candidate.string[start : end + 1]
    for group in re.finditer(r"[A-Za-z0-9]+", text):
        if group.end() <= end - start:
            yield text[: group.end()]


def _ibans(text: str) -> Iterator[PersonalValue]:
    for candidate in _IBAN.finditer(text):
        for written in _beginnings(candidate):
            if iban.is_valid(key := letters_and_digits(written), check_country=False):
                yield PersonalValue("iban", written, key)


def _outside_lists(find: Callable[[str], Iterator[PersonalValue]], text: str) -> Iterator[PersonalValue]:
    """What `find` finds. In a list of numbers it must make up over a third, more than chance gives."""

    def kept(numbers: re.Match[str]) -> str:
        sample = numbers[0][:_SAMPLE_OF_A_LIST]
        digits_found = sum(len(value.key) for value in find(sample))
        return numbers[0] if 3 * digits_found > len(letters_and_digits(sample)) else "\n;"

    return find(_LIST.sub(kept, text))


def _cards(text: str) -> Iterator[PersonalValue]:
    for candidate in _CARD.finditer(text):
        if text[candidate.start() - 1 : candidate.start()] == "+":
            continue
        for written in _beginnings(candidate):
            digits, groups = letters_and_digits(written), re.findall(r"\d+", written)
            is_grouped_as_a_card = len(groups) == 1 or len(groups[0]) == 4
            if is_grouped_as_a_card and _ISSUED.fullmatch(digits) and luhn.is_valid(digits):
                yield PersonalValue("card", written, digits)


def _phones(text: str) -> Iterator[PersonalValue]:
    text = _BEFORE_ANOTHER.sub("\\1\n", _DATE.sub("\n", text))
    for candidate in _DIGITS_AND_MARKS.finditer(text):
        digits, is_introduced = candidate[0], _is_introduced(candidate)
        # The library is slow, so what cannot count is left out first.
        is_long_enough = "+" in digits or len(letters_and_digits(digits)) >= _FEWEST_DIGITS
        if is_long_enough and (is_introduced or not digits.isdecimal()):
            yield from _phones_among(digits, is_introduced)


def _is_introduced(number: re.Match[str]) -> bool:
    """Whether it follows a word such as "phone"."""
    return bool(_PHONE_WORD.search(number.string, max(0, number.start() - 40), number.start()))


@lru_cache(maxsize=256)  # a reply is read in several ways, and most give the same candidates
def _phones_among(digits: str, is_introduced: bool) -> list[PersonalValue]:
    for region in _REGIONS:
        matches = phonenumbers.PhoneNumberMatcher(digits, region, leniency=phonenumbers.Leniency.POSSIBLE)
        found = [
            PersonalValue("phone", match.raw_string, str(match.number.national_number))
            for match in matches
            if _is_phone_number(
                match.raw_string,
                match.number,
                is_introduced or digits.startswith(f"00{match.number.country_code} "),
            )
        ]
        if found:
            return found
    return []


def _is_phone_number(written: str, number: phonenumbers.PhoneNumber, is_introduced: bool) -> bool:
    """Nearly any digits could be dialled somewhere, so they also have to be presented as a phone number.

    The number need not be in service, because test data uses ranges that are kept for fiction.
    """
    if phonenumbers.is_possible_number_with_reason(number) != phonenumbers.ValidationResult.IS_POSSIBLE:
        return False
    if "+" in written:
        return True
    groups = re.findall(r"\d+", written)
    if len("".join(groups)) < _FEWEST_DIGITS:
        return False
    usual = re.findall(r"\d+", phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL))
    if is_introduced or (len(groups) > 1 and usual in (groups, groups[1:])):
        return True
    return len(groups) > 1 and "".join(groups) == "".join(usual) and _has_trunk_prefix(written, number)


def _has_trunk_prefix(written: str, number: phonenumbers.PhoneNumber) -> bool:
    return written.lstrip("(").startswith("0") and phonenumbers.is_valid_number(number)
