"""Grading replies in which secrets were masked, without letting the mask decide a verdict.

A live run grades a reply before it is masked. Regrading and late evidence have only the stored reply, and
what stood in the place of `[secret]` is gone. So a check that reads a masked part keeps the verdict that it
gave before, or else is `unknown`. The mask itself is the only sign needed, so this holds for every stored run
and for exports that are graded again.

Real users' conversations are masked before they are first graded. A model can still tell whether those were
answered, but a search for a text cannot tell what stood in the place of `[masked email]`.
"""

from itertools import pairwise

from pydantic_core import to_json

from turnproof.checks.base import Grading, ReplyPart
from turnproof.checks.registry import traits_of
from turnproof.grading.grader import Grader
from turnproof.model.conversation import Conversation, Reply
from turnproof.model.grade_checks import checks_of_grades
from turnproof.model.grades import DECIDED, Grade, Status
from turnproof.model.sampling import ANY_MASK, MASKED
from turnproof.model.testset import Case, CheckSpec
from turnproof.net.secrets import MASK, replace_texts

_UNKNOWN = (
    f"A secret in what this check reads was stored as {MASK}, and the verdict could depend on it. "
    "Run the case again to find out."
)
_ANY_WORDS_WILL_DO = ("outcome", "not_empty")
_NO_WORD = "\N{REPLACEMENT CHARACTER}"
_UNKNOWN_FOR_PERSONAL_DATA = (
    "Personal data in what this check reads was masked, and the verdict could depend on it. "
    "Grade the conversations unmasked to find out."
)


def masked_parts(reply: Reply, mask: str = MASK) -> set[str]:
    """The names of the parts that hold a mask, of those that checks read."""
    evidence = reply.evidence
    parts = {
        "messages": reply.messages,
        "greeting": reply.greeting,
        "unplaced": reply.unplaced,
        "events": reply.events,
        **evidence.__dict__,
    }
    del parts["unavailable"]
    calls = [*(evidence.tools or ()), *(evidence.steps or ())]
    parts["call names"] = [(call.name, call.display_name, call.schema_name) for call in calls]
    parts["call arguments"] = [call.arguments for call in calls]
    return {name for name, value in parts.items() if value and mask.encode() in to_json(value)}


def _parts_read(check: str, spec: CheckSpec | None) -> set[ReplyPart] | None:
    """What a check of this name reads, given its options. None stands for everything."""
    declared = traits_of(check).reads
    if declared is None:
        return None
    parts = set(declared)
    options = spec.get(check) if isinstance(spec, dict) else None
    if isinstance(options, dict):
        if options.get("arguments") or options.get("every"):
            parts.add("call arguments")
        if "greeting" in str(options.get("message")):
            parts.add("greeting")
    return parts


def _without_masks(text: str) -> str:
    return ANY_MASK.sub(_NO_WORD, text.replace(MASK, _NO_WORD))


async def despite_personal_masks(
    case: Case, conversation: Conversation, grading: Grading, grades: list[Grade]
) -> list[Grade]:
    """The grades, with `unknown` for each exact check that masked personal data could have swayed."""
    if MASKED.encode() not in to_json(conversation.replies):
        return grades
    masked, kept = MaskedReplies(case, conversation, grading, MASKED), []
    for spec, grade in zip(checks_of_grades(case, grades), grades, strict=True):
        is_exact = spec is not None and not grade.judged_by and grade.check not in _ANY_WORDS_WILL_DO
        kept.append(await masked.trusted(grade, spec, None) if is_exact else grade)
    return kept


class MaskedReplies:
    """A case's stored replies, and what their masks mean for new grades."""

    def __init__(self, case: Case, conversation: Conversation, grading: Grading, mask: str = MASK) -> None:
        """`mask` is that of secrets, or `MASKED` for personal data."""
        self._reason = _UNKNOWN if mask == MASK else _UNKNOWN_FOR_PERSONAL_DATA
        self._case, self._conversation, self._grading = case, conversation, grading
        self._parts: list[set[str]] = [set() for _ in case.turns]
        for exchange in conversation.exchanges(case.turns):
            if exchange.reply:
                self._parts[exchange.index] |= masked_parts(exchange.reply, mask)
        # A message that names no turn may belong to any earlier one.
        for parts, later_parts in reversed(list(pairwise(self._parts))):
            parts |= later_parts & {"unplaced"}

    def __bool__(self) -> bool:
        return any(self._parts)

    async def trusted(self, grade: Grade, spec: CheckSpec | None, earlier: Grade | None) -> Grade:
        """The new grade if no mask can have changed it; else the earlier verdict, or `unknown`."""
        if not self._reads_a_mask(grade, spec):
            return grade
        if grade.status == Status.ERROR:
            # A forbidden text fails even a turn that is unfinished, but the mask may hide it now.
            if earlier and earlier.status == Status.FAILED and traits_of(grade.check).forbids_text:
                return earlier
            return grade
        if earlier and earlier.status in DECIDED:
            return earlier
        if grade.status not in DECIDED or (spec and await self._found_beside_the_mask(grade, spec)):
            return grade
        undecided = {"status": Status.UNKNOWN, "reason": self._reason, "score": None, "close_call": False}
        return grade.model_copy(update=undecided)

    def _reads_a_mask(self, grade: Grade, spec: CheckSpec | None) -> bool:
        read = _parts_read(grade.check, spec)
        if read is None:
            # A judge also reads the turns before its own.
            return any(self._parts if grade.turn is None else self._parts[: grade.turn + 1])
        turns = self._parts if grade.turn is None else self._parts[grade.turn : grade.turn + 1]
        return any(parts & read for parts in turns)

    async def _found_beside_the_mask(self, grade: Grade, spec: CheckSpec) -> bool:
        """Whether a search found its text in what is not masked. That holds whatever the secret was."""
        if traits_of(grade.check).verdict_when_found != grade.status:
            return False
        replies = replace_texts(self._conversation.replies, _without_masks)
        conversation = self._conversation.model_copy(update={"replies": replies})
        turns = [turn.model_copy(update={"checks": []}) for turn in self._case.turns]
        checks = []
        if grade.turn is None:
            checks.append(spec)
        else:
            turns[grade.turn].checks.append(spec)
        case = self._case.model_copy(update={"turns": turns, "checks": checks})
        again = await Grader(case, conversation, self._grading).grade()
        return all(each.status == grade.status for each in again if each.check == grade.check)
