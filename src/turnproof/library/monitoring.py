"""Grading real users' conversations from Python."""

import asyncio
from collections.abc import Sequence
from os import fspath

from turnproof.library.blocking import LoopThread
from turnproof.library.results import Place, Results, workspace_at
from turnproof.library.runs import Warner, checks_from
from turnproof.model.sampling import Sampling
from turnproof.model.testset import CheckSpec
from turnproof.workspace.running.driver import carry_out
from turnproof.workspace.running.planning import RunOptions
from turnproof.workspace.running.production import plan_production


def grade_conversations(
    source: Place = "dataverse",
    agent: str | None = None,
    *,
    since: str | None = None,
    sample: int = 200,
    checks: Sequence[CheckSpec] = (),
    mask: bool = True,
    include_tests: bool = False,
    folder: Place | None = None,
) -> Results:
    """Grades a random sample of real users' conversations, and stores the run. No agent is called.

    Args:
        source: "dataverse", or the path of a chat log.
        agent: A configured agent's name. Leave it out if only one is configured.
        since: A period such as "12h" or "7d". By default a day of Dataverse, or all of a log.
        sample: The most conversations to grade.
        checks: Checks besides whether each question was answered.
        mask: Whether personal data is masked before anything is stored or graded.
        include_tests: Whether to keep the conversations of the test pane and of this workspace's runs.
        folder: Where to look for turnproof.yaml. By default, the current folder.

    Raises:
        TurnproofError: The source cannot be read, or has no conversation to grade.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("chats.csv").write_text("question,response\\nMail ana@example.com,\\nHi,Hello")
        >>> [result.case.title for result in turnproof.grade_conversations("chats.csv")]
        ['Mail [masked email]']
    """
    sampling = Sampling(since=since, sample=sample, mask=mask, include_tests=include_tests)
    options = RunOptions(agent, checks_from(checks))
    with workspace_at(folder) as workspace, LoopThread() as thread:
        # Planning runs an event loop of its own, and a notebook has one running already.
        plan = thread.call(asyncio.to_thread(plan_production, workspace, fspath(source), sampling, options))
        return Results.of(workspace, thread.call(carry_out(workspace, plan, Warner())))
