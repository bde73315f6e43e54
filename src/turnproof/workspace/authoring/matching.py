"""Treating a file's set as an edit of a stored version: matching its cases, and filling in missing fields."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Sequence

from turnproof.formats.imported import InputFile
from turnproof.model.merging import CASE_FIELDS, SETTINGS, TURN_FIELDS, Merge
from turnproof.model.testset import ACTION_FIELDS, Case, TestSet, Turn, case_ids


def as_edit_of(base: TestSet, read: TestSet, source: InputFile, stored_ids: Collection[str]) -> TestSet:
    """The base with the file's changes. `stored_ids` are those of the cases that the set has now."""
    known = {case.id or "": case for case in base.cases}
    ids = _matched_ids(read.cases, base.cases, source, {*known, *stored_ids})
    cases = [
        _completed(case, known[case_id], source)
        if case_id in known
        else case.model_copy(update={"id": case_id})
        for case, case_id in zip(read.cases, ids, strict=True)
    ]
    # A case that the file could not have held is not missing because someone removed it.
    staying = {case_id: case for case_id, case in known.items() if not _can_hold(source, case)}
    by_id = staying | dict(zip(ids, cases, strict=True))
    if len(by_id) > len(cases):
        cases = [by_id[case_id] for case_id in Merge().order(list(known), ids, list(known), by_id)]
    settings = {name: getattr(read, name) for name in SETTINGS if name in source.settings and name != "name"}
    return base.model_copy(update=settings | {"cases": cases})


def _matched_ids(
    cases: Sequence[Case], base: Sequence[Case], source: InputFile, known: set[str]
) -> list[str]:
    """The id of each of the file's cases: its own, that of the stored case that it is, or a new one."""
    matched = _owners_of_ids(cases, base, source, known)
    taken = set(matched.values())
    # A copied row carries an id that is taken, and so has none of its own.
    without_id = [index for index, case in enumerate(cases) if not case.id or case.id in taken]
    for key in _keys(source):
        unmatched = [index for index in without_id if index not in matched]
        candidates: dict[Hashable, deque[str]] = defaultdict(deque)
        for case in base:
            if unmatched and case.id and case.id not in taken and (value := key(case)):
                candidates[value].append(case.id)
        for index in unmatched:
            if candidates and (found := candidates.get(key(cases[index]))):
                matched[index] = found.popleft()
                taken.add(matched[index])
    identified = []
    for index, case in enumerate(cases):
        own_id = None if case.id in taken else case.id
        identified.append(case.model_copy(update={"id": matched.get(index, own_id)}))
    return case_ids(identified)


def _owners_of_ids(
    cases: Sequence[Case], base: Sequence[Case], source: InputFile, known: set[str]
) -> dict[int, str]:
    """The known ids by the index of their case. Among copies of a row, the least changed keeps the id."""
    originals, keys = {case.id: case for case in base}, _keys(source)
    carriers: dict[str, list[int]] = defaultdict(list)
    for index, case in enumerate(cases):
        if case.id and case.id in known:
            carriers[case.id].append(index)

    def likeness(index: int) -> int:
        case = cases[index]
        return sum(key(case) == key(originals[case.id]) for key in keys)

    owners = {}
    for case_id, indexes in carriers.items():
        is_copied = len(indexes) > 1 and case_id in originals
        owners[max(indexes, key=likeness) if is_copied else indexes[0]] = case_id
    return owners


def _keys(source: InputFile) -> list[Callable[[Case], Hashable]]:
    """The keys by which a case without an id is matched, the most reliable first."""

    def turns(case: Case) -> list[Turn]:
        return case.turns if "turns" in source.case_fields else case.turns[:1]

    def whole(case: Case) -> str:
        return case.model_dump_json(exclude={"id"})

    def questions_and_answers(case: Case) -> Hashable:
        return tuple((turn.said, turn.expected) for turn in turns(case))

    def name(case: Case) -> str | None:
        return case.name

    def all_questions(case: Case) -> Hashable:
        return tuple(turn.said for turn in case.turns)

    def questions(case: Case) -> Hashable:
        return tuple(turn.said for turn in turns(case))

    def opening(case: Case) -> str:
        return case.turns[0].said

    return [whole, name, questions_and_answers, all_questions, questions, opening]


def _completed(case: Case, stored: Case, source: InputFile) -> Case:
    """The file's case, with the stored values of the fields that the file has no place for."""
    lacking = [name for name in TURN_FIELDS if name not in source.turn_fields]
    turns = list(case.turns)
    if lacking:
        for index, old in _paired_turns(case.turns, stored.turns).items():
            turns[index] = turns[index].model_copy(update={name: getattr(old, name) for name in lacking})
    if "turns" not in source.case_fields:
        turns += stored.turns[len(turns) :]
    kept = {name: getattr(stored, name) for name in CASE_FIELDS if name not in source.case_fields}
    return case.model_copy(update=kept | {"id": stored.id, "turns": turns})


def _paired_turns(turns: list[Turn], stored: list[Turn]) -> dict[int, Turn]:
    """For a turn's index, the stored turn that says the same or, failing that, stood in its place."""
    left = dict(enumerate(stored))
    paired = {}
    for index, turn in enumerate(turns):
        same = next((number for number, old in left.items() if old.said == turn.said), None)
        if same is not None:
            paired[index] = left.pop(same)
    return {index: old for index, old in left.items() if index < len(turns)} | paired


def _can_hold(source: InputFile, case: Case) -> bool:
    if len(case.turns) > 1 and "turns" not in source.case_fields:
        return False
    actions = {name for turn in case.turns for name in ACTION_FIELDS if getattr(turn, name) is not None}
    return actions <= source.turn_fields
