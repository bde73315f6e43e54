"""Runs and comparisons as JSON: the shape of `--json`, of exports and of the REST API.

The models here are that shape. They write the JSON, and OpenAPI describes the same models, so the two cannot
differ. A run's document is written a result at a time, so that a large one is never whole in memory.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, TypeAdapter
from pydantic_core import from_json, to_json

from turnproof.formats.files import refusal
from turnproof.model.base import MAX_CASES, Model
from turnproof.model.causes import SharedCause
from turnproof.model.comparison import Comparison, Kind, Side, standings
from turnproof.model.conversation import Exchange, Reply
from turnproof.model.evidence import Citation
from turnproof.model.gates import baseline_objections, objections_to_any_gate
from turnproof.model.grades import Grade, Status
from turnproof.model.outline import Outline, definition_of
from turnproof.model.run import Result, Run, RunStatus
from turnproof.model.summary import Summary
from turnproof.model.templates import Variant
from turnproof.model.testset import Case, check_name
from turnproof.net.secrets import MASK

if TYPE_CHECKING:
    from turnproof.model.variants import CaseGroup


@dataclass(frozen=True, slots=True)
class RunReport:
    """A run with its figures. Its results are read as they are needed, in the order of the cases."""

    run: Run
    summary: Summary
    results: Callable[[], Iterator[Result]]
    outlines: Callable[[], list[Outline]]
    at: Callable[[Sequence[int]], Iterator[Result]]
    """The results at some positions, in that order."""
    objections: Sequence[str] | None = None
    """Why the run did not meet its gate, where the report is written by the command that had the gate."""
    causes: Callable[[], list[SharedCause]] = list
    """What the results that did not pass have in common, the largest cause first."""

    comparison: Comparison | None = None
    """What changed since its baseline, if it had one."""
    baseline: RunReport | None = None
    """The baseline's own report, unless it is known only from a file."""
    history: Callable[[], Sequence[tuple[Run, Summary]]] = tuple
    """Reads this run and those before it, newest first, for a trend."""

    @property
    def unmet(self) -> Sequence[str]:
        """The objections of its gate or, where that is not known, those that any gate would have."""
        return objections_to_any_gate(self.run, self.summary) if self.objections is None else self.objections

    def groups(self, worst: int | None = None) -> tuple[list[CaseGroup], int]:
        """The cases that have rows or wordings, and how many there are: all in order, or the `worst` few."""
        if not self.run.settings.has_variants:
            return [], 0
        from turnproof.model.variants import case_groups

        groups = every = case_groups(self.outlines())
        if worst is not None:
            groups = sorted(every, key=lambda each: (not each.depends_on_wording, not each.not_passed))[
                :worst
            ]
        for group, first in zip(groups, self.at([each.results[0].position for each in groups]), strict=True):
            group.title = first.case.variant.title if first.case.variant else first.case.label
        return groups, len(every)


def _is_none(value: Any) -> bool:
    return value is None


class RunFigures(Run):
    """A run with its figures."""

    summary: Summary

    @classmethod
    def of(cls, run: Run, summary: Summary, **more: Any) -> Self:
        """A run without its results. `more` are the fields of a subclass."""
        return cls(**run.__dict__, summary=summary, **more)


class TurnResult(Reply):
    """One thing that the user did, and all that came back."""

    turn: int = Field(description="The index of the case's turn that it belongs to, as in a grade's `turn`.")
    ask: str
    simulated: bool = Field(False, description="Whether a simulated user chose what was sent.")
    expected: str | None
    critical: bool
    reply: str | None = Field(description="Null if the turn was not reached, or erred without a message.")
    topics: list[str]
    tools: list[str]
    citations: list[Citation]

    @classmethod
    def of(cls, exchange: Exchange) -> Self:
        """A turn that was not reached has no reply."""
        turn, reply = exchange.turn, exchange.reply
        record = reply or Reply()
        evidence = record.evidence
        return cls(
            turn=exchange.index,
            ask=turn.said,
            simulated=exchange.simulated,
            expected=turn.expected,
            critical=turn.critical,
            reply=record.text if reply and (record.messages or not record.fault) else None,
            topics=[topic.name for topic in evidence.topics or ()],
            tools=[tool.name for tool in evidence.tools or () if tool.outcome != "planned"],
            citations=evidence.citations or [],
            **record.__dict__ | {"figures": record.all_figures},
        )


