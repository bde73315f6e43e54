"""Checks on what the agent did: its topics, tool calls and citations.

What was seen did happen. What was not seen counts as absent only where the evidence is whole.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import unquote

from pydantic import Field, model_validator

from turnproof.checks.base import Check, Gap, Sought, Subject, sought
from turnproof.checks.json_match import Matcher, compact
from turnproof.checks.naming import Named, found_among, is_named, quoted, shown, squashed
from turnproof.evidence.steps import short_name
from turnproof.model.base import Bare, JsonObject, Texts
from turnproof.model.evidence import Citation, Evidence, Step, ToolCall, Topic
from turnproof.model.grades import Status, Verdict
from turnproof.model.text import count, folded, quote, shorten

AWAITS = "awaits"
"""The key in a verdict's details that names the field of `Evidence` that would decide it."""

_NOUNS = {"topics": "topics", "tools": "tool calls", "outcome": "generative answer's outcome"}
_SOURCES = "For Copilot Studio, set up {} under the agent's `evidence`."
_SET_UP = {
    "topics": _SOURCES.format("`dataverse` or `app_insights`") + " An HTTP agent needs a `topics` path.",
    "tools": _SOURCES.format("`dataverse`") + " An HTTP agent needs a `tools` path.",
    "outcome": _SOURCES.format("`app_insights` or `dataverse`"),
    "citations": "An HTTP agent needs a `citations` path, and a recording may lack them.",
}
_NUMBER_OR_BOOLEAN = re.compile(r"true|false|-?(0|[1-9][0-9]{0,99})(\.[0-9]{1,9})?")
_NO_SINGLE_INTENT = (Topic(name="UnknownIntent"), Topic(name="IntentCandidates"))


def unobserved(subject: Subject, field: str, so_far: str = "") -> Verdict:
    """The verdict where a field of `Evidence` would decide, but was not observed, or not all of it."""
    evidence = [reply.evidence for reply in subject.replies]
    problem = next(filter(None, (each.unavailable.get(field) for each in evidence)), None)
    some = any(getattr(each, field) for each in evidence)
    gap = f"The {_NOUNS.get(field, field)} could not be observed{' in full' if some else ''}"
    if field in subject.grading.awaited and not problem:
        status, reason = Status.PENDING, f"{gap} live. Waiting for late evidence."
    else:
        status, reason = Status.UNKNOWN, f"{gap}. {problem or _SET_UP[field]}"
    return Verdict(status=status, reason=f"{reason} {so_far}".strip(), details={AWAITS: field})


@dataclass(frozen=True, slots=True)
class Sighting:
    """What one field of the evidence shows."""

    field: str
    items: Sequence[Named]
    whole: bool
    summary: str


class NamesCheck(Check):
    """A check for names among the things that were seen."""

    main = "all"

    all: Texts = Field(default_factory=list, description="Each of these must be there.")
    any: Texts = Field(default_factory=list, description="At least one of these must be there.")
    none: Texts = Field(default_factory=list, description="None of these may be there.")

    def names(self) -> list[str]:
        """Every name that it looks for."""
        return [*self.all, *self.any, *self.none]

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not self.names() or not all(map(squashed, self.names())):
            raise ValueError("it needs one or more names, as its value or under all, any or none")
        wanted = set(map(squashed, self.all + self.any))
        if both := [name for name in self.none if squashed(name) in wanted]:
            raise ValueError(f'"{both[0]}" is both wanted and under none. Remove one')
        return self

    def looks_for(self) -> Sought:
        return sought(wants=len(self.names()) > len(self.none), forbids=self.none)

    def reads_gap(self, gap: Gap) -> bool:
        return gap == Gap.TOOL_CALL

    def expectation(self) -> str:
        """What is wanted, in words."""
        parts = (("", self.all), ("any of ", self.any), ("none of ", self.none))
        return "; ".join(f"{words}{quoted(names)}" for words, names in parts if names)

    def lacks(self, items: Sequence[Named], verb: str) -> tuple[list[str], list[str]]:
        """The sentence for what `all` lacks and the one for what `any` lacks, where they lack something."""
        found = found_among(items, self.all)
        missing = [name for name in self.all if name not in found]
        return (
            [f"Not {verb}: {quoted(missing)}."] if missing else [],
            [f"None of {quoted(self.any)} was {verb}."]
            if self.any and not found_among(items, self.any)
            else [],
        )

    def decide(self, subject: Subject, seen: Sighting, lacks: Sequence[str], **more: Any) -> Verdict:
        """The verdict, given the sentences that say what is lacking."""
        expected = self.expectation()
        if forbidden := found_among(seen.items, self.none):
            lacks = [f"Forbidden: {quoted(forbidden)}.", *(lacks if seen.whole else ())]
        elif not seen.whole and (lacks or self.none):
            so_far = f"Wanted: {expected}. {seen.summary if seen.items else ''}"
            return unobserved(subject, seen.field, so_far).model_copy(update={"expected": expected})
        reason = " ".join(lacks) or f"As wanted: {expected}."
        return Verdict.of(not lacks, f"{reason} {seen.summary}", expected=expected, **more)


