"""A test set from a YAML or JSON document, with its short forms written out."""

from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from turnproof.formats.attached_files import FileFinder
from turnproof.formats.check_specs import Spellings
from turnproof.formats.files import TOO_MANY_CASES, refusal
from turnproof.formats.imported import STAMP_KEY, Detected, Imported, InputFile, RawFile, Stamp
from turnproof.formats.validation_messages import Place, explain
from turnproof.formats.yaml_json import Document
from turnproof.model.base import MAX_CASES, listed
from turnproof.model.errors import suggest
from turnproof.model.testset import Case, CheckSpec, TestSet, Turn

if TYPE_CHECKING:
    from turnproof.formats.tables.rows import RowFinder

SHORT_FORM = frozenset(Turn.model_fields) - (frozenset(Case.model_fields) - {"checks"})
"""The settings that belong to the turn when a case has no `turns`."""
_KNOWN = frozenset((*Turn.model_fields, *Case.model_fields, *TestSet.model_fields))


def read_yaml(file: RawFile) -> None:
    """Reads a set in Turnproof's own YAML."""
    import_set(Document(file.name, file.text), file.imported)
    file.imported.detected.append(Detected("yaml", file.encoding))


def import_set(document: Document, imported: Imported) -> None:
    """Adds the set in a document to what was imported."""
    test_set = read_set(document, imported.folder)
    if isinstance(document.data, dict):
        source = InputFile(stamp=Stamp.parse(document.data.get(STAMP_KEY)))
    else:  # a bare list of cases
        source = InputFile(settings=frozenset())
    imported.sets.append(test_set)
    imported.sources.append((test_set, source))


def read_set(document: Document, folder: Path | None = None) -> TestSet:
    """The set in a document. Raises `BadInput` with every problem at once.

    Only with a `folder` may it name other files.
    """
    data = {"cases": document.data} if isinstance(document.data, list) else document.data
    if not isinstance(data, dict) or "cases" not in data:
        raise refusal(document.file, 'this is not a test set. List its cases under "cases:".')
    root: Place = ("cases",) if data is document.data else ()
    cases = data["cases"]
    if not cases or not isinstance(cases, list):
        document.report(root, '"cases" should list at least one case, as in "- ask: Hello".')
        cases = []
    if len(cases) > MAX_CASES:
        raise refusal(document.file, TOO_MANY_CASES)
    reader = _Reader(document, folder)
    name = PureWindowsPath(document.file).stem.removesuffix(".turnproof") or "Test set"
    settings = {"name": name} | reader.settings(data, ())
    settings.pop("$schema", None)
    settings.pop(STAMP_KEY, None)
    settings["cases"] = [case for i, item in enumerate(cases) if (case := reader.case(item, (*root, i)))]
    try:
        test_set = TestSet.model_validate(settings)
    except ValidationError as error:
        document.report_error((), error, TestSet)
    document.raise_problems()
    return test_set


class _Reader:
    def __init__(self, document: Document, folder: Path | None) -> None:
        self._document = document
        self._files = FileFinder(folder)
        self._spellings = Spellings()
        self._folder, self._has_rows = folder, False

    @cached_property
    def _rows(self) -> RowFinder:
        from turnproof.formats.tables.rows import RowFinder

        return RowFinder(self._folder)

    def settings(self, data: Any, place: Place) -> Any:
        """A set, case or turn without its empty settings, and with its checks as they are stored."""
        if not isinstance(data, dict):
            return {"ask": data} if isinstance(data, str) else data
        # An unknown key stays, to be reported: YAML reads {ask: Hello, world} as a text and an empty key.
        settings = {key: value for key, value in data.items() if value is not None or key not in _KNOWN}
        if "checks" in settings:
            settings["checks"] = self._checks(listed(settings["checks"]), (*place, "checks"))
        if isinstance(settings.get("simulate"), dict):
            simulate = {key: value for key, value in settings["simulate"].items() if value is not None}
            if "until" in simulate:
                written = listed(simulate["until"])
                # A bad check has been reported. Left out, it would also be reported as a missing `until`.
                simulate["until"] = self._checks(written, (*place, "simulate", "until")) or written
            settings["simulate"] = simulate
        return settings

    def _checks(self, specs: list[Any], place: Place) -> list[CheckSpec]:
        checks = []
        for index, spec in enumerate(specs):
            try:
                checks.append(self._spellings.canonical(spec, may_wait=self._has_rows))
            except ValueError as error:
                self._document.report((*place, index), str(error))
        return checks

    def case(self, data: Any, place: Place) -> Case | None:
        """The case, or None if it has a problem."""
        self._has_rows = isinstance(data, dict) and data.get("each") is not None
        case = self.settings(data, place)
        if self._has_rows and isinstance(case["each"], str):
            try:
                case["each"] = self._rows.find(case["each"])
            except ValueError as error:
                self._document.report((*place, "each"), str(error))
        is_short = isinstance(case, dict) and "turns" not in case
        if is_short:
            case["turns"] = [{key: case.pop(key) for key in SHORT_FORM.intersection(case)}]
        elif isinstance(case, dict) and isinstance(case["turns"], list):
            case["turns"] = [self.settings(t, (*place, "turns", i)) for i, t in enumerate(case["turns"])]
            _move_wordings(case)
        try:
            valid = Case.model_validate(case)
        except ValidationError as error:
            for inner, message in explain(error, Case):
                if len(inner) == 1 and inner[0] not in Case.model_fields:
                    message = _misplaced(str(inner[0]))
                    if case[inner[0]] is None:
                        message += " Within { }, put quotes around a text that holds a comma."
                self._document.report((*place, *(inner[2:] or inner if is_short else inner)), message)
            return None
        for index, turn in enumerate(valid.turns):
            if turn.attach:
                self._find_files(turn, place if is_short else (*place, "turns", index))
        return valid

    def _find_files(self, turn: Turn, place: Place) -> None:
        try:
            turn.attach = self._files.find(turn.attach or ())
        except ValueError as error:
            self._document.report((*place, "attach"), f"{error}.")


def _move_wordings(case: dict[str, Any]) -> None:
    """The wordings of a whole case are those of its first question."""
    for key in ("wordings", "vary"):
        if key in case:
            first = next((turn for turn in case["turns"] if isinstance(turn, dict) and "ask" in turn), None)
            if first is not None and key not in first:
                first[key] = case.pop(key)


def _misplaced(key: str) -> str:
    if key in SHORT_FORM:
        return f'"{key}" belongs to a turn. Move it into one of the "turns".'
    advice = 'Did you mean "ask"?' if key in ("question", "prompt", "input") else None
    return f'unknown setting "{key}". {advice or suggest(key, SHORT_FORM.union(Case.model_fields))}'
