"""Reading runs from Python."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import index
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING

from turnproof.formats.reports.findings import as_text, findings
from turnproof.model.case_history import CaseInRun, UnstableCase
from turnproof.model.causes import SharedCause
from turnproof.model.comparison import Comparison
from turnproof.model.errors import TurnproofError
from turnproof.model.grades import Status
from turnproof.model.outline import ResultFilter
from turnproof.model.run import Result, Run
from turnproof.model.summary import Summary, percent
from turnproof.workspace.results import runs
from turnproof.workspace.results.baselines import warning_about
from turnproof.workspace.results.case_history import history_of_result, unstable_cases
from turnproof.workspace.results.causes import causes_of
from turnproof.workspace.results.comparing import compare_runs, last_baseline
from turnproof.workspace.results.gating import apply_gate
from turnproof.workspace.workspace import Workspace

if TYPE_CHECKING:
    from turnproof.formats.reports.matrix import MatrixDocument

Place = str | PathLike[str]
_FAILURES_IN_AN_ASSERTION = 10


def workspace_at(folder: Place | None) -> Workspace:
    """The workspace of a folder, by default the current one."""
    if folder and not Path(folder).is_dir():
        raise TurnproofError(f"{folder}: there is no such folder. Name the one that holds turnproof.yaml.")
    return Workspace.open(Path(folder) if folder else None)


@dataclass(frozen=True, repr=False)
class Results:
    """A stored run, as `run` and `results` return it.

    Iterating gives a `Result` for each case, in order. They are read from the store as they are needed.

    Attributes:
        run: Its name, agent, status and times.
        summary: The number of cases with each status, and the pass rate.
        folder: The folder of the workspace that stores it.

    Example:
        >>> cases = [{"name": "Leave", "ask": "How much leave?", "checks": [{"contains": "25"}]}]
        >>> done = turnproof.run(cases, lambda ask: "20 days.")
        >>> print(done["Leave"].grades[0].reason)
        The reply "20 days." does not contain "25".
    """

    run: Run
    summary: Summary
    folder: Path

    @classmethod
    def of(cls, workspace: Workspace, run: Run) -> Results:
        """The results of a run in an open workspace."""
        return cls(run, runs.summary_of(workspace, run), workspace.folder)

    @property
    def id(self) -> str:
        """The run's id, which the command line and the web app know too."""
        return self.run.id

    def __repr__(self) -> str:
        counts = ", ".join(
            f"{number} {status}" for status in Status if (number := getattr(self.summary, status))
        )
        return (
            f"<Results {self.id} of {self.run.name!r}: {counts}; pass rate {percent(self.summary.pass_rate)}>"
        )

    def __len__(self) -> int:
        return self.summary.total

    def __iter__(self) -> Iterator[Result]:
        with workspace_at(self.folder) as workspace:
            yield from runs.report_of(workspace, self.run).results()

    def __getitem__(self, case: int | str) -> Result:
        """One result, by its index from 0 or by its case's name."""
        with workspace_at(self.folder) as workspace:
            if isinstance(case, str):
                return runs.find_result(workspace, self.run, case)
            if not -self.run.planned <= index(case) < self.run.planned:
                raise IndexError(
                    f"Run {self.id} has no result {case}. They go from 0 to {self.run.planned - 1}."
                )
            return runs.read_results(workspace, self.run, [index(case) % self.run.planned])[0]

    def causes(self) -> list[SharedCause]:
        """What the results that did not pass have in common. Each has an `id`, a `title` and `positions`."""
        with workspace_at(self.folder) as workspace:
            return causes_of(workspace, self.run)

    def history(self, case: int | str) -> list[CaseInRun]:
        """How a case, by its index or name, fared in the last runs of the set, newest first."""
        position = self[case].position
        with workspace_at(self.folder) as workspace:
            return history_of_result(workspace, self.run, position)

    def unstable(self) -> list[UnstableCase]:
        """The cases whose verdict came and went over this run and those before it."""
        with workspace_at(self.folder) as workspace:
            return unstable_cases(workspace, self.run).cases

    def failures(self, limit: int | None = None, *, cause: str | None = None) -> list[Result]:
        """The results that did not pass, the worst first: at most `limit`, and of one `cause` by its id."""
        with workspace_at(self.folder) as workspace:
            which = ResultFilter(set(Status) - {Status.PASSED}, cause=cause)
            return runs.read_results(
                workspace, self.run, runs.find_results(workspace, self.run, which, limit=limit)[0]
            )

    def assert_passed(
        self, min_pass_rate: float | None = None, baseline: Results | Place | None = None
    ) -> None:
        """Raises `AssertionError`, with the failures, unless the run is good enough.

        Without arguments, it applies the `gate` of the set and the workspace. With no such gate, every case
        must have passed.

        Args:
            min_pass_rate: The lowest pass rate that is accepted.
            baseline: An earlier run that this one must not be worse than: its `Results`, its id, the path
                of its JSON export, or "last".
        """
        __tracebackhide__ = True
        unmet = self.objections(min_pass_rate, baseline)
        if unmet:
            failed = self.failures(_FAILURES_IN_AN_ASSERTION)
            details = [f"{result.case.label}\n{as_text(findings(result))}" for result in failed]
            if causes := self.causes()[:_FAILURES_IN_AN_ASSERTION]:
                details.insert(0, "\n".join(f"{len(each.positions):,}  {each.title}" for each in causes))
            raise AssertionError("\n\n".join([f"Run {self.id}: {'; '.join(unmet)}.", *details]))

    def objections(
        self, min_pass_rate: float | None = None, baseline: Results | Place | None = None
    ) -> list[str]:
        """Why the run does not meet its gate; nothing if it does. Arguments are as for `assert_passed`."""
        against = None if baseline is None else self._compare_with_baseline(baseline)
        with workspace_at(self.folder) as workspace:
            return apply_gate(workspace, self.run, min_pass_rate, against)

    def _compare_with_baseline(self, baseline: Results | Place) -> Comparison:
        if baseline == "last":
            with workspace_at(self.folder) as workspace:
                baseline = last_baseline(workspace).id
        comparison = compare(baseline, self)
        if warning := warning_about(comparison.base.run):
            warnings.warn(warning, stacklevel=4)
        return comparison

    def export(self, path: Place) -> None:
        """Writes the run in the format that the ending names: .csv, .xlsx, .json, .xml, .md or .html."""
        from turnproof.workspace.authoring.exporting import export_run

        with workspace_at(self.folder) as workspace:
            export_run(workspace, self.id, Path(path))


