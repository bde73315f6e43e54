"""Writing out `each`, `wordings` and `vary`: a case for every row in every wording.

A stored set keeps its cases as they were written. A run freezes them expanded, so workers, regrading, reruns
and comparisons see ordinary cases. `model/variants.py` says how such a case gets its id.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import to_json

from turnproof.formats.check_specs import Spellings
from turnproof.formats.validation_messages import explain
from turnproof.model.base import MAX_CASES, MAX_UNPACKED_BYTES
from turnproof.model.errors import TurnproofError
from turnproof.model.placeholders import (
    filled,
    filled_checks,
    filled_text,
    filled_turn,
    names_in,
    names_sent,
    names_used,
    slip_warning,
    slips,
)
from turnproof.model.testset import Case, CheckSpec, TestSet, Turn
from turnproof.model.text import quote, shorten
from turnproof.model.typos import typos_of
from turnproof.model.variants import variant_id

Row = dict[str, str]
_SET_APART = {"wordings", "vary", "attach"}


class _Wording(NamedTuple):
    kind: str
    turn: int = 0
    text: str = ""
    key: str = ""
    """What tells it from the case's other wordings. A paraphrase goes by its number, not by its text."""


def expanded(test_set: TestSet) -> TestSet:
    """The set with each row and wording as a case of its own. Its cases must have their ids."""
    _refuse_too_large(test_set)
    spellings, cases = Spellings(), list[Case]()
    for case in test_set.cases:
        cases += _Template(case, test_set.checks, spellings).variants() if case.has_variants else [case]
    return test_set.model_copy(update={"cases": cases})


def _refuse_too_large(test_set: TestSet) -> None:
    """Raises if the set would be past a limit once it is expanded. It expands nothing."""
    number = sum(case.variant_count for case in test_set.cases)
    if number > MAX_CASES:
        raise TurnproofError(
            f'With its rows and wordings, "{test_set.name}" has {number:,} cases. '
            f"A set holds at most {MAX_CASES:,}. Split it."
        )
    if sum(_expanded_size(case) for case in test_set.cases if case.has_variants) > MAX_UNPACKED_BYTES:
        raise TurnproofError(
            f'With its rows and wordings, "{test_set.name}" would take more than '
            f"{MAX_UNPACKED_BYTES >> 20} MB. Split it."
        )


def _expanded_size(case: Case) -> int:
    rows, uses = _rows_of(case), Counter(names_used(case))
    values = sum(len(value) * (uses[name] + 1) for row in rows for name, value in row.items())
    template = len(case.model_dump_json(exclude={"each"}, exclude_defaults=True))
    return case.variant_count * template + case.variant_count // len(rows) * values


def _rows_of(case: Case) -> list[Row]:
    if isinstance(case.each, str):  # only the reader of a file on this machine may open another
        raise TurnproofError(f"The rows of {quote(case.title, 60)} were not read. Give them as a list.")
    return case.each or [{}]


def _wordings(case: Case) -> Iterator[_Wording]:
    """The original first. Where several turns have wordings, one turn is reworded at a time."""
    yield _Wording("original")
    for index, turn in enumerate(case.turns):
        seen = {turn.ask}
        for wording in _wordings_of_turn(index, turn):
            if wording.text not in seen:
                seen.add(wording.text)
                yield wording


def _wordings_of_turn(index: int, turn: Turn) -> Iterator[_Wording]:
    for text in turn.wordings:
        yield _Wording("written", index, text, f"{index} {text}")
    if turn.vary and turn.ask:
        for text in typos_of(turn.ask, turn.vary.typos):
            yield _Wording("typo", index, text, f"{index} {text}")
        for number, text in enumerate(turn.paraphrases):
            yield _Wording("paraphrase", index, text, f"paraphrase {index} {number}")


