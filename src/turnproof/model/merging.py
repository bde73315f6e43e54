"""The three-way merge of test sets, field by field.

Three copies take part: the *base* that an edit started from, *mine*, which is the edit, and *theirs*, which
is what is stored now. A field that only one side changed takes that side's value. A field that both changed
differently is a *clash*: it is recorded, and the caller says which side wins. The editor, updates from a
file and undoing a version all merge here.

Cases are paired by id, and turns by what the user says in them. Tags, checks, variables and rubrics merge
item by item, so two people can each add one.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any, Literal

from pydantic_core import to_json, to_jsonable_python

from turnproof.model.testset import ACTION_FIELDS, Case, TestSet, Turn, check_name

Side = Literal["mine", "theirs"]

ACTION = "action"
"""Stands for a turn's `ask`, `press`, `which`, `submit` and `event`, which only make sense together."""
WHOLE_CASE = "case"
ORDER = "order"
SETTINGS = tuple(name for name in TestSet.model_fields if name != "cases")
CASE_FIELDS = tuple(name for name in Case.model_fields if name not in ("id", "turns"))
TURN_FIELDS = tuple(name for name in Turn.model_fields if name not in ACTION_FIELDS)
_LABELS = {
    ACTION: "question",
    WHOLE_CASE: "whole case",
    ORDER: "order of the cases",
    "expected": "expected response",
    "greet": "greeting",
    "turns": "conversation",
}


@dataclass(frozen=True, slots=True)
class MergePlace:
    """A field of the set, of a case, or of a turn (counted from 0, as stored)."""

    field: str
    case_id: str | None = None
    turn: int | None = None


@dataclass(frozen=True, slots=True)
class Difference:
    """A place where mine differs from theirs. A case that one side lacks is None there."""

    place: MergePlace
    theirs: Any
    mine: Any


