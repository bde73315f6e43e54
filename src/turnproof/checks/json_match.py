"""The first difference between two pieces of JSON data, by its path."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from turnproof.model.text import count, shorten

Path = tuple[str | int, ...]


def compact(data: Any) -> str:
    """JSON without spaces."""
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


@dataclass(frozen=True, slots=True)
class JsonDifference:
    """Where the data departs from what was expected, and how."""

    path: Path
    detail: str

    def __str__(self) -> str:
        where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return f"at {where.lstrip('.') or 'the top'}: {self.detail}"


class Matcher:
    """Compares exactly, or as a subset: extra keys and extra list items are then allowed, in order.

    An ignored path is written as `body[0].text`, with `*` for any key or index. It may start at any depth.
    """

    def __init__(self, *, subset: bool, ignore: Sequence[str] = ()) -> None:
        self._subset = subset
        self._ignored = [re.findall(r"[^.\[\]]+", path.removeprefix("$.")) for path in ignore]

    def difference(self, expected: Any, actual: Any, path: Path = ()) -> JsonDifference | None:
        """None where they match."""
        if self._ignores(path):
            return None
        if isinstance(expected, dict) and isinstance(actual, dict):
            return self._of_objects(expected, actual, path)
        if isinstance(expected, list) and isinstance(actual, list):
            return (self._of_sublist if self._subset else self._of_lists)(expected, actual, path)
        if expected == actual and isinstance(expected, bool) == isinstance(actual, bool):
            return None
        return JsonDifference(path, f"expected {_shown(expected)}, found {_shown(actual)}")

    def _ignores(self, path: Path) -> bool:
        return any(
            0 < len(steps) <= len(path)
            and all(step in ("*", str(real)) for step, real in zip(steps, path[-len(steps) :], strict=True))
            for steps in self._ignored
        )

    def _of_objects(
        self, expected: dict[str, Any], actual: dict[str, Any], path: Path
    ) -> JsonDifference | None:
        keys = expected if self._subset else expected | actual
        for key in keys:
            here = (*path, key)
            if self._ignores(here):
                continue
            if key not in actual:
                return JsonDifference(here, f"expected {_shown(expected[key])}, found nothing")
            if key not in expected:
                return JsonDifference(here, f"expected nothing, found {_shown(actual[key])}")
            if found := self.difference(expected[key], actual[key], here):
                return found
        return None

    def _of_lists(self, expected: list[Any], actual: list[Any], path: Path) -> JsonDifference | None:
        if len(expected) != len(actual):
            return JsonDifference(path, f"expected {count(len(expected), 'item')}, found {len(actual)}")
        pairs = enumerate(zip(expected, actual, strict=True))
        return next(filter(None, (self.difference(*pair, (*path, index)) for index, pair in pairs)), None)

    def _of_sublist(self, expected: list[Any], actual: list[Any], path: Path) -> JsonDifference | None:
        candidates = iter(enumerate(actual))
        for place, item in enumerate(expected):
            misses = []
            for index, candidate in candidates:
                # What is ignored goes by the expected item, or another could slide onto an ignored place.
                if not (found := self.difference(item, candidate, (*path, place))):
                    break
                where = (*path, index, *found.path[len(path) + 1 :])
                misses.append((_likeness(item, candidate), JsonDifference(where, found.detail)))
            else:
                if misses:
                    return max(misses, key=lambda miss: miss[0])[1]
                return JsonDifference((*path, len(actual)), f"expected {_shown(item)}, found nothing")
        return None


def _likeness(expected: Any, actual: Any) -> int:
    """How many keys agree. The difference from the most similar item is the one that is reported."""
    if not (isinstance(expected, dict) and isinstance(actual, dict)):
        return 0
    return sum(actual.get(key) == value for key, value in expected.items())


def _shown(value: Any) -> str:
    return shorten(compact(value), 80)
