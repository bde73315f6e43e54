"""Reading data from the wire, where any part may be missing or of another type."""

from collections.abc import Iterable, Iterator
from typing import Any

Activity = dict[str, Any]


def mapping(value: Any) -> dict[str, Any]:
    """The value if it is an object, else an empty one."""
    return value if isinstance(value, dict) else {}


def objects(value: Any) -> list[dict[str, Any]]:
    """The objects in a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text(value: Any) -> str:
    """The value if it is a text, else an empty one."""
    return value if isinstance(value, str) else ""


def texts(value: Any) -> list[str]:
    """The texts in a list, less the empty ones."""
    return [item for item in value if text(item)] if isinstance(value, list) else []


def number(value: Any) -> float | None:
    """The value if it is a number of an ordinary size."""
    return float(value) if type(value) in (int, float) and abs(value) < 1e15 else None


def at(value: Any, *path: str) -> Any:
    """What lies at a path. The platform spells some keys in camelCase here and PascalCase there."""
    for key in path:
        holder = mapping(value)
        value = holder[key] if key in holder else holder.get(key[0].upper() + key[1:])
    return value


def nested_objects(data: Any) -> Iterator[dict[str, Any]]:
    """Every object in the data, at any depth."""
    if isinstance(data, dict):
        yield data
        data = list(data.values())
    if isinstance(data, list):
        for item in data:
            yield from nested_objects(item)


def trace_name(activity: Activity) -> str:
    """The name of a trace or an event, from whichever of its two naming fields it has."""
    return text(activity.get("valueType")) or text(activity.get("name"))


def distinct(activities: Iterable[Any]) -> list[Activity]:
    """The activities without those that were delivered twice."""
    kept: list[Activity] = []
    seen: set[tuple[str, ...]] = set()
    for activity in activities:
        if not isinstance(activity, dict):
            continue
        # An id alone is no proof: typing repeats its ids, and transcripts give some traces the id "0".
        if (identity := text(activity.get("id"))) and activity.get("type") != "typing":
            content = text(activity.get("text")) or repr((activity.get("value"), activity.get("attachments")))
            if (key := (identity, text(activity.get("type")), trace_name(activity), content)) in seen:
                continue
            seen.add(key)
        kept.append(activity)
    return kept


def title_and_address(document: dict[str, Any]) -> tuple[str | None, str | None]:
    """What a retrieved or cited document is called, and where it is, under the keys that frameworks use."""

    def first(*keys: str) -> str | None:
        return next(filter(None, (text(document.get(key)) for key in keys)), None)

    title = first("title", "name", "file_name", "filename")
    address = first("url", "uri", "link", "href", "file_path")
    if not title:
        return first("source"), address
    return title, address or first("source")