class _Template:
    """One written case, from which its variants are made."""

    def __init__(self, case: Case, set_checks: list[CheckSpec], spellings: Spellings) -> None:
        self._case, self._spellings = case, spellings
        self._set_checks = set_checks
        self._rows, self._wordings = _rows_of(case), list(_wordings(case))
        self._fields = case.model_dump(exclude_defaults=True, exclude={"id", "each", "turns", "checks"})
        self._turns = [turn.model_dump(exclude_defaults=True, exclude=_SET_APART) for turn in case.turns]
        self._label = case.label
        self._captures = bool(case.captured_names)
        columns = dict.fromkeys(name for row in self._rows for name in row)
        in_captures = names_in([turn.capture for turn in case.turns])
        used = {*names_used(case), *in_captures, *names_in(set_checks)}
        sent = set(names_in([case.name, case.profile, case.variables])).union(*map(names_sent, case.turns))
        self._used = [name for name in columns if name in used]
        self._sent = [name for name in columns if name in sent]

    def variants(self) -> Iterator[Case]:
        """Each row in each wording."""
        for number, (row, key) in enumerate(zip(self._rows, self._row_keys(), strict=True), 1):
            try:
                values = self._values(row)
                for wording in self._wordings:
                    yield self._variant(values, key, wording)
            except ValueError as error:
                problems = explain(error, Case) if isinstance(error, ValidationError) else [((), str(error))]
                where = f"Row {number:,} of" if self._case.each else "A wording of"
                raise TurnproofError(f"{where} {quote(self._case.title, 60)}: {problems[0][1]}") from None

    def _values(self, row: Row) -> Row:
        try:
            return {name: row[name] for name in self._used}
        except KeyError as error:
            raise ValueError(f'it has no "{error.args[0]}", which other rows have. Add it.') from None

    def _row_keys(self) -> list[str]:
        """What tells each row from the others, wherever it stands.

        That is the values which it sends, so a row whose expected value is corrected stays the same case.
        Rows that send the same are told apart by their other values, and then by their order.
        """
        if not self._case.each:
            return [""]
        keys = [_key(row, self._sent) for row in self._rows]
        twins, seen = Counter(keys), Counter[str]()
        for index, row in enumerate(self._rows):
            if twins[keys[index]] > 1 or not self._sent:
                key = _key(row, self._used)
                seen[key] += 1
                keys[index] = key if seen[key] == 1 else f"{key} {seen[key]}"
        return keys

    def _variant(self, row: Row, row_key: str, wording: _Wording) -> Case:
        case = self._case
        variant = {"case_id": case.id, "title": self._label, "row": row}
        if len(self._wordings) > 1:
            variant["wording"] = wording.kind
        # A value with a brace could be taken for a captured name later, so it waits to be filled with those.
        late = [name for name, value in row.items() if _has_brace(value)] if self._captures else []
        values = {name: value for name, value in row.items() if name not in late} if late else row
        turns = [self._turn(index, values, wording) for index in range(len(self._turns))]
        fields = filled(self._fields, values) | {
            "id": variant_id(case.id or "", row_key, wording.key),
            "name": self._name(row, wording, is_late=bool(late)),
            "turns": turns,
            "variant": variant | {"late": late},
        }
        if case.checks:
            fields["checks"] = self._canonical(filled_checks(case.checks, values))
        if self._set_checks:  # so that a value which does not fit one is refused before the run
            self._canonical(filled_checks(self._set_checks, values))
        return Case.model_validate(fields)

    def _turn(self, index: int, values: Mapping[str, str], wording: _Wording) -> dict[str, Any]:
        fields = self._turns[index]
        if wording.text and wording.turn == index:
            fields = fields | {"ask": wording.text}
        turn = filled_turn(fields, values, [*self._case.checks, *self._set_checks])
        if files := self._case.turns[index].attach:  # as they are, since they know where their content is
            turn["attach"] = files
        if "checks" in turn:
            turn["checks"] = self._canonical(turn["checks"])
        if "until" in turn.get("simulate", ()):
            turn["simulate"]["until"] = self._canonical(turn["simulate"]["until"])
        if "capture" in turn:
            turn["capture"] = filled_checks(turn["capture"], values, is_pattern=True)
        return turn

    def _canonical(self, specs: Iterable[CheckSpec]) -> list[CheckSpec]:
        return [self._spellings.canonical(spec) for spec in specs]

    def _name(self, row: Row, wording: _Wording, *, is_late: bool) -> str | None:
        """A name that tells it from its siblings. None where its first question does that."""
        case = self._case
        rewords_title = wording.text and wording.turn == 0 and not case.name
        title = wording.text if rewords_title else case.title
        shown = _names_in_text(title)
        details = [shorten(row[name], 40) for name in self._sent or self._used if name not in shown]
        if wording.text and not rewords_title:
            details.append(shorten(filled_text(wording.text, row), 80))
        if not (case.name or details or is_late):
            return None
        title = filled_text(title, row)
        return f"{title} [{', '.join(details)}]" if details else title


@lru_cache(maxsize=256)
def _names_in_text(text: str) -> frozenset[str]:
    return frozenset(names_in(text))


def _key(row: Row, names: list[str]) -> str:
    return to_json([(name, row.get(name)) for name in sorted(names)]).decode()


def _has_brace(value: str) -> bool:
    return "{" in value or "}" in value


def case_warnings(case: Case, set_checks: list[CheckSpec]) -> Iterator[str]:
    """What a case's author probably did not mean, in its placeholders, rows and typos."""
    columns = {name for row in case.each for name in row} if isinstance(case.each, list) else set()
    used = [*names_used(case), *names_in([turn.capture for turn in case.turns]), *names_in(set_checks)]
    for name, meant in slips(used, columns | case.captured_names).items():
        yield slip_warning(name, meant)
    if columns and columns.isdisjoint(used):
        example = "{{" + min(columns) + "}}"
        yield f"It uses none of its rows' values, so every row is the same case. Write one as {example}."
    for turn in case.turns:
        if turn.vary and turn.ask and len(typos_of(turn.ask, turn.vary.typos)) < turn.vary.typos:
            yield f"{quote(turn.ask, 60)} has too few plain words for all its typos, so it gets fewer."


def set_warnings(test_set: TestSet, most: int = 10) -> list[str]:
    """The first warnings on a set's cases, each with its case."""
    found: list[str] = []
    for case in test_set.cases:
        if len(found) < most and (case.has_variants or case.captured_names):
            found += [f"In {quote(case.title, 60)}: {text}" for text in case_warnings(case, test_set.checks)]
    return found
