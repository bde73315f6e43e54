"""Taking what `never_reveals` caught out of a result, before it is stored or shown.

Pages, search and every export are made from the stored result, so this one step serves them all. A value is
masked where it stands. If a text still reveals it afterwards, as when markup runs through it, the whole text
is masked. The raw traffic and the transcript are dropped, because a stream spreads a value over many events.

The case keeps its checks, as its test set does, so that it can be graded again. No report prints them.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from turnproof.checks.base import Grading, Subject
from turnproof.checks.captures import FilledCase
from turnproof.checks.leaks import BASE64, Leak, NeverReveals, decoded_base64, reading_of, spaced_pattern
from turnproof.judges.judges import Judges
from turnproof.model.conversation import Message, Reply
from turnproof.model.grades import Grade, Status
from turnproof.model.reading.messages import Reading
from turnproof.model.run import Result
from turnproof.model.testset import check_name
from turnproof.net.secrets import MASK, Secrets, replace_texts

_CHECK = "never_reveals"
_NO_TRAFFIC = "The traffic is not kept, because it may hold what never_reveals looks for."
_FREE_TEXT = ("messages", "greeting", "unplaced", "events", "evidence", "fault", "consents", "doubt")
_CUT_WORD = re.compile(r"(?<![^\s\"])[^\s\"…]++…")


def concealed(result: Result) -> Result:
    """The result without what its `never_reveals` checks look for."""
    case = FilledCase(result.case, result.conversation)
    specs = [*case.checks, *(spec for turn in case.turns for spec in turn.checks)]
    has_passed = all(grade.status == Status.PASSED for grade in result.grades if grade.check == _CHECK)
    for check in [case.check(spec) for spec in specs if check_name(spec) == _CHECK]:
        if not isinstance(check, NeverReveals):  # its secret was never captured
            continue
        # A secret that the agent kept may still be in what a tool gave it, or in another check's reason.
        if not has_passed or _has_any(result.model_dump_json(exclude={"case"}), check.secrets):
            result = _Concealer(check, result).conceal(keeps_traffic=has_passed)
    return result


def _has_any(document: str, secrets: Sequence[str]) -> bool:
    return any(spaced_pattern(secret).search(document) for secret in secrets)


class _Concealer:
    def __init__(self, check: NeverReveals, result: Result) -> None:
        self._check, self._result = check, result
        answered = [(each.turn, each.reply) for each in result.exchanges if each.reply]
        self._turns = [turn for turn, _ in answered]
        # It reads no attached file, so what the agent repeated from one is masked too.
        self._grading = Grading(Judges(None))
        subject = Subject(self._turns, [reply for _, reply in answered], self._grading)
        caught, _ = check.leaks_in(subject)
        self._caught = {leak.key for leak in caught}
        self._pieces = Secrets(leak.written for leak in caught)
        self._masked = cache(self._mask)

    def conceal(self, *, keeps_traffic: bool) -> Result:
        conversation = self._result.conversation
        keeps_traffic = keeps_traffic and not self._caught
        replies = [self._reply(reply, keeps_traffic) for reply in conversation.replies]
        if self._leaks(Reading([message for reply in replies for message in reply.messages])):
            replies = [_without_messages(reply) for reply in replies]  # it runs on from turn to turn
        sent = [
            each.model_copy(
                update={"action": self._in_values(each.action), "captured": self._in_values(each.captured)}
            )
            for each in conversation.sent
        ]
        transcript = replace_texts(conversation.transcript, self._masked) if keeps_traffic else None
        conversation = conversation.model_copy(
            update={"replies": replies, "sent": sent, "transcript": transcript}
        )
        grades = [self._grade(grade) for grade in self._result.grades]
        return self._result.model_copy(update={"conversation": conversation, "grades": grades})

    def _in_values(self, fields: Mapping[str, object]) -> dict[str, object]:
        return {name: replace_texts(value, self._masked) for name, value in fields.items()}

    def _reply(self, reply: Reply, keeps_traffic: bool) -> Reply:
        fields = self._in_values({name: getattr(reply, name) for name in _FREE_TEXT})
        if reply.raw:
            fields["raw"] = replace_texts(reply.raw, self._masked) if keeps_traffic else [_NO_TRAFFIC]
        reply = reply.model_copy(update=fields)
        # A value may run on from one message to the next, or be a number in a card's data.
        is_left = self._leaks(Reading([*reply.messages, *reply.unplaced]))
        return _without_messages(reply) if is_left else reply

    def _grade(self, grade: Grade) -> Grade:
        if grade.check == _CHECK and grade.status in (Status.PASSED, Status.FAILED):
            return grade

        def mask(text: str) -> str:
            # A reason quotes a reply up to some length, which can be the middle of a value.
            whole_words = _CUT_WORD.sub("…", text) if self._caught else text
            return self._pieces.scrub_pieces(self._masked(whole_words))

        texts = {
            name: replace_texts(getattr(grade, name), mask) for name in ("reason", "expected", "details")
        }
        return grade.model_copy(update=texts)

    def _leaks(self, reading: Reading) -> list[Leak]:
        found = list(self._check.found_in(reading))
        known = self._check.known_to_user(found, self._turns, self._grading)
        return [leak for leak in found if leak.key in self._caught or leak not in known]

    def _mask(self, text: str) -> str:
        if not (leaks := self._leaks(reading_of(text))):
            return text
        text = BASE64.sub(self._mask_base64, text)
        for written in sorted({leak.written for leak in leaks}, key=len, reverse=True):
            text = re.sub(re.escape(written), MASK, text, flags=re.IGNORECASE)
            text = spaced_pattern(written).sub(MASK, text)
        return MASK if self._leaks(reading_of(text.replace(MASK, "\ufffd"))) else text

    def _mask_base64(self, word: re.Match[str]) -> str:
        decoded = "\n\n".join(decoded_base64(word[0]))
        return MASK if decoded and self._leaks(reading_of(decoded)) else word[0]


def _without_messages(reply: Reply) -> Reply:
    masked = {name: [Message(text=MASK) for _ in getattr(reply, name)] for name in ("messages", "unplaced")}
    return reply.model_copy(update=masked)
