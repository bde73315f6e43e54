"""Removing citation marks, and nothing else, from a message.

Most services have a mark that can mean nothing else, such as `[doc1]` or `【4:0†leave.pdf】`. A number in
brackets can also be an answer, a menu item or a JSON list. It is a mark if the message defines it. Agents
also send marks that nothing defines, and those are told by where they stand: see `_is_undefined_mark`.
"""

import re
from collections.abc import Iterator

from turnproof.model.reading.characters import text_cache

CODE = r"```.*?(?:```|\Z)|`[^`\n]*+`"
"""A pattern for Markdown's code blocks and spans, in which nothing is markup. It needs `re.DOTALL`."""

_CODE_OR_DEFINITION = re.compile(
    rf"""{CODE}|\n\ {{0,3}}\[(?:
        (?P<number>\d{{1,3}})\]:[ \t]*+
            (?P<target>(?i:cite:|_:|<?[a-z][a-z0-9+.-]*+://|["/<])[^\n]*+|\S++[ \t]++"[^\n]*+)
        |(?:\^\d{{1,3}}(?:_\d{{1,3}}|\^)?|doc\d{{1,3}})\]:[^\n]*+
    )""",
    re.DOTALL | re.VERBOSE,
)
_SERVICE_MARK = r"""
    【[^【】†\n]{0,40}+†[^【】\n]{0,300}+】
    |\[doc\d{1,3}(?:,\ ?doc\d{1,3})*+\](?:\([^()\s]*+\))?
    |\[\^\d{1,3}(?:_\d{1,3}|\^)?\]
    |\[(?:citation|web):\ ?\d{1,3}\]
    |\ue200(?:file)?cite[^\ue200\ue201]{0,500}+\ue201
    |:contentReference\[oaicite:\d++\]\{index=\d++\}
    |\[cite:\ ?\d[\d,\ ]{0,60}+\]|\[cite_start\]
    |%\[\d{1,3}\]%
    |<sup>(?:\[\d{1,3}\])++</sup>
"""
_NUMBERS = r"\[[1-9]\d{0,2}(?:,\ ?[1-9]\d{0,2}){0,9}\](?!\()"
_LINKED_NUMBER = r"\[(?:[1-9]\d?|\\?\[[1-9]\d?\\?\])\]\([^()\n]{0,2000}+\)"


def _marks_pattern(mark: str) -> re.Pattern[str]:
    numbered = rf"(?:{mark})(?:[ \u200b]*+(?:{mark}))*+\u200b*+"
    return re.compile(
        rf"{CODE}|(?P<service>{_SERVICE_MARK})|(?P<numbered>{numbered})", re.DOTALL | re.VERBOSE
    )


_FIRST_CHARACTER = re.compile(r"[`\[【\ue200:%<]")
"""What code or a mark can begin with."""
_MARKS = _marks_pattern(_NUMBERS)
_MARKS_AND_LINKS = _marks_pattern(f"{_LINKED_NUMBER}|{_NUMBERS}")
_REFERENCE_LINK = re.compile(
    rf"{CODE}|(?P<label>\[(?![\d, ]++\]|\^|doc\d)[^\[\]\n]++\])\[(?P<number>\d{{1,3}})\]", re.S
)
_END_OF_LINKED_NUMBER = re.compile(r"\]\((?<=[\d\]]\]\()")
_LINK_TARGET = re.compile(r"\([^()]*+\)")
_NUMBER = re.compile(r"\d+")
# After one of these words, the sentence is not complete without what is in the brackets.
_NEEDS_A_VALUE = re.compile(
    r"\b(?:is|are|was|were|be|equals?|returns?|gives?|press|choose|select|enter|type|option|step|number|see"
    r"|code|pin|id|the|to|or|and|of|ist|sind|lautet|es|son|est|sont|é|è)[ *_]*+\Z"
    r"|[是为為はが：][ *_]*+\Z",
    re.IGNORECASE,
)
_LOOKS_LIKE_CODE = re.compile(r"""[={]|\w[_.(][a-z]\w*+\Z|\w_\w+\Z|\b[a-z]\Z|\[0\]\Z|[\[(,:][\s*]*+\Z""")
_SENTENCE_ENDS = ".!?。！？"
_CLAUSE_ENDS = ".,;:!?)*|。、\n"
_HIGHEST_FIRST_MARK = 9
_CONTEXT = 40


