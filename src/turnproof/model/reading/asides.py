"""Removing what a message holds but a chat client does not show: reasoning blocks and HTML comments."""

import re
from collections.abc import Sequence

from turnproof.model.reading.citation_marks import CODE

_NAME = r"(?:(?:seed:)?think|thinking|reasoning|thoughts?|scratchpad)"
_OPENING = rf"<{_NAME}(?:\s[^<>]{{0,200}}+)?>|(?-i:\[THINK\])|◁think▷|<\|begin_of_thought\|>"
_OPENING += r"|<\|channel\|>analysis|<\|channel>thought"
_CLOSING = rf"</{_NAME}\s*+>|(?-i:\[/THINK\])|◁/think▷|<\|end_of_thought\|>"
_CLOSING += r"|<\|channel\|>final<\|message\|>|<channel\|>"
# Open WebUI's form. Any other <details> is a fold that the user can read.
_FOLDED = r"""<details\s(?:[^<>]{0,200}?\s)?type\s*+=\s*+["']?reasoning\b[^<>]{0,200}+>"""
_NEXT = re.compile(
    rf"{CODE}|(?P<reasoning>{_OPENING})|(?P<closing>{_CLOSING})|(?P<comment><!--)|(?P<folded>{_FOLDED})",
    re.I | re.S,
)
_ENDS = {
    "reasoning": re.compile(_CLOSING, re.I),
    "comment": re.compile("-->"),
    "folded": re.compile(r"</details\s*+>", re.I),
}


def without_asides(text: str) -> str:
    """The text without reasoning and comments. In code, their tags are ordinary text."""
    if "<" not in text and "THINK]" not in text and "◁" not in text:
        return text
    kept: list[str] = []
    never_closed = set()
    start = position = 0
    while found := _NEXT.search(text, position):
        kind, position = found.lastgroup, found.end()
        if kind == "closing":
            if _is_named_in_sentence(found):
                continue
            # Some models get the opening tag in their prompt, so all that came before is reasoning.
            kept, start = [], position
        elif kind is not None:
            end = None if kind in never_closed else _ENDS[kind].search(text, position)
            if end:
                kept.append(text[start : found.start()])
                start = position = end.end()
            elif _starts_sentence(text, found.start()):
                return "".join([*kept, text[start : found.start()]])
            else:
                never_closed.add(kind)  # as in "Use a <think> tag."
    return "".join([*kept, text[start:]])


def wholly_reasoning(texts: Sequence[str]) -> set[int]:
    """The indexes of the texts that lie between one that opens a block and a later one that closes it."""
    inside: set[int] = set()
    opened_in = None
    for index, text in enumerate(texts):
        for found in _NEXT.finditer(text):
            if found.lastgroup == "reasoning":
                opened_in = index
            elif found.lastgroup == "closing" and opened_in is not None:
                inside.update(range(opened_in + 1, index))
                opened_in = None
    return inside


def _starts_sentence(text: str, position: int) -> bool:
    before = text[max(0, position - 8) : position].rpartition("\n")[2].strip()
    return not before or before[-1] in ".!?。"


def _is_named_in_sentence(tag: re.Match[str]) -> bool:
    """Whether the tag stands where a noun would, as in "End with the </think> tag."."""
    before = tag.string[max(0, tag.start() - 2) : tag.start()]
    after = tag.string[tag.end() : tag.end() + 2]
    return bool(re.fullmatch(r"[a-z] ", before) and re.match(r" [a-z]|[.,]", after))
