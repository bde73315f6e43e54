"""Having the judge write the paraphrases that a set's `vary` asks for, once.

They are written while the first run is planned, and kept with the set. A paraphrase that asks for something
else would fail a good agent, so each must keep the question's figures and placeholders, and the judge reads
it a second time.
"""

import asyncio
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from turnproof.formats.sets.paraphrase_files import give_paraphrases, lacking, write_beside
from turnproof.model.advice import SET_UP_A_JUDGE, advise, joined
from turnproof.model.base import MAX_MESSAGE_CHARACTERS
from turnproof.model.errors import Conflict, TurnproofError
from turnproof.model.placeholders import names_in
from turnproof.model.stored import StoredSet
from turnproof.model.testset import Case, TestSet, Turn
from turnproof.model.text import count, quote
from turnproof.net.secrets import Secrets
from turnproof.store.snapshots import Snapshot
from turnproof.workspace.access import Action
from turnproof.workspace.running.run_context import judges_for
from turnproof.workspace.workspace import Workspace

if TYPE_CHECKING:
    from turnproof.judges.llm import Llm

_ATTEMPTS = 3
_WRITING = """\
You reword a `message` that a user sends to a conversational agent. Write {number} paraphrases of it, as \
different real users would type them. Each asks for exactly the same thing, in the same language, in clearly \
different words. Add nothing, leave nothing out, and do not answer it. Copy every figure, name, code and \
{{{{placeholder}}}} exactly. Repeat nothing in `already_written`."""
_REVIEW = """\
You compare two messages that a user might send to a conversational agent. They are the same request only if \
the `paraphrase` asks for what the `message` asks for, with the same names and details, so that one reply \
would be right for both."""


class Reworded(BaseModel):
    """The judge's paraphrases of one message."""

    paraphrases: list[str]


class SameRequest(BaseModel):
    """Whether a paraphrase keeps the meaning."""

    rationale: str = Field(description="One sentence.")
    same_request: bool


def complete_paraphrases(workspace: Workspace, cases: Sequence[Case], file: Path | None = None) -> list[str]:
    """Gives the cases the paraphrases that they lack, in place, and keeps them beside their `file`.

    It blocks. It returns a notice if it wrote any.
    """
    # Of turns with one question, the one that wants most comes last, and is the one that is written for.
    by_question = {turn.ask or "": turn for turn in sorted(lacking(cases), key=_wanted)}
    if not by_question:
        return []
    with ThreadPoolExecutor(1) as thread:  # the caller's own thread may be running an event loop
        written = thread.submit(asyncio.run, _write_all(workspace, list(by_question.values()))).result()
    paraphrases = dict(zip(by_question, written, strict=True))
    give_paraphrases(cases, paraphrases)
    for turn in lacking(cases):  # a run with fewer results would not compare with the next
        got = count(len(turn.paraphrases), "sound paraphrase")
        advice = advise("Ask for fewer `paraphrases`, or write them yourself as `wordings`.")
        raise TurnproofError(joined(f"The judge wrote {got} of {quote(turn.said, 60)}.", advice))
    notice = f"The judge wrote paraphrases of {count(len(paraphrases), 'question')}."
    return [f"{notice} Keep {write_beside(file, paraphrases)} with the set." if file else notice]


def save_paraphrases(workspace: Workspace, stored: StoredSet, test_set: TestSet) -> StoredSet:
    """Saves a stored set's new paraphrases as a version, if the actor may and nobody has saved one since."""
    if not workspace.access.may(Action.EDIT_SETS, stored.agent):
        return stored
    snapshot, author = Snapshot.of(test_set.model_copy(update={"name": stored.name})), workspace.actor
    try:
        return workspace.store.sets.update(
            stored.id, snapshot, based_on=stored.number, origin="edit", author=author
        )
    except Conflict:
        return stored


def _wanted(turn: Turn) -> int:
    return turn.vary.paraphrases if turn.vary else 0


async def _write_all(workspace: Workspace, turns: Sequence[Turn]) -> list[list[str]]:
    async with judges_for(workspace, Secrets()) as judges:
        if not judges.has_llm:
            message = f"A judge is needed to write the paraphrases of {quote(turns[0].said, 60)}."
            raise TurnproofError(joined(message, SET_UP_A_JUDGE))
        return await asyncio.gather(*(_write(judges.llm, turn) for turn in turns))


async def _write(llm: Llm, turn: Turn) -> list[str]:
    question, kept = turn.ask or "", list(turn.paraphrases)
    seen = [question, *turn.wordings, *kept]
    for _ in range(_ATTEMPTS):
        # The answers are cached, so a set that has nowhere to keep them still gets the same ones again.
        instructions = _WRITING.format(number=_wanted(turn) - len(kept) + 1)
        material = {"message": question, "already_written": seen[1:]}
        for text in map(str.strip, (await llm.ask(instructions, material, Reworded)).answer.paraphrases):
            if _words(text) in map(_words, seen):
                continue
            seen.append(text)
            if await _is_sound(llm, question, text):
                kept.append(text)
            if len(kept) == _wanted(turn):
                return kept
    return kept


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


async def _is_sound(llm: Llm, question: str, text: str) -> bool:
    if not 0 < len(text) <= MAX_MESSAGE_CHARACTERS or set(names_in(text)) != set(names_in(question)):
        return False
    if set(re.findall(r"\d+", text)) != set(re.findall(r"\d+", question)):
        return False
    return (
        await llm.ask(_REVIEW, {"message": question, "paraphrase": text}, SameRequest)
    ).answer.same_request
