"""Cases from recorded conversations, which expect the agent to do again what it did there."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from turnproof.formats.archives import RECORDING_ENDINGS
from turnproof.formats.files import refusal
from turnproof.formats.reading import read_file
from turnproof.formats.recordings import NOT_RECORDED
from turnproof.generate.request import Note, Request
from turnproof.generate.slots import DraftPlan, Ready, in_turn, spread
from turnproof.generate.sources import Sources
from turnproof.model.advice import advise, joined
from turnproof.model.base import MAX_CASES
from turnproof.model.conversation import Conversation, Reply
from turnproof.model.errors import BadInput, TurnproofError
from turnproof.model.testset import Case
from turnproof.model.text import QUESTION_ENDS, quote
from turnproof.workspace.authoring.chat_cases import as_conversation, as_questions, is_greeting

_ADVICE = "The expected responses and checks are what the agent did then. Correct any that were wrong."
_OUT_OF_CONTEXT = " A question after the first turn may make no sense alone."


def plan_transcripts(sources: Sources, request: Request) -> DraftPlan:
    """A case for each question or for each conversation, with every check on offer."""
    names = sources.chosen_files(sources.recordings(RECORDING_ENDINGS | {".csv", ".xlsx"}))
    if not names:
        raise TurnproofError("There is no transcript. Give a saved chat, or an export of conversations.")
    whole, notes, lanes = bool(request.conversations), sources.notes, []
    for lane, name in enumerate(names):
        try:
            cases = list(_cases_in(sources, name, whole=whole))
        except BadInput as error:
            if "/" not in name:
                raise
            notes.append(Note("skipped", f"Left out {error.problems[0]}"))
        else:
            lanes.append([Ready((lane, index), case, is_distinct=True) for index, case in enumerate(cases)])
    notes.append(Note("advice", _ADVICE + ("" if whole else _OUT_OF_CONTEXT)))
    title = PurePosixPath(names[0]).stem if len(names) == 1 else "Transcripts"
    slots = in_turn(map(spread, lanes) if request.count else lanes)
    why = f"The transcripts hold no more {'conversations' if whole else 'questions'}."
    return DraftPlan("transcripts", title, slots, request.count or MAX_CASES, False, notes, why)


def _cases_in(sources: Sources, name: str, *, whole: bool) -> Iterator[Case]:
    imported = read_file(name, sources.bundle.read(name))
    if not imported.recorded:
        advice = advise("Import it to store its questions.", command="turnproof import FILE")
        raise refusal(name, joined("it holds no replies.", advice))
    for recorded in imported.recorded:
        held = zip(recorded.test_set.cases, recorded.conversations, strict=True)
        for number, (case, conversation) in enumerate(held, 1):
            source = f"{name}, conversation {conversation.id or number}"
            if not (cases := _cases_of(case, conversation, source, sources.notes, whole=whole)):
                sources.notes.append(Note("skipped", f"Left out {source}: what the user said is not in it."))
            yield from cases


def _cases_of(
    case: Case, conversation: Conversation, source: str, notes: list[Note], *, whole: bool
) -> list[Case]:
    # A recording marks as not critical a message that never reached the agent.
    said = [(t, reply) for t, reply in zip(case.turns, conversation.replies, strict=False) if t.critical]
    turns, replies = [turn for turn, _ in said], [reply for _, reply in said]
    if whole:
        if all(map(is_greeting, turns)) or any(turn.ask == NOT_RECORDED for turn in turns):
            return []
        return [as_conversation(turns, replies).model_copy(update={"source": source})]
    places = [index for index, turn in enumerate(turns, 1) if turn.ask is not None]
    cases = []
    for place, question in zip(places, as_questions(turns, replies) if places else (), strict=True):
        ask = question.turns[0].said
        if ask.startswith("/debug") or (place > 1 and _only_answers(ask, replies[place - 2])):
            notes.append(Note("skipped", f"Left out {quote(ask, 80)} ({source}): it asks nothing alone."))
        elif ask != NOT_RECORDED:
            cases.append(question.model_copy(update={"source": f"{source}, turn {place}"}))
    return cases


def _only_answers(ask: str, before: Reply) -> bool:
    """Whether a message is a word such as "Yes", after the agent asked for one."""
    is_word = len(ask.split()) == 1 and ask.isascii() and not ask.rstrip().endswith(QUESTION_ENDS)
    return is_word and any(mark in before.text for mark in QUESTION_ENDS)
