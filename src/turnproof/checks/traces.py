"""The check on topics, and what it shares with those on tool calls and citations.

What was seen did happen. What was not seen counts as absent only where the evidence is whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from pydantic import Field, model_validator

from turnproof.checks.base import Check, CheckGroup, CheckTraits, Gap, Sought, Subject, sought
from turnproof.checks.naming import Named, found_among, may_be_named, missing_from, quoted, shown, squashed
from turnproof.model.advice import advise, joined
from turnproof.model.base import Texts
from turnproof.model.evidence import Evidence, Topic
from turnproof.model.grades import Status, Verdict

AWAITS = "awaits"
"""The key in a verdict's details that names the field of `Evidence` that would decide it."""

_NOUNS = {"tools": "tool calls", "retrieved": "retrieved sources", "outcome": "generative answer's outcome"}
_SOURCES = "For Copilot Studio, set up {} under the agent's `evidence`."
_SET_UP = {
    "topics": _SOURCES.format("`dataverse` or `app_insights`") + " An HTTP agent needs a `topics` path.",
    "tools": _SOURCES.format("`dataverse` or `app_insights`")
    + " An HTTP agent needs a `tools` path, or `otlp` for its spans.",
    "retrieved": "A Python agent returns `retrieved`, and an HTTP agent needs that path. "
    + _SOURCES.format("`dataverse`"),
    "outcome": _SOURCES.format("`app_insights` or `dataverse`"),
    "citations": "An HTTP agent needs a `citations` path, and a recording may lack them.",
}
_NO_ARGUMENTS = joined("A call lacks its arguments.", advise("Report each call as {name, arguments}."))
_NO_SINGLE_INTENT = (Topic(name="UnknownIntent"), Topic(name="IntentCandidates"))


def unobserved(subject: Subject, field: str, so_far: str = "") -> Verdict:
    """The verdict where a field of `Evidence` would decide, but was not observed, or not all of it."""
    evidence = [reply.evidence for reply in subject.replies]
    problem: str | None = next(filter(None, (each.why_unavailable(field) for each in evidence)), None)
    some = any(getattr(each, field) for each in evidence)
    gap = f"The {_NOUNS.get(field, field)} could not be observed{' in full' if some else ''}"
    if field in subject.grading.awaited and not problem:
        status, reason = Status.PENDING, f"{gap} live. Waiting for late evidence."
    else:
        if field == "tools" and not problem and _lack_only_arguments(evidence):
            problem = _NO_ARGUMENTS
        status, reason = Status.UNKNOWN, joined(f"{gap}.", problem or advise(_SET_UP[field], page="agent"))
    return Verdict.explained(status, joined(reason, so_far), details={AWAITS: field})


def _lack_only_arguments(evidence: Sequence[Evidence]) -> bool:
    """Whether the agent itself listed all its calls, and gave some of them by name alone."""
    if not all(each.is_whole("tools") and each.steps is None for each in evidence):
        return False
    return any(call.arguments is None for each in evidence for call in each.tools or ())


@dataclass(frozen=True, slots=True)
class Sighting:
    """What one field of the evidence shows."""

    field: str
    items: Sequence[Named]
    whole: bool
    summary: str
    breaches: Sequence[str] = ()
    """Sentences on what was seen to go past a limit."""


class NamesCheck(Check):
    """A check for names among the things that were seen."""

    main = "all"

    all: Texts = Field(default_factory=list, description="Each of these must be there.")
    any: Texts = Field(default_factory=list, description="At least one of these must be there.")
    none: Texts = Field(default_factory=list, description="None of these may be there.")

    def names(self) -> list[str]:
        """Every name that it looks for."""
        return [*self.all, *self.any, *self.none]

    def is_empty(self) -> bool:
        """Whether it asks for nothing, and so could never fail."""
        return not self.names()

    def forbids(self) -> bool:
        """Whether something that was not seen could make it fail."""
        return bool(self.none)

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if self.is_empty() or not all(map(squashed, self.names())):
            raise ValueError(
                advise("it needs one or more names, as its value or under `all`, `any` or `none`")
            )
        wanted = set(map(squashed, self.all + self.any))
        if both := [name for name in self.none if squashed(name) in wanted]:
            raise ValueError(f'"{both[0]}" is both wanted and under none. Remove one')
        return self

    def looks_for(self) -> Sought:
        return sought(wants=len(self.names()) > len(self.none), forbids=self.none)

    def found_forbidden(self, failure: Verdict) -> bool:
        return bool(self.none)

    def reads_gap(self, gap: Gap) -> bool:
        return gap == Gap.TOOL_CALL

    def expectation(self) -> str:
        """What is wanted, in words."""
        parts = (("", self.all), ("any of ", self.any), ("none of ", self.none))
        return "; ".join(f"{words}{quoted(names)}" for words, names in parts if names)

    def lacks(self, items: Sequence[Named], verb: str) -> tuple[list[str], list[str]]:
        """Two sentences, on what is missing from `all` and from `any`, where something is."""
        found = found_among(items, self.all)
        missing = missing_from(found, self.all)
        often = " as often as listed" if set(map(squashed, missing)) & set(map(squashed, found)) else ""
        return (
            [f"Not {verb}{often}: {quoted(missing)}."] if missing else [],
            [f"None of {quoted(self.any)} was {verb}."]
            if self.any and not found_among(items, self.any)
            else [],
        )

    def decide(self, subject: Subject, seen: Sighting, lacks: Sequence[str], **more: Any) -> Verdict:
        """The verdict, given the sentences that say what is lacking."""
        expected = self.expectation()
        forbidden = [name for name in self.none if any(may_be_named(item, name) for item in seen.items)]
        breaches = [f"Forbidden: {quoted(forbidden)}.", *seen.breaches] if forbidden else seen.breaches
        if breaches:
            lacks = [*breaches, *(lacks if seen.whole else ())]
        elif not seen.whole and (lacks or self.forbids()):
            so_far = f"Wanted: {expected}. {seen.summary if seen.items else ''}"
            return unobserved(subject, seen.field, so_far).model_copy(update={"expected": expected})
        reason = " ".join(lacks) or f"As wanted: {expected}."
        return Verdict.of(not lacks, f"{reason} {seen.summary}", expected=expected, **more)


class TopicCheck(NamesCheck):
    """The turn triggered these topics. `UnknownIntent` and `IntentCandidates` count as names."""

    traits = CheckTraits(
        group=CheckGroup.ACTIONS,
        studio_name="Topic match",
        reads=("topics", "intent_candidates"),
        may_read_expected=False,
    )

    def grade(self, subject: Subject) -> Verdict:
        evidence = [reply.evidence for reply in subject.replies]
        topics = [topic for each in evidence for topic in each.topics or ()]
        topics += [Topic(name=each.intent) for each in evidence if each.intent]
        of_all, of_any = self.lacks(topics, "triggered")
        summary = f"Topics: {shown(topics)}."
        if (of_all or of_any) and any(topic.schema_name and not topic.display_name for topic in topics):
            summary += " These are schema names, which stay as they were when a topic is renamed."
        whole = all(each.is_whole("topics") for each in evidence)
        if found_among(_NO_SINGLE_INTENT, self.names()):
            # Only a transcript says what the recogniser made of the words.
            whole = whole and all(
                each.origins.get("topics", "transcript") == "transcript" for each in evidence
            )
        return self.decide(subject, Sighting("topics", topics, whole, summary), of_all + of_any)
