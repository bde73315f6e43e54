"""The check on events that an agent sends, such as a hand-off to a person."""

from collections import Counter
from typing import Self

from pydantic import Field, model_validator

from turnproof.checks.base import Check, CheckGroup, CheckTraits, Sought, Subject, sought
from turnproof.checks.naming import overlap
from turnproof.model.base import Texts
from turnproof.model.grades import Status, Verdict
from turnproof.model.text import folded, quote


class Events(Check):
    """The agent sends events with these names, such as handoff.initiate or endOfConversation."""

    traits = CheckTraits(group=CheckGroup.ACTIONS, reads=("events",), may_read_expected=False)
    main = "all"

    all: Texts = Field([], description="Each of these is sent.")
    none: Texts = Field([], description="None of these is sent.")

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if not (self.all or self.none) or not all(map(str.strip, self.all + self.none)):
            raise ValueError("name an event, such as handoff.initiate")
        return self

    def looks_for(self) -> Sought:
        return sought(wants=self.all, forbids=self.none)

    def found_forbidden(self, failure: Verdict) -> bool:
        return bool(self.none)

    def grade(self, subject: Subject) -> Verdict:
        if any(reply.events is None for reply in subject.replies):
            return Verdict(
                status=Status.UNKNOWN, reason="Only Direct Line and direct to engine carry events."
            )
        names = [name for reply in subject.replies for name in reply.events or ()]
        sent, wanted = Counter(map(folded, names)), Counter(map(folded, self.all))
        missing = {folded(name): name for name in self.all if sent[folded(name)] < wanted[folded(name)]}
        faults = [
            f"{quote(name)} is {'sent too few times' if sent[key] else 'missing'}"
            for key, name in missing.items()
        ]
        forbidden = [name for name in self.none if any(overlap(name, each) for each in names)]
        faults += [f"{quote(name)} must not be sent" for name in forbidden]
        reason = "; ".join([f"Events: {', '.join(map(quote, names)) or 'none'}", *faults]) + "."
        expected = ", ".join([*self.all, *(f"not {name}" for name in self.none)])
        return Verdict.of(not faults, reason, expected=expected)
