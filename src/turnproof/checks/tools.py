"""The check on which tools the agent called, in what order, with what arguments and with what success."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from turnproof.checks.base import CheckGroup, CheckTraits, Sought, Subject, sought
from turnproof.checks.call_limits import (
    Breach,
    bad_arguments,
    calls_over,
    loosely,
    repeated_calls,
    spelled,
    unwanted_calls,
    validate_rules,
)
from turnproof.checks.json_match import JsonDifference, Matcher, compact
from turnproof.checks.naming import found_among, is_named, may_be_named, missing_from, quoted, shown, squashed
from turnproof.checks.seen_calls import by_its_result, is_a_call, planned_steps, searched_live, topics_at_work
from turnproof.checks.traces import NamesCheck, Sighting
from turnproof.evidence.steps import short_name
from turnproof.model.advice import advise, joined
from turnproof.model.base import JsonObject, Texts
from turnproof.model.evidence import Evidence, Step, ToolCall
from turnproof.model.grades import Status, Verdict
from turnproof.model.plugins import FormHints
from turnproof.model.text import count, quote, shorten

_MOST_CALLS_SHOWN = 50


class Tools(NamesCheck):
    """The agent called these tools. The topics and agents that an orchestrator chose count as its tools."""

    traits = CheckTraits(
        group=CheckGroup.ACTIONS,
        studio_name="Tool use",
        reads=("call names", "cited_knowledge_sources"),
        may_read_expected=False,
        defers_to_studio=True,
        form=FormHints(
            common=("all", "exactly", "every"),
            labels={
                "exactly": "Exactly these calls",
                "max_calls": "Most calls",
                "every": "Rules for every call",
            },
            advice={
                "times": 'How often each tool is called, as in {"IssueRefund": 1}.',
                "every": 'As in {"IssueRefund": {"amount": {"max": 100}}}. Also min, one_of and matches.',
            },
        ),
    )

    pass_percent: float = Field(100, ge=0, le=100, description="The share of `all` that must be there.")
    ordered: bool = Field(False, description="Those of `all` must come in that order.")
    arguments: dict[str, JsonObject] = Field(
        default_factory=dict, description="For a tool's name, arguments that one of its calls must have."
    )
    exactly: Texts = Field(default_factory=list, description="These calls, in this order, and no others.")
    times: dict[str, Annotated[int, Field(ge=0)]] = Field(
        default_factory=dict, description="For a tool's name, how often it is called."
    )
    max_calls: int | None = Field(None, ge=0, description="The most calls that pass, of all tools together.")
    every: dict[str, JsonObject] = Field(
        default_factory=dict,
        description="For a tool's name, rules for its calls' arguments: a value, min, max, one_of, matches.",
    )
    planned: bool = Field(False, description="Count what was only planned, and knowledge sources, too.")
    succeeded: bool = Field(False, description="Count only the calls that finished without an error.")
    in_topics: bool = Field(
        True, description="`none` and the limits hold for what a topic calls inside itself, too."
    )

    @model_validator(mode="before")
    @classmethod
    def _exactly_nothing(cls, options: Any) -> Any:
        """An empty list is also the option's default, so `exactly: []` is kept as what it means."""
        is_empty = isinstance(options, dict) and options.get("exactly") in ([], ())
        return options | {"max_calls": 0} if is_empty else options

    @model_validator(mode="after")
    def _has_sound_rules(self) -> Self:
        for name, rules in self.every.items():
            validate_rules(rules, name)
        return self

    def names(self) -> list[str]:
        return [*super().names(), *self.arguments, *self.exactly, *self.times, *self.every]

    def is_empty(self) -> bool:
        return super().is_empty() and self.max_calls is None

    def forbids(self) -> bool:
        return bool(self.none or self.exactly or self.times or self.every) or self.max_calls is not None

    def looks_for(self) -> Sought:
        wants = self.all or self.any or self.arguments or self.exactly or any(self.times.values())
        return sought(wants=wants, forbids=self.forbids())

    def found_forbidden(self, failure: Verdict) -> bool:
        calls = failure.details.get("calls")
        if not calls or len(calls["actual"]) == _MOST_CALLS_SHOWN:  # the call at fault may not be listed
            return self.forbids()
        return bool(calls["at_fault"])

    def expectation(self) -> str:
        exactly = [f"exactly {quoted(self.exactly)}"] if self.exactly else []
        return "; ".join((*exactly, *self._other_expectations()))

    def _other_expectations(self) -> Iterator[str]:
        if names := super().expectation():
            yield f"{self.pass_percent:g}% of {names}" if self.all and self.pass_percent < 100 else names
        if self.ordered:
            yield "in that order"
        for name, given in self.arguments.items():
            yield f"{quote(name)} with {shorten(compact(given))}"
        for name, wanted in self.times.items():
            yield f"{quote(name)} {count(wanted, 'time')}"
        if self.max_calls is not None:
            yield f"at most {count(self.max_calls, 'call')}"
        for name, rules in self.every.items():
            yield f"every {quote(name)} with {shorten(compact(rules))}"

    def grade(self, subject: Subject) -> Verdict:
        every = [by_its_result(call) for reply in subject.replies for call in self._calls(reply.evidence)]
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
            *self._too_few(counted, verb),
        ]
        breaches = self._breaches(calls)
        summary, marks = f"Tools: {shown(every)}.", {}
        if self.all and self.pass_percent < 100:
            summary = f"Found {len(found)} of {len(self.all)} ({int(score)}%). {summary}"
            marks = {"score": score, "pass_score": self.pass_percent}
        seen = Sighting(
            "tools", calls, self._is_whole(subject, calls), summary, [breach.reason for breach in breaches]
        )
        verdict = self.decide(subject, seen, lacks, **marks)
        if verdict.status == Status.PASSED and self.forbids() and self.in_topics:
            return self._unless_a_topic_ran(subject, verdict, summary)
        if verdict.status == Status.FAILED:
            verdict.details["calls"] = self._side_by_side(calls, breaches)
        return verdict

    def _limited(self, calls: Sequence[ToolCall]) -> list[ToolCall]:
        """The calls that `exactly` and `max_calls` count. Any step counts if `exactly` names it."""
        return [call for call in calls if is_a_call(call) or found_among([call], self.exactly)]

    def _breaches(self, calls: Sequence[ToolCall]) -> list[Breach]:
        # A call that is not known to have failed may have had its effect.
        effective = [call for call in calls if not self.succeeded or call.outcome != "failed"]
        return [
            *bad_arguments(calls, self.every),
            *repeated_calls(effective, self.times),
            *(unwanted_calls(self._limited(effective), self.exactly) if self.exactly else ()),
            *calls_over(self._limited(effective), self.max_calls),
        ]

    def _too_few(self, calls: Sequence[ToolCall], verb: str) -> Iterator[str]:
        """What `times` and `exactly` want, and the calls lack."""
        for name, wanted in self.times.items():
            if (made := sum(is_named(call, name) for call in calls)) < wanted:
                yield f"{quote(name)} was {verb} {count(made, 'time')}, not {wanted}."
        found = found_among(calls, self.exactly)
        if missing := missing_from(found, self.exactly):
            yield f"Missing from the calls: {quoted(missing)}."
        elif not _come_in_order(calls, self.exactly):
            yield f"The calls do not come in the order {quoted(self.exactly)}."

    def _side_by_side(self, calls: Sequence[ToolCall], breaches: Sequence[Breach]) -> dict[str, Any]:
        """What was wanted and what was called, with the indexes of the calls that are at fault."""
        blamed = {id(call) for breach in breaches for call in breach.calls}
        listed = calls[:_MOST_CALLS_SHOWN]
        return {
            "wanted": [*self.exactly, *self._other_expectations()],
            "actual": [
                spelled(call) + (f" [{call.outcome}]" if call.outcome != "completed" else "")
                for call in listed
            ],
            "at_fault": [
                index
                for index, call in enumerate(listed)
                if id(call) in blamed or any(may_be_named(call, name) for name in self.none)
            ],
        }

    def _unless_a_topic_ran(self, subject: Subject, passed: Verdict, summary: str) -> Verdict:
        if not (topics := topics_at_work(subject)):
            return passed
        so_far = (
            f"{quoted(self.none)} was not seen" if self.none else "The calls that were seen are as wanted"
        )
        reason = (
            f"{so_far}, but the platform does not report what a topic calls inside "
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
        bare = [call for call in calls if call.arguments is None]
        if found_among(bare, self.arguments) or any(
            may_be_named(*pair) for pair in product(bare, self.every)
        ):
            return False
        # Only a transcript says which knowledge sources an answer used.
        if self.planned and any(map(searched_live, evidence)):
            return False
        # Spans show what was called, and not what was only planned.
        if self.planned and any(each.origins.get("tools") == "app_insights" for each in evidence):
            return False
        # A channel that reported the plan of one turn would have reported that of any other.
        conversation = (*(reply.evidence for _, reply in subject.earlier), *evidence)
        traced = any(each.is_whole("tools") and planned_steps(each) for each in conversation)
        return all(each.is_whole("tools") or (traced and each.tools is None) for each in evidence)

    def _out_of_order(self, calls: Sequence[ToolCall], found: Sequence[str]) -> Iterator[str]:
        if not self.ordered:
            return
        if not _come_in_order(calls, found):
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


def _come_in_order(calls: Sequence[ToolCall], names: Sequence[str]) -> bool:
    remaining = iter(calls)
    return all(any(is_named(call, name) for call in remaining) for name in names)


def _difference(wanted: dict[str, Any], call: ToolCall) -> JsonDifference | None:
    return Matcher(subset=True).difference(loosely(wanted), loosely(call.arguments or {}))
