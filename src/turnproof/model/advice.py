"""Advice: the way out of a problem, as data, so that each front end can give it in its own terms.

A terminal wants a command and the key of a setting. A browser wants the setting's label and a link. So a
message that gives advice is an `Advised` text. As a string it is what a terminal, Python and an export show,
and it also carries each `Advice` that it was made from. A page shows those from their data, and the rest of
the message as it is. A record that stores such a message has an `advice` field beside it.

    raise TurnproofError(joined("No token was found.", advise("Choose a profile.", command="--profile")))

An f-string gives a plain string, so put messages together with `joined`, or follow it with `reworded`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

Page = Literal["agent", "connect", "judge", "profiles", "rubrics", "hosts", "runs"]


@dataclass(frozen=True, slots=True)
class Advice:
    """One way out."""

    text: str
    """What to do, in words that suit everyone. The key of each setting concerned is between backticks."""
    command: str | None = None
    """How it is done without a browser: a command, an option, or a place in turnproof.yaml."""
    page: Page | None = None
    """Where it is done in a browser."""

    def __str__(self) -> str:
        if self.command is None:
            return self.text
        command = f"`{self.command}`" if self.command.startswith("turnproof ") else self.command
        words = self.text.removesuffix(".")
        return f"{words} ({command}){self.text[len(words) :]}"


class Advised(str):
    """A message in a terminal's words, with the advice that is part of it."""

    advice: tuple[Advice, ...]

    def __new__(cls, text: str, advice: Iterable[Advice] = ()) -> Self:
        message = super().__new__(cls, text)
        message.advice = tuple(dict.fromkeys(advice))
        return message

    def __str__(self) -> Self:
        # So that `str(error)` keeps the advice of the message that the error was raised with.
        return self

    def parts(self) -> Iterator[str | Advice]:
        """The message in order: its advice as data, and the text around that."""
        # Advice follows its cause, so an earlier copy of its words is a quotation, and stays text.
        found = sorted(((self.rfind(str(each)), each) for each in self.advice), key=lambda pair: pair[0])
        done = 0
        for start, advice in found:
            if start >= done:
                yield self[done:start]
                yield advice
                done = start + len(str(advice))
        yield self[done:]


def advise(text: str, *, command: str | None = None, page: Page | None = None) -> Advised:
    """A message that is one piece of advice. `Advice` describes the arguments."""
    advice = Advice(text, command, page)
    return Advised(str(advice), [advice])


CHOOSE_A_PROFILE = advise("Choose a profile.", command="--profile", page="profiles")
SET_UP_A_JUDGE = advise(
    "Set up a judge.", command="under Settings, or as a judge section in turnproof.yaml", page="judge"
)


def advice_in(*messages: object) -> tuple[Advice, ...]:
    """The advice that some messages or errors carry."""
    texts = [str(each) if isinstance(each, Exception) else each for each in messages]
    return tuple(advice for text in texts if isinstance(text, Advised) for advice in text.advice)


def advice_to_store(*messages: object) -> list[dict[str, Any]]:
    """The same as JSON data, for a column beside those of the messages."""
    return [asdict(advice) for advice in advice_in(*messages)]


def with_stored_advice(text: str, stored: Iterable[dict[str, Any]]) -> Advised:
    """A message that was read from its column, with the advice from the column beside it."""
    return Advised(text, (Advice(**fields) for fields in stored))


def reworded(text: str, *sources: object) -> str:
    """A text that was made from other messages or errors, with their advice."""
    advice = advice_in(*sources)
    return Advised(text, advice) if advice else text


def joined(*messages: str | Exception | None, separator: str = " ") -> str:
    """Messages and errors as one message, with their advice. Empty ones are left out."""
    return reworded(separator.join(str(each) for each in messages if each), *messages)


NO_WORKERS = joined(
    "Nothing runs in the background here.", advise("Start a server.", command="turnproof serve")
)
