"""A set's settings and cases as a form or a request gives them, checked as a file's are."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from turnproof.formats.check_specs import Spellings
from turnproof.formats.sets.reading import read_set
from turnproof.formats.validation_messages import Place, explain
from turnproof.formats.yaml_json import Document
from turnproof.model.attachments import WITH_CONTENT
from turnproof.model.base import MAX_CASES, listed
from turnproof.model.errors import TurnproofError, suggest
from turnproof.model.testset import Case, CheckSpec, TestSet
from turnproof.workspace.connections import entries
from turnproof.workspace.fields import BadFields, refuse_fields
from turnproof.workspace.workspace import Workspace

CaseData = Case | dict[str, Any]
"""A case, or its data as a file spells it, short form included."""

MAX_NAME_CHARACTERS = 200


class _FormData(Document):
    """Data that has no lines, so that its problems are noted by field."""

    def __init__(self, data: Any, skipped: int) -> None:
        super().__init__("", "null", is_json=True)
        self.data, self._skipped = data, skipped
        self._found: list[tuple[Place, str]] = []

    def report(self, place: Place, message: str) -> None:
        self._found.append((place[self._skipped :], message))

    def raise_problems(self) -> None:
        refuse_fields(self._found)


def _read(cases: Sequence[CaseData], skipped: int) -> list[Case]:
    data = [
        case.model_dump(exclude_defaults=True, context=WITH_CONTENT) if isinstance(case, Case) else case
        for case in cases
    ]
    return read_set(_FormData({"cases": data}, skipped)).cases if data else []


def checked_case(case: CaseData) -> Case:
    """The case with its checks as they are stored. Its fields are such as `turns.0.checks.1`."""
    return _read([case], skipped=2)[0]


def checked_cases(cases: Sequence[CaseData]) -> list[Case]:
    """Likewise for several, whose fields are such as `cases.3.turns.0.ask`."""
    if len(cases) > MAX_CASES:
        raise TurnproofError(f"A set holds at most {MAX_CASES:,} cases. Split it.")
    return _read(cases, skipped=0)


def checked_checks(specs: Sequence[CheckSpec]) -> list[CheckSpec]:
    """Checks as they are stored. Their fields are such as `checks.1`."""
    problems: list[tuple[Place, str]] = []
    checks = _canonical(specs, problems)
    refuse_fields(problems)
    return checks


def _canonical(specs: Any, problems: list[tuple[Place, str]]) -> list[CheckSpec]:
    checks, spellings = [], Spellings()
    for index, spec in enumerate(listed(specs) or ()):
        try:
            checks.append(spellings.canonical(spec))
        except ValueError as error:
            problems.append((("checks", index), str(error)))
    return checks


def checked_settings(workspace: Workspace, before: TestSet | None, changes: dict[str, Any]) -> TestSet:
    """A set's settings after some changes, without its cases. None gives a setting its default."""
    settings = (before.model_dump(exclude={"cases"}) if before else {}) | changes
    settings = {key: value for key, value in settings.items() if value not in (None, "")}
    problems: list[tuple[Place, str]] = []
    if "cases" in changes:
        problems.append((("cases",), "Cases are not among the settings. Change them one by one."))
    if "name" in changes or before is None:
        name = settings["name"] = str(settings.get("name", "")).strip()
        if not 0 < len(name) <= MAX_NAME_CHARACTERS:
            problems.append((("name",), f"A set's name needs 1 to {MAX_NAME_CHARACTERS} characters."))
    if (profile := changes.get("profile")) and profile != (before and before.profile):
        known = list(entries(workspace, "profiles"))
        if profile not in known:
            problems.append(
                (("profile",), f'There is no profile "{profile}". {suggest(str(profile), known)}')
            )
    if "checks" in changes:
        settings["checks"] = _canonical(changes["checks"], problems)
    try:
        test_set = TestSet.model_validate(settings)
    except ValidationError as error:
        raise BadFields([*explain(error, TestSet), *problems]) from None
    refuse_fields(problems)
    return test_set
