"""The text in which results are searched.

It is worked out when a result is stored. It begins with a mark for the way in which it was made, so that
one without the mark, from an earlier release or its backup, is made again when its run is first searched.
"""

from sqlalchemy import ColumnElement, bindparam, select

from turnproof.model.reading.characters import comparable
from turnproof.model.run import Result
from turnproof.store.database import Database
from turnproof.store.runs import run_lock
from turnproof.store.tables import records

_MARK = "\x01"
"""No search can find it, since invisible characters are left out. Change it when `words_of` changes."""
_BATCH = 200
_IS_OUTDATED = ~records.c.words.startswith(_MARK)


def words_of(result: Result) -> str:
    """The case's name, questions and expectations, and each reply both as shown and as sent."""
    texts = [result.case.name or ""]
    for turn in result.case.turns:
        texts += (turn.said, turn.expected or "")
    for reply in result.conversation.replies:
        texts.append(reply.reading.shown)
        for message in reply.messages:
            texts.append(message.text)
            texts += [action.title for action in message.suggested_actions]
        if reply.fault:
            texts.append(reply.fault.message)
    return _MARK + "\n".join([comparable(text) for text in dict.fromkeys(texts) if text]).casefold()


def has_words(query: str) -> ColumnElement[bool]:
    """The condition that a record has the text, whatever its letter case, spacing and typography."""
    return records.c.words.contains((comparable(query) or query).casefold(), autoescape=True)


def update_words(database: Database, run_id: str) -> None:
    """Makes a run's outdated search texts again, a batch at a time."""
    ours = (records.c.run_id == run_id, _IS_OUTDATED)
    with database.reading() as connection:
        positions = connection.scalars(select(records.c.position).where(*ours)).all()
    update = (
        records.update().where(*ours, records.c.position == bindparam("at")).values(words=bindparam("new"))
    )
    for start in range(0, len(positions), _BATCH):
        batch = records.c.position.in_(positions[start : start + _BATCH])
        with database.writing(run_lock(run_id)) as connection:
            rows = connection.execute(select(records.c.position, records.c.body).where(*ours, batch)).all()
            changes = [{"at": at, "new": words_of(Result.model_validate_json(body))} for at, body in rows]
            if changes:
                connection.execute(update, changes)