class TopicCheck(NamesCheck):
    """The turn triggered these topics. `UnknownIntent` and `IntentCandidates` count as names."""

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


class Tools(NamesCheck):
    """The agent called these tools. The topics and agents that an orchestrator chose count as its tools."""

    pass_percent: float = Field(100, ge=0, le=100, description="The share of `all` that must be there.")
    ordered: bool = Field(False, description="Those of `all` must come in that order.")
    arguments: dict[str, JsonObject] = Field(
        default_factory=dict, description="For a tool's name, arguments that one of its calls must have."
    )
    planned: bool = Field(False, description="Count what was only planned, and knowledge sources, too.")
    succeeded: bool = Field(False, description="Count only the calls that finished without an error.")
    in_topics: bool = Field(True, description="`none` holds for what a topic calls inside itself, too.")

    def names(self) -> list[str]:
        return [*super().names(), *self.arguments]

    def expectation(self) -> str:
        share = f"{self.pass_percent:g}% of " if self.all and self.pass_percent < 100 else ""
        calls = [f"{quote(name)} with {shorten(compact(given))}" for name, given in self.arguments.items()]
        order = ["in that order"] if self.ordered else []
        return share + "; ".join(filter(None, (super().expectation(), *order, *calls)))

    def grade(self, subject: Subject) -> Verdict:
        every = [call for reply in subject.replies for call in self._calls(reply.evidence)]
        calls = [call for call in every if self.planned or call.outcome != "planned"]
        # A forbidden call is no less forbidden for having failed, so `none` reads all the calls.
        counted = [call for call in calls if not self.succeeded or call.outcome == "completed"]
        verb = "called with success" if self.succeeded else "planned" if self.planned else "called"
        of_all, of_any = self.lacks(counted, verb)
        found = found_among(counted, self.all)
        score = 100 * len(found) / len(self.all) if self.all else 100
        lacks = [
            *(of_all if score < self.pass_percent else ()),
            *of_any,
            *self._out_of_order(counted, found),
            *self._wrong_arguments(counted, verb),
        ]
        summary, marks = f"Tools: {shown(every)}.", {}
        if self.all and self.pass_percent < 100:
            summary = f"Found {len(found)} of {len(self.all)} ({int(score)}%). {summary}"
            marks = {"score": score, "pass_score": self.pass_percent}
        seen = Sighting("tools", calls, self._is_whole(subject, calls), summary)
        verdict = self.decide(subject, seen, lacks, **marks)
        if verdict.status == Status.PASSED and self.none and self.in_topics:
            return self._unless_a_topic_ran(subject, verdict, summary)
        return verdict

    def _unless_a_topic_ran(self, subject: Subject, passed: Verdict, summary: str) -> Verdict:
        if not (topics := _topics_at_work(subject)):
            return passed
        reason = (
            f"{quoted(self.none)} was not seen, but the platform does not report what a topic calls inside "
            f"itself, and {quoted(topics)} ran. Forbid the topics that call it (`topic: {{none: …}}`), or "
            f"leave their calls out with `in_topics: false`. {summary}"
        )
        return Verdict(status=Status.UNKNOWN, reason=reason, expected=passed.expected)

    def _calls(self, evidence: Evidence) -> list[ToolCall]:
        if evidence.steps is None:
            return evidence.tools or []
        calls: list[ToolCall] = [step for step in evidence.steps if step.kind != "subtopic"]
        for source in evidence.cited_knowledge_sources if self.planned else ():
            # The schema name of a knowledge source ends in random letters.
            calls.append(
                Step(kind="knowledge", name=short_name(source).rsplit("_", 1)[0], schema_name=source)
            )
        return calls

    def _is_whole(self, subject: Subject, calls: Sequence[ToolCall]) -> bool:
        evidence = [reply.evidence for reply in subject.replies]
        if found_among([call for call in calls if call.arguments is None], self.arguments):
            return False
        # Only a transcript says which knowledge sources an answer used.
        if self.planned and any(map(_searched_live, evidence)):
            return False
        # A channel that reported the plan of one turn would have reported that of any other.
        conversation = (*(reply.evidence for _, reply in subject.earlier), *evidence)
        traced = any(each.is_whole("tools") and _planned_steps(each) for each in conversation)
        return all(each.is_whole("tools") or (traced and each.tools is None) for each in evidence)

    def _out_of_order(self, calls: Sequence[ToolCall], found: Sequence[str]) -> Iterator[str]:
        remaining = iter(calls)
        if self.ordered and not all(any(is_named(call, name) for call in remaining) for name in found):
            yield f"The calls do not come in the order {quoted(found)}."

    def _wrong_arguments(self, calls: Sequence[ToolCall], verb: str) -> Iterator[str]:
        matcher = Matcher(subset=True)
        for name, wanted in self.arguments.items():
            given = [call.arguments or {} for call in calls if is_named(call, name)]
            differences = [matcher.difference(_loosely(wanted), _loosely(each)) for each in given]
            if given and all(differences):
                yield f"The arguments of {quote(name)} differ {differences[-1]}."
            elif not given and squashed(name) not in map(squashed, self.all + self.any):
                yield f"Not {verb}: {quote(name)}."


