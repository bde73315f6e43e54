"""The check on which tools the agent called, in what order, with what arguments and with what success."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

from pydantic import Field

from turnproof.checks.base import CheckGroup, CheckTraits, Subject
from turnproof.checks.json_match import JsonDifference, Matcher, compact
from turnproof.checks.naming import found_among, is_named, quoted, shown, squashed
from turnproof.checks.traces import NamesCheck, Sighting
from turnproof.evidence.steps import short_name
from turnproof.model.advice import advise, joined
from turnproof.model.base import Bare, JsonObject
from turnproof.model.conversation import CallError
from turnproof.model.evidence import Evidence, Step, ToolCall
from turnproof.model.grades import Status, Verdict
from turnproof.model.text import quote, shorten
from turnproof.net.http import parse_json
from turnproof.net.loose_json import reports_failure

_NUMBER_OR_BOOLEAN = re.compile(r"true|false|-?(0|[1-9][0-9]{0,99})(\.[0-9]{1,9})?")
_ERROR_TEXT = re.compile(r"\s*error(:| executing tool)", re.I)
_WRAPPERS = ("result", "content", "structuredContent")


class Tools(NamesCheck):
    """The agent called these tools. The topics and agents that an orchestrator chose count as its tools."""

    traits = CheckTraits(
        group=CheckGroup.ACTIONS,
        studio_name="Tool use",
        reads=("call names", "cited_knowledge_sources"),
        may_read_expected=False,
        defers_to_studio=True,
    )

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
        every = [_by_its_result(call) for reply in subject.replies for call in self._calls(reply.evidence)]
        calls = [call for call in every if self.planned or call.outcome != "planned"]
        # A forbidden call is no less forbidden for having failed, so `none` reads all the calls.
        counted = [call for call in calls if not self.succeeded or call.outcome == "completed"]
        if self.succeeded:
            verb = "called with success"
        elif self.planned:
            verb = "planned"
        else:
            verb = "called"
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
            f"itself, and {quoted(topics)} ran."
        )
        advice = advise("Forbid the topics that call it with a `topic` check, or turn off `in_topics`.")
        return Verdict.explained(Status.UNKNOWN, joined(reason, advice, summary), expected=passed.expected)

    def _calls(self, evidence: Evidence) -> list[ToolCall]:
        if evidence.steps is None:
            return evidence.tools or []
        calls: list[ToolCall] = [step for step in evidence.steps if step.kind != "subtopic"]
        if not self.planned:
            return calls
        for source in evidence.cited_knowledge_sources:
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
        if not self.ordered:
            return
        remaining = iter(calls)
        if not all(any(is_named(call, name) for call in remaining) for name in found):
            yield f"The calls do not come in the order {quoted(found)}."
        elif not self._in_order_with_arguments(calls, found):
            yield f"The calls that have those arguments do not come in the order {quoted(found)}."

    def _in_order_with_arguments(self, calls: Sequence[ToolCall], names: Sequence[str]) -> bool:
        """Whether calls can be picked in the order of the names, with the wanted arguments among them."""
        has = [self._arguments_met_by(call) for call in calls]
        choices = [[index for index, call in enumerate(calls) if is_named(call, name)] for name in names]
        offered = [frozenset[str]().union(*(has[index] for index in indexes)) for indexes in choices]
        # For each set of arguments that is still to be met, the earliest call that was picked last.
        ways = {frozenset[str]().union(*offered): -1}
        for step, indexes in enumerate(choices):
            still_possible = frozenset[str]().union(*offered[step + 1 :])
            next_ways: dict[frozenset[str], int] = {}
            for (unmet, last), index in product(ways.items(), indexes):
                left = unmet - has[index]
                if index > last and left <= still_possible:
                    next_ways[left] = min(index, next_ways.get(left, index))
            ways = next_ways
        return bool(ways)

    def _arguments_met_by(self, call: ToolCall) -> frozenset[str]:
        """The names under `arguments` that this call satisfies."""
        return frozenset(
            name
            for name, wanted in self.arguments.items()
            if is_named(call, name) and not _difference(wanted, call)
        )

    def _wrong_arguments(self, calls: Sequence[ToolCall], verb: str) -> Iterator[str]:
        for name, wanted in self.arguments.items():
            differences = [_difference(wanted, call) for call in calls if is_named(call, name)]
            if differences and all(differences):
                yield f"The arguments of {quote(name)} differ {differences[-1]}."
            elif not differences and squashed(name) not in map(squashed, self.all + self.any):
                yield f"Not {verb}: {quote(name)}."


def _difference(wanted: dict[str, Any], call: ToolCall) -> JsonDifference | None:
    return Matcher(subset=True).difference(_loosely(wanted), _loosely(call.arguments or {}))


def _by_its_result(call: ToolCall) -> ToolCall:
    """The call, as failed if its result says so. Most runtimes call it completed as soon as it returns."""
    if call.outcome == "completed" and _says_it_failed(call.result):
        return call.model_copy(update={"outcome": "failed"})
    return call


def _says_it_failed(result: Any) -> bool:
    """Whether a result reports a failure, by itself or inside the wrappers of MCP and JSON-RPC."""
    if isinstance(result, str):
        with suppress(CallError):
            result = parse_json(result, "The tool")
    match result:
        case str():
            return _ERROR_TEXT.match(result) is not None
        case [{"type": "text", "text": text}]:
            return _says_it_failed(text)
        case dict():
            wrapped = [result.get(key) for key in _WRAPPERS]
            inner = [each for each in wrapped if isinstance(each, dict | list)]
            return reports_failure(result) or any(map(_says_it_failed, inner))
    return False


def _planned_steps(evidence: Evidence) -> list[Step]:
    return [step for step in evidence.steps or () if step.plan is not None]


def _topics_at_work(subject: Subject) -> list[str]:
    """The topics that ran in these turns, and earlier ones that were not seen to finish."""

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
    """Parses texts such as "3" in the data, since some runtimes pass every argument as text."""
    if isinstance(data, dict):
        return {key: _loosely(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_loosely(item) for item in data]
    return Bare(data).typed() if isinstance(data, str) and _NUMBER_OR_BOOLEAN.fullmatch(data) else data
