"""Runs and comparisons as JSON: the shape of `--json`, of exports and of the REST API."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from turnproof.formats.files import refusal
from turnproof.model.base import MAX_CASES
from turnproof.model.comparison import Comparison, Side, standings
from turnproof.model.conversation import Reply
from turnproof.model.gates import baseline_objections, objections_to_any_gate
from turnproof.model.grades import Grade
from turnproof.model.outline import Outline, definition_of
from turnproof.model.run import Result, Run, RunStatus
from turnproof.model.summary import Summary
from turnproof.model.testset import Turn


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

    @property
    def unmet(self) -> Sequence[str]:
        """The objections of its gate or, where that is not known, those that any gate would have."""
        return objections_to_any_gate(self.run, self.summary) if self.objections is None else self.objections


def run_data(run: Run, summary: Summary) -> dict[str, Any]:
    """A run without its results."""
    return run.model_dump(mode="json") | {"summary": summary.model_dump(mode="json")}


def result_data(result: Result) -> dict[str, Any]:
    """One result. A turn that was not reached has no reply."""
    case, replies = result.case, result.conversation.replies
    data = {
        "case": case.title,
        "status": result.status,
        "position": result.position,
        "case_id": case.id,
        "definition": definition_of(case),
        "tags": case.tags,
        "conversation_id": result.conversation.id,
        "turns": [
            _turn_data(turn, replies[n] if n < len(replies) else None) for n, turn in enumerate(case.turns)
        ],
        "grades": [_grade_data(grade) for grade in result.grades],
    }
    return (
        data
        if result.conversation.transcript is None
        else data | {"transcript": result.conversation.transcript}
    )


def _turn_data(turn: Turn, reply: Reply | None) -> dict[str, Any]:
    record = reply or Reply()
    evidence = record.evidence
    return {
        "ask": turn.said,
        "expected": turn.expected,
        "critical": turn.critical,
        "reply": record.text if reply and (record.messages or not record.fault) else None,
        "topics": [topic.name for topic in evidence.topics or ()],
        "tools": [tool.name for tool in evidence.tools or () if tool.outcome != "planned"],
        "citations": evidence.citations or [],
        **record.__dict__,
    }


def _grade_data(grade: Grade) -> dict[str, Any]:
    return grade.__dict__ | {"status": grade.final, "machine_status": grade.status}


def write(report: RunReport, **more: Any) -> Iterator[bytes]:
    """The whole run as one document, a result to a line."""
    head = run_data(report.run, report.summary) | more
    if report.run.settings.repeat > 1:
        cases = standings(report.outlines(), report.run.settings.repeat).values()
        head["repeats"] = [{"case": c.worst.name, "passed": c.passes, "total": c.repeats} for c in cases]
        head["unstable"] = [case.worst.name for case in cases if case.unstable]
    yield to_json(head)[:-1] + b',"results":['
    for index, result in enumerate(report.results()):
        yield (b",\n" if index else b"\n") + to_json(result_data(result), inf_nan_mode="null")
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


def gate_data(objections: Sequence[str]) -> dict[str, Any]:
    """Whether a gate is met, and why not."""
    return {"met": not objections, "objections": list(objections)}


def comparison_data(comparison: Comparison) -> dict[str, Any]:
    """A comparison, with cases by name."""
    return {
        **{
            "changed" if kind == "edited" else kind: [case.worst.name for case in comparison.cases(kind)]
            for kind in comparison.places
        },
        "p_value": comparison.p_value,
        "beyond_noise": comparison.beyond_noise,
        "set_regressed": comparison.set_regressed,
        "not_compared": comparison.not_compared,
        "gate": gate_data(baseline_objections(comparison)),
        "base": run_data(comparison.base.run, comparison.base.summary),
        "run": run_data(comparison.later.run, comparison.later.summary),
    }


def write_comparison(comparison: Comparison, *_reports: RunReport | None) -> Iterator[bytes]:
    """A comparison as a document."""
    yield to_json(comparison_data(comparison), indent=2) + b"\n"
