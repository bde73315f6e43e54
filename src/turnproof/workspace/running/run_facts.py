"""What a plan records beside its cases: the gate that applies, and where in git the run was made."""

import os
import subprocess
from collections import Counter
from pathlib import Path

from turnproof.model.errors import TurnproofError, suggest
from turnproof.model.gate_settings import GateSettings, tag_within
from turnproof.model.run import RunSettings
from turnproof.model.testset import TestSet
from turnproof.model.text import quote
from turnproof.workspace.workspace import Workspace

# A CI service checks out a commit and no branch. These are GitHub's, Azure Pipelines' and GitLab's.
_BRANCH_VARIABLES = (
    "GITHUB_HEAD_REF",
    "GITHUB_REF_NAME",
    "SYSTEM_PULLREQUEST_SOURCEBRANCH",
    "BUILD_SOURCEBRANCH",
    "CI_COMMIT_REF_NAME",
)


def tags_of(test_set: TestSet) -> set[str]:
    """Every tag that some case has."""
    return {tag for case in test_set.cases for tag in case.tags}


def refuse_unknown_tags(test_set: TestSet, gate: GateSettings | None) -> None:
    """Raises if a gate names a tag that the set lacks, since that part of it could never fail."""
    if not (gate and gate.tags):
        return
    known = tags_of(test_set)
    for tag in sorted(gate.tags.keys() - known):
        raise TurnproofError(
            f"The gate names the tag {quote(tag)}, which no case of {quote(test_set.name)} has. "
            + suggest(tag, known)
        )


def freeze_gate(
    workspace: Workspace, as_run: TestSet, asked: GateSettings | None, settings: RunSettings
) -> list[str]:
    """Stores a run's gate: the workspace's, then the set's, then the caller's. Gives notices."""
    shared, own = workspace.config.gate(), GateSettings() if as_run.gate is None else as_run.gate
    gate = shared.overridden_by(own)
    gate.sets = {tag: shared.overridden_by(of_set) for tag, of_set in own.sets.items()}
    settings.gate = gate.overridden_by(asked) or None
    settings.outside_gates = [
        number for number, case in enumerate(as_run.cases) if case.known_issue or case.skip
    ]
    if settings.gate:
        settings.gated_by_tag = _cases_gated_by_tag(as_run, settings.gate)
    if own.sets:
        settings.set_sizes = Counter(tag for case in as_run.cases for tag in case.tags if tag in own.sets)
    if settings.varied or not shared.tags:
        return []
    # It serves every set of the workspace, so a tag that this one lacks need not be a mistake.
    return [
        f"The gate in turnproof.yaml names the tag {quote(tag)}, which no case of this run has."
        for tag in sorted(shared.tags.keys() - tags_of(as_run))
    ]


def _cases_gated_by_tag(as_run: TestSet, gate: GateSettings) -> list[int]:
    """The numbers of the cases for which only a tag's rate is stated."""
    if gate.sets:
        parts = [(path, own) for path, own in gate.sets.items() if not own.covers_every_case]
        tags = {tag_within(path, tag) for path, own in parts for tag in own.tags}
    else:
        tags = set() if gate.covers_every_case else set(gate.tags)
    return [number for number, case in enumerate(as_run.cases) if not tags.isdisjoint(case.tags)]


def git_state(folder: Path) -> tuple[str | None, str | None]:
    """The commit and the branch that are checked out in a folder, as far as they are known."""
    if not any((each / ".git").exists() for each in (folder, *folder.parents)):
        return None, None
    command = ["git", "rev-parse", "HEAD", "--symbolic-full-name", "HEAD"]
    try:
        answer = subprocess.run(command, cwd=folder, capture_output=True, timeout=5, check=True)
        commit, reference = answer.stdout.decode(errors="replace").split()
    except OSError, ValueError, subprocess.SubprocessError:  # no git, or no commit yet
        return None, None
    if reference == "HEAD":
        reference = next(filter(None, map(os.environ.get, _BRANCH_VARIABLES)), "")
    return commit, reference.removeprefix("refs/heads/") or None