class GradeResult(Grade):
    """A grade. Its `status` is a person's verdict where there is one."""

    machine_status: Status

    @classmethod
    def of_grade(cls, grade: Grade) -> Self:
        """A stored grade as it is reported."""
        return cls(**grade.__dict__ | {"status": grade.final}, machine_status=grade.status)


def _public_variant(case: Case) -> Variant | None:
    """The case's row, without the values that its `never_reveals` checks keep secret."""
    if case.variant is None:
        return None
    specs = [*case.checks, *(spec for turn in case.turns for spec in turn.checks)]
    guarded = [to_json(spec) for spec in specs if check_name(spec) == "never_reveals"]
    if not guarded:
        return case.variant
    row = dict(case.variant.row)
    for name, value in row.items():
        spellings = (to_json(value), to_json(f"{{{{{name}}}}}"))
        if any(spelling in spec for spelling in spellings for spec in guarded):
            row[name] = MASK
    return case.variant.model_copy(update={"row": row})


class CaseResult(Model):
    """One case's conversation and grades."""

    case: str
    status: Status
    position: int = Field(description="Its place in the run, from 0.")
    case_id: str
    definition: str = Field(description="A digest of its turns and checks.")
    tags: list[str]
    profile: str | None = None
    known_issue: str | None = Field(None, exclude_if=_is_none)
    skip: str | None = Field(None, exclude_if=_is_none)
    variant: Variant | None = Field(None, exclude_if=_is_none)
    captured: dict[str, str] | None = Field(None, exclude_if=_is_none)
    conversation_id: str | None
    turns: list[TurnResult]
    grades: list[GradeResult]
    transcript: list[Any] | None = Field(None, exclude_if=_is_none)

    @classmethod
    def of(cls, result: Result) -> Self:
        """A stored result as it is reported."""
        case = result.case
        return cls(
            case=case.title,
            status=result.status,
            position=result.position,
            case_id=case.id or "",
            definition=definition_of(case),
            tags=case.tags,
            profile=case.profile,
            known_issue=case.known_issue,
            skip=case.skip,
            variant=_public_variant(case),
            captured=result.conversation.captured() or None,
            conversation_id=result.conversation.id,
            turns=[TurnResult.of(exchange) for exchange in result.exchanges],
            grades=[GradeResult.of_grade(grade) for grade in result.grades],
            transcript=result.conversation.transcript,
        )


class GroupResult(Model):
    """How a case fared over its rows and wordings."""

    case: str
    passed: int
    total: int
    depends_on_wording: bool = Field(description="Whether a row passed in one wording and failed in another.")
    positions: list[int]

    @classmethod
    def of(cls, group: CaseGroup) -> Self:
        """A group as it is reported."""
        return cls(
            case=group.title,
            passed=group.passed,
            total=len(group.results),
            depends_on_wording=group.depends_on_wording,
            positions=[result.position for result in group.results],
        )


class Repeats(Model):
    """How often a repeated case passed."""

    case: str
    passed: int
    total: int


class Gate(Model):
    """Whether a gate is met, and why not."""

    met: bool
    objections: list[str]

    @classmethod
    def of(cls, objections: Sequence[str]) -> Self:
        """A gate is met when there are no objections."""
        return cls(met=not objections, objections=list(objections))


