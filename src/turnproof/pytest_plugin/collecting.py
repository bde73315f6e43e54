"""Collects a test set as a file of pytest tests, one for each case.

The first test that runs starts one stored run of all the selected cases, so that they run concurrently. Each
test then reports its own case's result. Under xdist each case is a run of its own.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pytest

from turnproof.formats.reports.findings import as_text, findings
from turnproof.library.runs import read, run
from turnproof.model.errors import TurnproofError
from turnproof.model.gates import verdict_of
from turnproof.model.testset import Case, TestSet
from turnproof.workspace.config import Config, load_plugins
from turnproof.workspace.running.expansion import with_variants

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
    """The folder of the nearest turnproof.yaml above a test, or None if there is none."""
    found = Config.find(test_file.parent)
    return found.parent if found else None


def _marker(tag: str) -> str:
    name = re.sub(r"\W+", "_", tag)
    return name if name[:1].isalpha() and name not in _TAKEN else f"tag_{name}"


def _test_names(cases: Iterable[Case]) -> Iterator[str]:
    """A name for each case that no other has, since pytest's cache and reports go by names."""
    taken: set[str] = set()
    occurrences: Counter[str] = Counter()
    for case in cases:
        name = label = re.sub(r"[\x00-\x1f]|::", " ", case.label)
        while name in taken:
            occurrences[label] += 1
            name = f"{label} ({occurrences[label] + 1})"
        taken.add(name)
        yield name


def _cases_to_test(test_set: TestSet) -> list[Case]:
    """Each row and wording. A case whose paraphrases the run has yet to write is one test of them all."""
    unwritten = {case.id: case for case in test_set.cases if any(t.lacks_paraphrases for t in case.turns)}
    cases = (unwritten.get(case.written_id, case) for case in with_variants(test_set).cases)
    return list({case.id: case for case in cases}.values())


class SetFile(pytest.File):
    """A `*.turnproof.yaml` file."""

    def collect(self) -> Iterator[CaseTest]:
        try:
            load_plugins(settings_folder(self.path))
            self._set = read(self.path)
            cases = _cases_to_test(self._set)
        except TurnproofError as error:
            raise self.CollectError(str(error)) from None
        for marker in {_marker(tag) for case in cases for tag in case.tags}:
            self.config.addinivalue_line("markers", f"{marker}: a tag of Turnproof cases")
        self._faults: dict[str | None, str | None] = {}
        self.meets_gate = False
        """Whether the run has a `gate` in its settings and met it, so that its failures are accepted."""
        # An xdist worker cannot know which tests it will be given, and must not run other workers' cases.
        self._one_at_a_time = hasattr(self.config, "workerinput")
        for case, name in zip(cases, _test_names(cases), strict=True):
            yield CaseTest.from_parent(self, name=name, case=case)

    def fault_of(self, case: Case) -> str | None:
        """Why a case did not pass, or None.

        The first call starts the run. A second call for the same case runs that case again.
        """
        if case.id not in self._faults:
            if self._one_at_a_time:
                alone = self._set.model_copy(update={"cases": [case], "gate": None})
                self._faults |= self._run(alone, [case])
            else:
                self._one_at_a_time = True
                self._faults |= self._run(self.path, self._selected())
        return self._faults.pop(case.id)

    def _selected(self) -> list[Case]:
        tests = (item for item in self.session.items if isinstance(item, CaseTest) and item.parent is self)
        return [test.case for test in tests if not test.get_closest_marker("skip")]

    def _run(self, source: Path | TestSet, cases: list[Case]) -> dict[str | None, str | None]:
        option, ids = self.config.getoption, [str(case.id) for case in cases]
        try:
            results = run(
                source,
                option("turnproof_agent"),
                folder=settings_folder(self.path),
                case_ids=ids,
                profile=option("turnproof_profile"),
                concurrency=option("turnproof_concurrency"),
            )
        except TurnproofError as error:
            return dict.fromkeys(ids, str(error))
        if not {each for r in results for each in (r.case.id, r.case.written_id)}.issuperset(ids):
            return dict.fromkeys(
                ids, f"{self.path.name} has changed since pytest collected it. Run it again."
            )
        gate_note = ""
        # A case that is run alone says nothing of a gate on the whole set.
        if isinstance(source, Path) and results.run.settings.gate:
            unmet = results.objections()
            self.meets_gate = not unmet
            gate_note = f"\n\n{verdict_of(unmet)}"
        faults: dict[str | None, str | None] = dict.fromkeys(ids)
        whole = {case.id for case in cases if case.has_variants}
        for result in results.failures():
            where = f"\n\nThe whole conversation: turnproof show {results.id} {result.position + 1}"
            test_id = result.case.written_id if result.case.written_id in whole else result.case.id
            if test_id in faults:
                faults[test_id] = as_text(findings(result)) + where + gate_note
        return faults


class CaseTest(pytest.Item):
    """One case. It passes only if the case did: a case without a verdict must not look green."""

    def __init__(self, *, case: Case, **node: Any) -> None:
        super().__init__(**node)
        self.case = case
        for tag in case.tags:
            self.add_marker(_marker(tag))
        if case.skip:
            self.add_marker(pytest.mark.skip(reason=case.skip))
        elif case.known_issue:
            self.add_marker(pytest.mark.xfail(reason=case.known_issue, strict=False))

    def runtest(self) -> None:
        assert isinstance(self.parent, SetFile)
        if fault := self.parent.fault_of(self.case):
            if self.parent.meets_gate and not self.case.known_issue:
                pytest.xfail(f"It did not pass, but the gate is met.\n{fault}")
            pytest.fail(fault, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
