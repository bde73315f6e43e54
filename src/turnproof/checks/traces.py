"""Checks on what the agent did: its topics, tool calls and citations.

What was seen did happen. What was not seen counts as absent only where the evidence is whole.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Self
from urllib.parse import unquote

from pydantic import Field, model_validator

from turnproof.checks.base import Check, Subject
from turnproof.checks.json_match import Matcher, compact
from turnproof.model.base import JsonObject, Texts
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
    "citations": "An HTTP agent needs a `citations` path; a transcript does not keep them.",
}
_MOST_LISTED = 12


def unobserved(subject: Subject, field: str, so_far: str = "") -> Verdict:
    """The verdict where a field of `Evidence` would decide, but was not observed, or not all of it."""
    lacking = [reply.evidence for reply in subject.replies if not reply.evidence.is_whole(field)]
    seen = any(getattr(evidence, field) for evidence in lacking)
    problems = [evidence.unavailable.get(field) for evidence in lacking]
    gap = f"The {_NOUNS.get(field, field)} could not {'all ' if seen else ''}be observed"
    if field in subject.grading.awaited and not (problems and all(problems)):
        status, reason = Status.PENDING, f"{gap} live. Waiting for late evidence."
    else:
        status, reason = Status.UNKNOWN, f"{gap}. {next(filter(None, problems), _SET_UP[field])}"
    return Verdict(status=status, reason=f"{reason} {so_far}".strip(), details={AWAITS: field})


def _squashed(name: str) -> str:
    return re.sub(r"[\s_-]", "", folded(name))


def is_named(item: Topic | ToolCall, wanted: str) -> bool:
    """Whether it goes by that display name, schema name, last segment or id. Case and spacing are ignored."""
    names = [item.name, item.display_name, item.schema_name, getattr(item, "id", None)]
    names += [re.split(r"[.:]", item.schema_name)[-1] if item.schema_name else item.name.rpartition(":")[2]]
    if _squashed(wanted) in {_squashed(name) for name in names if name}:
        return True
    # A schema name is made from the display name by dropping its punctuation.
    bare = re.sub(r"[\W_]", "", folded(wanted))
    return bool(item.schema_name) and not item.display_name and bare == _squashed(item.name)


def _listed(names: Iterable[str]) -> str:
    shown = list(dict.fromkeys(names))
    more = f" and {len(shown) - _MOST_LISTED} more" if len(shown) > _MOST_LISTED else ""
    return ", ".join(shown[:_MOST_LISTED]) + more or "none"


def _quoted(names: Iterable[str]) -> str:
    return _listed(quote(name, 80) for name in names)


def _shown(item: Topic | ToolCall) -> str:
    notes = [item.display_name] if item.display_name and not _same(item.display_name, item.name) else []
    if isinstance(item, Step) and item.kind != "tool":
        notes.append(item.kind)
    if isinstance(item, ToolCall) and item.outcome != "completed":
        notes.append("not finished" if item.outcome == "started" else item.outcome)
    return quote(item.name, 80) + (f" ({shorten(', '.join(notes), 100)})" if notes else "")


def _same(one: str, other: str) -> bool:
    return _squashed(one) == _squashed(other)


class NamesCheck(Check, frozen=True):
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
        if not self.names() or not all(map(_squashed, self.names())):
            raise ValueError("it needs one or more names, as its value or under all, any or none")
        if both := set(map(_squashed, self.all + self.any)).intersection(map(_squashed, self.none)):
            raise ValueError(f'"{min(both)}" is both wanted and under none. Remove one')
        return self

    def expectation(self) -> str:
        """What is wanted, in words."""
        parts = (("", self.all), ("any of ", self.any), ("none of ", self.none))
        return "; ".join(f"{words}{_quoted(names)}" for words, names in parts if names)

    def missing(self, seen: Sequence[Topic | ToolCall], names: Iterable[str]) -> list[str]:
        """The names that nothing seen goes by."""
        return [name for name in names if not any(is_named(item, name) for item in seen)]

    def decide(
        self, subject: Subject, field: str, seen: Sequence[Topic | ToolCall], lacks: list[str], **found: Any
    ) -> Verdict:
        """The verdict, given what the seen things lack. `found` has `whole`, `summary` and maybe `score`."""
        whole, summary = found.pop("whole"), found.pop("summary")
        absent = self.missing(seen, self.none)
        if self.any and len(self.missing(seen, self.any)) == len(self.any):
            lacks = [*lacks, f"None of {_quoted(self.any)} is there."]
        if forbidden := [name for name in self.none if name not in absent]:
            lacks = [f"Forbidden: {_quoted(forbidden)}.", *(lacks if whole else ())]
        elif not whole and (lacks or self.none):
            verdict = unobserved(subject, field, f"Wanted: {self.expectation()}. {summary if seen else ''}")
            return verdict.model_copy(update={"expected": self.expectation()})
        reason = " ".join(lacks) or f"As wanted: {self.expectation()}."
        return Verdict.of(not lacks, f"{reason} {summary}", expected=self.expectation(), **found)


class TopicCheck(NamesCheck, frozen=True):
    """The turn triggered these topics. `UnknownIntent` and `IntentCandidates` count as names."""

    def grade(self, subject: Subject) -> Verdict:
        evidence = [reply.evidence for reply in subject.replies]
        seen = [topic for each in evidence for topic in each.topics or ()]
        seen += [Topic(name=each.intent) for each in evidence if each.intent]
        missing = self.missing(seen, self.all)
        summary = f"Topics: {_listed(map(_shown, seen))}."
        if missing and any(topic.schema_name and not topic.display_name for topic in seen):
            summary += " These are schema names, which stay as they were when a topic is renamed."
        lacks = [f"Not triggered: {_quoted(missing)}."] if missing else []
        whole = all(each.is_whole("topics") for each in evidence)
        return self.decide(subject, "topics", seen, lacks, whole=whole, summary=summary)


def _loosely(data: Any) -> Any:
    """The data with its numbers and booleans as text, which is how some runtimes pass every argument."""
    if isinstance(data, dict):
        return {key: _loosely(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_loosely(item) for item in data]
    if isinstance(data, float) and data.is_integer():
        data = int(data)
    return compact(data) if isinstance(data, int | float) else data


class Tools(NamesCheck, frozen=True):
    """The agent called these tools. The topics and agents that an orchestrator chose count as its tools."""

    pass_percent: float = Field(100, ge=0, le=100, description="The share of `all` that must be there.")
    ordered: bool = Field(False, description="Those of `all` must come in that order.")
    arguments: dict[str, JsonObject] = Field(
        default_factory=dict, description="For a tool's name, arguments that one of its calls must have."
    )
    planned: bool = Field(False, description="Count what was only planned, and knowledge sources, too.")
    succeeded: bool = Field(False, description="Count only the calls that finished without an error.")

    def names(self) -> list[str]:
        return [*super().names(), *self.arguments]

    def expectation(self) -> str:
        share = f"{self.pass_percent:g}% of " if self.all and self.pass_percent < 100 else ""
        calls = [f"{quote(name)} with {shorten(compact(given))}" for name, given in self.arguments.items()]
        order = ["in that order"] if self.ordered else []
        return share + "; ".join(filter(None, (super().expectation(), *order, *calls)))

    def grade(self, subject: Subject) -> Verdict:
        every = [call for reply in subject.replies for call in self._calls(reply.evidence)]
        seen = [call for call in every if self.planned or call.outcome != "planned"]
        # A forbidden call is no less forbidden for having failed.
        counted = [
            call
            for call in seen
            if not self.succeeded
            or call.outcome == "completed"
            or self.missing([call], self.none) != self.none
        ]
        missing = self.missing(counted, self.all)
        score = 100 * (len(self.all) - len(missing)) / len(self.all) if self.all else None
        lacks = [*self._out_of_order(counted, missing), *self._wrong_arguments(counted)]
        summary = f"Tools: {_listed(map(_shown, every))}."
        if score is not None and score < self.pass_percent:
            lacks.insert(0, f"Not {self._verb()}: {_quoted(missing)}.")
        if score is not None and self.pass_percent < 100:
            summary = f"Found {len(self.all) - len(missing)} of {len(self.all)} ({int(score)}%). {summary}"
        whole = self._is_whole(subject, counted)
        marks = {"score": score, "pass_score": self.pass_percent} if self.all else {}
        return self.decide(subject, "tools", counted, lacks, whole=whole, summary=summary, **marks)

    def _verb(self) -> str:
        return "planned" if self.planned else "called with success" if self.succeeded else "called"

    def _calls(self, evidence: Evidence) -> list[ToolCall]:
        if evidence.steps is None:
            return evidence.tools or []
        calls: list[ToolCall] = [step for step in evidence.steps if step.kind != "subtopic"]
        sources = evidence.cited_knowledge_sources if self.planned else []
        return calls + [
            Step(kind="knowledge", name=name.split(".", 2)[-1], schema_name=name) for name in sources
        ]

    def _is_whole(self, subject: Subject, calls: Sequence[ToolCall]) -> bool:
        if any(
            call.arguments is None and self.missing([call], self.arguments) != [*self.arguments]
            for call in calls
        ):
            return False
        evidence = [reply.evidence for reply in subject.replies]
        # Only a transcript says which knowledge sources an answer used.
        if self.planned and any(_searched_live(each) for each in evidence):
            return False
        # A channel that reported the steps of one turn would have reported those of any other.
        conversation = (*(reply.evidence for _, reply in subject.earlier), *evidence)
        traced = any(
            each.is_whole("tools") and any(step.plan is not None for step in each.steps or ())
            for each in conversation
        )
        return all(each.is_whole("tools") or (traced and each.tools is None) for each in evidence)

    def _out_of_order(self, calls: Sequence[ToolCall], missing: Sequence[str]) -> list[str]:
        remaining = iter(calls)
        for name in self.all if self.ordered else ():
            if name not in missing and not any(is_named(call, name) for call in remaining):
                return [f"{quote(name)} does not come in its place in {_quoted(self.all)}."]
        return []

    def _wrong_arguments(self, calls: Sequence[ToolCall]) -> Iterable[str]:
        matcher = Matcher(subset=True)
        for name, wanted in self.arguments.items():
            given = [call.arguments or {} for call in calls if is_named(call, name)]
            differences = [matcher.difference(_loosely(wanted), _loosely(each)) for each in given]
            if given and all(differences):
                yield f"The arguments of {quote(name)} differ {differences[-1]}."
            elif not given and name not in (*self.all, *self.any):
                yield f"Not {self._verb()}: {quote(name)}."


def _searched_live(evidence: Evidence) -> bool:
    searched = any(step.kind == "knowledge" and step.plan is not None for step in evidence.steps or ())
    return searched and evidence.origins.get("tools") == "live"


class Citations(Check, frozen=True):
    """The reply cites a source, or each of the given ones."""

    main = "source"

    source: Texts = Field(default_factory=list, description="Part of a source's title or address.")

    @model_validator(mode="after")
    def _has_no_blank_source(self) -> Self:
        if not all(map(str.strip, self.source)):
            raise ValueError("a source is blank. Give part of its title or address")
        return self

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
        summary += f": {_quoted(filter(None, names))}." if any(names) else "."
        expected = _quoted(self.source) if self.source else "a citation"
        if cited and not missing:
            return Verdict.of(True, summary, expected=expected)
        if not all(each.is_whole("citations") for each in evidence):
            return unobserved(subject, "citations", summary if cited else "")
        if not all(names):
            reason = f"{summary} The record does not name them all, so {_quoted(missing)} may be among them."
            return Verdict(status=Status.UNKNOWN, reason=reason, expected=expected)
        lack = f"Not cited: {_quoted(missing)}. " if missing else ""
        return Verdict.of(False, lack + summary, expected=expected)
