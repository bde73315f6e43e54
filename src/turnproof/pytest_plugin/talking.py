"""Stores what tests said through `talk`: one run for each agent, with a case for each conversation."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pytest

from turnproof.library.dialogue import Dialogue, ending_of
from turnproof.library.results import Results, compare, workspace_at
from turnproof.model.errors import TurnproofError
from turnproof.model.grades import Status
from turnproof.model.text import count, shorten
from turnproof.workspace.results.baselines import default_base, last_accepted
from turnproof.workspace.running.dialogues import EndedDialogue, store_dialogues
from turnproof.workspace.workspace import Workspace

RUN_NAME = "pytest"


class DialogueLog:
    """One test's conversations, and how the test ended."""

    def __init__(self, test: str) -> None:
        self.dialogues: list[Dialogue] = []
        self._test = test
        self._ending = Status.PASSED, "The test passed."

    def note(self, phase: pytest.CallInfo[None], report: pytest.TestReport) -> None:
        """Takes in the test's set-up, call or tear-down. The first that does not pass decides."""
        if self._ending[0] != Status.PASSED:
            return
        if phase.excinfo is None:
            if report.failed:  # a strict xfail, or a plugin, can fail a test that raised nothing
                self._ending = Status.FAILED, shorten(f"The test failed: {report.longreprtext}", 2000)
            return
        error = phase.excinfo.value
        if isinstance(error, pytest.skip.Exception):
            self._ending = Status.SKIPPED, f"The test was skipped: {error}"
        elif isinstance(error, pytest.fail.Exception):
            self._ending = Status.FAILED, f"The test failed: {error}"
        else:
            self._ending = ending_of(error)

    def as_json(self) -> list[str]:
        """Each conversation, named after the test, so that it keeps its history when its words change."""
        ended = [each for dialogue in self.dialogues if (each := dialogue.as_ended(*self._ending))]
        for number, each in enumerate(ended, 1):
            each.result.case.name = self._test if number == 1 else f"{self._test} ({number})"
        return [each.model_dump_json(exclude_defaults=True) for each in ended]


def store_session(session: pytest.Session, by_test: dict[str, list[str]]) -> list[str]:
    """Stores, exports and compares the runs, and gives a summary's lines. A problem fails the session."""
    by_agent: defaultdict[tuple[Path, str], list[EndedDialogue]] = defaultdict(list)
    for test in sorted(by_test):  # xdist reports them in any order
        for ended in map(EndedDialogue.model_validate_json, by_test[test]):
            by_agent[ended.folder, ended.agent].append(ended)
    lines = []
    for (folder, agent), dialogues in by_agent.items():
        if not folder.is_dir():  # a test's own temporary workspace
            continue
        try:
            with workspace_at(folder) as workspace:
                run = store_dialogues(workspace, RUN_NAME, dialogues, is_partial=_is_partial(session))
                lines.append(
                    f"Stored {count(len(dialogues), 'conversation')} with {agent}: turnproof show {run.id}"
                )
                results = Results.of(workspace, run)
                _export(session, results, is_only_run=len(by_agent) == 1)
                lines += _changes(workspace, results, session.config.getoption("turnproof_baseline"))
        except TurnproofError as error:
            lines.append(f"Error: {error}")
            session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR
    return lines


def _is_partial(session: pytest.Session) -> bool:
    """Whether tests were left out, so that the run is no baseline for a whole one."""
    config = session.config
    chooses = any(config.getoption(name, None) for name in ("keyword", "markexpr", "deselect", "lf"))
    was_cut_short = (
        session.shouldfail or session.shouldstop or session.exitstatus == pytest.ExitCode.INTERRUPTED
    )
    return bool(chooses or was_cut_short or any("::" in argument for argument in config.args))


def _export(session: pytest.Session, results: Results, *, is_only_run: bool) -> None:
    from turnproof.workspace.authoring.exporting import file_name

    for name in session.config.getoption("turnproof_output"):
        path = session.config.invocation_params.dir / name
        own_name = file_name(f"{path.stem}-{results.run.agent}", path.suffix)
        results.export(path if is_only_run else path.with_name(own_name))


def _changes(workspace: Workspace, results: Results, baseline: str | None) -> Iterator[str]:
    if baseline is None:
        return
    if baseline == "last":
        # Not the last run of all, which may be that of a set that this very session collected.
        before = default_base(workspace, results.run)
        if before is None:
            yield "There is no earlier run to compare it with."
            return
        baseline = (last_accepted(workspace, before) or before).id
    changes = compare(baseline, results)
    yield f"Since run {changes.base.run.id}: {len(changes.regressed)} regressed, {len(changes.fixed)} fixed."
    for verb, cases in (("regressed", changes.regressed), ("fixed", changes.fixed)):
        yield from (f"  {verb}: {change.name}" for change in cases)
