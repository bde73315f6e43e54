"""The results of runs."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import batched, chain
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json
from sqlalchemy import ColumnElement, Connection, Select, Text, bindparam, cast, func, literal, select
from sqlalchemy import case as sql_case

from turnproof.model.errors import NotFound
from turnproof.model.grades import PRECEDENCE, Status
from turnproof.model.outline import CaseOutcome, Outline, ResultFilter, Tally, definition_of
from turnproof.model.run import Result, Run
from turnproof.store.database import DamagedData, Database
from turnproof.store.runs import run_lock
from turnproof.store.search import has_words, update_words, words_of
from turnproof.store.tables import records, results, runs, storable

_BATCH = 200
_LARGE_BODY = 200_000
_PLACES = 10_000_000
"""More than any position, so that a rank and a position make one number to sort by."""
_STATUSES, _PASSED = list(Status), PRECEDENCE[Status.PASSED]
_TALLY = TypeAdapter(Tally)
_FIGURE_VALUES = TypeAdapter(list[float])
_CHANGED = (
    runs.update().where(runs.c.id == bindparam("run")).values(revision=runs.c.revision + 1, summary=None)
)


class Rows(NamedTuple):
    """A result as the tables hold it."""

    brief: dict[str, Any]
    record: dict[str, Any]

    @classmethod
    def of(cls, run_id: str, result: Result, *, with_words: bool = True) -> Rows:
        """Encodes a result. Without words, its search text is made when the run is first searched."""
        case, position, tally = result.case, result.position, Tally.of(result)
        figure_names, figures = _figure_columns(result.figures)
        brief = {
            "run_id": run_id,
            "position": position,
            "case_id": storable(case.id or ""),
            "definition": definition_of(case),
            "name": storable(case.title),
            "rank": PRECEDENCE[tally.status],
            "tally": _spelled(tally),
            "figure_names": figure_names,
            "figures": figures,
            "unfinished": result.unfinished,
        }
        text = storable(words_of(result)) if with_words else ""
        body = Result.__pydantic_serializer__.to_json(result, exclude_defaults=True)
        return cls(brief, {"run_id": run_id, "position": position, "words": text, "body": body.decode()})


def _figure_columns(figures: dict[str, list[float]]) -> tuple[str, str]:
    """A name for each value, and the values, both joined by commas. A lone name stands for all the values.

    Rows with the same names are read as one list of numbers, many times faster than an object for each row.
    """
    names = list(figures)
    if len(names) > 1:
        names = [name for name, values in figures.items() for _ in values]
    return ",".join(names), ",".join(map(str, chain.from_iterable(figures.values())))


def _figures_by_name(joined_names: str, joined_values: str | None) -> dict[str, list[float]]:
    """Reads the figures of any number of rows that have the same names."""
    names, values = joined_names.split(","), _numbers(joined_values)
    figures: dict[str, list[float]] = {}
    if values:
        for index, name in enumerate(names):
            figures.setdefault(name, []).extend(values[index :: len(names)])
    return figures


@lru_cache(maxsize=1024)
def _spelled(tally: Tally) -> str:
    # A filter spells tallies out in its query, where SQLAlchemy would take "__[" in a tag for its own mark.
    return to_json(tally).decode().replace("__[", r"__\u005b")


def write_results(database: Database, connection: Connection, run_id: str, rows: Sequence[Rows]) -> None:
    """Stores results in place of any at their positions, so that writing twice counts once."""
    if rows:
        database.upsert_many(connection, results, [row.brief for row in rows])
        database.upsert_many(connection, records, [row.record for row in rows])
        results_changed(connection, run_id)


def results_changed(connection: Connection, run_id: str) -> None:
    """Marks the run's summary as out of date."""
    connection.execute(_CHANGED, {"run": run_id})


def _records_at(run_id: str, positions: Sequence[int], body: ColumnElement[bytes]) -> Select[int, bytes]:
    """The query for some records. It starts from the narrow rows, so that a lost record is noticed."""
    its_record = (records.c.run_id == results.c.run_id) & (records.c.position == results.c.position)
    query = select(results.c.position, body).outerjoin_from(results, records, its_record)
    return query.where(results.c.run_id == run_id, results.c.position.in_(positions))