def results(run: str = "last", *, folder: Place | None = None) -> Results:
    """Opens a stored run.

    Args:
        run: The run's id, a unique prefix of it, or "last".
        folder: Where to look for turnproof.yaml. By default, the current folder.

    Example:
        >>> done = turnproof.run([{"ask": "Hello", "checks": ["not_empty"]}], lambda ask: "Hi")
        >>> turnproof.results("last").id == done.id
        True
    """
    with workspace_at(folder) as workspace:
        return Results.of(workspace, runs.find_run(workspace, run))


def compare(base: Results | Place, run: Results | Place, *, folder: Place | None = None) -> Comparison:
    """Finds what changed between two runs.

    Args:
        base: The earlier run: its `Results`, its id, or the path of its JSON export.
        run: The later run, in any of the same forms.
        folder: Where to look for turnproof.yaml. By default, the folder of the `Results`, or the current one.

    Example:
        >>> cases = [{"name": "Leave", "ask": "How much leave?", "checks": [{"contains": "25"}]}]
        >>> before = turnproof.run(cases, lambda ask: "20 days.")
        >>> after = turnproof.run(cases, lambda ask: "25 days.")
        >>> [change.name for change in turnproof.compare(before, after).fixed]
        ['Leave']
    """
    with workspace_at(folder or _folder_of((base, run))) as workspace:
        return compare_runs(workspace, _reference_to(base), _reference_to(run)).read_now()


def matrix(*runs: Results | Place, folder: Place | None = None) -> MatrixDocument:
    """Puts two or more runs side by side, with the cases that differ first.

    Args:
        runs: Each run's `Results`, its id, or the path of its JSON export.
        folder: Where to look for turnproof.yaml. By default, the folder of the `Results`, or the current one.

    Example:
        >>> cases = [{"name": "Leave", "ask": "How much leave?", "checks": [{"contains": "25"}]}]
        >>> old = turnproof.run(cases, lambda ask: "20 days.")
        >>> new = turnproof.run(cases, lambda ask: "25 days.")
        >>> [(row.case, row.kind) for row in turnproof.matrix(old, new).cases]
        [('Leave', 'differs')]
    """
    from turnproof.formats.reports.matrix import MatrixDocument
    from turnproof.workspace.results.matrices import matrix_of

    with workspace_at(folder or _folder_of(runs)) as workspace:
        found = matrix_of(workspace, list(map(_reference_to, runs)))
        return MatrixDocument.of(found, found.in_order())


def _folder_of(runs: Iterable[Results | Place]) -> Place | None:
    return next((each.folder for each in runs if isinstance(each, Results)), None)


def _reference_to(run: Results | Place) -> str:
    return run.id if isinstance(run, Results) else fspath(run)
