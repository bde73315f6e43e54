"""Results and comparisons, arranged as the templates show them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from turnproof.checks.coverage import Coverage
from turnproof.checks.registry import traits_of
from turnproof.model.conversation import NOT_DISCLOSED, Exchange, Reply
from turnproof.model.evidence import Evidence, Step
from turnproof.model.grades import Grade, Status
from turnproof.model.reading.messages import shown
from turnproof.model.run import Result
from turnproof.model.summary import Counts
from turnproof.model.text import shorten

STATUSES = (Status.PASSED, *(status for status in Status if status != Status.PASSED))
"""In the order of a bar, from left to right."""


class Segment(NamedTuple):
    """One status's stretch of a bar, in percent."""

    status: Status
    start: float
    width: float


def segments(counts: Counts, whole: int = 0) -> Iterator[Segment]:
    """The coloured segments of a status bar. One failure among thousands stays visible."""
    numbers = {status: number for status in STATUSES if (number := getattr(counts, status))}
    widths = {status: max(number / max(whole, counts.total), 0.025) for status, number in numbers.items()}
    scale, start = 100 / max(1, sum(widths.values())), 0.0
    for status, width in widths.items():
        yield Segment(status, round(start, 2), round(width * scale, 2))
        start += width * scale


def worst_first(groups: dict[str, Counts]) -> list[tuple[str, Counts]]:
    """Checks or tags by their pass rate."""
    return sorted(groups.items(), key=lambda group: group[1].pass_rate or 0)


@dataclass(slots=True)
class ShownExchange(Exchange):
    """An exchange with the grades that are shown under it, each by its index in the result."""

    grades: list[tuple[int, Grade]] = field(default_factory=list)

    @property
    def expected(self) -> str | None:
        """The text that the whole reply should be like."""
        compared = [
            grade
            for _, grade in self.grades
            if grade.expected and traits_of(grade.check).compares_whole_reply
        ]
        deciding = min(compared, key=lambda grade: grade.final == Status.PASSED, default=None)
        return deciding.expected if deciding else self.turn.expected

    @property
    def compared(self) -> tuple[str, ...]:
        """The expected and the actual text. Markdown's marks stay where an exact match counts them."""
        texts = self.expected or "", self.reply.text if self.reply else ""
        if any(traits_of(grade.check).compares_whole_reply == "exactly" for _, grade in self.grades):
            return texts
        return unmarked(*texts)


def exchanges(result: Result) -> list[ShownExchange]:
    """A case's exchanges. A turn's grades follow its last one, as do those of a case of one turn."""
    found = [
        ShownExchange(each.index, each.turn, each.reply, each.ends_turn, each.simulated)
        for each in result.exchanges
    ]
    last_of_turn = {each.index: each for each in found}
    for index, grade in enumerate(result.grades):
        if grade.turn is not None or len(last_of_turn) == 1:
            last_of_turn[grade.turn or 0].grades.append((index, grade))
    return found


def unread_turns(result: Result) -> list[int]:
    """The indexes of the turns whose expected response no check read."""
    return Coverage().unread_turns(result.case)


def steps_of(evidence: Evidence) -> list[Step]:
    """The steps of an activity map. Where the agent told of no steps, they are its topics, then its tools."""
    if evidence.steps is not None:
        return evidence.steps
    return [
        *(Step(kind="topic", **topic.__dict__) for topic in evidence.topics or ()),
        *(Step(**tool.__dict__ | {"kind": "tool"}) for tool in evidence.tools or ()),
    ]


def whole_conversation_grades(result: Result) -> list[tuple[int, Grade]]:
    """The grades that `exchanges` gives to no turn."""
    several = len(result.case.turns) > 1
    return [(index, grade) for index, grade in enumerate(result.grades) if several and grade.turn is None]


def at_fault(result: Result) -> dict[Status, list[Grade]]:
    """One grade for each check that did not pass, grouped by status, worst first.

    Skipped and invalid ones are left out unless the case has that status: they do not explain another.
    """
    quiet = {Status.PASSED, *({Status.SKIPPED, Status.INVALID} - {result.status})}
    found: dict[Status, dict[str, Grade]] = {status: {} for status in Status if status not in quiet}
    for grade in result.grades:
        found.get(grade.final, {}).setdefault(grade.title, grade)
    return {status: list(grades.values()) for status, grades in found.items() if grades}


def unmarked(*texts: str) -> tuple[str, ...]:
    """Texts as they are shown, unless markup is all that tells them apart."""
    bare = tuple(map(shown, texts))
    return bare if len(set(bare)) == len(set(texts)) else texts


def telling_turn(*results: Result | None) -> int:
    """The turn that shows best how a case went: the first at which it went wrong, or else the last."""
    given = [result for result in results if result]
    deciding = (result.deciding_grade for result in given if result.status != Status.PASSED)
    wrong = [grade.turn for grade in deciding if grade and grade.turn is not None]
    reached = [each.index for result in given for each in result.exchanges if each.reply]
    return min(wrong, default=max(reached, default=0))


def reply_at(result: Result, turn: int) -> Reply | None:
    """The last reply in a turn, if it was reached."""
    exchange = result.last_exchange(turn)
    return exchange.reply if exchange else None


def gist(result: Result, in_words: Callable[[str], str] = str) -> str:
    """What the agent said at the telling turn, on one line; or else why not, as `in_words` puts it."""
    reply = reply_at(result, telling_turn(result))
    if reply is None:
        return shorten(in_words(result.deciding_grade.explanation)) if result.deciding_grade else ""
    if reply.fault:
        return shorten(in_words(reply.fault.explanation))
    if reply.ended_by == NOT_DISCLOSED:
        return "[only in Copilot Studio]"
    cards = any(message.attachments for message in reply.messages)
    return shorten(reply.reading.shown) or ("[card]" if cards else "[no text]")
