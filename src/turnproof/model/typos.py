"""Typos for `vary`. A question always gets the same ones, on any machine.

A typo must leave the request as it was, or the agent would be blamed for our change. So it falls only in a
plain word of four or more small letters. That spares figures, names, codes, addresses, quotations and
placeholders. English numbers and dates that are written as words are spared too.
"""

import re
from collections.abc import Iterator
from hashlib import blake2b

from turnproof.model.placeholders import PLACEHOLDER

_QUOTATION = r"""["“„«`][^"“”«»`\n]{0,200}["“”»`]|(?<!\w)['‘][^'‘’\n]{1,200}['’](?!\w)"""
_PIECE = re.compile(
    rf"{PLACEHOLDER.pattern}|{_QUOTATION}|(?<![^\s(¿¡])(?P<word>[^\W\d_]{{4,30}})(?=[.,;:!?)]{{0,3}}(?:\s|$))"
)
_NUMBERS_AND_DATES = re.compile(
    "zero|three|four|five|seven|eight|nine|eleven|twelve|half|once|twice|dozens?|hundreds?|thousands?|[mb]illions?"
    "|(twen|thir|four|for|fif|six|seven|eigh|nine)(teen|ty|teenth|tieth)"
    "|first|second|third|(four|fif|six|seven|eigh|nin|ten|eleven|twelf)th"
    "|(mon|tues|wednes|thurs|fri|satur|sun)days?"
    "|january|february|march|april|june|july|august|september|october|november|december"
)
_MOST_WORDS = 50


def typos_of(question: str, number: int) -> list[str]:
    """So many copies of a question, each with one typo. There are fewer if it has too few plain words."""
    words = [found for found in _PIECE.finditer(question) if _is_plain(found["word"])][:_MOST_WORDS]
    seed = blake2b(question.encode()).digest()
    ranked = []
    for place, word in enumerate(words):
        misspelled = sorted(set(_misspellings(word[0])), key=lambda text: _rank(seed, text))
        # Each word gets its first typo before any gets a second.
        ranked += [
            (turn, _rank(seed, f"{place} {text}"), place, text) for turn, text in enumerate(misspelled)
        ]
    chosen = [(words[place], text) for _, _, place, text in sorted(ranked)[:number]]
    return [question[: word.start()] + text + question[word.end() :] for word, text in chosen]


def _is_plain(word: str | None) -> bool:
    return word is not None and all(map(str.islower, word)) and not _NUMBERS_AND_DATES.fullmatch(word)


def _misspellings(word: str) -> Iterator[str]:
    """A letter dropped, doubled or swapped with the next. People rarely get the first letter wrong."""
    for index in range(1, len(word) - 1):
        start, letter, following, rest = word[:index], word[index], word[index + 1], word[index + 2 :]
        for middle in (following, letter * 2 + following, following + letter):
            text = start + middle + rest
            if text != word and not _NUMBERS_AND_DATES.fullmatch(text):
                yield text


def _rank(seed: bytes, text: str) -> bytes:
    return blake2b(text.encode(), key=seed, digest_size=8).digest()
