"""The order in which the service took activities in, which need not be the order in which they reach us."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from turnproof.evidence.shapes import Activity, objects, text, trace_name
from turnproof.evidence.turns import moment_of


def precedes(one: Activity, other: Activity) -> bool:
    """Whether an activity is known to be the earlier. Timestamps outrank ids, which can start again."""
    first, second = moment_of(one), moment_of(other)
    if first and second and first != second:
        return first < second
    first_number, second_number = _number_of(one), _number_of(other)
    return first_number is not None and second_number is not None and first_number < second_number


def _number_of(activity: Activity) -> int | None:
    """The counter in an id such as "8Kq2-eu|0000012"."""
    _, bar, digits = text(activity.get("id")).rpartition("|")
    return int(digits) if bar and digits.isdecimal() and len(digits) < 20 else None


def insert_in_order(activities: list[Activity], activity: Activity) -> bool:
    """Adds an activity at its place, and says whether that is the end."""
    place = len(activities)
    while place and precedes(activity, activities[place - 1]):
        place -= 1
    activities.insert(place, activity)
    return place == len(activities) - 1


class Heard:
    """Tells an activity that is delivered again from a new one that reuses an id."""

    def __init__(self) -> None:
        self.ids: set[str] = set()
        self._moments: defaultdict[int, list[datetime | None]] = defaultdict(list)

    def add(self, activity: Activity, echoes: Iterable[Activity]) -> bool:
        """Notes an activity, and says whether it is new. `echoes` are those of what the user has sent."""
        identity = text(activity.get("id"))
        self.ids.add(identity)
        # An attachment's address is left out, because it holds a token that may differ between deliveries.
        cards = [attachment.get("content") for attachment in objects(activity.get("attachments"))]
        content = (activity.get("type"), trace_name(activity), activity.get("text"), cards)
        key = hash(repr((identity or activity.get("timestamp"), activity.get("replyToId"), content)))
        moment, earlier = moment_of(activity), self._moments[key]
        if earlier:
            # The same words under the same id are new only if the user has spoken in between.
            spoke_at = list(filter(None, map(moment_of, echoes)))
            if not all(_any_between(spoke_at, moment, other) for other in earlier):
                return False
        earlier.append(moment)
        return True


def _any_between(moments: list[datetime], one: datetime | None, other: datetime | None) -> bool:
    if one is None or other is None:
        return False
    return any(min(one, other) < moment <= max(one, other) for moment in moments)