def _planned_steps(evidence: Evidence) -> list[Step]:
    return [step for step in evidence.steps or () if step.plan is not None]


def _topics_at_work(subject: Subject) -> list[str]:
    """Those that ran in these turns, and earlier ones that were not seen to finish."""

    def topics(evidence: Evidence) -> list[Step]:
        steps = evidence.steps or ()
        return [step for step in steps if step.kind in ("topic", "subtopic") and step.outcome != "planned"]

    earlier = {step.name: step for _, reply in subject.earlier for step in topics(reply.evidence)}
    steps = [step for step in earlier.values() if step.plan is None or step.outcome == "started"]
    evidence = [reply.evidence for reply in subject.replies]
    names = [step.display_name or step.name for step in (*steps, *(s for e in evidence for s in topics(e)))]
    # Without an orchestrator, words that match no single topic go to a system topic.
    names += [each.intent for each in evidence if each.intent and not _planned_steps(each)]
    return list(dict.fromkeys(names))


def _searched_live(evidence: Evidence) -> bool:
    searched = any(step.kind == "knowledge" for step in _planned_steps(evidence))
    return searched and evidence.origins.get("tools") == "live"


def _loosely(data: Any) -> Any:
    """The data with texts such as "3" as what they spell, since some runtimes pass every argument as text."""
    if isinstance(data, dict):
        return {key: _loosely(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_loosely(item) for item in data]
    return Bare(data).typed() if isinstance(data, str) and _NUMBER_OR_BOOLEAN.fullmatch(data) else data


class Citations(Check):
    """The reply cites a source, or each of the given ones."""

    main = "source"

    source: Texts = Field(default_factory=list, description="Part of a source's title or address.")

    @model_validator(mode="after")
    def _has_no_blank_source(self) -> Self:
        if not all(map(str.strip, self.source)):
            raise ValueError("a source is blank. Give part of its title or address")
        return self

    def looks_for(self) -> Sought:
        return "presence"

    def grade(self, subject: Subject) -> Verdict:
        evidence = [reply.evidence for reply in subject.replies]
        cited = [citation for each in evidence for citation in each.citations or ()]
        for each in evidence:
            if not each.is_whole("citations"):
                cited += [Citation(title=name) for name in each.cited_knowledge_sources]
        places = [folded(unquote(place)) for each in cited for place in (each.title, each.url) if place]
        missing = [
            name for name in self.source if not any(folded(unquote(name)) in place for place in places)
        ]
        names = [each.title or each.url or "" for each in cited]
        summary = f"The reply cites {count(len(cited), 'source')}"
        summary += f": {quoted(filter(None, names))}." if any(names) else "."
        expected = quoted(self.source) if self.source else "a citation"
        if cited and not missing:
            return Verdict.of(True, summary, expected=expected)
        if not all(each.is_whole("citations") for each in evidence):
            return unobserved(subject, "citations", summary if cited else "")
        if not all(names):
            reason = f"{summary} The record does not name them all, so {quoted(missing)} may be among them."
            return Verdict(status=Status.UNKNOWN, reason=reason, expected=expected)
        lack = f"Not cited: {quoted(missing)}. " if missing else ""
        return Verdict.of(False, lack + summary, expected=expected)