def _parse_result(run_id: str, position: int, body: bytes | None) -> Result:
    """The result that a record holds."""
    try:
        return Result.model_validate_json(body or b"")
    except ValueError:
        raise _damaged_result(run_id, position) from None


def _damaged_result(run_id: str, position: int) -> DamagedData:
    """The case goes by its number, since its name is hidden from some who may see a run's totals."""
    return DamagedData(f"The result of case {position + 1} in run {run_id}")


def _joined(column: ColumnElement[Any]) -> ColumnElement[str]:
    """A column's values as one text, which is read many times faster than a row for each."""
    return func.aggregate_strings(column if isinstance(column.type, Text) else cast(column, Text), ",")


def _numbers(joined: str | None) -> list[Any]:
    numbers: list[Any] = from_json(f"[{joined or ''}]")
    return numbers


def _case_number(run: Run) -> ColumnElement[int]:
    repeat = run.settings.repeat
    return results.c.position // literal(repeat, literal_execute=True) if repeat > 1 else results.c.position


class StoredResults:
    """Queries on results."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def _all(self, query: Select[*tuple[Any, ...]]) -> Sequence[Any]:
        with self._database.reading() as connection:
            return connection.execute(query).all()

    def read(self, run_id: str, positions: Sequence[int]) -> Iterator[Result]:
        """The results at some positions, in that order, a batch in memory at a time.

        A large result is left out of its batch and read alone, or a batch could take gigabytes.
        """
        for position, body in self._bodies(run_id, positions):
            yield _parse_result(run_id, position, body)

    def _bodies(self, run_id: str, positions: Sequence[int]) -> Iterator[tuple[int, bytes | None]]:
        """The record of each position that has a result. It is None if the record was lost."""
        body = self._database.as_bytes(records.c.body)
        unless_large = sql_case((func.length(body) < _LARGE_BODY, body))
        for batch in batched(positions, _BATCH, strict=False):
            try:
                bodies = dict(self._all(_records_at(run_id, batch, unless_large)))
            except DamagedData:
                bodies = dict.fromkeys(batch)  # reading each alone tells which are lost
            for position in batch:
                if bodies.get(position):
                    yield position, bodies[position]
                elif position in bodies:
                    try:
                        yield from self._all(_records_at(run_id, [position], body))
                    except DamagedData:
                        yield position, None

    def damage(self, run_id: str) -> list[DamagedData]:
        """Reads all that is stored of a run's results, and gives an error for each that is damaged."""
        damaged = set(self._damaged_narrow_rows(run_id))
        for position, body in self._bodies(run_id, self.positions(run_id)):
            try:
                _parse_result(run_id, position, body)
            except DamagedData:
                damaged.add(position)
        return [_damaged_result(run_id, position) for position in sorted(damaged)]

    def _damaged_narrow_rows(self, run_id: str) -> Iterator[int]:
        query = select(results.c.position, *map(self._database.as_bytes, results.c["tally", "figures"]))
        for position, tally, figures in self._all(query.where(results.c.run_id == run_id)):
            try:
                _TALLY.validate_json(tally)
                _FIGURE_VALUES.validate_json(b"[%b]" % figures)
            except ValueError:
                yield position

    @contextmanager
    def _naming_damage(self, run_id: str) -> Iterator[None]:
        """Turns a failure to read many narrow rows at once into an error that names the damaged one."""
        try:
            yield
        except ValueError, DamagedData:
            position = next(self._damaged_narrow_rows(run_id), None)
            if position is None:
                raise
            raise _damaged_result(run_id, position) from None

    def every(self, run_id: str) -> Iterator[Result]:
        """All of a run's results, in the order of the cases."""
        return self.read(run_id, self.positions(run_id))

    def positions(
        self, run_id: str, within: range | None = None, *, unfinished: bool | None = None
    ) -> list[int]:
        """The positions that have a result."""
        query = select(results.c.position).where(results.c.run_id == run_id).order_by(results.c.position)
        if within is not None:
            query = query.where(results.c.position >= within.start, results.c.position < within.stop)
        if unfinished is not None:
            query = query.where(results.c.unfinished == unfinished)
        with self._database.reading() as connection:
            return list(connection.scalars(query))

    def has_unfinished(self, run_id: str) -> bool:
        """Whether a resume would have a case to work on."""
        query = select(results.c.position).where(results.c.run_id == run_id, results.c.unfinished)
        return bool(self._all(query.limit(1)))

    def unfinished_with_replies(self, run_id: str) -> list[int]:
        """The positions of the unfinished results whose conversation began."""
        unfinished = select(results.c.position).where(results.c.run_id == run_id, results.c.unfinished)
        query = select(records.c.position).where(
            records.c.run_id == run_id,
            records.c.position.in_(unfinished),
            records.c.body.contains('"replies":[{'),
        )
        return sorted(position for (position,) in self._all(query))

    def awaiting_last_look(self, run_id: str) -> list[int]:
        """The positions of the results that are marked as awaiting their last look."""
        marked = records.c.body.contains('"awaits_last_look":true')
        query = select(records.c.position).where(records.c.run_id == run_id, marked)
        return sorted(position for (position,) in self._all(query))

    def reviewed(self, run_id: str) -> list[int]:
        """The positions of the results that have a review. Tallies rule most records out unread."""
        may_have_one = self._has_tally(run_id, lambda tally: tally.reviewed is not False)
        candidates = select(results.c.position).where(results.c.run_id == run_id, may_have_one)
        query = select(records.c.position).where(
            records.c.run_id == run_id,
            records.c.position.in_(candidates),
            records.c.body.contains('"review":{'),
        )
        return sorted(position for (position,) in self._all(query))

    def _has_tally(self, run_id: str, admits: Callable[[Tally], bool]) -> ColumnElement[bool]:
        """The condition that a result's tally passes a test."""
        with self._naming_damage(run_id):
            distinct = self._all(select(results.c.tally).where(results.c.run_id == run_id).distinct())
            admitted = [text for (text,) in distinct if admits(_TALLY.validate_json(text))]
        return results.c.tally.in_(bindparam("tallies", admitted, literal_execute=True))

    def _passing(self, run_id: str, which: ResultFilter) -> Select[int]:
        """The query for the positions that pass a filter."""
        query = select(results.c.position).where(results.c.run_id == run_id)
        if which.check or which.tag or which.close_calls:
            query = query.where(self._has_tally(run_id, which.admits))
        elif which.statuses:
            query = query.where(results.c.rank.in_([PRECEDENCE[status] for status in which.statuses]))
        if which.cause:
            raise ValueError("the store needs the positions of a cause")
        if which.positions is not None:
            among = list(which.positions)
            query = query.where(results.c.position.in_(bindparam("among", among, literal_execute=True)))
        if which.text:
            update_words(self._database, run_id, partial(_parse_result, run_id))
            holds = has_words(which.text)
            query = query.where(
                results.c.position.in_(select(records.c.position).where(records.c.run_id == run_id, holds))
            )
        return query

    def _places(self, run_id: str, which: ResultFilter) -> list[int]:
        """The place, failures first, of each result that passes a filter. It takes one scan."""
        places = _joined(results.c.rank * _PLACES + results.c.position)
        return sorted(_numbers(self._all(self._passing(run_id, which).with_only_columns(places))[0][0]))

    def find(
        self,
        run_id: str,
        which: ResultFilter,
        *,
        failures_first: bool = True,
        offset: int = 0,
        limit: int | None = None,
    ) -> tuple[list[int], int]:
        """A page of the positions that pass a filter, and how many pass it in all."""
        found = [place % _PLACES for place in self._places(run_id, which)]
        return (found if failures_first else sorted(found))[offset:][:limit], len(found)

    def neighbours(
        self, run_id: str, which: ResultFilter, position: int, status: Status
    ) -> tuple[int | None, int | None]:
        """The positions before and after one that is listed under a status, failures first."""
        places = self._places(run_id, which)
        index = bisect_left(places, PRECEDENCE[status] * _PLACES + position)
        before = [place % _PLACES for place in reversed(places[max(0, index - 2) : index])]
        after = [place % _PLACES for place in places[index : index + 2]]
        earlier, later = (next((each for each in side if each != position), None) for side in (before, after))
        return earlier, later

    def outlines(self, run_id: str, positions: Collection[int] | None = None) -> list[Outline]:
        """Results in brief, in the order of the cases: all, or those at some positions."""
        query = select(*results.c["position", "case_id", "definition", "name", "rank"])
        if positions is not None:
            query = query.where(
                results.c.position.in_(bindparam("positions", list(positions), literal_execute=True))
            )
        rows = self._all(query.where(results.c.run_id == run_id).order_by(results.c.position))
        return [
            Outline(position, case, definition, name, _STATUSES[rank])
            for position, case, definition, name, rank in rows
        ]

    def outcomes(self, run: Run) -> list[CaseOutcome | None]:
        """How each case fared, by its number in the set."""
        repeat, ours = run.settings.repeat, results.c.run_id == run.id
        if repeat == 1:  # read from the index alone
            query = select(results.c.rank, _joined(results.c.position)).where(ours).group_by(results.c.rank)
            groups = [(rank, int(rank == _PASSED), 1, numbers) for rank, numbers in self._all(query)]
        else:
            number = _case_number(run).label("number")
            over_repeats = (
                func.min(results.c.rank),
                func.count().filter(results.c.rank == _PASSED),
                func.count(),
            )
            *outcome, numbers = select(*over_repeats, number).where(ours).group_by(number).subquery().c
            groups = list(self._all(select(*outcome, _joined(numbers)).group_by(*outcome)))
        found: list[CaseOutcome | None] = [None] * run.cases
        for rank, passes, repeats, text in groups:
            shared = CaseOutcome(_STATUSES[rank], passes, repeats)
            for each in _numbers(text):
                found[each] = shared
        return found

    def definitions(self, run: Run) -> list[str | None]:
        """Each case's definition, by its number in the set."""
        query = select(_joined(_case_number(run)), _joined(results.c.definition))
        [(numbers, definitions)] = self._all(query.where(results.c.run_id == run.id))
        found: list[str | None] = [None] * run.cases
        for number, definition in zip(_numbers(numbers), (definitions or "").split(","), strict=False):
            found[number] = definition
        return found

    def tallies(self, run_id: str) -> list[tuple[Tally, int, dict[str, list[float]]]]:
        """Groups of results that have one tally: the tally, how many they are, and their figures."""
        alike = results.c["tally", "figure_names"]
        query = select(*alike, func.count(), _joined(func.nullif(results.c.figures, "")))
        with self._naming_damage(run_id):
            rows = self._all(query.where(results.c.run_id == run_id).group_by(*alike))
            return [
                (_TALLY.validate_json(tally), number, _figures_by_name(names, values))
                for tally, names, number, values in rows
            ]

    def cases_by_tally(self, run_id: str) -> list[tuple[Tally, list[tuple[int, str]]]]:
        """Groups of results that have one tally: the tally, and the position and case's id of each."""
        query = select(*results.c["tally", "position", "case_id"]).where(results.c.run_id == run_id)
        groups: dict[str, list[tuple[int, str]]] = {}
        with self._naming_damage(run_id):
            for tally, position, case_id in self._all(query):
                groups.setdefault(tally, []).append((position, case_id))
            return [(_TALLY.validate_json(tally), cases) for tally, cases in groups.items()]

    def amend(
        self, run_id: str, positions: Sequence[int], change: Callable[[Result], Result]
    ) -> list[Result]:
        """Changes results in one transaction, so that a person's review and late evidence both stand."""
        with self._database.writing(run_lock(run_id)) as connection:
            query = _records_at(run_id, positions, self._database.as_bytes(records.c.body))
            bodies = connection.execute(query.order_by(results.c.position)).all()
            if positions and not bodies:
                raise NotFound(f"Run {run_id} has no result for case {positions[0] + 1}.")
            changed = [change(_parse_result(run_id, at, body)) for at, body in bodies]
            write_results(self._database, connection, run_id, [Rows.of(run_id, result) for result in changed])
        return changed
