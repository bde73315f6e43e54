"""A test set as a file of tests, one a case. The selected cases are held together, as one stored run."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from turnproof.formats.reports.findings import as_text, findings
from turnproof.library.running import load, run
from turnproof.model.errors import TurnproofError
from turnproof.model.grades import Status
from turnproof.model.testset import Case
from turnproof.workspace.config import Config

# As markers these would change how a test runs, which a tag must not.
_TAKEN = {
    "anyio",
    "asyncio",
    "filterwarnings",
    "parametrize",
    "skip",
    "skipif",
    "timeout",
    "usefixtures",
    "xfail",
}


def settings_folder(test_file: Path) -> Path | None:
    """The folder of the turnproof.yaml that a test is under. Without one, the current folder serves."""
    found = Config.find(test_file.parent)
    return found.parent if found else None


def _marker(tag: str) -> str:
    name = re.sub(r"\W+", "_", tag)
    return name if name[:1].isalpha() and name not in _TAKEN else f"tag_{name}"


class SetFile(pytest.File):
    """A `*.turnproof.yaml` file."""

    def collect(self) -> Iterator["CaseTest"]:
        try:
            cases = load(self.path).cases
        except TurnproofError as error:
            raise self.CollectError(str(error)) from None
        for marker in {_marker(tag) for case in cases for tag in case.tags}:
            self.config.addinivalue_line("markers", f"{marker}: a tag of Turnproof cases")
        self._faults: dict[str, str | None] = {}
        seen: Counter[str] = Counter()
        for case in cases:
            label = re.sub(r"[\x00-\x1f]|::", " ", case.label)
            seen[label] += 1
            yield CaseTest.from_parent(
                self, name=label if seen[label] == 1 else f"{label} ({seen[label]})", case=case
            )

    def fault_of(self, case_id: str) -> str | None:
        """Why a case did not pass. The first to ask sets off the run."""
        if case_id not in self._faults:
            # An xdist worker cannot know which tests it will be given, and must not hold others' cases.
            alone = hasattr(self.config, "workerinput")
            self._faults |= self._run([case_id] if alone else self._selected())
        return self._faults[case_id]

    def _selected(self) -> list[str]:
        tests = (item for item in self.session.items if isinstance(item, CaseTest) and item.parent is self)
        return [test.case_id for test in tests if not test.get_closest_marker("skip")]

    def _run(self, case_ids: list[str]) -> dict[str, str | None]:
        option = self.config.getoption
        try:
            results = run(
                self.path,
                option("turnproof_agent"),
                folder=settings_folder(self.path),
                case_ids=case_ids,
                profile=option("turnproof_profile"),
                concurrency=option("turnproof_concurrency"),
            )
        except TurnproofError as error:
            return dict.fromkeys(case_ids, str(error))
        faults: dict[str, str | None] = dict.fromkeys(case_ids, "The case is no longer in the file.")
        for result in results:
            where = f"\n\nThe whole conversation: turnproof show {results.id} {result.position + 1}"
            faults[str(result.case.id)] = (
                None if result.status == Status.PASSED else as_text(findings(result)) + where
            )
        return faults


class CaseTest(pytest.Item):
    """One case. It fails unless the case passed: a case without a verdict must not look green."""

    def __init__(self, *, case: Case, **node: Any) -> None:
        super().__init__(**node)
        self.case_id = str(case.id)
        for tag in case.tags:
            self.add_marker(_marker(tag))

    def runtest(self) -> None:
        assert isinstance(self.parent, SetFile)
        if fault := self.parent.fault_of(self.case_id):
            pytest.fail(fault, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