@dataclass(slots=True)
class Merge:
    """One merge. Its methods give the merged values, and note what they did in the three lists."""

    choose: Callable[[Difference], Side] = lambda _: "mine"
    """Which side wins a clash."""
    is_doubtful: Callable[[Difference], bool] = lambda _: False
    """Whether an edit of mine counts as a clash all the same, because the true base is not known."""
    applied: list[Difference] = field(default_factory=list)
    """What only I changed."""
    kept: list[Difference] = field(default_factory=list)
    """What only they changed."""
    clashes: list[Difference] = field(default_factory=list)

    def settings(self, base: TestSet, mine: TestSet, theirs: TestSet) -> TestSet:
        """Theirs with the merged settings. Cases are not looked at."""
        return theirs.model_copy(update=self._fields(SETTINGS, base, mine, theirs))

    def cases(
        self, base: Mapping[str, Case], mine: Mapping[str, Case], theirs: Mapping[str, Case]
    ) -> dict[str, Case]:
        """The merged cases by id, in no particular order."""
        merged = {}
        for case_id in dict.fromkeys([*theirs, *mine]):
            if case := self.case(case_id, base.get(case_id), mine.get(case_id), theirs.get(case_id)):
                merged[case_id] = case
        return merged

    def case(self, case_id: str, base: Case | None, mine: Case | None, theirs: Case | None) -> Case | None:
        """The merged case, or None if it is deleted."""
        if base is None or mine is None or theirs is None or _same(mine, theirs):
            whole: Case | None = self._value(MergePlace(WHOLE_CASE, case_id), base, mine, theirs)
            return whole
        fields = self._fields(CASE_FIELDS, base, mine, theirs, case_id)
        turns = self._turns(case_id, base.turns, mine.turns, theirs.turns)
        return theirs.model_copy(update=fields | {"turns": turns})

    def order(self, base: list[str], mine: list[str], theirs: list[str], ids: Collection[str]) -> list[str]:
        """The ids of the merged cases in order. A new case follows the one that it follows on its side."""
        common = set(base).intersection(mine, theirs)
        orders = [[each for each in side if each in common] for side in (base, mine, theirs)]
        follows_theirs = self._value(MergePlace(ORDER), *orders) == orders[2]
        leading, other = (theirs, mine) if follows_theirs else (mine, theirs)
        ordered = [each for each in leading if each in ids]
        placed = set(ordered)
        following: dict[str | None, list[str]] = defaultdict(list)
        previous = None
        for case_id in other:
            if case_id in placed:
                previous = case_id
            elif case_id in ids:
                following[previous].append(case_id)
        result = following[None]
        for case_id in ordered:
            result += [case_id, *following.get(case_id, ())]
        return result

    def _fields(
        self,
        names: Sequence[str],
        base: object,
        mine: object,
        theirs: object,
        case_id: str | None = None,
        turn: int | None = None,
    ) -> dict[str, Any]:
        merged = {}
        for name in names:
            values = getattr(base, name), getattr(mine, name), getattr(theirs, name)
            merged[name] = self._value(MergePlace(name, case_id, turn), *values)
        return merged

    def _value(self, place: MergePlace, base: Any, mine: Any, theirs: Any) -> Any:
        if _same(mine, theirs):
            return theirs
        difference = Difference(place, theirs, mine)
        if _same(mine, base):
            self.kept.append(difference)
            return theirs
        if _same(theirs, base):
            if self.is_doubtful(difference):
                return self._clash(difference)
            self.applied.append(difference)
            return mine
        merged = _merged_items(place.field, base, mine, theirs)
        if merged is None:
            return self._clash(difference)
        self.kept.append(difference)
        if merged != theirs:
            self.applied.append(Difference(place, theirs, merged))
        return merged

    def _clash(self, difference: Difference) -> Any:
        self.clashes.append(difference)
        return difference.mine if self.choose(difference) == "mine" else difference.theirs

    def _turns(self, case_id: str, base: list[Turn], mine: list[Turn], theirs: list[Turn]) -> list[Turn]:
        """Turn by turn where it is clear which turn is which, and otherwise the conversation as a whole."""
        place = MergePlace("turns", case_id)
        my_origins, their_origins = _origins(base, mine), _origins(base, theirs)
        unmoved = list(range(len(base)))
        if my_origins == their_origins == unmoved:
            return [self._turn(case_id, n, base[n], mine[n], theirs[n]) for n in unmoved]
        if base not in (mine, theirs) and mine != theirs and unmoved in (my_origins, their_origins):
            # One side added or removed turns, and the other only edited some.
            if my_origins == unmoved:
                merged = _with_edits(theirs, their_origins, base, mine)
            else:
                merged = _with_edits(mine, my_origins, base, theirs)
            if merged is not None:
                self.kept.append(Difference(place, theirs, mine))
                self.applied.append(Difference(place, theirs, merged))
                return merged
        whole: list[Turn] = self._value(place, base, mine, theirs)
        return whole

    def _turn(self, case_id: str, number: int, base: Turn, mine: Turn, theirs: Turn) -> Turn:
        action = self._value(
            MergePlace(ACTION, case_id, number), _action(base), _action(mine), _action(theirs)
        )
        fields = self._fields(TURN_FIELDS, base, mine, theirs, case_id, number)
        return theirs.model_copy(update=action | fields)


def _same(one: Any, other: Any) -> bool:
    """Whether two values are equal and alike in type: to an agent, `true` is not 1, as it is to Python."""
    return bool(one == other) and to_json(one) == to_json(other)


def _action(turn: Turn) -> dict[str, Any]:
    return {name: getattr(turn, name) for name in ACTION_FIELDS}


