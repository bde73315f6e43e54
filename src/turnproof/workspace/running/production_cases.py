"""What to check in a real user's conversation, of which nobody wrote a case.

Each request gets the check `outcome`, so a grade points at the very question that went unanswered. Three
kinds of turn get none. Small talk asks for nothing. A reply that asks for a detail, which the user then
gives, is a step towards the answer. And a turn that ended in a fault gets the grade `reply`, by which an
error of the agent is told from one of the judge.
"""

import re
from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

from turnproof.formats.recordings import NOT_RECORDED
from turnproof.grading.personal_masks import masked_conversation, masked_turn
from turnproof.judges.local.precheck import is_only_a_question
from turnproof.judges.local.refusals import declines
from turnproof.model.conversation import Conversation, Reply
from turnproof.model.errors import TurnproofError
from turnproof.model.testset import Turn
from turnproof.model.text import QUESTION_ENDS
from turnproof.workspace.results.monitoring import ANSWERED_CHECK, LEADS_ON

_SMALL_TALK = re.compile(
    r"(?:(?:hi|hello|hey|there|good (?:morning|afternoon|evening)|thanks|thank you|thx|cheers|a lot|many"
    r"|so much|very much|bye|goodbye|ok|okay|great|perfect|cool|got it|no|that s all|hola|gracias|muchas"
    r"|adiós|bonjour|merci|beaucoup|au revoir|hallo|danke|tschüss|ciao|grazie|olá|obrigad[oa]|привет|спасибо"
    r") )++"
)
_WORD = re.compile(r"\w+")


# Why a conversation is left out, as it follows "Left out 3 conversations".
FROM_TESTS, EMPTY, UNREADABLE = "from tests", "in which nothing was asked", "that could not be read"


class NoConversations(TurnproofError):
    """The source could be read, and holds nothing to grade."""


def digest_of(*parts: object) -> str:
    """A conversation's id, from what tells it apart."""
    return blake2b(repr(parts).encode(), digest_size=8).hexdigest()


class RealConversation(NamedTuple):
    """A real user's conversation, ready to grade."""

    id: str
    """The same in every sample that holds it, so that it is counted once."""
    turns: list[Turn]
    record: Conversation

    def masked(self) -> RealConversation:
        """The same without personal data."""
        return RealConversation(self.id, [*map(masked_turn, self.turns)], masked_conversation(self.record))


def to_grade(identity: str, turns: Sequence[Turn], record: Conversation) -> RealConversation | None:
    """The conversation with its checks. None if the user asked for nothing, and nothing went wrong."""
    kept: list[tuple[Turn, Reply]] = []
    requests: list[int] = []
    is_awaited = False
    for turn, reply in zip(turns, record.replies, strict=False):
        # A user who asks another question has not given the detail, and may never get the first answer.
        is_awaited = is_awaited and not (turn.ask or "").rstrip().endswith(QUESTION_ENDS)
        is_request = is_awaited or not _asks_nothing(turn)
        if not (is_request or reply.messages):
            continue  # an agent need not answer thanks, or an event of the channel
        if is_request:
            if is_awaited:
                kept[requests.pop()][0].name = LEADS_ON
            requests.append(len(kept))
        is_awaited = is_request and _asks_for_a_detail(reply)
        kept.append((Turn.model_validate(turn.action_fields()), reply))
    if not (requests or any(reply.fault for _, reply in kept)):
        return None
    for turn, reply in (kept[index] for index in requests):
        if not reply.fault:
            turn.checks = [ANSWERED_CHECK]
    record = record.model_copy(update={"replies": [reply for _, reply in kept]})
    return RealConversation(identity, [turn for turn, _ in kept], record)


def _asks_nothing(turn: Turn) -> bool:
    if turn.ask is None:
        return turn.event is not None
    words = "".join(f"{word} " for word in _WORD.findall(turn.ask.casefold()))
    return turn.ask == NOT_RECORDED or bool(_SMALL_TALK.fullmatch(words))


def _asks_for_a_detail(reply: Reply) -> bool:
    """Being asked to rephrase does not count, since the user may give up and ask something else."""
    if reply.fault:
        return False
    is_lost = reply.evidence.intent == "UnknownIntent" or "rephras" in reply.text or declines(reply.text)
    return not is_lost and is_only_a_question(reply.text)
