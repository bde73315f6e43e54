"""Two texts, with the words in which they differ marked."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import groupby

from markupsafe import Markup, escape

from turnproof.formats.reports.rich_text import abridged

# Scripts without spaces are compared a character at a time.
_WORD_OR_SPACE = re.compile(r"[^\W\u0e00-\u0e7f\u3040-\u9fff]+|.", re.S)
_WORD = re.compile(f"(?:{_WORD_OR_SPACE.pattern}) ?", re.S)
_MOST_PAIRS = 250_000
"""Matching costs up to the product of the lengths. Past it, only the common start and end are found."""
_LONGEST = 20_000


def marked(first: str, second: str) -> tuple[Markup, Markup]:
    """The first text with <del> on what the second lacks, and the second with <ins> on what it adds."""
    if first == second or max(len(first), len(second)) > _LONGEST:
        return escape(abridged(first)), escape(abridged(second))
    left, right = _WORD.findall(first), _WORD.findall(second)
    kept_left, kept_right = _common(*([word.removesuffix(" ") for word in side] for side in (left, right)))
    if len(kept_left) == len(left) and len(kept_right) == len(right):  # only the spacing differs
        left, right = (_WORD_OR_SPACE.findall(text) for text in (first, second))
        kept_left, kept_right = _common(left, right)
    return _joined(left, kept_left, "del"), _joined(right, kept_right, "ins")


def _common(left: list[str], right: list[str]) -> tuple[set[int], set[int]]:
    start = _alike(left, right)
    end = _alike(reversed(left[start:]), reversed(right[start:]))
    blocks = [(0, 0, start), (len(left) - end, len(right) - end, end)]
    middles = left[start : len(left) - end], right[start : len(right) - end]
    if len(middles[0]) * len(middles[1]) <= _MOST_PAIRS:
        found = SequenceMatcher(None, *middles, autojunk=False).get_matching_blocks()
        # A comma that two unlike sentences happen to share would only break up the marks.
        blocks += [
            (start + a, start + b, size)
            for a, b, size in found
            if size > 1 or any(map(str.isalnum, middles[0][a : a + size]))
        ]
    return (
        {a + n for a, _, size in blocks for n in range(size)},
        {b + n for _, b, size in blocks for n in range(size)},
    )


def _alike(left: Iterable[str], right: Iterable[str]) -> int:
    same = [a == b for a, b in zip(left, right, strict=False)]
    return same.index(False) if False in same else len(same)


def _joined(words: list[str], kept: set[int], tag: str) -> Markup:
    pieces = []
    for is_kept, indexes in groupby(range(len(words)), kept.__contains__):
        text = "".join(words[index] for index in indexes)
        core = text.removesuffix(" ") or text
        pieces.append(
            escape(text) if is_kept else Markup(f"<{tag}>{escape(core)}</{tag}>{text[len(core) :]}")
        )
    return Markup().join(pieces)
