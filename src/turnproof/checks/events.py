"""The check on events that an agent sends, such as a hand-off to a person."""

from typing import Self

from pydantic import Field, model_validator

from turnproof.checks.base import Check, Sought, Subject, sought
from turnproof.model.base import Texts
from turnproof.model.grades import Status, Verdict
from turnproof.model.text import folded, quote


class Events(Check):
    """The agent sends events with these names, such as handoff.initiate or endOfConversation."""

    main = "all"

    all: Texts = Field([], description="Each of these is sent.")
    none: Texts = Field([], description="None of these is sent.")

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if not (self.all or self.none):
            raise ValueError("name an event, as in {events: handoff.initiate}")
        return self

    def looks_for(self) -> Sought:
        return sought(wants=self.all, forbids=self.none)

    def grade(self, subject: Subject) -> Verdict:
        if any(reply.events is None for reply in subject.replies):
            return Verdict(
                status=Status.UNKNOWN, reason="Only Direct Line and direct to engine carry events."
            )
        names = [name for reply in subject.replies for name in reply.events or ()]
        sent = set(map(folded, names))
        faults = [f"{quote(name)} is missing" for name in self.all if folded(name) not in sent]
        faults += [f"{quote(name)} must not be sent" for name in self.none if folded(name) in sent]
        reason = "; ".join([f"Events: {', '.join(map(quote, names)) or 'none'}", *faults]) + "."
        expected = ", ".join([*self.all, *(f"not {name}" for name in self.none)])
        return Verdict.of(not faults, reason, expected=expected)
