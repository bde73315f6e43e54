"""Topics and tools go by several names. This matches them, and shows them in reasons."""

import re
from collections.abc import Iterable, Sequence

from turnproof.model.evidence import Step, ToolCall, Topic
from turnproof.model.text import folded, quote, shorten

Named = Topic | ToolCall

_MOST_LISTED = 12


def squashed(name: str) -> str:
    """The name without its letter case and spacing."""
    return re.sub(r"[\s_-]", "", folded(name))


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", folded(name))


def is_named(item: Named, wanted: str) -> bool:
    """Whether it goes by that display name, schema name, last segment or id."""
    segment = re.split(r"[.:]", item.schema_name)[-1] if item.schema_name else item.name.rpartition(":")[2]
    names = (item.name, item.display_name, item.schema_name, segment, getattr(item, "id", None))
    if squashed(wanted) in {squashed(name) for name in names if name}:
        return True
    # A schema name is made from the display name by dropping its punctuation.
    return bool(item.schema_name and not item.display_name) and _bare(wanted) == _bare(item.name)


def found_among(items: Sequence[Named], names: Iterable[str]) -> list[str]:
    """The names that one of the items goes by."""
    return [name for name in names if any(is_named(item, name) for item in items)]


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
