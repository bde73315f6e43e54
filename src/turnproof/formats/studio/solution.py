"""The test sets in a solution, the one export that keeps thresholds, keywords, tools and labels."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from turnproof.formats.archives import Files
from turnproof.formats.check_specs import Spellings
from turnproof.formats.files import refusal
from turnproof.formats.imported import Detected, Imported, RawFile
from turnproof.formats.studio.components import Component, components
from turnproof.formats.tables.columns import normal
from turnproof.formats.validation_messages import explain
from turnproof.model.base import Texts, listed
from turnproof.model.errors import BadInput, Problem
from turnproof.model.testset import Case, CheckSpec, TestSet, Turn
from turnproof.model.text import count


class _Definition(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_settings(cls, data: Any) -> Any:
        return (
            {key: item for key, item in data.items() if item is not None} if isinstance(data, dict) else data
        )


class StudioLabel(_Definition):
    """A finding of a Custom method."""

    name: str
    description: str = ""
    outcome: str


class StudioGrader(_Definition):
    """A test method."""

    kind: str
    threshold: float | None = Field(None, ge=0, le=100)
    name: str | None = None
    instructions: str | None = None
    labels: list[StudioLabel] = []


class StudioStep(_Definition):
    """A topic or tool that is expected."""

    kind: str = ""
    schema_name: str


class Expectations(_Definition):
    """What a case holds for the methods that need more than an expected response."""

    expected_keywords: Texts = []
    expected_execution_steps: list[StudioStep] = []


class SingleResponse(Expectations):
    """A single-response case."""

    input: str
    expected_output: str | None = None


class Activity(_Definition):
    """One message of a conversation. Its text stands in `activity`, or beside it."""

    activity: str | dict[str, Any]
    text: Texts = []
    expected_output: str | None = None


class Evaluation(Expectations):
    """A set, a list of single-response cases, or a conversation: `kind` says which."""

    kind: str = ""
    display_name: str | None = None
    graders: list[StudioGrader] = []
    rows: list[SingleResponse] = []
    activities: list[Activity] = []
    extension_data: dict[str, Any] = {}


_TEST = "19"
_PLAIN = {"GeneralQualityGrader": "quality", "ExactMatchGrader": "equals", "ContentSafetyGrader": "safety"}
# With the thresholds that Studio's schema gives where a definition has none.
_SCORED = {"CompareMeaningGrader": ("meaning", 0.6), "TextSimilarityGrader": ("similarity", 0.7)}
_KEYWORDS = {"ContainsAnyGrader": "any", "ContainsAllGrader": "all"}
_TOOLS = "ToolCallGrader"
_CASES = ("EvaluationData", "MultiTurnEvaluationCase")

_Part = tuple[Component, Evaluation]


def read_packed_solution(file: RawFile) -> None:
    """Reads a solution as Power Platform exports it, in a zip archive."""
    assert file.archive
    read_solution(file.archive, file.imported)


def read_solution(files: Files, imported: Imported) -> None:
    """Reads every test set of every agent in a solution."""
    everything = list(components(files))
    if not everything:
        raise refusal(
            files.file, "this archive is neither an XLSX workbook nor a solution with an agent in it."
        )
    reader = _SolutionReader(
        imported, {component.schema_name.lower(): component.name for component in everything}
    )
    sets: list[_Part] = []
    cases: defaultdict[str, list[_Part]] = defaultdict(list)
    for component in (component for component in everything if component.type == _TEST):
        with reader.about(component):
            definition = Evaluation.model_validate(component.definition())
            if component.is_active and definition.kind == "EvaluationSet":
                sets.append((component, definition))
            elif component.is_active and definition.kind in _CASES:
                cases[component.parent.lower()].append((component, definition))
            else:
                reader.note(
                    component, f"Left out: it is {definition.kind if component.is_active else 'inactive'}."
                )
    for component, definition in sorted(sets, key=lambda part: (part[0].agent, part[0].name)):
        reader.read_set(component, definition, cases.pop(component.schema_name.lower(), []))
    for orphans in cases.values():
        reader.note(
            orphans[0][0], f"{count(len(orphans), 'case')} left out: their set is not in the solution."
        )
    if not (sets or imported.problems):
        raise refusal(files.file, "the solution has no test sets. Add them to it, and export it again.")
    imported.detected.append(Detected("solution-export"))


class _SolutionReader:
    def __init__(self, imported: Imported, names: dict[str, str]) -> None:
        self._imported = imported
        self._names = names
        self._spellings = Spellings()

    @contextmanager
    def about(self, component: Component) -> Iterator[None]:
        """A block in which the problems of one component are collected, so that reading can go on."""
        try:
            yield
        except BadInput as error:
            self._imported.problems += error.problems
        except ValueError as error:
            self._imported.problems += [Problem(component.file, None, text) for _, text in explain(error)]

    def note(self, component: Component, message: str) -> None:
        self._imported.notes.append(Problem(component.files.file, None, f'"{component.name}": {message}'))

    def read_set(self, component: Component, definition: Evaluation, parts: list[_Part]) -> None:
        cases: list[Case] = []
        for part, data in sorted(parts, key=_display_order):
            with self.about(part):
                cases += self._cases(data, definition.graders)
        with self.about(component):
            specs = [spec for grader in definition.graders for spec in self._set_checks(component, grader)]
            checks = [self._spellings.canonical(spec) for spec in specs]
            self._note_unused(component, definition.graders, parts)
            if cases:
                self._imported.sets.append(TestSet(name=component.name, checks=checks, cases=cases))
            elif not parts:
                self.note(component, "Left out: the set has no cases.")

    def _set_checks(self, component: Component, grader: StudioGrader) -> list[CheckSpec]:
        if grader.kind in _PLAIN:
            return [_PLAIN[grader.kind]]
        if grader.kind in _SCORED:
            name, default = _SCORED[grader.kind]
            threshold = default if grader.threshold is None else grader.threshold
            return [{name: round(threshold * 100, 6) if threshold <= 1 else threshold}]
        if grader.kind == "PromptGrader" and grader.instructions:
            labels = [
                {
                    "name": label.name,
                    "description": label.description,
                    "passes": label.outcome.lower() == "pass",
                }
                for label in grader.labels
            ]
            return [{"judge": {"name": grader.name, "instructions": grader.instructions, "labels": labels}}]
        if grader.kind not in (*_KEYWORDS, _TOOLS):
            self.note(component, f"The method {grader.kind} is left out: no check does the same.")
        return []

    def _note_unused(self, component: Component, graders: list[StudioGrader], parts: list[_Part]) -> None:
        kinds = {grader.kind for grader in graders}
        every: list[Expectations] = [case for _, data in parts for case in (*data.rows,) or (data,)]
        for noun, is_graded, having in (
            ("keywords", not kinds.isdisjoint(_KEYWORDS), sum(bool(c.expected_keywords) for c in every)),
            ("expected tools", _TOOLS in kinds, sum(bool(c.expected_execution_steps) for c in every)),
        ):
            if having and not is_graded:
                self.note(
                    component, f"The {noun} of {count(having, 'case')} are left out: no method uses them."
                )
            elif is_graded and having < len(every):
                self.note(
                    component, f"No {noun} in {count(len(every) - having, 'case')}: that method is not run."
                )

    def _cases(self, data: Evaluation, graders: list[StudioGrader]) -> list[Case]:
        if data.kind == "MultiTurnEvaluationCase":
            return [Case(turns=_turns(data.activities), checks=self._case_checks(data, graders))]
        return [
            Case(turns=[_turn(row.input, row.expected_output, self._case_checks(row, graders))])
            for row in data.rows
        ]

    def _case_checks(self, case: Expectations, graders: list[StudioGrader]) -> list[CheckSpec]:
        specs: list[CheckSpec] = []
        for grader in graders:
            if grader.kind in _KEYWORDS and case.expected_keywords:
                specs.append({"keywords": {_KEYWORDS[grader.kind]: case.expected_keywords}})
            elif grader.kind == _TOOLS:
                specs += self._step_checks(case.expected_execution_steps)
        return [self._spellings.canonical(spec) for spec in specs]

    def _step_checks(self, steps: list[StudioStep]) -> list[CheckSpec]:
        """Checks that accept a step's schema name or its display name, since evidence may give either."""
        wanted: defaultdict[str, list[str]] = defaultdict(list)
        renamed: list[CheckSpec] = []
        for step in steps:
            check = "topic" if "Topic" in step.kind else "tools"
            name = self._names.get(step.schema_name.lower(), step.schema_name)
            if name == step.schema_name or normal(name) == normal(step.schema_name.rpartition(".")[2]):
                wanted[check].append(name)
            else:
                renamed.append({check: {"any": [name, step.schema_name]}})
        return [*({check: names} for check, names in wanted.items()), *renamed]


def _display_order(part: _Part) -> tuple[float, str]:
    order = str(part[1].extension_data.get("displayOrder"))
    return int(order) if order.isdecimal() else math.inf, part[0].name


def _turn(ask: str, expected: str | None, checks: list[CheckSpec]) -> Turn:
    return Turn(ask=ask.strip(), expected=(expected or "").strip() or None, checks=checks)


def _turns(activities: list[Activity]) -> list[Turn]:
    turns: list[Turn] = []
    for item in activities:
        activity: dict[str, Any] = (
            item.activity if isinstance(item.activity, dict) else {"text": item.activity}
        )
        text = "\n".join(map(str, listed(activity.get("text") or item.text)))
        if _role(activity) == "user":
            turns.append(_turn(text, item.expected_output, []))
        elif turns and text.strip():
            turns[-1].expected = "\n\n".join(filter(None, (turns[-1].expected, text.strip())))
    return turns


def _role(activity: Any) -> str:
    for key in ("value", "from", "role"):
        activity = activity.get(key) if isinstance(activity, dict) else None
    return str(activity or "user").lower()