def _origins(base: list[Turn], edited: list[Turn]) -> Sequence[int | None]:
    """For each edited turn, the number of the base's turn that it is, or None if it is new or unclear."""
    before, after = [turn.said for turn in base], [turn.said for turn in edited]
    if before == after:
        return list(range(len(base)))
    origins: list[int | None] = [None] * len(edited)
    for _, start, stop, new_start, new_stop in SequenceMatcher(None, before, after, False).get_opcodes():
        if stop - start == new_stop - new_start:  # the same turns, perhaps reworded
            origins[new_start:new_stop] = range(start, stop)
    for index, origin in enumerate(origins):
        if origin is None or before[origin] == after[index]:
            continue
        if before[origin] in after or after[index] in before:  # moved here, rather than reworded
            origins[index] = None
    if origins == list(range(len(base))):
        return origins
    # Of two turns that both say "Yes", nothing tells which one was removed or moved.
    return [
        None if n is None or before.count(before[n]) > 1 or after.count(before[n]) > 1 else n for n in origins
    ]


def _with_edits(
    turns: list[Turn], origins: Sequence[int | None], base: list[Turn], edited: list[Turn]
) -> list[Turn] | None:
    """The turns with what `edited` changed in the base's, or None if those edits cannot be made there."""
    merge, merged = Merge(), list(turns)
    for number, (before, after) in enumerate(zip(base, edited, strict=True)):
        if before == after:
            continue
        if number not in origins:
            return None
        index = origins.index(number)
        merged[index] = merge._turn("", index, before, after, turns[index])
    return None if merge.clashes else merged


def _merged_items(name: str, base: Any, mine: Any, theirs: Any) -> Any:
    """A list or mapping that both sides changed, or None if they changed the same item, or it has none."""
    if name in ("variables", "rubrics"):
        pairs = _merged_groups(
            *(list(each.items()) for each in (base, mine, theirs)), key=lambda pair: pair[0]
        )
        return None if pairs is None else dict(pairs)
    if name == "checks":
        return _merged_groups(base, mine, theirs, key=check_name)
    if name == "tags":
        return _merged_groups(base, mine, theirs, key=str)
    return None


def _merged_groups(
    base: list[Any], mine: list[Any], theirs: list[Any], *, key: Callable[[Any], Hashable]
) -> list[Any] | None:
    """The items with one key are one value, since two `meaning` checks are one check that was edited."""
    groups: dict[Hashable, tuple[list[Any], list[Any], list[Any]]] = defaultdict(lambda: ([], [], []))
    for side, items in enumerate((theirs, mine, base)):
        for item in items:
            groups[key(item)][side].append(item)
    merged = []
    for their_items, my_items, base_items in groups.values():
        if _same(my_items, base_items) or _same(my_items, their_items):
            merged += their_items
        elif _same(their_items, base_items):
            merged += my_items
        else:
            return None
    return merged


def field_label(place: MergePlace, case: Case | None = None) -> str:
    """Such as "expected response of turn 2". The turn is left out if the case has only one."""
    label = _LABELS.get(place.field, place.field)
    if place.turn is None or (case and len(case.turns) == 1):
        return label
    return f"{label} of turn {place.turn + 1}"


def value_text(place: MergePlace, value: Any) -> str:
    """All of a value, so that two which differ read differently. It is empty if nothing is set."""
    if place.field == ACTION:
        return _turn_text(Turn(**value))
    return _text(value)


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, Case):
        return "\n".join([*_set_fields(value, {"id", "turns"}), _text(value.turns)])
    if isinstance(value, Turn):
        return _turn_text(value)
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    if isinstance(value, dict):
        return "\n".join(f"{key}: {_inline(item)}" for key, item in value.items())
    return _inline(value)


def _turn_text(turn: Turn) -> str:
    in_said = {"ask", "press", "which"} if turn.press else {"ask", "submit"}
    return "\n    ".join([turn.said, *_set_fields(turn, in_said)])


def _set_fields(part: Case | Turn, left_out: set[str]) -> list[str]:
    values = part.model_dump(exclude_defaults=True, exclude=left_out)
    return [f"{_LABELS.get(name, name).capitalize()}: {_inline(value)}" for name, value in values.items()]


def _inline(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(to_jsonable_python(value), ensure_ascii=False)