def without_citation_marks(text: str, *, linked_too: bool = False) -> str:
    """The text without marks and their definitions.

    A mark that is a link, `[1](https://…)`, goes only with `linked_too`, so that its address can be checked.
    """
    if "[" not in text and "†" not in text and "\ue200" not in text:
        return text
    # Without such a link the two readings are the same, and share one entry of the cache.
    return _without_marks(text, linked_too and bool(_END_OF_LINKED_NUMBER.search(text)))


@text_cache(maxsize=64)  # each way to read a message starts here
def _without_marks(text: str, linked_too: bool) -> str:
    text, targets = _without_definitions(f"\n{text}")
    kept, start, highest = [], 0, 0
    for found in _marks_in(text, _MARKS_AND_LINKS if linked_too else _MARKS):
        first, end = found.span()
        while first > start and text[first - 1] in " \u200b":
            first -= 1
        if found.lastgroup == "numbered":
            numbers = _NUMBER.findall(_LINK_TARGET.sub("", found[0]) if linked_too else found[0])
            is_sure = "\u200b" in text[first:end] or not targets.keys().isdisjoint(numbers)
            if not is_sure:
                # Sources are numbered from 1, so a number far above the marks so far is something else.
                is_low = min(map(int, numbers)) <= highest + _HIGHEST_FIRST_MARK
                if not _is_undefined_mark(text, first, found, is_low):
                    continue
            highest = max(highest, *map(int, numbers))
        kept.append(text[start:first])
        if text[end : end + 1].isalnum() and text[first] == " ":
            kept.append(" ")
        start = end
    kept.append(text[start:])
    return "".join(kept).removeprefix("\n")


def _marks_in(text: str, marks: re.Pattern[str]) -> Iterator[re.Match[str]]:
    """The matches outside code. Trying the pattern at every character would take five times as long."""
    position = 0
    while first := _FIRST_CHARACTER.search(text, position):
        found = marks.match(text, first.start())
        position = (found or first).end()
        if found and found.lastgroup:
            yield found


def _without_definitions(text: str) -> tuple[str, dict[str, str]]:
    """The text without lines such as `[1]: https://…`, and what each number stands for."""
    targets: dict[str, str] = {}
    if "]:" not in text:
        return text, targets

    def remove(found: re.Match[str]) -> str:
        if found["number"]:
            targets[found["number"]] = found["target"]
        return found[0] if found[0].startswith("`") else ""

    def keep_link(found: re.Match[str]) -> str:
        # In `[the policy][1]` the number is the link's address. Each use is cut short, to stay linear.
        if found["number"] not in targets:
            return found[0]
        return f"{found['label']}({targets[found['number']][:500].split()[0]})"

    text = _CODE_OR_DEFINITION.sub(remove, text)
    return _REFERENCE_LINK.sub(keep_link, text) if "][" in text else text, targets


def _is_undefined_mark(text: str, first: int, found: re.Match[str], is_low: bool) -> bool:
    """Whether numbers in brackets follow a statement that is complete without them."""
    before = text[max(0, first - _CONTEXT) : first]
    line, after = before.rpartition("\n")[2], text[found.end() : found.end() + _CONTEXT]
    if not line:
        stands_alone = after.lstrip(" ")[:1] in ("", "\n")
        above = before.rstrip()
        return stands_alone and is_low and bool(above) and not above.endswith((":", "[", ",", "]"))
    if line.rstrip('*_"”)').endswith(tuple(_SENTENCE_ENDS)):
        return is_low or not after[:2].strip().isalnum()
    if not is_low or line.endswith("|") or _NEEDS_A_VALUE.search(line) or _LOOKS_LIKE_CODE.search(line):
        return False
    is_link = found[0].endswith(")")
    if is_link and (first == found.start() or found[0].startswith(("[[", "[\\["))):
        return True
    if first < found.start() and "][" in found[0]:
        return True  # several marks in a row, which no index or menu has after a space
    is_list = not is_link and "," in found[0]
    return not is_list and (after.lstrip(" ")[:1] or "\n") in _CLAUSE_ENDS