class Changes(Model):
    """What changed from a base run to a later one, as `compare --json` prints it."""

    fixed: list[str]
    regressed: list[str]
    undecided: list[str] = Field(description="Cases that passed, and now have no verdict.")
    unstable: list[str] = Field(description="Cases that flipped, and that a retry showed can still pass.")
    changed: list[str] = Field(description="Cases whose turns or checks were edited.")
    added: list[str]
    removed: list[str]
    causes: list[SharedCause] = Field(description="What the regressed cases have in common, largest first.")
    p_value: float
    beyond_noise: bool
    set_regressed: bool = Field(description="Whether the set as a whole got worse beyond noise.")
    not_compared: int = Field(description="How many cases one of the runs lacks, or has no verdict for.")
    gate: Gate = Field(description="What `--baseline` would say, with the base run as the baseline.")
    base: RunFigures
    run: RunFigures

    @classmethod
    def of(cls, comparison: Comparison, **more: Any) -> Self:
        """A comparison, with cases by name. `more` are the fields of a subclass."""

        def names(kind: Kind) -> list[str]:
            return [case.worst.name for case in comparison.cases(kind)]

        return cls(
            fixed=names("fixed"),
            regressed=names("regressed"),
            undecided=names("undecided"),
            unstable=names("unstable"),
            changed=names("edited"),
            added=names("added"),
            removed=names("removed"),
            causes=comparison.causes,
            p_value=comparison.p_value,
            beyond_noise=comparison.beyond_noise,
            set_regressed=comparison.set_regressed,
            not_compared=comparison.not_compared,
            gate=Gate.of(baseline_objections(comparison)),
            base=RunFigures.of(comparison.base.run, comparison.base.summary),
            run=RunFigures.of(comparison.later.run, comparison.later.summary),
            **more,
        )


class RunDocument(RunFigures):
    """A run with its results."""

    repeats: list[Repeats] | None = Field(None, exclude_if=_is_none)
    unstable: list[str] | None = Field(None, exclude_if=_is_none)
    groups: list[GroupResult] | None = Field(None, exclude_if=_is_none)
    causes: list[SharedCause] | None = Field(None, exclude_if=_is_none)
    results: list[CaseResult] = Field(default_factory=list)


class GatedRun(RunDocument):
    """A run as the command that made it prints it, with what its gate and its baseline say."""

    gate: Gate
    comparison: Changes | None = Field(None, exclude_if=_is_none)


def write(
    report: RunReport, shape: type[RunDocument] = RunDocument, *, with_groups: bool = True, **more: Any
) -> Iterator[bytes]:
    """The whole run as one document, a result to a line. `more` are the fields that `shape` adds."""
    head = shape.of(report.run, report.summary, **more)
    if report.run.settings.repeat > 1:
        cases = standings(report.outlines(), report.run.settings.repeat).values()
        head.repeats = [
            Repeats(case=case.worst.name, passed=case.passes, total=case.repeats) for case in cases
        ]
        head.unstable = [case.worst.name for case in cases if case.unstable]
    if with_groups:
        head.causes = report.causes()
        head.groups = [GroupResult.of(group) for group in report.groups()[0]] or None
    yield to_json(head, exclude={"results"}).removesuffix(b"}") + b',"results":['
    for index, result in enumerate(report.results()):
        yield (b",\n" if index else b"\n") + to_json(CaseResult.of(result))
    yield b"\n]}\n"


def read_side(name: str, text: str) -> Side:
    """A run that was exported as JSON, as far as a comparison needs it."""
    try:
        data = from_json(text)
        if data["status"] not in RunStatus:  # the default, `running`, would be a guess
            raise ValueError("it has no status")
        # An export of an earlier release lacks the newer fields, which then have their defaults.
        run = Run.model_validate({key: data[key] for key in Run.model_fields if key in data})
        brief = itemgetter("position", "case_id", "definition", "case", "status")
        outlines = TypeAdapter(list[Outline]).validate_python(map(brief, data["results"]))
        if run.cases > MAX_CASES or not all(0 <= each.position < run.planned for each in outlines):
            raise ValueError("its results are not those of its run")
        cases = {(each.position // run.settings.repeat, each.case_id) for each in outlines}
        if not len(cases) == len(dict(cases)) == len({case_id for _, case_id in cases}):
            raise ValueError("two cases share a place or an id")
        return Side.of(run, Summary.model_validate(data["summary"]), outlines)
    except ValueError, LookupError, TypeError, ZeroDivisionError:
        message = "not a run that Turnproof exported. Make one with `turnproof export RUN -o baseline.json`."
        raise refusal(name, message) from None


def write_comparison(comparison: Comparison, *_reports: RunReport | None) -> Iterator[bytes]:
    """A comparison as a document."""
    yield to_json(Changes.of(comparison), indent=2) + b"\n"
