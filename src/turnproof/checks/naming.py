"""Matches the names of topics and tools, and shows them in reasons.

One tool can have a display name, a schema name and an id, and a test may use any of them. A wanted name is
matched strictly and a forbidden one loosely, so that a doubtful match does not give a pass.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from turnproof.model.evidence import Step, ToolCall, Topic
from turnproof.model.text import folded, quote, shorten

Named = Topic | ToolCall

_MOST_LISTED = 12
_QUALIFIER = re.compile(r"[.:/]|__")
# Semantic Kernel and connectors write Plugin-DeleteUser. In soft-delete, the hyphen only joins words.
_OF_A_PLUGIN = re.compile(r"-([A-Z][^-]*+|[^-_]*+_[^-]*+)$")


def squashed(name: str) -> str:
    """The name without its letter case and spacing."""
    return re.sub(r"[\s_-]", "", folded(name))


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", folded(name))


def _segments(name: str) -> list[str]:
    """The parts of a qualified name such as `functions.DeleteUser`. A title with spaces has one part."""
    parts = [name] if " " in name.strip() else _QUALIFIER.split(name)
    return [segment for segment in map(squashed, parts) if segment]


def _ends_with(name: str, ending: str) -> bool:
    tail = _segments(ending)
    return bool(tail) and _segments(name)[-len(tail) :] == tail


def is_named(item: Named, wanted: str) -> bool:
    """Whether it goes by that display name or id, or its name or schema name ends with those segments."""
    last_segment = (
        re.split(r"[.:]", item.schema_name)[-1] if item.schema_name else item.name.rpartition(":")[2]
    )
    names = (item.name, item.display_name, item.schema_name, last_segment, getattr(item, "id", None))
    if squashed(wanted) in {squashed(name) for name in names if name}:
        return True
    if _ends_with(item.schema_name or item.name, wanted):
        return True
    # A schema name is made from the display name by dropping its punctuation.
    return bool(item.schema_name and not item.display_name) and _bare(wanted) == _bare(item.name)


def may_be_named(item: Named, forbidden: str) -> bool:
    """Whether it could be the forbidden one. A prefix on only one of the two names does not hide it."""
    if is_named(item, forbidden) or _bare(item.name) == _bare(forbidden) != "":
        return True
    if (plugin := _OF_A_PLUGIN.search(item.name)) and squashed(plugin[1]) == squashed(forbidden):
        return True
    return not item.schema_name and _ends_with(forbidden, item.name)


def overlap(first: str, second: str) -> bool:
    """Whether one name is the other's first or last segments, as `handoff` is of `handoff.initiate`."""
    shorter, longer = sorted((_segments(first), _segments(second)), key=len)
    return bool(shorter) and shorter in (longer[: len(shorter)], longer[-len(shorter) :])


def found_among(items: Sequence[Named], names: Iterable[str]) -> list[str]:
    """The names that match an item. Each name needs a different item."""
    return _pair(items, names, {})


def paired(items: Sequence[Named], names: Iterable[str]) -> dict[int, str]:
    """By index, the items that the names match, each with its name."""
    holders: dict[int, str] = {}
    _pair(items, names, holders)
    return holders


def _pair(items: Sequence[Named], names: Iterable[str], holders: dict[int, str]) -> list[str]:
    """Fills `holders` with a name for as many items as it can, and returns the names that have one."""

    def take_item(name: str, tried: set[int]) -> bool:
        """Assigns the name a free item, or an item whose name can be moved to another one."""
        fitting = [index for index, item in enumerate(items) if is_named(item, name)]
        for index in sorted(fitting, key=holders.__contains__):
            if index not in tried:
                tried.add(index)
                if index not in holders or take_item(holders[index], tried):
                    holders[index] = name
                    return True
        return False

    return [name for name in names if take_item(name, set())]


def missing_from(found: Iterable[str], names: Iterable[str]) -> list[str]:
    """The names that were not found, each as often as it is lacking."""
    return list((Counter(names) - Counter(found)).elements())


def _listed(words: Iterable[str]) -> str:
    kept = list(words)
    more = f" and {len(kept) - _MOST_LISTED} more" if len(kept) > _MOST_LISTED else ""
    return ", ".join(kept[:_MOST_LISTED]) + more or "none"


def quoted(names: Iterable[str]) -> str:
    """Names as a reason lists them."""
    return _listed(quote(name, 80) for name in names)


def shown(items: Iterable[Named]) -> str:
    """What was seen, with anything that a reader would not assume."""
    return _listed(map(_described, items))


def _described(item: Named) -> str:
    notes = (
        [item.display_name]
        if item.display_name and squashed(item.display_name) != squashed(item.name)
        else []
    )
    if isinstance(item, Step) and item.kind != "tool":
        notes.append(item.kind)
    if isinstance(item, ToolCall) and item.outcome != "completed":
        notes.append("not finished" if item.outcome == "started" else item.outcome)
    return quote(item.name, 80) + (f" ({shorten(', '.join(notes), 100)})" if notes else "")
