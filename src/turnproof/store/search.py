"""Searching results and cases by their words.

A result's search text is worked out when the result is stored. The text begins with a mark for the way in
which it was made. One without the mark, from an earlier release or its backup, is made again when its run is
first searched. So is that of a regrade, which is copied from the run with the same replies if that is still
there. A set's cases are searched as they are, with no stored text.
"""

import re
from collections.abc import Callable, Iterator

from pydantic_core import from_json, to_json
from sqlalchemy import ColumnElement, Update, bindparam, func, or_, select

from turnproof.model.reading.characters import comparable
from turnproof.model.reading.messages import shown
from turnproof.model.run import Result
from turnproof.store.database import Database
from turnproof.store.runs import run_lock
from turnproof.store.snapshots import Block
from turnproof.store.tables import HAS_OUTDATED_WORDS, WORDS_MARK, records, runs

_BATCH = 200
_MAY_HIDE_WORDS = re.compile(r"[<\[&\\【◁]")
"""Markup that may hold words of its own, such as a link's address or reasoning."""


def words_of(result: Result) -> str:
    """The case's name, questions and expectations, and each reply as shown and, if that has more, as sent."""
    texts = [result.case.name or ""]
    for exchange in result.exchanges:
        texts += (exchange.turn.said, exchange.turn.expected or "")
    for reply in result.conversation.replies:
        texts.append(reply.reading.shown)
        for message in reply.messages:
            if _MAY_HIDE_WORDS.search(message.text):
                texts.append(message.text)
            texts += [action.title for action in message.suggested_actions]
        if reply.fault:
            texts.append(reply.fault.message)
    # A reply as shown and as sent is mostly the same text, which is then stored once.
    distinct = dict.fromkeys([comparable(text).strip() for text in dict.fromkeys(texts) if text])
    return WORDS_MARK + "\n".join(distinct).casefold()


def has_words(query: str) -> ColumnElement[bool]:
    """The condition that a record has the text, whatever its letter case, spacing and typography."""
    # A query that was copied with its Markdown finds the text as it is shown.
    spellings = {comparable(query) or query, comparable(shown(query)) or query}
    return or_(*(records.c.words.contains(each.casefold(), autoescape=True) for each in spellings))


def update_words(database: Database, run_id: str, parse: Callable[[int, bytes], Result]) -> None:
    """Makes a run's outdated search texts again, a batch at a time."""
    ours = (records.c.run_id == run_id, HAS_OUTDATED_WORDS)
    with database.reading() as connection:
        positions = connection.scalars(select(records.c.position).where(*ours)).all()
        settings = connection.scalar(select(runs.c.settings).where(runs.c.id == run_id)) or {}
    update = (
        records.update().where(*ours, records.c.position == bindparam("at")).values(words=bindparam("new"))
    )
    for start in range(0, len(positions), _BATCH):
        batch = records.c.position.in_(positions[start : start + _BATCH])
        with database.writing(run_lock(run_id)) as connection:
            if settings.get("shares_replies"):
                connection.execute(_copying_words(settings["regrades"]).where(*ours, batch))
            query = select(records.c.position, database.as_bytes(records.c.body))
            rows = connection.execute(query.where(*ours, batch)).all()
            changes = [{"at": at, "new": words_of(parse(at, body))} for at, body in rows]
            if changes:
                connection.execute(update, changes)


def _copying_words(earlier_run_id: str) -> Update:
    """The statement that gives records the words of an earlier run's, where those are still there."""
    earlier = records.alias("earlier")
    words = select(earlier.c.words).where(
        earlier.c.run_id == earlier_run_id, earlier.c.position == records.c.position
    )
    return records.update().values(words=func.coalesce(words.scalar_subquery(), ""))


def _folded(text: bytes) -> bytes:
    return text.decode().casefold().encode()


def matching(block: Block, words: str) -> Iterator[int]:
    """The indexes of the cases that have the words in a value, in any letter case. Ids do not count."""
    fold = bytes.lower if words.isascii() else _folded  # the first is far quicker
    wanted, whole = fold(to_json(words)[1:-1]), fold(block.text)
    if wanted not in whole:
        return
    # A quote within a text is escaped, so only a key is followed by a bare quote and a colon.
    search = re.compile(re.escape(wanted) + rb'(?![a-z_]*":)').search
    cases = whole.removeprefix(b'[{"id":"').split(b'},{"id":"')
    if len(cases) != len(block.ids):  # a card in one of them has ids of its own
        cases = [fold(to_json(case)).removeprefix(b'{"id":"') for case in from_json(block.text)]
    for index, (text, case_id) in enumerate(zip(cases, block.ids, strict=True)):
        if search(text, len(case_id)):
            yield index
